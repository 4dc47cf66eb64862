"""What two accounts' behaviour says about their being one person, as terms of the pair model.

Terms are in nats: the log of how much likelier a coincidence is for one person than for two strangers.
How often strangers have it is counted on the site itself.
"""

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links import model as m
from detector.links.activity import DAY_MINUTES, identifier_key, is_shared, sharers, sign_up_key, target_key
from detector.links.names import could_be_relatives, describe_names, name_key
from detector.links.records import (
    ADDRESS,
    DEVICE,
    EMAIL,
    MARKS,
    NO_MINUTE,
    Keyed,
    Social,
    key_at,
    minute_of,
    pair_key,
)
from detector.links.timing import debut, hours, nearness, relay, same_minutes
from detector.state.table import peek

_UNSEEN_ACCOUNTS = 200
"""A young stream has shown only some of its site's accounts."""
_COMEBACK = 60 * DAY_MINUTES
_LATER_POSTERS = 8
"""Every thread looks rare while it is young."""
_MOST_FOR_TARGETS = 1.2
_REGULAR = 5
"""Visits. Passers-by follow one another all the time, and regulars seldom do."""
_HIDING = 0.5
"""The name weights come from people with nothing to hide. This share of owners takes care to differ."""
_FOCUS = (0.3, 0.0), (0.4, 0.2), (0.3, 0.8)
"""Shares of owners, and the share of one account's targets that each takes from the other account's."""


@kernel
def _surprise(site: Record, count: int) -> float:
    count = max(count, 2)
    return float(max(np.log((site.accounts + _UNSEEN_ACCOUNTS / (count - 1) ** 2) / count), 0))


@kernel
def _name(
    ties: Keyed, site: Record, first: Record, second: Record, row: Record, weights: Array, terms: Array
) -> tuple[float, float]:
    """The evidence and the likeness. `terms` is room to work in."""
    likeness = describe_names(first.name, second.name, terms)
    if np.isnan(likeness):
        return 0.0, likeness
    ratio, count = np.log(_HIDING + (1 - _HIDING) * np.exp(m.weighted_sum(weights, terms))), 0
    for end in range(2 if ratio > 0 else 0):
        own, theirs = (
            name_key(first.name.letters, end, row.site_key),
            name_key(second.name.letters, end, row.site_key),
        )
        count = max(count, min(sharers(ties, own, row), sharers(ties, theirs, row)))
    return float(min(ratio, 1.2 * _surprise(site, count))), likeness


@kernel
def _target_count(account: Record) -> int:
    count = 0
    for place in range(min(account.visits, MARKS)):
        count += is_shared(account, place, account)
    return count


@kernel
def _targets(ties: Keyed, site: Record, first: Record, second: Record, row: Record, link: Record) -> float:
    """A stranger picks a target by its popularity. An owner picks some from the other account's."""
    own, theirs = _target_count(first), _target_count(second)
    link.targets, loose, close = 0, 1.0, 1.0
    for place in range(MARKS if own and theirs else 0):
        if is_shared(first, place, second):
            posters = max(sharers(ties, target_key(row.site_key, first.targets[place]), row), 2)
            lift = (site.joins + _LATER_POSTERS) / (posters + _LATER_POSTERS) / max(own, theirs)
            loose *= 1 + lift * _FOCUS[1][1] / (1 - _FOCUS[1][1])
            close *= 1 + lift * _FOCUS[2][1] / (1 - _FOCUS[2][1])
            link.targets += 1
    ratio = _FOCUS[0][0]
    for (owners, focus), lift in ((_FOCUS[1], loose), (_FOCUS[2], close)):
        ratio += owners * lift * (1 - focus) ** min(own, theirs)
    # Interests go together, and a platform may repeat one review on a product's variants.
    return float(min(np.log(ratio), _MOST_FOR_TARGETS * np.log(site.joins + _UNSEEN_ACCOUNTS)))


@kernel
def _weigh_times(site: Record, first: Record, second: Record, terms: Array, link: Record) -> None:
    if first.first == NO_MINUTE or second.first == NO_MINUTE:
        return
    span = signed(max(first.last, second.last)) - min(first.first, second.first)
    age = max(minute_of(site.clock) - minute_of(site.start), span, DAY_MINUTES)
    terms[m.NEAR_ON_TARGET if link.targets else m.NEAR] = nearness(site, first, second, age, link.targets > 0)
    terms[m.DATED], terms[m.DEBUT] = 1, debut(site, first, second)
    if not link.succession:
        terms[m.REGULARS_RELAY if min(first.visits, second.visits) >= _REGULAR else m.RELAY] = relay(
            first, second, age
        )
    terms[m.HOURS] = (hours(site, first, second) + hours(site, second, first)) / 2


@kernel
def _sign_up(ties: Keyed, site: Record, first: Record, second: Record, row: Record) -> float:
    gap = abs(signed(first.created) - second.created)
    if first.created == NO_MINUTE or second.created == NO_MINUTE or gap > DAY_MINUTES:
        return 0.0
    own = sharers(ties, sign_up_key(row.site_key, signed(first.created), gap > 60), row)
    theirs = sharers(ties, sign_up_key(row.site_key, signed(second.created), gap > 60), row)
    return max(_surprise(site, max(own, theirs) + 1) - 1, 0.0)


@kernel
def _succession(banned: Record, newcomer: Record) -> float:
    wait = signed(newcomer.first) - banned.banned
    if not banned.is_banned or banned.banned == NO_MINUTE or newcomer.first == NO_MINUTE or wait < 0:
        return 0.0
    if newcomer.created != NO_MINUTE and signed(newcomer.created) < banned.banned - 7 * DAY_MINUTES:
        return 0.0
    return float(2 + np.log(_COMEBACK / (wait + DAY_MINUTES))) if wait < _COMEBACK else 0.0


@kernel
def _identifier(kind: int, accounts: int, crowd: float) -> float:
    """Two accounts on one device are often a household, and an address is shared more widely still."""
    accounts = max(accounts, 2)
    if kind == ADDRESS:
        return float(max(crowd - 2 * np.log(accounts - 1), 0))
    bonus = 5.0 if kind == EMAIL else 2.0 if accounts == 2 else 3.2
    return float(max(crowd + bonus - 4 * np.log(max(accounts / 8, 1)), 0))


@kernel
def weigh_behaviour(
    social: Social,
    model: Record,
    site: Record,
    slot: int,
    other_slot: int,
    row: Record,
    terms: Array,
    link: Record,
) -> None:
    """Fill all the terms but those of the text, and the facts of the link."""
    first, second, ties = social.accounts.records[slot], social.accounts.records[other_slot], social.ties
    author, link.other = key_at(social.accounts, slot), key_at(social.accounts, other_slot)
    pair = social.pairs.records[peek(social.pairs.index, pair_key(author, link.other), row)]
    name, link.name = _name(ties, site, first, second, row, model.names, terms)
    terms[:] = 0
    crowd = np.log(site.accounts + _UNSEEN_ACCOUNTS)
    terms[m.PRIOR], terms[m.CROWD], link.style = 1, crowd, np.nan
    link.support = link.lead = 0

    best, household = -1, 0
    for kind in range(3):
        identifier = pair.identifiers[kind]
        if first.identifiers[kind] and first.identifiers[kind] == second.identifiers[kind]:
            identifier = first.identifiers[kind]
        if identifier:  # one home has one address and a few devices, so only the strongest counts
            users = sharers(ties, identifier_key(identifier), row)
            value = _identifier(kind, users, crowd)
            if value > terms[m.ADDRESS + max(best, 0)]:
                terms[m.ADDRESS + max(best, 0)] = 0
                terms[m.ADDRESS + kind], best, household = value, kind, users
    link.identifier = best >= 0 and terms[m.ADDRESS + best] > crowd - 2.5

    terms[m.NAME] = name
    terms[m.SUCCESSION] = link.succession = max(_succession(first, second), _succession(second, first))
    terms[m.TARGETS] = _targets(ties, site, first, second, row, link)
    terms[m.MINUTES] = same_minutes(ties, first, second, row, link)
    _weigh_times(site, first, second, terms, link)
    # Many people sign up in order to post, so a debut together goes with signing up together.
    terms[m.SIGN_UP] = max(_sign_up(ties, site, first, second, row) - max(terms[m.DEBUT], 0), 0)
    for side in range(2):
        giver, votes, replies = (
            first if (author > link.other) == side else second,
            pair.votes[side],
            pair.replies[side],
        )
        terms[m.VOTES] += np.log(max(votes, 1)) * votes / max(giver.upvotes, votes, 1)
        terms[m.REPLIES] += np.log(max(replies / 3, 1)) * replies / max(giver.posts, replies, 1)
        link.support += votes + replies
    if link.identifier and best <= DEVICE:  # people who live together also read, post and sign up together
        for term in range(m.TARGETS, m.HOURS + 1):
            is_vote_ring = term == m.VOTES and best == DEVICE and household > 2
            terms[term] /= 2 if is_vote_ring else 5
        is_telling = name > 0 and not could_be_relatives(first.name, second.name)  # and have one surname
        terms[m.NAME] *= min(max((link.name - 0.75) / 0.15, 0), 1) if is_telling else 0
