import sys
from typing import TYPE_CHECKING, Annotated

import typer

from detector.cli._config import ConfigOption

if TYPE_CHECKING:
    from detector.alerts.alert import Alert


def command(
    config: ConfigOption = None,
    follow: Annotated[bool, typer.Option(help="Keep waiting for new alerts.")] = True,
    new: Annotated[bool, typer.Option("--new", help="Skip the alerts that are already there.")] = False,
    shadow: Annotated[bool, typer.Option("--shadow", help="Read the alerts of shadow rules.")] = False,
) -> None:
    """Watch alerts: in short on a terminal, as JSON Lines into a pipe or a file."""
    import msgspec

    from detector.alerts.alert import decode
    from detector.stream.client import batches, reader
    from detector.stream.settings import load_settings

    settings = load_settings(config)
    with reader(settings, settings.topics.shadow if shadow else settings.topics.alerts) as consumer:
        if new:
            consumer.seek_to_end()
        for records in batches(consumer, follow):
            for record in records:
                try:
                    alert = decode(record.value or b"")
                except msgspec.DecodeError, UnicodeError:
                    print(f"warning: the record at offset {record.offset} is not an alert", file=sys.stderr)
                    continue
                sys.stdout.buffer.write(
                    (_short(alert).encode() if sys.stdout.isatty() else record.value) + b"\n"
                )
            sys.stdout.buffer.flush()


def _short(alert: Alert) -> str:
    from detector.safetext import printable

    when = f"{alert.ts:%Y-%m-%d %H:%M:%S}  " if alert.ts else ""
    subject = f"{alert.subject.type} {alert.subject.id} on {alert.site}"
    lines = [f"{when}{alert.kind} {alert.score:.2f}  {subject}  ({alert.status}, case {alert.case})"]
    lines += [f"  - {reason.text}" for reason in alert.reasons]
    lines += [f'  "{alert.excerpt}"'] * bool(alert.excerpt)
    return "\n".join(printable(line, 160) for line in lines)
