import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detector.cli._config import ConfigOption, ModelOption
from detector.cli._history import History, moment
from detector.cli._input import EventFile, reads_events
from detector.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from detector.engine import Engine
    from detector.tuning.backtest import Backtest

_WHEN = "A date such as 2027-03-01T12:00Z, or a time ago such as 6h."
_OLD = "The rules to compare with. By default the daemon's, or for a file the shipped ones."
_RELATED = "Also count the earlier posts that alerts expose. This works the signals out again."


@reads_events
def command(
    events: EventFile | None,
    rules: Annotated[Path, typer.Option(help="The new rules.", metavar="DIR")],
    old: Annotated[Path | None, typer.Option(help=_OLD, metavar="DIR")] = None,
    since: Annotated[str | None, typer.Option(help=_WHEN, metavar="WHEN")] = None,
    until: Annotated[str | None, typer.Option(help=_WHEN, metavar="WHEN")] = None,
    warm_up: Annotated[
        str, typer.Option(help="How much of the log before --since to read.", metavar="SPAN")
    ] = "30d",
    labels: Annotated[
        Path | None, typer.Option(help="Columns id or author, and label.", metavar="CSV")
    ] = None,
    sweep: Annotated[
        str | None, typer.Option(help="Move each threshold of this rule.", metavar="RULE")
    ] = None,
    related: Annotated[bool, typer.Option("--related", help=_RELATED)] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="Send what the alerts topic lacks to it.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    model: ModelOption = None,
    config: ConfigOption = None,
) -> None:
    """Compare new rules with old ones on a file or, without one, on the daemon's log."""
    import msgspec
    from rich.console import Console

    from detector.rules.spec import Duration
    from detector.tuning.backtest import Backtest
    from detector.tuning.comparison import compare
    from detector.tuning.display import show
    from detector.tuning.sweep import variations
    from detector.yamlfile import suggest

    history, start, end = History(events, config, model), moment(since, "--since"), moment(until, "--until")
    if start and end and start >= end:
        raise UserError("--since must be earlier than --until")
    try:
        warm_up_ms = Duration.parse(warm_up)
    except ValueError as error:
        raise UserError(f"--warm-up: {error}") from None
    new_rules = history.rules(rules)
    by_id = {rule.id: rule for rule in new_rules.rules}
    if sweep and sweep not in by_id:
        raise UserError(f"--sweep: no rule has the id `{sweep}`{suggest(sweep, by_id)}")
    swept = list(variations(by_id[sweep], new_rules)) if sweep else []
    if sweep and not swept:
        raise UserError(f"--sweep: `{sweep}` compares nothing with a number")
    truth = _read_labels(labels) if labels else None
    engine = history.engine(new_rules)
    test = Backtest(engine, history.rules(old), history.limits, swept, related or publish)
    first = start and start - max([warm_up_ms, *(each.spec.within for each in new_rules.counters.values())])
    # What is published must allow for the deletions and verdicts that came after the range.
    frames = history.read(first, None if publish else end)
    if not (related or publish):
        frames = _recorded(frames, history, engine, first, end)
    test.run(_warm_outside(batch, start, end) for batch in frames)

    result = compare(test, truth)
    if truth is not None and result.posts and not result.labelled:
        raise UserError(f"no label in {labels} names one of these posts or authors")
    if as_json:
        print(msgspec.json.encode(result).decode())
    else:
        show(result, Console(highlight=False, width=None if sys.stdout.isatty() else 120))
    if publish:
        _publish(test, config)


def _warm_outside(events: pl.DataFrame, start: int | None, end: int | None) -> pl.DataFrame:
    import polars as pl

    time = pl.col("ts").to_physical()
    outside = ((time < start) if start else pl.lit(False)) | ((time >= end) if end else pl.lit(False))
    return events.with_columns(pl.col("warm") | outside.fill_null(False))


def _recorded(
    frames: Iterator[pl.DataFrame], history: History, engine: Engine, start: int | None, end: int | None
) -> Iterator[pl.DataFrame]:
    from detector.tuning.recording import Recording, recording_key

    file, identity = history.file, history.identity()
    if not file and (end is None or end > time.time() * 1000):
        print("note: give --since and --until as dates, and the next try reuses the signals", file=sys.stderr)
        return frames
    if identity is None:
        return frames
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "shill-detector", "backtests")
    try:
        recording = Recording(cache, recording_key(identity, None if file else start, end))
    except OSError as error:
        print(f"note: cannot keep the signals in {cache}: {error.strerror}", file=sys.stderr)
        return frames
    if not recording.exists():
        return recording.record(engine, frames, lambda: file.rejected if file else 0)
    print("Reusing the signals of an earlier try.", file=sys.stderr)
    if file and (rejected := recording.manifest["rejected"]):
        file.rejected = rejected
        print(f"{rejected:,} records were rejected then; `detector scan` names them.", file=sys.stderr)
    return recording.play(engine)


def _read_labels(path: Path) -> pl.DataFrame:
    from detector.scoring.labels import read_labels

    labels = read_labels(path)
    if labels.of == "person":
        raise UserError(f"{path} says who is one person; a backtest needs id,label or author,label")
    return labels.table.select(*labels.keys, is_bad="positive")


def _publish(test: Backtest, config: Path | None) -> None:
    from detector.alerts.alert import decode
    from detector.stream.client import publish_alerts, read_topic
    from detector.stream.settings import load_settings
    from detector.tuning.backtest import still_standing, unmatched

    settings = load_settings(config)
    published = (
        decode(record.value) for record in read_topic(settings, settings.topics.alerts) if record.value
    )
    missed = unmatched(still_standing(test.outcome.alerts, test), published)
    publish_alerts(settings, missed)
    print(f"Published {len(missed):,} alerts to {settings.topics.alerts}.", file=sys.stderr)
