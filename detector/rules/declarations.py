"""Reading rule files into typed declarations. Each is read alone, so that every mistake is reported."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from detector.errors import UserError
from detector.rules import spec
from detector.rules.sources import RULE_SUFFIXES, SHIPPED, Sources, read_sources
from detector.safetext import printable
from detector.yamlfile import Document, Place, YamlError, suggest

_SETTINGS = {"severity": spec.SeveritySpec, "style_linking": spec.StyleLinkingSpec}
_SECTIONS = spec.RuleFile.__struct_fields__


class RuleErrors(UserError):
    """All that is wrong with a set of rule files."""

    def __init__(self, problems: list[str]) -> None:
        self.problems = [printable(problem, 1000) for problem in dict.fromkeys(problems)]
        super().__init__("\n".join(["the rules cannot be used:", *self.problems]))


@dataclass(frozen=True, slots=True)
class Declared[T]:
    spec: T
    document: Document
    place: Place

    @property
    def origin(self) -> str:
        return f"{self.document.name}:{self.document.line(*self.place)}"

    @property
    def is_shipped(self) -> bool:
        return self.document.name.startswith(SHIPPED)

    def error(self, problem: str, *key: str | int) -> YamlError:
        return self.document.error(problem, *self.place, *key)


class Declarations:
    def __init__(self, sources: Sources) -> None:
        self.sources = dict(sources)
        self.problems: list[YamlError] = []
        self.broken: set[str] = set()
        """Names whose declarations have mistakes. Their uses are not reported as further mistakes."""
        self.severity: Declared[spec.SeveritySpec] | None = None
        self.style_linking: Declared[spec.StyleLinkingSpec] | None = None
        self.fields: dict[str, Declared[spec.FieldSpec]] = {}
        self.lists: dict[str, Declared[spec.ListSpec]] = {}
        self.counters: dict[str, Declared[spec.CounterSpec]] = {}
        self.rules: list[Declared[spec.RuleSpec]] = []
        self.overrides: list[Declared[spec.OverrideSpec]] = []
        self.mutes: list[Declared[spec.MuteSpec]] = []
        self.documents = self._parse(shipped=False)
        if any("extends" in document.value for document in self.documents):
            if not any(name.startswith(SHIPPED) for name in sources):
                self.sources |= {SHIPPED + name: data for name, data in read_sources(None).items()}
            self.documents[:0] = self._parse(shipped=True)
        if not self.documents and not self.problems:
            raise UserError("there is no .yaml or .yml file among the rules")
        for document in self.documents:
            for section in document.value:
                with self.noting():
                    self._read(document, section)

    @contextmanager
    def noting(self, name: object = None) -> Iterator[None]:
        """Note a mistake and carry on after the block."""
        try:
            yield
        except YamlError as error:
            if not any(
                f"`{name}`" in error.problem or f"{{{name}}}" in error.problem for name in self.broken
            ):
                self.problems.append(error)
            if name:
                self.broken.add(str(name))

    def raise_problems(self) -> None:
        if self.problems:
            raise RuleErrors([str(error) for error in sorted(self.problems, key=lambda e: (e.name, e.line))])

    def _parse(self, shipped: bool) -> list[Document]:
        documents = []
        for name, data in sorted(self.sources.items()):
            if name.lower().endswith(RULE_SUFFIXES) and name.startswith(SHIPPED) == shipped:
                with self.noting():
                    # An editor empties a file before it writes it, and that must not switch rules off.
                    if (
                        not data.strip()
                        or data.rstrip().endswith((b"\nrules:", b"\noverrides:"))
                        or data.strip() == b"rules:"
                    ):
                        raise YamlError(name, 1, "the file is empty or cut short; finish it or delete it")
                    document = Document(data, name)
                    if not isinstance(document.value, dict | None):
                        raise document.error("the file must start with a section, such as `rules:`")
                    document.value = document.value or {}
                    documents.append(document)
        return documents

    def _read(self, document: Document, section: str) -> None:
        if section not in _SECTIONS:
            hint = suggest(section, _SECTIONS) or f"; the sections are {', '.join(_SECTIONS)}"
            raise document.error(f"unknown key `{section}`{hint}", section)
        if section == "extends" and document.value[section] != "defaults":
            raise document.error("only `extends: defaults` is possible", section)
        if section in _SETTINGS:
            if (earlier := getattr(self, section)) and not earlier.is_shipped:
                raise document.error(f"`{section}` is already set at {earlier.origin}", section)
            setattr(self, section, self._convert(document, _SETTINGS[section], (section,)))
        elif section in ("fields", "lists", "counters"):
            for name in self._items(document, section, dict):
                with self.noting(name):
                    self._read_named(document, section, name)
        elif section != "extends":
            kind = {"rules": spec.RuleSpec, "overrides": spec.OverrideSpec, "mutes": spec.MuteSpec}[section]
            for at, item in enumerate(self._items(document, section, list)):
                with self.noting(item.get("id") if isinstance(item, dict) else None):
                    getattr(self, section).append(self._convert(document, kind, (section, at)))

    def _read_named(self, document: Document, section: str, name: str) -> None:
        value = document.value[section]
        if section == "fields" and not isinstance(value[name], dict):
            value[name] = {"type": value[name]}
        kind = {"fields": spec.FieldSpec, "lists": spec.ListSpec, "counters": spec.CounterSpec}[section]
        known, declared = getattr(self, section), self._convert(document, kind, (section, name))
        if name in known and not known[name].is_shipped:
            raise declared.error(f"`{name}` is already declared at {known[name].origin}")
        known[name] = declared

    def _convert(self, document: Document, kind: type[Any], place: Place) -> Declared[Any]:
        """A misspelt optional key is noted and dropped, so that the rest is still checked."""
        while True:
            try:
                return Declared(document.convert(kind, *place, dec_hook=spec.parse_time), document, place)
            except YamlError as error:
                value = document.value
                for step in place:
                    value = value[step]
                unknown = re.match(r"unknown key `(.*?)`(; did you mean `(\w+)`)?", error.problem)
                if not unknown or unknown[1] not in value or document.line(*place, unknown[1]) != error.line:
                    raise
                self.problems.append(error)
                meant = value.pop(unknown[1])
                if unknown[3]:
                    value.setdefault(unknown[3], meant)

    @staticmethod
    def _items(document: Document, section: str, shape: type[Any]) -> Any:
        items = document.value[section] or shape()
        if not isinstance(items, shape):
            form = "a list: start each item with `- `" if shape is list else "a mapping of names"
            raise document.error(f"`{section}` must be {form}", section)
        return items
