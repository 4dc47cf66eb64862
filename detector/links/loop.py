"""The row loop. It stops wherever rings or verdicts, which are rare, need Python."""

from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, cell
from detector.links import pages
from detector.links.activity import (
    is_milestone,
    nominate_ties,
    note_identifiers,
    note_post,
    note_profile,
    note_support,
)
from detector.links.handover import check_hand, style_break
from detector.links.records import (
    MOST_CANDIDATES,
    NO_MINUTE,
    TIED,
    Keyed,
    Social,
    Style,
    discard,
    enter,
    minute_of,
    nominate,
)
from detector.links.review import MOST_EARLY_SEARCHES, review
from detector.links.search import LEAST_POPULATION, account_slot, forget_profile, profile_slot, search
from detector.links.shortlist import HABITS
from detector.links.writing import add_post, digest, is_overdue, remove_post, write_label
from detector.state.rows import ACCOUNT, COMMENT, LABEL, UNDATED, VOTE
from detector.state.table import clear, peek, touch

DONE, NEEDS_ROOM, RING, VERDICT = range(4)
USES_STYLE, OWN_TEXT, UPVOTE, BANNED, REINSTATED = (1 << bit for bit in range(5))
"""Flags of a row."""
_SEARCHES = MOST_EARLY_SEARCHES + 1
ROOM = {
    "sites": 1,
    "accounts": 1,
    "ties": 9,
    "pairs": 3 * TIED + 1,
    "links": MOST_CANDIDATES + 1,
    "profiles": _SEARCHES,
    "habits": (_SEARCHES + LEAST_POPULATION) * HABITS,
    "populations": 1,
}
"""The most entries that one row adds to each table."""
PAGE_ROOM = 2048
_MOST_FOR_RECORDS = 0.85
"""More than they ever take of the cap, unless it was lowered at a restart."""
_FIRST_SEARCH, _FIRST_SEARCH_OF_ONE_POST = 800, 2400
_REVIEWED_AFTER_SEARCH = 3
_ENTRIES = 1  # among a table's counters
_KEEP = np.True_  # numba would compile `review` a second time for a literal


class Incoming(NamedTuple):
    rows: Array
    flags: Array
    created: Array
    sites: Ragged
    authors: Ragged
    names: Ragged
    texts: Ragged
    characters: Array
    tally: Array


@kernel
def _bytes_in(table: Keyed) -> int:
    return signed(table.index.counters[_ENTRIES] * (table.index.nodes.itemsize + table.records.itemsize))


@kernel
def _keep_within_cap(style: Style) -> None:
    """The accounts that have been quiet longest leave. A table never shrinks, so its greatest size counts."""
    accounts, counters = style.accounts, style.heap.counters
    records = (_bytes_in(accounts) + _bytes_in(style.profiles)) // pages.PAGE_BYTES
    counters[pages.RECORDS] = max(counters[pages.RECORDS], records)
    room = (
        counters[pages.CAP]
        - min(counters[pages.RECORDS], counters[pages.CAP] * _MOST_FOR_RECORDS)
        - PAGE_ROOM
    )
    while counters[pages.TAKEN] > room and accounts.index.nodes[0].newer:
        oldest, taken = signed(accounts.index.nodes[0].newer), counters[pages.TAKEN]
        pages.release(style.heap, accounts.records[oldest].notes)
        forget_profile(style, oldest)
        discard(accounts, oldest)
        counters[pages.EVICTED] += taken - counters[pages.TAKEN]


@kernel
def _open_account(style: Style, site: Record, row: Record, site_name: Array, author: Array) -> int:
    accounts, heap = style.accounts, style.heap
    _keep_within_cap(style)
    slot, fresh = touch(accounts.index, row.author, row, True)
    account = accounts.records[slot]
    if fresh:
        pages.release(heap, account.notes)
        pages.release(heap, account.counts)
        clear(accounts.records, slot)
        accounts.index.nodes[slot].owner = row.author
        site.accounts += 1
        account.number = site.accounts
        account.first = account.last = account.created = account.banned = NO_MINUTE
        write_label(heap, style.scratch[0], account, site_name, author)
    return slot


@kernel
def _note_time_and_status(site: Record, account: Record, row: Record, flags: int) -> None:
    minute = minute_of(row.time)
    if row.time != UNDATED and not row.edited:
        account.first = minute if account.first == NO_MINUTE else min(account.first, minute)
        account.last = max(account.last, minute)
    if flags & BANNED and not account.is_banned:
        account.is_banned, account.banned = True, minute
        site.banned[site.bans % len(site.banned)] = row.author
        site.bans += 1
    elif flags & REINSTATED:
        account.is_banned = False


@kernel
def _is_due_for_search(account: Record) -> bool:
    if account.is_full:
        return bool(account.counted > 1.2 * account.searched)
    least = _FIRST_SEARCH if account.posts > 1 else _FIRST_SEARCH_OF_ONE_POST
    return bool(account.counted >= max(least, 2 * account.searched))


@kernel
def _nominate_neighbours(style: Style, serial: int, most: int, row: Record) -> None:
    profile = style.profiles.records[profile_slot(style, serial, row)]
    for at in range(most):
        if profile.similarities[at] > 1.3 * profile.similarities[len(profile.similarities) // 2]:
            slot, place = account_slot(style, signed(profile.neighbours[at]), row)
            if slot:
                nominate(style.scratch[0], style.profiles.records[place].author)


@kernel
def report_link(link: Record, out: Record) -> None:
    out.sockpuppet, out.link_kinds = link.score, link.kinds
    if link.score:
        out.link_style, out.link_name, out.link_identifier = link.style, link.name, link.identifier
        out.link_shared_targets, out.link_same_minutes = link.targets, link.minutes
        out.link_support, out.link_after_ban = link.support, link.succession > 0


@kernel
def observe_rows(
    sites: Keyed,
    social: Social,
    style: Style,
    model: Record,
    incoming: Incoming,
    start: int,
    room: Array,
    found: Array,
    signals: Array,
) -> tuple[int, int, int]:
    """Go on from row `start`. Returns the row at which it stopped, why, and how many links `found` holds.

    `room` has, for each table of `ROOM` and then the pages, the count above which it must grow first.
    """
    scratch, heap = style.scratch[0], style.heap
    taken_back = -1  # an edit's new text counts only if its old text could be taken back
    for at in range(start, len(incoming.rows)):
        row, flags, out = incoming.rows[at], signed(incoming.flags[at]), signals[at]
        if row.type == LABEL:
            return at, VERDICT, 0
        if not row.author or not (row.type <= COMMENT or row.type == ACCOUNT or flags & UPVOTE):
            continue
        counts = (
            sites.index.counters[_ENTRIES],
            social.accounts.index.counters[_ENTRIES],
            social.ties.index.counters[_ENTRIES],
            social.pairs.index.counters[_ENTRIES],
            social.links.index.counters[_ENTRIES],
            style.profiles.index.counters[_ENTRIES],
            style.habits.index.counters[_ENTRIES],
            style.populations.index.counters[_ENTRIES],
            heap.counters[pages.USED],
        )
        for table in range(len(counts)):
            if counts[table] > room[table]:
                return at, NEEDS_ROOM, 0
        if row.weight < 0:
            slot = peek(social.accounts.index, row.author, row)
            changes_text = slot != 0 and (row.has_text or not row.edited)
            if changes_text and remove_post(heap, scratch, social.accounts.records[slot], row.key):
                taken_back = row.source
            continue

        site = sites.records[enter(sites, row.site_key, row, np.uint64(0))]
        site.start, site.clock, site.uses_style = row.site_start, row.clock, flags & USES_STYLE != 0
        slot = _open_account(style, site, row, cell(incoming.sites, at), cell(incoming.authors, at))
        account, is_post = social.accounts.records[slot], row.weight > 0
        _note_time_and_status(site, account, row, flags)
        name, text, created = cell(incoming.names, at), cell(incoming.texts, at), incoming.created[at]
        is_due = note_profile(social.ties, account, row, name, created, incoming.characters, scratch)
        is_due |= note_identifiers(social, account, row)
        if is_post:
            account.last_post = row.post
        if is_post and not row.edited:
            note_post(social, site, account, row, len(text), scratch)
            is_due |= is_milestone(signed(account.posts))
        if row.ref_author and row.ref_author != row.author and row.type != ACCOUNT and not row.edited:
            note_support(social.pairs, account, row, row.type == VOTE, scratch)

        neighbours = signed(1)
        if is_post and site.uses_style and flags & OWN_TEXT and (taken_back == row.source or not row.edited):
            add_post(heap, scratch, account, row.key, text, incoming.characters, incoming.tally[0])
            if is_overdue(account):
                check_hand(style, slot, row)
                digest(heap, scratch, style.counter[0], account)
            if _is_due_for_search(account):
                search(style, site, slot, row)
                is_due, neighbours = True, signed(_REVIEWED_AFTER_SEARCH)

        link, strong = social.links.records[peek(social.links.index, row.author, row)], 0
        if is_due or (link.other and not link.score):
            nominate(scratch, link.other)
            _nominate_neighbours(style, signed(account.serial), neighbours, row)
            nominate_ties(social, site, account, row, scratch)
        if scratch.candidate_count:
            strong = review(social, style, model, site, slot, row, found, _KEEP)
            link = social.links.records[peek(social.links.index, row.author, row)]
        if is_post:
            report_link(link, out)
            out.link_ring_accounts = out.link_style_lead = 0
            out.link_style_break = style_break(
                style.profiles.records[profile_slot(style, signed(account.serial), row)]
            )
        if strong or (is_post and (link.ring or link.lead)):
            return at, RING, strong
    return len(incoming.rows), DONE, 0
