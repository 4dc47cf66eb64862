"""The recent posts of all sites, numbered in the order of arrival.

Families look back at posts after later rows of the batch have been stored. So nothing is removed during
a batch: `is_kept` and `is_alive` say what a given row could see, and `settle` wipes afterwards.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, Record, inline_kernel, kernel
from detector.events.schema import EVENT_TYPES
from detector.state.limits import Limits
from detector.state.log import Log
from detector.state.rows import DAY, FOREVER, UNDATED
from detector.state.store import Dump, Store, Usage, as_bytes

POST = np.dtype(
    [
        ("time", "i8"),
        ("expires", "i8"),
        ("died", "i8"),  # the `head` of the row that retracted it, or FOREVER
        ("author", "u8"),
        ("target", "u8"),
        ("start", "i8"),  # of its content in the arena
        ("ends", "i2", (4,)),  # of each part of the content, from `start`
        ("site", "i4"),
        ("key", "u8"),
        ("address", "u8"),
        ("device", "u8"),
        ("email", "u8"),
        ("rating", "f4"),
        ("type", "u1"),
        ("edited", "?"),
    ]
)
SKELETON, ID, AUTHOR, TARGET = range(4)
_FLOOR, _HEAD, _ARENA_START, _ARENA_END, _EVICTED, _CAP, _BYTE_CAP, _RETENTION = range(8)
_NOTHING = np.zeros(0, np.uint8)


class PostView(NamedTuple):
    """The posts that one batch can reach. Post `number` is element `number - base`, here and in columns."""

    records: Array
    base: int
    arena: Array
    arena_base: int
    counters: Array


@kernel
def is_kept(posts: PostView, number: int, row: Record) -> bool:
    """Whether the post's links can be followed from `row`. It may have been deleted."""
    return bool(number >= row.floor and posts.records[number - posts.base].expires >= row.clock)


@kernel
def is_alive(posts: PostView, number: int, row: Record) -> bool:
    return bool(is_kept(posts, number, row) and posts.records[number - posts.base].died > row.head)


@inline_kernel
def content(posts: PostView, number: int, part: int) -> Array:
    post = posts.records[number - posts.base]
    start = post.start - posts.arena_base
    return posts.arena[start + (post.ends[part - 1] if part else 0) : start + post.ends[part]]


@kernel
def locate(posts: PostView, row: Record) -> None:
    row.floor, row.head = posts.counters[_FLOOR], posts.counters[_HEAD]


@kernel
def append(posts: PostView, row: Record, parts: tuple[Array, ...], spare: int) -> None:
    """Store the post of `row` with its parts and `spare` bytes, pushing the oldest out at the caps."""
    counters = posts.counters
    row.post = counters[_HEAD]
    post = posts.records[row.post - posts.base]
    post.time, post.died, post.site, post.type = row.time, FOREVER, row.site, row.type
    post.expires = FOREVER if row.time == UNDATED else max(row.time, row.clock) + counters[_RETENTION]
    post.key, post.author, post.target, post.rating = row.key, row.author, row.target, row.rating
    post.address, post.device, post.email, post.edited = row.address, row.device, row.email, row.edited
    post.start, length = counters[_ARENA_END], 0
    free = posts.arena[post.start - posts.arena_base :]
    for part in range(len(parts)):
        source, destination = parts[part], free[length:]
        for at in range(len(source)):
            destination[at] = source[at]
        length += len(source)
        post.ends[part] = length
    counters[_ARENA_END] += length + spare
    while counters[_FLOOR] < row.post and (
        row.post - counters[_FLOOR] >= counters[_CAP]
        or counters[_ARENA_END] - posts.records[counters[_FLOOR] - posts.base].start > counters[_BYTE_CAP]
    ):
        counters[_FLOOR] += 1
        counters[_EVICTED] += 1
    counters[_ARENA_START] = posts.records[counters[_FLOOR] - posts.base].start
    locate(posts, row)
    counters[_HEAD] += 1


@kernel
def shorten_skeleton(posts: PostView, number: int, length: int) -> None:
    post = posts.records[number - posts.base]
    stored, gap = posts.arena[post.start - posts.arena_base :], post.ends[SKELETON] - length
    for at in range(length, post.ends[TARGET]):
        stored[at] = stored[at + gap] if at + gap < post.ends[TARGET] else 0
    for part in range(len(post.ends)):
        post.ends[part] -= gap


@kernel
def shortened_by(posts: PostView, number: int) -> int:
    post, end = posts.records[number - posts.base], posts.counters[_ARENA_END]
    if number + 1 < posts.counters[_HEAD]:
        end = posts.records[number + 1 - posts.base].start
    return int(end - post.start - post.ends[TARGET])


@kernel
def take_skeleton(posts: PostView, number: int, old: int) -> None:
    """Copy that of an earlier version again, which this batch may have shortened since."""
    ours, theirs = content(posts, number, SKELETON), content(posts, old, SKELETON)
    for at in range(len(theirs)):
        ours[at] = theirs[at]
    shorten_skeleton(posts, number, len(theirs))


@kernel
def _wipe(posts: PostView, places: Array) -> None:
    for place in places:
        post = posts.records[place]
        start = post.start - posts.arena_base
        posts.arena[start : start + post.ends[TARGET]] = 0
        post.ends[:] = 0
        post.key = post.author = post.target = post.address = post.device = post.email = 0
        post.rating = post.died = 0


class PostColumn(Store):
    """A family's own record for each stored post. The `private` fields are wiped with the post.

    It takes no memory until its first `view`, so a forum does not pay for what is kept about reviews.
    """

    def __init__(self, posts: Posts, record: np.dtype[np.void], private: Iterable[str] = ()) -> None:
        self._posts, self._log, self._private = posts, Log(record), tuple(private)
        if self._private:
            posts.private_columns.append(self)

    def view(self, base: int) -> Array:
        return self._log.view(base, self._posts.head)

    def wipe(self, base: int, places: Array) -> None:
        for field in self._private if len(self._log) else ():
            self.view(base)[field][places] = 0

    def _oldest(self, floor: int) -> int:
        return floor

    def own_arrays(self) -> Dump:
        records = self.view(self._oldest(self._posts.floor)).view(np.uint8) if len(self._log) else _NOTHING
        return {"records": records.copy() if records.any() else _NOTHING}

    def load(self, dump: Dump) -> None:
        # Aligned by its end, since the engine that wrote it may have had other limits.
        size, records = self._log.item.itemsize, dump["records"]
        first = self._posts.head - len(records) // size
        oldest = self._oldest(self._posts.floor)
        self._log = Log(self._log.item)
        if len(records):
            kept = records[max(oldest - first, 0) * size :]
            self.view(oldest).view(np.uint8)[max(first - oldest, 0) * size :] = kept

    def usage(self) -> Iterator[Usage]:
        usage = next(self._posts.usage())
        entries = self._posts.head - self._oldest(self._posts.floor) if len(self._log) else 0
        yield usage._replace(entries=entries, bytes=entries * self._log.item.itemsize)


class Posts(Store):
    def __init__(self, limits: Limits) -> None:
        caps = [limits.posts, limits.post_megabytes << 20, limits.post_days * DAY]
        self._counters = np.array([1, 1, 0, 0, 0, *caps], np.int64)
        self._records, self._arena = Log(POST), Log(np.dtype(np.uint8))
        self.private_columns: list[PostColumn] = []

    @property
    def floor(self) -> int:
        return int(self._counters[_FLOOR])

    @property
    def head(self) -> int:
        return int(self._counters[_HEAD])

    def view(self, new_posts: int = 0, new_bytes: int = 0) -> PostView:
        start, end = self._counters[_ARENA_START : _ARENA_END + 1].tolist()
        records = self._records.view(self.floor, self.head + new_posts)
        arena = self._arena.view(start, end + new_bytes)
        return PostView(records, self.floor, arena, start, self._counters)

    def settle(self, view: PostView, numbers: Array) -> None:
        """Wipe all that tells who wrote these posts and what they said."""
        if len(numbers):
            _wipe(view, numbers - view.base)
            for column in self.private_columns:
                column.wipe(view.base, numbers - view.base)

    def sweep(self, clocks: Array) -> None:
        view = self.view()
        expired = view.records["expires"] < clocks[view.records["site"]]
        self.settle(view, view.base + np.flatnonzero(expired & (view.records["died"] == FOREVER)))
        if expired.all():
            self._counters[[_FLOOR, _ARENA_START]] = self._counters[[_HEAD, _ARENA_END]]
        else:
            first = int(expired.argmin())
            self._counters[[_FLOOR, _ARENA_START]] = view.base + first, view.records["start"][first]

    def own_arrays(self) -> Dump:
        view = self.view()
        counters = self._counters[:_EVICTED].copy()
        return {"records": as_bytes(view.records), "arena": view.arena.copy(), "counters": counters}

    def load(self, dump: Dump) -> None:
        self._counters[:_EVICTED] = dump["counters"]
        self._records.replace(self.floor, dump["records"])
        self._arena.replace(int(self._counters[_ARENA_START]), dump["arena"])

    def usage(self) -> Iterator[Usage]:
        floor, head, start, end, evicted, cap = self._counters[:_BYTE_CAP].tolist()
        yield Usage("", head - floor, cap, (head - floor) * POST.itemsize + end - start, evicted)


def stored_names(posts: PostView, number: int) -> tuple[str, str, str | None, str | None]:
    """The type, id, author and target of a stored post."""
    post = posts.records[number - posts.base]
    id_start, id_end, author_end, end = post["ends"].tolist()
    arena = posts.arena.data[int(post["start"]) - posts.arena_base :]
    return (
        EVENT_TYPES[post["type"]],
        str(arena[id_start:id_end], "utf-8"),
        str(arena[id_end:author_end], "utf-8") or None,
        str(arena[author_end:end], "utf-8") or None,
    )
