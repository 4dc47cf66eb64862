"""The merge by time, the duplicate guard and the ticks."""

import random
import time

import polars as pl
import pytest

from detector.events.schema import Time
from detector.stream.merge import Merge
from detector.stream.order import drop_counted
from detector.stream.ticks import Ticks


@pytest.fixture(autouse=True)
def small_takes(monkeypatch):
    monkeypatch.setattr("detector.stream.merge.TAKE_ROWS", 50)


def rows(source, offsets, times=None):
    columns = {"source": source, "source_offset": offsets, "source_time": 0, "ts": times or offsets}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Int64)).with_columns(pl.col("ts").cast(Time))


def merged(partitions, chance):
    """Feed the partitions in pieces of random sizes, in a random order."""
    merge, fed, taken = Merge(), dict.fromkeys(partitions, 0), []
    while unfinished := [source for source, times in partitions.items() if fed[source] < len(times)]:
        taken.append(merge.take(unfinished))
        source = chance.choice(unfinished)
        offsets = list(range(fed[source], min(fed[source] + chance.randint(10, 60), len(partitions[source]))))
        merge.add(rows(source, offsets, [partitions[source][offset] for offset in offsets]))
        fed[source] += len(offsets)
    while waiting := merge.waiting():
        assert all(count + first == len(partitions[one]) for one, (count, first) in waiting.items())
        taken.append(merge.take([]))
    assert max(one.height for one in taken) <= 50
    out = pl.concat([one for one in taken if one.height]).with_columns(pl.col("ts").to_physical())
    for source, times in partitions.items():
        assert out.filter(source=source)["source_offset"].to_list() == list(range(len(times)))
    return out


@pytest.mark.parametrize("seed", range(10))
def test_ordered_partitions_merge_into_time_order(seed):
    chance = random.Random(seed)
    partitions = {n: sorted(chance.choices(range(1000), k=chance.randint(1, 300))) for n in range(4)}
    assert merged(partitions, chance)["ts"].is_sorted()


@pytest.mark.parametrize("seed", range(10))
def test_disordered_partitions_keep_their_own_order(seed):
    chance = random.Random(seed)
    assert merged({n: chance.choices(range(1000), k=200) for n in range(3)}, chance).height == 600


@pytest.mark.parametrize("stray", [1, 10**12])
@pytest.mark.parametrize("seed", range(10))
def test_a_stray_date_barely_disturbs_the_merge(seed, stray):
    chance = random.Random(seed)
    partitions = {n: list(range(1000, 1500)) for n in range(3)}
    partitions[1][chance.randrange(500)] = stray
    times = merged(partitions, chance).filter(pl.col("ts") != stray)["ts"]
    assert (times.cum_max() - times).max() <= 5


@pytest.mark.parametrize("seed", range(20))
def test_the_guard_counts_each_row_once_however_writers_interleave(seed):
    chance = random.Random(seed)
    log, written, writers = [], {1: 0, 2: 0}, [[1, 0], [2, 0]]
    while min(written.values()) < 200:
        if chance.random() < 0.2:  # a new writer starts at an offset that was delivered; the old one goes on
            source = chance.choice((1, 2))
            writers.append([source, chance.randint(0, written[source])])
        source, start = writer = chance.choice(writers)
        writer[1] += chance.randint(1, 30)
        log.append(rows(source, list(range(start, writer[1]))))
        written[source] = max(written[source], writer[1])
    counted = {}
    kept = pl.concat(
        drop_counted(batch, counted) for batch in pl.concat(log).iter_slices(chance.randint(1, 99))
    )
    for source, count in written.items():
        assert kept.filter(source=source)["source_offset"].to_list() == list(range(count))


def test_ticks_wait_for_history_and_backlogs_but_not_for_live_events(monkeypatch):
    clock = [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    ticks, nothing = Ticks(3), pl.DataFrame()
    live, old = rows(0, [0], [int(time.time() * 1000)]), rows(0, [0], [1])

    def due(batch, caught_up=True):
        clock[0] += 2
        return ticks.due(batch, caught_up)

    assert [due(old) for _ in range(4)] == [False] * 4
    assert [due(nothing) for _ in range(4)] == [False, True, False, True]
    assert [due(live, caught_up=False) for _ in range(4)] == [False] * 4
    assert [due(live) for _ in range(3)] == [True, False, True]
    assert [due(old) for _ in range(60)] == ([False] * 29 + [True]) * 2  # a site whose clock is behind
