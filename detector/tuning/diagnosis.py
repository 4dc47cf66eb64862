"""Why a rule did or did not fire on one post."""

from typing import NamedTuple

import polars as pl

from detector.rules.evaluate import Evaluation
from detector.rules.ruleset import Rule, RuleSet
from detector.rules.sql import Expression, compile_sql, conjuncts, evaluate
from detector.rules.wording import readable


class Clause(NamedTuple):
    holds: bool | None
    """None where a missing value left it undecided."""
    text: str


class Diagnosis(NamedTuple):
    rule: Rule
    verdict: str
    fired: bool
    clauses: list[Clause]

    @property
    def unmet(self) -> list[Clause]:
        return [clause for clause in self.clauses if not clause.holds]


def diagnose(rule_id: str, row: int, result: Evaluation, rules: RuleSet) -> Diagnosis:
    def value_of(expr: pl.Expr, names: tuple[str, ...]) -> bool | None:
        value: bool | None = evaluate(result.inputs.select(names).slice(row, 1), [expr]).item()
        return value

    def clause(expression: Expression, prefix: str = "") -> Clause:
        values = result.values(row, expression.names)
        shown = ", ".join(f"{name} = {_shown(value, name in rules.lists)}" for name, value in values.items())
        text = " ".join(expression.source.split())
        holds = value_of(expression.expr, expression.names)
        return Clause(not holds if prefix else holds, f"{prefix}{text}   ({shown})" if shown else text)

    in_scope = (
        (place, rule)
        for place, rule in enumerate(rules.active)
        if rule.id == rule_id and (rule.in_scope is None or value_of(rule.in_scope, ("site", "community")))
    )
    for place, rule in in_scope:
        clauses = [clause(compile_sql(part, rules.types, "any")) for part in conjuncts(rule.when.source)]
        clauses += [clause(exception, "unless ") for exception in rule.unless]
        for hit in result.hits[(result.hits["row"] == row) & (result.hits["rule"] == place)]:
            effect = " in shadow" if hit["shadow"] else ""
            role = ", which overrides all others" if rule.spec.override else ""
            role += "" if rule.spec.alert else "; it raises no alert itself"
            return Diagnosis(rule, f"fired{effect} with score {hit['score']:.2f}{role}", True, clauses)
        verdict = "did not fire"
        if rule.spec.expires is not None and result.inputs.times[row] >= rule.spec.expires:
            verdict = "had expired"
        elif all(each.holds for each in clauses):
            verdict = "did not fire, because its score is null"
        return Diagnosis(rule, verdict, False, clauses)
    rule = next(rule for rule in rules.rules if rule.id == rule_id)
    return Diagnosis(
        rule, "is disabled" if rule.mode == "disabled" else "is disabled on this site or community", False, []
    )


def _shown(value: object, is_list: bool) -> str:
    if value is None:
        return "no match" if is_list else "null"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{readable(value)}'" if isinstance(value, str) else readable(value)
