"""Several workers describe one backlog: simulated in every interleaving, and on the real broker."""

import json
import random
import time
import zlib
from types import SimpleNamespace

import polars as pl
import pytest

from benchmarks.daemon_rig import wait_for
from detector.drill.traffic import demo_events
from detector.events.schema import Time
from detector.stream import client, log, order, pace
from detector.stream.history import read_range
from detector.stream.merge import Merge

LAYOUT = log.Layout.of(1, b"key")
NOW, HOUR = 1_800_000_000_000, 3_600_000
COLUMNS = dict.fromkeys(("source", "source_offset", "ts"), pl.Int64) | dict.fromkeys(
    ("title", "text", "extra"), pl.String
)


class Cluster:
    """Input partitions, their commits, and the observe stage's order."""

    def __init__(self, times):
        self.times, self.commits = times, dict.fromkeys(times, (0, ""))
        self.order, self.judged, self.most_held, self.seconds = order.Order(), [], 0, 0.0

    def write(self, entry):
        rows = self.order.due(entry, dict(entry.headers))
        self.judged += rows.select("source", "source_offset", "place").rows() if rows.height else []
        self.most_held = max(self.most_held, self.order.held.height)

    def worker(self, own, chance):
        """Yields wherever another worker could get in between."""
        merge, paced = Merge(), pace.Pace(len(own) / len(self.times), 30)
        read = {source: self.commits[source][0] for source in own}
        while True:
            rows, behind = pl.DataFrame(), [one for one in own if read[one] < len(self.times[one])]
            for source in () if paced.is_ahead else set(behind) - merge.waiting().keys():
                times = self.times[source][read[source] : read[source] + chance.randint(10, 40)]
                events = [(source, read[source] + at, ts, None, None, None) for at, ts in enumerate(times)]
                merge.add(pl.DataFrame(events, COLUMNS, orient="row").cast({"ts": Time}))
                read[source] += len(times)
            behind = [one for one in own if read[one] < len(self.times[one])]
            rows = merge.take(behind)
            yield
            if paced.needs_look(rows):
                others = self.times.keys() - set(own)
                paced.look({("in", n): pace.Seen(len(self.times[n]), *self.commits[n]) for n in others})
            step = paced.step(rows, bool(behind))
            yield
            for entry in log.row_entries(step.rows, LAYOUT, step.held) if rows.height else ():
                self.write(entry)
            yield
            if step.mark is not None:
                self.write(log.mark_entry(step.mark))
            waiting = merge.waiting()
            self.commits |= {n: (waiting.get(n, (0, read[n]))[1], paced.note) for n in own}
            self.seconds += 0.01

    def run(self, workers, chance, seconds=20):
        """Until all is judged, which is the result."""
        speeds, until = [chance.choice((1, 5)) for _ in workers], self.seconds + seconds
        while len(self.judged) < sum(map(len, self.times.values())) and self.seconds < until:
            next(*chance.choices(workers, speeds))
        return self.seconds < until

    def judged_places(self):
        for source, times in self.times.items():
            assert [offset for one, offset, _ in self.judged if one == source] == list(range(len(times)))
        return [place for *_, place in self.judged]


@pytest.fixture
def cluster(monkeypatch):
    made = Cluster({})
    clock = SimpleNamespace(monotonic=lambda: 5 + made.seconds, time=lambda: NOW / 1000 + made.seconds)
    monkeypatch.setattr(pace, "time", clock)
    for module in (order, pace):
        monkeypatch.setattr(module, "MOST_HELD_BYTES", 800 * 600)

    def fill(times):
        made.__init__(times)
        return made

    return fill


def history(chance, partitions):
    sizes = [0, 3, *[250] * (partitions - 2)]
    return {n: sorted(chance.choices(range(10**6), k=size)) for n, size in enumerate(sizes)}


@pytest.mark.parametrize("seed", range(9))
def test_workers_of_any_speed_give_one_time_order_and_hold_little(cluster, seed):
    chance, count = random.Random(seed), 2 + seed % 3
    shared = cluster(history(chance, 7))
    assert shared.run([shared.worker(range(7)[n::count], chance) for n in range(count)], chance)
    assert shared.judged_places() == sorted(ts for times in shared.times.values() for ts in times)
    assert shared.most_held < 450


@pytest.mark.parametrize("seed", range(6))
def test_the_order_survives_a_crash_and_a_worker_that_joins(cluster, seed):
    chance = random.Random(seed)
    shared = cluster(history(chance, 6))
    for shares in ([range(6)], [range(4), range(4, 6)], [range(0, 6, 2), range(1, 6, 2)]):
        assert not shared.run([shared.worker(own, chance) for own in shares], chance, 0.04)
    assert shared.run([shared.worker(range(6), chance)], chance)
    assert shared.judged_places() == sorted(shared.judged_places())


@pytest.mark.parametrize("seed", range(4))
def test_disorder_and_stray_dates_stall_nobody(cluster, seed):
    chance = random.Random(seed)
    times = history(chance, 4) | {4: chance.choices(range(10**6), k=300)}
    times[2][100], times[3][100:110], times[3][200] = NOW, [NOW] * 10, 1
    shared = cluster(times)
    assert shared.run([shared.worker([source], chance) for source in times], chance)
    assert len(shared.judged_places()) == 803


def test_held_rows_get_their_mark_also_if_an_earlier_one_had_the_same_time(cluster):
    cluster({})
    paced, marks = pace.Pace(0.5, 30), []
    rows = pl.DataFrame([(0, 0, 7, None, None, None)], COLUMNS, orient="row").with_columns(place="ts")
    for taken, note in ((rows, "7"), (rows, ""), (rows.clear(), "7")):
        paced.look({("in", 1): pace.Seen(10, 0, note)})
        marks.append(paced.step(taken, is_behind=True).mark)
    assert marks == [7, None, 7]


def started(cluster, chance):
    shared = cluster({0: [NOW], 1: [NOW]})
    workers = [shared.worker([source], chance) for source in (0, 1)]
    for _ in range(20):
        list(map(next, workers))
    return shared, workers


def test_live_events_wait_for_no_dead_worker_and_history_only_for_a_while(cluster):
    chance = random.Random(0)
    shared, (alive, _) = started(cluster, chance)
    shared.times[1] += [NOW] * 5
    shared.times[0] += [NOW] * 5
    shared.run([alive], chance, 0.03)
    assert len(shared.judged) == 7
    shared.times[0] += [NOW - HOUR] * 5
    shared.run([alive], chance, 44)
    assert len(shared.judged) == 7
    shared.run([alive], chance, 2)
    assert len(shared.judged) == 12


def test_live_rows_are_not_held(cluster):
    shared, workers = started(cluster, random.Random(0))
    shared.most_held = 0
    for step in range(90):
        shared.times[step % 2].append(NOW + step)
        list(map(next, workers))
    assert shared.most_held == 0 and len(shared.judged) > 80


def test_sites_with_other_clocks_wait_only_for_what_had_arrived(cluster):
    chance = random.Random(0)
    shared, workers = started(cluster, chance)
    for round_number in range(200):
        for source, lag in ((0, HOUR), (1, 5 * HOUR)):
            shared.times[source].append(NOW - lag + round_number)
            for _ in range(3):
                next(workers[source])
    assert shared.most_held < 10 and len(shared.judged) > 390


def test_the_observe_stage_holds_no_more_than_its_cap(cluster):
    shared = cluster({0: list(range(2000))})
    for start in range(0, 2000, 100):
        events = [(0, at, at, None, None, None) for at in range(start, start + 100)]
        rows = pl.DataFrame(events, COLUMNS, orient="row").with_columns(place="ts")
        shared.write(*log.row_entries(rows, LAYOUT, held=True))
    shared.write(log.mark_entry(2000))
    assert shared.most_held <= 600 and shared.judged_places() == shared.times[0]


def test_two_workers_give_a_backlog_the_alerts_of_scan(deployment):
    events = [json.dumps(event, default=str).encode() for event in demo_events()]
    (deployment.folder / "events.jsonl").write_bytes(b"\n".join(events))
    deployment.configure(topics={"partitions": 5}, kafka={"session_seconds": 20}, log={"tick_seconds": 3})
    fast, slow = deployment.launch(), deployment.launch("--role", "describe")
    scanned = deployment.cli("scan", "events.jsonl").stdout.splitlines()
    wait_for(lambda: all(one.is_ready() for one in (fast, slow)) and fast.is_ready(), "both workers", 400)
    topic = deployment.settings.topics.events
    with slow.frozen():
        with fast.frozen(), client.sender(deployment.settings, [topic]) as sending:
            time.sleep(0.5)  # open fetches end, so that each worker finds the whole backlog as it wakes
            for event in events:  # the last partition stays empty
                author = json.loads(event).get("author", "")
                sending.send(topic, event, partition=zlib.crc32(author.encode()) % 4)
        time.sleep(1.5)
    deployment.settle()
    assert all(worker.metric("detector_records_total") for worker in (fast, slow))
    assert pl.concat(read_range(deployment.config, None, None))["ts"].is_sorted()
    assert sorted(alert["id"] for alert in deployment.alerts()) == sorted(
        json.loads(one)["id"] for one in scanned
    )
