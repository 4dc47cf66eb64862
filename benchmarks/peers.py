"""The duplicate stage beside rensa and gaoya, on the same folded text, 7-byte shingles and 42 bands of 3.

Each peer goes through its fastest interface that uses every shingle. Ours also verifies, clusters and counts.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import numpy as np
from gaoya.minhash import MinHashStringIndex
from rensa import RMinHash, RMinHashLSH

from benchmarks.inputs import corpora_option, print_table, workloads
from detector.arrays.kernels import kernel
from detector.arrays.ragged import from_column
from detector.engine import BATCH_ROWS
from detector.events import frame
from detector.signals.bands import BANDS, ROWS
from detector.signals.duplicates import Duplicates
from detector.signals.ledger import Ledger
from detector.signals.minhash import SHINGLE, SHORTEST_SKELETON, shingle_hashes, signatures_of
from detector.state.limits import Limits
from detector.text.describe import describe_text


def ours(batches):
    # The peers forget nothing, so for once neither do we.
    limits, spent = Limits(post_days=36_500), 0.0
    ledger = Ledger(limits)
    duplicates = Duplicates(limits, ledger.posts)
    for events in batches:
        started = time.process_time()
        signed = events.hstack([signatures_of(events["skeleton"])])
        spent += time.process_time() - started
        batch = ledger.admit(signed)
        started = time.process_time()
        duplicates.observe(batch)
        spent += time.process_time() - started
    return spent


@kernel
def hash_all(values, offsets, hashes, ends):
    for row in range(len(ends) - 1):
        ends[row + 1] = ends[row] + shingle_hashes(
            values[offsets[row] : offsets[row + 1]], hashes[ends[row] :]
        )


def rensa(batches):
    """Fed with shingle hashes from our kernel. It only says whether a post has any candidate."""
    index, count, started = RMinHashLSH(0.3, BANDS * ROWS, BANDS), 0, time.process_time()
    for events in batches:
        values, offsets = from_column(events["skeleton"])
        hashes, ends = np.empty(len(values), np.uint64), np.zeros_like(offsets)
        hash_all(values, offsets, hashes, ends)
        matrix = RMinHash.digest_matrix_from_flat_token_hashes(
            hashes[: ends[-1]], ends.astype(np.uint64), BANDS * ROWS, 1
        )
        index.insert_matrix_and_query_duplicate_flags(matrix, count)
        count += len(events)
    return time.process_time() - started


def gaoya(batches):
    texts = [skeleton.decode("latin-1") for events in batches for skeleton in events["skeleton"]]
    index = MinHashStringIndex(32, 0.3, BANDS, ROWS, analyzer="char", ngram_range=(SHINGLE, SHINGLE))
    started = time.process_time()
    for number, text in enumerate(texts):
        index.query(text)
        index.insert_document(number, text)
    return time.process_time() - started


def runs(stage, described, count):
    """CPU microseconds per post of each run, once the stage's code is loaded."""
    stage([described[:2000]])
    batches = list(described.iter_slices(BATCH_ROWS))
    return [stage(batches) / len(described) * 1e6 for _ in range(count)]


def costs(stage, described):
    """In a new process, where a stage pays for the memory that it touches; and the best of two more there."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        done = [pool.submit(runs, stage, described, 3).result() for _ in range(1 if stage is gaoya else 3)]
    return median(first for first, *_ in done), median(min(again) for _, *again in done)


def rows(inputs):
    for name, events in inputs.items():
        described = describe_text(frame(events[:50_000]))
        described = described.filter(
            described["skeleton"].bin.size() >= SHORTEST_SKELETON, described["type"] != "article"
        )
        both = zip(*(costs(stage, described) for stage in (ours, rensa, gaoya)), strict=True)
        for run, (own, *others) in zip(("first run", "run again"), both, strict=True):
            yield f"{name}, {run}", *(f"{cost:.1f}" for cost in (own, *others)), f"{min(others) / own:.1f}"


def report(inputs):
    print_table(("Duplicates, CPU µs per post", "Ours", "rensa", "gaoya", "Times the faster"), rows(inputs))


if __name__ == "__main__":
    report(workloads(corpora_option(__doc__).parse_args().corpora))
