"""Per-post facts that outlive their batch, so that a deleted or edited post stops counting."""

from collections.abc import Sequence

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.signals.batch import Batch
from detector.state.limits import Limits
from detector.state.posts import PostColumn, Posts
from detector.state.rows import DAY
from detector.state.store import Store
from detector.state.table import Found, Table, claim

RECENT = 32
_MARK = np.dtype([("mark", "u4")])


def judged(holds: Array, *inputs: Array) -> Array:
    """1 where a condition holds, 0 where it does not, and NaN where one of its inputs is missing."""
    verdicts: Array = (holds + 0 * sum(inputs)).astype(np.float32)
    return verdicts


@kernel
def _recall(stored: Array, base: int, rows: Array, weights: Array, marks: Array) -> None:
    for at in range(len(rows)):
        if weights[at] == 0:
            marks[at] = 0
        elif weights[at] < 0:
            marks[at] = stored[rows[at].post - base].mark
        elif marks[at]:
            stored[rows[at].post - base].mark = marks[at]


class Marks(Store):
    def __init__(self, posts: Posts) -> None:
        self.column = PostColumn(posts, _MARK, private=["mark"])

    def recall(self, batch: Batch, marks: Array) -> Array:
        """Keep 32 bits of each new post's mark. Returns those, and for a retraction what its post had."""
        marks = marks.astype(np.uint32)
        if np.count_nonzero(marks) or batch.weights.min() < 0:
            _recall(self.column.view(batch.posts.base), batch.posts.base, batch.rows, batch.weights, marks)
        return marks.astype(np.uint64)


@kernel
def ones(bits: Record) -> int:
    """How many of 32 bits are set."""
    count = signed(bits)
    count -= (count >> 1) & 0x55555555
    count = (count & 0x33333333) + ((count >> 2) & 0x33333333)
    return ((((count + (count >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF


@kernel
def _track(
    accounts: Found, serials: Array, base: int, rows: Array, traits: Array, hits: Array, known: Array
) -> None:
    for at in range(len(rows)):
        if not accounts.slots[at]:
            continue
        account, row = claim(accounts, at), rows[at]
        post = serials[(row.post if row.weight else row.ref) - base]
        if row.weight > 0:
            account.serial += 1
            post.mark = account.serial
        age, shift = signed(account.serial) - signed(post.mark), signed(row.weight > 0)
        bit = 1 << age if 0 <= age < RECENT else 0
        for trait in range(len(traits)):
            value = traits[trait, at]
            had, knew = signed(account.hits[trait]) << shift, signed(account.known[trait]) << shift
            if row.weight < 0:
                had, knew = had & ~bit, knew & ~bit
            elif not np.isnan(value):
                had, knew = had | bit if value else had & ~bit, knew | bit
            account.hits[trait], account.known[trait] = had, knew
            hits[trait, at], known[trait, at] = ones(account.hits[trait]), ones(account.known[trait])


class Habits(Store):
    """For each account, which of its last 32 posts had each of a few traits."""

    def __init__(self, traits: int, limits: Limits, posts: Posts) -> None:
        record = np.dtype([("serial", "u4"), ("hits", "u4", (traits,)), ("known", "u4", (traits,))])
        self.accounts = Table(record, limits.accounts, limits.idle_days * DAY)
        self.serials = PostColumn(posts, _MARK)

    def track(self, batch: Batch, accounts: Array, traits: Sequence[Array]) -> tuple[Array, Array]:
        """For each trait and row: the posts that have it, and the posts for which it is known.

        A row that is no post, such as a vote, revises the traits of the post that it refers to.
        """
        found, base = self.accounts.find(accounts, batch.rows, batch.is_post, accounts), batch.posts.base
        hits, known = np.zeros((2, len(traits), len(batch)), np.float32)
        _track(found, self.serials.view(base), base, batch.rows, np.stack(traits), hits, known)
        unknown = known == 0
        hits[unknown] = known[unknown] = np.nan
        return hits, known
