import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from detector.cli._config import ModelOption, RulesOption
from detector.cli._input import EventFile, reads_events

REWRITER = "Qwen/Qwen2.5-1.5B-Instruct"
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _plots(text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="What to plant", **limits)


def _neural(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="With the `neural` extra", **more)


@reads_events
def command(
    events: EventFile,
    rules: RulesOption = None,
    model: ModelOption = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the events and their labels here.", metavar="DIR")
    ] = None,
    last: Annotated[int, typer.Option(help="Use only this many of the latest events.", min=1)] = 200_000,
    disguise: Annotated[
        list[str] | None, _plots("Only this one. Repeat it for more.", metavar="NAME")
    ] = None,
    campaigns: Annotated[int, _plots("Campaigns for each disguise.", min=1)] = 30,
    accounts: Annotated[int, _plots("Accounts in a campaign.", min=2)] = 6,
    shortest: Annotated[int, _plots("Characters in the shortest text to copy.", min=1, max=1000)] = 150,
    rings: Annotated[int, _plots("Second accounts for each disguise of style.", min=0)] = 10,
    fresh_accounts: Annotated[
        bool, _plots("They sign up on the day that they post.", "--fresh-accounts")
    ] = False,
    seed: Annotated[int, _plots("Another seed plants other plots.")] = 0,
    neural: Annotated[bool, _neural("Download and use both default models.", "--neural")] = False,
    rewriter: Annotated[
        str | None,
        _neural(f"A hub name or folder, to translate and paraphrase. Default: {REWRITER}", metavar="MODEL"),
    ] = None,
    encoder: Annotated[
        str | None, _neural(f"A hub name or folder, to measure meaning. Default: {ENCODER}", metavar="MODEL")
    ] = None,
) -> None:
    """Plant disguised campaigns in a sample of your events, and see how much the rules still catch."""
    from detector.drill.job import run_drill
    from detector.drill.labelled import prepare
    from detector.drill.methods import choose_methods
    from detector.drill.planting import Plan
    from detector.drill.sample import latest
    from detector.engine import Engine
    from detector.rules.load import load_rules
    from detector.scoring.folder import read_model

    if neural:
        rewriter, encoder = rewriter or REWRITER, encoder or ENCODER
    rule_set, model_files = load_rules(rules), read_model(model)
    if out:
        prepare(out)
    sample, total = latest(events.read(), last)
    if total > last:
        print(f"note: using the latest {last:,} of {total:,} events; --last changes that", file=sys.stderr)
    names = [name.strip().lower() for given in disguise or () for name in given.split(",")]
    plan = Plan(choose_methods(names, rewriter), campaigns, rings, accounts, shortest, fresh_accounts, seed)
    run_drill(sample, plan, lambda: Engine(rule_set, model=model_files), encoder, out)
