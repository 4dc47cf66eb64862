"""Tells a file's format from its content, and reads it as blocks of records."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from detector.errors import UserError
from detector.events.blocks import Block, ColumnNames
from detector.events.csvfile import HEADER_WITHIN, csv_blocks, find_header
from detector.events.jsonfile import json_lines, json_objects
from detector.events.rejects import Refusal, shown
from detector.events.streams import CHUNK_BYTES, Damaged, as_utf8, chunks, open_file, spooled

_SPREAD_JSON = re.compile(rb'\s*+(\[\s*+(\{|\]\s*+\Z)|\{[ \t]*+\n\s*+")')
_CLOSED_LIST = re.compile(rb"\s*+\[[^\n]*\][ \t]*+\n\s*+\{")
_OBJECT_LINE = re.compile(rb'^[ \t]*+\{[ \t]*+"', re.M)
MAPPING_ADVICE = """Say which column is which in a file such as this, and pass it with --mapping:
  fields:
    id: Review ID  # with no such column: {join: [Customer, Product, Date]}
    ts: Date
    author: Customer
    target: Product
    rating: Stars
    text: Review body"""
_UNDECIDED = re.compile(rb"\s*+[\[{]?\s*+\Z")


def read_blocks(path: Path | str, columns: ColumnNames, encoding: str | None = None) -> Iterator[Block]:
    name = "standard input" if str(path) == "-" else str(path)
    place, unit = 0, "line"
    with ExitStack() as stack:
        file = open_file(path, stack)
        try:
            pieces = chunks(file, name, stack)
            is_plain = file.seekable() and file.peek(4).startswith(b"PAR1")
            pieces = chain([first := next(pieces)], pieces)
            if first.startswith(b"PAR1"):
                from detector.events.parquetfile import parquet_blocks

                blocks = parquet_blocks(file if is_plain else spooled(pieces, stack), columns, name)
            else:
                blocks = _text(as_utf8(pieces, encoding), columns, name)
            for block in blocks:
                yield block
                place, unit = block.places[-1] if block.places else place, block.unit
        except Damaged as damage:
            if not place:
                raise UserError(f"{name}: {damage}") from None
            yield Block([Refusal("malformed", str(damage))], [place + 1], unit)


def _text(pieces: Iterator[bytes], columns: ColumnNames, name: str) -> Iterator[Block]:
    head = b""
    for piece in chain(pieces, [None]):
        head += piece or b""
        enough = piece is None or len(head) > CHUNK_BYTES
        whole = chain([head], pieces)
        if _UNDECIDED.match(head) and not enough:
            continue
        if head[:4].count(0) == 2:
            break
        if _SPREAD_JSON.match(head) and not _CLOSED_LIST.match(head):
            return json_objects(whole, "line" if b"\n" in head.strip() else "item")
        lines = head if enough else head[: head.rfind(b"\n") + 1]
        first_object = _OBJECT_LINE.search(head)
        header = find_header(lines[: first_object.start()] if first_object else lines, columns, name)
        enough = enough or head.count(b"\n") > HEADER_WITHIN
        # One known name may be a word in a title, with the real header still to come.
        if header and (sum(map(columns.knows, header.names)) > 1 or (enough and not first_object)):
            return csv_blocks(whole, header)
        if first_object or head.lstrip().startswith((b"{", b"[")) or (enough and not head.strip()):
            return json_lines(whole)
        if enough:
            break
    start = head.lstrip()[:1000].decode(errors="replace").partition("\n")[0]
    if "\0" in start or "\ufffd" in start:
        raise UserError(f"{name} is not Parquet or UTF-8 text; name its encoding, as in --encoding utf-16-le")
    if ".jsonl" in name or ".ndjson" in name:
        return json_lines(chain([head], pieces))
    raise UserError(
        f"{name} is not JSON or Parquet, and has no CSV header with a column that we know, such as `id` or "
        f"`text`. It starts with {shown(start, 300)}. {MAPPING_ADVICE}"
    )
