"""Collects an account's style features post by post. No text is kept.

A post's features wait, shuffled, in the account's notes, where a deletion can still find them. Every few
posts they are added to the account's counts, which stop growing at a fixed size.
"""

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links.cleaning import clean
from detector.links.counts import TOTALS, add_features, add_packed, pack
from detector.links.features import write_features
from detector.links.pages import LENGTH, Heap, append, read, release

MOST_PENDING = 860
"""Items in an account's notes: about 1,300 characters of English."""
MOST_COUNTED = 9000
MOST_ENTRIES = 2650
_POST_HEADER = 3
_LONGEST_ID = 4096


@kernel
def label_items(account: Record) -> int:
    return (signed(account.site_bytes) + signed(account.id_bytes) + 1) // 2


@kernel
def write_label(heap: Heap, scratch: Record, account: Record, site: Array, author: Array) -> None:
    account.site_bytes, account.id_bytes = min(len(site), _LONGEST_ID), min(len(author), _LONGEST_ID)
    label = scratch.notes[: label_items(account)]
    label[-1] = 0
    text = label.view(np.uint8)
    for at in range(account.site_bytes):
        text[at] = site[at]
    for at in range(account.id_bytes):
        text[account.site_bytes + at] = author[at]
    append(heap, account.notes, label)


@kernel
def add_post(
    heap: Heap, scratch: Record, account: Record, key: Record, text: Array, characters: Array, tally: Record
) -> None:
    size, account.last_line = clean(text, signed(account.last_line), scratch.text, tally)
    features = scratch.features[_POST_HEADER:]
    count = write_features(scratch.text[:size], characters, scratch.letters, features)
    # In order, the hashes of the words would spell out the text. The seed is as unknown as the text is.
    seed = np.uint64(count)
    for at in range(0, count, 4):
        seed = seed * np.uint64(0x9E3779B97F4A7C15) + np.uint64(features[at])
    for at in range(count):
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((seed >> np.uint64(32)) * np.uint64(at + 1)) >> np.uint64(32)
        features[at], features[other] = features[other], features[at]
    count = min(count, MOST_COUNTED)
    if count:
        tag = combine(key, key)
        scratch.features[0], scratch.features[1], scratch.features[2] = tag, tag >> np.uint64(16), count
        append(heap, account.notes, scratch.features[: _POST_HEADER + count])
        account.pending += count


@kernel
def remove_post(heap: Heap, scratch: Record, account: Record, key: Record) -> bool:
    """Take a post's features back. Returns false if they are in the counts already."""
    notes, tag = scratch.notes[: read(heap, account.notes, scratch.notes)], combine(key, key)
    at = label_items(account)
    while at < len(notes):
        end = at + _POST_HEADER + signed(notes[at + 2])
        if notes[at] == np.uint16(tag) and notes[at + 1] == np.uint16(tag >> np.uint64(16)):
            account.pending -= notes[at + 2]
            release(heap, account.notes)
            append(heap, account.notes, notes[:at])
            append(heap, account.notes, notes[end:])
            return True
        at = end
    return False


@kernel
def is_overdue(account: Record) -> bool:
    return bool(account.notes[LENGTH] - label_items(account) > MOST_PENDING)


@kernel
def count_pending(heap: Heap, scratch: Record, counter: Record, account: Record, most: int) -> None:
    notes, at = scratch.notes[: read(heap, account.notes, scratch.notes)], label_items(account)
    while at < len(notes):
        start, at = at + _POST_HEADER, at + _POST_HEADER + signed(notes[at + 2])
        add_features(counter, notes[start : min(at, start + max(most, 0))])
        most -= at - start


@kernel
def pack_everything(heap: Heap, scratch: Record, counter: Record, account: Record, out: Array) -> int:
    """Pack the counts with as many of the pending features as fit. Returns the packed size."""
    room = 0 if account.is_full else min(signed(account.pending), MOST_COUNTED - signed(account.counted))
    while True:
        add_packed(counter, out[: read(heap, account.counts, out)])
        count_pending(heap, scratch, counter, account, room)
        size = pack(counter, out)
        if size <= MOST_ENTRIES or room <= 0:
            return size
        room = min(room * 7 // 8, room - (size - MOST_ENTRIES))


@kernel
def drop_pending(heap: Heap, scratch: Record, account: Record) -> None:
    read(heap, account.notes, scratch.notes)
    release(heap, account.notes)
    append(heap, account.notes, scratch.notes[: label_items(account)])
    account.pending = 0


@kernel
def digest(heap: Heap, scratch: Record, counter: Record, account: Record) -> None:
    """Move the pending features into the counts."""
    if account.pending and not account.is_full:
        packed = scratch.merged[: pack_everything(heap, scratch, counter, account, scratch.merged)]
        counted = signed(packed[TOTALS]) + signed(packed[TOTALS + 1])
        account.counted, account.is_full = counted, counted < account.counted + account.pending
        release(heap, account.counts)
        append(heap, account.counts, packed)
    drop_pending(heap, scratch, account)


@kernel
def forget_counts(heap: Heap, account: Record) -> None:
    release(heap, account.counts)
    account.counted = account.searched = account.serial = account.profile = 0
    account.is_full = False
