"""Every host name in a text, and whether it is written as a link."""

from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.kernels import Array, kernel
from detector.arrays.ragged import Ragged, cell, from_column, to_column
from detector.text.markup import LINK_ENDINGS

_DOT, _SLASH, _COLON, _AT = b"./:@"
_LONGEST = 253
_WWW = int.from_bytes(b"www.")
# Two-byte letters may be part of a host. Chinese may follow one without a space.
_IN_LABEL = np.array(
    [chr(byte).isalnum() or byte in b"-_" if byte < 0x80 else 0xC3 <= byte < 0xE0 for byte in range(256)]
)


class Hosts(NamedTuple):
    rows: Array
    names: pl.Series
    """In lower case, without `www.`"""
    is_link: Array


@kernel
def _number(text: Array, start: int, end: int) -> int:
    """Up to the first few bytes, ignoring case."""
    number = 0
    for at in range(start, min(end, start + 7)):
        number = number << 8 | text[at] | 0x20
    return number


@kernel
def _follows_scheme(text: Array, start: int) -> bool:
    if start and text[start - 1] == _AT:  # a user name
        earliest = max(0, start - 128)
        while start > earliest and text[start - 1] != _SLASH and text[start - 1] > 32:
            start -= 1
    return bool(start >= 3 and text[start - 3] == _COLON and text[start - 2] == text[start - 1] == _SLASH)


@kernel
def _scan(texts: Ragged, rows: Array, is_link: Array, names: Ragged) -> int:
    count = 0
    for row in range(len(texts.offsets) - 1):
        text, end = cell(texts, row), 0
        for dot in range(1, len(text) - 1):
            if text[np.uint64(dot)] != _DOT or dot < end or not _IN_LABEL[text[dot + 1]]:
                continue
            start = last = dot
            while start > end:
                size = 1 if text[start - 1] < 0x80 else 2
                if (
                    start - size < end
                    or not _IN_LABEL[text[start - size]]
                    or (size == 2 and text[start - 2] < 0x80)
                ):
                    break
                start -= size
            if start == dot:
                continue
            end = dot
            while end + 1 < len(text) and text[end] == _DOT and _IN_LABEL[text[end + 1]]:
                end = last = end + 1
                while end < len(text) and _IN_LABEL[text[end]]:
                    end += 1 if text[end] < 0x80 else 2
            following = text[end] if end < len(text) else 0
            has_www = last > start + 4 and _number(text, start, start + 4) == _WWW
            if following != _AT and end - start <= _LONGEST:
                has_path = False
                for ending in LINK_ENDINGS:
                    has_path |= following == _SLASH and ending == _number(text, last, end)
                rows[count], is_link[count] = row, has_www or has_path or _follows_scheme(text, start)
                size = names.offsets[count]
                for byte in text[start + 4 * has_www : end]:
                    names.values[size] = byte
                    size += 1
                count += 1
                names.offsets[count] = size
    return count


def hosts_in(column: pl.Series) -> Hosts:
    texts = from_column(column)
    most = len(texts.values) // 3
    rows, is_link = np.empty(most, np.int64), np.empty(most, np.bool_)
    names = Ragged(np.empty_like(texts.values), np.empty(most + 1, np.int64))
    names.offsets[0] = 0
    count = _scan(texts, rows, is_link, names)
    found = Ragged(names.values[: names.offsets[count]], names.offsets[: count + 1])
    return Hosts(rows[:count], to_column("host", found).cast(pl.String).str.to_lowercase(), is_link[:count])


@kernel
def _hash_endings(names: Ragged, keys: Ragged) -> None:
    count = 0
    for row in range(len(names.offsets) - 1):
        key = np.uint64(1)
        for at in range(names.offsets[row + 1] - 1, names.offsets[row] - 1, -1):
            key = (key ^ np.uint64(names.values[at])) * np.uint64(0x9E3779B97F4A7C15)
            if at == names.offsets[row] or names.values[at - 1] == _DOT:
                keys.values[count] = key
                count += 1
        keys.offsets[row + 1] = count


def domains_of(names: pl.Series) -> Ragged:
    """For `a.b.org`, hashes of `org`, `b.org` and `a.b.org`."""
    texts = from_column(names)
    keys = Ragged(np.empty(len(texts.values), np.uint64), np.zeros_like(texts.offsets))
    _hash_endings(texts, keys)
    return keys
