"""The last stage of the engine: rules in, alerts out."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from detector.alerts.cases import Cases
from detector.alerts.cooldowns import Cooldowns
from detector.alerts.exposure import Exposure
from detector.alerts.hearing import Hearing
from detector.alerts.outcome import Outcome
from detector.alerts.writer import Writer
from detector.arrays.kernels import Array
from detector.events.schema import EVENT_SCHEMA
from detector.rules.evaluate import Evaluation, Evaluator
from detector.rules.inputs import Inputs
from detector.rules.ruleset import SCORES, RuleSet
from detector.rules.sites import SiteRows
from detector.rules.trials import Demotion
from detector.signals.batch import Batch
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.store import Versioned


class Judge(Versioned):
    """Its output depends on each site's sequence of events, and not on where batches are cut."""

    name, version = "alerts", 1

    def __init__(self, rules: RuleSet, limits: Limits, posts: Posts) -> None:
        self.model_version: str | None = None
        self.watch: Callable[[Batch, Evaluation], None] | None = None
        """Sees what the rules made of each batch, before any alert is written."""
        self.rules = Evaluator(rules, limits, posts)
        self.cases = Cases(limits)
        self.cooldowns = Cooldowns(limits.cases)
        self.exposure = Exposure(limits)

    def judge(self, batch: Batch) -> Outcome:
        writer = self._writer()
        if not len(batch):
            return writer.outcome
        sites = SiteRows(batch.rows)
        result = self.rules.evaluate(batch, sites)
        if self.watch:
            self.watch(batch, result)
        hits, ruleset, outcome = result.hits, self.rules.ruleset, writer.outcome
        live = hits[~hits["shadow"]]
        totals = self.rules.totals(result, live)
        scores = {name: self.rules.scores(result, live, totals, name) for name in SCORES}

        hearing = Hearing(batch, sites, result, ruleset, self.cases, self.cooldowns, self.exposure, writer)
        hearing.add_hits(live, totals, self.rules.alerts(live), shadow=False)
        if len(live) < len(hits):
            # Live rules that only score or override also bear on a shadow rule, as they will once it is live.
            trial = hits[hits["shadow"] | ~self.rules.alerts(hits)]
            hearing.add_hits(trial, self.rules.totals(result, trial), self.rules.alerts(trial), shadow=True)
        for row, kind, score in hearing.run():
            if kind in scores:
                scores[kind][row] = score

        counted = hits[~batch.rows["warm"][hits["row"]]]
        for (place, shadow), count in Counter(counted[["rule", "shadow"]].tolist()).items():
            outcome.hits[ruleset.active[place].id, "shadow" if shadow else "live"] += count
        outcome.demotions = [demotion for _, demotion in sorted(result.demotions)]
        table = _score_table(result.inputs, scores, ruleset)
        outcome.scores = table if batch.is_post.all() else table.filter(batch.is_post)
        return outcome

    def tick(self, now_ms: int) -> Outcome:
        """End the cooldowns that are due by now, on sites that have had no event since the last tick."""
        writer = self._writer()
        self.cooldowns.tick(now_ms, writer)
        return writer.outcome

    def finish(self) -> Outcome:
        writer = self._writer()
        self.cooldowns.finish(writer)
        return writer.outcome

    def activate(self, rules: RuleSet) -> None:
        self.rules.activate(rules)

    def demoted(self) -> list[Demotion]:
        """The rules that are in shadow because they failed their trial."""
        return self.rules.demoted()

    def open_cases(self) -> int:
        return self.cases.open_count()

    def _writer(self) -> Writer:
        return Writer(self.rules.ruleset, self.model_version)


def _score_table(inputs: Inputs, scores: dict[str, Array], rules: RuleSet) -> pl.DataFrame:
    table = inputs.frame.clone()
    for name in set(table.columns).difference(EVENT_SCHEMA, rules.types.keys() - set(SCORES)):
        table.drop_in_place(name)
    return table.hstack(
        [
            *(pl.Series(name, values) for name, values in scores.items()),
            *(inputs[name] for name in rules.declared),
        ]
    )
