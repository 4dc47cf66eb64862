"""A batch of admitted events on its way through the signal families."""

from functools import cache

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.catalog import DTYPES, Signal
from detector.signals.evidence import Evidence
from detector.state.posts import PostView
from detector.state.rows import COMMENT

_NO_COLUMN = pl.Series()


class Batch:
    """`frame` and `rows` describe the same events in the same order.

    Repeats are gone. An edit is two rows, a retraction and the new version, and a delete is a retraction;
    in both `frame` has the type, id, author and target of the post itself.
    """

    def __init__(self, frame: pl.DataFrame, rows: Array, posts: PostView) -> None:
        self.frame, self.rows, self.posts = frame, rows, posts
        self.weights: Array = rows["weight"] * (rows["type"] <= COMMENT)
        """1 for a new review or comment, -1 for a retracted one, 0 for anything else."""
        self.is_post: Array = self.weights > 0
        self.signals: dict[str, Array] = {}
        """Float32, with NaN for null. Only the rows of new posts have a meaning."""
        self.evidence: dict[str, Evidence] = {}
        self.shared: dict[str, Array] = {}
        """What one family leaves for a later one."""
        self._declared: dict[str, Signal] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def declare(self, signals: tuple[Signal, ...]) -> Array:
        """Null records with a field for each of these signals, for a family to fill in."""
        values = np.full((len(self), len(signals)), np.nan, np.float32)
        for signal, column in zip(signals, values.T, strict=True):
            self.signals[signal.name], self._declared[signal.name] = column, signal
        return values.view(_record_of(signals))[:, 0]

    def column(self, name: str) -> Array:
        """A numeric column of `frame` as float32, with NaN for null."""
        return self.frame[name].cast(pl.Float32).to_numpy(writable=True)

    def signal_frame(self) -> pl.DataFrame:
        """`frame` with a typed column for each signal so far."""
        # Making a column costs polars several times more than slicing one, so each type is made once.
        columns = dict.fromkeys(self.signals, _NO_COLUMN)
        for kind, dtype in DTYPES.items():
            if names := [name for name in self.signals if self._declared[name].type == kind]:
                joined = np.concatenate([self.signals[name] for name in names])
                typed, rows = pl.Series(joined, nan_to_null=True).cast(dtype), len(self)
                columns |= {name: typed.slice(at * rows, rows).alias(name) for at, name in enumerate(names)}
        return self.frame.hstack(list(columns.values()))


@cache
def _record_of(signals: tuple[Signal, ...]) -> np.dtype[np.void]:
    return np.dtype([(signal.name, np.float32) for signal in signals])
