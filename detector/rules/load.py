"""From files to a checked `RuleSet`."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec
import polars as pl

from detector.catalog import DTYPES, Signal
from detector.rules import vocabulary
from detector.rules.declarations import Declarations, Declared, RuleErrors
from detector.rules.lists import NamedList, build_list
from detector.rules.planning import CycleError, plan_steps
from detector.rules.ruleset import SCORES, Counter, Rule, RuleSet, Scope
from detector.rules.scopes import layers_by_scope, scope_condition
from detector.rules.sources import Sources, read_sources
from detector.rules.spec import CounterSpec, MuteSpec, OverrideSpec, RuleSpec, SeveritySpec, StyleLinkingSpec
from detector.rules.sql import Expression, SqlError, compile_sql
from detector.rules.wording import placeholders
from detector.yamlfile import suggest

__all__ = ["RuleErrors", "RuleSet", "load_rules", "read_sources", "rules_from_sources"]

MAX_RULES = 2000
MAX_COUNTERS = 200
_OVERRIDABLE = ("mode", "when", "score", "reason", "cooldown", "expires", "max_share")


def load_rules(folder: Path | None) -> RuleSet:
    """The rules in `folder`, or the shipped ones. Raises `RuleErrors` with every mistake."""
    return rules_from_sources(read_sources(folder))


def rules_from_sources(sources: Sources) -> RuleSet:
    return _Builder(Declarations(sources)).build()


def digest(*values: Any) -> str:
    text = json.dumps(msgspec.to_builtins(values, enc_hook=int), sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


class _Builder:
    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        self.signals, self.types = vocabulary.built_in_signals(), vocabulary.built_in_types()
        self.lists: dict[str, NamedList] = {}
        self.counters: dict[str, Counter] = {}
        self.labels: set[str] = set()

    def build(self) -> RuleSet:
        declared = self.declared
        self._declare_names()
        for name, counter in declared.counters.items():
            with declared.noting():
                self.counters[name] = self._counter(name, counter)
        rules = self._rules()
        mutes: dict[str, list[MuteSpec]] = {}
        for mute in declared.mutes:
            mutes.setdefault(mute.spec.target, []).append(mute.spec)
            kinds = {*SCORES, *(rule.spec.kind for rule in declared.rules)}
            if mute.spec.kind and mute.spec.kind not in kinds:
                hint = suggest(mute.spec.kind, kinds)
                declared.problems.append(mute.error(f"no rule has the kind `{mute.spec.kind}`{hint}", "kind"))
        declared.raise_problems()
        active = tuple(rule for rule in rules if rule.mode != "disabled")
        try:
            steps = plan_steps(active, self.counters, self.labels)
        except CycleError as error:
            origins = {name: counter.origin for name, counter in declared.counters.items()}
            origins |= {rule.id: rule.origin for rule in rules}
            origin = next(origins[name] for name in error.names if name in origins)
            raise RuleErrors([f"{origin}: {error}"]) from None
        used = {document.name for document in declared.documents} | {
            each.file for each in self.lists.values()
        }
        content = [document.value for document in declared.documents]
        return RuleSet(
            version=digest(content, [each.fingerprint for each in self.lists.values()]),
            sources={name: data for name, data in declared.sources.items() if name in used},
            rules=tuple(rule for rule in rules if rule.scope == Scope()),
            active=active,
            steps=steps,
            fields={name: field.spec for name, field in declared.fields.items()},
            lists=self.lists,
            counters=self.counters,
            mutes=mutes,
            severity=declared.severity.spec if declared.severity else SeveritySpec(),
            style_linking=declared.style_linking.spec if declared.style_linking else StyleLinkingSpec(),
            signals=self.signals,
            declared=(*declared.fields, *self.lists, *self.counters, *sorted(self.labels)),
            types=self.types,
        )

    def _declare_names(self) -> None:
        declared = self.declared
        for name, field in declared.fields.items():
            with declared.noting(name):
                if not re.fullmatch(r"[^.'\"\\]+(\.[^.'\"\\]+)*", field.spec.path or "x"):
                    raise field.error("a path is keys joined by dots, such as seller.tier", "path")
                self._declare(vocabulary.field_signal(name, field.spec), field)
                if field.spec.type == "number":
                    self.types[name] = pl.Float64()
        plain_types = dict(self.types)
        for name, listed in declared.lists.items():
            with declared.noting(name):
                self.lists[name] = build_list(listed, declared.sources, plain_types)
                self._declare(vocabulary.list_signal(name, listed.spec), listed)
        for name, counter in declared.counters.items():
            with declared.noting(name):
                self._declare(
                    vocabulary.counter_signal(name, counter.spec, _as_tuple(counter.spec.per)), counter
                )
        for rule in declared.rules:
            if rule.spec.label and rule.spec.label.name not in self.labels:
                with declared.noting():
                    self._declare(vocabulary.label_signal(rule.spec.label.name), rule, "label")
                    self.labels.add(rule.spec.label.name)

    def _declare(self, signal: Signal, owner: Declared[Any], *key: str) -> None:
        name = signal.name
        if name in self.types or name in vocabulary.reserved_names():
            raise owner.error(f"the name {name} is taken; choose another", *key)
        try:
            usable = (
                re.fullmatch("[a-z][a-z0-9_]{0,63}", name)
                and compile_sql(name, {name: pl.Boolean()}, "flag").names
            )
        except SqlError:
            usable = None
        if not usable:
            problem = f"{name} cannot be a name; use lower-case letters, digits and _, and no SQL keyword"
            raise owner.error(problem, *key)
        self.signals[name], self.types[name] = signal, DTYPES[signal.type]

    def _sql(self, owner: Declared[Any], key: str, result: Literal["flag", "number"] = "flag") -> Expression:
        try:
            return compile_sql(getattr(owner.spec, key), self.types, result)
        except SqlError as error:
            raise owner.error(f"{key}: {error}", key) from None

    def _counter(self, name: str, declared: Declared[CounterSpec]) -> Counter:
        spec, per = declared.spec, _as_tuple(declared.spec.per)
        if len(self.counters) >= MAX_COUNTERS:
            raise declared.error(f"more than {MAX_COUNTERS} counters")
        for key, names in (("per", per), ("distinct", _as_tuple(spec.distinct))):
            for field in names:
                if field not in self.types:
                    raise declared.error(f"unknown field `{field}`{suggest(field, self.types)}", key)
        if not spec.within:
            raise declared.error("`within` must be longer than zero", "within")
        where = self._sql(declared, "where") if spec.where else None
        condition = " ".join((spec.where or "").split())
        return Counter(name, spec, per, where, digest(name, per, spec.distinct, spec.within, condition))

    def _rules(self) -> list[Rule]:
        declared = self.declared
        by_id: dict[str, Declared[RuleSpec]] = {}
        for rule in declared.rules:
            if first := by_id.get(rule.spec.id):
                remedy = "change it under `overrides`" if first.is_shipped else "give each rule its own"
                problem = f"the id `{rule.spec.id}` is repeated (first at {first.origin}); {remedy}"
                declared.problems.append(rule.error(problem, "id"))
            by_id.setdefault(rule.spec.id, rule)
        overrides = defaultdict(list)
        for override in declared.overrides:
            with declared.noting():
                if (name := override.spec.rule) not in by_id:
                    hint = suggest(name, by_id) or "; for a shipped rule, add `extends: defaults`"
                    raise override.error(f"no rule has the id `{name}`{hint}", "rule")
                overrides[name].append(override)
        rules: list[Rule] = []
        for rule in declared.rules:
            layers = layers_by_scope(overrides[rule.spec.id])
            if len(rules) + len(layers) > MAX_RULES:
                raise RuleErrors([f"{rule.origin}: more than {MAX_RULES} rules, counting each override"])
            for scope, applied in layers.items():
                rules.append(self._rule(rule, applied, scope, scope_condition(scope, layers)))
        return rules

    def _rule(
        self,
        base: Declared[RuleSpec],
        overrides: list[Declared[OverrideSpec]],
        scope: Scope,
        in_scope: pl.Expr | None,
    ) -> Rule:
        """Parts with mistakes get stand-ins, so that the other parts are checked too."""
        owners: dict[str, Declared[Any]] = dict.fromkeys(_OVERRIDABLE, base)
        for override in overrides:
            owners |= {key: override for key in _OVERRIDABLE if getattr(override.spec, key) is not None}
        spec = msgspec.structs.replace(
            base.spec, **{key: getattr(by.spec, key) for key, by in owners.items()}
        )
        when, unless = Expression("", pl.lit(False), (), False), []
        score: float | Expression = 0.0
        named: tuple[str, ...] = ()
        noting = self.declared.noting
        with noting():
            _check_identity(base)
        with noting():
            when = self._sql(owners["when"], "when")
        for override in overrides:
            with noting():
                unless += [self._sql(override, "unless")] if override.spec.unless else []
        with noting():
            score = self._score(owners["score"], spec)
        with noting():
            try:
                named = placeholders(spec.reason, self.types)
            except ValueError as error:
                raise owners["reason"].error(f"reason: {error}", "reason") from None
        parts = [when, *unless]
        read = [name for part in parts for name in part.names]
        fingerprint = digest(
            [spec.id, spec.kind, spec.mode, spec.alert, spec.max_share, scope],
            [part.source.split() for part in parts],
            [self.lists[name].fingerprint for name in read if name in self.lists],
            [self.counters[name].fingerprint for name in read if name in self.counters],
        )
        evidence = self._evidence(base, when.names)
        test_lines = tuple(base.document.line(*base.place, "tests", at) for at in range(len(spec.tests)))
        return Rule(
            spec,
            base.origin,
            test_lines,
            scope,
            in_scope,
            when,
            tuple(unless),
            score,
            named,
            evidence,
            fingerprint,
        )

    def _score(self, owner: Declared[Any], spec: RuleSpec) -> float | Expression:
        if spec.score is None:
            if spec.alert or spec.override:
                raise owner.error("missing `score`: a number from 0 to 1, or an expression")
            return 0.0
        if isinstance(spec.score, str):
            expression = self._sql(owner, "score", "number")
            if expression.names:
                return expression
            score = pl.select(expression.expr.cast(pl.Float64).fill_null(-1)).item()
        else:
            score = spec.score
        if not 0 <= score <= 1:
            hint = f"; did you mean {score / 100:g}?" if 2 <= score <= 100 else ""
            raise owner.error(f"the score {score:g} is out of range: it must be from 0 to 1{hint}", "score")
        return float(score)

    def _evidence(self, rule: Declared[RuleSpec], names: Iterable[str]) -> tuple[str, ...]:
        if rule.spec.evidence is None:
            inferred = (self.signals[name].evidence for name in names if name in self.signals)
            return tuple(dict.fromkeys(filter(None, inferred)))
        known = {each.evidence for each in self.signals.values() if each.evidence}
        for kind in _as_tuple(rule.spec.evidence):
            with self.declared.noting():
                if kind not in known:
                    hint = suggest(kind, known) or f"; the kinds are {', '.join(sorted(known))}"
                    raise rule.error(f"unknown evidence `{kind}`{hint}", "evidence")
        return _as_tuple(rule.spec.evidence)


def _check_identity(rule: Declared[RuleSpec]) -> None:
    for key in ("id", "kind"):
        if not re.fullmatch(r"[\w.-]{1,80}", getattr(rule.spec, key)):
            raise rule.error(f"`{key}` takes up to 80 letters, digits, _, . and -, with no spaces", key)
    kind = rule.spec.kind
    if kind not in SCORES and (hint := suggest(kind, SCORES)):
        meant = hint.split("`")[1]
        if abs(len(kind) - len(meant)) <= 1 and len(set(kind.lower()) ^ set(meant)) <= 2:
            raise rule.error(f"the kind `{kind}` would not count toward a score{hint}", "kind")


def _as_tuple(names: str | list[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
