import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from detector.cli._config import ConfigOption


def command(
    config: ConfigOption = None,
    of: Annotated[
        Literal["posts", "accounts", "people"],
        typer.Option(help="What to label. `people` says which accounts are one person."),
    ] = "posts",
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="If not standard output.")] = None,
    database: Annotated[Path | None, typer.Option(metavar="FILE", help="If not the console's own.")] = None,
) -> None:
    """Export moderators' verdicts from the console, as labels for `detector train`."""
    import polars as pl

    from detector.console.database import open_for_reading
    from detector.console.verdicts import training_labels
    from detector.safetext import printable, write_csv
    from detector.stream.settings import load_settings

    with closing(open_for_reading(database or Path(load_settings(config).console.database))) as db:
        names, rows = training_labels(db, of)
    if out is None and sys.stdout.isatty():
        rows = [tuple(map(printable, row)) for row in rows]
    write_csv(pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row"), out or sys.stdout.buffer)
    print(f"Exported {len(rows):,} labels of {of}.", file=sys.stderr)
