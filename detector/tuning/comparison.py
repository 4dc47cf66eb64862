"""The figures of a backtest."""

from collections.abc import Iterable

import polars as pl
from msgspec import Struct

from detector.alerts.alert import Alert
from detector.tuning.backtest import POST, Backtest, posts_of, unmatched

_SCORE_THRESHOLDS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_OVERLAPS, _SAMPLES = 10, 5


class Figures(Struct):
    """Precision and recall are over the labelled posts, and None if there are too few to tell."""

    posts: int
    precision: float | None
    recall: float | None


class Side(Struct):
    version: str
    alerts: int
    accused: Figures


class Change(Struct):
    alerts: int
    posts: int
    samples: list[Alert]


class RuleFigures(Struct):
    rule: str
    mode: str
    fired: Figures
    alone: int
    """Posts on which no other rule fired."""


class Overlap(Struct):
    rules: tuple[str, str]
    posts: int


class Point(Struct):
    threshold: str
    value: float
    is_current: bool
    fired: Figures


class Comparison(Struct):
    posts: int
    labelled: int
    old: Side
    new: Side
    shadow_alerts: int
    gained: Change
    lost: Change
    rules: list[RuleFigures]
    overlaps: list[Overlap]
    sweep: list[Point]


def compare(test: Backtest, labels: pl.DataFrame | None) -> Comparison:
    """`labels` has `id` or `author`, and `is_bad`. Moderators' verdicts among the events are used too."""
    posts, hits = _labelled(test, labels), test.hits
    bad = posts["is_bad"].sum()

    def figures(chosen: pl.DataFrame) -> Figures:
        truth = posts.join(chosen.select(POST), POST, "semi")["is_bad"]
        right = float(truth.sum())
        return Figures(
            len(truth), right / truth.count() if truth.count() else None, right / float(bad) if bad else None
        )

    def change(alerts: list[Alert], others: list[Alert]) -> Change:
        found = unmatched(alerts, others)
        spread = found[:: max(1, len(found) // _SAMPLES)][:_SAMPLES]
        return Change(len(found), len(_accused(alerts).join(_accused(others), POST, "anti")), spread)

    old, new = test.old_alerts, test.outcome.alerts
    hits = hits.with_columns(alone=pl.len().over(POST) == 1)
    by_rule = hits.partition_by("rule", as_dict=True)
    shared = hits.filter(~pl.col("alone")).select(*POST, "rule")
    pairs = shared.lazy().join(shared.lazy(), POST).filter(pl.col("rule") < pl.col("rule_right"))
    overlaps = (
        pairs.group_by("rule", "rule_right")
        .len()
        .sort("len", "rule", "rule_right", descending=[True, False, False])
    )
    return Comparison(
        posts=len(posts),
        labelled=posts["is_bad"].count(),
        old=Side(test.old_rules.version, len(old), figures(_accused(old))),
        new=Side(test.rules.version, len(new), figures(_accused(new))),
        shadow_alerts=len(test.outcome.shadow),
        gained=change(new, old),
        lost=change(old, new),
        rules=[
            RuleFigures(
                rule.id, rule.mode if rule.spec.alert else "score only", figures(own), int(own["alone"].sum())
            )
            for rule in test.rules.rules
            for own in [by_rule.get((rule.id,), hits.clear())]
        ],
        overlaps=[
            Overlap((first, second), count)
            for first, second, count in overlaps.head(_OVERLAPS).collect().iter_rows()
        ],
        sweep=[
            Point("score >=", least, False, figures(hits.filter(pl.col("score") >= least)))
            for least in _SCORE_THRESHOLDS
        ]
        + [
            Point(each.threshold, each.value, each.is_current, figures(posts.filter(f"sweep{at}")))
            for at, each in enumerate(test.sweep)
        ],
    )


def _accused(alerts: Iterable[Alert]) -> pl.DataFrame:
    posts = list({post for alert in alerts for post in posts_of(alert)})
    return pl.DataFrame(posts, dict.fromkeys(POST, pl.String), orient="row")


def _labelled(test: Backtest, labels: pl.DataFrame | None) -> pl.DataFrame:
    schema = dict.fromkeys(POST, pl.String) | {"is_bad": pl.Boolean}
    verdicts = pl.DataFrame(
        [(*subject, is_bad) for subject, is_bad in test.verdicts.items()], schema, orient="row"
    )
    accounts = verdicts.filter(type="account").select("site", "is_bad", author="id")
    posts = test.posts.with_columns(is_bad=pl.lit(None, pl.Boolean))
    for source in (labels, verdicts, accounts):
        if source is not None:
            keys = [name for name in source.columns if name != "is_bad"]
            posts = posts.join(source.unique(keys, keep="last"), keys, "left", maintain_order="left")
            posts = posts.with_columns(pl.coalesce("is_bad", "is_bad_right")).drop("is_bad_right")
    return posts
