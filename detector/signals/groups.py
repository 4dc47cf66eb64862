"""Accounts that review the same targets together.

Each review keeps marks of its account's latest other reviews, and is compared with the target's latest
reviews on the same side. Both numbers are fixed, so a group that spreads itself thinner goes unseen.
"""

import numpy as np

from detector.arrays.hashing import combine, keys_of, pair_keys
from detector.arrays.kernels import Array, Record, kernel
from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.signals.evidence import Evidence, no_evidence
from detector.signals.family import Family
from detector.state.limits import Limits
from detector.state.posts import PostColumn, Posts, PostView, is_alive, is_kept
from detector.state.rows import DAY, REVIEW, UNDATED
from detector.state.table import Found, Table, claim

WINDOW, MEMORY = 7 * DAY, 30 * DAY
_MARKS, _NEIGHBOURS, _IN_COMMON = 6, 16, 2

SIGNALS = (
    Signal(
        "author_group_accounts",
        "count",
        "Other accounts that rated this target the same way (high or low) within 7 days, and also 2 or "
        "more of this account's last 6 targets within 30 days. Null for a middling rating.",
        "{value} other accounts rated this and at least two more of the same targets the same way",
        "review_group",
    ),
    Signal(
        "author_group_targets",
        "count",
        "The most such other targets that it has in common with one account.",
        "it has {value} more targets in common with one of them",
    ),
    Signal(
        "author_group_overlap",
        "number",
        "The mean share of those accounts' recent targets that they have in common with this one.",
        "{value:.0%} of their recent targets are the same",
    ),
)
_ACCOUNT = np.dtype(
    [("text", "u8"), ("marks", "u4", (_MARKS,)), ("times", "i8", (_MARKS,)), ("posts", "i8", (_MARKS,))]
)
_END = np.dtype([("post", "i8")])
# `marks` are the account's other recent targets, each with its side, and `earlier` how far back they are.
_REVIEW = np.dtype([("case", "u8"), ("back", "u4"), ("marks", "u4", (_MARKS,)), ("earlier", "u4", (_MARKS,))])


@kernel
def _holds(marks: Array, mark: Record) -> bool:
    found = False
    for other in marks:
        found |= other == mark
    return bool(found and mark != 0)


@kernel
def _compare(ours: Array, theirs: Array) -> tuple[int, int]:
    """How many marks two reviews share, and how many they have between them."""
    shared = total = 0
    for at in range(_MARKS):
        shared += _holds(theirs, ours[at])
        total += int(ours[at] != 0) + int(theirs[at] != 0)
    return shared, total - shared


@kernel
def _partners(posts: PostView, reviews: Array, row: Record, places: Array) -> tuple[int, int]:
    """Fill `places` with the reviews of the row's group. Returns their number, and the most in common."""
    place, count, most = row.post - posts.base, 0, 0
    ours = reviews[place].marks
    for _ in range(_NEIGHBOURS if ours[0] else 0):
        back = reviews[place].back
        place -= back
        if back == 0 or not is_kept(posts, place + posts.base, row):
            break
        post = posts.records[place]
        is_another = post.author != row.author and abs(row.time - post.time) < WINDOW
        if is_another and is_alive(posts, place + posts.base, row):
            shared = _compare(ours, reviews[place].marks)[0]
            most = max(most, shared)
            for known in places[:count]:
                is_another &= posts.records[known].author != post.author
            if is_another and shared >= _IN_COMMON:
                places[count] = place
                count += 1
    return count, most


@kernel
def _remember(posts: PostView, account: Record, review: Record, row: Record, mark: Record) -> None:
    count = 0
    for at in range(_MARKS):
        number = account.posts[at]
        if (
            account.marks[at] != mark
            and is_alive(posts, number, row)
            and row.time - account.times[at] < MEMORY
        ):
            review.marks[count], review.earlier[count] = account.marks[at], row.post - number
            account.marks[count], account.times[count] = account.marks[at], account.times[at]
            account.posts[count] = number
            count += 1
    for at in range(_MARKS - 1, 0, -1):
        account.marks[at], account.times[at] = account.marks[at - 1], account.times[at - 1]
        account.posts[at] = account.posts[at - 1] if at <= count else 0
    account.marks[0], account.times[0], account.posts[0] = mark, row.time, row.post


@kernel
def _observe(
    accounts: Found,
    ends: Found,
    posts: PostView,
    reviews: Array,
    rows: Array,
    sides: Array,
    texts: Array,
    places: Array,
    signals: Array,
    cases: Array,
) -> None:
    for at in range(len(rows)):
        if not accounts.slots[at]:
            continue
        account, end, row, out = claim(accounts, at), claim(ends, at), rows[at], signals[at]
        out.author_group_accounts = out.author_group_targets = 0
        if texts[at] and texts[at] == account.text:
            continue  # platforms repeat one review across a product's variants
        review, account.text = reviews[row.post - posts.base], texts[at]
        _remember(posts, account, review, row, np.uint32(sides[at] | np.uint64(1)))
        review.back, end.post = row.post - end.post if end.post >= row.floor else 0, row.post
        count, out.author_group_targets = _partners(posts, reviews, row, places)
        if count:
            out.author_group_accounts, out.author_group_overlap = count, 0
            review.case = combine(row.key, _MARKS)
            for place in places[:count]:
                shared, total = _compare(review.marks, reviews[place].marks)
                out.author_group_overlap += shared / total / count
                review.case = reviews[place].case if reviews[place].case else review.case
            for back in review.earlier:
                if back and reviews[row.post - back - posts.base].case:
                    review.case = reviews[row.post - back - posts.base].case
            cases[at] = review.case


@kernel
def _related(posts: PostView, reviews: Array, row: Record, places: Array, numbers: Array) -> int:
    """The group's reviews of this target, and of the other targets that they have in common."""
    count, own = 0, row.post - posts.base
    for partner in places[: _partners(posts, reviews, row, places)[0]]:
        numbers[count] = partner + posts.base
        count += 1
        for place, other in ((partner, own), (own, partner)):
            for at in range(_MARKS):
                numbers[count] = place + posts.base - reviews[place].earlier[at]
                is_shared = _holds(reviews[other].marks, reviews[place].marks[at])
                count += is_shared and is_alive(posts, numbers[count], row)
    return count


class Groups(Family):
    name, version, signals = "groups", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.accounts = Table(_ACCOUNT, limits.window_keys, MEMORY)
        self.ends = Table(_END, limits.window_keys, 2 * WINDOW)
        self.reviews = PostColumn(posts, _REVIEW, private=["marks", "earlier"])

    def observe(self, batch: Batch) -> None:
        rows, posts, out = batch.rows, batch.posts, batch.declare(SIGNALS)
        side = (rows["rating"] <= 2) + 2 * ~(rows["rating"] < 4)  # a review without a rating counts as high
        counted = batch.is_post & (rows["type"] == REVIEW) & (rows["time"] != UNDATED) & (rows["author"] != 0)
        sides, cases = pair_keys(rows["target"], side * counted), np.zeros(len(batch), np.uint64)
        if not sides.any():
            batch.evidence["review_group"] = no_evidence(len(batch))
            return
        reviews, places = self.reviews.view(posts.base), np.empty(_NEIGHBOURS, np.int64)
        authors, texts = rows["author"] * (sides != 0), keys_of(batch.frame["skeleton"])
        accounts, ends = self.accounts.find(authors, rows, owners=authors), self.ends.find(sides, rows)
        _observe(accounts, ends, posts, reviews, rows, sides, texts, places, out, cases)

        def related(row: int, after: int) -> list[int]:
            numbers = np.empty(_NEIGHBOURS * (2 * _MARKS + 1), np.int64)
            count = _related(posts, reviews, rows[row], places, numbers) if cases[row] else 0
            return sorted({each for each in numbers[:count].tolist() if each > after}, reverse=True)

        batch.evidence["review_group"] = Evidence(cases, np.zeros_like(cases), related)
