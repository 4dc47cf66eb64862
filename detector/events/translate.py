"""Applies a mapping: a platform's record in, a record with our field names out."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from detector.events import markup
from detector.events.columns import Record
from detector.events.conventions import Conventions
from detector.events.mapping import ANY_VALUE, Condition, Fields, Mapping, Source
from detector.events.rejects import Refusal
from detector.events.times import EPOCH, TimeReader
from detector.events.values import NULL_TEXTS

Getter = Callable[[Record], Any]
CONTEXT = ("$key", "$headers", "$ce")
"""Names under which a mapping finds the Kafka key, the headers and the CloudEvents attributes."""


class Translator:
    def __init__(self, mapping: Mapping) -> None:
        self.paths: set[str] = set()
        """Every source path that the mapping reads."""
        self._mapping = mapping
        self._skips = [self._test(condition) for condition in mapping.skip]
        self._extra = self._getters(mapping.extra)
        self._cases = [
            (self._test(case.when), self._getters(mapping.fields | case.fields)) for case in mapping.cases
        ]
        self._otherwise = self._getters(mapping.fields)
        self._used = {*CONTEXT, *_renamed(mapping)}
        self.keeps_rest = mapping.keeps_rest
        self.is_identity = self.keeps_rest and not (self.paths or mapping.fields or mapping.unwrap)

    def reads(self, name: str) -> bool:
        """Whether the mapping reads this source field, or anything inside it."""
        return any(path == name or path.startswith(f"{name}.") for path in self.paths)

    def unwrapped(self, record: Record) -> Record:
        if not (self._mapping.unwrap and isinstance(inner := record.get(self._mapping.unwrap), dict)):
            return record
        return {name: value for name, value in record.items() if value is not inner} | inner

    def skips(self, record: Record) -> bool:
        for test in self._skips:  # noqa: SIM110 (a generator would cost more than the tests)
            if test(record):
                return True
        return False

    def translate(self, record: Record) -> Record:
        event = {k: v for k, v in record.items() if k not in self._used} if self.keeps_rest else {}
        getters = self._otherwise
        for test, own in self._cases:
            if test(record):
                getters = own
                break
        for name, get in getters:
            event[name] = get(record)
        if self._extra:
            extra = {name: value for name, get in self._extra if (value := get(record)) not in (None, "")}
            if extra:
                event["extra"] = extra
        return event

    def _getters(self, fields: Fields) -> list[tuple[str, Getter]]:
        sources = {
            name: source if isinstance(source, Source) else Source(paths=source)
            for name, source in fields.items()
            if source
        }
        return [(name, self._getter(name, source)) for name, source in sources.items()]

    def _getter(self, name: str, source: Source) -> Getter:
        paths = [source.paths] if isinstance(source.paths, str) else source.paths
        choices = [self._path(path) for path in paths]
        if source.join:
            choices.append(_joined([self._path(path) for path in source.join]))
        steps = _steps(name, source, self._mapping.timezone)
        default = source.value
        if not choices:
            return lambda record: default
        if len(choices) == 1 and not steps and default is None:
            return choices[0]

        def get(record: Record) -> Any:
            for choice in choices:
                value = choice(record)
                if value is None:
                    continue
                for step in steps:
                    if (value := step(value)) is None:
                        break
                if value is not None and value != "":
                    return value
            return default

        return get

    def _test(self, condition: Condition) -> Callable[[Record], bool]:
        checks = [
            (self._path(path), {_word(v) for v in (wanted if isinstance(wanted, list) else [wanted])})
            for path, wanted in condition.items()
        ]

        def test(record: Record) -> bool:
            for get, words in checks:
                word = _word(get(record))
                if word not in words and not (word and ANY_VALUE in words):
                    return False
            return True

        return test

    def _path(self, path: str) -> Getter:
        self.paths.add(path)
        if "." not in path:
            return lambda record: record.get(path)
        steps = path.split(".")

        def get(record: Record) -> Any:
            value: Any = record
            for at, step in enumerate(steps):
                if isinstance(value, list):
                    value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
                elif not isinstance(value, dict):
                    return None
                elif step in value:
                    value = value[step]
                else:
                    return value.get(".".join(steps[at:]))  # column and header names may hold dots
            return value

        return get


def _renamed(mapping: Mapping) -> set[str]:
    """Source fields that move to another name. One that is only tested or joined still stands for itself."""
    groups = (mapping.fields, mapping.extra, *(case.fields for case in mapping.cases))
    sources = (source for fields in groups for source in fields.values())
    paths = (source.paths if isinstance(source, Source) else source or [] for source in sources)
    return {path for some in paths for path in ([some] if isinstance(some, str) else some)}


def _spelling(value: object) -> str:
    """A scalar as text, alike whether it came from JSON or from a spreadsheet's cell."""
    if not isinstance(value, str):
        if value is None or isinstance(value, (dict, list)):
            return "…" if value else ""
        value = str(value)
    text = value.strip()
    if text[-2:] == ".0" and text[:-2].isdecimal():
        return text[:-2]
    return "" if text in NULL_TEXTS else text


def _word(value: object) -> str:
    return "" if value is None else _spelling(value).lower()


def _joined(parts: list[Getter]) -> Getter:
    def get(record: Record) -> str | None:
        texts = [_spelling(part(record)) for part in parts]
        return "/".join(texts) if all(texts) and "…" not in texts else None

    return get


def _value_map(values: dict[str, str | None]) -> Callable[[Any], Any]:
    table = {_word(theirs): ours for theirs, ours in values.items()}
    longest = max(map(len, table))

    def replace(value: Any) -> Any:
        if value == "":
            return None
        # A post's whole text is not worth lower-casing to find that it is not `[deleted]`.
        if len(text := _spelling(value)) <= longest and (word := text.lower()) in table:
            return table[word]
        return table.get(ANY_VALUE, value)

    return replace


def _steps(name: str, source: Source, timezone: str) -> list[Callable[[Any], Any]]:
    steps: list[Callable[[Any], Any]] = []
    if source.match:
        pattern = re.compile(source.match, re.S)
        steps.append(lambda value: found[1] if (found := pattern.fullmatch(_spelling(value))) else None)
    if source.values:
        steps.append(_value_map(source.values))
    if source.markup:
        plain = markup.from_html if source.markup == "html" else markup.from_markdown
        steps.append(lambda value: plain(value) if isinstance(value, str) else value)
    if source.time_format:
        times = TimeReader(Conventions(timezone=timezone, time_format=source.time_format))

        def read_time(value: object) -> datetime | None:
            try:
                stamp = times.read(value)
            except Refusal as refusal:
                raise Refusal(refusal.cause, f"{name}: {refusal}") from None
            return None if stamp is None else EPOCH + timedelta(milliseconds=stamp)

        steps.append(read_time)
    return steps
