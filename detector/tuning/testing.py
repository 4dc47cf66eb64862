"""The tests that are written beside each rule, run through the real engine."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from detector.engine import Engine
from detector.errors import UserError
from detector.rules.evaluate import Evaluation
from detector.rules.planning import plan_steps
from detector.rules.ruleset import Rule, RuleSet
from detector.rules.sources import SHIPPED
from detector.rules.spec import CaseSpec
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.tuning.backtest import posts_of
from detector.tuning.diagnosis import Diagnosis, diagnose
from detector.tuning.scenarios import scenario_of

_DIAGNOSED_POSTS = 5


class RuleTest(NamedTuple):
    rule: Rule
    case: CaseSpec
    origin: str
    name: str


def own_rules(rules: RuleSet) -> list[Rule]:
    """Without the shipped rules that the set extends, whose tests do not allow for its overrides."""
    return [rule for rule in rules.rules if not rule.origin.startswith(SHIPPED)]


def listed_tests(rules: RuleSet) -> Iterator[RuleTest]:
    for rule in own_rules(rules):
        for at, (case, line) in enumerate(zip(rule.spec.tests, rule.test_lines, strict=True), 1):
            yield RuleTest(rule, case, f"{rule.origin.rpartition(':')[0]}:{line}", case.name or f"test {at}")


class _Pins(Family):
    """Runs after the real families, and replaces the signals that a test pins."""

    name = "pins"

    def __init__(self, pinned: dict[str, dict[str, Any]], rules: RuleSet) -> None:
        self._pinned, self._types = pinned, rules.types

    def observe(self, batch: Batch) -> None:
        frame = batch.signal_frame()
        for name, values in self._pinned.items():
            computed = frame[name].to_list() if name in frame else [None] * len(frame)
            pinned = [values.get(post, value) for post, value in zip(frame["id"], computed, strict=True)]
            frame = frame.with_columns(pl.Series(name, pinned, self._types[name]))
        batch.frame, batch.signals = frame, {}


def run_test(test: RuleTest, rules: RuleSet) -> list[str]:
    """What went wrong, or nothing."""
    try:
        scenario = scenario_of(test.case, rules)
    except UserError as error:
        return [str(error)]
    rules, fired = _alone(test.rule, rules), set[str]()
    places = [place for place, rule in enumerate(rules.active) if rule.id == test.rule.id]
    nearest: list[tuple[str, Diagnosis]] = []

    def watch(batch: Batch, result: Evaluation) -> None:
        rows = result.hits["row"][np.isin(result.hits["rule"], places)]
        fired.update(batch.frame["id"].gather(rows))
        for row in (rows[:1] if len(rows) else np.flatnonzero(batch.is_post)[-_DIAGNOSED_POSTS:]).tolist():
            nearest.append((batch.frame["id"][row], diagnose(test.rule.id, row, result, rules)))

    engine = Engine(rules)
    engine.families.append(_Pins(scenario.pinned, rules))
    engine.judge.watch = watch
    alerts = engine.process(scenario.events).alerts + engine.finish().alerts
    accused = {name for alert in alerts for _, _, name in posts_of(alert)}
    if test.rule.spec.override or not test.rule.spec.alert:
        accused = fired
    expected = test.case.fires
    if bool(accused) == expected if isinstance(expected, bool) else accused == set(expected):
        return []
    if isinstance(expected, bool):
        wanted = "it to fire" if expected else "it not to fire"
    else:
        wanted = f"it to accuse {_listed(set(expected))}"
    lines = [f"expected {wanted}, but it accused {_listed(accused)}"]
    if fired and not accused:
        lines.append("its condition held, but a mute, an override or a score of 0 kept it quiet")
    elif nearest:
        post, diagnosis = min(reversed(nearest), key=lambda each: len(each[1].unmet))
        lines.append(f"on {post} it {diagnosis.verdict}:")
        lines += [f"  {clause.text}" for clause in diagnosis.unmet or diagnosis.clauses]
    return lines


def _listed(ids: set[str]) -> str:
    ordered = sorted(ids, key=lambda name: (len(name), name))
    return ", ".join(ordered[:12]) + (f" and {len(ids) - 12} more" if len(ids) > 12 else "") or "nothing"


def _alone(tested: Rule, rules: RuleSet) -> RuleSet:
    """The rule is live whatever its mode and expiry. Others still label and override, but never alert."""
    active = []
    for rule in [*rules.active, *[tested] * (tested.mode == "disabled")]:
        changes: dict[str, Any] = (
            {"mode": "live", "expires": None} if rule.id == tested.id else {"alert": False}
        )
        active.append(dataclasses.replace(rule, spec=msgspec.structs.replace(rule.spec, **changes)))
    labels = [name for step in rules.steps for name in step.labels]
    return dataclasses.replace(rules, active=tuple(active), steps=plan_steps(active, rules.counters, labels))
