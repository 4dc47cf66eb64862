"""`detector scan` beside the usual library loop, and on inputs that are meant to be awkward."""

import subprocess
import sys
import timeit
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import peers
from benchmarks.inputs import corpora_option, corpus, endless_comments, print_table, workloads
from benchmarks.reference import reference_cost
from detector.drill.demo import write_events
from detector.drill.traffic import organic

ROUNDS = 3
# The command runs twice in one process, so that the second run, like the loop, is timed without start-up.
TIMED_SCAN = """
import sys, time
from contextlib import suppress
from detector.cli import main
for path in sys.argv[1:]:
    sys.argv[1:], started = ["scan", path, "--alerts", path + ".alerts"], time.process_time()
    with suppress(SystemExit):
        main()
print(time.process_time() - started)
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True)


def wall_seconds(*arguments):
    return median(timeit.repeat(lambda: python("-m", "detector", *arguments), number=1, repeat=3))


def scan_costs(events, folder):
    """The CPU microseconds per event, of all threads, in each round. A scan of 100 events comes first."""
    write_events(events[:: len(events) // 100], folder / "few.jsonl")
    write_events(events, folder / "events.jsonl")
    for _ in range(ROUNDS):
        done = python("-c", TIMED_SCAN, folder / "few.jsonl", folder / "events.jsonl")
        if f"Read {len(events):,} events" not in done.stderr:
            raise RuntimeError(done.stderr)
        yield float(done.stdout) / len(events) * 1e6


def against_the_loop(inputs, folder):
    """The two take turns, because the speed of a shared machine drifts."""
    for name, events in inputs.items():
        rounds = [(ours, reference_cost(folder / "events.jsonl")) for ours in scan_costs(events, folder)]
        ours, usual = map(median, zip(*rounds, strict=True))
        times = [theirs / own for own, theirs in rounds]
        spread = f"{min(times):.1f} to {max(times):.1f}"
        yield name, f"{len(events):,}", f"{ours:.1f}", f"{usual:.0f}", f"{median(times):.1f}", spread


def awkward_inputs(corpora):
    comments = list(islice(endless_comments(corpora, 20_000, 10_000), 500_000))
    few = comments[:50_000]
    copied = next(event["text"] for event in few if 270 < len(event["text"]) < 290)
    yield "50,000 shuffled comments in threads", few
    yield "Ten times as many", comments
    yield "All on one target", [event | {"target": "hot"} for event in few]
    yield "All by one account", [event | {"author": "one"} for event in few]
    yield "On 5,000 sites", [event | {"site": f"s{at % 5000}"} for at, event in enumerate(few)]
    yield "100,000 copies of one text", [event | {"text": copied} for event in comments[:100_000]]
    tens = [event | {"text": few[at // 10]["text"]} for at, event in enumerate(comments[:100_000])]
    yield "100,000 copies in clusters of ten", tens
    for name, source in (
        (("Chinese reviews", "dianping"), ("Arabic tweets", "darija_tweets")) if corpora else ()
    ):
        events = corpus(corpora, source)
        yield f"{name}, on five sites", [event | {"site": str(site)} for site in range(5) for event in events]


def start_up(folder):
    write_events(organic(100), folder / "few.jsonl")
    yield "`detector --help`", f"{wall_seconds('--help'):.2f}"
    yield "`detector scan` of 100 events", f"{wall_seconds('scan', folder / 'few.jsonl'):.2f}"


def main():
    parser = corpora_option(__doc__)
    parser.add_argument("tables", nargs="*", default=["loop", "peers", "awkward", "start"])
    options = parser.parse_args()
    inputs = workloads(options.corpora)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "loop" in options.tables:
            print_table(
                ("CPU µs per post", "Posts", "`scan`", "Usual loop", "Times", "Range"),
                against_the_loop(inputs, folder),
            )
        if "peers" in options.tables:
            peers.report(inputs)
        if "awkward" in options.tables:
            costs = (
                (name, f"{median(scan_costs(events, folder)):.1f}")
                for name, events in awkward_inputs(options.corpora)
            )
            print_table(("Input", "`scan`, CPU µs per post"), costs)
        if "start" in options.tables:
            print_table(("Command", "Seconds"), start_up(folder))


if __name__ == "__main__":
    main()
