"""An undisturbed pass over a deployment's log, in one process."""

import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from benchmarks.daemon_rig import Deployment
from detector.alerts.alert import encode
from detector.stream import log, topics
from detector.stream.dead_letters import context_of
from detector.stream.snapshots import Damaged, SnapshotStore
from detector.stream.state import PartitionState


@dataclass
class Tally:
    total: int = 0
    lost: int = 0
    doubled: int = 0
    invented: int = 0


@dataclass
class Audit:
    events: Tally = field(default_factory=Tally)
    alerts: Tally = field(default_factory=Tally)
    repeats_in_log: int = 0
    cases_out_of_order: int = 0
    snapshots: int = 0
    snapshots_differing: int = 0

    @property
    def passed(self) -> bool:
        faults = [
            count for one in (self.events, self.alerts) for count in (one.lost, one.doubled, one.invented)
        ]
        return not any([*faults, self.cases_out_of_order, self.snapshots_differing]) and self.alerts.total > 0


def audit(deployment: Deployment) -> Audit:
    """Compare what the workers did, now that they have stopped, with the input and with their own log."""
    settings, result = deployment.settings, Audit()
    by_partition = defaultdict(list)
    for record in deployment.read(settings.topics.log):
        by_partition[record.partition].append(record)
    group = settings.group("observe")
    with topics.admin_client(settings) as admin:
        committed = {at.partition: one.offset for at, one in admin.list_group_offsets(group)[group].items()}
    expected, counted = [], 0
    for partition, records in by_partition.items():
        judged = [record for record in records if record.offset < committed[partition]]
        alerts, rows = _replay(deployment, partition, judged, result)
        expected += alerts
        counted += rows
    _compare_alerts(expected, deployment.read(settings.topics.alerts), result)
    _compare_events(
        deployment, [one for records in by_partition.values() for one in records], counted, result
    )
    return result


def _replay(
    deployment: Deployment, partition: int, records: list[Any], result: Audit
) -> tuple[list[bytes], int]:
    """The alerts of the pass, and how many events the workers' last snapshot has counted."""
    settings = deployment.settings
    log_id = topics.find_topics(settings, [settings.topics.log])[settings.topics.log].id
    state, store = PartitionState(settings.limits), SnapshotStore(settings, partition)
    state.look_ahead(records)
    alerts, done, counted = [], 0, 0
    for snapshot in reversed(store.newest_first()):
        try:
            with store.read(snapshot, log_id) as stored:
                theirs = dict(stored)
        except Damaged:
            continue
        alerts += state.apply(one for one in records if done <= one.offset < snapshot.offset).outcome.alerts
        done, ours = snapshot.offset, dict(state.arrays())
        restored = PartitionState(settings.limits)
        restored.load(theirs, done)
        differing = [
            key
            for key in sorted((ours.keys() | theirs.keys()) - {"held", "format", "log_id"})
            if key not in ours or key not in theirs or ours[key].tobytes() != theirs[key].tobytes()
        ]
        if restored.order.held.rows() != state.order.held.rows():  # their bytes may differ in padding
            differing.append("held")
        if differing:
            print(f"Partition {partition} at offset {done} differs in", *differing, file=sys.stderr)
        result.snapshots += 1
        result.snapshots_differing += bool(differing)
        counted = restored.progress.rows
    alerts += state.apply(one for one in records if one.offset >= done).outcome.alerts
    return [encode(alert) for alert in alerts], counted


def _compare_alerts(expected: list[bytes], published: list[Any], result: Audit) -> None:
    wanted, got = Counter(expected), Counter(record.value for record in published)
    doubled = sum(count for alert, count in (got - wanted).items() if alert in wanted)
    result.alerts = Tally(len(expected), (wanted - got).total(), doubled, (got - wanted).total() - doubled)
    ours, theirs = _by_case(expected), _by_case([record.value for record in published])
    result.cases_out_of_order = sum(
        ids != theirs[case] and sorted(ids) == sorted(theirs[case]) for case, ids in ours.items()
    )


def _by_case(alerts: list[bytes]) -> dict[tuple[str, str], list[str]]:
    cases = defaultdict(list)
    for alert in map(json.loads, alerts):
        cases[alert["site"], alert["case"]].append(alert["id"])
    return cases


def _compare_events(deployment: Deployment, records: list[Any], counted: int, result: Audit) -> None:
    settings = deployment.settings
    topic = settings.topics.events
    topic_id = topics.find_topics(settings, [topic])[topic].id
    letters = map(context_of, deployment.read(settings.topics.dead_letters))
    dead = {(int(told["partition"]), int(told["offset"])) for told in letters}
    sent, unreadable = set(), set()
    for record in deployment.read(topic):
        if record.value.startswith(b"{"):
            source = log.source_key(topic, topic_id, record.partition)
            sent.add((source, record.offset, json.loads(record.value)["id"]))
        else:
            unreadable.add((record.partition, record.offset))
    logged: Counter[tuple[Any, ...]] = Counter()
    for record in records:
        if ("kind", b"rows") in record.headers:
            logged.update(
                log.read_rows(record.value, dict(record.headers))
                .select("source", "source_offset", "id")
                .iter_rows()
            )
    result.repeats_in_log = logged.total() - len(logged)
    result.events = Tally(
        total=len(sent) + len(unreadable),
        lost=len(sent - logged.keys()) + len(unreadable - dead) + max(len(logged) - counted, 0),
        doubled=max(counted - len(logged), 0),
        invented=len(logged.keys() - sent) + len(dead - unreadable),
    )
