from typing import Annotated

import typer

from detector.cli._config import ConfigOption, ModelOption, RulesOption
from detector.cli._history import History, moment
from detector.cli._input import EventFile, reads_events
from detector.errors import UserError


@reads_events
def command(
    events: EventFile | None,
    post: Annotated[str, typer.Option("--id", help="The id of the review or comment.", metavar="ID")],
    site: Annotated[str | None, typer.Option(help="Its site, if the id is used on several.")] = None,
    rules: RulesOption = None,
    since: Annotated[
        str | None, typer.Option(help="Read the log from this date, or time ago.", metavar="WHEN")
    ] = None,
    model: ModelOption = None,
    config: ConfigOption = None,
) -> None:
    """Show one post's signals and why each rule did or did not fire, from a file or the daemon's log."""
    from detector.safetext import printable
    from detector.tuning.explanation import explain, lines

    if events and since:
        raise UserError("--since is for the daemon's log; a file is read whole")
    history = History(events, config, model)
    ruleset = history.rules(rules)
    found = explain(history.engine(ruleset), history.read(moment(since, "--since")), post, site)
    if not found:
        raise UserError(
            printable(f"no review or comment has the id `{post}`" + (f" on {site}" if site else ""))
        )
    print("\n\n".join("\n".join(map(printable, lines(each, ruleset.signals))) for each in found))
