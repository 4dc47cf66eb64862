"""Evidence from posts that share a key, such as the low ratings of one target."""

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.signals.batch import Batch
from detector.signals.evidence import MOST_RELATED, Evidence, no_evidence
from detector.state.posts import PostColumn, Posts, PostView, is_alive, is_kept
from detector.state.store import Store
from detector.state.table import NO_NUMBERS, NO_OWNERS, Found, Table, claim

# A step is a post's number times the trail's width, plus the place of the key among that post's keys.
_END = np.dtype([("step", "i8"), ("time", "i8"), ("case", "u8")])
_LATE_POSTS = 32
"""How many posts from outside the window a walk passes before it stops: late arrivals leave such gaps."""


@kernel
def _extend(
    ends: Found, rows: Array, backs: Array, base: int, window: int, salt: Record, cases: Array
) -> None:
    width = cases.shape[1]
    for at in range(len(ends.slots)):
        if ends.slots[at]:
            end, row, place = claim(ends, at), rows[at // width], at % width
            step = row.post * width + place
            if end.step == 0 or row.time - end.time > window:
                end.case = combine(row.key, salt + np.uint64(place))
            if end.step >= row.floor * width:
                backs[step - base * width] = step - end.step
            end.time = max(end.time, row.time) if end.step else row.time
            end.step, cases[at // width, place] = step, end.case


@kernel
def _walk(
    posts: PostView, backs: Array, width: int, step: int, row: Record, window: int, after: int, numbers: Array
) -> int:
    count, passed, last = 0, 0, row.post
    for _ in range(4 * len(numbers)):
        back = signed(backs[step - posts.base * width])
        step -= back
        number = step // width
        if back == 0 or number <= after or not is_kept(posts, number, row):
            break
        if number == last:
            continue
        last = number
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

    def __init__(self, posts: Posts, name: str, window: int, cap: int, width: int = 1) -> None:
        """A post can be under `width` keys, such as one for each domain that it links to."""
        self._window, self._width = window, width
        self._salt = np.uint64(0)
        for byte in name.encode():
            self._salt = np.uint64(combine(self._salt, np.uint64(byte)))
        self.ends = Table(_END, cap, 2 * window)
        self.steps = PostColumn(posts, np.dtype([("back", "u4", (width,))]))

    def follow(
        self, batch: Batch, keys: Array, owners: Array = NO_OWNERS, chosen: Array | None = None
    ) -> Evidence:
        """Add each new post to the trails of its keys. Its evidence is that of its first or `chosen` key."""
        width, posts, rows = self._width, batch.posts, batch.rows
        keys = keys.reshape(len(rows), width) * batch.is_post[:, None]
        if not np.count_nonzero(keys):
            return no_evidence(len(rows))
        row_of = np.arange(keys.size) // width if width > 1 else NO_NUMBERS
        ends = self.ends.find(keys.ravel(), rows, owners=owners, row_of=row_of)
        backs, all_cases = self.steps.view(posts.base).view(np.uint32), np.zeros_like(keys)
        _extend(ends, rows, backs, posts.base, self._window, self._salt, all_cases)
        cases = all_cases[:, 0] if chosen is None else all_cases[np.arange(len(rows)), chosen]

        def related(row: int, after: int) -> list[int]:
            step = rows["post"].item(row) * width + (0 if chosen is None else chosen.item(row))
            numbers = np.empty(MOST_RELATED, np.int64)
            count = _walk(posts, backs, width, step, rows[row], self._window, after, numbers)
            return [*numbers[:count].tolist()]

        return Evidence(cases, np.zeros_like(cases), related)
