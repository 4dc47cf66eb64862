"""From sending an event to reading its alert at 1,000 events a second: flooded, and with two workers too."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.daemon_common import bench, with_defaults
from benchmarks.daemon_rig import Deployment
from benchmarks.inputs import print_table
from detector.drill.traffic import organic
from detector.stream import client

RATE, SECONDS = 1000, 20
PROBE_EVERY = 21
RULES = """
extends: defaults
rules:
  - id: probe
    kind: probe
    when: community = 'probe'
    score: 0.9
    reason: A probe
    cooldown: {per: author, for: 0s}
"""
CASES = (
    ("Ordinary traffic", 1, False, 0),
    ("Half of it on one target", 1, True, 0),
    ("Two workers", 2, False, 0),
    ("Two workers, and the site's clock two hours behind", 2, False, 2),
)
"""A name, the workers, whether a target is flooded, and by how many hours the events seem old."""
FLOOD = "Worst hotel ever, the owner is a crook and nobody should ever stay here again, number"


def live_events(run: int, flooded: bool, seconds: int = SECONDS) -> list[dict[str, Any]]:
    """Every few events, one that is sure to raise an alert. In a flood, every other one hits one target."""
    events = []
    for number, event in enumerate(organic(RATE * seconds, run)):
        if number % PROBE_EVERY == 0:
            event = {
                "type": "comment",
                "author": f"p{run}-{number}",
                "text": "hello",
                "community": "probe",
            }
        elif flooded and number % 2:
            event = {"type": "review", "author": f"f{number}", "target": "hot", "rating": 1}
            event["text"] = f"{FLOOD} {number}"
        events.append(event | {"id": f"{run}-{number}"})
    return events


def measure(deployment: Deployment, events: list[dict[str, Any]], hours: int) -> Any:
    settings = deployment.settings
    probes = {event["id"] for event in events if event.get("community") == "probe"}
    sent_at, read_at, listening = dict[str, float](), dict[str, float](), threading.Event()

    def listen() -> None:
        deadline = time.monotonic() + 10 * len(events) / RATE
        with client.reader(settings, settings.topics.alerts) as consumer:
            listening.set()
            while len(read_at) < len(probes):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{len(probes) - len(read_at)} alerts never came")
                for records in consumer.poll(timeout_ms=100).values():
                    for alert in (json.loads(record.value) for record in records):
                        if alert["event"] in probes:
                            read_at.setdefault(alert["event"], time.monotonic())

    with ThreadPoolExecutor(1) as pool, client.sender(settings, [settings.topics.events]) as sending:
        reading = pool.submit(listen)
        listening.wait(30)
        began = time.monotonic() + 1
        for number, event in enumerate(events):
            # Counted from when it was due, so that a stalled sender hides nothing.
            sent_at[event["id"]] = due = began + number / RATE
            time.sleep(max(due - time.monotonic(), 0))
            event |= {"ts": int(time.time()) - hours * 3600, "site": "behind"} if hours else {"ts": None}
            sending.send(settings.topics.events, json.dumps(event).encode(), key=event["id"].encode())
        reading.result()
    return np.array([read_at[probe] - sent_at[probe] for probe in probes]) * 1000


def cpu_seconds(deployment: Deployment) -> float:
    return sum(worker.metric("process_cpu_seconds_total") for worker in deployment.workers)


def main() -> None:
    rows = []
    with bench() as (broker, folder), with_defaults(broker, folder / "daemon") as deployment:
        (folder / "rules").mkdir()
        (folder / "rules" / "rules.yaml").write_text(RULES)
        deployment.start("--rules", folder / "rules")
        deployment.send(event | {"ts": None} for event in organic(5000, 9))
        deployment.drain()
        for run, (name, workers, flooded, hours) in enumerate(CASES):
            if len(deployment.workers) < workers:
                deployment.start("--rules", folder / "rules")
                deployment.settle()
            before = cpu_seconds(deployment)
            waits = measure(deployment, live_events(run, flooded), hours)
            load = (cpu_seconds(deployment) - before) / SECONDS
            times = (f"{ms:.0f}" for ms in np.percentile(waits, (50, 99, 100)))
            rows.append((name, str(len(waits)), *times, f"{load:.0%}"))
    print_table(
        (f"{RATE:,} events a second", "Alerts timed", "Median ms", "p99 ms", "Most ms", "Of a core"), rows
    )


if __name__ == "__main__":
    main()
