"""CSV and TSV as people save them. A row with a stray quote is refused alone."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from detector.errors import UserError
from detector.events.blocks import BATCH_ROWS, Block, ColumnNames
from detector.events.jsonrecord import NOT_UTF8, too_large
from detector.events.limits import RECORD_BYTES
from detector.events.rejects import Refusal, shown
from detector.events.streams import line_blocks
from detector.events.wire import Parsed

HEADER_WITHIN = 50
"""Lines."""
_MAX_HEADER_BYTES = 1 << 16
_UNDECODED = re.compile("[\udc80-\udcff]")
_PADDED_QUOTE = re.compile(r'" +(?=[,;|\t]|$)')

csv.field_size_limit(max(csv.field_size_limit(), 4 * RECORD_BYTES))


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    padded: bool
    """Whether a space follows each delimiter."""


def find_header(head: bytes, columns: ColumnNames, name: str) -> Header | None:
    """The line and delimiter that give the most known column names. Titles and notes may stand above."""
    best, most = None, (0, 0)
    for line, raw in enumerate(head.split(b"\n", HEADER_WITHIN)[:HEADER_WITHIN], 1):
        if len(raw) > _MAX_HEADER_BYTES or raw.lstrip().startswith(b"{"):
            continue
        text = raw.decode(errors="replace")
        for delimiter in ",;\t|":
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            score = (len({columns.name(cell) for cell in cells if columns.knows(cell)}), len(cells))
            if score[0] > most[0] or (best and best.line == line and score > most):
                names = [columns.name(cell) for cell in cells]
                best, most = Header(line, delimiter, names, f"{delimiter} " in text), score
        if most[0] > 2:
            break
    seen = set()
    for column in best.names if best else ():
        if column in seen and columns.knows(column):
            raise UserError(f"{name}: two columns are named {shown(column)}; rename or remove one")
        seen.add(column)
    return best


def csv_blocks(pieces: Iterable[bytes], header: Header) -> Iterator[Block]:
    splitter = _Splitter(header)
    for lines in chain(line_blocks(pieces), [None]):
        block = Block([], places := [], cells=True)
        for line, cells in splitter.rows(lines):
            if (record := cells if isinstance(cells, Refusal) else _record(cells, header)) is not None:
                block.records.append(record)
                places.append(line)
            if len(places) == BATCH_ROWS:
                yield block
                block = Block([], places := [], cells=True)
        if places:
            yield block


def _record(cells: list[str], header: Header) -> Parsed:
    names = header.names
    whole = "".join(cells)
    if not whole.strip(" \t\xa0\x1a"):
        return None
    if not whole.isascii() and _UNDECODED.search(whole):
        return Refusal("malformed", NOT_UTF8)
    if len(cells) != len(names) or not names[-1]:
        width = max(at for at, name in enumerate(names) if name) + 1
        if cells[0].startswith("#") and len(cells) < width:
            return None
        if "".join(cells[width:]).strip():
            problem = f"more cells than the header's {width}; quote a cell that holds `{header.delimiter}`"
            return Refusal("malformed", problem)
        if 2 * len(cells) <= width:  # some programs leave out empty cells at the end of a row
            return Refusal("malformed", f"{len(cells)} of the header's {width} cells")
        cells += [""] * (len(names) - len(cells))
    if cells[0].strip().lower() == names[0] and all(map(_repeats, cells, names, strict=False)):
        return None  # the header again, where files were joined
    record = dict(zip(names, map(str.strip, cells) if header.padded else cells, strict=False))
    record.pop("", None)
    return record


def _repeats(cell: str, name: str) -> bool:
    return ColumnNames([name]).knows(cell)


class _Splitter:
    """Splits lines into rows. After a quote that never closes properly, it goes on from the next line."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._lines: list[str] = []
        self._first = 1
        self._read_twice_until = self._alone_until = 0

    def rows(self, more: list[bytes] | None) -> Iterator[tuple[int, list[str] | Refusal]]:
        """The rows that `more` completes, with their line numbers. None ends the file."""
        lines = self._lines + [line.decode(errors="surrogateescape") + "\n" for line in more or ()]
        at = min(max(0, self._header.line + 1 - self._first), len(lines))
        reader = None
        while at < len(lines):
            number = self._first + at
            if reader is None or number <= self._alone_until:
                end = at + 1 if number < self._alone_until else len(lines)
                reader = self._reader(map(lines.__getitem__, range(at, end)))
            before, unfinished = reader.line_num, False
            try:
                cells = next(reader)
            except csv.Error as error:
                cells, unfinished = None, "end of data" in str(error) and number >= self._alone_until
            taken = reader.line_num - before
            size = len(lines[at]) if taken == 1 else sum(map(len, lines[at : at + taken]))
            if unfinished and more is not None and size <= RECORD_BYTES:
                break
            if cells is not None and (taken == 1 or self._fits(cells, lines[at])):
                yield number, cells if size <= RECORD_BYTES else too_large()
                at += taken
                continue
            yield number, self._mended(lines[at])
            # Reading the same lines over and over would take quadratic time.
            if taken > 1 and number + 1 < self._read_twice_until:
                self._alone_until = max(self._alone_until, number + taken - 1)
            self._read_twice_until = max(self._read_twice_until, number + taken - 1)
            at, reader = at + 1, None
        self._lines, self._first = lines[at:], self._first + at

    def _reader(self, lines: Iterable[str]) -> Any:
        delimiter, padded = self._header.delimiter, self._header.padded
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)

    def _fits(self, cells: list[str], first_line: str) -> bool:
        """Whether a row of several lines is one, and not several whole rows between two stray quotes."""
        width = len(self._header.names)
        if self._header.delimiter == "\t" and any(
            c.count("\t") >= width - 1 > 0 and "\n" in c for c in cells
        ):
            return False
        return len(cells) == width or first_line.count(self._header.delimiter) < width - 1

    def _mended(self, line: str) -> list[str] | Refusal:
        if len(line) > RECORD_BYTES:
            return too_large()
        line = line.removesuffix("\n")
        if self._header.delimiter == "\t" and line.count("\t") == len(self._header.names) - 1:
            return line.split("\t")  # most programs that write TSV give quotes no meaning
        try:
            return list(next(self._reader([_PADDED_QUOTE.sub('"', line)])))
        except csv.Error:
            return Refusal("malformed", 'a quote is not closed, or one inside a cell is not doubled ("")')
