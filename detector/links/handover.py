"""Notices when an account's new text stops resembling its own past, as when it is sold or taken over."""

import numpy as np

from detector.arrays.kernels import Record, kernel, signed
from detector.links.counts import pack
from detector.links.population import measure, set_query, similarity
from detector.links.records import Style
from detector.links.search import forget_profile, load, profile_slot
from detector.links.writing import MOST_COUNTED, count_pending, drop_pending
from detector.state.table import peek

_LEAST_PAST = 2400
_LEAST_CHECKS = 3
_BROKEN = 0.5
"""New text is not the owner's when it lacks more than this share of the usual similarity."""
_LEAST_USUAL = 0.04
_RESTART_AFTER = 8


@kernel
def _is_known(profile: Record) -> bool:
    return bool(profile.checks >= _LEAST_CHECKS and profile.usual >= _LEAST_USUAL)


@kernel
def check_hand(style: Style, slot: int, row: Record) -> None:
    """Compare the pending features with the counts. Those that break with them are kept out of the counts."""
    account, scratch = style.accounts.records[slot], style.scratch[0]
    if account.counted < _LEAST_PAST:
        return
    place = profile_slot(style, signed(account.serial), row)
    population = style.populations.records[peek(style.populations.index, row.site_key, row)]
    if not place or not population.edition:
        return
    profile = style.profiles.records[place]
    count_pending(style.heap, scratch, style.counter[0], account, signed(MOST_COUNTED))
    recent = scratch.own[: pack(style.counter[0], scratch.own)]
    past = scratch.other[: load(style, population, slot, profile, scratch.other)]
    measure(population, recent, scratch.measures)
    set_query(population, recent, scratch.query, True)
    # Words change with the subject, so only the marks are compared.
    alike = similarity(population, scratch.query, scratch.measures, past, profile.measures)[1]
    set_query(population, recent, scratch.query, False)
    departure = min(max(1 - alike / profile.usual, 0), 1) if _is_known(profile) else 0.0
    for at in range(len(profile.departures) - 1, 0, -1):
        profile.departures[at] = profile.departures[at - 1]
    profile.departures[0] = departure
    if departure > _BROKEN:
        profile.breaks += 1
        drop_pending(style.heap, scratch, account)
        if profile.breaks == _RESTART_AFTER:  # the new hand gets a profile of its own
            forget_profile(style, slot)
    else:
        profile.checks, profile.breaks = profile.checks + 1, 0
        profile.usual += (alike - profile.usual) / min(profile.checks, 12)


@kernel
def style_break(profile: Record) -> float:
    """0 when the latest stretches of text are as like the account's past as usual, 1 when none is."""
    return float(profile.departures.sum() / len(profile.departures)) if _is_known(profile) else np.nan
