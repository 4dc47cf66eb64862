"""Why a record was not read."""

import re
from typing import Literal, NamedTuple

from detector.safetext import printable

Cause = Literal[
    "malformed",
    "too_large",
    "too_deep",
    "missing_field",
    "bad_value",
    "ambiguous_date",
    "unknown_schema",
    "internal_error",
]

_ADDRESS = re.compile(r"\S*@\S*|\d{1,3}(\.\d{1,3}){3}|[0-9a-f:]*::[0-9a-f:]*|([0-9a-f]{1,4}:){5}\S*", re.I)


class Reject(NamedTuple):
    index: int  # type: ignore[assignment]
    cause: Cause
    message: str


class Refusal(Exception):
    """One record cannot be read."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause: Cause = cause

    def at(self, index: int) -> Reject:
        return Reject(index, self.cause, printable(str(self), 400))


def shown(value: object, width: int = 40) -> str:
    """A value for a message. A shifted column can put an address in any field, so those are hidden."""
    if isinstance(value, dict | list | bytes):
        return {dict: "an object", list: "a list"}.get(type(value), "binary data")
    text = _ADDRESS.sub("<address>", str(value)[: width + 160])
    return f'"{printable(text, width)}"' if isinstance(value, str) else printable(text, width)


def bad_value(value: object, wanted: str) -> Refusal:
    return Refusal("bad_value", f"{shown(value)} is not {wanted}")
