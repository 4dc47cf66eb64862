"""CPU and memory of each feature through each interface, on a small and a large input.

Name doors to run only those, and use --on to give them other inputs.
"""

import json
import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.inputs import corpora_option, corpus, print_table, workloads
from benchmarks.reading import WRITERS
from detector.drill.demo import write_events

SMALL, LARGE, SINGLE = 2000, 40_000, 20
"""Events. Single calls take one event in `SINGLE`."""
_SCAN = "command scan {}.jsonl --alerts alerts"
_BACKTEST = "command rules backtest {0}.jsonl --rules {rules} --labels {0}.labels"
DOORS = {
    "jsonl": _SCAN,
    **{name: f"command scan {{}}.{name} --alerts alerts" for name in ("gzip", "array", "csv", "parquet")},
    "stdin": "piped {}.jsonl scan - --alerts alerts",
    "mapping": "command scan {}.reddit --mapping reddit --alerts alerts",
    "scores-csv": f"{_SCAN} --scores scores.csv",
    "scores-parquet": f"{_SCAN} --scores scores.parquet",
    "links": f"{_SCAN} --links links.csv",
    "report": f"{_SCAN} --report report.html",
    "all-outputs": f"{_SCAN} --scores scores.parquet --links links.csv --report report.html",
    "api": "api {}.jsonl 2000",
    "api-single": "api {}.single 1",
    "train": "command train {0}.jsonl --labels {0}.labels --out model",
    "evaluate": "command evaluate {0}.jsonl --labels {0}.labels --curves curves.svg",
    "backtest": _BACKTEST,
    "backtest-again": _BACKTEST,
    "drill": "command rules drill {}.jsonl",
    "explain": "command explain {}.jsonl --id {post}",
    "inspect": f"command inspect {{}}.jsonl --limit {LARGE}",
    "compare": "command compare {}.jsonl {accounts}",
    "console": "console {}.jsonl",
    "rules-test": "command rules test",
    "demo": "command demo --report report.html",
}
_ON_EVERY_INPUT = ("all-outputs", "backtest")


def inputs(corpora):
    comments, reviews, short = (events[-LARGE:] for events in workloads(corpora).values())
    copied = next(event["text"] for event in comments if 270 < len(event["text"]) < 290)
    made = {
        "comments": comments,
        "long": reviews,
        "short": short,
        "hot-target": [event | {"target": "hot"} for event in short],
        "copies": [event | {"text": copied} for event in comments],
        "campaigns": [event | {"text": comments[at // 10]["text"]} for at, event in enumerate(comments)],
        "sites": [event | {"site": f"s{at % 5000}"} for at, event in enumerate(comments)],
    }
    for name, source in (("chinese", "dianping"), ("arabic", "darija_tweets")) if corpora else ():
        events = corpus(corpora, source)
        sites = range(-(-LARGE // len(events)))
        made[name] = [event | {"site": f"s{site}"} for site in sites for event in events][:LARGE]
    return made


def write_files(events, stem):
    """The events in every form that a door reads. One post in five has a label, which means nothing."""
    table = pl.DataFrame(events, infer_schema_length=None)
    for name, write in WRITERS.items():
        write(table, stem.with_suffix(f".{name}"))
    write_events(events[: len(events) // SINGLE], stem.with_suffix(".single"))
    as_reddit = table.rename({"ts": "created_utc", "text": "body", "target": "link_id"}, strict=False)
    as_reddit.write_ndjson(stem.with_suffix(".reddit"))
    label = pl.when(pl.col("id").hash() % 10 == 0).then(pl.lit("fake")).otherwise(pl.lit("genuine"))
    labels = table.filter(pl.col("type") != "article").gather_every(5)
    labels.select(pl.col("^(site|id)$"), label=label).write_csv(stem.with_suffix(".labels"))


def measure(door, name, events, folder):
    if door == "backtest-again":
        measure("backtest", name, events, folder)
    posts = [event for event in events[:SMALL] if event.get("author") and event.get("text")]
    busiest = pl.Series([post["author"] for post in posts]).value_counts(sort=True)[:2, 0]
    rules = shlex.quote(str(Path(__file__).parents[1] / "rules"))
    names = {"post": posts[-1]["id"], "accounts": shlex.join(busiest), "rules": rules}
    calls = list(dict.fromkeys(DOORS[door].format(f"{name}-{size}", **names) for size in ("small", "large")))
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.doors_calls", "costs", *calls],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "XDG_CACHE_HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{door} on {name}: {done.stderr}")
    (small, *large), peak = json.loads((folder / "costs").read_text())
    if not large:
        return door, "", f"{small:.1f}", "", f"{peak:,}"
    count = len(events) // (SINGLE if door == "api-single" else 1)
    return door, name, f"{small:.1f}", f"{large[0] / count * 1e6:,.0f}", f"{peak:,}"


def main():
    parser = corpora_option(__doc__)
    parser.add_argument("doors", nargs="*", help=", ".join(DOORS))
    parser.add_argument("--on", nargs="+", metavar="INPUT", help="as in the table's second column")
    options = parser.parse_args()
    made = inputs(options.corpora)
    if unknown := {*options.doors} - {*DOORS} | {*(options.on or ())} - {*made}:
        parser.error(f"no door or input is called {', '.join(unknown)}")
    rows = [
        (door, name)
        for name in options.on or made
        for door in options.doors or DOORS
        if options.on or name == "comments" or door in _ON_EVERY_INPUT
    ]
    with TemporaryDirectory() as scratch:

        @cache
        def written(name):
            write_files(made[name][:SMALL], Path(scratch, f"{name}-small"))
            write_files(made[name], Path(scratch, f"{name}-large"))
            return made[name]

        header = (f"{SMALL:,} events, with start-up: CPU s", f"{LARGE:,} events: CPU µs each", "Peak MB")
        print_table(
            ("Door", "Input", *header),
            (measure(door, name, written(name), Path(scratch)) for door, name in rows),
        )


if __name__ == "__main__":
    main()
