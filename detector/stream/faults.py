"""What a worker does about an event on which its own code raises."""

import time
import traceback
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import polars as pl

from detector.errors import UserError
from detector.events.rejects import shown

FAILURES = (Exception, pl.exceptions.PanicException)


def explain(error: BaseException) -> str:
    """Enough for a bug report. An error's own text may quote the event, so addresses in it are hidden."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {shown(str(error))}"


class EngineFailed(Exception):
    """The engine raised half-way through these rows, so its state must not be used again."""

    def __init__(self, rows: range, cause: str) -> None:
        super().__init__(cause)
        self.rows = rows


class Quarantine:
    """Narrows a failure down to one event, over recoveries. Rows go by their number in the partition.

    Whoever replays the log meets the same failure and leaves out the same event, so nothing is stored.
    """

    def __init__(self, most_an_hour: int = 0) -> None:
        self.causes: dict[int, str] = {}
        """The rows to leave out."""
        self._suspects: set[int] = set()
        self._most, self._times = most_an_hour, list[float]()

    def pieces(self, rows: range) -> Iterator[range]:
        """Cut so that each suspect stands alone."""
        cuts = {at for row in self._suspects if row in rows for at in (row, row + 1)}
        for start, stop in pairwise(sorted(cuts | {rows.start, rows.stop})):
            yield range(start, stop)

    def note(self, failure: EngineFailed) -> None:
        """An event is left out only once it has failed twice, the second time alone."""
        row, now = failure.rows[0], time.monotonic()
        if len(failure.rows) > 1 or row not in self._suspects:
            self._suspects = {*failure.rows, *self.causes}
            return
        self._times = [*(one for one in self._times if now - one < 3600), now]
        if len(self._times) > self._most:
            raise UserError(
                f"the engine fails on more than {self._most} events an hour ({failure}). Nothing is lost: "
                "run a release without this fault, or raise max_skipped_events to go on without those events"
            )
        self.causes[row] = str(failure)
