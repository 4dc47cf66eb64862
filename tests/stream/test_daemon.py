"""The main job, on the real broker."""

import json
import urllib.error

import lz4.frame
import polars as pl
import pytest

from benchmarks.daemon_rig import wait_for
from detector.drill.traffic import demo_events
from detector.stream.history import read_range


def test_a_file_sent_through_one_partition_gives_the_alerts_of_scan(deployment):
    events = deployment.folder / "events.jsonl"
    events.write_text("".join(json.dumps(event, default=str) + "\n" for event in reversed(demo_events())))
    scanned = deployment.cli("scan", events).stdout.splitlines()
    assert {json.loads(line)["status"] for line in scanned} >= {"open", "updated"}
    deployment.configure(log={"tick_seconds": 3})
    assert "created" in deployment.cli("topics").stdout
    worker = deployment.start()
    assert deployment.cli("send", events).returncode == 0
    deployment.settle()
    assert deployment.cli("tail", "--no-follow").stdout.splitlines() == scanned
    assert worker.metric("detector_alerts_total") == len(scanned)
    assert worker.metric("detector_events_total") == len(demo_events())
    assert worker.stop() == 0


def test_outputs_pages_and_privacy(simple, comment):
    name = simple.settings.name
    simple.configure(topics={"scores": f"{name}-scores"}, warm_before="2020-01-01")
    worker = simple.start()
    history = simple.folder / "history.jsonl"
    history.write_text(json.dumps(comment(id="backfilled")))
    assert simple.cli("send", history, "--backfill").returncode == 0
    private = {"ip": "203.0.113.77", "device": "device-4711", "email": "someone@example.org"}
    live = comment(id="live", ts="2021-01-01T00:00:00Z", **private)
    simple.send([comment(id="old", ts="2019-01-01T00:00:00Z"), live, live, comment("maybe", "unsure")])
    simple.send([comment(id="future", ts="2999-01-01T00:00:00Z")])
    simple.drain()

    topics = simple.settings.topics
    first, future = simple.alerts()
    assert (first["event"], future["event"]) == ("live", "future")
    assert future["ts"] < "2999"
    assert simple.read(topics.alerts)[0].key == f"default/{first['case']}".encode()
    assert [alert["event"] for alert in simple.alerts(topics.shadow)] == ["unsure"]
    scores = {row["id"]: row["troll"] for row in simple.alerts(topics.scores)}
    assert scores["live"] >= 0.9 > scores["unsure"]
    in_2021 = pl.concat(read_range(simple.config, 1_600_000_000_000, 1_700_000_000_000))
    assert in_2021["id"].to_list() == ["live", "live"]
    assert pl.concat(read_range(simple.config, None, None)).height == 6

    assert worker.get("/healthz") == "ok\n"
    assert worker.metric("detector_rule_hits_total", rule="on_trial", mode="shadow") == 1
    assert worker.metric("detector_event_to_alert_seconds_count") == 6
    for page in ("/", "/table", "/router", "/graph"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            worker.get(page)

    metrics = worker.get("/metrics")
    assert worker.stop() == 0
    kept = [path.read_bytes() for path in (simple.folder / "snapshots").rglob("*.snapshot")]
    assert kept
    kept += [
        record.value for topic in (topics.log, topics.alerts, topics.scores) for record in simple.read(topic)
    ]
    kept += [lz4.frame.decompress(value) for value in kept if value.startswith(b"\x04\x22\x4d\x18")]
    assert any(b"by-live" in value and b"source_offset" in value for value in kept)
    everything = b"".join([*kept, worker.log().encode(), metrics.encode()])
    assert [one for one in [*private.values(), simple.settings.hash_key] if one.encode() in everything] == []


def test_split_roles_and_back_pressure(simple, comment):
    simple.configure(log={"max_lag": 3, "partitions": 2})
    describer = simple.start("--role", "describe")
    simple.send([comment(id=f"early-{site}", site=site) for site in "abcdef"])
    wait_for(lambda: describer.metric("detector_held_back"), "describing to be held back")
    length = len(simple.read(simple.settings.topics.log))
    simple.send([comment(id="late")])
    with pytest.raises(TimeoutError):
        simple.catch_up("describe", [simple.settings.topics.events], seconds=2)
    assert len(simple.read(simple.settings.topics.log)) == length

    observer = simple.start("--role", "observe")
    simple.drain()
    assert simple.accused() == [*(f"early-{site}" for site in "abcdef"), "late"]
    assert (describer.metric("detector_events_total"), observer.metric("detector_records_total")) == (0, 0)


def test_commands_name_what_is_missing(deployment):
    for command in ("run", "tail"):
        result = deployment.cli(command)
        assert result.returncode == 2
        assert "`detector topics` creates" in result.stderr
