"""When the wall clock may be written into the log, where it ends the cooldowns of quiet sites."""

import time

import polars as pl

LIVE_SECONDS = 600
LONGEST_GAP_SECONDS = 60
"""Or one site whose clock is behind would pass for history, and keep every cooldown from ending."""


class Ticks:
    """Not while history is being read: its cooldowns must end by its own times, as they do in a file."""

    def __init__(self, every_seconds: float) -> None:
        self._every = every_seconds
        self._last = self._history_at = time.monotonic()

    def due(self, rows: pl.DataFrame, caught_up: bool, others_read_history: bool = False) -> bool:
        """Whether a tick follows these rows, of which there may be none."""
        now = time.monotonic()
        newest = rows["ts"].to_physical().max() if rows.height else None
        if others_read_history or (isinstance(newest, int) and newest < (time.time() - LIVE_SECONDS) * 1000):
            self._history_at = now
        gap = now - self._last
        if not caught_up or gap < self._every:
            return False
        if now - self._history_at < self._every and gap < LONGEST_GAP_SECONDS:
            return False
        self._last = now
        return True
