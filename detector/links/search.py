"""Keeps each profile's nearest neighbours in style. An account is searched for when its text doubles."""

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, signed
from detector.links.pages import read
from detector.links.population import (
    TYPICALITY,
    add_sample,
    freeze,
    measure,
    note_chance,
    set_query,
    similarity,
)
from detector.links.records import Style, discard, enter, key_at
from detector.links.shortlist import SHORTLIST, list_and_look_up, rank
from detector.links.writing import digest, forget_counts
from detector.state.table import peek

LEAST_FEATURES = 180
"""About 300 characters. With less, style says nothing."""
LEAST_POPULATION = 16
_SAMPLES_KEPT = 2048
_SAMPLE_EVERY = 16
"""Once a site has its samples, they are renewed slowly, so that the statistics follow the site's language."""
_KEPT_NEIGHBOURS = 3


@kernel
def profile_slot(style: Style, serial: int, row: Record) -> int:
    return peek(style.profiles.index, combine(row.site_key, serial), row) if serial else 0


@kernel
def account_slot(style: Style, serial: int, row: Record) -> tuple[int, int]:
    """The slots of the account and the profile with this serial; the first is 0 if either is gone."""
    profile = profile_slot(style, serial, row)
    slot = peek(style.accounts.index, style.profiles.records[profile].author, row) if profile else 0
    return slot if style.accounts.records[slot].serial == serial else 0, profile


@kernel
def forget_profile(style: Style, slot: int) -> None:
    account = style.accounts.records[slot]
    if account.serial and style.profiles.records[account.profile].author == key_at(style.accounts, slot):
        discard(style.profiles, signed(account.profile))
    forget_counts(style.heap, account)


@kernel
def load(style: Style, population: Record, slot: int, profile: Record, out: Array) -> int:
    """Copy an account's packed counts to `out`, and bring its profile's measures up to date."""
    account = style.accounts.records[slot]
    size = read(style.heap, account.counts, out)
    if profile.edition != population.edition or profile.size != account.counted:
        measure(population, out[:size], profile.measures)
        profile.edition, profile.size = population.edition, account.counted
    return size


@kernel
def _sample(population: Record, site: Record, packed: Array) -> bool:
    """Returns whether the site now has statistics for the first time."""
    site.searches += 1
    if population.added >= _SAMPLES_KEPT and site.searches % _SAMPLE_EVERY:
        return False
    add_sample(population, packed)
    added = population.added
    if added < LEAST_POPULATION or (added & (added - 1) and added % (_SAMPLES_KEPT // 2)):
        return False
    freeze(population, site.searches)
    if population.samples >= _SAMPLES_KEPT:
        population.samples /= 2
        population.grain /= 2
        for at in range(len(population.sums)):
            population.sums[at] /= 2
    return bool(added == LEAST_POPULATION)


@kernel
def _find_neighbours(style: Style, population: Record, site: Record, serial: int, row: Record) -> None:
    slot, own = account_slot(style, serial, row)
    if not slot:
        return
    scratch, profile = style.scratch[0], style.profiles.records[own]
    packed = scratch.own[: load(style, population, slot, profile, scratch.own)]
    step = 1 / min(population.added - LEAST_POPULATION + 4, 200)
    typicality = population.usual_typicality or profile.measures[TYPICALITY]
    population.usual_typicality = typicality + step * (profile.measures[TYPICALITY] - typicality)
    list_and_look_up(style.habits, population, packed, serial, site.profiles, scratch, row)
    # The newest profiles fill a short list, so that there is always a background to judge the best against.
    shortlist = scratch.shortlist[: SHORTLIST + _KEPT_NEIGHBOURS]
    shortlist[SHORTLIST - 1] = stranger = (
        1 + signed(combine(serial, site.searches) >> np.uint64(1)) % site.profiles
    )
    for at in range(len(shortlist)):
        if at >= SHORTLIST:
            shortlist[at] = profile.neighbours[at - SHORTLIST]
        elif not shortlist[at]:
            shortlist[at] = max(site.profiles - (SHORTLIST - 1 - at), 0)
    profile.neighbours[:], profile.similarities[:] = 0, 0
    set_query(population, packed, scratch.query, True)
    for at in range(len(shortlist)):
        other_serial, is_new = signed(shortlist[at]), shortlist[at] != serial
        for earlier in shortlist[:at]:
            is_new &= earlier != other_serial
        other_slot, place = account_slot(style, other_serial * is_new, row)
        if other_slot:
            other = style.profiles.records[place]
            theirs = scratch.other[: load(style, population, other_slot, other, scratch.other)]
            words, marks = similarity(population, scratch.query, profile.measures, theirs, other.measures)
            if other_serial == stranger:
                note_chance(population, marks)
            rank(profile.neighbours, profile.similarities, other_serial, (words + marks) / 2)
            rank(other.neighbours, other.similarities, serial, (words + marks) / 2)
    set_query(population, packed, scratch.query, False)


@kernel
def search(style: Style, site: Record, slot: int, row: Record) -> None:
    account, scratch, author = style.accounts.records[slot], style.scratch[0], key_at(style.accounts, slot)
    digest(style.heap, scratch, style.counter[0], account)
    account.searched = account.counted
    if not profile_slot(style, signed(account.serial), row):
        site.profiles += 1
        account.serial = site.profiles
    account.profile = enter(style.profiles, combine(row.site_key, account.serial), row, author)
    style.profiles.records[account.profile].author = author
    population = style.populations.records[enter(style.populations, row.site_key, row, np.uint64(0))]
    if _sample(population, site, scratch.own[: read(style.heap, account.counts, scratch.own)]):
        for waiting in range(max(site.profiles - LEAST_POPULATION, 0) + 1, site.profiles + 1):
            _find_neighbours(style, population, site, waiting, row)
    if population.edition:
        _find_neighbours(style, population, site, signed(account.serial), row)
