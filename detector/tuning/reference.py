"""The reference of what rules can use, and the JSON Schemas, from the declarations themselves."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from detector.alerts.alert import Alert
from detector.rules import vocabulary
from detector.rules.ruleset import SCORES, RuleSet
from detector.rules.spec import Duration, RuleFile
from detector.rules.sql import HASHED, describe_type

_FAMILIES = {
    "text": "The text",
    "dup": "Copies",
    "article": "The article",
    "thread": "The thread",
    "target": "The target",
    "author": "The author",
    "link": "Links between accounts",
}
_INTRODUCTION = """# Signals

Everything that a [rule](rules.md) can read about a post. A signal uses only the post and earlier events of
its site. It is null when its input is missing, and a comparison with null never fires. The evidence
column says which other posts an alert lists when its rule reads that signal.

`detector signals --markdown` prints this page, and `detector signals WORD` searches it.
"""


class Entry(NamedTuple):
    section: str
    name: str
    type: str
    meaning: str
    evidence: str


def entries(rules: RuleSet | None = None) -> list[Entry]:
    signals = rules.signals if rules else vocabulary.built_in_signals()
    declared = rules.declared if rules else ()
    sections = ["Scores", *_FAMILIES.values(), "Event fields", "Declared in the rule files"]
    found = []
    for name, signal in signals.items():
        family = "Scores" if name.startswith(SCORES) else _FAMILIES.get(name.split("_")[0], "Scores")
        section, meaning = sections[-1] if name in declared else family, " ".join(signal.meaning.split())
        found.append(Entry(section, name, signal.type, meaning, signal.evidence or ""))
    types = vocabulary.built_in_types()
    for name in (*vocabulary.DERIVED, *vocabulary.EVENT_FIELDS):
        meaning = (
            "A keyed hash: for `IS NULL` and for counters." if name in HASHED else "As the event has it."
        )
        kind = describe_type(types[name]).replace("true or false", "flag").removeprefix("a ")
        found.append(Entry("Event fields", name, kind, vocabulary.DERIVED.get(name, meaning), ""))
    found.append(Entry("Event fields", "edited", "flag", vocabulary.EDITED, ""))
    return sorted(found, key=lambda entry: sections.index(entry.section))


def markdown(listed: list[Entry]) -> Iterator[str]:
    yield _INTRODUCTION.rstrip()
    section = None
    for entry in listed:
        if entry.section != section:
            section = entry.section
            yield f"\n## {section}\n\n| Name | Type | Meaning | Evidence |\n|---|---|---|---|"
        meaning = entry.meaning.replace("|", "\\|")
        yield f"| `{entry.name}` | {entry.type} | {meaning} | {entry.evidence} |"


def json_schema(subject: Literal["rules", "alert"]) -> str:
    def of_time(kind: type) -> dict[str, Any]:
        if kind is Duration:
            return {
                "type": ["string", "integer"],
                "pattern": r"^(0|([0-9.]+ *[a-zA-Z]+ *)+)$",
                "maximum": 0,
                "examples": ["90s", "10m", "6h", "7d"],
            }
        return {"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}", "examples": ["2027-03-01"]}

    schema = msgspec.json.schema(RuleFile if subject == "rules" else Alert, schema_hook=of_time)
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2)
