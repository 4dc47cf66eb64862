"""A record for each of the latest posts only, where one for every stored post would take too much memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array
from detector.signals.batch import Batch
from detector.state.posts import PostColumn, Posts, PostView
from detector.state.store import Usage


class Latest(NamedTuple):
    """The records that a batch can reach. Post `number` is element `number - base`."""

    records: Array
    base: int
    reach: int


class LatestColumn(PostColumn):
    """A row can reach back `reach` posts from its own."""

    def __init__(self, posts: Posts, record: np.dtype[np.void], reach: int, private: Iterable[str]) -> None:
        super().__init__(posts, record, private)
        self._reach, self._batch_start = reach, 0

    def _oldest(self, floor: int) -> int:
        return max(floor, (self._batch_start or self._posts.head) - self._reach)

    @contextmanager
    def during(self, batch: Batch) -> Iterator[Latest]:
        self._batch_start = int(batch.rows["head"][0])
        base = self._oldest(batch.posts.base)
        yield Latest(self.view(base), base, self._reach)
        self._batch_start = 0

    def holds(self, view: PostView) -> Array:
        """For each stored post, whether it can still be reached and has not been wiped."""
        held: Array = view.records["died"][: self._posts.head - view.base] != 0
        held[: self._oldest(view.base) - view.base] = False
        return held

    def wipe(self, base: int, places: Array) -> None:
        oldest = self._oldest(base)
        super().wipe(oldest, (places + base - oldest)[places + base >= oldest])

    def usage(self) -> Iterator[Usage]:
        yield next(super().usage())._replace(cap=self._reach, evicted=0)
