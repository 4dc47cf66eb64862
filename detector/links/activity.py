"""Notes what an account does, and nominates the accounts that this brings it close to."""

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links.names import fold_name, name_key
from detector.links.records import (
    GAP_STEPS,
    MARKS,
    NO_MINUTE,
    TIED,
    Keyed,
    Social,
    enter,
    minute_of,
    nominate,
    pair_key,
)
from detector.state.rows import REVIEW, UNDATED
from detector.state.table import peek

_TARGET, _IDENTIFIER, _HOUR, _DAY, _RUSH = (np.uint64(n << 56) for n in range(0x81, 0x86))
CROWD = 24
"""An identifier of more accounts than this is a kiosk, an office or a placeholder."""
_LEAST_SHARED_TARGETS = 3
DAY_MINUTES, SAME_MINUTES = 1440, 10
_ON_THE_HEELS = 20
_RECENT_BAN = 30 * DAY_MINUTES
_NOBODY = np.uint64(0)


@kernel
def target_key(site_key: Record, tag: Record) -> np.uint64:
    return combine(site_key, _TARGET + np.uint64(tag))


@kernel
def identifier_key(identifier: Record) -> np.uint64:
    return combine(identifier, _IDENTIFIER)


@kernel
def sign_up_key(site_key: Record, minute: int, whole_day: bool) -> np.uint64:
    period = (minute - NO_MINUTE) // 60 if not whole_day else minute // DAY_MINUTES - NO_MINUTE
    return combine(site_key, (_DAY if whole_day else _HOUR) + np.uint64(period))


@kernel
def sharers(ties: Keyed, key: Record, row: Record) -> int:
    return signed(ties.records[peek(ties.index, key, row)].count)


@kernel
def rush(ties: Keyed, tag: Record, row: Record) -> float:
    """The share of a target's accounts, one pair apart, that came on the heels of another."""
    key = target_key(row.site_key, tag)
    return min(max(sharers(ties, combine(key, _RUSH), row) - 1, 0) / max(sharers(ties, key, row) - 1, 1), 1.0)


@kernel
def is_exact(minute: int) -> bool:
    """Midnight sharp means that only the day is known."""
    return minute != NO_MINUTE and minute % DAY_MINUTES != 0


@kernel
def gap_between(minute: int, other: int) -> int:
    """In minutes, or -1 if either is unknown."""
    if minute == NO_MINUTE or other == NO_MINUTE:
        return -1
    return abs(minute - other) + (0 if is_exact(minute) and is_exact(other) else DAY_MINUTES // 3)


@kernel
def gap_step(gap: int) -> int:
    step = 0
    while gap > SAME_MINUTES << step and step < GAP_STEPS - 1:
        step += 1
    return step


@kernel
def _join(ties: Keyed, key: Record, row: Record) -> tuple[int, bool]:
    """The tie's slot, and whether the account is new to its list."""
    slot = enter(ties, key, row, row.author)
    tie = ties.records[slot]
    for account in tie.accounts:
        if account == row.author:
            return slot, False
    if tie.count:
        ties.index.nodes[slot].owner = 0
    tie.accounts[tie.count % TIED] = row.author
    tie.count += 1
    return slot, True


@kernel
def _pair(pairs: Keyed, first: Record, second: Record, row: Record) -> Record:
    pair = pairs.records[enter(pairs, pair_key(first, second), row, _NOBODY)]
    pair.accounts[0], pair.accounts[1] = min(first, second), max(first, second)
    return pair


@kernel
def note_profile(
    ties: Keyed, account: Record, row: Record, name: Array, created: int, characters: Array, scratch: Record
) -> bool:
    """Note the name and the time of signing up. Returns whether the name is new."""
    if created != UNDATED and account.created == NO_MINUTE:
        account.created = minute_of(created)
        for whole_day in (False, True):
            _join(ties, sign_up_key(row.site_key, signed(account.created), whole_day), row)
    if not len(name):
        return False
    folded, is_new = scratch.name[0], False
    fold_name(name, characters, folded)
    for at in range(len(folded.letters)):
        is_new |= account.name.letters[at] != folded.letters[at]
        account.name.letters[at] = folded.letters[at]
    account.name.number, account.name.build = folded.number, folded.build
    for end in range(2 if is_new else 0):
        key = name_key(account.name.letters, end, row.site_key)
        if key:
            _join(ties, key, row)
    return is_new


@kernel
def note_identifiers(social: Social, account: Record, row: Record) -> bool:
    """Returns whether the account has met another at an address, device or email."""
    has_met = False
    for kind, identifier in enumerate((row.address, row.device, row.email)):
        if identifier and identifier != account.identifiers[kind]:
            account.identifiers[kind] = identifier
            tie = social.ties.records[_join(social.ties, identifier_key(identifier), row)[0]]
            for other in tie.accounts:
                if other and other != row.author and tie.count <= CROWD:
                    _pair(social.pairs, row.author, other, row).identifiers[kind] = identifier
                    has_met = True
    return has_met


@kernel
def _join_target(ties: Keyed, site: Record, tag: Record, row: Record) -> Record:
    """Also learns how far apart in time the site's strangers come to one target."""
    key = target_key(row.site_key, tag)
    slot, is_new = _join(ties, key, row)
    tie, minute = ties.records[slot], minute_of(row.time)
    if is_new:
        site.joins += 1
        if tie.count == 1:
            tie.first = minute
        else:
            for earlier in (tie.first, tie.last):
                gap = gap_between(minute, signed(earlier))
                site.gaps[gap_step(gap)] += gap >= 0
        previous, tie.last = signed(tie.last), minute
        if tie.count > 1 and 0 <= gap_between(minute, previous) <= _ON_THE_HEELS:
            ties.records[enter(ties, combine(key, _RUSH), row, _NOBODY)].count += 1
    return tie


@kernel
def note_post(
    social: Social, site: Record, account: Record, row: Record, length: int, scratch: Record
) -> None:
    """Posts on one target within minutes are one visit. So is a review that is repeated on each variant."""
    tag, minute, is_new = np.uint32(row.target >> np.uint64(32)), minute_of(row.time), row.target != 0
    account.posts, length = account.posts + 1, length % 255 + 1 if length and row.type == REVIEW else 0
    for place in range(min(account.visits, MARKS)):
        gap = abs(minute - account.minutes[place])
        if (account.targets[place] == tag and gap <= SAME_MINUTES) or (
            not gap and length and account.lengths[place] == length
        ):
            return
        is_new &= account.targets[place] != tag
    place = account.visits % MARKS
    account.targets[place], account.minutes[place], account.lengths[place] = tag, minute, length
    account.visits += 1
    if is_exact(minute):
        hour = minute // 120 % 12
        if account.hours[hour] == 255:
            for at in range(12):
                account.hours[at] >>= 1
        account.hours[hour] += 1
        site.hours[hour] += 1
    if is_new:
        for author in _join_target(social.ties, site, tag, row).accounts:
            if author and author != row.author and account.visits >= _LEAST_SHARED_TARGETS:
                other = social.accounts.records[peek(social.accounts.index, author, row)]
                if shared_targets(account, other) >= _LEAST_SHARED_TARGETS:
                    nominate(scratch, author)


@kernel
def is_shared(account: Record, place: int, other: Record) -> bool:
    """Whether this mark is the account's first on a target that the other account has posted on."""
    tag, found = account.targets[place], False
    for theirs in other.targets:
        found |= theirs == tag
    for earlier in account.targets[:place]:
        found &= earlier != tag
    return bool(found and tag)


@kernel
def shared_targets(account: Record, other: Record) -> int:
    count = 0
    for place in range(MARKS):
        count += is_shared(account, place, other)
    return count


@kernel
def is_milestone(count: int) -> bool:
    """1, 2, 3, 4, 6, 8, 12, 16, 24, 32 and every 32 after that."""
    third = count // 3 if count % 3 == 0 else count
    return count % 32 == 0 or (count < 32 and third & (third - 1) == 0)


@kernel
def note_support(pairs: Keyed, account: Record, row: Record, is_vote: bool, scratch: Record) -> None:
    """An upvote or a reply to another account's post."""
    pair = _pair(pairs, row.author, row.ref_author, row)
    counts, side = pair.votes if is_vote else pair.replies, signed(row.author > row.ref_author)
    if counts[side] < 0xFFFF and account.upvotes < 0xFFFF:
        counts[side] += 1
        account.upvotes += is_vote
    if counts[side] >= 3 and is_milestone(signed(counts[side])):
        nominate(scratch, row.ref_author)


@kernel
def nominate_ties(social: Social, site: Record, account: Record, row: Record, scratch: Record) -> None:
    """The latest accounts with a like name or the same identifier, and those banned just before it came."""
    for at in range(5):
        if at < 2:
            key = name_key(account.name.letters, at, row.site_key)
        else:
            key = identifier_key(account.identifiers[at - 2]) if account.identifiers[at - 2] else _NOBODY
        if key:
            tie = social.ties.records[peek(social.ties.index, key, row)]
            for other in tie.accounts[: TIED if at < 2 or tie.count <= CROWD else 0]:
                nominate(scratch, other)
    for author in site.banned[: min(site.bans, len(site.banned))]:
        banned = social.accounts.records[peek(social.accounts.index, author, row)]
        if banned.is_banned and 0 <= signed(account.first) - banned.banned < _RECENT_BAN:
            nominate(scratch, author)
