"""What is remembered of sites, accounts and pairs, and the bundles in which kernels receive it."""

from typing import NamedTuple

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links.counts import COUNTER
from detector.links.features import FEATURES, LONGEST_TEXT, MOST_PER_BYTE
from detector.links.names import NAME
from detector.links.pages import CHAIN, Heap
from detector.links.population import MEASURES, QUERY
from detector.state.rows import MINUTE, UNDATED
from detector.state.table import Index, clear, remove, touch

NO_MINUTE = -(2**31)
MARKS, TIED, NEIGHBOURS, LISTED, RING_SIZE = 10, 4, 10, 31, 64
GAP_STEPS = 20
ADDRESS, DEVICE, EMAIL = range(3)

SITE = np.dtype(
    [
        ("start", "i8"),
        ("clock", "i8"),
        ("accounts", "i8"),
        ("profiles", "i8"),
        ("searches", "i8"),
        ("bans", "i8"),
        ("joins", "i8"),  # of an account to a target
        ("hours", "i8", (12,)),
        ("gaps", "i8", (GAP_STEPS,)),  # in time between accounts on one target; each step doubles
        ("banned", "u8", (8,)),  # the latest
        ("uses_style", "?"),
    ],
    align=True,
)
ACCOUNT = np.dtype(
    [
        ("last_post", "i8"),
        ("identifiers", "u8", (3,)),  # the latest address, device and email
        ("notes", *CHAIN),  # its site and id as text, then the features of posts not yet in `counts`
        ("counts", *CHAIN),
        ("targets", "u4", (MARKS,)),  # of its latest visits: posts on one target within minutes are one
        ("minutes", "i4", (MARKS,)),
        ("visits", "u4"),
        ("first", "i4"),  # these four are minutes
        ("last", "i4"),
        ("created", "i4"),
        ("banned", "i4"),
        ("number", "u4"),  # in its site's order of appearance
        ("serial", "u4"),  # of its profile, once it has been searched for
        ("profile", "u4"),  # that profile's slot
        ("posts", "u4"),
        ("last_line", "u4"),
        ("upvotes", "u2"),
        ("site_bytes", "u2"),
        ("id_bytes", "u2"),
        ("counted", "u2"),  # features in `counts`
        ("pending", "u2"),  # and in `notes`
        ("searched", "u2"),  # how many it had at the last search
        ("name", NAME),
        ("hours", "u1", (12,)),
        ("lengths", "u1", (MARKS,)),  # of the visits' texts, roughly
        ("is_banned", "?"),
        ("is_full", "?"),
    ],
    align=True,
)
PROFILE = np.dtype(
    [
        ("author", "u8"),
        ("edition", "i8"),  # of the population that `measures` refer to
        ("measures", *MEASURES),
        ("size", "f4"),
        ("neighbours", "u4", (NEIGHBOURS,)),  # serials, the most similar first
        ("similarities", "f4", (NEIGHBOURS,)),
        ("checks", "i4"),  # comparisons of new text with the account's own past
        ("breaks", "i4"),  # how many of them failed in a row
        ("usual", "f4"),
        ("departures", "f4", (6,)),  # of the latest stretches from `usual`
    ],
    align=True,
)
HABIT = np.dtype([("count", "u4"), ("serials", "u4", (LISTED,))])
TIE = np.dtype([("count", "i4"), ("first", "i4"), ("last", "i4"), ("accounts", "u8", (TIED,))])
"""Something that accounts can share, how many do, when the first and last came, and the latest."""
PAIR = np.dtype(
    [("accounts", "u8", (2,)), ("identifiers", "u8", (3,)), ("votes", "u2", (2,)), ("replies", "u2", (2,))]
)
APART = np.dtype([("accounts", "u8", (2,))])
LINK = np.dtype(
    [
        ("other", "u8"),
        ("ring", "u8"),
        ("score", "f8"),
        *((name, "f4") for name in ("kinds", "style", "name", "targets", "minutes", "support")),
        *((name, "f4") for name in ("identifier", "succession", "lead")),
    ]
)
"""An account's likeliest other account, and why. With `other` but no score, the link is due for a review."""
RING = np.dtype([("merged_into", "u8"), ("members", "u8", (RING_SIZE,)), ("is_lead", "?")], align=True)
"""A lead is a case but no ring: a pair alike in style, a meeting on an identifier, or a dismissed ring."""

MOST_CANDIDATES = 64
VOTE_SLOTS = 4096
_MOST_FEATURES = MOST_PER_BYTE * LONGEST_TEXT + 64
SCRATCH = np.dtype(
    [
        ("text", "u1", (LONGEST_TEXT + 8,)),
        ("letters", "u4", (LONGEST_TEXT + 8,)),
        ("features", "u2", (_MOST_FEATURES,)),
        *((name, "u2", (FEATURES,)) for name in ("notes", "own", "other", "merged")),
        ("query", *QUERY),
        ("measures", *MEASURES),
        ("strengths", "f4", (FEATURES,)),
        ("common", "i4", (FEATURES,)),
        ("histogram", "i4", (256,)),
        ("habit_keys", "u8", (256,)),
        ("voted", "u4", (VOTE_SLOTS,)),
        ("votes", "f4", (VOTE_SLOTS,)),
        ("ballots", "u2", (VOTE_SLOTS,)),
        ("shortlist", "u4", (MOST_CANDIDATES,)),
        ("shortlist_votes", "f4", (MOST_CANDIDATES,)),
        ("candidates", "u8", (MOST_CANDIDATES,)),
        ("candidate_count", "i8"),
        ("name", NAME, (1,)),
        ("terms", "f8", (32,)),
        ("style_terms", "f8", (32,)),
    ],
    align=True,
)


class Keyed(NamedTuple):
    """A table as kernels use it."""

    index: Index  # type: ignore[assignment]
    records: Array


class Social(NamedTuple):
    accounts: Keyed
    ties: Keyed
    pairs: Keyed
    apart: Keyed
    links: Keyed


class Style(NamedTuple):
    accounts: Keyed
    profiles: Keyed
    habits: Keyed
    populations: Keyed
    heap: Heap
    scratch: Array
    counter: Array


def new_scratch() -> tuple[Array, Array]:
    return np.zeros(1, SCRATCH), np.zeros(1, COUNTER)


@kernel
def enter(table: Keyed, key: Record, row: Record, owner: Record) -> int:
    """The key's slot, added if it is missing. `owner` is the account whose erasure removes a new entry."""
    slot, fresh = touch(table.index, key, row, True)
    if fresh:
        clear(table.records, slot)
        table.index.nodes[slot].owner = owner
    return slot


@kernel
def discard(table: Keyed, slot: int) -> None:
    remove(table.index, slot)
    clear(table.records, slot)


@kernel
def key_at(table: Keyed, slot: int) -> np.uint64:
    return np.uint64(table.index.nodes[slot].key)


@kernel
def pair_key(first: Record, second: Record) -> np.uint64:
    return combine(min(first, second), max(first, second))


@kernel
def minute_of(time: int) -> int:
    return NO_MINUTE if time == UNDATED else signed(min(time // MINUTE, 2**31 - 1))


@kernel
def nominate(scratch: Record, author: Record) -> None:
    """Add an account to those that the current one is about to be compared with."""
    for other in scratch.candidates[: scratch.candidate_count]:
        if other == author:
            return
    if author and scratch.candidate_count < MOST_CANDIDATES:
        scratch.candidates[scratch.candidate_count] = author
        scratch.candidate_count += 1
