"""Turns what a partition's owner does into metrics and log lines."""

import logging
import time

import numpy as np

from detector.events.schema import POST_TYPES
from detector.registry import SIGNALS
from detector.safetext import printable
from detector.stream.metrics import SCORES, WorkerMetrics
from detector.stream.state import Applied, PartitionState

MEASURE_SECONDS = 5
logger = logging.getLogger(__name__)


class Reporter:
    def __init__(self, metrics: WorkerMetrics, partition: int) -> None:
        self._metrics, self._partition = metrics, str(partition)
        self._evicted: dict[str, int] = {}
        self._nulls = {name: metrics.signal_nulls.labels(name) for name in SIGNALS}
        self._versions, self._measure_at = ("", ""), 0.0
        for kind in POST_TYPES:
            metrics.events.labels(kind)

    def published(self, applied: Applied) -> None:
        metrics, outcome = self._metrics, applied.outcome
        metrics.duplicates.inc(applied.duplicates)
        for event, cause in applied.skipped:
            metrics.skipped.inc()
            names = (printable(event[name][0], 100) for name in ("type", "id", "site"))
            logger.error("The %s %s of site %s IS NOT JUDGED, and is in the dead letters: %s", *names, cause)
        for kind, count in applied.events.items():
            metrics.events.labels(kind).inc(count)
        for times in applied.source_times:
            metrics.latency.observe(np.maximum(time.time() - times / 1000, 0))
        for alert in outcome.alerts:
            metrics.alerts.labels(alert.kind, next(iter(alert.rules), ""), alert.severity, alert.status).inc()
        for alert in outcome.shadow:
            metrics.shadow_alerts.labels(alert.kind, next(iter(alert.rules), "")).inc()
        for labels, count in outcome.hits.items():
            metrics.rule_hits.labels(*labels).inc(count)
        for labels, count in outcome.verdicts.items():
            metrics.verdicts.labels(*labels).inc(count)
        for rule, site, hits, posts in outcome.demotions:
            message = (
                "The changed rule %s fired on %d of %d posts of site %s, and HAS DROPPED TO SHADOW there"
            )
            logger.error(message, rule, hits, posts, printable(site))
        if scores := outcome.scores.height:
            metrics.posts.inc(scores)
            for kind in SCORES:
                metrics.scores.observe(outcome.scores[kind].drop_nulls().to_numpy(), kind)
            for name, nulls in zip(outcome.scores.columns, outcome.scores.null_count().row(0), strict=True):
                if nulls and name in self._nulls:
                    self._nulls[name].inc(nulls)

    def standing(self, state: PartitionState) -> None:
        metrics, partition = self._metrics, self._partition
        if time.monotonic() >= self._measure_at:
            self._measure_at = time.monotonic() + MEASURE_SECONDS
            self._measure(state)
        metrics.warm_up.labels(partition).set(state.history_seconds)
        metrics.demoted.remove_by_labels({"partition": partition})
        for demotion in state.engine.judge.demoted():
            metrics.demoted.labels(partition, demotion.rule).inc()
        if (versions := (state.rules_version, state.model_version)) != self._versions:
            self._versions = versions
            logger.info("Partition %s runs rules %s and model %s", partition, *versions)
            metrics.active.remove_by_labels({"partition": partition})
            metrics.active.labels(partition, *versions).set(1)
            # A series that starts at zero lets Prometheus see its first increase.
            for rule in state.rules.rules:
                metrics.rule_hits.labels(rule.id, "shadow" if rule.mode == "shadow" else "live")
                for verdict in ("confirm", "dismiss"):
                    metrics.verdicts.labels(rule.id, verdict)
                for severity in ("low", "medium", "high"):
                    metrics.alerts.labels(rule.kind, rule.id, severity, "open")

    def _measure(self, state: PartitionState) -> None:
        metrics, partition = self._metrics, self._partition
        for store, entries, cap, size, evicted in state.engine.usage():
            metrics.state_entries.labels(partition, store).set(entries)
            metrics.state_cap.labels(partition, store).set(cap)
            metrics.state_bytes.labels(partition, store).set(size)
            metrics.evictions.labels(partition, store).inc(max(evicted - self._evicted.get(store, 0), 0))
            self._evicted[store] = evicted
