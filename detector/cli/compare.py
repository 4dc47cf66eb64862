from typing import Annotated

import typer

from detector.cli._config import ModelOption, RulesOption
from detector.cli._input import EventFile, reads_events


@reads_events
def command(
    events: EventFile,
    accounts: Annotated[list[str] | None, typer.Argument(help="Account ids.", show_default=False)] = None,
    post: Annotated[
        str | None,
        typer.Option(
            help="A post, such as a guest's. Without accounts, its likeliest authors.", metavar="ID"
        ),
    ] = None,
    site: Annotated[str | None, typer.Option(help="Needed if they are on several.", metavar="NAME")] = None,
    rules: RulesOption = None,
    model: ModelOption = None,
) -> None:
    """Put the writing of two or more accounts side by side."""
    from rich.console import Console

    from detector.investigation import investigate
    from detector.rules.load import load_rules
    from detector.scoring.folder import read_model

    console = Console()
    for part in investigate(events.read(), accounts or [], post, site, load_rules(rules), read_model(model)):
        console.print(part)
