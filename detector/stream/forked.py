"""Arrays as they stand at one moment, read by a forked process while this one goes on changing them.

The system copies a page only when one side writes to it. The child has none of the other threads, so what
makes the arrays must not need them: NumPy, compiled kernels and msgspec are safe, and polars is not.
"""

import gc
import os
import signal
import socket
import struct
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NoReturn

from detector.stream.array_file import Named, write_arrays

SILENCE_SECONDS = 120
CHUNK_BYTES = 8 << 20


class ForkedArrays:
    """Iterating gives the bytes of an array file, and then raises OSError unless they were whole."""

    def __init__(self, arrays: Iterable[Named]) -> None:
        self._source, sink = socket.socketpair()
        self._source.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", SILENCE_SECONDS, 0))
        with sink:
            self._child = os.fork()
            if not self._child:
                _send(arrays, sink.fileno())

    def __iter__(self) -> Iterator[bytes]:
        try:
            # One call fills a chunk, so a busy stream does not make each 64 kB wait for the interpreter.
            while chunk := self._source.recv(CHUNK_BYTES, socket.MSG_WAITALL):
                yield chunk
        except BlockingIOError:
            raise OSError(f"the copy of the state stood still for {SILENCE_SECONDS} s") from None
        if status := self._reap():
            raise OSError(f"the process that copies the state ended with status {status}")

    def close(self) -> None:
        if self._child:
            os.kill(self._child, signal.SIGKILL)
            self._reap()
        self._source.close()

    def _reap(self) -> int:
        child, self._child = self._child, 0
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _send(arrays: Iterable[Named], sink: int) -> NoReturn:
    try:
        gc.disable()
        # A signal to the whole group stops the worker, which waits for this copy. Its death ends the copy.
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        # Connections and the listening port must close when the worker closes them.
        for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, sink}:  # noqa: PTH208
            with suppress(OSError):
                os.close(descriptor)
        with open(sink, "wb", buffering=0) as file:
            write_arrays(file, arrays)
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(1)
