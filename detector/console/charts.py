"""Geometry for the charts that the templates draw as SVG."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from detector.events.times import EPOCH
from detector.state.rows import DAY, HOUR, MINUTE

MOST_BARS = 48
_STEPS = (
    *(1000, 5000, 15_000, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR),
    *(DAY, 2 * DAY, 7 * DAY, 30 * DAY, 90 * DAY, 365 * DAY),
)


class Bar(NamedTuple):
    label: str
    count: int  # type: ignore[assignment]


class Histogram(NamedTuple):
    bars: list[Bar]
    step: str
    """What one bar covers."""

    @property
    def top(self) -> int:
        return max(1, *(bar.count for bar in self.bars))


def moment(ms: int) -> datetime:
    return EPOCH + timedelta(milliseconds=ms)


def duration(ms: float) -> str:
    """In the largest unit of which there are two or more, or exactly one."""
    units = ((365 * DAY, "year"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"))
    size, unit = next((unit for unit in units if ms >= 2 * unit[0] or ms == unit[0]), (1000, "second"))
    count = round(ms / size)
    return f"{count} {unit}{'' if count == 1 else 's'}"


def timeline(counts: Mapping[int, int], span: Iterable[int] = (), finest: int = 0) -> Histogram | None:
    """Counts by time, in bars of a round width that also cover the times in `span`."""
    if not counts:
        return None
    times = [*counts, *span]
    first, last = min(times), max(times)
    needed = max((last - first) / (MOST_BARS - 1), finest)
    step = next((step for step in _STEPS if step >= needed), ceil(needed / _STEPS[-1]) * _STEPS[-1])
    totals = [0] * (last // step - first // step + 1)
    for time, count in counts.items():
        totals[time // step - first // step] += count
    form = "%d %b %Y" if step >= DAY else "%d %b %H:%M" if step >= MINUTE else "%d %b %H:%M:%S"
    starts = range(first // step * step, last + 1, step)
    bars = [Bar(moment(start).strftime(form), total) for start, total in zip(starts, totals, strict=True)]
    return Histogram(bars, duration(step))
