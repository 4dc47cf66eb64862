"""A bounded store of Python objects, for state that only the few posts which fire a rule create."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from detector.arrays.kernels import Array
from detector.state.rows import FOREVER, UNDATED
from detector.state.store import Dump, Store, Usage


class Now(NamedTuple):
    """A site, and its clock."""

    site_key: int
    slot: int
    clock: int


def pack(value: object) -> Array:
    return np.frombuffer(msgspec.msgpack.encode(value), np.uint8).copy()


def unpack(packed: Array, kind: Any) -> Any:
    return msgspec.msgpack.decode(packed.tobytes(), type=kind)


class Recent[Key, Value](Store):
    """Entries belong to a site. They leave when idle for `retention`, or oldest first at the cap."""

    def __init__(self, key: Any, value: Any, cap: int, retention: int, entry_bytes: int) -> None:
        self._kind = list[tuple[tuple[int, key], tuple[int, int, value]]]
        self._cap, self._retention, self._entry_bytes, self._evicted = cap, retention, entry_bytes, 0
        self._entries: OrderedDict[tuple[int, Key], tuple[int, int, Value]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, now: Now, key: Key) -> Value | None:
        entry = self._entries.get((now.site_key, key))
        return entry[2] if entry and entry[1] >= now.clock else None

    def put(self, now: Now, key: Key, value: Value) -> Value:
        expires = FOREVER if now.clock == UNDATED else now.clock + self._retention
        place = now.site_key, key
        self._entries[place] = now.slot, expires, value
        self._entries.move_to_end(place)
        if len(self._entries) > self._cap:
            self._entries.popitem(last=False)
            self._evicted += 1
        return value

    def remove(self, site_key: int, key: Key) -> None:
        self._entries.pop((site_key, key), None)

    def remove_everywhere(self, keys: set[Key]) -> None:
        for place in [place for place in self._entries if place[1] in keys]:
            del self._entries[place]

    def items(self) -> Iterator[tuple[tuple[int, Key], Value]]:
        return ((key, entry[2]) for key, entry in self._entries.items())

    def sweep(self, clocks: Array) -> None:
        by_slot = clocks.tolist()
        for key in [key for key, (slot, expires, _) in self._entries.items() if expires < by_slot[slot]]:
            del self._entries[key]

    def own_arrays(self) -> Dump:
        return {"entries": pack(list(self._entries.items()))}

    def load(self, dump: Dump) -> None:
        self._entries = OrderedDict(unpack(dump["entries"], self._kind)[-self._cap :])

    def usage(self) -> Iterator[Usage]:
        yield Usage("", len(self), self._cap, len(self) * self._entry_bytes, self._evicted)
