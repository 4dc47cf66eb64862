"""Kernels that find list entries in posts. Their cost follows the text, not the length of the list."""

from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.hashing import mix
from detector.arrays.kernels import Array, Record, kernel, prefetch
from detector.arrays.ragged import Ragged, cell, from_column

NO_ENTRY = -1
LONGEST_PHRASE = 32
SHINGLE = 7
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_IS_PLAIN = np.array([byte <= 32 or bytes([byte]).isalnum() for byte in range(256)])
_SKETCH = 32
_FEWEST_SHINGLES = 12
_MOST_SHARERS = 16


class KeyIndex(NamedTuple):
    """Sorted hashes with an entry each. `starts` says where each run of equal top bits begins.

    `present` has a bit for each value of a run's next four bits, which turns most other keys away.
    """

    keys: Array
    entries: Array
    starts: Array
    present: Array
    shift: np.uint64


def index_of(keys: Array, entries: Array) -> KeyIndex:
    order = np.argsort(keys, kind="stable")
    bits = max(10, len(keys).bit_length())
    shift = np.uint64(64 - bits)
    counts = np.bincount((keys >> shift).astype(np.int64) + 1, minlength=(1 << bits) + 1)
    present = np.zeros(1 << bits, np.uint16)
    np.bitwise_or.at(present, keys >> shift, (1 << (keys >> (shift - 4) & 15)).astype(np.uint16))
    starts = counts.cumsum(dtype=np.int32)
    return KeyIndex(keys[order], entries[order].astype(np.int32), starts, present, shift)


@kernel
def _may_hold(index: KeyIndex, key: Record) -> bool:
    bit = key >> (index.shift - np.uint64(4)) & np.uint64(15)
    return bool(index.present[key >> index.shift] >> bit & np.uint64(1))


@kernel
def _span(index: KeyIndex, key: Record) -> tuple[int, int]:
    bucket = np.int64(key >> index.shift)
    start, end = np.int64(index.starts[bucket]), np.int64(index.starts[bucket + 1])
    while start < end and index.keys[start] != key:
        start += 1
    while start < end and index.keys[end - 1] != key:
        end -= 1
    return int(start), int(end)


@kernel
def _split(texts: Ragged, words: Ragged) -> None:
    count, word = 0, np.uint64(0)
    for row in range(len(texts.offsets) - 1):
        text, at, in_word = cell(texts, row), 0, False
        while at < len(text):
            lead = text[np.uint64(at)]
            if _IS_PLAIN[lead]:  # the usual case, without branches: a space writes to the next free place
                joins = lead > 32
                word = (word * np.uint64(in_word) ^ np.uint64(lead)) * _PRIME
                count += joins & (not in_word)
                words.values[np.uint64(count - joins)] = word
                at, in_word = at + 1, joins
                continue
            size = 1 if lead < 0x80 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
            second = text[at + 1] if size > 1 else 0
            is_space = lead == 0xC2 and second == 0xA0
            if size == 1:
                joins = False
            elif size == 2:
                joins = not (lead == 0xC2 or (lead == 0xD8 and second < 0xA0))
            else:  # Indic scripts and Hangul have spaces; Thai, Chinese, Japanese and symbols stand alone.
                joins = (lead == 0xE0 and second < 0xB8) or lead == 0xE1 or 0xEA <= lead <= 0xED
            if not is_space:
                if not (joins and in_word):
                    word, count = np.uint64(0), count + 1
                for byte in text[at : at + size]:
                    word = (word ^ np.uint64(byte)) * _PRIME
                words.values[count - 1] = word
            at, in_word = at + size, joins
        words.offsets[row + 1] = count


def words_of(lower_case: pl.Series) -> Ragged:
    """A hash for each word, each symbol, and each character of a script without spaces."""
    texts = from_column(lower_case)
    words = Ragged(np.empty(len(texts.values), np.uint64), np.zeros_like(texts.offsets))
    _split(texts, words)
    return Ragged(words.values[: words.offsets[-1]], words.offsets)


@kernel
def _extended(key: Record, word: Record) -> np.uint64:
    return np.uint64((key ^ key >> np.uint64(32)) + word) * _PRIME


@kernel
def _hash_prefixes(phrases: Ragged, keys: Array) -> None:
    for row in range(len(phrases.offsets) - 1):
        key = np.uint64(0)
        for at in range(phrases.offsets[row], phrases.offsets[row + 1]):
            keys[at] = key = _extended(key, phrases.values[at])


def phrase_index(phrases: Ragged) -> KeyIndex:
    """A trie by hash: the beginnings of phrases have no entry, and tell the search to read on."""
    keys = np.empty_like(phrases.values)
    _hash_prefixes(phrases, keys)
    whole = keys[phrases.offsets[1:] - 1]
    beginnings = np.unique(np.delete(keys, phrases.offsets[1:] - 1))
    entries = np.concatenate([np.arange(len(whole)), np.full(len(beginnings), NO_ENTRY)])
    return index_of(np.concatenate([whole, beginnings]), entries)


@kernel
def find_phrases(index: KeyIndex, until: Array, words: Ragged, times: Array, found: Array) -> None:
    for row in range(len(found)):
        row_words = cell(words, row)
        for first in range(len(row_words)):
            key = np.uint64(0)
            for at in range(first, len(row_words)):
                key = _extended(key, row_words[np.uint64(at)])
                if not _may_hold(index, key):
                    break
                start, end = _span(index, key)
                for entry in index.entries[start:end]:
                    if entry != NO_ENTRY and times[row] < until[entry]:
                        found[row] = entry
                if start == end:
                    break
            if found[row] != NO_ENTRY:
                break


@kernel
def _shingle(texts: Ragged, limit: int, shingles: Ragged) -> None:
    count = np.uint64(0)
    for row in range(len(texts.offsets) - 1):
        window, text = np.uint64(0), cell(texts, row)
        for at in range(len(text)):
            window = window >> np.uint64(8) | np.uint64(text[at]) << np.uint64(8 * SHINGLE - 8)
            shingles.values[count] = key = window * _PRIME
            count += np.uint64((at >= SHINGLE - 1) & (np.int64(key >> np.uint64(32)) < limit))
        shingles.offsets[row + 1] = count
    for at in range(np.int64(count)):
        shingles.values[at] = mix(shingles.values[at])


def sampled_share(skeletons: pl.Series) -> float:
    """The share of all shingles that still gives the shortest of these texts a full sketch."""
    return min(1, _SKETCH / float(skeletons.bin.size().to_numpy().min(initial=1 << 12) - SHINGLE + 1))


def shingles_of(skeletons: pl.Series, share: float) -> Ragged:
    """The sample goes by hash, so a shingle is in it for every text or for none."""
    texts = from_column(skeletons)
    shingles = Ragged(np.empty(len(texts.values), np.uint64), np.zeros_like(texts.offsets))
    _shingle(texts, int(share * 2**32), shingles)
    return shingles


def sketch_index(shingles: Ragged) -> tuple[KeyIndex, Array]:
    """An even sample of each text's shingles, and how many of each text are indexed.

    Shingles that many texts share are kept for the first few only, which bounds the work for a post.
    """
    lengths = np.diff(shingles.offsets)
    taken = np.minimum(lengths, _SKETCH)
    entries = np.repeat(np.arange(len(lengths)), taken)
    ranks = np.arange(len(entries)) - np.repeat(taken.cumsum() - taken, taken)
    keys = shingles.values[shingles.offsets[entries] + ranks * lengths[entries] // taken[entries]]
    sample = pl.DataFrame({"key": keys, "entry": entries}).unique(maintain_order=True)
    sample = sample.filter(pl.int_range(pl.len()).over("key") < _MOST_SHARERS)
    keys, entries = sample["key"].to_numpy(), sample["entry"].to_numpy()
    return index_of(keys, entries), np.bincount(entries, minlength=len(lengths)).clip(_FEWEST_SHINGLES)


class Votes(NamedTuple):
    """Scratch space. A stamp tells whether the current post has touched an entry or a key."""

    counts: Array
    entry_stamps: Array
    key_stamps: Array


@kernel
def find_texts(
    index: KeyIndex,
    needed: Array,
    until: Array,
    shingles: Ragged,
    times: Array,
    votes: Votes,
    stamp: int,
    found: Array,
) -> None:
    for row in range(len(found)):
        stamp, best = stamp + 1, 0.0
        keys = cell(shingles, row)
        for key in keys:
            prefetch(index.present, np.int64(key >> index.shift))
        for key in keys:
            if not _may_hold(index, key):
                continue
            start, end = _span(index, key)
            if start == end or votes.key_stamps[start] == stamp:
                continue
            votes.key_stamps[start] = stamp
            for entry in index.entries[start:end]:
                count = votes.counts[entry] + 1 if votes.entry_stamps[entry] == stamp else 1
                votes.counts[entry], votes.entry_stamps[entry] = count, stamp
                if count >= needed[entry] and count / needed[entry] > best and times[row] < until[entry]:
                    found[row], best = entry, count / needed[entry]
