"""Trains one score on a site's labels.

Trees learn from the signals and a linear model from the wording. Their held-out predictions are blended into
one probability, which also sets the threshold. Then both are fitted again on all examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.errors import UserError
from detector.scoring.accounts import AccountWording
from detector.scoring.examples import Examples
from detector.scoring.fitting import fit_blend, fit_forest, fit_wording
from detector.scoring.forest import Forest
from detector.scoring.metrics import Ranking, threshold_for
from detector.scoring.model import ACCOUNT_WORDING, POST_WORDING, Header, Model, Term, logistic
from detector.scoring.splits import Validation, splits
from detector.scoring.wording import LONGEST_TEXT, Wording, features_of
from detector.state.rows import ROW
from detector.text.content import content_of

FEWEST = {"post": 20, "account": 10}
_COSTS = (0.02, 0.2)
_MOST_CHARACTERS = 20_000_000
"""Of text for the wording model to learn from, which bounds training to about 2 GB."""


@dataclass(frozen=True, slots=True)
class Options:
    precision: float = 0.9
    validation: Validation | None = None
    wording: bool = True


class Trained(NamedTuple):
    model: Model
    validation: Validation
    held_out: Ranking
    heaviest: list[tuple[str, float]]
    """Inputs by their share of the movement in the scores."""


class _Parts(NamedTuple):
    forest: Forest
    wording: Wording | None


def shortage(examples: Examples) -> str | None:
    (confirmed, genuine), fewest = examples.counts(), FEWEST[examples.unit]
    if min(confirmed, genuine) >= fewest:
        return None
    return (
        f"too few labels for {examples.score}: {confirmed} confirmed and {genuine} genuine {examples.unit}s "
        f"are in the events, and it takes at least {fewest} of each"
    )


def train(examples: Examples, signals: Sequence[str], options: Options) -> Trained:
    if problem := shortage(examples):
        raise UserError(problem)
    validation = options.validation or (
        "fold" if examples.posts["fold"].drop_nulls().n_unique() > 1 else "author"
    )
    names = [name for name in signals if examples.posts[name].n_unique() > 1] or [signals[0]]
    views = np.full((3, len(examples.posts)), np.nan, np.float32)
    pairs = splits(examples, validation)
    cost = _best_cost(*map(examples.subset, pairs[0])) if options.wording else None
    for learn, judge in pairs:
        views[:, judge] = _views(_fit(examples.subset(learn), names, cost), examples.subset(judge), names)
    is_judged = ~np.isnan(views[0])
    judged, views = examples.subset(is_judged), np.nan_to_num(views[:, is_judged])
    factors, bias = fit_blend(views, judged.positive, judged.weights)
    held_out = Ranking.of(judged, logistic(factors @ views + bias))

    forest, wording = _fit(examples, names, cost)
    worded = zip((POST_WORDING, ACCOUNT_WORDING), factors[1:].tolist(), strict=True)
    terms = tuple(Term(name, factor) for name, factor in worded if factor)
    header = Header(
        score=examples.score,
        inputs=(*names, *(term.input for term in terms)),
        bias=bias,
        terms=terms,
        threshold=threshold_for(held_out, options.precision),
        examples=examples.digest(),
    )
    model = Model(
        header, forest._replace(values=forest.values * np.float32(factors[0])), wording if terms else None
    )
    return Trained(model, validation, held_out, _heaviest(model, judged, names, views))


def predict(model: Model, examples: Examples) -> Array:
    """What the engine would score these posts with this model, without replaying the events again."""
    margins, means = _wording_views(model.wording, examples)
    posts = examples.posts.with_columns(pl.Series(POST_WORDING, margins), pl.Series(ACCOUNT_WORDING, means))
    return model.probabilities(Examples(examples.score, examples.unit, posts).inputs(model.header.inputs))


def _fit(examples: Examples, names: Sequence[str], cost: float | None) -> _Parts:
    forest, _ = fit_forest(examples.inputs(names), examples.positive, _learning_weights(examples))
    return _Parts(forest, _fit_wording(examples, cost) if cost else None)


def _learning_weights(examples: Examples) -> Array:
    """Between counting each post and each account: a prolific account tells more, but not that much."""
    weights: Array = np.sqrt(examples.weights) / np.sqrt(examples.weights).mean()
    return weights


def _fit_wording(examples: Examples, cost: float) -> Wording | None:
    texts = content_of(examples.posts).str.head(LONGEST_TEXT)
    lengths = texts.str.len_bytes().fill_null(0).to_numpy()
    chosen = lengths > 0
    for members in (examples.positive, ~examples.positive):
        share = _MOST_CHARACTERS / 2 / max(int(lengths[members].sum()), 1)
        chosen &= ~members | (np.random.default_rng(0).random(len(texts)) < share)
    if len(np.unique(examples.positive[chosen])) < 2:
        return None
    features = features_of(texts.filter(chosen))
    return fit_wording(features, examples.positive[chosen], _learning_weights(examples)[chosen], cost)


def _best_cost(learn: Examples, judge: Examples) -> float:
    """Noisy labels want a cautious wording model, and clean ones a bold one."""

    def auc(cost: float) -> float:
        margins, means = _wording_views(_fit_wording(learn, cost), judge)
        scores = logistic(np.nan_to_num(means if judge.unit == "account" else margins))
        return float(Ranking.of(judge, scores).figures()[0])

    return max(_COSTS, key=auc)


def _views(parts: _Parts, examples: Examples, names: Sequence[str]) -> Array:
    return np.stack([parts.forest.log_odds(examples.inputs(names)), *_wording_views(parts.wording, examples)])


def _wording_views(wording: Wording | None, examples: Examples) -> tuple[Array, Array]:
    count = len(examples.posts)
    margins = means = np.full(count, np.nan, np.float32)
    if wording:
        margins = wording.margins(content_of(examples.posts))
    # With post labels the examples lack most of an account's posts, so its mean would differ in service.
    if wording and examples.unit == "account":
        means = AccountWording(count).add(
            examples.accounts.astype(np.uint64) + 1, np.zeros(count, ROW), margins, 1
        )
    return margins, means


def _heaviest(model: Model, judged: Examples, names: Sequence[str], views: Array) -> list[tuple[str, float]]:
    sample = np.random.default_rng(0).permutation(len(judged.posts))[:2000]
    worded = [views[1 if term.input == POST_WORDING else 2] for term in model.header.terms]
    moves = np.abs(model.contributions(np.vstack([judged.inputs(names), *worded])[:, sample])).sum(axis=1)
    shares = zip(model.header.inputs, (moves / max(moves.sum(), 1e-9)).tolist(), strict=True)
    return sorted((pair for pair in shares if pair[1] >= 0.01), key=lambda pair: -pair[1])[:8]
