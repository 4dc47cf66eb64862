"""Makes each call that it is given, in one process, and writes what each one cost to a file.

A call is a command line of `detector`, or names a function below. Nothing heavy is imported before the first.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from detector.cli import main


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def command(*arguments):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise


def piped(path, *arguments):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as writer:
        os.dup2(writer.stdout.fileno(), 0)
        command(*arguments)


def api(path, size):
    from detector.api import Detector

    detector, events, size = (
        Detector(),
        list(map(json.loads, Path(path).read_bytes().splitlines())),
        int(size),
    )
    started = time.process_time()
    for at in range(0, len(events), size):
        detector.process(events[at : at + size])
    return started


def console(path):
    """Stores the posts, files an alert for each, and serves every page."""
    import asyncio

    import polars as pl

    from benchmarks import console_scale
    from detector.console.database import open_for_writing
    from detector.events import frame

    events = frame(pl.read_ndjson(path).to_dicts())
    started, database = time.process_time(), Path(f"{path}.db")
    db = open_for_writing(database)
    console_scale.fill(db, events, len(events))
    asyncio.run(console_scale.time_pages(db, database))
    return started


if __name__ == "__main__":
    costs, (result, *calls) = [], sys.argv[1:]
    for call in calls:
        (name, *arguments), started = shlex.split(call), time.process_time()
        started = globals()[name](*arguments) or started
        costs.append(time.process_time() - (started if costs else 0))
    Path(result).write_text(json.dumps([costs, peak_megabytes()]))
