"""The LSH index: for each band of a signature, the latest post that had it.

One post per band keeps a flood of copies as cheap as a single one; the clusters lead to the others.
An entry is 36 bits of the band's hash and the low 28 bits of the post's number. The table is kept in the
order of those hashes, so it can be resized, cleaned and saved in one sequential pass.
"""

from collections.abc import Callable, Iterator

import numpy as np

from detector.arrays.hashing import mix
from detector.arrays.kernels import Array, Record, kernel, prefetch, signed
from detector.state.memory import zeros
from detector.state.posts import Posts, PostView
from detector.state.store import Dump, Store, Usage

# Bands of three find a pair at Jaccard 0.33, which is two padded copies, four times in five.
BANDS, ROWS = 42, 3
_NUMBER_BITS = np.uint64(28)
_NUMBER_MASK = np.uint64((1 << 28) - 1)
_OVERFLOW = 1024
"""Spare slots after the last home slot. The very last stays empty and ends every scan."""
_USUAL_LOAD, _HIGHEST_LOAD = 0.75, 0.85


@kernel
def _home(slots: int, entry: Record) -> Record:
    return ((entry >> np.uint64(32)) * np.uint64(slots)) >> np.uint64(32)


@kernel
def _number(entry: Record, head: int) -> int:
    return head - signed((np.uint64(head) - entry) & _NUMBER_MASK)


@kernel
def file_under(table: Array, key: Record) -> Record:
    """The hash that `exchange` takes for a key. Its slot starts loading."""
    hashed = (mix(key) & ~_NUMBER_MASK) | (np.uint64(1) << _NUMBER_BITS)
    prefetch(table, _home(len(table) - _OVERFLOW, hashed))
    return hashed


@kernel
def band_hashes(table: Array, signature: Array, site_key: Record, hashes: Array) -> None:
    """Hash each band, and start fetching its slot."""
    for band in range(BANDS):
        packed = np.uint64(band)
        for row in range(ROWS):
            packed = (packed << np.uint64(16)) | np.uint64(signature[band * ROWS + row])
        hashes[band] = file_under(table, packed ^ site_key)


@kernel
def exchange(table: Array, hashes: Array, number: int, earlier: Array) -> int:
    """File post `number` under its bands. Returns how many of them had a post, with those in `earlier`."""
    count, one = 0, np.uint64(1)
    for band in hashes:
        slot, entry = _home(len(table) - _OVERFLOW, band), band | (np.uint64(number) & _NUMBER_MASK)
        while table[slot] - one < band - one:  # an empty slot wraps around to the largest value
            slot += one
        if table[slot] & ~_NUMBER_MASK == band:
            earlier[count], table[slot] = _number(table[slot], number), entry
            count += 1
            continue
        while entry and slot < len(table) - 1:
            entry, table[slot] = table[slot], entry
            slot += one
    return count


@kernel
def _move(entries: Array, wanted: Array, head: int, table: Array, slots: int, in_place: bool) -> int:
    """Lay out the entries of wanted posts over `slots` homes. `wanted` is indexed by `head - number`."""
    count, free, last = 0, np.uint64(0), np.uint64(len(table) - 1)
    for at in range(len(entries)):
        entry = entries[at]
        if in_place:
            entries[at] = 0
        age = min((np.uint64(head) - entry) & _NUMBER_MASK, np.uint64(len(wanted) - 1))
        # All ones or all zeros, since a branch here would be mispredicted at every fourth slot.
        keep = np.uint64(-signed((entry != 0) & wanted[age] & (free < last)))
        slot = max(free, _home(slots, entry & keep))
        table[slot] = entry & keep
        free, count = slot - keep, count - signed(keep)
    return count


class Bands(Store):
    def __init__(self, posts: Posts, cap: int, wanted: Callable[[PostView], Array]) -> None:
        """`wanted` says for each stored post whether its entries can still lead to a copy."""
        self._posts, self._cap, self._wanted = posts, cap, wanted
        self._most_entries = int(cap * BANDS * _HIGHEST_LOAD / _USUAL_LOAD)
        self.table = self._room = np.zeros(_OVERFLOW + 1, np.uint64)
        self.count = 0
        self._cleaned_at = 0

    def reserve(self, new_entries: int, view: PostView) -> None:
        slots = len(self.table) - _OVERFLOW
        # Cleaning in time keeps 28 bits of a post's number unambiguous.
        stale = self._posts.head - self._cleaned_at > 1 << 27
        if stale or self.count + new_entries > _HIGHEST_LOAD * slots:
            self._lay_out(self.table, view, self.table, in_place=True)
            if not slots / 2 < (fitting := self._fitting_slots(new_entries, view)) < 1.05 * slots:
                self._resize(self.table, view, fitting + _OVERFLOW)

    def _fitting_slots(self, new_entries: int, view: PostView) -> int:
        """Room to double, but no more than the cap of posts will need at the present rate."""
        growth = min(max(self._cap / max(self._posts.head - view.base, 1), 1), 2)
        return int((self.count * growth + new_entries) / _USUAL_LOAD) + 1

    def _resize(self, entries: Array, view: PostView, length: int) -> None:
        if entries is self.table and len(entries) < length <= len(self._room):
            # Fresh pages cost more than the moving, so the table grows where it is. From the far end of
            # its new extent, no entry has to move forward.
            table, shift = self._room[:length], length - len(entries)
            table[shift:].data[:] = entries.data
            table[: min(shift, len(entries))] = 0
            self._lay_out(table[shift:], view, table, in_place=True)
        else:
            self._room = zeros(max(length, int(self._most_entries / _USUAL_LOAD)), entries.dtype)
            self._lay_out(entries, view, self._room[:length], in_place=False)

    def _by_age(self, view: PostView) -> Array:
        return np.concatenate([[False], self._wanted(view)[::-1], [False]])

    def _lay_out(self, entries: Array, view: PostView, table: Array, in_place: bool) -> None:
        head = self._posts.head
        self.count = _move(entries, self._by_age(view), head, table, len(table) - _OVERFLOW, in_place)
        self.table, self._cleaned_at = table, head

    def own_arrays(self) -> Dump:
        packed = np.empty(self.count + 1, np.uint64)
        count = _move(self.table, self._by_age(self._posts.view()), self._posts.head, packed, 0, False)
        return {"entries": packed[:count]}

    def load(self, dump: Dump) -> None:
        view, entries = self._posts.view(), dump["entries"]
        self.count = len(entries)
        self._resize(entries, view, self._fitting_slots(0, view) + _OVERFLOW)

    def usage(self) -> Iterator[Usage]:
        yield Usage("", self.count, self._most_entries, self.table.nbytes, 0)
