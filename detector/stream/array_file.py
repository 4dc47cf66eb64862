"""Named arrays in one file, written and read one at a time, so that they are never all in memory twice.

The file is a run of NumPy's `.npy` records, none pickled: a name, its array, the next name.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from detector.arrays.kernels import Array

Named = tuple[str, Array]
SPOOL_BYTES = 64 << 20
SPOOL_SECONDS = 1.0


def write_arrays(file: BinaryIO, arrays: Iterable[Named]) -> None:
    for name, array in arrays:
        for one in (np.array(name), array):
            npy.write_array(file, one, version=(1, 0), allow_pickle=False)
        del array, one  # before the next is made


class ArrayFile(Mapping[str, Array]):
    """Reads an array each time that it is asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._starts = file, dict[str, int]()
        end, at = file.seek(0, 2), file.seek(0)
        while at < end:
            name = str(npy.read_array(file))
            self._starts[name] = file.tell()
            npy.read_magic(file)
            shape, _, kind = npy.read_array_header_1_0(file)
            at = file.seek(math.prod(shape) * kind.itemsize, 1)

    def __getitem__(self, name: str) -> Array:
        self._file.seek(self._starts[name])
        return npy.read_array(self._file)

    def __iter__(self) -> Iterator[str]:
        return iter(self._starts)

    def __len__(self) -> int:
        return len(self._starts)


class Spool:
    """Passes arrays from the thread that copies them to the one that writes them.

    The copying keeps step with the writing, but waits `SPOOL_SECONDS` in all at most, since the stream
    stands still meanwhile. So a slow disk costs memory, not time.
    """

    def __init__(self) -> None:
        self._unwritten: deque[Named] = deque()
        self._changed = threading.Condition()
        self._is_whole: bool | None = None

    def fill(self, arrays: Iterable[Named]) -> None:
        patience, is_whole = SPOOL_SECONDS, False
        try:
            for named in arrays:
                with self._changed:
                    self._unwritten.append(named)
                    self._changed.notify()
                    began = time.monotonic()
                    self._changed.wait_for(self._has_room, patience)
                    patience -= time.monotonic() - began
                del named
            is_whole = True
        finally:
            with self._changed:
                self._is_whole = is_whole
                self._changed.notify()

    def __iter__(self) -> Iterator[Named]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unwritten or self._is_whole is not None)
                if self._is_whole is False:
                    raise OSError("the state could not be copied")
                if not self._unwritten:
                    return
            yield self._unwritten[0]
            with self._changed:
                self._unwritten.popleft()
                self._changed.notify()

    def _has_room(self) -> bool:
        return sum(array.nbytes for _, array in self._unwritten) <= SPOOL_BYTES
