"""How nearly a backlog spread over many partitions gives the alerts of the same events read in order."""

import json
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.daemon_common import bench, records_of, with_defaults
from benchmarks.inputs import corpora_option, print_table
from detector.stream import client

LAYOUTS = ((12, 1), (12, 2), (48, 4))
"""Input partitions, and workers."""


def alerts_of(broker: str, folder: Path, records: list[bytes], partitions: int, workers: int) -> list[Any]:
    with with_defaults(broker, folder) as deployment:
        deployment.configure(topics={"partitions": partitions}, kafka={"session_seconds": 60})
        started = [deployment.launch() for _ in range(workers)]
        for worker in started:
            worker.wait_ready()
        deployment.settle()
        topic = deployment.settings.topics.events
        with ExitStack() as stack:
            for worker in started:
                stack.enter_context(worker.frozen())
            with client.sender(deployment.settings, [topic]) as sending:
                for record in records:
                    author = json.loads(record).get("author", "")
                    sending.send(topic, record, partition=zlib.crc32(author.encode()) % partitions)
        deployment.settle(600)
        return deployment.alerts()


def accused(alerts: list[Any]) -> set[str]:
    return {post for alert in alerts for post in (alert["event"], *alert["related"]["events"])}


def main() -> None:
    corpora, rows = corpora_option(__doc__).parse_args().corpora, []
    streams = {"generated": records_of(None, "", 60_000)}
    if corpora:
        streams["reddit_politics"] = records_of(corpora, "reddit_politics", 0)
    with bench() as (broker, folder):
        for name, records in streams.items():
            ordered = alerts_of(broker, folder / name, records, 1, 1)
            for partitions, workers in LAYOUTS:
                merged = alerts_of(broker, folder / f"{name}-{workers}", records, partitions, workers)
                same = {alert["id"] for alert in ordered} & {alert["id"] for alert in merged}
                wanted, got = accused(ordered), accused(merged)
                posts = f"{len(wanted & got)} of {len(wanted)}", str(len(got - wanted))
                rows.append((name, str(partitions), str(workers), f"{len(same)} of {len(ordered)}", *posts))
    header = (
        "Backlog",
        "Partitions",
        "Workers",
        "Same alerts",
        "Same posts accused",
        "Others accused",
    )
    print_table(header, rows)


if __name__ == "__main__":
    main()
