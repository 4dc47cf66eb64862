"""Named arrays in one file, written and read one at a time, so that they are never all in memory twice.

The file is a run of NumPy's `.npy` records, none pickled: a name, its array, the next name.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from detector.arrays.kernels import Array

Named = tuple[str, Array]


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
