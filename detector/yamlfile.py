"""The one YAML reader: typed by msgspec, with the file and line in every error.

Scalars follow YAML 1.2, so `no`, `007` and `1:30` are text. `Document.convert` then reads each
scalar as the type asks: `12` where text is wanted is "12", and `yes` where a flag is wanted is true.
"""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from detector.errors import UserError

Place = tuple[str | int, ...]
"""The keys and list positions that lead from the top of a document to a value."""

MAX_BYTES = 16 << 20
MAX_VALUES = 500_000
MAX_DEPTH = 64

_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_FLAGS = {"yes": True, "on": True, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,40})")
_DECIMAL = re.compile(r"[-+]?(0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]*)?([eE][-+]?[0-9]+)?")


class YamlError(UserError):
    def __init__(self, name: str, line: int, problem: str) -> None:
        super().__init__(f"{name}:{line}: {problem}")
        self.name, self.line, self.problem = name, line, problem


def load[T](path: Path, kind: type[T]) -> T:
    """Read a file as `kind`. An empty file is an empty mapping."""
    return read(path).convert(kind)


def read(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            return Document(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def suggest(word: str, known: Any) -> str:
    """A remark to append to a message about a misspelt word, or nothing."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


class Document:
    """Parsed YAML. `value` holds plain dicts, lists and scalars, and every key is a string."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._lines: dict[Place, int] = {}
        self._spellings: dict[Place, str] = {}
        self._anchors: dict[str, list[Any]] = {}
        self._seen: list[Any] = []
        if len(data) > MAX_BYTES:
            raise self.error(f"the file is larger than {MAX_BYTES >> 20} MiB")
        try:
            self.value: Any = self._top(yaml.parse(data, yaml.CSafeLoader))
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, data, name) from None
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            raise YamlError(name, line, f"{error.reason}; save the file as UTF-8 text") from None
        self._seen.clear()

    def line(self, *place: str | int) -> int:
        """The line of a key or list item, or of the nearest thing around it that exists."""
        while place and place not in self._lines:
            place = place[:-1]
        return self._lines.get(place, 1)

    def error(self, problem: str, *place: str | int) -> YamlError:
        return YamlError(self.name, self.line(*place), problem)

    def convert[T](
        self, kind: type[T], *place: str | int, dec_hook: Callable[[type, Any], Any] | None = None
    ) -> T:
        """The value at `place` as `kind`. Give structs `forbid_unknown_fields` to refuse misspelt keys."""
        value = self.value
        for step in place:
            value = value[step]
        value = self._fit(value, _type_info(kind), place)

        def attempt() -> T:
            return msgspec.convert(value, kind, strict=False, dec_hook=dec_hook)

        try:
            return attempt()
        except msgspec.ValidationError as error:
            place += _locate(str(error), value, attempt)
            problem = re.sub(r" - at `.*", "", str(error)).replace("Object missing required field", "missing")
            key = next((f"`{step}`: " for step in reversed(place) if isinstance(step, str)), "")
            raise self.error(key + problem[0].lower() + problem[1:], *place) from None

    def _fit(self, value: Any, kind: inspect.Type, place: Place) -> Any:
        """Read scalars as their type asks, and name unknown keys and choices."""
        options = [_bare(option) for option in getattr(_bare(kind), "types", [kind])]
        if value is None and any(isinstance(o, inspect.NoneType | inspect.AnyType) for o in options):
            return None
        records = [o for o in options if isinstance(o, inspect.StructType | inspect.DataclassType)]
        if isinstance(value, dict | None) and len(records) == 1:
            return self._fit_record(value or {}, records[0], place)
        for option in options:
            if isinstance(value, dict | None) and isinstance(option, inspect.DictType):
                return {k: self._fit(v, option.value_type, (*place, k)) for k, v in (value or {}).items()}
            if isinstance(value, list | None) and isinstance(option, inspect.CollectionType):
                return [self._fit(v, option.item_type, (*place, at)) for at, v in enumerate(value or [])]
        kinds = {type(option) for option in options}
        if inspect.StrType in kinds and not kinds & {inspect.IntType, inspect.FloatType, inspect.BoolType}:
            return value if value is None else self._spellings.get(place, value)
        if isinstance(value, str) and inspect.BoolType in kinds and inspect.StrType not in kinds:
            return _FLAGS.get(value.lower(), value)
        if isinstance(options[0], inspect.LiteralType) and kinds <= {inspect.LiteralType, inspect.NoneType}:
            choices = [str(choice) for choice in options[0].values]
            if str(value) not in choices:
                raise self.error(f"`{value}` is not one of {', '.join(choices)}", *place)
        return value

    def _fit_record(
        self, value: dict[str, Any], kind: inspect.StructType | inspect.DataclassType, place: Place
    ) -> dict[str, Any]:
        fields = {field.encode_name: field.type for field in kind.fields}
        for key in value:
            closed = isinstance(kind, inspect.StructType) and kind.forbid_unknown_fields
            if closed and key not in fields and key != getattr(kind, "tag_field", None):
                if (name := key.partition(":")[0]) in fields:  # the rest may be a secret
                    raise self.error(f"put a space after the colon of `{name}`", *place, key)
                hint = suggest(key, fields) or f"; the keys here are {', '.join(fields)}"
                raise self.error(f"unknown key `{key}`{hint}", *place, key)
        return {k: self._fit(v, fields.get(k, inspect.AnyType()), (*place, k)) for k, v in value.items()}

    def _top(self, events: Iterator[Any]) -> Any:
        value = None
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                if value is None:
                    value = self._node(event, events, ())
                elif getattr(event, "value", None) != "":
                    raise self._at(event, "a second document starts here; remove the `---` above it")
        return value

    def _node(self, event: Any, events: Iterator[Any], place: Place) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._at(event, "no anchor has this name; quote text that starts with *")
            replay = iter(self._anchors[event.anchor])
            return self._node(next(replay), replay, place)
        if len(place) > MAX_DEPTH or len(self._seen) > 2 * MAX_VALUES:
            raise self._at(event, f"more than {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._at(event, "tags are not read; quote text that starts with !")
        self._lines.setdefault(place, _line(event))
        first = len(self._seen)
        self._seen.append(event)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._spellings[place] = event.value
            value = event.value if event.style or event.tag else _scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(item, events, (*place, at)) for at, item in enumerate(self._items(events))]
        else:
            value = self._mapping(events, place)
        if event.anchor:
            self._anchors[event.anchor], event.anchor = self._seen[first:], None
        return value

    def _items(self, events: Iterator[Any]) -> Iterator[Any]:
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield event
        self._seen.append(event)

    def _mapping(self, events: Iterator[Any], place: Place) -> dict[str, Any]:
        value: dict[str, Any] = {}
        for key in self._items(events):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._at(key, "a key must be plain text; quote a value that starts with { or [")
            inner = (*place, key.value)
            if key.value in value:
                raise self._at(key, f"the key `{key.value}` is repeated (first on line {self.line(*inner)})")
            self._seen.append(key)
            self._lines[inner] = _line(key)
            value[key.value] = self._node(next(events), events, inner)
        merged = value.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self.error("`<<` takes a mapping or a list of mappings", *place, "<<")
            value = base | value
        return value

    def _at(self, event: Any, problem: str) -> YamlError:
        return YamlError(self.name, _line(event), problem)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)


def _bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind


def _syntax_error(error: yaml.MarkedYAMLError, data: bytes, name: str) -> YamlError:
    line = error.problem_mark.line if error.problem_mark else 0
    problem = str(error.problem)
    start = error.context_mark.line if error.context_mark else line
    if start != line:
        problem += f" ({error.context} from line {start + 1})"
    text = b"".join(data.splitlines()[line : line + 1])
    if re.match(rb" *\t", text):
        problem = "this line is indented with a tab; YAML takes spaces only"
    elif text.startswith(b"```"):
        problem = "this line is a Markdown fence; remove it"
    elif b"\xc2\xa0" in b"".join(data.splitlines()[max(0, line - 1) : line + 1]):
        problem += "; replace the no-break space on this line or the one above with a plain one"
    elif re.search(rb": +[{%@`*]|: .*: ", text):
        problem += "; put the value in quotes"
    return YamlError(name, line + 1, problem)


def _locate(message: str, value: Any, attempt: Callable[[], object]) -> Place:
    """Follow the path in a msgspec error, which writes every dict key as `[...]`."""
    place: Place = ()
    for field, position in re.findall(r"\.([^.\[`]+)|\[(\d+|\.\.\.)\]", message.partition(" - at `")[2]):
        step = field or (_failing_key(message, value, attempt) if position == "..." else int(position))
        with suppress(LookupError, TypeError):
            value, place = value[step], (*place, step)
    return place


def _failing_key(message: str, mapping: dict[str, Any], attempt: Callable[[], object]) -> str:
    for key, item in list(mapping.items()):
        mapping.clear()
        mapping[key] = item
        try:
            attempt()
        except msgspec.ValidationError as error:
            if str(error) == message:
                return key
    return ""
