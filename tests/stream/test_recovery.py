"""Crashes, freezes, and the changes that a deployment has to refuse."""

import shutil
import sys
from collections import Counter

from kafka import TopicPartition

from benchmarks.chaos import Chaos, summary
from benchmarks.daemon_rig import DETECTOR, wait_for
from detector.stream.topics import admin_client

UNGUARDED = (
    "import detector.cli, detector.stream.order as order;"
    "order.drop_counted = lambda rows, counted: rows;"
    "detector.cli.main()"
)


def test_chaos_loses_and_doubles_nothing(deployment):
    result = Chaos(deployment, 1, DETECTOR, None).run(
        Counter(kill=3, freeze=1, leave=1, reload=1, damage=1, repeat=1), 60
    )
    assert result.passed, result
    assert result.repeats_in_log and result.snapshots
    assert summary(result).count("0 lost, 0 doubled, 0 invented") == 2


def test_chaos_fails_without_the_duplicate_guard(deployment):
    result = Chaos(deployment, 1, (sys.executable, "-c", UNGUARDED), None).run(Counter(repeat=1), 60)
    assert not result.passed
    assert result.events.doubled == result.repeats_in_log > 0


def test_a_frozen_owner_that_wakes_up_cannot_publish(simple, comment):
    simple.configure(kafka={"session_seconds": 3})
    simple.launch("--role", "describe")
    frozen = simple.start("--role", "observe")
    simple.send([comment(id="before")])
    simple.drain()
    with frozen.frozen():
        simple.send([comment(id="during")])
        successor = simple.start("--role", "observe")
        simple.drain()
    wait_for(lambda: frozen.log().count("Observing partitions") > 1, "the woken worker to join again")
    simple.send([comment(id="after")])
    simple.drain()
    assert simple.accused() == ["after", "before", "during"]
    assert successor.metric("detector_alerts_total") >= 1


def test_changes_that_would_spoil_the_state_are_refused_with_the_remedy(simple, comment):
    def refusal(**environment):
        result = simple.cli("run", **environment)
        assert result.returncode == 2
        return result.stderr

    worker = simple.start()
    simple.send([comment(id="a")])
    simple.drain()
    assert worker.stop() == 0
    assert "Restore that key" in refusal(DETECTOR_HASH_KEY="another key, long enough")
    assert "set log.partitions to 1" in refusal(DETECTOR_LOG_PARTITIONS="2")
    log = simple.settings.topics.log
    with admin_client(simple.settings) as admin:
        admin.create_partitions({log: 2})
        assert "started with log.partitions=1" in refusal(
            DETECTOR_LOG_PARTITIONS="2", DETECTOR_ROLE="describe"
        )
        admin.delete_records({TopicPartition(log, 0): 3})

    shutil.rmtree(simple.folder / "snapshots")
    assert "no longer reaches back" in refusal()
    simple.start("--accept-gap")
    simple.send([comment(id="b")])
    wait_for(lambda: "b" in simple.accused(), "an alert after the gap")
    assert simple.accused() == ["a", "b"]
