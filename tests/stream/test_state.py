"""The log's records, and the state that they give."""

import os
from types import SimpleNamespace

import lz4.frame
import polars as pl
import pytest

from detector.errors import UserError
from detector.events import frame
from detector.state.limits import Limits
from detector.stream import log
from detector.stream.state import PartitionState

LAYOUT = log.Layout.of(1, b"key")


def records(*groups):
    entries = [entry for group in groups for entry in group]
    return [SimpleNamespace(topic="log", offset=at, **one._asdict()) for at, one in enumerate(entries)]


def rows(events, first=0, layout=LAYOUT, source=1, held=False):
    offsets = pl.Series(range(first, first + len(events)))
    origins = [offsets * 0 + source, offsets, offsets, offsets]
    named = [column.alias(name) for name, column in zip(log.SOURCE_COLUMNS, origins, strict=True)]
    return list(log.row_entries(log.describe_rows(frame(events), named), layout, held))


def rules(text, loaded_at, **more):
    return list(log.bundle_entries(log.Bundle("rules", {"rules.yaml": text.encode(), **more}, loaded_at)))


def accused(written, state=None):
    state = state or PartitionState(Limits())
    assert state.look_ahead(written)
    return [alert.event for alert in state.apply(written).outcome.alerts]


def test_rules_switch_at_their_offset_and_the_first_also_judge_what_came_before(comment, rules_for):
    def both(first):
        return rows([comment("boom", f"boom{first}"), comment("bang", f"bang{first}")], first)

    written = records(both(0), rules(rules_for("boom"), 1), both(2), rules(rules_for("bang"), 2), both(4))
    assert accused(written) == ["boom0", "boom2", "bang4"]


def test_a_worker_with_older_rules_cannot_bring_them_back(comment, rules_for):
    events = rows([comment("boom", "old"), comment("bang", "new")])
    assert accused(records(rules(rules_for("bang"), 20), rules(rules_for("boom"), 10), events)) == ["new"]


def test_large_bundles_and_batches_are_cut_into_records(comment, rules_for):
    bundle = rules(rules_for("boom"), 1, notes=os.urandom(2_000_000))
    batch = rows([comment(os.urandom(3000).hex()) for _ in range(300)] + [comment(id="last")])
    assert len(bundle) == 3 and len(batch) > 1
    assert max(len(entry.value) for entry in bundle + batch) <= log.RECORD_BYTES
    assert accused(records(bundle, batch)) == ["last"]


def test_rows_of_another_version_are_described_again(comment):
    (entry,) = rows([comment("A long enough sentence about the hotel's breakfast")])
    current = log.read_rows(entry.value, dict(entry.headers))
    older = current.drop("terms", "moderator").with_columns(skeleton=pl.lit(b"stale"))
    assert log.read_rows(
        lz4.frame.compress(older.write_ipc_stream(None).getvalue()), {"describe": b"0"}
    ).equals(current)


def test_stray_records_are_passed_over_and_newer_formats_refused(comment, rules_for):
    start = rules(rules_for("boom"), 1)
    assert accused(records(start, [log.Entry(b"oops", [])], rows([comment(id="a")]))) == ["a"]
    with pytest.raises(UserError, match="newer format"):
        accused(records(start, [log.Entry(b"", [("detector.format", b"2")])]))


def test_rows_hashed_with_another_key_are_refused(comment, rules_for):
    other = rows([comment()], 1, log.Layout.of(1, b"other"))
    with pytest.raises(UserError, match="another hash key"):
        accused(records(rules(rules_for("boom"), 1), rows([comment()]), other))


def test_a_restored_state_keeps_its_rules_and_its_guard(comment, rules_for):
    state, restored = PartitionState(Limits()), PartitionState(Limits())
    assert accused(records(rules(rules_for("boom"), 1), rows([comment(id="a")])), state) == ["a"]
    restored.load(dict(state.arrays()), state.offset)
    assert accused(records(rows([comment(id="same-offset"), comment(id="b")])), restored) == ["b"]


def test_held_rows_outlast_a_snapshot_and_are_judged_by_place(comment, rules_for):
    state, restored = PartitionState(Limits()), PartitionState(Limits())
    later = rows([comment(id="second"), comment(id="fourth")], 5, held=True)
    assert accused(records(rules(rules_for("boom"), 1), later, [log.mark_entry(4)]), state) == []
    restored.load(dict(state.arrays()), state.offset)
    first, third = (
        rows([comment(id="first")], 1, source=2, held=True),
        rows([comment(id="third")], 5, source=2),
    )
    assert accused(records(first, [log.mark_entry(5)]), restored) == ["first", "second"]
    assert accused(records(third, later), restored) == ["third", "fourth"]


def test_stored_rules_that_no_longer_compile_give_way_to_the_workers(comment, rules_for):
    stored = rules(rules_for("boom").replace("text =", "removed_signal ="), 1)
    state = PartitionState(Limits(), log.Bundle("rules", {"rules.yaml": rules_for("bang").encode()}, 0))
    assert accused(records(stored, rows([comment("bang", "a")])), state) == ["a"]
