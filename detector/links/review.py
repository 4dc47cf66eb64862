"""Scores an account against its candidates while the stream runs, and keeps each account's best link."""

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links.behaviour import weigh_behaviour
from detector.links.model import RING_SCORE, add_style, conclude, describe_style, weighted_sum
from detector.links.population import disagreement, set_query, similarity
from detector.links.records import Keyed, Social, Style, enter, key_at, pair_key
from detector.links.search import LEAST_FEATURES, load, profile_slot, search
from detector.state.table import peek

_WORTH_KEEPING = 0.02
_WORTH_A_SEARCH = -6.0
"""Log odds from behaviour at which a short text could tip the balance."""
MOST_EARLY_SEARCHES = 3


@kernel
def are_apart(apart: Keyed, first: Record, second: Record, row: Record) -> bool:
    return peek(apart.index, pair_key(first, second), row) != 0


@kernel
def compare_styles(style: Style, site: Record, slot: int, other_slot: int, row: Record) -> bool:
    """Fill `scratch.style_terms`. Returns false where style cannot be judged."""
    accounts, scratch = style.accounts.records, style.scratch[0]
    serials = signed(accounts[slot].serial), signed(accounts[other_slot].serial)
    own, theirs = profile_slot(style, serials[0], row), profile_slot(style, serials[1], row)
    if not own or not theirs:
        return False
    population = style.populations.records[peek(style.populations.index, row.site_key, row)]
    if not population.edition:
        return False
    first, second = style.profiles.records[own], style.profiles.records[theirs]
    packed = scratch.own[: load(style, population, slot, first, scratch.own)]
    other = scratch.other[: load(style, population, other_slot, second, scratch.other)]
    set_query(population, packed, scratch.query, True)
    cosines = similarity(population, scratch.query, first.measures, other, second.measures)
    set_query(population, packed, scratch.query, False)
    likeness = cosines[0], cosines[1], disagreement(population, packed, other, scratch.common)
    return describe_style(first, second, serials, likeness, population, site.profiles, scratch.style_terms)


@kernel
def _keep(links: Keyed, author: Record, other: Record, found: Array, row: Record) -> None:
    slot, score = peek(links.index, author, row), found[0].score
    kept = links.records[slot]
    if kept.other == other or score > max(kept.score, _WORTH_KEEPING):
        slot = enter(links, author, row, author)
        ring = links.records[slot].ring
        links.records[slot] = found[0]
        links.records[slot].other, links.records[slot].ring = other, ring


@kernel
def review(
    social: Social,
    style: Style,
    model: Record,
    site: Record,
    slot: int,
    row: Record,
    found: Array,
    keep: np.bool_,
) -> int:
    """Write a link to `found` for each nominated account. With `keep`, only those strong enough for a ring.

    Returns how many were written.
    """
    scratch, author = style.scratch[0], key_at(social.accounts, slot)
    count, searches = 0, 0 if keep else MOST_EARLY_SEARCHES
    for other in scratch.candidates[: scratch.candidate_count]:
        other_slot = peek(social.accounts.index, other, row)
        if not other_slot or other == author or are_apart(social.apart, author, other, row):
            continue
        link, first, second = found[count], social.accounts.records[slot], social.accounts.records[other_slot]
        weigh_behaviour(social, model, site, slot, other_slot, row, scratch.terms, link)
        least = min(first.counted + first.pending, second.counted + second.pending)
        if site.uses_style and least >= LEAST_FEATURES:
            is_promising = weighted_sum(model.pair, scratch.terms) > _WORTH_A_SEARCH
            for each in (other_slot, slot):
                account = social.accounts.records[each]
                has_grown = (
                    account.counted + account.pending >= 1.5 * account.searched and not account.is_full
                )
                if is_promising and has_grown and searches < MOST_EARLY_SEARCHES:
                    search(style, site, each, row)
                    searches += 1
            if compare_styles(style, site, slot, other_slot, row):
                add_style(
                    model.stream,
                    scratch.style_terms,
                    signed(min(first.visits, second.visits)),
                    scratch.terms,
                    link,
                )
        conclude(model.pair, scratch.terms, link)
        link.score = max(link.score, np.finfo(np.float32).tiny)
        if keep:
            _keep(social.links, author, other, found[count:], row)
            _keep(social.links, other, author, found[count:], row)
        count += link.score >= RING_SCORE or not keep
    scratch.candidate_count = 0
    return count
