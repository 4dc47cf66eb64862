"""A table from 64-bit keys to fixed-size records, with a retention and a least-recently-used cap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, prefetch, signed
from detector.state.memory import grown
from detector.state.rows import FOREVER, UNDATED
from detector.state.store import Dump, Store, Usage, as_bytes

# Slot 0 is no entry. Its node closes the ring of use: `newer` is the oldest entry, `older` the newest.
_NODE = np.dtype(
    [
        ("key", "u8"),
        ("owner", "u8"),
        ("seen", "i8"),
        ("site", "i4"),
        ("older", "i4"),
        ("newer", "i4"),
        ("chain", "i4"),
    ]
)
_USED, _COUNT, _FREE, _EVICTED, _CAP, _RETENTION = range(6)
_LOOKAHEAD = 8


class Index(NamedTuple):
    nodes: Array
    heads: Array
    counters: Array


class Found(NamedTuple):
    """Where each key's record is. Kernels go through the keys in order and call `claim` for each.

    The order matters at the cap, where a later key of the same batch may take over a slot.
    """

    records: Array
    slots: Array
    """0 where the key is missing."""
    fresh: Array


@kernel
def clear(records: Array, slot: int) -> None:
    records[slot : slot + 1].view(np.uint8)[:] = 0


@kernel
def claim(found: Found, at: int) -> Record:
    """The record of key number `at`, which is all zeros if the key is new."""
    if found.fresh[at]:
        clear(found.records, found.slots[at])
    return found.records[found.slots[at]]


@kernel
def _unlink(nodes: Array, slot: int) -> None:
    node = nodes[slot]
    nodes[node.older].newer, nodes[node.newer].older = node.newer, node.older


@kernel
def _chain(index: Index, slot: int) -> None:
    bucket = index.nodes[slot].key & np.uint64(len(index.heads) - 1)
    index.nodes[slot].chain, index.heads[bucket] = index.heads[bucket], slot


@kernel
def remove(index: Index, slot: int) -> None:
    nodes, heads, counters = index
    bucket = nodes[slot].key & np.uint64(len(heads) - 1)
    if heads[bucket] == slot:
        heads[bucket] = nodes[slot].chain
    else:
        before = heads[bucket]
        while nodes[before].chain != slot:
            before = nodes[before].chain
        nodes[before].chain = nodes[slot].chain
    _unlink(nodes, slot)
    clear(nodes, slot)
    nodes[slot].newer, counters[_FREE] = counters[_FREE], slot
    counters[_COUNT] -= 1


@kernel
def _slot_of(index: Index, key: Record) -> int:
    slot = signed(index.heads[key & np.uint64(len(index.heads) - 1)])
    while slot and index.nodes[slot].key != key:
        slot = index.nodes[slot].chain
    return slot


@kernel
def peek(index: Index, key: Record, row: Record) -> int:
    """The key's slot, or 0, without marking it as used."""
    slot = _slot_of(index, key)
    return 0 if index.nodes[slot].seen + index.counters[_RETENTION] < row.clock else slot


@kernel
def touch(index: Index, key: Record, row: Record, create: bool) -> tuple[int, bool]:
    """Mark `key` as used by `row`. Returns its slot, or 0, and whether its record must be cleared."""
    nodes, _, counters = index
    slot = _slot_of(index, key)
    fresh = slot == 0 or nodes[slot].seen + counters[_RETENTION] < row.clock
    if fresh and not create:
        return 0, False
    if slot:
        _unlink(nodes, slot)
    else:
        if counters[_COUNT] >= counters[_CAP]:
            remove(index, signed(nodes[0].newer))
            counters[_EVICTED] += 1
        slot = counters[_FREE]
        if slot:
            counters[_FREE] = nodes[slot].newer
        else:
            slot = counters[_USED]
            counters[_USED] += 1
        counters[_COUNT] += 1
        nodes[slot].key = key
        _chain(index, slot)
    node = nodes[slot]
    if row.time == UNDATED:
        node.seen = FOREVER if fresh else max(node.seen, row.clock)
    else:
        node.seen = max(row.time, row.clock, UNDATED if fresh or node.seen == FOREVER else node.seen)
    node.site, node.older, node.newer = row.site, nodes[0].older, 0
    nodes[node.older].newer = slot
    nodes[0].older = slot
    return slot, fresh


@kernel
def _find(
    index: Index,
    keys: Array,
    rows: Array,
    row_of: Array,
    create: Array,
    owners: Array,
    slots: Array,
    fresh: Array,
) -> None:
    mask = np.uint64(len(index.heads) - 1)
    for at in range(len(keys)):
        if at + 2 * _LOOKAHEAD < len(keys):
            prefetch(index.heads, keys[at + 2 * _LOOKAHEAD] & mask)
            prefetch(index.nodes, index.heads[keys[at + _LOOKAHEAD] & mask])
        if keys[at]:
            row = row_of[at] if len(row_of) else at
            slots[at], fresh[at] = touch(index, keys[at], rows[row], len(create) == 0 or create[row])
            if len(owners) and slots[at] and (fresh[at] or owners[row]):
                index.nodes[slots[at]].owner = owners[row]


@kernel
def _rechain(index: Index) -> None:
    for slot in range(1, index.counters[_USED]):
        if index.nodes[slot].key:
            _chain(index, slot)


@kernel
def _drop(index: Index, records: Array, clocks: Array, owners: Array) -> None:
    """Remove what has expired, what these owners own, and the oldest entries above the cap."""
    nodes, _, counters = index
    for slot in range(1, counters[_USED]):
        node = nodes[slot]
        expired = len(clocks) > 0 and node.seen + counters[_RETENTION] < clocks[node.site]
        if node.key and (expired or is_among(owners, node.owner)):
            remove(index, slot)
            records[slot, :] = 0
    while counters[_COUNT] > counters[_CAP]:
        oldest = signed(nodes[0].newer)
        remove(index, oldest)
        records[oldest, :] = 0


@kernel
def is_among(sorted_keys: Array, key: Record) -> bool:
    low, high = 0, len(sorted_keys)
    while low < high:
        middle = (low + high) // 2
        if sorted_keys[middle] == key:
            return True
        low, high = (middle + 1, high) if sorted_keys[middle] < key else (low, middle)
    return False


NO_OWNERS, NO_NUMBERS, _NO_FLAGS = np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.bool_)


class Table(Store):
    """Memory follows the number of entries. A key keeps its slot for as long as it stays."""

    def __init__(self, record: np.dtype[np.void], cap: int, retention: float = FOREVER) -> None:
        counters = np.array([1, 0, 0, 0, cap, retention], np.int64)
        self.index = Index(np.zeros(1, _NODE), np.zeros(1, np.int32), counters)
        self.records = np.zeros(1, record)

    def __len__(self) -> int:
        return int(self.index.counters[_COUNT])

    def find(
        self,
        keys: Array,
        rows: Array,
        create: Array = _NO_FLAGS,
        owners: Array = NO_OWNERS,
        row_of: Array = NO_NUMBERS,
    ) -> Found:
        """Look up a key for each row, or for each element of `row_of`. Zero keys are skipped.

        Missing keys are added, unless `create` is false for their row. `owners` names for each row the
        account whose erasure removes the entry. Call it once per batch, so that keys are used in row order.
        """
        slots, fresh = np.zeros(len(keys), np.int32), np.zeros(len(keys), np.bool_)
        if wanted := np.count_nonzero(keys):
            self.reserve(int(wanted))
            keys, create, owners = map(np.ascontiguousarray, (keys, create, owners))
            _find(self.index, keys, rows, row_of, create, owners, slots, fresh)
        return Found(self.records, slots, fresh)

    def reserve(self, count: int) -> None:
        """Make room for `count` new keys, before a kernel calls `touch` on `index`."""
        nodes, _, counters = self.index
        most = counters.item(_CAP) + 1
        needed = min(counters.item(_COUNT) + 1 + count, most)
        if needed > len(nodes):
            used = counters[_USED]
            self._adopt(nodes[:used], self.records[:used], min(max(needed, 3 * len(nodes)), most))

    def _adopt(self, nodes: Array, records: Array, length: int) -> None:
        heads = np.zeros(1 << (length - 1).bit_length(), np.int32)
        self.index = Index(grown(nodes, length), heads, self.index.counters)
        self.records = grown(records, length)
        _rechain(self.index)

    def _drop(self, clocks: Array = NO_NUMBERS, owners: Array = NO_OWNERS) -> None:
        _drop(self.index, self.records.view(np.uint8).reshape(len(self.records), -1), clocks, owners)

    def erase(self, authors: Array) -> None:
        self._drop(owners=authors)

    def sweep(self, clocks: Array) -> None:
        self._drop(clocks=clocks)

    def own_arrays(self) -> Dump:
        used = self.index.counters[_USED]
        nodes = as_bytes(self.index.nodes[:used])
        nodes.view(_NODE)["chain"] = 0  # chains depend on when the table grew
        counters = self.index.counters[:_EVICTED].copy()
        return {"nodes": nodes, "records": as_bytes(self.records[:used]), "counters": counters}

    def load(self, dump: Dump) -> None:
        self.index.counters[:_EVICTED] = dump["counters"]
        nodes = dump["nodes"].view(_NODE)
        self._adopt(nodes, dump["records"].view(self.records.dtype), len(nodes))
        self._drop()

    def usage(self) -> Iterator[Usage]:
        nodes, heads, counters = self.index
        size = int(counters[_USED]) * (nodes.itemsize + self.records.itemsize) + heads.nbytes
        yield Usage("", len(self), int(counters[_CAP]), size, int(counters[_EVICTED]))
