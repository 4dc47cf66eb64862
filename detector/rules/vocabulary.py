"""The names that rules can use."""

import polars as pl

from detector import registry
from detector.catalog import DTYPES, Signal
from detector.events.schema import EVENT_SCHEMA
from detector.rules.ruleset import SCORES
from detector.rules.spec import CounterSpec, FieldSpec, ListSpec

EVENT_FIELDS = (
    *("type", "id", "ts", "site", "author", "target", "parent", "title", "text", "rating", "url"),
    *("target_name", "lang", "community", "verified", "upvotes", "downvotes", "ip", "device", "email"),
    *("author_name", "author_created", "author_friends", "author_reviews", "author_photos"),
)
DERIVED = {
    "content": "The title and the text, joined by a line break.",
    "folded": "`content` in lower case, without punctuation, and with disguised spelling undone.",
    "domain": "The first domain that the post links to, without `www.`. A counter counts under each of them.",
}
EDITED = "Whether this is a post's new version after an edit."


def built_in_signals() -> dict[str, Signal]:
    meaning = "The model's score from 0 to 1. Without a model, the score from the rules that read no score."
    scores = {
        name: Signal(name, "number", meaning, f"The {name.replace('_', ' ')} score is {{value:.2f}}")
        for name in SCORES
    }
    return scores | registry.SIGNALS


def built_in_types() -> dict[str, pl.DataType]:
    # SQL's timestamps have no zone, so rules see UTC without one.
    fields = {
        name: pl.Datetime("ms") if EVENT_SCHEMA[name].is_temporal() else EVENT_SCHEMA[name]
        for name in EVENT_FIELDS
    }
    signals = {name: DTYPES[signal.type] for name, signal in built_in_signals().items()}
    others = {"rating": pl.Float64(), "edited": pl.Boolean()}
    return fields | dict.fromkeys(DERIVED, pl.String()) | others | signals


def reserved_names() -> set[str]:
    evidence = (signal.evidence for signal in registry.SIGNALS.values() if signal.evidence)
    return {*EVENT_SCHEMA, "skeleton", *evidence}


def field_signal(name: str, spec: FieldSpec) -> Signal:
    return Signal(name, spec.type, f"The platform's field `{spec.path or name}`.", f"{name} is {{value}}")


def list_signal(name: str, spec: ListSpec) -> Signal:
    where = spec.field or ("link" if spec.match == "domains" else "text")
    verb = {"words": "contains", "exact": "is", "domains": "points to", "texts": "copies"}[spec.match]
    reason = f'The {where} {verb} "{{value}}", from the list {name}'
    return Signal(name, "flag", f"Whether the {where} {verb} an entry of this list.", reason)


def counter_signal(name: str, spec: CounterSpec, per: tuple[str, ...]) -> Signal:
    things = f"different values of {spec.distinct}" if spec.distinct else "posts"
    things = {"author": "accounts", "target": "targets"}.get(spec.distinct or "", things)
    count = f"{things} with this {' and '.join(per)} within {spec.within}"
    meaning = f"The number of {count}" + (f", where `{' '.join(spec.where.split())}`." if spec.where else ".")
    return Signal(name, "count", meaning, f"{name} counted {{value}} {count}", evidence=name)


def label_signal(name: str) -> Signal:
    meaning = "Whether a rule put this label on the author for an earlier post."
    return Signal(name, "flag", meaning, f"An earlier post got this account labelled {name}")
