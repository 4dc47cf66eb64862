"""What every store can do, and a store made of other stores."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from detector.arrays.kernels import Array
from detector.errors import UserError

Dump = Mapping[str, Array]


class Usage(NamedTuple):
    store: str
    entries: int
    cap: int
    bytes: int
    evicted: int
    """Entries that the cap pushed out since this process started."""


class Store:
    """By default, the sum of the stores among its attributes, except those whose name starts with `_`."""

    def parts(self) -> Mapping[str, Store]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Store) and name[0] != "_"}

    def own_arrays(self) -> Dump:
        """Copies of the state that is not in a part. They never depend on how the events were batched."""
        return {}

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """The whole state, copied one store at a time."""
        yield from self.own_arrays().items()
        for name, part in self.parts().items():
            yield from ((f"{name}.{key}", array) for key, array in part.arrays())

    def dump(self) -> dict[str, Array]:
        return dict(self.arrays())

    def load(self, dump: Dump) -> None:
        for name, part in self.parts().items():
            part.load(section(dump, name))

    def erase(self, authors: Array) -> None:
        """Forget the accounts with these sorted keys. Their stored posts have been retracted already."""
        for part in self.parts().values():
            part.erase(authors)

    def sweep(self, clocks: Array) -> None:
        """Free what has expired by its site's clock (indexed by site slot). Lookups already ignore it."""
        for part in self.parts().values():
            part.sweep(clocks)

    def usage(self) -> Iterator[Usage]:
        for name, part in self.parts().items():
            for usage in part.usage():
                yield usage._replace(store=f"{name}.{usage.store}".rstrip("."))


class Versioned(Store):
    """A part of the engine whose stored state changes on its own schedule."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Of the stored state. Raising it takes a migration from the version before, in `load`."""

    def own_arrays(self) -> Dump:
        return {"version": np.array([self.version])}

    def load(self, dump: Dump) -> None:
        if (stored := int(dump["version"][0])) != self.version:
            raise UserError(
                f"the snapshot holds version {stored} of the {self.name} state and this release reads "
                f"version {self.version}; run the release that wrote it, or a later one"
            )
        super().load(dump)


class _Section(Dump):
    def __init__(self, dump: Dump, name: str) -> None:
        self._dump, self._prefix = dump, f"{name}."
        self._keys = [key.removeprefix(self._prefix) for key in dump if key.startswith(self._prefix)]

    def __getitem__(self, key: str) -> Array:
        return self._dump[self._prefix + key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def section(dump: Dump, name: str) -> Dump:
    """The arrays of one part. Each is fetched from `dump` only when it is asked for."""
    return _Section(dump, name)


def as_bytes(records: Array) -> Array:
    """A copy of a structured array that any tensor format can hold. `view(dtype)` brings it back."""
    return records.view(np.uint8).copy()
