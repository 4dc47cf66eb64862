"""How the process is set up for the commands that run kernels. Both can decorate a command."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def showing_compilation() -> Iterator[None]:
    from numba.core.event import install_listener

    from detector.scan.progress import Compilation

    with install_listener("numba:compile", Compilation()):
        yield


@contextmanager
def batch_job() -> Iterator[None]:
    """For a command that runs the engine over its input and then ends."""
    # The stores keep growing, and on virtual machines fresh huge pages cost more than they save.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    # A full collection walks all that numba has loaded, and finds next to nothing.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    with showing_compilation():
        yield
