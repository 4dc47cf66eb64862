"""What linking costs as a site grows: `python -m benchmarks.links_scale [--corpora DIR]`."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.inputs import corpora_option, print_table
from detector.events import frame
from detector.events.schema import EVENT_SCHEMA, Time
from detector.links.family import Links
from detector.links.survey import surveys
from detector.signals.ledger import Ledger
from detector.state.limits import Limits
from training.links.examples import read_posts

ACCOUNTS_AT_ONCE = 2000
VOCABULARY, FAVOURITES = 30_000, 60
MARKS = [",", ".", "!", "...", " -", "?", ";", "!!", " :)", ".."]
POSTS_EACH = [1, 2, 5, 20], [0.6, 0.2, 0.15, 0.05]


def generated(accounts: int, posts_each=POSTS_EACH, words: int = 45) -> Iterator[pl.DataFrame]:
    """Writers of made-up words, each with favourite words and marks of their own."""
    random = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucmfwyp"))
    spellings = [
        "".join(random.choice(letters, 2 + int(np.log(rank + 1) / 1.7))) for rank in range(VOCABULARY)
    ]
    tokens, blank, done = pl.Series([f" {word}" for word in spellings] + MARKS), frame([]), 0
    for start in range(0, accounts, ACCOUNTS_AT_ONCE):
        count = min(ACCOUNTS_AT_ONCE, accounts - start)
        authors = random.permutation(
            np.repeat(np.arange(count), random.choice(posts_each[0], count, p=posts_each[1]))
        )
        favourites = random.integers(VOCABULARY, size=(count, FAVOURITES))
        favourites[:, FAVOURITES // 2 :] = VOCABULARY + random.integers(len(MARKS), size=(count, 3)).repeat(
            10, axis=1
        )
        shape = len(authors), words
        common = (VOCABULARY ** random.random(shape)).astype(int) - 1  # Zipf's law
        own = favourites[authors[:, None], random.integers(FAVOURITES, size=shape)]
        chosen = np.where(random.random(shape) < 0.15, own, common)
        numbers = pl.Series(np.arange(done, done := done + len(authors)))
        yield blank.clear(len(authors)).with_columns(
            type=pl.lit("comment", EVENT_SCHEMA["type"]),
            id=numbers.cast(pl.String),
            ts=(1_700_000_000_001 + 1000 * numbers).cast(Time),
            site=pl.lit("default"),
            author=pl.Series(authors + start).cast(pl.String),
            target=(numbers // 40).cast(pl.String),
            text=tokens[chosen.ravel()].reshape(shape).arr.join(""),
            warm=False,
        )


def observe(parts: Iterable[pl.DataFrame]) -> tuple[Links, float]:
    """The link family alone, and its CPU microseconds per post."""
    limits = Limits(profile_megabytes=2048)  # so that a million accounts all stay
    ledger = Ledger(limits)
    links, spent, posts = Links(limits, ledger.posts), 0.0, 0
    for events in parts:
        batch = ledger.admit(events.with_columns(skeleton=pl.lit(b"")))
        start = time.thread_time()
        links.observe(batch)
        spent, posts = spent + time.thread_time() - start, posts + len(batch)
    return links, 1e6 * spent / posts


def cost(name: str, links: Links, microseconds: float) -> tuple[str, ...]:
    accounts, usage = len(links.stores.accounts), list(links.usage())
    own = sum(each.bytes for each in usage if each.store.split(".")[1] in ("accounts", "pages", "profiles"))
    total = sum(each.bytes for each in usage)
    return name, f"{accounts:,}", f"{microseconds:.1f}", f"{own / accounts:,.0f}", f"{total / accounts:,.0f}"


def costs(corpora: Path | None, sizes: list[int]) -> Iterator[tuple[str, ...]]:
    observe(generated(ACCOUNTS_AT_ONCE))  # loads the kernels
    if corpora:
        yield cost("reddit_politics", *observe(read_posts(corpora / "reddit_politics").iter_slices(8192)))
    for accounts in sizes:
        yield cost("generated, 1 to 20 posts each", *observe(generated(accounts)))
    yield cost("generated, one post of 15 words", *observe(generated(50_000, ([1], [1]), 15)))
    yield cost("generated, five posts each", *observe(generated(50_000, ([5], [1]))))
    yield cost("generated, full profiles", *observe(generated(500, ([120], [1]))))


def shortlist_recall(corpus: Path) -> Iterator[tuple[str, str]]:
    """Of the nearest neighbours that exact search finds, the share that the stream had found too."""
    links, _ = observe(read_posts(corpus).iter_slices(8192))
    (survey,) = surveys(links.stores)
    serials, profiles = links.stores.accounts.records["serial"][survey.slots], links.stores.profiles.records
    place_of = {author: at for at, author in enumerate(profiles["author"].tolist())}
    authors = links.stores.accounts.index.nodes["key"][survey.slots].tolist()
    found = profiles["neighbours"][[place_of.get(author, 0) for author in authors]]
    nearest = survey.neighbours()[:, 0]
    own = np.flatnonzero((serials > 0) & (nearest >= 0) & (serials[nearest] > 0))
    is_found = (found[own] == serials[nearest[own], None]).any(axis=1)
    scores = survey.score(np.column_stack([own, nearest[own]]), links.model).links["score"]
    for name, least in (("all", 0), ("score 0.02 or more", 0.02), ("score 0.5 or more", 0.5)):
        chosen = is_found[scores >= least]
        yield f"{corpus.name}, {name} ({len(chosen):,})", f"{chosen.mean():.2f}" if len(chosen) else ""


def main() -> None:
    parser = corpora_option(__doc__)
    parser.add_argument("--accounts", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    columns = "Posts", "Accounts", "CPU µs per post", "Profile bytes per account", "With indexes"
    print_table(columns, costs(options.corpora, options.accounts))
    if options.corpora:
        print_table(
            ("Exact nearest neighbours", "Shortlist's recall"), shortlist_recall(options.corpora / "blogs")
        )


if __name__ == "__main__":
    main()
