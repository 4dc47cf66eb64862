"""The job behind `detector compare`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from detector.engine import Engine
from detector.errors import UserError
from detector.links.comparison import Comparison, compare_accounts
from detector.links.model import ADDRESS, DEVICE, EMAIL, NAME, STYLE, WORDING
from detector.links.survey import Survey, surveys
from detector.rules.load import RuleSet
from detector.safetext import printable
from detector.text.content import content_of

MOST_ACCOUNTS = 8
_LIKELIEST_AUTHORS = 3
_BACKGROUND = 200
_FEW_WORDS = 250
_LETTERS = "ABCDEFGH"
_PLOT_WIDTH, _PLOT_HEIGHT = 64, 15
_IS_POST = pl.col("type").is_in(["review", "comment"])
_POST_NAME = pl.concat_str("type", "id", separator=":")


def investigate(
    batches: Iterable[pl.DataFrame],
    accounts: Sequence[str],
    post: str | None,
    site: str | None,
    rules: RuleSet,
    files: dict[str, bytes],
) -> Iterator[RenderableType]:
    """The parts of the report on these accounts, or on a post and its likeliest authors."""
    accounts = list(dict.fromkeys(accounts))
    if not (1 if post else 2) <= len(accounts) + bool(post) <= MOST_ACCOUNTS:
        raise UserError(f"name 2 to {MOST_ACCOUNTS} accounts, or a post with --post")
    events, site = _of_one_site(batches, accounts, post, site)
    if not rules.style_linking.sites.get(site, rules.style_linking.default):
        raise UserError(f"the rules turn style linking off for site {printable(site)}")
    standing = _standing(events)
    if post:
        if (kinds := standing.filter(_is_post(post))["type"].n_unique()) != 1:
            raise UserError(
                "a review and a comment have that id; write --post review:ID or --post comment:ID"
                if kinds
                else f"post {printable(post)} has been deleted or erased"
            )
        accounts.insert(0, f"post {post}")
        is_it = _is_post(post) & _POST_NAME.is_in(standing.select(_POST_NAME).to_series().implode())
        events = events.with_columns(author=pl.when(is_it).then(pl.lit(accounts[0])).otherwise("author"))
    survey, model, posts = _observe(events, rules, files)
    posts = posts.join(standing, ["type", "id"], "semi", maintain_order="left")
    places = [survey.accounts.index_of(name) for name in accounts]
    if missing := [name for name, place in zip(accounts, places, strict=True) if place is None]:
        raise UserError(f"{printable(missing[0])} has been erased, or has no post, vote or profile")
    if len(accounts) == 1:
        pairs = np.array([(places[0], other) for other in range(len(survey.accounts)) if other != places[0]])
        scored = survey.score(pairs, model)
        # Somebody always posted at about the same time, which is no reason to name them.
        clues = scored.terms[:, [WORDING, NAME, ADDRESS, DEVICE, EMAIL]]
        is_judged = (scored.terms[:, STYLE] != 0) | (clues > 0).any(axis=1)
        if not is_judged.any():
            raise UserError(
                f"{printable(accounts[0])} is too short or too much of a copy to be judged; "
                "name accounts to compare it with"
            )
        ranking = np.argsort(-scored.links["score"], kind="stable")
        places += pairs[ranking[is_judged[ranking]][:_LIKELIEST_AUTHORS], 1].tolist()
        accounts = survey.accounts[np.array(places)].to_list()

    sizes = posts.group_by("author", maintain_order=True).agg(size=pl.col("text").str.len_chars().sum())
    usual = sizes.filter(pl.col("author").is_in(accounts))["size"].median() or 1
    background = sizes.sort((pl.col("size") / usual).log().abs(), maintain_order=True)["author"][:_BACKGROUND]
    comparison = compare_accounts(posts.filter(pl.col("author").is_in([*accounts, *background])), accounts)
    letters = dict(zip(accounts, _LETTERS, strict=False))
    names = dict(standing.drop_nulls("author_name").select("author", "author_name").iter_rows())
    yield _accounts_table(comparison, letters, names, posts)
    yield _pairs_table(comparison, letters, names, survey, model)
    if comparison.habits:
        yield _habits_table(comparison, letters)
    if len(comparison.points) > len(letters):
        yield Text("Use of common words, on its two main axes. Dots are other accounts.", style="italic")
        yield Text(_plot(comparison.points, letters))
    if short := [letter for name, letter in letters.items() if comparison.words.get(name, 0) < _FEW_WORDS]:
        yield Text(f"Under {_FEW_WORDS} words, which is too little to rely on: {', '.join(short)}.")
    yield Text("A likeness in style is a lead, not proof. Unlike styles clear nobody: they can be disguised.")


def _is_post(name: str) -> pl.Expr:
    return _IS_POST & ((pl.col("id") == name) | (name == _POST_NAME))


def _standing(events: pl.DataFrame) -> pl.DataFrame:
    """The events that have been neither erased nor deleted."""
    is_erase, place = pl.col("type") == "erase", pl.int_range(pl.len())
    is_erased = pl.any_horizontal(
        (order <= order.filter(is_erase).max()).over("author") for order in (place, pl.col("ts"))
    )
    refs = events.filter(type="delete").select(
        pl.concat_str("ref_type", "ref", separator=":", ignore_nulls=True)
    )
    deleted = refs.to_series().implode()
    is_deleted = _IS_POST & (pl.col("id").is_in(deleted) | _POST_NAME.is_in(deleted))
    return events.remove(is_erased | is_deleted)


def _of_one_site(
    batches: Iterable[pl.DataFrame], accounts: list[str], post: str | None, site: str | None
) -> tuple[pl.DataFrame, str]:
    parts = [batch.filter(site=site) if site else batch for batch in batches]
    wanted = {f"account {name}": pl.col("author") == name for name in accounts}
    wanted |= {f"post {post}": _is_post(post)} if post else {}
    sites: set[str] | None = None
    for label, condition in wanted.items():
        if not (found := {name for part in parts for name in part.filter(condition)["site"].unique()}):
            raise UserError(
                f"the events have no {printable(label)}" + (f" on site {printable(site)}" if site else "")
            )
        sites = found if sites is None else sites & found
    if not sites:
        raise UserError("they are on different sites, and accounts are compared within one site only")
    if len(sites) > 1:
        raise UserError(
            f"they are on several sites ({printable(', '.join(sorted(sites)), 200)}); choose with --site"
        )
    return pl.concat(parts).filter(site=min(sites)), min(sites)


def _observe(
    events: pl.DataFrame, rules: RuleSet, files: dict[str, bytes]
) -> tuple[Survey, np.ndarray, pl.DataFrame]:
    """The site's survey, the pair model, and the author and latest text of each post."""
    engine = Engine(rules, model=files)
    scores = (engine.process(part).scores for part in events.iter_slices(8192))
    posts = pl.concat(part.select("type", "id", "author", text=content_of(part)) for part in scores)
    if (survey := next(surveys(engine.links.stores), None)) is None:
        raise UserError("the site has fewer than two accounts")
    stands = pl.col("author").is_in(survey.accounts.implode()) & (pl.col("text") != "")
    return (
        survey,
        engine.links.model,
        posts.filter(stands).unique(["type", "id"], keep="last", maintain_order=True),
    )


def _table(title: str, *columns: str) -> Table:
    table = Table(title=title, title_justify="left", box=None)
    for at, column in enumerate(columns):
        table.add_column(column, justify="right" if at else "left")
    return table


def _accounts_table(
    comparison: Comparison, letters: dict[str, str], names: dict[str, str], posts: pl.DataFrame
) -> Table:
    table = _table("Accounts", "", "Posts", "Words compared")
    for name, letter in letters.items():
        label = f"{letter}  {printable(name, 40)}" + (
            f" ({printable(names[name], 30)})" if name in names else ""
        )
        table.add_row(
            Text(label), f"{len(posts.filter(author=name)):,}", f"{comparison.words.get(name, 0):,}"
        )
    return table


def _pairs_table(
    comparison: Comparison, letters: dict[str, str], names: dict[str, str], survey: Survey, model: np.ndarray
) -> Table:
    table = _table(
        "\nPairs; smaller distances are more alike",
        "",
        "One person",
        "Delta",
        "N-gram",
        "Compression",
        "Names",
        "Targets",
        "Minutes",
    )
    distances = {pair[:2]: [f"{value:.2f}" for value in pair[2:]] for pair in comparison.pairs}
    for at, first in enumerate(letters):
        for second in list(letters)[at + 1 :]:
            pair = np.array([[survey.accounts.index_of(first), survey.accounts.index_of(second)]])
            link = survey.score(pair, model).links[0]
            has_names = first in names and second in names
            table.add_row(
                f"{letters[first]} {letters[second]}",
                f"{link['score']:.1%}",
                *distances.get((first, second), ["-"] * 3),
                f"{Indel.normalized_similarity(names[first].lower(), names[second].lower()):.0%}"
                if has_names
                else "-",
                *("-" if np.isnan(link[count]) else f"{link[count]:.0f}" for count in ("targets", "minutes")),
            )
    if comparison.strangers:
        table.add_row("Strangers", "", *(f"{value:.2f}" for value in comparison.strangers[2:]))
    return table


def _habits_table(comparison: Comparison, letters: dict[str, str]) -> Table:
    columns = [letter for name, letter in letters.items() if name in comparison.words]
    table = _table(
        "\nThe most unusual habits that they share, per 1,000 words", "", *columns, "Other accounts"
    )
    for habit in comparison.habits:
        table.add_row(
            Text(printable(habit.label, 50)), *(f"{rate:.1f}" for rate in (*habit.rates, habit.usual))
        )
    return table


def _plot(points: dict[str, tuple[float, float]], letters: dict[str, str]) -> str:
    """A few odd accounts would squeeze all others into a corner, so they are drawn at the edge."""
    places = np.array(list(points.values()))
    chosen = np.array([points[name] for name in letters if name in points])
    low = np.minimum(np.quantile(places, 0.02, axis=0), chosen.min(axis=0))
    high = np.maximum(np.quantile(places, 0.98, axis=0), chosen.max(axis=0))
    cells = (
        ((places - low) / np.maximum(high - low, 1e-9)).clip(0, 1) * [_PLOT_WIDTH - 1, _PLOT_HEIGHT - 1]
    ).round()
    grid = [[" "] * (_PLOT_WIDTH + MOST_ACCOUNTS) for _ in range(_PLOT_HEIGHT)]
    for name, (x, y) in sorted(
        zip(points, cells.astype(int).tolist(), strict=True), key=lambda at: at[0] in letters
    ):
        while name in letters and grid[y][x] in _LETTERS:
            x += 1
        grid[y][x] = letters.get(name, "·")
    return "\n".join("│" + "".join(line).rstrip() for line in reversed(grid)) + "\n└" + "─" * _PLOT_WIDTH
