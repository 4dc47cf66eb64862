"""An array that grows at one end and is given up at the other."""

import numpy as np

from detector.arrays.kernels import Array
from detector.state.memory import zeros


class Log:
    """Items keep their numbers for good. Those in use are contiguous, so kernels index them directly."""

    def __init__(self, item: np.dtype[np.generic]) -> None:
        self.item = item
        self._bytes = np.zeros(0, np.uint8)
        self._first = self._end = 0

    def __len__(self) -> int:
        return self._end - self._first

    def view(self, start: int, end: int) -> Array:
        """Items `start` up to `end`; new ones are zero. Items before `start` may be gone afterwards."""
        size = self.item.itemsize
        if (end - self._first) * size > len(self._bytes) or start - self._first > (end - start) // 16:
            used = self._bytes[: (self._end - self._first) * size]
            kept = used[(start - self._first) * size :]
            if (end - start) * size * 5 // 4 > len(self._bytes):
                # Pages cost memory only once they are written, so room to grow is free.
                self._bytes = zeros((end - start) * size * 3, self._bytes.dtype)
                self._bytes[: len(kept)] = kept
            else:
                used.data[: len(kept)] = kept.data  # memmove; numpy would go through a temporary copy
                used[len(kept) :] = 0
            self._first = start
        self._end = max(self._end, end)
        return self._bytes[(start - self._first) * size : (end - self._first) * size].view(self.item)

    def replace(self, start: int, content: Array) -> None:
        self._bytes, self._first, self._end = np.zeros(0, np.uint8), start, start
        self.view(start, start + len(content) // self.item.itemsize).view(np.uint8)[:] = content
