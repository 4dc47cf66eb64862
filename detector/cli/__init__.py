"""The `detector` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import sys
from typing import Annotated

import typer

from detector.cli import (
    compare,
    console,
    dead_letters,
    demo,
    evaluate,
    explain,
    inspect,
    rules,
    run,
    scan,
    send,
    signals,
    tail,
    topics,
    train,
    verdicts,
)
from detector.errors import UserError

_SECTIONS = {
    "On a file": (demo, scan, inspect, compare),
    "On Kafka": (run, topics, send, tail, dead_letters),
    "Rules and models": (rules, signals, explain, train, evaluate),
    "For moderators": (console, verdicts),
}

app = typer.Typer(
    help="Find fake reviews, trolls and sockpuppets. Start with `detector demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for section, modules in _SECTIONS.items():
    for module in modules:
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=section)
        else:
            app.command(name, rich_help_panel=section)(module.command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"detector {version('shill-detector')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Batches are too small for thread pools, whose idle threads spin.
    for pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(pool, "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="detector")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain of it once more on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (UserError, OSError) as error:
        path = getattr(error, "filename", None)
        cause = f"{path}: {error.strerror}" if path and isinstance(error, OSError) else error
        print(f"error: {cause}", file=sys.stderr)
        sys.exit(2)
