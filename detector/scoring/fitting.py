"""Fits the parts of a model with scikit-learn, and exports them to the arrays that the engine runs."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from detector.arrays.kernels import Array
from detector.arrays.ragged import Ragged
from detector.scoring.forest import LARGEST, NO_TREES, Forest
from detector.scoring.wording import BUCKETS, Wording, weigh

_FEWEST_TEXTS_WITH_A_FEATURE = 2
_EVEN, _PRIOR = 4.0, 4.0
"""The room that a feature has without leaning, and the texts that smooth its lean."""


def fit_forest(
    inputs: Array, positive: Array, weights: Array, directions: Sequence[int] | None = None, **settings: Any
) -> tuple[Forest, float]:
    """Boosted trees and their starting log-odds. `directions` can force an input to only raise or lower."""
    varied = np.flatnonzero([_varies(values) for values in inputs])
    if not len(varied):
        return NO_TREES, 0.0
    is_large = len(positive) > 20_000
    settings = {
        "max_iter": 200 if is_large else 120,
        "learning_rate": 0.06 if is_large else 0.05,
        "max_depth": 6 if is_large else 3,
        "min_samples_leaf": int(np.clip(len(positive) // 100, 5, 200)),
        "l2_regularization": 10.0,
        "max_features": 0.3,
        "max_bins": 63,
    } | settings
    booster = HistGradientBoostingClassifier(
        monotonic_cst=None if directions is None else np.array(directions)[varied],
        early_stopping=False,
        random_state=0,
        **settings,
    )
    booster.fit(inputs[varied].T, positive, sample_weight=None if np.ptp(weights) == 0 else weights)
    return export(booster, varied), float(booster._baseline_prediction.item())


def _varies(values: Array) -> bool:
    missing = np.isnan(values)
    return not missing.all() and bool(missing.any() or values.min() < values.max())


def export(booster: Any, places: Array) -> Forest:
    """`places` says which of the model's inputs each of the booster's features is."""
    roots, depths, nodes = [], [], list[tuple[int, float, int, float]]()
    for (tree,) in booster._predictors:
        roots.append(len(nodes))
        depths.append(tree.nodes["depth"].max())
        means, queue = _mean_values(tree.nodes), [0]
        for at in queue:  # breadth first, which puts two children side by side
            node = tree.nodes[at]
            if node["is_leaf"]:
                nodes.append((0, np.inf, len(nodes), means[at]))
            else:
                column = 2 * places[node["feature_idx"]] + (not node["missing_go_to_left"])
                nodes.append(
                    (column, _rounded_down(node["num_threshold"]), roots[-1] + len(queue), means[at])
                )
                queue += [node["left"], node["right"]]
    return Forest.of(roots, depths, *zip(*nodes, strict=True))


def _mean_values(nodes: Array) -> Array:
    means: Array = nodes["value"].copy()
    for at in np.flatnonzero(nodes["is_leaf"] == 0)[::-1]:
        children = [nodes["left"][at], nodes["right"][at]]
        means[at] = np.average(means[children], weights=nodes["count"][children])
    return means


def _rounded_down(threshold: float) -> float:
    """The 32-bit threshold that sends every 32-bit value the same way."""
    nearest = np.float32(min(threshold, LARGEST))
    return float(nearest if float(nearest) <= threshold else np.nextafter(nearest, np.float32("-inf")))


def fit_wording(features: Ragged, positive: Array, weights: Array, cost: float) -> Wording:
    """A linear SVM in which a feature may weigh more the more it leans to one class, as in NB-SVM.

    The classes count equally and there is no intercept, so a margin of 0 is neutral.
    """
    lengths = np.diff(features.offsets)
    texts = np.bincount(features.values, minlength=BUCKETS)
    used = texts >= _FEWEST_TEXTS_WITH_A_FEATURE
    rarities = _as_stored(np.where(used, 1 + np.log((1 + len(lengths)) / (1 + texts)), 0))
    confirmed = np.bincount(features.values[np.repeat(positive, lengths)], minlength=BUCKETS)
    share = (lengths[positive].sum() + 1) / (lengths.sum() + 2)
    lean = np.log(
        (confirmed + _PRIOR * share) / (texts - confirmed + _PRIOR * (1 - share)) * (1 - share) / share
    )
    scales = np.sqrt(_EVEN + lean**2).astype(np.float32)

    columns = (np.cumsum(used) * used).astype(np.int32)  # column 0 takes the unused buckets, which are zeros
    # In 64 bits already, since SciPy would sort every row before converting it.
    values = (weigh(features, rarities) * scales[features.values]).astype(np.float64)
    shape = (len(lengths), int(used.sum()) + 1)
    matrix = csr_array((values, columns[features.values], features.offsets.astype(np.int32)), shape)
    matrix.eliminate_zeros()
    balance = (
        np.where(positive, 1 / weights[positive].sum(), 1 / weights[~positive].sum()) * weights.sum() / 2
    )
    machine = LinearSVC(C=cost, dual=True, fit_intercept=False, tol=0.1, max_iter=30, random_state=0)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        machine.fit(matrix, positive, sample_weight=weights * balance)
    return Wording(rarities, _as_stored(machine.coef_[0][columns] * scales * used))


def _as_stored(values: Array) -> Array:
    return values.astype(np.float16).astype(np.float32)


def fit_blend(parts: Array, positive: Array, weights: Array) -> tuple[Array, float]:
    """Platt scaling over several held-out predictions at once. A part that points the wrong way gets 0."""
    spreads = parts.std(axis=1)
    kept, factors = spreads > 1e-6, np.zeros(len(parts))
    while kept.any():
        fitted = LogisticRegression(alpha=1 / 3).fit(
            (parts[kept] / spreads[kept, None]).T.astype(float), positive, weights
        )
        if fitted.coef_.min() >= 0:
            factors[kept] = fitted.coef_[0] / spreads[kept]
            return factors, float(fitted.intercept_[0])
        kept[np.flatnonzero(kept)[fitted.coef_.argmin()]] = False
    return factors, float(np.log(weights[positive].sum() / weights[~positive].sum()))
