"""Keeps workers that describe one backlog in step, so that the observe stage can merge their rows by time.

With each offset that it commits, a worker notes how far in time it is, unless it is live. Its rows are held
in the log until every other partition is as far, or has delivered all that it had when they were read.
"""

import logging
import time
from collections import deque
from typing import Any, NamedTuple

import polars as pl

from detector.stream.merge import END, START
from detector.stream.order import MOST_HELD_BYTES, weight
from detector.stream.ticks import LIVE_SECONDS

PAUSED = "paused"
"""The note on a partition that cannot be read now."""
LOOK_SECONDS = 1
"""How often a live worker looks whether another has a backlog."""
logger = logging.getLogger(__name__)


class Seen(NamedTuple):
    """Another worker's input partition."""

    end: int
    committed: int
    note: str


View = dict[Any, Seen]


class Step(NamedTuple):
    rows: pl.DataFrame
    held: bool
    mark: int | None
    """The place up to which all held rows are due."""


class _Batch(NamedTuple):
    """Held rows, with the ends that the others' partitions had just after they were read."""

    ends: dict[Any, int]
    last: int
    is_live: bool
    weight: int = 0


class Pace:
    """Lasts for one assignment, which has this share of the input partitions."""

    def __init__(self, share: float, session_seconds: float) -> None:
        self._allowance = share * MOST_HELD_BYTES / 4
        # Both outlast a session, after which a dead worker's partitions are read again.
        self._live_ms, self._patience = (session_seconds + 30) * 1000, session_seconds + 15
        self._held: deque[_Batch] = deque()
        self._first_ends: dict[Any, int] | None = None
        self.is_new = share > 0
        """Until the backlog that this assignment began with is in the log."""
        self._last = self._mark = START
        self._is_behind = self.others_read_history = False
        self._view: View = {}
        self._waited: dict[Any, float] = {}
        self._looked_at = 0.0

    @property
    def is_waiting(self) -> bool:
        """While true, steps should follow each other quickly, with or without rows."""
        return self.is_new or bool(self._held)

    @property
    def is_ahead(self) -> bool:
        """While true, no more should be read."""
        return sum(batch.weight for batch in self._held) > self._allowance

    @property
    def note(self) -> str:
        return str(self._last) if (self._held or self._is_behind) and self._last > START else ""

    def needs_look(self, rows: pl.DataFrame) -> bool:
        is_stale = time.monotonic() - self._looked_at > LOOK_SECONDS
        return is_stale or self.is_waiting or bool(rows.height and not self._is_live(rows["place"][0]))

    def look(self, view: View) -> None:
        now = time.monotonic()
        waited = min(now - self._looked_at, LOOK_SECONDS)  # a longer pause was this worker's own
        self._waited = {
            place: seconds
            for place, seconds in self._waited.items()
            if view[place][1:] == self._view[place][1:]
        }
        self._view, self._looked_at = view, now
        bounds = self._bounds(self._held[0] if self._held else _Batch(self._ends(), END, is_live=False))
        earliest = min(bounds.values(), default=END)
        history = (time.time() - LIVE_SECONDS) * 1000
        self.others_read_history = any(START < bound < history for bound in bounds.values())
        for place in (place for place, bound in bounds.items() if bound == earliest):
            self._waited[place] = self._waited.get(place, 0) + waited
            if self._waited[place] >= self._patience:
                logger.warning("%s:%d does not move, so its backlog is no longer waited for", *place)

    def step(self, rows: pl.DataFrame, is_behind: bool) -> Step:
        """What to write, given the next rows and whether this worker's own partitions have more."""
        was_held, self._is_behind = bool(self._held), is_behind
        if rows.height:
            if was_held:  # so that the worker which is furthest back never has to wait
                rows = rows.with_columns(rows["place"].clip(self._last))
            self._last, self._mark = rows["place"][-1], START  # no mark so far covers these
            is_live = self._is_live(rows["place"][0]) and not self.is_new
            self._held.append(_Batch(self._ends(), self._last, is_live))
        until = self._until()
        if self.is_new and self._has_settled():
            until, was_held, self.is_new = END, True, False  # also frees what the former reader left held
        while self._held and self._held[0].last <= until:
            self._held.popleft()
        if rows.height and self._held:
            self._held[-1] = self._held[-1]._replace(weight=weight(rows))
        held = bool(rows.height) and until < END
        if until > START and (held or (was_held and (until == END or until != self._mark))):
            self._mark = until
            return Step(rows, held, until)
        return Step(rows, held, None)

    def _until(self) -> int:
        """The place before which no worker has more to write, as far as the held rows are concerned."""
        cleared = START
        for batch in self._held:
            bound = min(self._bounds(batch).values(), default=END)
            if bound < batch.last:
                return max(cleared, bound)
            cleared = batch.last
        if not self._held or (self._is_behind and not batch.is_live):
            return cleared
        return bound

    def _has_settled(self) -> bool:
        """Whether the log has all that the inputs held when this worker first caught up."""
        if self._is_behind:
            return False
        if self._first_ends is None:
            self._first_ends = self._ends()
        return not self._bounds(_Batch(self._first_ends, END, is_live=False))

    def _bounds(self, batch: _Batch) -> dict[Any, int]:
        """For each partition that may yet write rows which precede the batch, their earliest place."""
        bounds = {}
        for place, (_, committed, note) in self._view.items():
            if committed >= batch.ends.get(place, 0) or self._waited.get(place, 0) >= self._patience:
                continue
            if note.removeprefix("-").isdecimal():
                if not (batch.is_live and self._is_live(int(note))):
                    bounds[place] = int(note)
            elif note != PAUSED and not batch.is_live:
                bounds[place] = START
        return bounds

    def _ends(self) -> dict[Any, int]:
        return {place: seen.end for place, seen in self._view.items()}

    def _is_live(self, place: int) -> bool:
        return place > time.time() * 1000 - self._live_ms
