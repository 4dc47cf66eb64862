"""Posts that say the same thing in other words.

A post is filed under the pairs of nine of its terms, picked by hash so that two rewordings tend to agree. The
latest post under each pair, and the posts that a match itself matched, are compared by meaning and by terms.
So the cost per post is flat. Weak on a rewording that keeps no terms, and blind outside English.
"""

from typing import NamedTuple

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel, prefetch
from detector.arrays.ragged import Ragged, cell, from_column
from detector.catalog import Signal
from detector.signals.bands import Bands, exchange, file_under
from detector.signals.batch import Batch
from detector.signals.evidence import Evidence
from detector.signals.family import Family
from detector.signals.latest import Latest, LatestColumn
from detector.signals.meanings import cosine
from detector.signals.term_sets import FREQUENCIES, TERM_SETS, overlap, sketch
from detector.state.limits import Limits
from detector.state.posts import Posts, PostView, is_alive
from detector.state.rows import DAY, HOUR, UNDATED, poster
from detector.state.table import Found, Table, claim
from detector.text.embedding import DIMENSIONS

WINDOW = 4 * DAY
_KEY_TERMS = 9
_PAIRS = _KEY_TERMS * (_KEY_TERMS - 1) // 2
_MOST_COMPARED, _MOST_MATCHES, _CLOSEST = 64, 8, 3
_LEAST_OVERLAP = 0.08
_CLOSE, _CLOSE_BY_A_MATCH, _CLOSE_TO_ACCUSE = 0.43, 0.35, 0.48
_LOOSE, _DOUBT = 0.52, 200
_NEWCOMER_POSTS, _MOST_QUOTED, _MOST_SITES = 2, 0.3, 1000

SIGNALS = (
    Signal(
        "dup_reworded_accounts",
        "count",
        "Other accounts that said much the same within 4 days, in these words or others; at most 8. This and "
        "the other `dup_reworded_` signals are null under 9 different content words, and outside English.",
        "{value} other accounts said the same in other words within 4 days",
        "reworded",
    ),
    Signal(
        "dup_reworded_newcomers",
        "count",
        "Those of them that were guests, or had at most 2 earlier posts.",
        "{value} of those accounts had hardly posted before",
    ),
    Signal(
        "dup_reworded_targets",
        "count",
        "Other targets that those posts are on. Null if this post has no target.",
        "those posts are on {value} other targets",
        "reworded",
    ),
    Signal(
        "dup_reworded_similarity",
        "number",
        "How close the 3 closest of those posts are, 0 to 1: the mean of likeness in meaning and shared "
        "terms. Null without any.",
        "their similarity in meaning and vocabulary is {value:.2f}",
    ),
    Signal(
        "dup_reworded_usual_share",
        "number",
        "The share of the site's recent posts that were loosely like those of 3 other accounts. The busier "
        "and narrower a site is, the more strangers say the same by chance.",
        "on this site, {value:.1%} of posts resemble several others by chance",
    ),
    Signal(
        "dup_reworded_span_hours",
        "number",
        "For how long such posts have followed one another. A commonplace goes on for weeks.",
        "the first such post appeared {value:.0f} hours earlier",
    ),
)
_POST = np.dtype(
    [
        ("terms", TERM_SETS),
        ("meaning", "i1", (DIMENSIONS,)),
        ("case", "u8"),
        ("first", "i8"),
        ("matches", "u4", (_MOST_MATCHES,)),  # how far back they are
        ("by_newcomer", "?"),
    ],
    align=True,
)


class _Inputs(NamedTuple):
    terms: Ragged
    meanings: Array
    earlier_posts: Array


class _Scratch(NamedTuple):
    lowest: Array
    keys: Array
    candidates: Array
    closeness: Array


@kernel
def _closeness(ours: Record, theirs: Record) -> float:
    in_terms = overlap(ours.terms, theirs.terms)
    return (in_terms + cosine(ours.meaning, theirs.meaning)) / 2 if in_terms >= _LEAST_OVERLAP else 0.0


@kernel
def _compare(posts: PostView, latest: Latest, row: Record, count: int, scratch: _Scratch) -> int:
    """Give each candidate its closeness, or 0. Returns the count, with the matches of close candidates.

    Those may be less close: two rewordings can differ more than either does from a third.
    """
    column, base, reach = latest
    candidates, indexed, at = scratch.candidates, 0, -1
    # When the index sheds dead posts depends on the batches, so they must not use up places here.
    for number in candidates[:count]:
        if number >= max(row.floor, row.post - reach) and is_alive(posts, number, row):
            candidates[indexed] = number
            indexed += 1
    count = indexed
    while (at := at + 1) < count:
        number, is_new = candidates[at], True
        scratch.closeness[at] = 0
        for other in range(at):
            # A post that fell short as a find of the index gets its second chance.
            is_new &= candidates[other] != number or (other < indexed <= at and scratch.closeness[other] == 0)
        if not is_new or number < max(row.floor, row.post - reach):
            continue
        closeness = _closeness(column[row.post - base], column[number - base])
        if closeness < (_CLOSE if at < indexed else _CLOSE_BY_A_MATCH) or not is_alive(posts, number, row):
            continue
        post = posts.records[number - posts.base]
        is_recent = post.time == UNDATED or row.time == UNDATED or abs(row.time - post.time) < WINDOW
        if post.site != row.site or not is_recent:
            continue
        scratch.closeness[at] = closeness * (poster(post) != poster(row))
        for back in column[number - base].matches[: _MOST_MATCHES if closeness >= _CLOSE else 0]:
            if back and count < _MOST_COMPARED:
                candidates[count] = number - back
                count += 1
    return count


@kernel
def _choose(posts: PostView, latest: Latest, row: Record, count: int, scratch: _Scratch, out: Record) -> None:
    """Keep the closest post of each account, the closest first."""
    column, base, _ = latest
    own, closeness, total, found = column[row.post - base], scratch.closeness, 0.0, 0
    while found < _MOST_MATCHES and count:
        best = 0
        for at in range(count):
            best = at if closeness[at] > closeness[best] else best
        if closeness[best] == 0:
            break
        number = scratch.candidates[best]
        post, match = posts.records[number - posts.base], column[number - base]
        is_new_target = post.target != 0 and post.target != row.target
        for back in own.matches[:found]:
            is_new_target &= posts.records[row.post - back - posts.base].target != post.target
        out.dup_reworded_targets += is_new_target
        out.dup_reworded_newcomers += match.by_newcomer
        total += closeness[best] * (found < _CLOSEST)
        own.case = own.case if own.case else match.case
        own.first = min(own.first, match.first) if match.first != UNDATED else own.first
        own.matches[found] = row.post - number
        found += 1
        for at in range(count):
            if closeness[at] and poster(posts.records[scratch.candidates[at] - posts.base]) == poster(post):
                closeness[at] = 0
    out.dup_reworded_accounts = found
    if found:
        own.case = own.case if own.case else combine(row.key, _PAIRS)
        out.dup_reworded_similarity = total / min(found, _CLOSEST)
        if row.time != UNDATED:
            out.dup_reworded_span_hours = (row.time - own.first) / HOUR


@kernel
def _observe(
    sites: Found,
    posts: PostView,
    latest: Latest,
    table: Array,
    rows: Array,
    inputs: _Inputs,
    scratch: _Scratch,
    signals: Array,
    cases: Array,
) -> int:
    terms, meanings, earlier_posts = inputs
    added = 0
    for at in range(len(rows)):
        if not sites.slots[at]:
            continue
        row, out, lowest, pair = rows[at], signals[at], scratch.lowest, 0
        own, site = latest.records[row.post - latest.base], claim(sites, at)
        if sketch(cell(terms, at), site, own.terms, lowest) < _KEY_TERMS:
            continue
        scope = combine(row.site_key, row.type)
        for first in range(_KEY_TERMS):
            for second in range(first):
                scratch.keys[pair] = file_under(table, scope + np.uint64(lowest[first] + lowest[second]))
                pair += 1
        meaning, own.first, own.by_newcomer = own.meaning, row.time, not earlier_posts[at] > _NEWCOMER_POSTS
        for dimension in range(DIMENSIONS):
            meaning[dimension] = meanings[at, dimension]
        count = exchange(table, scratch.keys, row.post, scratch.candidates)
        added += _PAIRS - count
        for number in scratch.candidates[:count]:
            prefetch(latest.records, max(number - latest.base, 0))
        out.dup_reworded_newcomers, out.dup_reworded_targets = 0, 0 if row.target else np.nan
        _choose(posts, latest, row, _compare(posts, latest, row, count, scratch), scratch, out)
        cases[at], out.dup_reworded_usual_share = own.case, site.commonplaces / (site.posts + _DOUBT)
        site.commonplaces += out.dup_reworded_accounts >= _CLOSEST and out.dup_reworded_similarity < _LOOSE
    return added


@kernel
def _related(latest: Latest, number: int, numbers: Array) -> int:
    """The post's matches that are sure enough to accuse.

    One that only lent it padding is unlike the other matches, and one on the same subject is close to none.
    """
    column, place, count = latest.records, number - latest.base, 0
    own = column[place]
    for back in own.matches:
        match, others, alike = column[place - back], 0, 0
        closest = _closeness(own, match)
        for other in own.matches:
            if back and other and other != back:
                closeness = _closeness(match, column[place - other])
                others, alike = others + 1, alike + (closeness >= _CLOSE_BY_A_MATCH)
                closest = max(closest, closeness)
        if back and closest >= _CLOSE_TO_ACCUSE and (others < 2 or 3 * alike >= others):
            numbers[count] = number - back
            count += 1
    return count


class Reworded(Family):
    name, version, signals = "reworded", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        reach = min(limits.posts, limits.latest_posts)
        self.sites = Table(FREQUENCIES, min(limits.sites, _MOST_SITES))
        self.latest = LatestColumn(posts, _POST, reach, private=["terms", "meaning"])
        self.pairs = Bands(posts, reach, self.latest.holds)
        self._scratch = _Scratch(
            np.empty(_KEY_TERMS, np.int64),
            np.empty(_PAIRS, np.uint64),
            np.empty(_MOST_COMPARED, np.int64),
            np.empty(_MOST_COMPARED),
        )

    def observe(self, batch: Batch) -> None:
        rows, posts, out = batch.rows, batch.posts, batch.declare(SIGNALS)
        meanings, cases = batch.shared["meanings"], np.zeros(len(batch), np.uint64)
        is_own_text = ~(batch.signals["article_quoted"] > _MOST_QUOTED)
        wanted = batch.is_post & is_own_text & meanings.view(np.uint64).any(axis=1)
        with self.latest.during(batch) as latest:
            if wanted.any():
                sites = self.sites.find(rows["site_key"] * wanted, rows)
                earlier_posts = batch.signals["author_posts_seen"].copy()
                inputs = _Inputs(from_column(batch.frame["terms"]), meanings, earlier_posts)
                self.pairs.reserve(_PAIRS * int(wanted.sum()), posts)
                self.pairs.count += _observe(
                    sites, posts, latest, self.pairs.table, rows, inputs, self._scratch, out, cases
                )

        def related(row: int, after: int) -> list[int]:
            numbers = np.empty(_MOST_MATCHES, np.int64)
            count = _related(latest, rows["post"].item(row), numbers)
            return sorted((each for each in numbers[:count].tolist() if each > after), reverse=True)

        batch.evidence["reworded"] = Evidence(cases, np.zeros_like(cases), related)
