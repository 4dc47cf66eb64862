"""Lists of 16-bit items that grow and shrink, kept in small pages so that memory never fragments."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, kernel, prefetch, signed
from detector.state.memory import grown
from detector.state.store import Dump, Store, Usage, as_bytes

ITEMS = 32
_GROWTH = 16
PAGE_BYTES = 2 * ITEMS + 4
CHAIN = ("i4", (2,))
"""A field that holds a list: its last page, which points on to the first, and its length."""
LAST, LENGTH = range(2)
USED, FREE, TAKEN, RECORDS, CAP, EVICTED = range(6)
"""The counters, in pages. `RECORDS` is the most room that the owner's own records have taken."""


class Heap(NamedTuple):
    items: Array
    following: Array
    counters: Array


@kernel
def _new_page(heap: Heap) -> int:
    counters = heap.counters
    page = signed(counters[FREE])
    if page:
        counters[FREE] = heap.following[page]
    else:
        page = counters[USED]
        counters[USED] += 1
    counters[TAKEN] += 1
    return page


@kernel
def append(heap: Heap, chain: Array, items: Array) -> None:
    done = 0
    while done < len(items):
        last, filled = chain[LAST], chain[LENGTH] % ITEMS
        if not filled:
            page = _new_page(heap)
            heap.following[page] = heap.following[last] if last else page
            if last:
                heap.following[last] = page
            chain[LAST] = page
        size = min(ITEMS - filled, len(items) - done)
        source, destination = items[done:], heap.items[chain[LAST] * ITEMS + filled :]
        for at in range(size):
            destination[at] = source[at]
        done += size
        chain[LENGTH] += size


@kernel
def read(heap: Heap, chain: Array, out: Array) -> int:
    """Copy the list to `out`, which has a page to spare, and return its length."""
    page = chain[LAST]
    for _ in range(0, chain[LENGTH], ITEMS):
        page = heap.following[page]
        prefetch(heap.items, page * ITEMS)
    for start in range(0, chain[LENGTH], ITEMS):
        page = heap.following[page]
        source, destination = heap.items[page * ITEMS :], out[start:]
        for at in range(ITEMS):
            destination[at] = source[at]
    return signed(chain[LENGTH])


@kernel
def release(heap: Heap, chain: Array) -> None:
    """Wipe the list. Its pages are next taken in the same order, which keeps neighbours together."""
    page = chain[LAST]
    if page:
        for _ in range(0, chain[LENGTH], ITEMS):
            page = heap.following[page]
            heap.items[page * ITEMS : (page + 1) * ITEMS] = 0
            heap.counters[TAKEN] -= 1
        heap.counters[FREE], heap.following[page] = heap.following[page], heap.counters[FREE]
        chain[:] = 0


@kernel
def release_all(heap: Heap, chains: Array) -> None:
    for at in range(len(chains)):
        release(heap, chains[at])


class Pages(Store):
    """The owner keeps `TAKEN + RECORDS` under `CAP`, and releases a list before it forgets it."""

    def __init__(self, megabytes: int) -> None:
        cap = min((megabytes << 20) // PAGE_BYTES, 2**31 - 2**20)
        self._heap = Heap(np.zeros(0, np.uint16), np.zeros(0, np.int32), np.array([1, 0, 0, 0, cap, 0]))

    def heap(self, new_pages: int = 0) -> Heap:
        items, following, counters = self._heap
        if (end := int(counters[USED]) + new_pages) > len(following):
            # Memory costs nothing until it is written, but a copy holds it twice. So the last copy is small.
            size = max(int(counters[CAP]), end) + 2 * new_pages
            while size // _GROWTH > end:
                size //= _GROWTH
            self._heap = Heap(grown(items, size * ITEMS), grown(following, size), counters)
        return self._heap

    def own_arrays(self) -> Dump:
        items, following, counters = self.heap()
        return {
            "items": as_bytes(items[: counters[USED] * ITEMS]),
            "following": as_bytes(following[: counters[USED]]),
            "counters": counters[:CAP].copy(),
        }

    def load(self, dump: Dump) -> None:
        counters = self._heap.counters
        counters[:CAP] = dump["counters"]
        self._heap = Heap(dump["items"].view(np.uint16), dump["following"].view(np.int32), counters)
        self.heap(1)  # a copy of its own

    def usage(self) -> Iterator[Usage]:
        used, _, taken, records, cap, evicted = self._heap.counters.tolist()
        yield Usage("", taken, max(cap - records, taken), used * PAGE_BYTES, evicted)
