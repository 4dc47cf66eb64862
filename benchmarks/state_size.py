"""Memory and cost per post as the state fills up and stays full: comments by 200,000 accounts."""

import resource
import time
from collections import Counter
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import msgspec

from benchmarks.inputs import corpora_option, endless_comments, print_table
from detector.engine import Engine
from detector.events.decode import Decoder

MILLION, BATCH = 1_000_000, 8000


def write_comments(corpora, pipe):
    # At this rate the cap of a million posts is reached before their retention.
    comments = endless_comments(corpora, accounts=200_000, per_day=50_000)
    while True:
        pipe.send([msgspec.json.encode(comment) for comment in islice(comments, BATCH)])


def process_megabytes():
    """Resident now, and at most, with the interpreter and its libraries."""
    now = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return now / 1e6, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def fill(engine, decoder, pipe, millions):
    for million in range(1, millions + 1):
        spent = 0.0
        for _ in range(MILLION // BATCH):
            events, started = decoder.decode(pipe.recv()).events, time.process_time()
            engine.process(events)
            spent += time.process_time() - started
        sizes = sum(usage.bytes for usage in engine.usage()) / 1e6, *process_megabytes()
        yield str(million), f"{spent:.1f}", *(f"{size:,.0f}" for size in sizes)


def largest_stores(engine):
    sizes = Counter()
    for usage in engine.usage():
        sizes[".".join(usage.store.split(".")[:2])] += usage.bytes
    return ((f"`{name}`", f"{size / 1e6:.0f}") for name, size in sizes.most_common() if size > 5e6)


def erasure_costs(engine, decoder):
    for count in (1, 1000):
        erasures = [{"type": "erase", "id": f"e{n}", "author": f"u{n}"} for n in range(count, 2 * count)]
        events, started = decoder.decode(list(map(msgspec.json.encode, erasures))).events, time.process_time()
        engine.process(events)
        yield f"{count:,}", f"{(time.process_time() - started) * 1000:.0f}"


def main():
    parser = corpora_option(__doc__)
    parser.add_argument("--millions", type=int, default=10)
    options = parser.parse_args()
    # The source has a process of its own, so that all the memory of this one is the engine's.
    context = get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    source = context.Process(target=write_comments, args=(options.corpora, theirs), daemon=True)
    source.start()
    engine, decoder = Engine(), Decoder(b"benchmark")
    warm_up = [b'{"type": "%s", "id": "1", "author": "a"}' % kind for kind in (b"comment", b"erase")]
    Engine().process(decoder.decode(warm_up).events)
    header = "Million posts", "CPU µs per post", "Stores, MB", "Process, MB", "Peak, MB"
    print_table(header, fill(engine, decoder, ours, options.millions))
    source.terminate()
    print_table(("Store", "MB"), largest_stores(engine))
    print_table(("Accounts erased in one run", "CPU ms"), erasure_costs(engine, decoder))


if __name__ == "__main__":
    main()
