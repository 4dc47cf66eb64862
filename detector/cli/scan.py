from pathlib import Path
from typing import Annotated, Any

import typer

from detector.cli._config import ModelOption, RulesOption
from detector.cli._input import EventFile, reads_events


def _file(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE", show_default=False)


@reads_events
def command(
    events: EventFile,
    rules: RulesOption = None,
    model: ModelOption = None,
    alerts: Annotated[Path | None, _file("Write alerts here instead of to standard output.")] = None,
    shadow: Annotated[Path | None, _file("Write the alerts of rules in shadow mode.")] = None,
    scores: Annotated[Path | None, _file("Write every post's scores and signals (.csv or .parquet).")] = None,
    links: Annotated[Path | None, _file("Write each account's likeliest other accounts (.csv).")] = None,
    report: Annotated[Path | None, _file("Write the cases as one HTML page.")] = None,
) -> None:
    """Find fake reviews, trolls and sockpuppets in a file of events."""
    from rich.console import Console

    from detector.engine import Engine
    from detector.rules.load import load_rules
    from detector.scan.job import scan
    from detector.scan.outputs import Paths
    from detector.scoring.folder import read_model

    paths, console = Paths(alerts, shadow, scores, links, report), Console(stderr=True)
    paths.check(Path(events.path))
    summary = scan(
        lambda on_total: events.read(on_total=on_total),
        lambda: Engine(load_rules(rules), model=read_model(model)),
        paths,
        Path(events.path).name,
        console,
    )
    summary.show(console, events.rejected)
