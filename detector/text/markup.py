"""Leaves a post's own words: no HTML, BBCode, links or marked quotations."""

import numpy as np

from detector.arrays.kernels import Array, Record, kernel
from detector.text.characters import encode

MAX_HOST = 253
_NEWLINE, _SPACE, _AMPERSAND, _DOT, _SLASH, _COLON, _LESS, _GREATER, _BRACKET = b"\n &./:<>["


def _names(listing: str) -> Array:
    """Names in the form that `_read_name` gives."""
    return np.array([int.from_bytes(name.encode()[:7]) for name in listing.split()])


def _byte_set(members: bytes) -> Array:
    return np.isin(np.arange(256), list(members))


_QUOTE_TAGS = _names("blockquote quote")
_INLINE_TAGS = _names("a b i u s em strong span font sub sup wbr code url color size")
_BBCODE_TAGS = _names("quote b i u s url img color size font code list spoiler")
_LINK_TAGS = _names("a url")
_SCHEMES = _names("http https ftp")
_WWW = _names("www")
# Without a scheme, "node.js/react" is prose, but "bit.ly/x" is a link.
LINK_ENDINGS = _names("com net org info biz io co me ly be gl gg ru cn uk de tv xyz")
_ENTITIES = _names("gt lt amp apos rsquo lsquo quot shy zwj zwnj hellip szlig")
_ENTITY_POINTS = np.array([ord(meaning) for meaning in "><&'''\"\u00ad\u200d\u200c…ß"])
_ACCENTS = _names("acute grave circ uml tilde cedil ring slash caron")
_ALPHANUMERIC = bytes(byte for byte in range(128) if chr(byte).isalnum())
_IS_ALPHANUMERIC = _byte_set(_ALPHANUMERIC)
_MAY_START_MARKUP = _byte_set(b"\n\r&.:<>[")
# Two-byte letters may be part of an address. Chinese follows one without a space.
_IN_HOST = _byte_set(_ALPHANUMERIC + b".-_" + bytes(range(0x80, 0xC2)) + bytes(range(0xC3, 0xE0)))
_IN_ADDRESS = _IN_HOST | _byte_set(b"/:?#@!$&*+,;=%~(")


@kernel
def _find(names: Array, name: int) -> int:
    for index in range(len(names)):
        if names[index] == name:
            return index
    return -1


@kernel
def _read_name(text: Array, at: int) -> tuple[int, int]:
    """A short run of letters and digits as a number, ignoring case, and the position after it."""
    name, start = 0, at
    while at < min(len(text), start + 12) and _IS_ALPHANUMERIC[text[at]]:
        if at - start < 7:
            name = name << 8 | text[at] | 0x20
        at += 1
    return name, at


@kernel
def _read_tag(text: Array, at: int) -> tuple[int, bool, int]:
    """The name of the tag that opens here, whether it closes an element, and its end (0 if it is no tag)."""
    opener = text[at]
    closer = opener + 2  # of both < and [
    closes = at + 1 < len(text) and text[at + 1] == _SLASH
    name, after = _read_name(text, at + 1 + closes)
    if not name or text[at + 1 + closes] < ord("A") or (opener == _BRACKET and _find(_BBCODE_TAGS, name) < 0):
        return 0, False, 0
    if after < len(text) and text[after] == _COLON and opener == _LESS and after > at + 2:
        return 0, False, 0  # <https://example.org>
    has_attributes = has_words = False
    for end in range(after, len(text)):
        byte = text[end]
        if byte == closer:
            # "a <b and c> d" is prose.
            return name, closes, end + 1 if has_attributes or not has_words else 0
        if byte == opener:
            break
        has_attributes |= byte == ord("=")
        has_words |= byte > _SPACE and byte != _SLASH
    return 0, False, 0


@kernel
def _read_entity(text: Array, at: int) -> tuple[int, int]:
    """The code point of the entity here, and the position after it. A bare ampersand stands for itself."""
    start = at + 1
    if _read_name(text, start)[0] == _ENTITIES[2] and start + 3 < len(text) and text[start + 3] == ord(";"):
        start += 4  # exports often escape twice
    numeric = start < len(text) and text[start] == ord("#")
    name, end = _read_name(text, start + numeric)
    if not name or end == len(text) or text[end] != ord(";"):
        return _AMPERSAND, start
    if numeric:
        point, base = 0, 16 if text[start + 1] | 0x20 == ord("x") else 10
        for digit in text[start + 1 + (base == 16) : end]:
            point = point * base + (digit & 15) + (9 if digit > ord("9") else 0)
        return point if 0 < point < 0xD800 or 0xE000 <= point < 0x110000 else _SPACE, end + 1
    if _find(_ACCENTS, _read_name(text, start + 1)[0]) >= 0:
        return int(text[start]), end + 1
    known = _find(_ENTITIES, name)
    return _ENTITY_POINTS[known] if known >= 0 else _SPACE, end + 1


@kernel
def _find_link(text: Array, at: int, earliest: int) -> tuple[int, int]:
    """If this colon or dot is part of a link, where the link and its host start. Otherwise -1."""
    if at + 3 >= len(text) or text[at + 1] == _SPACE:
        return -1, -1
    if text[at] == _COLON:
        if text[at + 1] == _SLASH and text[at + 2] == _SLASH:
            for start in range(max(earliest, at - 5), at - 2):
                if _find(_SCHEMES, _read_name(text, start)[0]) >= 0:
                    return start, at + 3
        return -1, -1
    start = at - 3
    is_www = start >= earliest and _read_name(text, start)[0] == _WWW[0] and _IS_ALPHANUMERIC[text[at + 1]]
    if is_www and (start == 0 or not _IS_ALPHANUMERIC[text[start - 1]]):
        return start, start
    # Without a path, "Hotels.com" is a name.
    ending, after = _read_name(text, at + 1)
    if after + 1 >= len(text) or text[after] != _SLASH or _find(LINK_ENDINGS, ending) < 0:
        return -1, -1
    start = at
    while start > max(earliest, at - MAX_HOST) and text[start - 1] < 0x80 and _IN_HOST[text[start - 1]]:
        start -= 1
    while start < at and not _IS_ALPHANUMERIC[text[start]]:
        start += 1
    return (start, start) if start < at else (-1, -1)


@kernel
def _read_link(text: Array, host: int, counted: bool, tally: Record) -> int:
    """Note the link whose host starts here, and return its end."""
    end, address = host, 0
    while end < len(text) and _IN_ADDRESS[text[end]]:
        address = address * 31 + text[end]
        end += 1
    host_end = host
    for at in range(host, end):
        if text[at] == ord("@"):  # what came before was a user name
            host = host_end = at + 1
        elif text[at] == _SLASH or text[at] == ord("?") or text[at] == ord("#"):
            break
        elif host_end == at and _IN_HOST[text[at]]:
            host_end += 1
    while host_end > host and text[host_end - 1] == _DOT:
        host_end -= 1
    if host + 4 < host_end and _read_name(text, host)[0] == _WWW[0] and text[host + 3] == _DOT:
        host += 4
    # A link is often its own label.
    if counted and 0 < host_end - host <= MAX_HOST and address != tally.last_address:
        if not tally.links:
            tally.host_start, tally.host_end = host, host_end
        tally.links += 1
        tally.last_address = address
    return end


@kernel
def _read_anchor(text: Array, start: int, end: int, counted: bool, tally: Record) -> bool:
    """Note the link in a tag, and say whether it has one."""
    for at in range(start, end):
        host = _find_link(text, at, start)[1] if text[at] == _COLON else -1
        if host >= 0:
            _read_link(text, host, counted, tally)
            return True
    return False


@kernel
def own_words(text: Array, keep_quotations: np.bool_, out: Array, tally: Record) -> int:
    """Copy the author's own words to `out` and return their length in bytes. Links go to the tally."""
    at = size = depth = 0
    copied_from = line_start = 0  # positions in `text` and in `out`
    quoted_line = in_label = False
    while at < len(text):
        hidden = (quoted_line or depth > 0) and not keep_quotations
        while at < len(text) and not _MAY_START_MARKUP[text[np.uint64(at)]]:
            out[np.uint64(size)] = text[np.uint64(at)]
            size += not hidden
            at += 1
        if at == len(text):
            break
        point, after = int(text[at]), at + 1
        if point in (_DOT, _COLON):
            start, host = _find_link(text, at, copied_from)
            if start >= 0:
                size -= 0 if hidden else at - start
                point, after = _SPACE, _read_link(text, host, not hidden and not in_label, tally)
        elif point == _AMPERSAND:
            point, after = _read_entity(text, at)
        elif point in (_LESS, _BRACKET):
            name, closes, end = _read_tag(text, at)
            if end:
                point, after = 0 if _find(_INLINE_TAGS, name) >= 0 else _NEWLINE, end
                if _find(_QUOTE_TAGS, name) >= 0:
                    depth = max(0, depth - 1) if closes else depth + 1
                    tally.has_quotation = True
                elif _find(_LINK_TAGS, name) >= 0:
                    in_label = _read_anchor(text, at, end, not hidden, tally)
        if (
            point == _GREATER
            and size - line_start <= 3
            and not (after < len(text) and text[after] == ord("!"))
        ):
            indent = line_start
            while indent < size and out[indent] == _SPACE:
                indent += 1
            if indent == size:
                quoted_line = tally.has_quotation = True
                point = 0
        if point and not hidden:
            size = encode(point, out, size)
        if point == _NEWLINE or point == ord("\r"):
            quoted_line, line_start = False, size
        if after > at + 1 or not point or line_start == size:
            copied_from = after
        at = after
    return size
