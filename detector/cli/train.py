import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from detector.cli._input import EventFile, reads_events
from detector.errors import UserError

LabelsOption = Annotated[
    Path,
    typer.Option(
        metavar="CSV", help="id,label for posts; author,label for accounts; author,person for people."
    ),
]


@reads_events
def command(
    events: EventFile,
    labels: LabelsOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder. Its other models are kept.")],
    precision: Annotated[
        float, typer.Option(help="The share of the model's alerts that should be right.")
    ] = 0.9,
    validate: Annotated[
        Literal["author", "target", "time", "fold"] | None,
        typer.Option(help="What to hold out. By default the labels' `fold` column, else whole authors."),
    ] = None,
    wording: Annotated[bool, typer.Option(help="Also learn from the words of the posts.")] = True,
    without: Annotated[
        list[str] | None, typer.Option(metavar="SIGNAL", help="Leave out a signal, or several: 'dup_*'.")
    ] = None,
) -> None:
    """Fit a model to a site's own labels, for `scan --model` and `run --model`."""
    # Each tree's node is too little work for scikit-learn's threads, which spin while they wait.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from detector.learning import train_models
    from detector.scoring.training import Options

    if not 0 < precision < 1:
        raise UserError("--precision is a share between 0 and 1, such as 0.9")
    for line in train_models(
        events.read(), labels, out, Options(precision, validate, wording), without or ()
    ):
        print(line, flush=True)
