"""What the times of two accounts' posts say about their being one person, in nats.

Each is a likelihood ratio. The strangers' side is what the site's own accounts do. For one person, every
order of magnitude of a gap is taken to be as likely as any other.
"""

import numpy as np

from detector.arrays.kernels import Record, kernel, signed
from detector.links.activity import DAY_MINUTES, SAME_MINUTES, gap_between, gap_step, is_exact, rush
from detector.links.records import MARKS, NO_MINUTE, Keyed

_ONE_SITTING = 180
_SHORTEST, _LONGEST = 30, 200_000
"""Gaps in minutes. Outside these bounds, one is as good as another."""
_USUAL_HOURS = 4
"""An account's hours count as much as the site's once it has this many visits."""


@kernel
def _closeness(gap: float, extent: float, chances: int, unrelated: float) -> float:
    """For the least of several gaps in an extent. The `unrelated` share of owners act as strangers do."""
    ratio = extent / (2 * chances * gap * np.log(extent + 2))
    return float(np.log(unrelated + (1 - unrelated) * ratio))


@kernel
def _least_gap(first: Record, second: Record, on_one_target: bool) -> int:
    least = -1
    for own in range(min(first.visits, MARKS)):
        for theirs in range(min(second.visits, MARKS)):
            if not on_one_target or first.targets[own] == second.targets[theirs] != 0:
                gap = gap_between(signed(first.minutes[own]), signed(second.minutes[theirs]))
                least = gap if gap >= 0 and (least < 0 or gap < least) else least
    return least


@kernel
def nearness(site: Record, first: Record, second: Record, age: int, on_one_target: bool) -> float:
    """How close in time they ever posted.

    On one target, strangers are minutes apart on some sites and years apart on others.
    """
    gap = _least_gap(first, second, on_one_target)
    if gap < 0:
        return 0.0
    if not on_one_target:
        chances = min(signed(first.visits), MARKS) * min(signed(second.visits), MARKS)
        return _closeness(1 + gap / _SHORTEST, age / _SHORTEST, chances, 0.3)
    as_close = site.gaps[: gap_step(gap) + 1].sum()
    own_share = min(np.log(gap + _SHORTEST) / np.log(_LONGEST), 1)
    return float(np.log(own_share * (site.gaps.sum() + 8) / (as_close + 8 * own_share)))


@kernel
def debut(site: Record, first: Record, second: Record) -> float:
    """How few other accounts appeared between the two."""
    return _closeness(
        abs(signed(first.number) - signed(second.number)) + 1.0, float(site.accounts), signed(1), 0.5
    )


@kernel
def relay(first: Record, second: Record, age: int) -> float:
    """How soon one began after the other fell silent."""
    wait = max(signed(first.first) - second.last, signed(second.first) - first.last)
    return _closeness(2 + wait / _SHORTEST, age / _SHORTEST, signed(1), 0.5) if wait >= 0 else 0.0


@kernel
def _is_on_schedule(wait: int) -> bool:
    """Rounded times, dates in a local zone, nightly imports and daily threads all repeat on the clock."""
    return wait % 60 == 0 or (wait + SAME_MINUTES) % DAY_MINUTES <= 2 * SAME_MINUTES


@kernel
def _sittings(ties: Keyed, account: Record, other: Record, row: Record) -> tuple[int, int, float]:
    """How many separate sittings the account's latest visits make, and in how many the other posted too.

    The third count leaves out the meetings that a schedule or a rush on the target explains.
    """
    sittings, together, scheduled, unexplained = 0, 0, 0, 0.0
    start, met, has_met = NO_MINUTE, NO_MINUTE, False
    for visit in range(max(signed(account.visits) - MARKS, 0), account.visits):
        minute, target = signed(account.minutes[visit % MARKS]), account.targets[visit % MARKS]
        if is_exact(minute):
            if abs(minute - start) > _ONE_SITTING:
                sittings, has_met = sittings + 1, False
            start = minute
            for theirs in range(min(other.visits, MARKS)):
                if not has_met and abs(minute - other.minutes[theirs]) <= SAME_MINUTES:
                    scheduled += together > 0 and _is_on_schedule(minute - met)
                    unexplained += 1 - rush(ties, target, row) if other.targets[theirs] == target else 1
                    together, met, has_met = together + 1, minute, True
    if 2 * scheduled > together:  # fewer are chance, or one person's habit
        unexplained *= 1 - scheduled / together
    return sittings, together, unexplained


@kernel
def same_minutes(ties: Keyed, first: Record, second: Record, row: Record, link: Record) -> float:
    sittings, together, unexplained = _sittings(ties, first, second, row)
    their_sittings, their_together, their_unexplained = _sittings(ties, second, first, row)
    together, unexplained = min(together, their_together), min(unexplained, their_unexplained)
    link.minutes = together if sittings and their_sittings else np.nan
    # Any conversation makes one such sitting, and many make two.
    worth = max(2 * together - 3.5, together / 4)
    return float(worth * unexplained / np.sqrt(sittings * their_sittings)) if together else 0.0


@kernel
def hours(site: Record, account: Record, other: Record) -> float:
    """How much better the account's times of day foretell the other's than the site's do."""
    own, theirs, everyone, total = account.hours.sum(), other.hours.sum(), site.hours.sum() + 12, 0.0
    for at in range(12 if own else 0):
        if other.hours[at]:
            around = (account.hours[at - 1] + 2.0 * account.hours[at] + account.hours[(at + 1) % 12]) / 4
            ratio = around * everyone / (site.hours[at] + 1)
            total += other.hours[at] * np.log((ratio + _USUAL_HOURS) / (own + _USUAL_HOURS))
    return float(total / max(theirs / 8, 1))
