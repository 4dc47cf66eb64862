"""Feed batches of events to an engine, and write what comes out."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice

import polars as pl
from numba.core.event import TimingListener, install_listener
from rich.console import Console

from detector.engine import Engine
from detector.scan.outputs import Outputs, Paths, write_links
from detector.scan.progress import progress_bar
from detector.scan.summary import Summary

Reader = Callable[[Callable[[int], None]], Iterator[pl.DataFrame]]
"""Takes a function to tell the total number of events to."""


def scan(
    read: Reader, make_engine: Callable[[], Engine], paths: Paths, title: str, console: Console
) -> Summary:
    started, summary = time.monotonic(), Summary()
    with ExitStack() as stack:
        compiling = stack.enter_context(install_listener("numba:compile", TimingListener()))
        bar = stack.enter_context(progress_bar(console))
        task = bar.add_task("Reading", total=None)
        engine, batches = make_engine(), read(lambda total: bar.update(task, total=total))
        # Earlier outputs are overwritten only once the input has proved readable.
        first = list(islice(batches, 1))
        outputs, report = Outputs(paths, stack), None
        if paths.report:
            from detector.console.report import Report

            report = stack.enter_context(Report(title=title))
        for events in chain(first, batches, [None]):
            outcome, count = (engine.finish(), 0) if events is None else (engine.process(events), len(events))
            outputs.add(outcome)
            summary.add(count, outcome)
            if report:
                report.add(events, outcome)
            bar.update(task, advance=count, description="Judging")
        outputs.finish()
        if paths.links:
            bar.update(task, description="Linking accounts")
            write_links(engine.links.likeliest(), paths.links)
        if report and paths.report:
            paths.report.write_text(report.html(), "utf-8")
    summary.seconds = time.monotonic() - started - (compiling.duration if compiling.done else 0)
    return summary
