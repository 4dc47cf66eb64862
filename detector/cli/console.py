from pathlib import Path
from typing import Annotated

import typer

from detector.cli._config import ConfigOption
from detector.cli._process import showing_compilation


@showing_compilation()
def command(
    config: ConfigOption = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="If not 127.0.0.1. Others need a password.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65_535, metavar="N", help="If not 9320.")] = None,
    database: Annotated[Path | None, typer.Option(metavar="FILE", help="If not console.db.")] = None,
) -> None:
    """Serve case pages for moderators, and the case list that Grafana shows."""
    from detector.stream.settings import load_settings

    settings = load_settings(config)
    console = settings.console
    console.host = console.host if host is None else host
    console.port = port or console.port
    console.database = str(database or console.database)

    from detector.console.service import serve

    serve(settings)
