"""The YAML file that says where a platform's records keep each of our fields."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from detector import yamlfile
from detector.errors import UserError
from detector.events.conventions import Conventions
from detector.events.schema import EVENT_SCHEMA

SHIPPED = Path(__file__).with_name("mappings")
FIELDS = tuple(name for name in EVENT_SCHEMA if name != "extra")
ANY_VALUE = "*"

Condition = dict[str, str | list[str | None] | None]
"""Paths, and the values that each must have."""


class Source(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    paths: str | list[str] = msgspec.field(default_factory=list, name="from")
    join: list[str] = []
    value: str | None = None
    """A constant, or the default where the paths give nothing."""
    match: str | None = None
    values: dict[str, str | None] = {}
    markup: Literal["html", "markdown"] | None = None
    time_format: str | None = None

    def __post_init__(self) -> None:
        if not (self.paths or self.join or self.value):
            raise ValueError("give `from`, `join` or `value`")
        Conventions(time_format=self.time_format)
        try:
            if self.match and re.compile(self.match).groups != 1:
                raise ValueError("`match` needs one group in parentheses, around the part to keep")
        except re.error as error:
            raise ValueError(f"`match` is not a regular expression: {error}") from None


Fields = dict[str, str | list[str] | Source | None]


class Case(msgspec.Struct, forbid_unknown_fields=True):
    when: Condition
    fields: Fields


class Mapping(Conventions, kw_only=True, forbid_unknown_fields=True):
    fields: Fields = msgspec.field(default_factory=dict)
    cases: list[Case] = msgspec.field(default_factory=list)
    extra: Fields = msgspec.field(default_factory=dict)
    rest: Literal["keep", "drop"] | None = None
    """What becomes of source fields that are not mapped. They are dropped once `fields` names any."""
    skip: list[Condition] = msgspec.field(default_factory=list)
    unwrap: str | None = None

    @property
    def keeps_rest(self) -> bool:
        return self.rest == "keep" if self.rest else not (self.fields or self.cases)


def load_mapping(name: str | Path) -> Mapping:
    """A mapping file, or a shipped mapping by its name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    path = shipped.get(str(name), Path(name))
    if not path.exists():
        raise UserError(f"the mapping {name} is neither a file nor one of {', '.join(shipped)}")
    document = yamlfile.read(path)
    if not document.value:
        raise document.error("the file is empty")
    mapping = document.convert(Mapping)
    groups: dict[yamlfile.Place, Fields] = {("fields",): mapping.fields}
    groups |= {("cases", at, "fields"): case.fields for at, case in enumerate(mapping.cases)}
    for place, fields in groups.items():
        for field in fields:
            if field not in FIELDS:
                hint = yamlfile.suggest(field, FIELDS) or "; ours are on the left, and yours go under `extra`"
                raise document.error(f"`{field}` is not an event field{hint}", *place, field)
    if not mapping.keeps_rest and not any(fields.get("id") for fields in groups.values()):
        raise document.error("map `id`, or add `rest: keep` to read unmapped fields by name", "fields")
    if {} in mapping.skip:
        raise document.error("an empty condition would skip every record", "skip", mapping.skip.index({}))
    return mapping
