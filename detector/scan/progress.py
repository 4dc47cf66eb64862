"""Progress on standard error, including the compilation that only the first run needs."""

import sys
import time
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

_REPORT_SECONDS = 10


class Compilation(event.Listener):  # type: ignore[misc]
    """Writes plain lines, which also show in a log and above a progress bar."""

    def __init__(self) -> None:
        self._kernels, self._started, self._reported = 0, 0.0, 0.0

    def on_start(self, _event: Any) -> None:
        if not self._started:
            self._started = self._reported = time.monotonic()
            print("Compiling kernels. This can take a minute or two, and happens only once.", file=sys.stderr)

    def on_end(self, _event: Any) -> None:
        self._kernels += 1
        if (now := time.monotonic()) - self._reported >= _REPORT_SECONDS:
            self._reported = now
            print(f"  {self._kernels} compiled in {now - self._started:.0f} s", file=sys.stderr)


def progress_bar(console: Console) -> Progress:
    columns = SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    hidden = not console.is_terminal
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
