"""A newly changed rule is on trial on each site, and drops to shadow if it fires on too much there."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from detector.arrays.kernels import Array
from detector.rules.recent import Now, Recent, pack, unpack
from detector.rules.ruleset import Rule
from detector.rules.sites import SiteRows
from detector.signals.batch import Batch
from detector.state.limits import Limits
from detector.state.rows import FOREVER, UNDATED
from detector.state.store import Dump, Store

TRIAL_POSTS = 10_000
FEWEST_POSTS = 1000
"""Shares are taken of at least this many posts, so that a few early hits prove nothing."""
ATTACKED_TARGETS = 5
_TRACKED_TARGETS = 32


class Demotion(NamedTuple):
    """A newly changed rule fired on too much of a site's traffic, and is now in shadow there."""

    rule: str
    site: str
    hits: int
    posts: int


class _Trial(Struct, array_like=True):
    hits: int = 0
    by_target: dict[int, int] = {}
    failed: Demotion | None = None


class Trials(Store):
    def __init__(self, rules: Sequence[Rule], limits: Limits) -> None:
        self._limits = limits
        self._rules, self._reloads = rules, 0
        self._changed_at = {rule.fingerprint: 0 for rule in rules}
        """The reload that brought each rule. Those of the start, 0, are not on trial."""
        self._posts: dict[int, dict[int, int]] = {}
        """For each reload, each site's posts since then, up to the end of the trial."""
        self.trials = Recent[tuple[str, int], _Trial](
            tuple[str, int], _Trial, limits.sites, FOREVER // 2, 1000
        )

    def activate(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        if any(rule.fingerprint not in self._changed_at for rule in rules):
            self._reloads += 1
        self._changed_at = {
            rule.fingerprint: self._changed_at.get(rule.fingerprint, self._reloads) for rule in rules
        }
        self._posts = {
            reload: self._posts.get(reload, {}) for reload in sorted(set(self._changed_at.values()) - {0})
        }
        for (site, (fingerprint, reload)), _ in list(self.trials.items()):
            if self._changed_at.get(fingerprint) != reload:
                self.trials.remove(site, (fingerprint, reload))

    def count_posts(self, batch: Batch, sites: SiteRows) -> dict[int, Array]:
        """For each reload, each row's number among its site's posts since then."""
        is_live, numbers = batch.is_post & ~batch.rows["warm"], {}
        for reload, seen in self._posts.items():
            numbers[reload] = np.full(len(batch), TRIAL_POSTS + 1)
            for site, places in sites.places.items():
                before = seen.get(site, 0 if len(seen) < self._limits.sites else TRIAL_POSTS)
                if before < TRIAL_POSTS and is_live[places].any():
                    numbers[reload][places] = before + is_live[places].cumsum()
                    seen[site] = min(TRIAL_POSTS, int(numbers[reload][places[-1]]))
        return numbers

    def review(self, batch: Batch, hits: Array, numbers: dict[int, Array]) -> Iterator[tuple[int, Demotion]]:
        """Mark the hits of rules that have failed as shadow. Yields each new failure with its row."""
        if not numbers:
            return
        rows = batch.rows[["site_key", "site", "clock", "target", "warm"]][hits["row"]].tolist()
        for at, ((row, place), (site, slot, clock, target, warm)) in enumerate(
            zip(hits[["row", "rule"]].tolist(), rows, strict=True)
        ):
            rule = self._rules[place]
            reload = self._changed_at[rule.fingerprint]
            if not reload or not _is_tried(rule):
                continue
            now, key, posts = Now(site, slot, clock), (rule.fingerprint, reload), int(numbers[reload][row])
            trial = self.trials.get(now, key)
            if posts <= TRIAL_POSTS and not warm and not (trial and trial.failed):
                trial = trial or self.trials.put(now, key, _Trial())
                if _fails(trial, target, rule.spec.max_share * max(posts, FEWEST_POSTS)):
                    trial.failed = Demotion(rule.id, batch.frame["site"][row], trial.hits, posts)
                    yield row, trial.failed
            if trial and trial.failed:
                hits["shadow"][at] = True

    def demoted(self) -> list[Demotion]:
        return sorted(trial.failed for _, trial in self.trials.items() if trial.failed)

    def arrays(self) -> Iterator[tuple[str, Array]]:
        posts = {reload: dict(sorted(seen.items())) for reload, seen in self._posts.items()}
        trials = sorted(self.trials.items(), key=lambda item: item[0])
        yield "state", pack((self._reloads, self._changed_at, posts, trials))

    def load(self, dump: Dump) -> None:
        kind = tuple[
            int, dict[str, int], dict[int, dict[int, int]], list[tuple[tuple[int, tuple[str, int]], _Trial]]
        ]
        self._reloads, self._changed_at, self._posts, trials = unpack(dump["state"], kind)
        for (site, key), trial in trials:
            self.trials.put(Now(site, 0, UNDATED), key, trial)
        self.activate(self._rules)


def _is_tried(rule: Rule) -> bool:
    """Dropping an allow-list would raise alerts, however many posts it covers."""
    is_allow_list = rule.spec.override and rule.score == 0
    return rule.mode == "live" and bool(rule.spec.alert or rule.spec.label) and not is_allow_list


def _fails(trial: _Trial, target: int, limit: float) -> bool:
    """A right rule fires a lot during an attack, so hits on the few most hit targets do not count."""
    trial.hits += 1
    counts = trial.by_target
    if target:
        if target not in counts and len(counts) >= _TRACKED_TARGETS:
            del counts[min(counts, key=counts.__getitem__)]
        counts[target] = counts.get(target, 0) + 1
    return trial.hits > limit and trial.hits - sum(sorted(counts.values())[-ATTACKED_TARGETS:]) > limit
