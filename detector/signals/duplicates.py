"""Near-duplicates: who else posted this text, where, and when.

Candidates come from the LSH index, are screened by their sketches, and are verified by the exact share of
shingles in common. Weak on texts under 32 letters, on rewording, and on a passage that is less than a third
of both posts.
"""

from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, Record, kernel, prefetch
from detector.catalog import Signal
from detector.signals import minhash
from detector.signals.bands import BANDS, Bands, band_hashes, exchange
from detector.signals.batch import Batch
from detector.signals.clusters import (
    ALIKE,
    FRONTIER,
    MEMBER,
    MOST_JOINED,
    SKETCH,
    copies_of,
    count_days,
    join,
    keep_apart,
    likeness,
    root_of,
    walk,
)
from detector.signals.evidence import MOST_RELATED, Evidence
from detector.signals.family import Family
from detector.signals.minhash import SHORTEST_SKELETON, overlap, sign
from detector.state.admission import LONGEST_SKELETON
from detector.state.limits import Limits
from detector.state.posts import SKELETON, PostColumn, Posts, PostView, content, is_alive, is_kept
from detector.state.rows import COMMENT, DAY, HOUR, UNDATED, poster, posters
from detector.state.sliding import SlidingCount, SlidingDistinct

WINDOW = 4 * DAY
_COUNTED = 32
"""Up to this many copies are counted one by one. Sliding counts take over for larger clusters."""
_MOST_VERIFIED = 6

SIGNALS = (
    Signal(
        "dup_similarity",
        "number",
        "The share of the shorter text's 7-letter runs that this post and its closest earlier copy have in "
        "common; 0 without a copy. This and all `dup_` signals are null for texts under 32 letters.",
        "it shares {value:.0%} of its text with an earlier post",
    ),
    Signal(
        "dup_shared_letters", "count", "Letters in common with that copy.", "about {value} letters are copied"
    ),
    Signal(
        "dup_accounts",
        "count",
        "Other accounts that posted this text within 4 days, or at any time where posts have no times.",
        "{value} other accounts posted this text within 4 days",
        "copies",
    ),
    Signal(
        "dup_targets",
        "count",
        "Other targets that got this text within 4 days.",
        "the text also appeared on {value} other targets",
        "copies",
    ),
    Signal("dup_copies", "count", "Earlier copies within 4 days.", "{value} copies within 4 days", "copies"),
    Signal(
        "dup_own_targets",
        "count",
        "Other targets on which this account posted the text within 4 days, among the last 32 copies.",
        "the account posted the same text on {value} other targets",
        "own_copies",
    ),
    Signal(
        "dup_own_copies",
        "count",
        "Earlier copies by this account within 4 days, among the last 32 copies.",
        "the account posted the same text {value} times before within 4 days",
        "own_copies",
    ),
    Signal(
        "dup_accounts_month",
        "count",
        "Other accounts among the last 32 copies that are still remembered (30 days by default).",
        "{value} other accounts posted this text within a month",
    ),
    Signal(
        "dup_total_copies", "count", "Earlier posts in the cluster, ever.", "{value} earlier copies in all"
    ),
    Signal(
        "dup_span_hours",
        "number",
        "Hours since the cluster's first post; null without a copy.",
        "the first copy appeared {value:.0f} hours earlier",
    ),
    Signal(
        "dup_gap_hours",
        "number",
        "Mean hours from one copy to the next within 4 days, among the last 32; null without such a copy.",
        "the copies came {value:.1f} hours apart on average",
    ),
    Signal(
        "dup_days",
        "count",
        "Different days on which this text was posted. A template has many, a campaign few.",
        "the text was posted on {value} different days",
    ),
    Signal(
        "dup_surge",
        "number",
        "Copies within 4 days against the cluster's earlier rate; null while it is under 8 days old.",
        "the text is being posted {value:.0f} times as often as before",
    ),
)


class _Scratch(NamedTuple):
    permutation: Array
    signing: Array
    shingles: Array
    bands: Array
    signature: Array
    candidates: Array
    likenesses: Array
    roots: Array
    found: Array
    frontier: Array


@kernel
def _screen(posts: PostView, members: Array, row: Record, count: int, scratch: _Scratch) -> int:
    """Turn the numbers in `candidates` into the places of live posts with a similar sketch."""
    own, candidates, kept, last = members[row.post - posts.base], scratch.candidates, 0, 0
    for number in candidates[:count]:
        prefetch(members, max(number - posts.base, 0))
    for number in candidates[:count]:
        if number < row.floor or number == last:
            continue
        place, last = number - posts.base, number
        if members[place].case and is_kept(posts, number, row) and not is_alive(posts, number, row):
            # A deleted copy still holds its bands, so it hands over to a live member of its cluster.
            if not walk(posts, members, row, root_of(members, place), 0, scratch.found, scratch.frontier):
                continue
            place = scratch.found[0]
        alike = likeness(own, members[place])
        if alike >= ALIKE and is_alive(posts, place + posts.base, row):
            candidates[kept], scratch.likenesses[kept] = place, alike
            kept += posts.records[place].site == row.site
    return kept


@kernel
def _verify(posts: PostView, members: Array, row: Record, count: int, scratch: _Scratch, out: Record) -> int:
    """Compare the likeliest candidates exactly. Returns how many clusters matched, with their `roots`."""
    skeleton, likenesses, matched = content(posts, row.post, SKELETON), scratch.likenesses, 0
    for _ in range(_MOST_VERIFIED):
        best = 0
        for at in range(1, count):
            best = at if likenesses[at] > likenesses[best] else best
        if count == 0 or likenesses[best] == 0 or matched == MOST_JOINED:
            break
        place = scratch.candidates[best]
        other = content(posts, place + posts.base, SKELETON)
        shared, share = overlap(skeleton, other, scratch.signing, scratch.shingles)
        # A third of the shorter text, plus a margin that chance phrases in short texts do not reach.
        is_copy = shared >= 24 and shared >= 0.3 * shared / share + 14
        root = root_of(members, place)
        for at in range(count):
            if scratch.candidates[at] == place or (
                is_copy and root_of(members, scratch.candidates[at]) == root
            ):
                likenesses[at] = 0
        if is_copy:
            scratch.roots[matched] = root
            matched += 1
            if shared + minhash.SHINGLE - 1 > out.dup_shared_letters:
                out.dup_similarity, out.dup_shared_letters = share, shared + minhash.SHINGLE - 1
    return matched


@kernel
def _give_back_bands(posts: PostView, table: Array, row: Record, number: int, scratch: _Scratch) -> int:
    """File a post again, because the row took its bands and left its cluster out. Returns the new entries."""
    if not is_alive(posts, number, row):
        return 0
    sign(content(posts, number, SKELETON), scratch.permutation, scratch.signing, scratch.signature)
    band_hashes(table, scratch.signature, row.site_key, scratch.bands)
    return BANDS - exchange(table, scratch.bands, number, scratch.candidates)


@kernel
def _is_recent(post: Record, row: Record) -> bool:
    return bool(post.time == UNDATED or row.time == UNDATED or abs(row.time - post.time) < WINDOW)


@kernel
def _tally(posts: PostView, row: Record, places: Array, out: Record) -> None:
    earliest, latest, gaps = row.time, row.time, 0
    for at in range(len(places)):
        post = posts.records[places[at]]
        recent, is_own = _is_recent(post, row), poster(post) == poster(row)
        new_ever = new_account = not is_own
        new_target = new_own_target = post.target != 0 and post.target != row.target
        for place in places[:at]:
            newer = posts.records[place]
            same_account, same_target = poster(newer) == poster(post), newer.target == post.target
            new_ever &= not same_account
            if _is_recent(newer, row):
                new_account &= not same_account
                new_target &= not same_target
                new_own_target &= not (same_target and same_account)
        out.dup_accounts_month += new_ever
        if recent:
            out.dup_copies += 1
            out.dup_accounts += new_account
            out.dup_targets += new_target
            out.dup_own_copies += is_own
            out.dup_own_targets += is_own and new_own_target
            if post.time != UNDATED and row.time != UNDATED:
                earliest, latest, gaps = min(earliest, post.time), max(latest, post.time), gaps + 1
                out.dup_gap_hours = (latest - earliest) / gaps / HOUR


@kernel
def _observe(
    posts: PostView,
    members: Array,
    table: Array,
    rows: Array,
    signatures: Array,
    signed_lengths: Array,
    scratch: _Scratch,
    signals: Array,
    cases: Array,
    absorbed: Array,
) -> int:
    added = 0
    for at in range(len(rows)):
        row, out = rows[at], signals[at]
        if row.weight == 0 or row.type > COMMENT:
            continue
        member, skeleton = members[row.post - posts.base], content(posts, row.post, SKELETON)
        if row.weight < 0:
            cases[at] = members[root_of(members, row.post - posts.base)].case
        if row.weight < 0 or len(skeleton) < SHORTEST_SKELETON:
            continue
        signature = signatures[at]
        # The length differs if a quotation has left it.
        if row.keeps_text or len(skeleton) != min(signed_lengths[at], LONGEST_SKELETON):
            sign(skeleton, scratch.permutation, scratch.signing, signature)
        band_hashes(table, signature, row.site_key, scratch.bands)
        for place in range(SKETCH):
            member.sketch[place] = signature[2 * place]
        count = exchange(table, scratch.bands, row.post, scratch.candidates)
        added += BANDS - count
        out.dup_similarity = out.dup_shared_letters = out.dup_accounts = out.dup_accounts_month = 0
        out.dup_targets = out.dup_copies = out.dup_own_copies = out.dup_own_targets = out.dup_total_copies = 0
        out.dup_days = 1 if row.time != UNDATED else np.nan
        matched = _verify(posts, members, row, _screen(posts, members, row, count, scratch), scratch, out)
        if matched > 1:
            roots = scratch.roots[:matched]
            matched = keep_apart(posts, members, row, roots, scratch.found, scratch.frontier)
            for root in roots[matched:]:
                added += _give_back_bands(posts, table, row, root + posts.base, scratch)
        if matched:
            absorbed[at] = join(posts, members, row, scratch.roots[:matched])
            cases[at], out.dup_total_copies = member.case, member.copies - 1
            copies = scratch.found[: copies_of(posts, members, row, 0, scratch.found, scratch.frontier)]
            _tally(posts, row, copies, out)
            if row.time != UNDATED:
                out.dup_days = member.days = count_days(posts, members, row, copies)
                out.dup_span_hours = (row.time - member.first) / HOUR
    return added


@kernel
def _related(
    posts: PostView, members: Array, row: Record, after: int, own: bool, found: Array, frontier: Array
) -> int:
    count = 0
    for place in found[: copies_of(posts, members, row, after, found, frontier)]:
        post = posts.records[place]
        if place + posts.base > after and _is_recent(post, row) and (poster(post) == poster(row) or not own):
            found[count] = place + posts.base
            count += 1
    return count


class Duplicates(Family):
    name, version, signals = "duplicates", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self._posts = posts
        self.members = PostColumn(posts, MEMBER, private=["sketch"])
        self.bands = Bands(posts, limits.posts, self._can_lead_to_a_copy)
        self.copies = SlidingCount(WINDOW, limits.window_keys)
        self.accounts = SlidingDistinct(WINDOW, limits.window_keys)
        self.targets = SlidingDistinct(WINDOW, limits.window_keys)
        sizes = (BANDS, BANDS, MOST_JOINED, _COUNTED, FRONTIER)
        self._scratch = _Scratch(
            minhash.permutations(),
            minhash.signing_scratch(),
            minhash.overlap_scratch(),
            np.empty(BANDS, np.uint64),
            np.empty(minhash.PERMUTATIONS, np.uint16),
            *(np.empty(size, np.int64) for size in sizes),
        )

    def _can_lead_to_a_copy(self, view: PostView) -> Array:
        # Posts are wiped only after their batch, so one that this batch retracts is still wanted.
        is_unwiped = view.records["died"][: self._posts.head - view.base] != 0
        wanted: Array = is_unwiped | (self.members.view(view.base)["case"] != 0)
        return wanted

    def observe(self, batch: Batch) -> None:
        posts, rows = batch.posts, batch.rows
        members, out = self.members.view(posts.base), batch.declare(SIGNALS)
        cases, absorbed = np.zeros((2, len(batch)), np.uint64)
        self.bands.reserve(BANDS * int(batch.is_post.sum()), posts)
        signatures = batch.frame["signature"].to_numpy(writable=True)
        lengths = batch.frame["skeleton"].bin.size().to_numpy().astype(np.int64)
        self.bands.count += _observe(
            posts, members, self.bands.table, rows, signatures, lengths, self._scratch, out, cases, absorbed
        )
        if cases.any():
            self._count_large_clusters(batch, cases, out)

        def related(row: int, after: int, own: bool = False) -> list[int]:
            if not cases[row]:
                return []
            found = np.empty(MOST_RELATED, np.int64)
            count = _related(posts, members, rows[row], after, own, found, self._scratch.frontier)
            return [*found[:count].tolist()]

        batch.evidence["copies"] = Evidence(cases, absorbed, related)
        batch.evidence["own_copies"] = Evidence(cases, absorbed, lambda row, after: related(row, after, True))

    def _count_large_clusters(self, batch: Batch, cases: Array, out: Array) -> None:
        # The sliding counts miss a cluster's first post and include the row itself, which comes to the same.
        rows, weights = batch.rows, batch.weights
        counts = {
            "dup_copies": self.copies.count(cases, rows, weights),
            "dup_accounts": self.accounts.count_distinct(cases, posters(rows), rows, weights),
            "dup_targets": self.targets.count_distinct(cases, rows["target"], rows, weights),
        }
        is_large = out["dup_copies"] >= _COUNTED - MOST_JOINED
        for name, count in counts.items():
            # Where the latest copies repeat an account or target, the first post probably did too.
            repeated = out[name] < _COUNTED - MOST_JOINED
            out[name] = np.where(is_large, np.fmax(out[name], count - repeated), out[name])
        earlier_windows = out["dup_span_hours"] * HOUR / WINDOW - 1
        usual = np.maximum(out["dup_total_copies"] - out["dup_copies"], 1) / np.maximum(earlier_windows, 1)
        out["dup_surge"] = np.where(earlier_windows >= 1, out["dup_copies"] / np.maximum(usual, 1), np.nan)
