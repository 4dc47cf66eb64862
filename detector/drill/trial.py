"""Runs the rules over a sample with and without the plots, and finds what they reported."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from detector.alerts.alert import Alert
from detector.drill.planting import Planted
from detector.drill.sample import KEY
from detector.engine import BATCH_ROWS, Engine
from detector.events.schema import POST_TYPES
from detector.tuning.backtest import posts_of

Charges = defaultdict[tuple[str, ...], set[str]]
"""Rules, by site and what they accused: a post's type and id, or `ring` and two accounts in order."""


@dataclass(frozen=True)
class Trial:
    posts: pl.DataFrame
    """The planted posts, with `caught`, and the `rules` and `shadow_rules` that reported them.

    A ring's posts are caught when one sockpuppet alert names both of its accounts, and `matched`
    when the second account's likeliest link is to the first.
    """
    honest: pl.DataFrame
    """The other posts, with `accused` (even without the plots) and `bystander` (only with them)."""


def _accused(alert: Alert, watched: set[str]) -> Iterable[tuple[str, ...]]:
    yield from (post[1:] for post in posts_of(alert))
    if alert.kind == "sockpuppet":
        accounts = sorted(watched & {alert.author or "", *alert.related.accounts})
        yield from (("ring", *pair) for pair in combinations(accounts, 2))


def _run(
    engine: Engine, events: pl.DataFrame, watched: set[str], advance: Callable[[int], None]
) -> list[Charges]:
    """What live rules accused, and what those in shadow did."""
    modes: list[Charges] = [defaultdict(set), defaultdict(set)]
    for batch in (*events.iter_slices(BATCH_ROWS), None):
        outcome = engine.finish() if batch is None else engine.process(batch)
        for alerts, charges in zip((outcome.alerts, outcome.shadow), modes, strict=True):
            for alert in alerts:
                for accused in _accused(alert, watched) if alert.status != "merged" else ():
                    charges[alert.site, *accused].update(alert.rules)
        advance(0 if batch is None else len(batch))
    return modes


def _best_matches(engine: Engine) -> set[tuple[str, ...]]:
    """A site, an account, and the account likeliest to be the same person."""
    best = engine.links.likeliest().sort("score", "other").unique(["site", "account"], keep="last")
    return set(best.select("site", "account", "other").rows())


def try_rules(
    planted: Planted, make_engine: Callable[[], Engine], advance: Callable[[int], None] = lambda _: None
) -> Trial:
    rings = planted.posts.filter(setup="ring")
    watched = {*rings["author"], *rings["owner"]}
    before, _ = _run(make_engine(), planted.honest, set(), advance)
    engine = make_engine()
    live, shadow = _run(engine, planted.stream, watched, advance)
    matches = _best_matches(engine) if len(rings) else set()
    matched = [pair in matches for pair in planted.posts.select("site", "author", "owner").rows()]
    subjects = [
        (site, "ring", *sorted((author, owner))) if setup == "ring" else (site, post_type, post)
        for site, post_type, post, setup, author, owner in planted.posts.select(
            *KEY, "setup", "author", "owner"
        ).rows()
    ]
    posts = planted.posts.with_columns(
        pl.Series(name, [sorted(charges.get(subject, ())) for subject in subjects], pl.List(pl.String))
        for name, charges in (("rules", live), ("shadow_rules", shadow))
    )
    honest = (
        planted.honest.filter(pl.col("type").is_in(POST_TYPES))
        .unique(KEY, keep="first", maintain_order=True)
        .join(rings.select("site", author="owner"), on=["site", "author"], how="anti", maintain_order="left")
    )
    keys = honest.select(KEY).rows()
    return Trial(
        posts.with_columns(caught=pl.col("rules").list.len() > 0, matched=pl.Series(matched)),
        honest.with_columns(
            accused=pl.Series([key in before for key in keys], dtype=pl.Boolean),
            bystander=pl.Series([key in live and key not in before for key in keys], dtype=pl.Boolean),
        ),
    )
