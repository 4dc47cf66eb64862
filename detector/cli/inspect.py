import json
import secrets
import sys
import textwrap
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detector.cli._config import ConfigOption
from detector.cli._input import EventFile, reads_events
from detector.errors import UserError
from detector.safetext import counted, printable

if TYPE_CHECKING:
    import polars as pl

    from detector.events.sample import Sample

_MOST_NAMED = 40
_MAIN_FIELDS = ("ts", "author", "target", "parent", "text", "rating", "author_created", "ip")


@reads_events
def command(
    events: EventFile | None = None,
    topic: Annotated[
        str | None, typer.Option(help="In place of a file, an input topic of the settings.")
    ] = None,
    config: ConfigOption = None,
    limit: Annotated[int, typer.Option(min=1, help="How many records to read.")] = 10_000,
    as_json: Annotated[bool, typer.Option("--json", help="Print the events as they were read.")] = False,
) -> None:
    """Show how a sample of events would be read, and which signals it has no data for."""
    from detector.events.encode import encode_events
    from detector.events.sample import Sample

    if events and not topic:
        sample = Sample(events.decoder())
        sample.read_file(events.path, limit, events.encoding)
    elif topic and not events:
        sample = _sample_topic(topic, config, limit)
    else:
        raise UserError("name either a file of events or a --topic")
    for reject in sample.rejects:
        print(f"rejected {reject.message}", file=sys.stderr)
    if as_json:
        for record in encode_events(sample.events):
            print(json.dumps(json.loads(record)))  # as ASCII, so that no control reaches the terminal
    else:
        _show_fields(sample)
        _show_signals(sample.events)
    raise typer.Exit(1 if sample.rejects else 0)


def _sample_topic(topic: str, config: Path | None, limit: int) -> Sample:
    from detector.events.sample import Sample
    from detector.events.topics import RegistryUnavailable, decoder_for
    from detector.stream.client import read_topic
    from detector.stream.settings import load_settings

    settings = load_settings(config)
    if topic not in settings.input_topics:
        raise UserError(f"{topic} is not under `inputs` in the settings; add it there, and pass --config")
    sample = Sample(decoder_for(settings.input_topics[topic], secrets.token_bytes(32)))
    try:
        sample.read_topic(list(islice(read_topic(settings, topic), limit)))
    except RegistryUnavailable as error:
        raise UserError(str(error)) from None
    return sample


def _show_fields(sample: Sample) -> None:
    events = sample.events
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in events["type"].value_counts(sort=True).rows())
    print(f"{counted(sample.records, 'record')}: {len(events):,} read", f"({kinds})" * bool(kinds), end="")
    print(f", {sample.skipped:,} skipped, {len(sample.rejects):,} rejected")
    if events["ts"].count():
        print(f"From {events['ts'].min()!s} to {events['ts'].max()!s}")
    used = [column.drop_nulls() for column in events.drop("warm") if column.count()]
    if used:
        print(f"\n{'Field':<16}{'Filled':>6}{'Distinct':>10}  First value")
    for column in used:
        share = len(column) / len(events)
        print(f"{column.name:<16}{share:>6.0%}{column.n_unique():>10,}  {printable(str(column[0]), 60)}")
    if absent := [name for name in _MAIN_FIELDS if not events[name].count()]:
        print(f"\nNever filled: {', '.join(absent)}")
    if sample.unmapped:
        names = [printable(name, 40) for name in sample.unmapped[:_MOST_NAMED]]
        more = len(sample.unmapped) - len(names)
        fate = (
            "kept as extra fields, which only rules read"
            if sample.decoder.translator.keeps_rest
            else "dropped"
        )
        print(f"\nNot mapped, and {fate}: {', '.join(names)}", f"and {more:,} more" * bool(more))


def _show_signals(events: pl.DataFrame) -> None:
    from detector.engine import BATCH_ROWS, Engine
    from detector.events.schema import POST_TYPES
    from detector.registry import SIGNALS

    if not events["type"].is_in(POST_TYPES).any():
        print("\nThe sample has no review or comment, so no signal has data.")
        return
    engine, silent = Engine(), list(SIGNALS)
    for batch in events.with_columns(warm=False).iter_slices(BATCH_ROWS):
        scores = engine.process(batch).scores
        silent = [name for name in silent if name not in scores or not scores[name].count()]
    print(f"\n{len(SIGNALS) - len(silent)} of {len(SIGNALS)} signals have data.")
    if silent:
        print("These lack a field, or more history than the sample holds (see `detector signals NAME`):")
        print(textwrap.fill(", ".join(silent), 110, initial_indent="  ", subsequent_indent="  "))
