"""Every metric, defined once. Labels are bounded: none holds an account, a target or a site."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily

from detector.arrays.kernels import Array

SCORES = ("fake_review", "troll", "sockpuppet")
SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)
disable_created_metrics()  # type: ignore[no-untyped-call]


class BatchHistogram:
    """A histogram that takes a whole array at once, which the client library's does not."""

    def __init__(self, name: str, meaning: str, bounds: Sequence[float], labels: Sequence[str]) -> None:
        self._name, self._meaning, self._bounds, self._labels = name, meaning, bounds, labels
        self._series: dict[tuple[str, ...], tuple[Array, float]] = {}

    def observe(self, values: Array | Sequence[float], *labels: str) -> None:
        counts, total = self._series.get(labels, (0, 0.0))
        added = np.bincount(np.searchsorted(self._bounds, values), minlength=len(self._bounds) + 1)
        self._series[labels] = counts + added, total + float(np.sum(values))

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._labels)
        bounds = [*(str(float(bound)) for bound in self._bounds), "+Inf"]
        for labels, (counts, total) in list(self._series.items()):
            family.add_metric(labels, list(zip(bounds, np.cumsum(counts).tolist(), strict=True)), total)
        yield family


class _Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._owned: list[Counter | Gauge] = []
        ProcessCollector(registry=self.registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return self._add(Counter, name, meaning, labels)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return self._add(Gauge, name, meaning, labels)

    def _add[Metric: (Counter, Gauge)](
        self, kind: type[Metric], name: str, meaning: str, labels: Sequence[str]
    ) -> Metric:
        metric = kind(f"detector_{name}", meaning, labels, registry=self.registry)
        if "partition" in labels:
            self._owned.append(metric)
        return metric

    def _histogram(self, name: str, meaning: str, bounds: Sequence[float], *labels: str) -> BatchHistogram:
        histogram = BatchHistogram(f"detector_{name}", meaning, bounds, labels)
        self.registry.register(histogram)
        return histogram


class WorkerMetrics(_Metrics):
    """Counters leave out what a recovery replays. Series with `partition` come from its owner alone."""

    def __init__(self) -> None:
        super().__init__()
        counter, gauge, histogram = self._counter, self._gauge, self._histogram

        self.records = counter("records_total", "Records read from an input topic.", "topic")
        self.rejects = counter("rejects_total", "Records sent to the dead letters.", "topic", "cause")
        self.records_lost = counter("records_lost_total", "Records deleted before they were read.", "topic")
        self.topic_paused = gauge("topic_paused", "1 while a topic is paused as mostly rejected.", "topic")
        self.registry_down = gauge("registry_down", "1 while a topic waits for its schema registry.", "topic")
        self.input_lag = gauge("input_lag_records", "Records not yet described, by this worker.", "topic")
        self.held_back = gauge("held_back", "1 while describing waits for the observe stage to catch up.")

        self.events = counter("events_total", "Events judged.", "type")
        self.duplicates = counter("duplicates_total", "Repeats in the log that the duplicate guard dropped.")
        self.skipped = counter("events_skipped_total", "Events left out because the engine fails on them.")
        self.alerts = counter(
            "alerts_total",
            "Alerts published, each under its first rule.",
            "kind",
            "rule",
            "severity",
            "status",
        )
        self.shadow_alerts = counter("shadow_alerts_total", "Alerts on the shadow topic.", "kind", "rule")
        self.rule_hits = counter(
            "rule_hits_total", "Posts that a rule fired on, live or shadow.", "rule", "mode"
        )
        self.verdicts = counter(
            "verdicts_total", "Verdicts on a rule's cases, confirm or dismiss.", "rule", "verdict"
        )
        self.scores = histogram("score", "The scores of posts.", [n / 10 for n in range(1, 11)], "kind")
        self.posts = counter("posts_total", "Reviews and comments scored.")
        self.signal_nulls = counter("signal_nulls_total", "Scored posts that lacked a signal.", "signal")
        self.latency = histogram(
            "event_to_alert_seconds",
            "From an event's record time until its alerts, if any, are out.",
            SECONDS,
        )
        self.stage_seconds = histogram(
            "stage_seconds", "Time that one batch spent in a step.", SECONDS, "stage"
        )

        self.ready = gauge("ready", "1 when the worker has joined its groups and recovered its partitions.")
        self.restarts = counter("restarts_total", "Times that a stage started over after an error.", "role")
        self.reloads = counter(
            "reloads_total", "Loads of the rules or the model, ok or failed.", "what", "result"
        )
        self.reload_ok = gauge("reload_ok", "0 while the rules or model on disk cannot be used.", "what")
        self.snapshot_failures = counter(
            "snapshot_failures_total", "Snapshots damaged or unwritten.", "cause"
        )

        own = "partition"
        self.log_lag = gauge("log_lag_records", "Records of the log (batches) not yet observed.", own)
        self.recovery = gauge("recovery_seconds", "How long the last recovery took.", own)
        self.warm_up = gauge(
            "history_seconds", "Warm-up: the span of event time that the state has seen.", own
        )
        self.active = gauge("active_info", "The rule set and the model in force.", own, "rules", "model")
        self.demoted = gauge(
            "rule_demoted", "Sites where a rule has dropped to shadow by itself.", own, "rule"
        )
        self.state_entries = gauge("state_entries", "Entries in a store.", own, "store")
        self.state_cap = gauge("state_max_entries", "A store's cap.", own, "store")
        self.state_bytes = gauge("state_bytes", "Memory that a store holds.", own, "store")
        self.evictions = counter(
            "state_evictions_total", "Entries that a store's cap pushed out.", own, "store"
        )
        self.snapshot_age = gauge("snapshot_age_seconds", "Since the last snapshot, or since recovery.", own)
        self.snapshot_bytes = gauge("snapshot_bytes", "The size of the last snapshot written.", own)

        for cause in ("damaged", "unwritten"):
            self.snapshot_failures.labels(cause)
        for role in ("describe", "observe"):
            self.restarts.labels(role)

    def took(self, stage: str, since: float) -> None:
        self.stage_seconds.observe([time.monotonic() - since], stage)

    def forget(self, partition: int) -> None:
        """Drop the series of a partition that has moved to another worker."""
        for metric in self._owned:
            metric.remove_by_labels({"partition": str(partition)})


class ConsoleMetrics(_Metrics):
    """What only the console knows, over the cases within its retention."""

    def __init__(self) -> None:
        super().__init__()
        self.connected = self._gauge("console_connected", "1 while the console can read from Kafka.")
        self.lag = self._gauge("console_lag_records", "Alerts and log records that the console has not read.")
        self.open_cases = self._gauge("open_cases", "Cases that have no verdict yet.", "kind", "severity")
        self.case_verdicts = self._gauge("case_verdicts", "Cases with a verdict, by rule.", "rule", "verdict")
        self.precision = self._gauge(
            "rule_precision_ratio", "Confirmed share of a rule's judged cases.", "rule"
        )
