from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from detector.cli._process import batch_job


@batch_job()
def command(
    events: Annotated[Path | None, typer.Option(help="Keep the generated events.", metavar="FILE")] = None,
    alerts: Annotated[Path | None, typer.Option(help="Keep the alerts.", metavar="FILE")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write the cases as one HTML page.", metavar="FILE")
    ] = None,
) -> None:
    """Scan a generated site with planted abuse, and show what was found. Needs no broker."""
    from detector.drill.demo import run_demo

    with TemporaryDirectory() as scratch:
        run_demo(alerts or Path(scratch, "alerts.jsonl"), report, events)
