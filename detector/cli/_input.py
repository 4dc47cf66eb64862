"""The EVENTS argument and its options, shared by every command that reads a file of events."""

import functools
import inspect
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

from detector.cli._process import batch_job
from detector.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from detector.events.decode import Decoder
    from detector.events.rejects import Reject

_KEY_OF_THIS_RUN = secrets.token_bytes(32)
_EVENTS = "JSON Lines, a JSON array, CSV, TSV or Parquet, compressed or not; - for standard input."


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading the events", show_default=False)


@dataclass
class EventFile:
    path: str
    mapping: Annotated[
        str | None, _option("A mapping file, or amazon, discourse, reddit or wordpress.", "FILE")
    ] = None
    envelope: Annotated[
        Literal["debezium", "cloudevents"] | None, _option("What is wrapped around each record.")
    ] = None
    encoding: Annotated[str | None, _option("If not UTF-8: windows-1252, shift_jis...", "NAME")] = None
    date_order: Annotated[Literal["day-first", "month-first"] | None, _option("How 01/02/2026 is read.")] = (
        None
    )
    time_format: Annotated[
        str | None,
        _option("A pattern such as '%d %b %y', or seconds, milliseconds or spreadsheet.", "FORMAT"),
    ] = None
    timezone: Annotated[str | None, _option("Of times that name none, if not UTC.", "ZONE")] = None
    rating_scale: Annotated[str | None, _option("If not 1-5: 1-10, 0-100...", "WORST-BEST")] = None
    rejected: int = field(default=0, init=False)

    def read(
        self, hash_key: bytes | None = _KEY_OF_THIS_RUN, on_total: Callable[[int], None] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Batches of events. Rejected records are named on standard error, and counted."""
        from detector.events.files import read_events

        self.rejected = 0
        batches = read_events(self.path, self.decoder(hash_key), self.reject, on_total, self.encoding)
        return self._noting_gaps(batches)

    def _noting_gaps(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """A column called `date` or `body` is no error, but leaves most signals without data."""
        gaps, mappable, posts = {"ts", "author", "text"}, bool(self.mapping), False
        for batch in batches:
            gaps = {name for name in gaps if not batch[name].count()}
            if gaps:
                mappable = mappable or bool(batch["extra"].count())
                posts = posts or batch["type"].is_in(["review", "comment"]).any()
            yield batch
        if gaps and mappable and posts:
            missing = " or ".join(f"`{name}`" for name in sorted(gaps))
            advice = "If the file has another name for it, see `detector inspect` and --mapping"
            print(f"note: no event has {missing}. {advice}.", file=sys.stderr)

    def decoder(self, hash_key: bytes | None = _KEY_OF_THIS_RUN) -> Decoder:
        import msgspec

        from detector.events.decode import Decoder
        from detector.events.mapping import Mapping, load_mapping

        given: dict[str, Any] = {
            name: getattr(self, name) for name in ("date_order", "time_format", "timezone")
        }
        if self.rating_scale:
            if not (
                ends := re.fullmatch(r"(-?\d+(?:\.\d+)?)(?:-|\.\.|,| to )(\d+(?:\.\d+)?)", self.rating_scale)
            ):
                raise UserError("--rating-scale takes the worst and the best rating, as in 1-10")
            given["rating_scale"] = (float(ends[1]), float(ends[2]))
        mapping = load_mapping(self.mapping) if self.mapping else Mapping()
        try:
            mapping = msgspec.structs.replace(
                mapping, **{name: value for name, value in given.items() if value}
            )
        except ValueError as error:
            raise UserError(str(error)) from None
        return Decoder(hash_key, mapping, self.envelope)

    def reject(self, reject: Reject) -> None:
        self.rejected += 1
        print(f"rejected {reject.message}", file=sys.stderr)

    def exit(self) -> None:
        """End the command with status 1 if any record was rejected."""
        if self.rejected:
            raise typer.Exit(1)


def reads_events(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command's `events: EventFile` parameter its argument and options, and its exit status."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    optional = type(None) in get_args(own["events"].annotation)
    own["events"] = own["events"].replace(
        annotation=Annotated[str | None, typer.Argument(metavar="EVENTS", help=_EVENTS, show_default=False)],
        default=None if optional else inspect.Parameter.empty,
    )
    _, *options = inspect.signature(EventFile).parameters.values()

    @functools.wraps(command)
    def run(events: str | None, **arguments: Any) -> None:
        chosen = {option.name: arguments.pop(option.name) for option in options}
        if events is None and (stray := [name for name, value in chosen.items() if value]):
            raise UserError(f"--{stray[0].replace('_', '-')} applies to a file of events only")
        file = None if events is None else EventFile(events, **chosen)
        with batch_job():
            command(events=file, **arguments)
        if file:
            file.exit()

    parameters = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in (*own.values(), *options)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
