"""How each field of an event is read, and which fields each type needs."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, convert

from detector.events import limits, values
from detector.events.conventions import Conventions
from detector.events.privacy import PRIVATE_FIELDS, Hasher
from detector.events.schema import EVENT_TYPES, POST_TYPES
from detector.events.times import TimeReader

ID_FIELDS = ("id", "site", "author", "target", "parent", "ref", "subject_id", "moderator")
SHORT_TEXT_FIELDS = ("title", "url", "target_name", "lang", "community", "author_name", "kind")
COUNT_FIELDS = ("author_friends", "author_reviews", "author_photos")
CHOICES = {
    "type": EVENT_TYPES,
    "ref_type": (*POST_TYPES, "article"),
    "status": ("active", "banned"),
    "subject_type": (*POST_TYPES, "post", "article", "account", "target", "case"),
    "verdict": ("confirm", "dismiss"),
}
REQUIRED = {
    "account": ("author",),
    "vote": ("author", "ref", "value"),
    "report": ("author", "ref"),
    "edit": ("ref",),
    "delete": ("ref",),
    "erase": ("author",),
    "label": ("subject_type", "subject_id", "verdict"),
}
OWNERS = {
    "status": ("account",),
    "value": ("vote",),
    **dict.fromkeys(("ref", "ref_type"), ("vote", "report", "edit", "delete")),
    **dict.fromkeys(("subject", "subject_type", "subject_id", "verdict", "kind", "moderator"), ("label",)),
}
"""On any other type these names are the platform's own, such as a review's `status: published`."""

_NOT_PLAIN = re.compile(r"[\s.,+]")


class Field(NamedTuple):
    read: Callable[[Any], Any]
    read_column: Callable[[list[Any]], list[Any] | None] = lambda _: None
    """What `read` gives for each value of an ordinary column. For any other it raises, or gives None."""


def field_readers(conventions: Conventions, times: TimeReader, hasher: Hasher) -> dict[str, Field]:
    """In the order in which a record's faults are reported."""
    fields = {name: Field(values.choice_reader(c), _column(Literal[c])) for name, c in CHOICES.items()}
    fields |= dict.fromkeys(ID_FIELDS, Field(values.read_id, _text(limits.ID_CHARS).read_column))
    fields |= dict.fromkeys(("ts", "author_created"), Field(times.read, times.read_column))
    fields |= dict.fromkeys(SHORT_TEXT_FIELDS, _text(limits.SHORT_TEXT_CHARS))
    fields |= dict.fromkeys(COUNT_FIELDS, _count(0))
    fields |= dict.fromkeys(("upvotes", "downvotes"), _count(-(2**53)))  # some sites give a net score
    fields |= dict.fromkeys(("verified", "warm"), Field(values.read_flag, _column(bool)))
    fields |= {name: Field(partial(hasher.read, name)) for name in PRIVATE_FIELDS}
    rating = Field(values.rating_reader(*conventions.rating_scale))
    if conventions.rating_scale == (1, 5):
        rating = Field(rating.read, _column(Annotated[float, Meta(ge=1, le=5)]))
    return fields | {
        "text": _text(limits.TEXT_CHARS),
        "rating": rating,
        "value": Field(values.read_vote),
    }


def cell_readers() -> dict[str, Field]:
    """The readers that differ for CSV files, where every value is text."""
    ids = _text(limits.ID_CHARS, values.NULL_CELLS).read_column

    def plain_ids(cells: list[Any]) -> list[Any] | None:
        return None if _NOT_PLAIN.search("".join(filter(None, cells))) else ids(cells)

    fields = dict.fromkeys(ID_FIELDS, Field(values.read_id_cell, plain_ids))
    fields |= dict.fromkeys(SHORT_TEXT_FIELDS, _text(limits.SHORT_TEXT_CHARS, values.NULL_TEXTS))
    return fields | {"text": _text(limits.TEXT_CHARS, values.NULL_TEXTS)}


def _column(item: Any) -> Callable[[list[Any]], list[Any]]:
    return partial(convert, type=list[item | None])


def _text(limit: int, blanks: tuple[str, ...] = ("",)) -> Field:
    checked = _column(Annotated[str, Meta(max_length=limit)])

    def read_column(column: list[Any]) -> list[Any]:
        column = checked(column)
        found = {blank for blank in blanks if blank in column}
        return [None if text in found else text for text in column] if found else column

    return Field(lambda value: None if value in blanks else values.read_text(value, limit), read_column)


def _count(least: int) -> Field:
    return Field(partial(values.read_count, least=least), _column(Annotated[int, Meta(ge=least, le=2**53)]))
