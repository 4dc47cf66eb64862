"""Evidence from posts that share a key, such as the low ratings of one target."""

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel
from detector.signals.batch import Batch
from detector.signals.evidence import MOST_RELATED, Evidence, RelatedPost, no_evidence
from detector.state.posts import PostColumn, Posts, PostView, is_alive, is_kept
from detector.state.store import Store
from detector.state.table import Found, Table, claim

_END = np.dtype([("post", "i8"), ("time", "i8"), ("case", "u8")])
_STEP = np.dtype([("back", "u4")])
_LATE_POSTS = 32
"""How many posts from outside the window a walk passes before it stops: late arrivals leave such gaps."""
_NO_OWNERS = np.zeros(0, np.uint64)


@kernel
def _extend(
    found: Found, rows: Array, steps: Array, base: int, window: int, salt: Record, cases: Array
) -> None:
    for at in range(len(rows)):
        if found.slots[at]:
            end, row = claim(found, at), rows[at]
            if end.post == 0 or row.time - end.time > window:
                end.case = combine(row.key, salt)
            if end.post >= row.floor:
                steps[row.post - base].back = row.post - end.post
            end.time = max(end.time, row.time) if end.post else row.time
            end.post, cases[at] = row.post, end.case


@kernel
def _walk(posts: PostView, steps: Array, row: Record, window: int, after: int, numbers: Array) -> int:
    number, count, passed = row.post, 0, 0
    for _ in range(4 * len(numbers)):
        back = steps[number - posts.base].back
        number -= back
        if back == 0 or number <= after or not is_kept(posts, number, row):
            break
        if abs(row.time - posts.records[number - posts.base].time) >= window:
            passed += 1
        elif is_alive(posts, number, row):
            numbers[count] = number
            count += 1
        if passed > _LATE_POSTS or count == len(numbers):
            break
    return count


class Trail(Store):
    """Posts with one key are one case until the key has been quiet for a whole window."""

    def __init__(self, posts: Posts, name: str, window: int, cap: int) -> None:
        self._window = window
        self._salt = np.uint64(0)
        for byte in name.encode():
            self._salt = np.uint64(combine(self._salt, np.uint64(byte)))
        self.ends = Table(_END, cap, 2 * window)
        self.steps = PostColumn(posts, _STEP)

    def follow(self, batch: Batch, keys: Array, owners: Array = _NO_OWNERS) -> Evidence:
        """Add each new post that has a key to that key's trail."""
        keys = keys * batch.is_post
        if not np.count_nonzero(keys):
            return no_evidence(len(batch))
        found = self.ends.find(keys, batch.rows, owners=owners)
        steps, cases = self.steps.view(batch.posts.base), np.zeros(len(batch), np.uint64)
        _extend(found, batch.rows, steps, batch.posts.base, self._window, self._salt, cases)

        def related(row: int, after: int) -> list[RelatedPost]:
            if not cases[row]:
                return []
            numbers = np.empty(MOST_RELATED, np.int64)
            count = _walk(batch.posts, steps, batch.rows[row], self._window, after, numbers)
            return batch.related(numbers[:count].tolist())

        return Evidence(cases, np.zeros_like(cases), related)
