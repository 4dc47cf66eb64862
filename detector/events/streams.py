"""A file or a pipe, whatever its compression and encoding, as pieces of UTF-8."""

import bz2
import codecs
import lzma
import select
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import ExitStack
from functools import partial
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from detector.errors import UserError
from detector.events.limits import RECORD_BYTES

CHUNK_BYTES = 2 << 20
_READ_BYTES = 1 << 16
_IDLE_SECONDS, _GATHER_SECONDS = 0.02, 0.25
_OPENERS: dict[bytes, Callable[[BufferedReader], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    # Reddit's archives use the widest window.
    b"\x28\xb5\x2f\xfd": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}
_DAMAGE: Any = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)
_WORKBOOK = "is a spreadsheet workbook; save the sheet as CSV (UTF-8)"


class Damaged(Exception):
    """The rest of a file cannot be read."""


def open_file(path: Path | str, stack: ExitStack) -> BufferedReader:
    try:
        if str(path) == "-":
            return stack.enter_context(open(sys.stdin.fileno(), "rb", closefd=False))
        return stack.enter_context(Path(path).open("rb"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def spooled(pieces: Iterable[bytes], stack: ExitStack) -> Any:
    """A copy in a nameless temporary file, for formats that keep their index at the end."""
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.writelines(pieces)
    copy.seek(0)
    return copy


def chunks(file: BufferedReader, name: str, stack: ExitStack) -> Iterator[bytes]:
    """The file's content. From a pipe, a piece ends as soon as the writer pauses."""
    live = not file.seekable()
    pieces: list[bytes] = []
    size, started = 0, 0.0
    try:
        stream = _decompressed(file, name, stack)
        while piece := stream.read1(_READ_BYTES):
            started = started if pieces else time.monotonic()
            pieces.append(piece)
            size += len(piece)
            due = live and (
                time.monotonic() - started > _GATHER_SECONDS
                or not select.select([file], [], [], _IDLE_SECONDS)[0]
            )
            if due or size >= CHUNK_BYTES:
                yield b"".join(pieces)
                pieces, size = [], 0
    except _DAMAGE as error:
        yield b"".join(pieces)
        raise Damaged(f"the file is cut off or damaged, and the rest cannot be read ({error})") from None
    yield b"".join(pieces)


def _decompressed(file: BufferedReader, name: str, stack: ExitStack) -> Any:
    magic = file.peek(10)
    for start, opener in _OPENERS.items():
        if magic.startswith(start):
            return opener(file)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{name} {_WORKBOOK}")
    if not magic.startswith(b"PK\x03\x04"):
        return file
    archive = zipfile.ZipFile(file if file.seekable() else spooled(iter(file.read1, b""), stack))
    members = [m for m in archive.namelist() if not m.endswith(("/", ".DS_Store")) and "__MACOSX" not in m]
    if {"[Content_Types].xml", "mimetype"} & {*members}:
        raise UserError(f"{name} {_WORKBOOK}")
    if len(members) != 1:
        raise UserError(f"{name} holds {len(members)} files; unpack it and name one")
    return archive.open(members[0])


def as_utf8(pieces: Iterator[bytes], encoding: str | None = None) -> Iterator[bytes]:
    """Without its byte-order mark, and with every line ending in a bare line feed."""
    first = next(pieces, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as Excel and PowerShell save text
        encoding = encoding or "utf-16"
    pieces = chain([first.removeprefix(codecs.BOM_UTF8)], pieces)
    if encoding and not first.startswith(codecs.BOM_UTF8):
        pieces = _transcoded(pieces, encoding)
    after_return = False
    for piece in pieces:
        if after_return:
            piece = piece.removeprefix(b"\n")
        after_return = piece.endswith(b"\r")
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece


def _transcoded(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(pieces, encoding, "replace"):
            yield text.encode(errors="replace")
    except LookupError, UnicodeError, TypeError, AssertionError:
        raise UserError(
            f"cannot read the file as {encoding}; name an encoding such as windows-1252"
        ) from None


def line_blocks(pieces: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Whole lines as they arrive. One past the record limit is cut to just over that limit."""
    rest = b""
    for piece in pieces:
        *lines, last = piece.split(b"\n")
        if lines:
            lines[0], rest = rest + lines[0], b""
            yield lines
        if len(rest) <= RECORD_BYTES:
            rest += last
    if rest:
        yield [rest]
