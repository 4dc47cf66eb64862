"""Events from a file, in time order, or from standard input, in arrival order."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from detector.errors import UserError
from detector.events.blocks import Block, ColumnNames
from detector.events.decode import Decoder
from detector.events.formats import MAPPING_ADVICE, read_blocks
from detector.events.mapping import FIELDS
from detector.events.rejects import Reject
from detector.events.sorting import in_time_order
from detector.safetext import printable


def read_events(
    path: Path | str,
    decoder: Decoder,
    on_reject: Callable[[Reject], None],
    on_total: Callable[[int], None] | None = None,
    encoding: str | None = None,
) -> Iterator[pl.DataFrame]:
    """Batches of events from a file, or from standard input if `path` is `-`.

    A reject's `index` is its line, and its message starts with that. While a file is read, `on_total`
    is given the number of events so far, which is final before the first batch.
    """
    batches = (events for _, events in read_unsorted(path, decoder, on_reject, encoding) if len(events))
    return batches if str(path) == "-" else in_time_order(_counted(batches, on_total))


def read_unsorted(
    path: Path | str,
    decoder: Decoder,
    on_reject: Callable[[Reject], None],
    encoding: str | None = None,
    most: int | None = None,
) -> Iterator[tuple[Block, pl.DataFrame]]:
    """Each block of the file's first `most` records, with the events that it holds."""
    columns = ColumnNames(FIELDS, _column_paths(decoder))
    times = decoder.builder.times
    given_order, started = times.order, False
    may_look_ahead = str(path) != "-" and Path(path).is_file()
    try:
        for block in read_blocks(path, columns, encoding):
            if most is not None:
                block, most = block._replace(records=block.records[:most]), most - len(block.records)
            decoded = decoder.convert(block.records, cells=block.cells)
            if may_look_ahead and any(reject.cause == "ambiguous_date" for reject in decoded.rejects):
                may_look_ahead = False
                _settle_dates(read_blocks(path, columns, encoding), decoder, path)
                decoded = decoder.convert(block.records, cells=block.cells)
            if decoded.rejects and not (len(decoded.events) or started):
                _require_id_column(block, decoder, path)
            started = started or bool(len(decoded.events))
            for reject in decoded.rejects:
                on_reject(_placed(reject, block))
            yield block, decoded.events
            if most is not None and most <= 0:
                break
    finally:
        times.order = given_order
        times.orders_seen.clear()


def _column_paths(decoder: Decoder) -> set[str]:
    paths = {path for path in decoder.translator.paths if not path.startswith("$")}
    return paths | {path.partition(".")[0] for path in paths}


def _require_id_column(block: Block, decoder: Decoder, path: Path | str) -> None:
    row = next((record for record in block.records if isinstance(record, dict)), None)
    if not row or "id" in row:
        return
    lists = [
        name
        for name, value in row.items()
        if value and isinstance(value, list) and isinstance(value[0], dict)
    ]
    if lists and len(block.records) == 1 and str(path) != "-":
        name = printable(lists[0], 40)
        raise UserError(f"{path} is one object around a list; take the list out first, as with: jq .{name}")
    if (block.cells or block.unit == "row") and not (decoder.translator.paths or decoder.envelope):
        raise UserError(f"{path} has no `id` column, only {printable(', '.join(row), 300)}. {MAPPING_ADVICE}")


def _placed(reject: Reject, block: Block) -> Reject:
    place = block.places[reject.index]
    return Reject(place, reject.cause, f"{block.unit} {place}: {reject.message}")


def _settle_dates(blocks: Iterator[Block], decoder: Decoder, path: Path | str) -> None:
    """Let a date such as 13/01/2026 anywhere in the file say how 01/02/2026 is read."""
    read = unsure = 0
    example = None
    for block in blocks:
        decoded = decoder.convert(block.records, cells=block.cells)
        doubts = [reject for reject in decoded.rejects if reject.cause == "ambiguous_date"]
        example = example or next((_placed(reject, block) for reject in doubts), None)
        read, unsure = read + len(decoded.events), unsure + len(doubts)
    times = decoder.builder.times
    if len(times.orders_seen) == 1:
        times.order = times.orders_seen.pop()
    elif example and unsure >= read:
        raise UserError(f"{path}, {example.message}")


def _counted(
    batches: Iterator[pl.DataFrame], on_total: Callable[[int], None] | None
) -> Iterator[pl.DataFrame]:
    total = 0
    for batch in batches:
        total += len(batch)
        if on_total:
            on_total(total)
        yield batch
