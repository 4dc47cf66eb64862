"""Readers of single values. Each gives the clean value, or None for a blank, or raises `Refusal`."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from uuid import UUID

from detector.events import limits
from detector.events.rejects import Refusal, bad_value

_BLANKS = {"", "-", "null", "none", "nil", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n", "undefined"}
NULL_TEXTS = ("", "NULL", "\\N")
NULL_CELLS = (*NULL_TEXTS, "null", "NaN", "nan", "None", "NA", "N/A", "n/a", "#N/A", "<NA>", "-")
_ID_AS_NUMBER = re.compile(r"([0-9]+)[.,]00?|([0-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{1,3})")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False)
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([,.'’ \xa0\u202f])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,]0+)?")
_DECIMAL = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")


def is_blank(text: str) -> bool:
    """Whether this is how a database, spreadsheet or script writes a missing number, flag or time."""
    return text.strip().lower() in _BLANKS


def keyword(text: str) -> str:
    """A word or number as typed on any keyboard."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text[:100])).strip().lower()


def read_id(value: object) -> str | None:
    if isinstance(value, float | Decimal) and value == value:
        if isinstance(value, float) and abs(value) > 2**53:
            raise bad_value(value, "an exact id, having lost digits; write it as a string")
        value = int(value) if -1e40 < value < 1e40 and value == int(value) else str(value)
    if isinstance(value, bool):
        raise bad_value(value, "an id")
    if isinstance(value, bytes) and not (value.isascii() and value.decode().isprintable()):
        value = value.hex()
    return read_text(str(value) if isinstance(value, UUID) else value, limits.ID_CHARS)


def read_id_cell(cell: object) -> str | None:
    """An id from a CSV file, where a spreadsheet or a data frame may have taken it for a number."""
    if not isinstance(cell, str):
        return read_id(cell)
    cell = cell.strip()
    if cell in NULL_CELLS:
        return None
    if ("." in cell or "," in cell or "+" in cell) and (number := _ID_AS_NUMBER.fullmatch(cell)):
        whole, first, others, power = number.groups(default="")
        if not whole and (len(others) < int(power) or others[int(power) :].strip("0")):
            raise bad_value(cell, "an exact id: a spreadsheet rounded it; export the column as text")
        cell = whole or first + others[: int(power)]
    return read_text(cell, limits.ID_CHARS)


def read_text(value: object, limit: int) -> str | None:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif not isinstance(value, str):
        if not isinstance(value, int | float | Decimal):
            raise bad_value(value, "text")
        value = str(value) if value == value else ""
    if len(value) > limit:
        raise Refusal("too_large", f"{len(value):,} characters is past the limit of {limit:,}")
    return value or None


def read_number(value: object) -> float | None:
    if isinstance(value, str):
        if is_blank(value):
            return None
        if _DECIMAL.fullmatch(text := keyword(value).replace("−", "-")):
            return float(text.replace(",", "."))
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        if value != value:
            return None
        if -1e300 < value < 1e300:
            return float(value)
    raise bad_value(value, "a number")


def read_count(value: object, least: int = 0) -> int | None:
    # A count is whole, so in 1,234 and 1.234 the mark can only group thousands.
    if isinstance(value, str) and (grouped := _GROUPED.fullmatch(value.strip())):
        value = grouped[0].removesuffix(grouped[3] or "").replace(grouped[1], "")
    number = read_number(value)
    if number is not None and not (least <= number <= 2**53 and number.is_integer()):
        raise bad_value(value, "a count")
    return None if number is None else int(number)


def read_flag(value: object) -> bool | None:
    word = str(value).strip().lower() if isinstance(value, str | int | float) else "?"
    if word not in _FLAGS and not is_blank(word):
        raise bad_value(value, "true or false")
    return _FLAGS.get(word)


def read_vote(value: object) -> int | None:
    number = read_number(value)
    if number not in (1, -1, None):
        raise bad_value(value, "1 or -1")
    return None if number is None else int(number)


def rating_reader(worst: float, best: float) -> Callable[[object], float | None]:
    def read(value: object) -> float | None:
        if (number := read_number(value)) is None:
            return None
        if not 0 <= (share := (number - worst) / (best - worst)) <= 1:
            remedy = "for another scale pass --rating-scale (rating_scale in a mapping)"
            raise bad_value(value, f"from {worst:g} to {best:g}; {remedy}")
        return 1 + 4 * share

    return read


def choice_reader(choices: Sequence[str]) -> Callable[[object], str | None]:
    def read(value: object) -> str | None:
        word = keyword(value) if isinstance(value, str) else None
        if word in choices:
            return word
        if word is None or not is_blank(word):
            raise bad_value(value, f"one of {', '.join(choices)}")
        return None

    return read
