"""CPU time to read one comment from each file format and wire format, and the memory of a large sort."""

import gzip
import json
import multiprocessing
import random
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.doors_calls import peak_megabytes
from benchmarks.inputs import corpora_option, workloads
from detector.events.decode import Decoder
from detector.events.files import read_events
from detector.events.mapping import load_mapping
from detector.events.topics import InputTopic, RegistrySettings, decoder_for
from tests.events.producers import review, serializer
from tests.events.registry_server import RegistryServer

ROWS = 40_000
FIELDS = ("type", "id", "ts", "author", "text")
WRITERS = {
    "jsonl": pl.DataFrame.write_ndjson,
    "gzip": lambda table, path: path.write_bytes(gzip.compress(table.write_ndjson().encode(), 1)),
    "array": pl.DataFrame.write_json,
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
}


def refuse(reject):
    raise ValueError(reject.message)


def count_file(path):
    return sum(map(len, read_events(path, Decoder(b"key"), refuse)))


def report(name, read):
    costs = []
    for _ in range(3):
        start = time.process_time()
        count = read()
        costs.append((time.process_time() - start) / count)
    print(f"{name:<34}{min(costs) * 1e6:>8.1f}")


def files(events, folder):
    table = pl.DataFrame(events)
    for name, write in WRITERS.items():
        write(table, folder / "events")
        report(f"File: {name}", lambda: count_file(folder / "events"))


def topic(name, decoder, values, size=2000):
    def read():
        return sum(len(decoder.decode(values[at : at + size]).events) for at in range(0, len(values), size))

    report(f"Topic: {name}", read)


def topics(events):
    def as_json(wrap):
        return [json.dumps(wrap(event)).encode() for event in events]

    topic("JSON", Decoder(b"key"), as_json(dict))
    topic("JSON, batches of one", Decoder(b"key"), as_json(dict)[:2000], size=1)
    private = {"ip": "203.0.113.5", "email": "ann@example.org", "plan": "free", "tier": 2}
    topic("JSON, hashed and extra fields", Decoder(b"key"), as_json(lambda event: event | private))
    reddit = as_json(lambda e: {"id": e["id"], "created_utc": 1e9, "author": e["author"], "body": e["text"]})
    topic("JSON, Reddit mapping", Decoder(b"key", load_mapping("reddit")), reddit)
    topic("Debezium", Decoder(b"key", None, "debezium"), as_json(lambda event: {"op": "c", "after": event}))
    topic(
        "CloudEvents",
        Decoder(b"key", None, "cloudevents"),
        as_json(lambda e: {"specversion": "1.0", "data": e}),
    )
    with RegistryServer() as registry:
        for kind in ("avro", "protobuf", "json-schema"):
            write = serializer(kind, registry, kind)
            values = [
                write(review(n) | {"text": event["text"]})[0] for n, event in enumerate(events[:4000], 1)
            ]
            settings = InputTopic(kind, kind, registry=RegistrySettings(registry.url))
            topic(kind, decoder_for(settings, b"key"), values)


def peak_of_sort(path):
    start = time.process_time()
    count = count_file(path)
    peak = peak_megabytes()
    cost = (time.process_time() - start) / count * 1e6
    print(f"Sorting {count:,} events ({path.stat().st_size >> 20} MB): {cost:.1f} µs each, peak {peak} MB")


def sorts(events, folder):
    table, noise = pl.DataFrame(events), random.Random(1)
    for copies in (10, 40):
        with (folder / "events").open("wb") as file:
            for _ in range(copies):
                table.with_columns(ts=pl.Series([noise.randrange(2**30) for _ in events])).write_ndjson(file)
        child = multiprocessing.get_context("spawn").Process(target=peak_of_sort, args=(folder / "events",))
        child.start()
        child.join()


def main():
    name, comments = next(iter(workloads(corpora_option(__doc__).parse_args().corpora).items()))
    events = [{field: event.get(field) for field in FIELDS} for event in comments[:ROWS]]
    print(f"{name:<34}µs of CPU", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        files(events, Path(folder))
        topics(events)
        sorts(events, Path(folder))


if __name__ == "__main__":
    main()
