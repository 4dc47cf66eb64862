import sys
from typing import Annotated

import typer

from detector.cli._config import ConfigOption
from detector.cli._input import EventFile, reads_events


@reads_events
def command(
    events: EventFile,
    config: ConfigOption = None,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="Send as history, which warms the state and raises no alert.")
    ] = False,
) -> None:
    """Send a file of events to the events topic, in the order in which `scan` takes them."""
    from detector.events.encode import encode_events
    from detector.stream.client import sender
    from detector.stream.settings import load_settings

    settings = load_settings(config)
    topic, count = settings.topics.events, 0
    with sender(settings, [topic]) as sending:
        for batch in events.read(hash_key=None):
            for value in encode_events(batch.with_columns(warm=True) if backfill else batch):
                # One partition keeps the order. The record's time is the present, as in a live stream.
                sending.send(topic, value, partition=0)
            count += batch.height
    print(f"Sent {count:,} events to {topic}", file=sys.stderr)
