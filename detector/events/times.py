"""Times in any spelling, as epoch milliseconds. A spelling with two readings is refused, not guessed."""

import math
import re
import warnings
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from detector.events.conventions import TIME_UNITS, Conventions
from detector.events.rejects import Refusal, bad_value, shown
from detector.events.values import is_blank

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_MILLISECOND = timedelta(milliseconds=1)
_EARLIEST, _LATEST = -2_208_988_800_000, 253_402_214_400_000  # the years 1900 and 9999
_NEVER = ("0000-00-00", "0001-01-01")  # what MySQL, .NET and Go write for "no date"
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{6})?")
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
_CLOCK = re.compile(r"[ ,T]*(?:(\d\d?):(\d\d)(?::(\d\d))? ?(?:([AP])M)?)?", re.I)
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$")
# Abbreviations with one common meaning. CST, IST and BST have several.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "UTC": 0, "GMT": 0, "Z": 0}
_WANTED = "a time such as 2026-03-01T12:00:00Z; name its pattern with --time-format (time_format)"


class TimeReader:
    def __init__(self, conventions: Conventions) -> None:
        self.order: str | None = conventions.date_order
        self.orders_seen: set[str] = set()
        """The orders proved by dates such as 13/01/2026, which can settle the rest of a file."""
        self._zone = UTC if conventions.timezone == "UTC" else ZoneInfo(conventions.timezone)
        self._format = conventions.time_format or ""
        self._pattern = self._format if "%" in self._format else None

    def read_column(self, column: list[Any]) -> list[int] | None:
        """What `read` gives for each, if all are ISO 8601 or all are whole numbers of one unit."""
        if self._format or not column:
            return None
        if set(map(type, column)) == {int}:
            units = {_guessed_unit(min(column)), _guessed_unit(max(column))}
            if min(column) < 0 or units not in ({1e3}, {1.0}):
                return None
            stamps = column if units == {1.0} else [seconds * 1000 for seconds in column]
        elif {text[4:5] for text in column} == {"-"}:
            stamps = list(map(self._stamp, map(datetime.fromisoformat, column)))
        else:
            return None
        return stamps if min(stamps) >= _EARLIEST and max(stamps) <= _LATEST else None

    def read(self, value: object) -> int | None:
        try:
            if isinstance(value, str):
                moment = self._from_text(value)
            elif isinstance(value, (int, float)) and not isinstance(value, bool):
                moment = self._from_number(value) if value == value else None
            elif isinstance(value, date):
                moment = (
                    value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
                )
            else:
                raise ValueError
            if moment is None:
                return None
            stamp = moment if isinstance(moment, int) else self._stamp(moment)
            if _EARLIEST <= stamp <= _LATEST:
                return stamp
        except ValueError, ArithmeticError:
            pass
        if isinstance(value, str | date) and str(value).startswith(_NEVER):
            return None
        raise bad_value(value, _WANTED)

    def _stamp(self, moment: datetime) -> int:
        return ((moment if moment.tzinfo else moment.replace(tzinfo=self._zone)) - EPOCH) // _MILLISECOND

    def _from_number(self, number: float) -> int:
        if self._format == "spreadsheet":
            return self._stamp(_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400)))
        # Half a microsecond more, since 1.001 seconds is 1000.999... milliseconds as a float.
        return math.floor(number * TIME_UNITS.get(self._format, _guessed_unit(number)) + 0.0005)

    def _from_text(self, text: str) -> datetime | int | None:
        if self._pattern:
            try:
                return datetime.strptime(text.strip(), self._pattern)
            except ValueError, re.error:
                pass  # another time field of the record may still be spelt plainly
        if text[4:5] == "-":
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        if is_blank(text):
            return None
        if len(text) > 100:
            raise ValueError
        text = " ".join(text.split())
        if not self._format and (compact := _COMPACT.fullmatch(text)):
            return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
        if _NUMBER.fullmatch(text):
            number = float(text.replace(",", "."))
            if not self._format and 30_000 < number < 60_000:
                problem = (
                    f"{shown(text)} may count days or seconds; pass --time-format spreadsheet or seconds"
                )
                raise Refusal("ambiguous_date", problem)
            return self._from_number(number)
        text = re.sub(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3 ", text)
        if found := _NUMERIC_DATE.search(text):
            day, rest = self._day(found), text[: found.start()] + text[found.end() :]
            if (clock := _CLOCK.fullmatch(rest)) and (not clock[4] or int(clock[1]) <= 12):
                hour = int(clock[1]) % 12 + 12 * (clock[4] in "Pp") if clock[4] else int(clock[1] or 0)
                return datetime(day.year, day.month, day.day, hour, int(clock[2] or 0), int(clock[3] or 0))
            text = f"{text[: found.start()]}{day}{text[found.end() :]}"
        return _from_words(text)

    def _day(self, found: re.Match[str]) -> date:
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if len(found[1]) > 2:
            return date(first, second, year)
        if len(found[4]) <= 2:
            if found[2] == "-" and self.order is None:
                remedy = "name its pattern, as in --time-format %y-%m-%d (time_format in a mapping)"
                raise Refusal("ambiguous_date", f"{shown(found[0])} may be year or day first; {remedy}")
            year += 2000 if year < 70 else 1900
        order = self.order
        if order is None and max(first, second) > 12:
            order = "day-first" if first > 12 else "month-first"
            self.orders_seen.add(order)
        elif order is None and found[2] != "." and first != second:  # dots are always day first
            remedy = "pass --date-order day-first or month-first (date_order in a mapping)"
            raise Refusal("ambiguous_date", f"{shown(found[0])} may be day or month first; {remedy}")
        return date(year, first, second) if order == "month-first" else date(year, second, first)


def _guessed_unit(number: float) -> float:
    size = abs(number)
    return 1e3 if size < 1e11 else 1.0 if size < 1e14 else 1e-3 if size < 1e17 else 1e-6


@lru_cache(maxsize=4096)
def _from_words(text: str) -> datetime:
    text = _NAMED_OFFSET.sub("", text)  # dateutil reads GMT+1 as POSIX does, west of Greenwich
    with warnings.catch_warnings(action="ignore"):
        # dateutil fills what is missing from a default, so a whole date is one that ignores it.
        first, second = (
            parser.parse(text, default=default, tzinfos=_zone_offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    if first != second:
        raise ValueError
    return first


def _zone_offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name:
        if name not in _ZONE_HOURS:
            raise ValueError
        return _ZONE_HOURS[name] * 3600
    return seconds
