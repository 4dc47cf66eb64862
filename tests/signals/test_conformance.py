"""What every registered family must do. A failure names the signal or the store."""

from random import Random

import msgspec
import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load, save

from detector import engine as engine_module
from detector.arrays.hashing import keys_of
from detector.describe import describe
from detector.drill.traffic import START, organic
from detector.engine import Engine
from detector.errors import UserError
from detector.events import frame
from detector.registry import FAMILIES, SIGNALS
from detector.state.limits import Limits
from detector.state.rows import DAY
from tests.signals.streams import (
    TEXT,
    assert_same_outcome,
    assert_same_signals,
    assert_same_state,
    post,
    prose,
    run,
    unruly,
)

CAPS = [field.name for field in msgspec.structs.fields(Limits) if isinstance(field.default, int)]
TIGHT = Limits(**{name: 60 for name in CAPS if not name.endswith("days")})
BOTH_LIMITS = pytest.mark.parametrize("limits", [Limits(), TIGHT], ids=["default", "tight"])


@pytest.fixture(autouse=True)
def frequent_sweeps(monkeypatch):
    monkeypatch.setattr(engine_module, "BATCH_ROWS", 512)
    monkeypatch.setattr(engine_module, "SWEEP_EVERY", 512)


@pytest.fixture(scope="module")
def stream():
    return describe(frame(unruly(1)))


@BOTH_LIMITS
@pytest.mark.parametrize("seed", [1, 2])
def test_batch_cuts_change_nothing(stream, limits, seed):
    random, whole, cut = Random(seed), Engine(limits=limits), Engine(limits=limits)
    one_by_one = random.randrange(len(stream) - 60)
    cuts = [*random.sample(range(len(stream)), 60), *range(one_by_one, one_by_one + 60)]
    expected = run(stream, whole)
    assert expected.alerts
    assert_same_outcome(expected, run(stream, cut, cuts))
    assert_same_state(whole, cut)


def test_describing_does_not_depend_on_neighbours(stream):
    events = frame(unruly(1))
    assert pl.concat([describe(part) for part in events.iter_slices(37)]).equals(stream)


@pytest.mark.parametrize("end", [700, 2222])
def test_later_events_change_no_earlier_signal(stream, end):
    early = run(stream[:end]).scores
    assert_same_signals(early, run(stream).scores[: len(early)])


def test_no_evidence_crosses_sites(stream):
    # The other site has the same ids, accounts and texts, a year later.
    other = [event | {"ts": event["ts"] and event["ts"] + 365 * DAY} for event in unruly(2, "other")]
    both = pl.concat([part.with_row_index("turn") for part in (describe(frame(other)), stream)])
    mixed = run(both.sort("turn", maintain_order=True).drop("turn"))
    mixed.scores = mixed.scores.filter(site="default")
    mixed.alerts = [alert for alert in mixed.alerts if alert.site == "default"]
    assert_same_outcome(run(stream), mixed)


def test_a_repeat_counts_once():
    events = organic(600)
    random, repeated = Random(1), []
    for at, event in enumerate(events):
        repeated += [event, *random.choices(events[max(at - 50, 0) : at + 1], k=at % 3)]
    assert_same_outcome(run(events), run(repeated))


def test_the_hash_key_changes_nothing(stream):
    rehashed = stream.with_columns(pl.col("ip", "device", "email").str.reverse())
    assert_same_outcome(run(stream), run(rehashed))


@BOTH_LIMITS
def test_a_restored_engine_goes_on_exactly(stream, limits):
    steady, engine = Engine(limits=limits), Engine(limits=limits)
    outcome = run(stream[:0], engine, finish=False)
    for part in stream.iter_slices(777):
        snapshot, engine = save(engine.dump()), Engine(limits=limits)
        engine.load(load(snapshot))
        outcome.extend(run(part, engine, finish=False))
    outcome.extend(engine.finish())
    assert_same_outcome(run(stream, steady), outcome)
    assert_same_state(steady, engine)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_family_that_a_snapshot_lacks_starts_cold(stream, family):
    old, new = Engine(), Engine()
    run(stream[:1500], old, finish=False)
    new.load({name: array for name, array in old.dump().items() if not name.startswith(f"{family.name}.")})
    assert len(run(stream[1500:], new).scores) == len(run(stream[1500:], old).scores)


def test_state_from_a_later_release_is_refused():
    with pytest.raises(UserError, match="version 99 of the authors state"):
        Engine().load(Engine().dump() | {"authors.version": np.array([99])})


def test_every_store_expires():
    engine = Engine()
    run(organic(1500), engine)
    used = {usage.store for usage in engine.usage() if usage.entries > 20}
    assert len(used) > 10
    years_later = START + 4000 * DAY
    run(
        [{"type": "account", "id": str(n), "ts": years_later + n, "author": "one"} for n in range(600)],
        engine,
    )
    # The index gives up its entries when it next needs room, or is saved.
    restored = Engine()
    restored.load(engine.dump())
    left = {usage.store for usage in restored.usage() if usage.entries > 20}
    assert left == {"ledger.ids"}


FLOODS = {
    "text": lambda n: {"text": TEXT},
    "account": lambda n: {"author": "one", "target": f"t{n}", "text": prose(n)},
    "target": lambda n: {"type": "review", "target": "one", "rating": 1, "text": prose(n), "device": "one"},
    "sites": lambda n: {"site": f"s{n}", "target": "t", "text": prose(n), "ip": "192.0.2.1"},
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_stays_under_every_cap(flood):
    engine, sizes = Engine(limits=TIGHT), []
    for start in (0, 1536, 3072):
        run(
            [post(n, hours=n / 100) | FLOODS[flood](n) for n in range(start, start + 1536)],
            engine,
            finish=False,
        )
        sizes.append(sum(array.nbytes for array in engine.dump().values()))
    engine.load(engine.dump())
    assert [usage for usage in engine.usage() if usage.entries > usage.cap] == []
    assert any(usage.evicted for usage in engine.usage())
    assert sizes[2] <= 1.1 * sizes[1]


def test_erasure_leaves_no_trace_of_an_account():
    events = organic(1500)
    threads = [event for event in events if event["type"] == "comment"][-60:]
    own = [
        thread
        | {"id": f"own-{n}", "author": "to-be-forgotten", "author_name": "Forget Me"}
        | {"parent": thread["id"]}
        | {"text": f"{prose(n, 6)} Zyzzogeton quokka.", "device": "own phone", "ip": "192.0.2.9"}
        for n, thread in enumerate(threads)
    ]
    site = keys_of(pl.Series(["default"]))
    key = keys_of(pl.Series(["to-be-forgotten"]), site)
    device = keys_of(frame(own[:1])["device"], site)
    traces = [b"to-be-forgotten", b"Forget Me", b"own-59", b"zyzzogeton", key.tobytes(), device.tobytes()]

    def found(engine):
        return {
            (name, trace)
            for name, array in engine.dump().items()
            for trace in traces
            if trace in array.tobytes()
        }

    engine = Engine()
    run(events + own, engine, finish=False)
    assert len({trace for _, trace in found(engine)}) >= 5
    run(
        [{"type": "erase", "id": "e", "ts": events[-1]["ts"], "author": "to-be-forgotten"}],
        engine,
        finish=False,
    )
    # What stays is the hash that recognises a replay.
    assert found(engine) == {("ledger.erasures.nodes", key.tobytes())}
    replayed = [event | {"id": f"again-{event['id']}"} for event in own]
    assert len(run(own + replayed, engine).scores) == 0
    assert found(engine) == {("ledger.erasures.nodes", key.tobytes())}


def test_empty_and_huge_input():
    engine = Engine()
    assert run([], engine).alerts == []
    assert engine.process(frame([])).alerts == []
    texts = [
        "",
        " ",
        "a" * 90_000,
        "😀" * 20_000,
        "e" + "\u0301" * 30_000,
        prose(1, 900)[:90_000],
        "好" * 25_000,
    ]
    events = [{"type": "article", "id": "a", "text": texts[5]}]
    events += [post(n, "one", text=text, target="a", parent=f"p{n - 1}") for n, text in enumerate(texts * 3)]
    scores = run([*events, {"type": "review", "id": "bare"}], engine).scores
    assert len(scores) == len(events)
    numbers = [name for name, signal in SIGNALS.items() if signal.type == "number"]
    assert [name for name in numbers if not scores[name].drop_nulls().is_finite().all()] == []


def test_a_missing_input_gives_null():
    scores = run([{"type": "comment", "id": "bare"}]).scores
    known = [name for name in SIGNALS if scores[name][0] is not None]
    assert [name for name in known if name not in ("fake_review", "troll", "sockpuppet")] == []


def test_every_reason_can_be_written():
    for signal in SIGNALS.values():
        example = {"count": 3, "number": 0.5, "flag": True, "text": "example"}[signal.type]
        assert signal.reason.format(value=example)


def test_a_forum_keeps_nothing_about_reviews_or_missing_articles():
    engine = Engine()
    run([post(n, target=f"t{n}", text=prose(n)) for n in range(300)], engine)
    entries = {usage.store: usage.entries for usage in engine.usage()}
    assert entries["articles.threads"] == 300
    assert (
        entries["articles.articles"] == entries["groups.reviews"] == entries["targets.low_trail.steps"] == 0
    )
