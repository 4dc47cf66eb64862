"""Why a post is accused, in sentences for a moderator."""

from collections.abc import Iterable, Iterator
from typing import Any

from detector.alerts.alert import Reason
from detector.rules.evaluate import Evaluation
from detector.rules.ruleset import SCORES, Rule, RuleSet
from detector.rules.sql import HASHED
from detector.rules.wording import fill, plain

MOST_REASONS = 16


def reasons_for(rules: Iterable[Rule], row: int, result: Evaluation, ruleset: RuleSet) -> list[Reason]:
    """Each rule's own sentence, then the signals behind them that those sentences leave out."""
    sentences: list[Reason] = []
    details: dict[str, Reason] = {}
    told: set[str] = set()
    for rule in rules:
        values = result.values(row, (*rule.placeholders, *rule.names))
        signals = [name for name in (*rule.placeholders, *rule.when.names) if name in ruleset.signals]
        supporting = dict(_supporting(rule, signals, values, row, result))
        # The sentence goes with a signal that it names, or else with one that made the rule fire.
        telling = [name for name in signals if name in rule.placeholders or name in supporting]
        others = [name for name in rule.placeholders or rule.when.names if name != "type"]
        main = next(iter(telling or signals or others), None)
        text = fill(rule.spec.reason, values) or f"The rule {rule.id} matched"
        if main in HASHED:
            main = None
        sentences.append(Reason(main or rule.id, plain(values[main]) if main else True, text))
        told.update(rule.placeholders)
        for name, value in supporting.items():
            if name in ruleset.signals:
                details.setdefault(
                    name, Reason(name, plain(value), fill(ruleset.signals[name].reason, {"value": value}))
                )
    said = "\n".join(reason.text for reason in sentences)
    untold = [reason for name, reason in details.items() if name not in told and reason.text not in said]
    return list(dict.fromkeys(sentences + untold))[:MOST_REASONS]


def _supporting(
    rule: Rule, signals: list[str], values: dict[str, Any], row: int, result: Evaluation
) -> Iterator[tuple[str, Any]]:
    frame = result.inputs.frame
    for name in signals:
        value = values[name]
        # Beside an OR, a zero is more likely the branch that failed than a finding.
        if value is not None and value is not False and (value or not rule.when.has_alternatives):
            yield name, value
        if name in SCORES and f"{name}_signals" in frame:
            for heavy in frame[f"{name}_signals"].slice(row, 1).to_list()[0] or ():
                if heavy in frame and (value := frame[heavy][row]) is not None and value is not False:
                    yield heavy, value
