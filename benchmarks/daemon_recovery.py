"""How soon a worker is ready again with a million comments by 200,000 accounts in its state."""

import argparse
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.daemon_common import bench, with_defaults
from benchmarks.daemon_rig import Deployment, Worker, wait_for
from benchmarks.inputs import print_table

EVENTS_A_SECOND = 1000


def comments(start: int, count: int, accounts: int) -> Iterator[bytes]:
    """Unlike each other, of about 280 characters, and close enough in time for all to be remembered."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlucmwfgyp", k=chance.randint(2, 8))) for _ in range(20_000)]
    chance.seed(start + 1)
    for number in range(start, start + count):
        event = {
            "type": "comment",
            "id": f"c{number}",
            "ts": 1_700_000_000 + number,
            "target": f"t{number // 100}",
        }
        event |= {"author": f"u{chance.randrange(accounts)}", "text": " ".join(chance.choices(words, k=47))}
        yield json.dumps(event).encode()


def memory(worker: Worker) -> list[str]:
    """Resident megabytes now, and at their peak since the last call."""
    process = Path("/proc", str(worker.process.pid))
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    (process / "clear_refs").write_text("5")
    return [f"{int(status[name].split()[0]) * 1024 / 1e6:,.0f}" for name in ("VmRSS", "VmHWM")]


def idle_snapshot(deployment: Deployment) -> str:
    """What one snapshot costs a worker that is doing nothing else."""
    worker = deployment.start(DETECTOR_SNAPSHOTS_EVERY_SECONDS="1")
    memory(worker)
    deployment.send(comments(-1, 1, 1))
    wait_for(lambda: worker.metric("detector_snapshot_bytes"), "a snapshot")
    pause, (resident, peak) = worker.metric("detector_stage_seconds_sum", stage="dump"), memory(worker)
    worker.stop()
    return f"One pauses its partition for {pause:.1f} s; memory peaks at {peak} MB from {resident} MB."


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
        snapshot_cost = idle_snapshot(deployment)
        worker = restart(deployment, "SIGTERM", rows)

        # The most that the default interval between snapshots leaves to replay at this rate.
        replayed = min(int(deployment.settings.snapshots.every_seconds) * EVENTS_A_SECOND, count * 3 // 10)
        deployment.send(comments(count, replayed, count // 5))
        wait_for(lambda: worker.metric("detector_events_total") == replayed, "the events", 1800)
        deployment.drain()
        if worker.metric("detector_stage_seconds_count", stage="dump"):
            raise RuntimeError("a snapshot came between, so there would be less to replay than stated")
        worker.kill()
        restart(deployment, f"kill -9, {replayed:,} events past the snapshot", rows)
    print_table(
        (f"{count:,} comments, after", "Recovery s", "From launch to ready s", "Resident MB", "Peak MB"), rows
    )
    print(f"\nThe snapshot takes {size / 1e6:,.0f} MB. SIGTERM, with that snapshot, takes {stopping:.1f} s.")
    print(snapshot_cost)


if __name__ == "__main__":
    main()
