"""An account's age, history, pace and ratings."""

import numpy as np

from detector.arrays.kernels import Array, Record, kernel
from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.rows import ACCOUNT, DAY, HOUR, UNDATED, times_of
from detector.state.sliding import SlidingCount, SlidingDistinct
from detector.state.table import Found, Table, claim

WARM_UP = 30 * DAY
"""For this long, an account that a site shows for the first time may just as well be an old one."""
NEW_DAYS = 7

SIGNALS = (
    Signal(
        "author_age_days",
        "number",
        "Days since `author_created`, or else since the account was first seen. Null for its first 30 days "
        "if it was first seen in the site's first 30 days, when everyone looks new.",
        "the account is {value:.1f} days old",
    ),
    Signal("author_is_new", "flag", "`author_age_days` is under 7.", "the account is less than a week old"),
    Signal(
        "author_posts",
        "count",
        "The account's earlier posts. Null in the site's first 30 days, unless it was created in that time.",
        "the account has {value} earlier posts",
    ),
    Signal(
        "author_posts_seen",
        "count",
        "The account's earlier posts in this stream, however young the stream is.",
        "{value} earlier posts by the account were seen",
    ),
    Signal(
        "author_posts_1h", "count", "Its posts within an hour, with this one.", "{value} posts within an hour"
    ),
    Signal(
        "author_posts_24h", "count", "Its posts within a day, with this one.", "{value} posts within a day"
    ),
    Signal(
        "author_targets_24h",
        "count",
        "Different targets that it posted on within a day, with this one.",
        "it posted on {value} targets within a day",
    ),
    Signal(
        "author_gap_hours",
        "number",
        "Hours since its previous post.",
        "its previous post was {value:.1f} hours earlier",
    ),
    Signal(
        "author_active_hours",
        "count",
        "In how many of the day's 24 hours it has ever posted. Null before 10 posts with a time of day.",
        "it posts in {value} different hours of the day",
    ),
    Signal(
        "author_hour_share",
        "number",
        "The share of its earlier posts within an hour of this time of day. Null before 10 such posts.",
        "{value:.0%} of its posts come at this time of day",
    ),
    Signal(
        "author_mean_rating", "number", "The mean of its earlier ratings.", "its ratings average {value:.1f}"
    ),
    Signal(
        "author_extreme_share",
        "number",
        "The share of its ratings, with this one, that are at either end of the scale.",
        "{value:.0%} of its ratings are the lowest or the highest",
    ),
    Signal("author_banned", "flag", "Its last `account` event says `banned`.", "the account is banned"),
    Signal(
        "author_friend_count", "count", "The latest `author_friends`.", "its profile lists {value} friends"
    ),
    Signal(
        "author_review_count", "count", "The latest `author_reviews`.", "its profile lists {value} reviews"
    ),
    Signal("author_photo_count", "count", "The latest `author_photos`.", "its profile lists {value} photos"),
)
_PROFILE_COUNTS = ("author_friends", "author_reviews", "author_photos")
_ACCOUNT = np.dtype(
    [
        ("created", "i8"),
        ("first", "i8"),
        ("last", "i8"),
        ("rating_sum", "f8"),
        ("posts", "i4"),
        ("ratings", "i4"),
        ("extreme", "i4"),
        ("profile", "f4", (len(_PROFILE_COUNTS) + 1,)),  # then whether it is banned
        ("timed", "i4"),
        ("hours", "u2", (24,)),
    ]
)


@kernel
def _age_days(account: Record, row: Record) -> float:
    if row.time == UNDATED:
        return np.nan
    if account.created != UNDATED:
        return float(max(row.time - account.created, 0) / DAY)
    age = row.time - account.first
    return np.nan if age < WARM_UP and account.first - row.site_start < WARM_UP else float(age / DAY)


@kernel
def _count_hour(account: Record, time: int, out: Record) -> None:
    hours, hour = account.hours, (time // HOUR) % 24
    if account.timed >= 10:
        out.author_hour_share = (hours[hour - 1] + hours[hour] + hours[(hour + 1) % 24]) / account.timed
        out.author_active_hours = 0
        for count in hours:
            out.author_active_hours += count > 0
    if account.timed < 0xFFFF:
        hours[hour] += 1
        account.timed += 1


@kernel
def _observe(
    accounts: Found, rows: Array, weights: Array, created: Array, profiles: Array, signals: Array
) -> None:
    for at in range(len(rows)):
        if not accounts.slots[at]:
            continue
        account, row, out, weight = claim(accounts, at), rows[at], signals[at], weights[at]
        if accounts.fresh[at]:
            account.created = account.first = account.last = UNDATED
            account.profile[:] = np.nan
        if created[at] != UNDATED:
            account.created = created[at]
        for field in range(len(account.profile)):
            if not np.isnan(profiles[field, at]):
                account.profile[field] = profiles[field, at]
        if row.time != UNDATED and (account.first == UNDATED or row.time < account.first):
            account.first = row.time
        out.author_age_days = _age_days(account, row)
        out.author_friend_count, out.author_review_count = account.profile[0], account.profile[1]
        out.author_photo_count, out.author_banned = account.profile[2], account.profile[3]

        out.author_posts_seen = account.posts
        if row.time == UNDATED or row.time - row.site_start >= WARM_UP or account.created >= row.site_start:
            out.author_posts = account.posts
        account.posts = max(account.posts + weight, 0)
        if account.ratings > 0:
            out.author_mean_rating = account.rating_sum / account.ratings
        if weight and not np.isnan(row.rating) and account.ratings + weight >= 0:
            account.ratings += weight
            account.rating_sum += weight * row.rating
            account.extreme += weight * (abs(row.rating - 3) > 1.5)
        if account.ratings > 0:
            out.author_extreme_share = account.extreme / account.ratings
        if weight > 0 and row.time != UNDATED and not row.edited:
            if account.last != UNDATED:
                out.author_gap_hours = abs(row.time - account.last) / HOUR
            account.last = row.time
            if row.time % DAY:  # midnight sharp means that only the day is known
                _count_hour(account, row.time, out)


class Authors(Family):
    name, version, signals = "authors", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.accounts = Table(_ACCOUNT, limits.accounts, limits.idle_days * DAY)
        self.hourly = SlidingCount(HOUR, limits.window_keys)
        self.daily = SlidingCount(DAY, limits.window_keys)
        self.daily_targets = SlidingDistinct(DAY, limits.window_keys)

    def observe(self, batch: Batch) -> None:
        rows, weights, out = batch.rows, batch.weights, batch.declare(SIGNALS)
        authors = rows["author"].copy()
        profiles = [batch.column(name) for name in _PROFILE_COUNTS] + [
            np.full(len(batch), np.nan, np.float32)
        ]
        if (is_account := rows["type"] == ACCOUNT).any():
            banned = (batch.frame["status"] == "banned").cast(float).to_numpy()
            profiles[-1][is_account] = banned[is_account]
        created = times_of(batch.frame["author_created"])
        _observe(
            self.accounts.find(authors, rows, owners=authors), rows, weights, created, np.stack(profiles), out
        )
        age = out["author_age_days"]
        out["author_is_new"] = np.where(np.isnan(age), np.nan, age < NEW_DAYS)

        posting = authors * (weights != 0)
        out["author_posts_1h"] = self.hourly.count(posting, rows, weights, authors)
        out["author_posts_24h"] = self.daily.count(posting, rows, weights, authors)
        posting *= rows["target"] != 0
        out["author_targets_24h"] = self.daily_targets.count_distinct(
            posting, rows["target"], rows, weights, authors
        )
