"""How a source writes the values that could be read in more than one way."""

from typing import Literal
from zoneinfo import ZoneInfo

import msgspec


class Conventions(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    timezone: str = "UTC"
    date_order: Literal["day-first", "month-first"] | None = None
    time_format: str | None = None
    """One of `TIME_UNITS`, or a strptime pattern."""
    rating_scale: tuple[float, float] = (1, 5)

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except KeyError, ValueError, OSError:
            raise ValueError(f"`{self.timezone}` is not a time zone such as Europe/Berlin") from None
        if self.time_format and self.time_format not in TIME_UNITS and "%" not in self.time_format:
            raise ValueError(f"a time format is a pattern such as %d/%m/%Y, or {', '.join(TIME_UNITS)}")
        if not 0 < abs(self.rating_scale[1] - self.rating_scale[0]) < float("inf"):
            raise ValueError("a rating scale is the worst rating and then the best, such as 1 and 10")


TIME_UNITS = {
    "seconds": 1e3,
    "milliseconds": 1.0,
    "microseconds": 1e-3,
    "nanoseconds": 1e-6,
    "days": 86_400e3,
    "spreadsheet": 86_400e3,
}
"""Milliseconds in one unit."""
