"""Memory for stores, which costs nothing until it is written and goes back to the system when freed.

The allocator behind `np.zeros` keeps arrays of up to 32 MB on its heap, where neither is true.
"""

import mmap
import sys
from typing import Any

import numpy as np

from detector.arrays.kernels import Array

_SMALL = 1 << 16
# Linux joins neighbouring mappings, and refuses to fork once a reserved one exceeds the machine's memory.
_PRIVATE: dict[str, Any] = (
    {"flags": mmap.MAP_PRIVATE | mmap.MAP_NORESERVE}
    if sys.platform == "linux"
    else {"access": mmap.ACCESS_COPY}
)


def zeros(length: int, item: np.dtype[Any]) -> Array:
    if (size := length * item.itemsize) < _SMALL:
        return np.zeros(length, item)
    return np.frombuffer(mmap.mmap(-1, size, **_PRIVATE), item)


def grown(records: Array, length: int) -> Array:
    """The records followed by zeros. Copying bytes is quicker than copying fields, and keeps the padding."""
    larger = zeros(length, records.dtype)
    larger.view(np.uint8)[: records.nbytes] = records.view(np.uint8)
    return larger
