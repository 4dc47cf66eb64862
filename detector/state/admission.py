"""Decides what each event does: add a post, retract one, or nothing because it is a repeat."""

from typing import NamedTuple

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, cell
from detector.state.posts import (
    AUTHOR,
    ID,
    SKELETON,
    TARGET,
    PostView,
    append,
    content,
    is_alive,
    is_kept,
    locate,
    shortened_by,
)
from detector.state.rows import ARTICLE, COMMENT, DELETE, EDIT, ERASE, REVIEW, UNDATED
from detector.state.sites import advance_clock, latest_time, read_clock
from detector.state.table import Index, clear, peek, touch

UNKNOWN_TYPE = 255
LONGEST_SKELETON = 16_384
# `post` is the post's number, or 0 for other events. `deleted` holds for a post that may not have come yet.
# Until a post has `arrived`, `post` is a stand-in: what an edit that came first says of it.
SEEN = np.dtype([("post", "i8"), ("deleted_at", "i8"), ("deleted", "?"), ("arrived", "?")])
ERASURE = np.dtype([("time", "i8")])


class Incoming(NamedTuple):
    """A batch before admission. In `rows`, `key`, `target` and `ref_author` do not include a type yet."""

    rows: Array
    refs: Array
    ref_types: Array
    skeletons: Ragged
    ids: Ragged
    authors: Ragged
    targets: Ragged


class Registers(NamedTuple):
    site_index: Index
    sites: Array
    seen_index: Index
    seen: Array
    erasure_index: Index
    erasures: Array


@kernel
def _entry(index: Index, records: Array, key: Record, row: Record, create: bool) -> Record:
    """The key's record; without `create`, a missing key gives the zeros of slot 0."""
    slot, fresh = touch(index, key, row, create)
    if fresh:
        clear(records, slot)
    return records[slot]


@kernel
def _was_erased(registers: Registers, author: Record, row: Record) -> bool:
    if author == 0 or row.time == UNDATED:
        return False
    slot, _ = touch(registers.erasure_index, author, row, False)
    return bool(slot != 0 and row.time <= registers.erasures[slot].time)


@kernel
def _type_of_ref(registers: Registers, posts: PostView, row: Record, ref: Record) -> int:
    """Of the known posts with this id, prefer one by the event's own author, then the latest."""
    best, best_rank = UNKNOWN_TYPE, -1
    for kind in range(ARTICLE + 1):
        seen = _entry(registers.seen_index, registers.seen, combine(ref, kind), row, False)
        rank = seen.post if is_alive(posts, seen.post, row) else 0
        stands_in = rank != 0 and posts.records[seen.post - posts.base].type == kind
        if rank and row.author and posts.records[seen.post - posts.base].author == row.author:
            rank += row.head
        is_gone = seen.deleted and row.time <= seen.deleted_at
        if (seen.arrived or stands_in or is_gone) and rank > best_rank:
            best, best_rank = kind, rank
    return best


@kernel
def retract(posts: PostView, number: int, row: Record) -> None:
    """Turn `row` into the retraction of a stored post."""
    post = posts.records[number - posts.base]
    post.died = row.head
    row.type, row.weight, row.post, row.time, row.rating = post.type, -1, number, post.time, post.rating
    row.key, row.author, row.target = post.key, post.author, post.target
    row.address, row.device, row.email = post.address, post.device, post.email


@kernel
def _add(posts: PostView, incoming: Incoming, row: Record, seen: Record, old: int) -> None:
    """Store a post, or pass an article on.

    An edit takes from post `old` whatever it leaves out. A late post takes what its stand-in `old` changed.
    """
    row.weight, at = 1, row.source
    if row.type == ARTICLE:
        seen.arrived = True
        return
    skeleton, spare = cell(incoming.skeletons, at)[:LONGEST_SKELETON], 0
    if old:
        # It takes the room that the skeleton had at first, whether or not its quotations have left it yet.
        earlier, gap = content(posts, old, SKELETON), shortened_by(posts, old)
        row.keeps_text = not row.has_text if row.edited else len(earlier) + gap > 0
        if row.keeps_text:
            skeleton, spare = earlier, gap
    if old and not row.edited:
        rating = posts.records[old - posts.base].rating
        row.rating = row.rating if np.isnan(rating) else rating
    parts = skeleton, cell(incoming.ids, at), cell(incoming.authors, at), cell(incoming.targets, at)
    if old and row.edited:
        post = posts.records[old - posts.base]
        row.author, row.target = post.author, post.target
        row.address, row.device, row.email = post.address, post.device, post.email
        row.rating = post.rating if np.isnan(row.rating) else row.rating
        parts = skeleton, content(posts, old, ID), content(posts, old, AUTHOR), content(posts, old, TARGET)
    elif row.target:
        row.target = combine(row.target, ARTICLE if row.type == COMMENT else REVIEW)
    append(posts, row, parts, spare)
    seen.post = row.post


@kernel
def _change(registers: Registers, posts: PostView, incoming: Incoming, rows: Array, kind: int) -> int:
    """Apply the edit or delete in `rows[0]` to a post of this type. Returns how many rows that makes."""
    row, is_edit, made = rows[0], rows[0].type == EDIT, 0
    row.type, row.key, row.edited = kind, combine(incoming.refs[row.source], kind), is_edit
    seen = _entry(registers.seen_index, registers.seen, row.key, row, True)
    old = seen.post if is_alive(posts, seen.post, row) else 0
    if not is_edit:
        seen.deleted, seen.deleted_at = True, row.time
    elif seen.deleted and (seen.arrived or row.time <= seen.deleted_at):
        return 0
    elif not old and is_kept(posts, seen.post, row):
        return 0  # erased
    elif not old and not row.has_text and np.isnan(row.rating):
        return 0
    elif old and posts.records[old - posts.base].edited and row.time < posts.records[old - posts.base].time:
        return 0  # a later edit has overtaken it
    if old:
        rows[1] = rows[0]
        retract(posts, old, row)
        made = 1
    elif kind == ARTICLE and not is_edit:
        row.weight, made = -1, 1
    if is_edit:
        _add(posts, incoming, rows[made], seen, old)
        made += 1
    return made


@kernel
def _share_among_types(registers: Registers, row: Record, ref: Record, kind: int) -> None:
    """A change that names no type and has overtaken its post holds for whichever type that has."""
    seen = _entry(registers.seen_index, registers.seen, combine(ref, kind), row, False)
    for other_kind in range(0 if seen.arrived else ARTICLE + 1):
        other = _entry(registers.seen_index, registers.seen, combine(ref, other_kind), row, True)
        if not other.arrived:
            other.post, other.deleted, other.deleted_at = seen.post, seen.deleted, seen.deleted_at


@kernel
def _refuse_erased(registers: Registers, posts: PostView, row: Record) -> int:
    """A late post of an erased account counts as deleted, since its edits need not name the account."""
    seen = _entry(registers.seen_index, registers.seen, row.key, row, True)
    if seen.arrived:
        return 0
    seen.arrived = seen.deleted = True
    if not is_alive(posts, seen.post, row):
        return 0
    retract(posts, seen.post, row)
    return 1


@kernel
def _admit(registers: Registers, posts: PostView, incoming: Incoming, rows: Array) -> int:
    row = rows[0]
    slot, fresh = touch(registers.site_index, row.site_key, row, True)
    if fresh:
        clear(registers.sites, slot)
    site, row.site = registers.sites[slot], slot
    read_clock(site, row)
    locate(posts, row)
    row.key, removes = combine(row.key, row.type), row.type == ERASE or row.type == DELETE
    if not removes and (
        _was_erased(registers, row.author, row) or _was_erased(registers, row.ref_author, row)
    ):
        return _refuse_erased(registers, posts, row) if row.type <= ARTICLE else 0
    seen = _entry(registers.seen_index, registers.seen, row.key, row, True)
    undated_edit = row.type == EDIT and row.time == UNDATED  # it may restore an earlier text
    if (seen.arrived and not undated_edit) or (seen.deleted and row.time <= seen.deleted_at):
        return 0
    seen.arrived, seen.deleted = True, False
    advance_clock(site, row)
    if row.type == ERASE:
        erasure = _entry(registers.erasure_index, registers.erasures, row.author, row, True)
        erasure.time = max(erasure.time, latest_time(site) if row.time == UNDATED else row.time)

    ref, kind = incoming.refs[row.source], int(incoming.ref_types[row.source])
    if ref and kind == UNKNOWN_TYPE:
        kind = _type_of_ref(registers, posts, row, ref)
    if row.type == DELETE or row.type == EDIT:
        if kind == UNKNOWN_TYPE:
            kind = COMMENT if np.isnan(row.rating) else REVIEW
        made = _change(registers, posts, incoming, rows, kind)
        if incoming.ref_types[row.source] == UNKNOWN_TYPE:
            _share_among_types(registers, row, ref, kind)
        return made
    number = 0
    if ref and kind != UNKNOWN_TYPE:
        number = _entry(registers.seen_index, registers.seen, combine(ref, kind), row, False).post
    if is_alive(posts, number, row):
        row.ref, row.ref_author = number, posts.records[number - posts.base].author
    if row.type > ARTICLE:
        return 1
    if not is_alive(posts, seen.post, row):
        _add(posts, incoming, row, seen, signed(0))
        return 1
    rows[1] = rows[0]
    row.ref = row.ref_author = 0
    retract(posts, seen.post, row)
    _add(posts, incoming, rows[1], seen, seen.post if rows[1].time <= row.time else 0)
    return 2


@kernel
def count_stand_ins(index: Index, records: Array, rows: Array) -> int:
    """At most so many of these incoming rows replace a stand-in of an earlier batch."""
    count = 0
    for at in range(len(rows)):
        row = rows[at]
        row.clock = UNDATED
        seen = records[peek(index, combine(row.key, row.type), row)]
        count += seen.post != 0 and not seen.arrived
    return count


@kernel
def admit_all(registers: Registers, posts: PostView, incoming: Incoming, rows: Array) -> int:
    count = 0
    for at in range(len(incoming.rows)):
        rows[count] = incoming.rows[at]
        count += _admit(registers, posts, incoming, rows[count:])
    return count


@kernel
def retract_all(posts: PostView, numbers: Array, rows: Array) -> None:
    for at in range(len(rows)):
        retract(posts, numbers[at], rows[at])
