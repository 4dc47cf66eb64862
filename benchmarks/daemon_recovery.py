"""Recovery and the cost of snapshots, with a million comments by 200,000 accounts in the state."""

import argparse
import json
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.daemon_common import bench, with_defaults
from benchmarks.daemon_latency import RATE, RULES, live_events, measure
from benchmarks.daemon_rig import Deployment, Worker, wait_for
from benchmarks.inputs import print_table
from detector.stream.keeper import SNAPSHOT_ROWS

LIVE_SECONDS = 180
FIRST_TIME = int(time.time()) - 20 * 86_400
"""Recent, so that live events expire nothing."""


def comments(start: int, count: int, accounts: int) -> Iterator[bytes]:
    """Unlike each other, of about 280 characters, and close enough in time for all to be remembered."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlucmwfgyp", k=chance.randint(2, 8))) for _ in range(20_000)]
    chance.seed(start + 1)
    for number in range(start, start + count):
        event = {
            "type": "comment",
            "id": f"c{number}",
            "ts": FIRST_TIME + number,
            "target": f"t{number // 100}",
        }
        event |= {"author": f"u{chance.randrange(accounts)}", "text": " ".join(chance.choices(words, k=47))}
        yield json.dumps(event).encode()


def megabytes(path: Path, name: str) -> float:
    fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
    return int(fields[name].split()[0]) * 1024 / 1e6


def memory(worker: Worker) -> list[str]:
    """Resident megabytes now, and at their peak."""
    status = Path("/proc", str(worker.process.pid), "status")
    return [f"{megabytes(status, name):,.0f}" for name in ("VmRSS", "VmHWM")]


def snapshots_during(worker: Worker, job: Callable[[], object]) -> list[str]:
    """Their number, pause and length, and the peak of memory. It is the machine's, to include the fork's."""

    def totals() -> list[float]:
        steps = ("count", "dump"), ("sum", "dump"), ("count", "snapshot"), ("sum", "snapshot")
        return [worker.metric(f"detector_stage_seconds_{what}", stage=stage) for what, stage in steps]

    before, used = totals(), list[float]()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not running.done():
            used.append(megabytes(Path("/proc/meminfo"), "AnonPages"))
            time.sleep(0.05)
        running.result()
    begun, paused, written, writing = np.subtract(totals(), before)
    pause, length = paused / begun * 1000, writing / written
    return [f"{begun:.0f}", f"{pause:.0f}", f"{length:.1f}", f"{max(used) - used[0]:,.0f}"]


def under_load(deployment: Deployment, worker: Worker, backlog: Iterator[bytes]) -> None:
    """What snapshots of the full state cost a backlog, and live events."""

    def work_off() -> None:
        deployment.send(backlog)
        deployment.drain(1800)
        wait_for(lambda: worker.metric("detector_snapshot_bytes"), "a snapshot")

    rows = [("A backlog", *snapshots_during(worker, work_off))]
    worker.stop()
    (rules := deployment.folder / "rules").mkdir()
    (rules / "rules.yaml").write_text(RULES)
    live = deployment.start("--rules", rules, DETECTOR_SNAPSHOTS_EVERY_SECONDS=str(LIVE_SECONDS // 3))
    events, waits = live_events(0, flooded=False, seconds=LIVE_SECONDS), list[float]()
    costs = snapshots_during(live, lambda: waits.extend(measure(deployment, events, 0)))
    rows.append((f"{RATE:,} events a second for {LIVE_SECONDS} s", *costs))
    print_table(("Snapshots during", "Taken", "Pause ms", "Written in s", "Peak growth MB"), rows)
    median, high, most = np.percentile(waits, (50, 99, 100))
    print(f"\nEvent to alert meanwhile: median {median:.0f} ms, p99 {high:.0f} ms, at most {most:.0f} ms.")


def restart(deployment: Deployment, after: str, rows: list[tuple[str, ...]]) -> Worker:
    began = time.monotonic()
    worker = deployment.start()
    ready = time.monotonic() - began
    recovery = max(sample.value for sample in worker.samples("detector_recovery_seconds"))
    rows.append((after, f"{recovery:.1f}", f"{ready:.1f}", *memory(worker)))
    return worker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comments", type=int, default=1_000_000)
    count, rows = parser.parse_args().comments, list[tuple[str, ...]]()
    with bench() as (broker, folder), with_defaults(broker, folder / "daemon") as deployment:
        # A killed worker keeps its partitions for a session, which is a setting, not the cost of recovery.
        deployment.configure(kafka={"session_seconds": 6})
        worker = deployment.start()
        deployment.send(comments(0, count, count // 5))
        deployment.drain(1800)
        began = time.monotonic()
        worker.stop()
        stopping = time.monotonic() - began
        size = max(path.stat().st_size for path in deployment.folder.rglob("*.snapshot"))
        worker = restart(deployment, "SIGTERM", rows)

        # The most that the default interval between snapshots leaves to replay at this rate.
        replayed = min(int(deployment.settings.snapshots.every_seconds) * RATE, count * 3 // 10)
        deployment.send(comments(count, replayed, count // 5))
        wait_for(lambda: worker.metric("detector_events_total") == replayed, "the events", 1800)
        deployment.drain()
        if worker.metric("detector_stage_seconds_count", stage="dump"):
            raise RuntimeError("a snapshot came between, so there would be less to replay than stated")
        worker.kill()
        worker = restart(deployment, f"kill -9, {replayed:,} events past the snapshot", rows)
        header = (
            f"{count:,} comments, after",
            "Recovery s",
            "From launch to ready s",
            "Resident MB",
            "Peak MB",
        )
        print_table(header, rows)
        print(
            f"\nThe snapshot takes {size / 1e6:,.0f} MB. SIGTERM, with that snapshot, takes {stopping:.1f} s."
        )
        under_load(deployment, worker, comments(count + replayed, SNAPSHOT_ROWS, count // 5))


if __name__ == "__main__":
    main()
