"""Look-alike account names.

Their likeness is rapidfuzz's `Indel`, worked out here because the row loop cannot call Python.
"""

import numpy as np
import polars as pl

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.text import characters as c
from detector.text.characters import decode, look_up

SHORTEST_NAME = 4
NAME = np.dtype([("letters", "u1", (16,)), ("number", "u1"), ("build", "u1")])
"""The folded letters, a hash of the last run of two or more digits, and flags for how it is put together."""
NAME_TERMS = (
    "constant",
    "run",
    "long_run",
    "likeness",
    "opening",
    "lengths",
    "number",
    "other_number",
    "build",
)
_CAPITALISED, _CAMEL_CASE, _SEPARATED, _NUMBERED = (1 << bit for bit in range(4))
_SEVERAL_WORDS = _CAMEL_CASE | _SEPARATED
_KEY_LETTERS = 6
_STOCK_NAME = (
    r"(?i)^\W*((an?|amazon|kindle|google|facebook|verified|new|deleted|anonymous|guest|unknown)[ _-]?)*"
    r"(user(name)?|guest|anon(ym(e|ous)?)?|customer|member|visitor|buyer|player|account|unknown|deleted|removed"
    r"|null|none|undefined|usu[aá]rio|an[oóô]nimo|invitado|cliente?|utilisateur|(be)?nutzer|gast|kunde"
    r"|пользователь|гость|аноним|مستخدم|مجهول|زائر|(匿名)?用户|匿名|游客)([_-]\w*[0-9]\w*|[\W0-9_]*)$"
)


def chosen_names(names: pl.Series) -> pl.Series:
    """Without the names that platforms hand out, such as `user123456` and `Anonymous`."""
    return names.str.replace(_STOCK_NAME, "")


@kernel
def fold_name(text: Array, characters: Array, name: Record) -> None:
    """A byte for each letter, the same for look-alikes. A lone digit between letters is a letter."""
    out, name.number, name.build = name.letters, 0, 0
    out[:] = 0
    at = size = held = digits = number = 0
    was_lower = is_after_gap = False
    while at < len(text):
        point, at = decode(text, at)
        character = look_up(characters, point)
        if character.kind in (c.DIGIT, c.LEET_SIGN):
            held, digits = signed(character.shape) if size and character.latin else 0, digits + 1
            number, was_lower = number * 10 % 25_100 + point, False
            name.number = number % 251 + 1 if number > 127 else name.number
        elif character.kind >= c.LATIN:
            is_upper = character.flags & c.UPPER != 0
            name.build |= is_upper * (_CAMEL_CASE * was_lower + _CAPITALISED * (size == 0))
            name.build |= _SEPARATED * is_after_gap
            is_wide = character.kind >= c.HANGUL
            first = 0x80 | point % 127 if is_wide else max(signed(character.shape), 1)
            for letter in (held * (digits == 1), first, (0x80 | point // 127 % 127) * is_wide):
                if letter and size < len(out):
                    out[size], size = letter, size + 1
            held = digits = number = 0
            was_lower, is_after_gap = not is_upper, False
        elif not c.ACCENT <= character.kind <= c.INVISIBLE:
            held, digits, number, was_lower, is_after_gap = 0, 2, 0, False, size > 0
    name.build |= _NUMBERED * (number > 0)


@kernel
def name_length(name: Array) -> int:
    length = 0
    for letter in name:
        length += letter != 0
    return length


@kernel
def name_key(name: Array, end: int, site_key: Record) -> np.uint64:
    """The key of a name's first letters or, with `end` 1, its last. Short names have none."""
    length, letters = name_length(name), end + 1
    for letter in name[max(length - _KEY_LETTERS, 0) : length] if end else name[: min(length, _KEY_LETTERS)]:
        letters = letters << 8 | signed(letter)
    return combine(site_key, letters) if length >= SHORTEST_NAME else np.uint64(0)


@kernel
def name_likeness(first: Array, second: Array) -> float:
    """The share of their letters that are in their longest common subsequence."""
    length, other_length = name_length(first), name_length(second)
    if min(length, other_length) < SHORTEST_NAME:
        return np.nan
    unmatched = -1  # Hyyrö's bit-parallel method
    for letter in second[:other_length]:
        places = 0
        for at in range(length):
            places |= signed(first[at] == letter) << at
        matched = unmatched & places
        unmatched = (unmatched + matched) | (unmatched - matched)
    common = 0
    for at in range(length):
        common += 1 - (unmatched >> at & 1)
    return 2 * common / (length + other_length)


@kernel
def could_be_relatives(first: Record, second: Record) -> bool:
    """Both have several words, and neither is just the other with something added at its end."""
    differ = False
    for at in range(min(name_length(first.letters), name_length(second.letters))):
        differ |= first.letters[at] != second.letters[at]
    return differ and min(first.build & _SEVERAL_WORDS, second.build & _SEVERAL_WORDS) > 0


@kernel
def _longest_run(first: Array, second: Array) -> int:
    longest = 0
    for shift in range(1 - len(first), len(second)):
        run = 0
        for at in range(max(-shift, 0), min(len(first), len(second) - shift)):
            run = run + 1 if first[at] == second[at + shift] else 0
            longest = max(longest, run)
    return longest


@kernel
def describe_names(first: Record, second: Record, terms: Array) -> float:
    """Fill the `NAME_TERMS`, and return the likeness. It is NaN if a name is missing or too short."""
    likeness = name_likeness(first.letters, second.letters)
    if not np.isnan(likeness):
        own, theirs = (
            first.letters[: name_length(first.letters)],
            second.letters[: name_length(second.letters)],
        )
        run = _longest_run(own, theirs)
        terms[0], terms[1], terms[2] = 1, min(max(run - 2, 0), 3), min(max(run - 5, 0), 4)
        terms[3], terms[4] = max(likeness - 0.45, 0), own[0] == theirs[0] and own[1] == theirs[1]
        terms[5] = np.log(len(own) * len(theirs) / 50) * (run > 2)  # long names share more by chance
        terms[6] = first.number and first.number == second.number
        terms[7] = first.number and second.number and first.number != second.number
        terms[8] = first.build and first.build == second.build
    return likeness
