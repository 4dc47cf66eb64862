"""A real broker and real workers in subprocesses, for the tests and the benchmarks."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from kafka import TopicPartition
from kafka.admin import OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from detector.stream import client, topics
from detector.stream.settings import Role, Settings, load_settings

BROKER_SCRIPT = Path(__file__).parent.parent / "scripts" / "kafka"
DETECTOR = (sys.executable, "-m", "detector")


def wait_for[T](condition: Callable[[], T], what: str, seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.2)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Broker:
    def __init__(self, data: Path, *options: str) -> None:
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self._command = [sys.executable, str(BROKER_SCRIPT), f"--data={data}", f"--port={port}", *options]

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        with self._process.stdout as output:
            if not output.readline():
                raise RuntimeError("the broker did not start")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def __enter__(self) -> Broker:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


@contextlib.contextmanager
def any_broker(data: Path) -> Iterator[str]:
    """The address in DETECTOR_TEST_BROKER, or else of a broker that runs for as long as the block."""
    if address := os.environ.get("DETECTOR_TEST_BROKER"):
        yield address
    else:
        with Broker(data) as broker:
            yield broker.address


class Worker:
    def __init__(self, command: list[str], environment: dict[str, str], folder: Path) -> None:
        port = free_port()
        self.url, self._log = f"http://127.0.0.1:{port}", folder / f"worker-{port}.log"
        with self._log.open("w") as output:
            environment = environment | {"DETECTOR_HTTP_PORT": str(port)}
            self.process = subprocess.Popen(
                command, env=environment, cwd=folder, stdout=output, stderr=output
            )

    def log(self) -> str:
        return self._log.read_text()

    def get(self, path: str) -> str:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            self.url + path, timeout=20
        ) as page:
            return str(page.read().decode())

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the worker ended with status {self.process.returncode}:\n{self.log()}")
        with contextlib.suppress(OSError):
            return bool(self.get("/readyz"))
        return False

    def wait_ready(self) -> Worker:
        wait_for(self.is_ready, f"the worker that logs to {self._log}", 400)
        return self

    def samples(self, name: str, **labels: str) -> list[Any]:
        families = text_string_to_metric_families(self.get("/metrics"))
        found = [sample for family in families for sample in family.samples if sample.name == name]
        return [sample for sample in found if labels.items() <= sample.labels.items()]

    def metric(self, name: str, **labels: str) -> float:
        """The sum over the series that have these labels."""
        return float(sum(sample.value for sample in self.samples(name, **labels)))

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def stop(self) -> int:
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        return self.process.wait(60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Deployment:
    """Topics, groups and snapshots under a name of their own. Leaving the block ends and removes them."""

    def __init__(self, broker: str, folder: Path) -> None:
        self.folder, self.config = folder, folder / "detector.yaml"
        self.workers: list[Worker] = []
        self._values: dict[str, Any] = {}
        self._created = False
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(
            name=f"t{uuid.uuid4().hex[:8]}",
            hash_key=uuid.uuid4().hex,
            kafka={"brokers": broker, "session_seconds": 6},
            topics={"partitions": 1},
            log={"partitions": 1, "tick_seconds": 1.5},
            snapshots={"url": "snapshots"},
        )

    def configure(self, **changes: Any) -> None:
        """Merge settings into the file. Workers that are running keep the old ones."""
        for key, value in changes.items():
            self._values[key] = self._values.get(key, {}) | value if isinstance(value, dict) else value
        self.config.write_text(yaml.safe_dump(self._values))

    @property
    def settings(self) -> Settings:
        return load_settings(self.config)

    def environment(self, **more: str) -> dict[str, str]:
        return dict(os.environ) | {"DETECTOR_CONFIG": str(self.config)} | more

    def cli(self, *words: object, **environment: str) -> subprocess.CompletedProcess[str]:
        command = [*DETECTOR, *map(str, words)]
        return subprocess.run(
            command,
            env=self.environment(**environment),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=400,
        )

    def create_topics(self) -> None:
        if not self._created:
            topics.create_topics(self.settings)
            self._created = True

    def launch(self, *words: object, program: Iterable[str] = DETECTOR, **environment: str) -> Worker:
        """Start `detector run` without waiting for it."""
        self.create_topics()
        self.workers.append(
            Worker([*program, "run", *map(str, words)], self.environment(**environment), self.folder)
        )
        return self.workers[-1]

    def start(self, *words: object, **environment: str) -> Worker:
        return self.launch(*words, program=DETECTOR, **environment).wait_ready()

    def send(self, events: Iterable[dict[str, Any] | bytes], topic: str | None = None) -> None:
        self.create_topics()
        values = (one if isinstance(one, bytes) else json.dumps(one, default=str).encode() for one in events)
        client.send_records(self.settings, topic or self.settings.topics.events, values)

    def read(self, topic: str) -> list[Any]:
        return list(client.read_topic(self.settings, topic))

    def alerts(self, topic: str | None = None) -> list[dict[str, Any]]:
        return [json.loads(record.value) for record in self.read(topic or self.settings.topics.alerts)]

    def drain(self, seconds: float = 180) -> None:
        """Wait until all that has been sent is judged, and its alerts are out."""
        self.catch_up("describe", list(self.settings.input_topics), seconds)
        self.catch_up("observe", [self.settings.topics.log], seconds)

    def settle(self, seconds: float = 180) -> None:
        """Drain, and wait for the two ticks that end the cooldowns which are due."""
        self.drain(seconds)
        log = self.settings.topics.log
        with client.reader(self.settings, log) as consumer:
            consumer.seek_to_end()
            ticks: list[int] = []

            def ticked_twice() -> bool:
                for place, records in consumer.poll(timeout_ms=200).items():
                    ticks.extend(place.partition for record in records if ("kind", b"tick") in record.headers)
                return all(ticks.count(number) >= 2 for number in range(self.settings.log.partitions))

            wait_for(ticked_twice, "two ticks", seconds)
        self.catch_up("observe", [log], seconds)

    def catch_up(self, role: Role, names: list[str], seconds: float = 180) -> None:
        """Wait until a stage has committed the present ends of these topics."""
        settings = self.settings
        found, group = topics.find_topics(settings, names), settings.group(role)
        places = [TopicPartition(name, number) for name in names for number in range(found[name].partitions)]
        with topics.admin_client(settings) as admin:
            ends = admin.list_partition_offsets(dict.fromkeys(places, OffsetSpec.LATEST))

            def is_done() -> bool:
                if all(worker.process.poll() is not None for worker in self.workers):
                    raise RuntimeError("no worker runs:\n" + "".join(one.log() for one in self.workers[-1:]))
                commits = admin.list_group_offsets(group)[group]
                # A time noted with an input offset says that rows may still be held for the merge.
                done = {place: at.offset for place, at in commits.items() if not at.metadata.isdecimal()}
                return all(done.get(place, 0) >= end.offset for place, end in ends.items())

            wait_for(is_done, f"the {role} stage; the workers' logs are in {self.folder}", seconds)

    def __enter__(self) -> Deployment:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.kill()
        if self._created:
            with contextlib.suppress(Exception), topics.admin_client(self.settings) as admin:
                admin.delete_topics(list(topics.wanted_topics(self.settings)), raise_errors=False)
