from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from detector.cli._config import ConfigOption
from detector.cli._process import showing_compilation


class Role(StrEnum):
    describe = "describe"
    observe = "observe"


def command(
    config: ConfigOption = None,
    role: Annotated[Role | None, typer.Option(help="Run only this stage.")] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Rules, reloaded when they change.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A model from `detector train`.")] = None,
    accept_gap: Annotated[
        bool,
        typer.Option("--accept-gap", help="Go on although the log no longer reaches back to a snapshot."),
    ] = False,
) -> None:
    """Run the daemon: read events from Kafka and publish alerts. Start another to add capacity."""
    from detector.stream.settings import load_settings

    settings = load_settings(config)
    if role:
        settings.role = "describe" if role is Role.describe else "observe"
    settings.rules = str(rules) if rules else settings.rules
    settings.model = str(model) if model else settings.model
    settings.snapshots.accept_gap |= accept_gap

    from detector.stream.worker import run
    from detector.warm_up import warm_up

    with showing_compilation():
        run(settings, warm_up)
