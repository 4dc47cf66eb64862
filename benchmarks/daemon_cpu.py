"""CPU per event of the daemon: against a Faust agent that only counts, on each wire format, and idle."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.daemon_common import bench, records_of, with_defaults
from benchmarks.daemon_inputs import Case, cases, produce
from benchmarks.daemon_rig import Deployment, Worker, wait_for
from benchmarks.inputs import corpora_option, print_table
from detector.events.schema import POST_TYPES
from detector.stream.topics import admin_client
from tests.events.registry_server import RegistryServer

CPU, POSTS = "process_cpu_seconds_total", "detector_posts_total"
CASE_EVENTS, FIRST_EVENTS = 15_000, 200
IDLE_SECONDS = 15
TRICKLE_SECONDS, TRICKLE_RATES = 8, (5, 1000)


def counting_agent(deployment: Deployment, broker: str, count: int) -> float:
    script = Path(__file__).with_name("daemon_counting_agent.py")
    command = [sys.executable, str(script), broker, deployment.settings.topics.events, str(count)]
    result = subprocess.run(command, cwd=deployment.folder, stdout=subprocess.PIPE, check=True, timeout=900)
    return float(result.stdout.split()[-1])


def against_agent(broker: str, folder: Path, records: list[bytes]) -> None:
    with with_defaults(broker, folder) as deployment:
        worker = deployment.start()
        # Stopped while the topic fills, so that both sides work off the same backlog.
        before = worker.metric(CPU)
        with worker.frozen():
            deployment.send(records)
        deployment.drain(600)
        daemon = worker.metric(CPU) - before
        deployment.settle()
        before, began = worker.metric(CPU), time.monotonic()
        time.sleep(IDLE_SECONDS)
        idle = (worker.metric(CPU) - before) / (time.monotonic() - began)
        worker.kill()
        agent = counting_agent(deployment, broker, len(records))
    print_table(
        (f"{len(records):,} events", "CPU µs per event", "Of the agent's"),
        [
            (who, f"{seconds / len(records) * 1e6:.0f}", f"{seconds / agent:.2f}")
            for who, seconds in (("The daemon, both stages", daemon), ("A Faust agent that counts", agent))
        ],
    )
    print(f"\nIdle, the daemon takes {idle:.1%} of a core.")


def backlog(worker: Worker, broker: str, case: Case) -> tuple[str, ...]:
    def judge(records: list[Any]) -> float:
        before, total = worker.metric(CPU), worker.metric(POSTS) + len(records)
        with worker.frozen():
            produce(broker, case.settings["topic"], records, case.producer)
        wait_for(lambda: worker.metric(POSTS) == total, f"{case.name} to be judged")
        return (worker.metric(CPU) - before) / len(records)

    judge(case.records[:FIRST_EVENTS])  # loads the format's libraries
    return case.name, f"{judge(case.records[FIRST_EVENTS:]) * 1e6:.0f}"


def trickles(
    deployment: Deployment, worker: Worker, broker: str, posts: list[Any]
) -> Iterator[tuple[str, ...]]:
    for rate in TRICKLE_RATES:
        events = [post | {"ts": None, "site": f"live-{rate}"} for post in posts[: rate * TRICKLE_SECONDS]]
        records = [(json.dumps(event).encode(), None) for event in events]
        before = worker.metric(CPU)
        produce(broker, deployment.settings.topics.events, records, {"linger.ms": 0}, rate)
        spent = worker.metric(CPU) - before
        yield f"{rate:,}", f"{spent / len(records) * 1e6:,.0f}", f"{spent / TRICKLE_SECONDS:.0%}"


def each_input(broker: str, folder: Path, records: list[bytes]) -> None:
    posts = [event for event in map(json.loads, records) if event["type"] in POST_TYPES][:CASE_EVENTS]
    with RegistryServer() as registry, with_defaults(broker, folder) as deployment:
        made = list(cases(posts, deployment, registry))
        deployment.configure(inputs=[case.settings for case in made], snapshots={"every_seconds": 3600})
        with admin_client(deployment.settings) as admin:
            names = [case.settings["topic"] for case in made]
            admin.create_topics({name: {"num_partitions": 1} for name in names}, wait_for_metadata=True)
            worker = deployment.start(no_proxy="127.0.0.1")
            header = f"A backlog of {len(posts):,} posts", "CPU µs per event"
            print_table(header, (backlog(worker, broker, case) for case in made))
            header = "Live, events a second", "CPU µs per event", "Of a core"
            print_table(header, trickles(deployment, worker, broker, posts))
            admin.delete_topics(names)


def main() -> None:
    corpora = corpora_option(__doc__).parse_args().corpora
    records = records_of(corpora, "reddit_politics", 100_000)
    with bench() as (broker, folder):
        against_agent(broker, folder / "agent", records)
        each_input(broker, folder / "inputs", records)


if __name__ == "__main__":
    main()
