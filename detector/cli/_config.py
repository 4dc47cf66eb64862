"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", envvar="DETECTOR_CONFIG", metavar="FILE", help="The YAML file of settings."),
]
RulesOption = Annotated[Path | None, typer.Option(help="A folder of rules.", metavar="DIR")]
ModelOption = Annotated[Path | None, typer.Option(help="A folder from `detector train`.", metavar="DIR")]
