"""Kill, freeze, add and remove real workers under load, then check that nothing was lost or doubled.

python -m benchmarks.chaos [--seed N] [--kills N] [--rate N]
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition

from benchmarks.daemon_replay import Audit, audit
from benchmarks.daemon_rig import DETECTOR, Broker, Deployment, Worker, wait_for
from detector.drill.traffic import organic
from detector.stream import client
from detector.stream.topics import admin_client

EVENTS_A_SECOND = 200
SESSION_SECONDS = 3
INPUT_PARTITIONS = 4
RULES = """
extends: defaults
counters:
  recent_posts: {{per: author, within: 1m}}
rules:
  - id: busy_account
    kind: troll
    when: recent_posts >= {limit}
    score: 0.7
    reason: "{{recent_posts}} posts within a minute"
    cooldown: {{per: author, for: 5s}}
    max_share: 0.5
"""


def traffic(seed: int) -> Iterator[bytes]:
    """Endless live events of every type on six sites, with campaigns and unreadable records among them.

    One site's clock is minutes behind, so its rows are held and merged like those of a backlog.
    """
    chance = random.Random(seed)
    posts = [event for event in organic(5000, seed) if event["type"] in ("review", "comment")]
    for round_number in range(sys.maxsize):
        site, events = f"site-{round_number % 6}", list[dict[str, Any]]()
        ts = int(time.time()) - 300 if site == "site-0" else None
        for number, post in enumerate(chance.sample(posts, 40)):
            events.append(post | {"id": f"{round_number}-{number}", "ts": ts})
        first, second, third = events[:3]
        events += [
            first | {"id": f"{round_number}-copy{n}", "author": f"shill-{chance.randrange(60)}"}
            for n in range(5)
        ]
        events += [
            {"type": "vote", "id": f"v{round_number}", "author": "voter", "ref": first["id"], "value": -1},
            {"type": "edit", "id": f"e{round_number}", "ref": second["id"], "text": first.get("text")},
            {"type": "delete", "id": f"d{round_number}", "ref": third["id"]},
        ]
        if round_number % 10 == 9:
            events.append(
                {"type": "erase", "id": f"x{round_number}", "author": f"shill-{chance.randrange(60)}"}
            )
            yield b"not an event"
        yield from (json.dumps(event | {"site": site}, default=str).encode() for event in events)


class Chaos:
    """Each public method is one kind of fault."""

    def __init__(
        self, deployment: Deployment, seed: int, program: Sequence[str], broker: Broker | None
    ) -> None:
        self._deployment, self._seed, self._program, self._broker = deployment, seed, program, broker
        self._chance = random.Random(seed)
        self._workers: list[Worker] = []
        self._rule_limit = 3

    def kill(self) -> None:
        # Most kills hit a worker at work; the others, one that is starting, joining or recovering.
        victim = self._at_work() if self._chance.random() < 0.8 else self._chance.choice(self._workers)
        time.sleep(self._chance.random())
        victim.kill()
        self._workers.remove(victim)
        self._fill(self._chance.choice((3, 4)))

    def freeze(self) -> None:
        self._fill(2)
        for worker in self._workers:
            worker.wait_ready()
        victim = self._at_work()
        with victim.frozen():
            time.sleep(SESSION_SECONDS + 2)
            self._at_work(besides=victim)

    def leave(self) -> None:
        leaver = self._at_work()
        self._fill(len(self._workers) + 1)
        self._workers.remove(leaver)
        if leaver.stop():
            raise RuntimeError(f"a worker failed on SIGTERM:\n{leaver.log()}")

    def repeat(self) -> None:
        """Set an input offset back, which is sure to do what a kill before a commit may."""
        self._at_work()
        while self._workers:
            self._workers.pop().stop()
        settings = self._deployment.settings
        start = {TopicPartition(settings.topics.events, 0): OffsetAndMetadata(0, "", -1)}
        with admin_client(settings) as admin:
            admin.alter_group_offsets(settings.group("describe"), start)
        self._fill(1)

    def reload(self) -> None:
        self._rule_limit += 1
        (self._deployment.folder / "rules" / "rules.yaml").write_text(RULES.format(limit=self._rule_limit))

    def damage(self) -> None:
        folder = self._deployment.folder / "snapshots"
        wait_for(lambda: list(folder.rglob("*.snapshot")), "a snapshot")
        while self._workers:
            self._workers.pop().kill()
        newest = max(folder.rglob("*.snapshot"))
        content = bytearray(newest.read_bytes())
        content[self._chance.randrange(len(content))] ^= 1
        newest.write_bytes(content)
        self._fill(2)
        wait_for(lambda: any("is damaged" in one.log() for one in self._workers), "the damage to be noticed")

    def restart_broker(self) -> None:
        assert self._broker
        for worker in self._workers:
            worker.wait_ready()  # one that cannot reach Kafka as it starts exits, as it should
        self._at_work()
        self._broker.stop()
        self._broker.start()

    def run(self, faults: Counter[str], rate: int = EVENTS_A_SECOND) -> Audit:
        deployment, finished = self._deployment, threading.Event()
        (deployment.folder / "rules").mkdir()
        self.reload()
        deployment.configure(
            rules="rules",
            kafka={"session_seconds": SESSION_SECONDS},
            topics={"partitions": INPUT_PARTITIONS},
            log={"partitions": 2, "tick_seconds": 1},
            snapshots={"every_seconds": 5},
        )
        self._fill(2)
        self._workers[0].wait_ready()
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(self._load, finished, rate)
            try:
                for number, fault in enumerate(self._chance.sample(list(faults.elements()), faults.total())):
                    print(f"{time.strftime('%X')} {number + 1}/{faults.total()} {fault}", file=sys.stderr)
                    getattr(self, fault)()
                self._at_work()
            finally:
                finished.set()
            loading.result()
        for worker in self._workers:
            worker.wait_ready()
        deployment.settle(900)
        for worker in self._workers:
            worker.stop()
        # A partition that changed hands late may lack a snapshot of its final state. This worker leaves one.
        self._workers.clear()
        self._fill(1)
        self._workers[0].wait_ready().stop()
        return audit(deployment)

    def _load(self, finished: threading.Event, rate: int) -> None:
        settings, began = self._deployment.settings, time.monotonic()
        with client.sender(settings, [settings.topics.events]) as sending:
            for number, value in enumerate(traffic(self._seed)):
                sending.send(settings.topics.events, value, partition=number % INPUT_PARTITIONS)
                if number % 10 == 0 and finished.wait(began + number / rate - time.monotonic()):
                    return

    def _fill(self, count: int) -> None:
        while len(self._workers) < count:
            self._workers.append(self._deployment.launch(program=self._program))

    def _at_work(self, besides: Worker | None = None) -> Worker:
        """A worker that has just been seen to observe events or, less often, to describe them."""
        seen: dict[Worker, float] = {}
        metric = self._chance.choice(("detector_events_total",) * 2 + ("detector_records_total",))

        def advancing() -> Worker | None:
            for worker in self._chance.sample(self._workers, len(self._workers)):
                with suppress(OSError):
                    if worker is not besides and worker.is_ready():
                        count = worker.metric(metric)
                        if count > seen.setdefault(worker, count):
                            return worker
            return None

        found = wait_for(advancing, "a worker to make progress", 400)
        assert found
        return found


def summary(result: Audit) -> str:
    events, alerts = result.events, result.alerts
    return (
        f"{events.total} events: {events.lost} lost, {events.doubled} doubled, {events.invented} invented; "
        f"{alerts.total} alerts: {alerts.lost} lost, {alerts.doubled} doubled, {alerts.invented} invented"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--rate", type=int, default=EVENTS_A_SECOND, help="events a second")
    options = parser.parse_args()
    faults = Counter(kill=options.kills, freeze=3, leave=4, reload=4, damage=1, repeat=1, restart_broker=1)
    with (
        tempfile.TemporaryDirectory(prefix="chaos-") as folder,
        Broker(Path(folder, "kafka")) as broker,
        Deployment(broker.address, Path(folder, "deployment")) as deployment,
    ):
        try:
            result = Chaos(deployment, options.seed, DETECTOR, broker).run(faults, options.rate)
        except Exception:
            print(*(worker.log() for worker in deployment.workers[-4:]), sep="\n", file=sys.stderr)
            raise
    print("Faults:", ", ".join(f"{count} {fault.replace('_', ' ')}" for fault, count in faults.items()))
    print(f"Repeats in the log, for the duplicate guard to drop: {result.repeats_in_log}")
    print(
        f"Snapshots that differ from an undisturbed pass: {result.snapshots_differing} of {result.snapshots}"
    )
    print(f"Cases whose alerts came out of order: {result.cases_out_of_order}")
    print(summary(result))
    return 0 if result.passed else 1


if __name__ == "__main__":
    sys.exit(main())
