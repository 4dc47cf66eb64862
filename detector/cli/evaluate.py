from pathlib import Path
from typing import Annotated

import typer

from detector.cli._config import ModelOption, RulesOption
from detector.cli._input import EventFile, reads_events
from detector.cli.train import LabelsOption
from detector.errors import UserError


@reads_events
def command(
    events: EventFile,
    labels: LabelsOption,
    model: ModelOption = None,
    rules: RulesOption = None,
    threshold: Annotated[
        float | None, typer.Option(help="For precision and recall. By default the model's own, else 0.5.")
    ] = None,
    curves: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curves here (.svg).")] = None,
) -> None:
    """Measure the scores against labels: AUC, precision, recall and calibration."""
    from detector.learning import evaluate_models

    if threshold is not None and not 0 <= threshold <= 1:
        raise UserError("--threshold is a score from 0 to 1")
    if curves and curves.suffix.lower() not in (".svg", ".html"):
        raise UserError("--curves takes a file name that ends in .svg or .html")
    for line in evaluate_models(events.read(), labels, model, rules, threshold, curves):
        print(line, flush=True)
