"""One JSON object from bytes."""

import re
from typing import Any

import msgspec

from detector.events import limits
from detector.events.rejects import Refusal

NOT_UTF8 = "not UTF-8 text; for a file, name its encoding, as in --encoding windows-1252"

parse_strictly = msgspec.json.Decoder(dict[str, Any]).decode
_HIGH, _LOW = rb"\\u[dD][89abAB][0-9a-fA-F]{2}", rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_NOT_A_NUMBER = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.S)
_HALF_CHARACTER = re.compile(rb"(\\\\|%s%s)|%s|%s" % (_HIGH, _LOW, _HIGH, _LOW))


def too_large() -> Refusal:
    return Refusal("too_large", f"the record is past the limit of {limits.RECORD_BYTES >> 20} MiB")


def parse_json(data: bytes, mend: bool = True) -> dict[str, Any]:
    try:
        return parse_strictly(data)
    except RecursionError:
        raise Refusal("too_deep", f"nested more than {limits.NESTING} levels deep") from None
    except UnicodeDecodeError:
        raise Refusal("malformed", NOT_UTF8) from None
    except ValueError as error:
        problem = str(error)
    if mend and (mended := _mended(data)) != data:
        return parse_json(mended, mend=False)
    if data.startswith(b"\0"):
        problem = "it starts as a Schema Registry record does; set the topic's `format`"
    raise Refusal("malformed", f"not a JSON object: {problem.removeprefix('JSON is malformed: ')}")


def _mended(data: bytes) -> bytes:
    """Without the three faults that common writers commit: a byte-order mark, Python's NaN, half an emoji."""
    if b"NaN" in data:
        data = _NOT_A_NUMBER.sub(lambda found: found[1] or b"null", data)
    # JavaScript passes half an emoji on as it is, so refusing it would let any post opt out of detection.
    return _HALF_CHARACTER.sub(lambda found: found[1] or rb"\ufffd", data).removeprefix(b"\xef\xbb\xbf")
