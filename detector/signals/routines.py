"""Signs that posting is a job: office hours, accounts made in a batch, one link in many threads.

Honest people show each of these too, so they support other evidence.
"""

import numpy as np

from detector.arrays.hashing import keys_of, pair_keys
from detector.arrays.kernels import Array, Record, kernel
from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.signals.habits import Marks
from detector.signals.trail import Trail
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.rows import DAY, HOUR, UNDATED, times_of
from detector.state.sliding import SlidingDistinct
from detector.state.table import Found, Table, claim

SITE_WINDOW, TARGET_WINDOW, LINK_WINDOW = 30 * DAY, 7 * DAY, 2 * DAY
_SHIFT_HOURS = 9
_FEWEST_SESSIONS = 20

SIGNALS = (
    Signal(
        "author_office_share",
        "number",
        "Of the hours in which the account posted, the share that falls from Monday to Friday in its busiest "
        "9 hours of the day. Null before 20 such hours, and in its first week.",
        "{value:.0%} of its activity keeps to one weekday shift",
    ),
    Signal(
        "author_batch_accounts",
        "count",
        "Other accounts that were created in the same clock hour and posted within 30 days. Null unless "
        "`author_created` has a time of day.",
        "{value} other active accounts were created in the same hour",
    ),
    Signal(
        "author_batch_target_accounts",
        "count",
        "Those of them that posted on this target within 7 days.",
        "{value} other accounts on this target were created in the same hour",
        "signup_batch",
    ),
    Signal(
        "author_domain_targets",
        "count",
        "Targets on which the account linked to this post's `text_domain` within 2 days, with this one.",
        "it linked to one domain in {value} threads within 2 days",
        "own_links",
    ),
)
_ROUTINE = np.dtype(
    [("batch", "u8"), ("first", "i4"), ("last", "i4"), ("sessions", "i4"), ("weekday_hours", "u1", (24,))]
)


@kernel
def is_weekend(time: int) -> bool:
    return (time // DAY + 3) % 7 >= 5  # the epoch was a Thursday


@kernel
def _count_session(account: Record, hour: int) -> None:
    hours = account.weekday_hours
    if account.sessions == 0:
        account.first = hour
    if account.sessions == 0xFF:  # old habits fade, and no count overflows
        account.sessions = 0x80
        for at in range(24):
            hours[at] //= 2
    account.last, account.sessions = hour, account.sessions + 1
    hours[hour % 24] += not is_weekend(hour * HOUR)


@kernel
def _busiest_shift(hours: Array) -> int:
    total = most = 0
    for at in range(24 + _SHIFT_HOURS):
        total += int(hours[at % 24])
        if at >= _SHIFT_HOURS:
            total -= int(hours[at - _SHIFT_HOURS])
        most = max(most, total)
    return most


@kernel
def _observe(accounts: Found, rows: Array, is_post: Array, batches: Array, signals: Array) -> None:
    for at in range(len(rows)):
        if not accounts.slots[at]:
            continue
        account, row = claim(accounts, at), rows[at]
        account.batch = batches[at] = batches[at] if batches[at] else account.batch
        if not is_post[at] or row.time == UNDATED or row.time % DAY == 0:
            continue
        if row.time // HOUR != account.last and not row.edited:
            _count_session(account, row.time // HOUR)
        if account.sessions >= _FEWEST_SESSIONS and account.last - account.first >= 7 * 24:
            signals[at].author_office_share = _busiest_shift(account.weekday_hours) / account.sessions


class Routines(Family):
    name, version, signals = "routines", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        cap = limits.window_keys
        self.accounts = Table(_ROUTINE, limits.accounts, limits.idle_days * DAY)
        self.on_site, self.on_target = SlidingDistinct(SITE_WINDOW, cap), SlidingDistinct(TARGET_WINDOW, cap)
        self.batch_trail = Trail(posts, "signup_batch", TARGET_WINDOW, cap)
        self.domains, self.linked = Marks(posts), SlidingDistinct(LINK_WINDOW, cap)
        self.link_trail = Trail(posts, "own_links", LINK_WINDOW, cap)

    def observe(self, batch: Batch) -> None:
        rows, weights, out = batch.rows, batch.weights, batch.declare(SIGNALS)
        authors, targets = rows["author"].copy(), rows["target"]
        created = np.maximum(times_of(batch.frame["author_created"]), 0)
        batches = pair_keys(rows["site_key"], (created // HOUR * (created % DAY != 0)).astype(np.uint64))
        has_clock = batch.is_post & (rows["time"] != UNDATED) & (rows["time"] % DAY != 0)
        found = self.accounts.find(authors, rows, has_clock | (batches != 0), authors)
        _observe(found, rows, batch.is_post, batches, out)

        batches *= (weights != 0) & (authors != 0)
        on_target = pair_keys(batches, targets)
        if batches.any():
            on_site = self.on_site.count_distinct(batches, authors, rows, weights, authors)
            together = self.on_target.count_distinct(on_target, authors, rows, weights, authors)
            out["author_batch_accounts"], out["author_batch_target_accounts"] = on_site - 1, together - 1
        batch.evidence["signup_batch"] = self.batch_trail.follow(batch, on_target, authors)

        links = pair_keys(
            authors * (targets != 0), self.domains.recall(batch, keys_of(batch.frame["text_domain"]))
        )
        if links.any():
            out["author_domain_targets"] = self.linked.count_distinct(links, targets, rows, weights, authors)
        batch.evidence["own_links"] = self.link_trail.follow(batch, links, authors)
