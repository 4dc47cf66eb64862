"""`detector rules drill`: plant, judge, measure, report."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl
from rich.console import Console

from detector.drill.keeping import with_measures
from detector.drill.labelled import write_labelled
from detector.drill.neural import SentenceEncoder
from detector.drill.planting import Plan, plant
from detector.drill.report import show
from detector.drill.trial import try_rules
from detector.engine import Engine
from detector.scan.progress import progress_bar

_UNWRAPPED = 10_000


def run_drill(
    sample: pl.DataFrame, plan: Plan, make_engine: Callable[[], Engine], encoder: str | None, out: Path | None
) -> None:
    encode = SentenceEncoder(encoder) if encoder else None
    notes = Console(stderr=True)
    with notes.status("Planting") as status:
        planted = plant(sample, plan, lambda done, total: status.update(f"Planting {done} of {total} plots"))
    with progress_bar(notes) as bar:
        task = bar.add_task("Judging", total=len(planted.honest) + len(planted.stream))
        trial = try_rules(planted, make_engine, lambda events: bar.advance(task, events))
    with notes.status("Measuring what the disguises kept"):
        trial = replace(trial, posts=with_measures(trial.posts, planted.honest["text"], encode))
    console = Console() if Console().is_terminal else Console(width=_UNWRAPPED)
    show(console, trial, plan, encoder or "the sample's own topics (latent semantic analysis)")
    if out:
        write_labelled(out, planted.stream, trial)
