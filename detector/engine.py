"""The engine: batches of events in; signals, scores and alerts out.

It does no I/O and reads no wall clock, and its output does not depend on where batches are cut.
`scan` calls `process`. The daemon calls its two halves on either side of a topic: `describe` in
`stream/log.py`, and `observe` in `stream/state.py`, whose alerts `stream/publisher.py` sends.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from detector.alerts.judge import Judge
from detector.alerts.outcome import Outcome
from detector.describe import describe
from detector.links.family import Links
from detector.registry import FAMILIES
from detector.rules.load import RuleSet, load_rules
from detector.scoring.folder import model_version
from detector.signals.batch import Batch
from detector.signals.ledger import Ledger
from detector.state.limits import Limits
from detector.state.rows import ERASE, types_of
from detector.state.store import Dump, Store

BATCH_ROWS = 8192
SWEEP_EVERY = 8 * BATCH_ROWS


class Engine(Store):
    """The state of any number of sites. Use it from one thread at a time."""

    def __init__(
        self,
        rules: RuleSet | None = None,
        limits: Limits | None = None,
        model: Mapping[str, bytes] | None = None,
    ) -> None:
        rules, limits = rules or load_rules(None), limits or Limits()
        self.ledger = Ledger(limits)
        self.families = [family(limits, self.ledger.posts) for family in FAMILIES]
        self.links = next(family for family in self.families if isinstance(family, Links))
        self.judge = Judge(rules, limits, self.ledger.posts)
        self.events_seen = 0
        self.activate_model(model or {})
        self.links.use_style(rules.style_linking.default, rules.style_linking.sites)

    def process(self, events: pl.DataFrame) -> Outcome:
        """Judge a frame of events, in its order."""
        return self.observe(describe(events))

    def observe(self, described: pl.DataFrame) -> Outcome:
        """The stateful half of `process`."""
        outcome = Outcome()
        for events, erases in self._pieces(described):
            batch = self.ledger.admit(events)  # drops repeats, stores posts, resolves edits and deletes
            if erases:
                for retractions in self.ledger.retractions(batch):
                    outcome.extend(self._run(retractions))
                self.erase(np.unique(batch.rows["author"]))
            elif len(batch):
                outcome.extend(self._run(batch))
            self.events_seen += len(events)
            if self.events_seen % SWEEP_EVERY == 0:
                self.sweep(self.ledger.clocks())
        return outcome

    def _run(self, batch: Batch) -> Outcome:
        for family in self.families:
            family.observe(batch)  # adds its signals and evidence; the last adds the models' scores
        outcome = self.judge.judge(batch)  # rules, cases, cooldowns
        self.ledger.settle(batch)  # wipes the posts that the batch retracted
        batch.evidence.clear()  # it refers back to the batch, which would then wait for the collector
        return outcome

    def _pieces(self, events: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Cut at fixed points of the sequence, where sweeps happen, and around runs of erasures."""
        erases = types_of(events) == ERASE
        fixed_points = range(-self.events_seen % BATCH_ROWS, len(events), BATCH_ROWS)
        cuts = sorted({0, len(events), *fixed_points, *(np.flatnonzero(np.diff(erases)) + 1).tolist()})
        for start, end in pairwise(cuts):
            yield events.slice(start, end - start), bool(erases[start])

    def tick(self, now_ms: int) -> Outcome:
        """End the cooldowns that are due by now, on sites that have had no event since the last tick."""
        return self.judge.tick(now_ms)

    def finish(self) -> Outcome:
        """The input has ended: release all that cooldowns still hold."""
        return self.judge.finish()

    def activate(self, rules: RuleSet) -> None:
        """Use these rules from the next event on. Counters and cooldowns carry over."""
        self.judge.activate(rules)
        self.links.use_style(rules.style_linking.default, rules.style_linking.sites)

    def activate_model(self, files: Mapping[str, bytes]) -> None:
        """Use the files of a model folder from the next event on. No files means the shipped models."""
        for family in self.families:
            family.use_model(files)
        self.judge.model_version = model_version(files)

    def parts(self) -> Mapping[str, Store]:
        return {part.name: part for part in (self.ledger, *self.families, self.judge)}

    def own_arrays(self) -> Dump:
        return {"events_seen": np.array([self.events_seen])}

    def load(self, dump: Dump) -> None:
        super().load(dump)
        self.events_seen = int(dump["events_seen"][0])
