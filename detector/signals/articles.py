"""How close a comment is to its article, its parent and the thread so far.

It also takes what a comment quotes out of its stored skeleton, so it runs before the duplicates.
Low similarity is common in honest comments, and is never evidence on its own.
"""

from typing import NamedTuple

import numpy as np

from detector.arrays.kernels import Array, Record, kernel
from detector.arrays.ragged import Ragged, cell, from_column
from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.signals.latest import Latest, LatestColumn
from detector.signals.meanings import cosine
from detector.signals.minhash import signing_scratch
from detector.signals.quotations import FILTER_BYTES, fill_filter, remove_quoted
from detector.signals.terms import UNIT, TermWeights, Vectors, add_to_bag, cosine_with_bag
from detector.state.admission import LONGEST_SKELETON
from detector.state.limits import Limits
from detector.state.posts import SKELETON, Posts, PostView, content, is_alive, shorten_skeleton, take_skeleton
from detector.state.rows import ARTICLE, COMMENT, DAY, HOUR, UNDATED
from detector.state.table import Found, Table, claim
from detector.text.embedding import DIMENSIONS

SIGNALS = (
    Signal(
        "article_similarity",
        "number",
        "How close the comment is to its article in terms and, in English, in meaning; 0 to 1. Null if the "
        "article is unknown.",
        "its similarity to the article is {value:.2f}",
    ),
    Signal(
        "article_quoted",
        "number",
        "The share of the comment that is taken from its article without being marked as a quotation.",
        "{value:.0%} of it is taken from the article",
    ),
    Signal(
        "article_age_hours",
        "number",
        "Hours since the article.",
        "it came {value:.1f} hours after the article",
    ),
    Signal(
        "article_sentiment_gap",
        "number",
        "The comment's `text_sentiment` minus its article's.",
        "its tone is {value:+.1f} from the article's",
    ),
    Signal(
        "article_contrary",
        "flag",
        "The comment takes up the article's words, and one of the two is clearly positive and the other "
        "clearly negative.",
        "it takes up the article's words with the opposite sentiment",
    ),
    Signal(
        "thread_similarity",
        "number",
        "How close the comment is to the earlier comments of its thread, 0 to 1. Null for the first.",
        "its similarity to the thread is {value:.2f}",
    ),
    Signal(
        "thread_parent_similarity",
        "number",
        "How close the comment is to the one that it answers, 0 to 1. Null unless that one is among the "
        "latest posts (125,000 by default).",
        "its similarity to the comment that it answers is {value:.2f}",
    ),
)
_CLEAR_SENTIMENT, _CITING = 0.3, 0.15
_SOFTNESS = 0.03
_ARTICLE = np.dtype(
    [
        ("published", "i8"),
        ("exists", "i4"),
        ("sentiment", "f4"),
        ("meaning", "i1", (DIMENSIONS,)),
        ("terms", "u4", (512,)),
        ("shingles", "u1", (FILTER_BYTES,)),
    ]
)
_THREAD = np.dtype([("squares", "f8"), ("terms", "u4", (256,))])
_COMMENT = np.dtype([("terms", "u4", (20,)), ("parent", "u4")])  # how far back the parent is


class _Texts(NamedTuple):
    skeletons: Ragged
    vectors: Vectors
    meanings: Array
    sentiments: Array


@kernel
def _read_article(article: Record, row: Record, texts: _Texts, at: int, hashes: Array) -> None:
    if not (row.edited and article.exists):
        article.published = row.time
    article.exists, article.sentiment = row.weight > 0, texts.sentiments[at] if row.weight > 0 else 0
    article.terms[:] = 0
    fill_filter(article.shingles, cell(texts.skeletons, at)[: LONGEST_SKELETON * article.exists], hashes)
    for dimension in range(DIMENSIONS):
        article.meaning[dimension] = texts.meanings[at, dimension]
    if article.exists:
        add_to_bag(article.terms, texts.vectors, at)


@kernel
def _blend(in_terms: float, in_meaning: float) -> float:
    """Shared terms are rare but telling, hence the root. Without an embedding they stand alone."""
    mean = np.sqrt(in_terms) if np.isnan(in_meaning) else (np.sqrt(in_terms) + in_meaning) / 2
    # A soft floor keeps the order among comments that point away from the article.
    return float(np.minimum(np.log1p(np.exp(mean / _SOFTNESS)) * _SOFTNESS, 1.0))


@kernel
def _unquote(posts: PostView, number: int, bits: Array, hashes: Array) -> float:
    skeleton = content(posts, number, SKELETON)
    length = remove_quoted(skeleton, bits, hashes)
    if length < len(skeleton):
        shorten_skeleton(posts, number, length)
    return 1 - length / len(skeleton) if len(skeleton) else np.nan


@kernel
def _compare_with_article(article: Record, row: Record, texts: _Texts, at: int, out: Record) -> None:
    # The article's length counts the light terms that found no room in its bag.
    in_terms, sentiment = cosine_with_bag(article.terms, UNIT**2.0, texts.vectors, at), texts.sentiments[at]
    out.article_similarity = _blend(in_terms, cosine(texts.meanings[at], article.meaning))
    out.article_sentiment_gap = sentiment - article.sentiment
    if not np.isnan(out.article_sentiment_gap + out.article_similarity):
        is_clear = min(abs(sentiment), abs(article.sentiment)) >= _CLEAR_SENTIMENT
        cites = in_terms >= _CITING or out.article_quoted > 0
        out.article_contrary = cites and is_clear and sentiment * article.sentiment < 0
    if row.time != UNDATED and article.published != UNDATED:
        out.article_age_hours = (row.time - article.published) / HOUR


@kernel
def _parent_of(posts: PostView, comments: Latest, rows: Array, at: int) -> int:
    """An edit names no parent, so it takes that of the version which the row before retracts."""
    row, old = rows[at], rows[at - 1]
    if not (row.edited and at and old.weight < 0 and old.source == row.source):
        return int(row.ref)
    back = comments.records[old.post - comments.base].parent if row.post - old.post <= comments.reach else 0
    return old.post - back if back and is_alive(posts, old.post - back, row) else 0


@kernel
def _observe(
    articles: Found,
    threads: Found,
    posts: PostView,
    comments: Latest,
    rows: Array,
    texts: _Texts,
    hashes: Array,
    parent_bits: Array,
    signals: Array,
) -> None:
    vectors = texts.vectors
    for at in range(len(rows)):
        row, article, thread, out = rows[at], claim(articles, at), claim(threads, at), signals[at]
        if row.keeps_text:
            take_skeleton(posts, row.post, rows[at - 1].post)
        if row.type == ARTICLE and articles.slots[at]:
            _read_article(article, row, texts, at, hashes)
        if row.type != COMMENT or row.weight <= 0:
            continue
        own, parent = comments.records[row.post - comments.base], _parent_of(posts, comments, rows, at)
        add_to_bag(own.terms, vectors, at)
        if article.exists:
            out.article_quoted = _unquote(posts, row.post, article.shingles, hashes)
            _compare_with_article(article, row, texts, at, out)
        if threads.slots[at] and not row.edited:
            out.thread_similarity = cosine_with_bag(thread.terms, thread.squares, vectors, at)
            thread.squares += add_to_bag(thread.terms, vectors, at)
        if parent:
            own.parent = row.post - parent
            if own.parent <= comments.reach:
                terms, squares = comments.records[parent - comments.base].terms, 0.0
                for term in terms:
                    squares += float(term & 0xFFFF) ** 2
                out.thread_parent_similarity = cosine_with_bag(terms, squares, vectors, at)
            fill_filter(parent_bits, content(posts, parent, SKELETON), hashes)
            _unquote(posts, row.post, parent_bits, hashes)


class Articles(Family):
    name, version, signals = "articles", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.terms = TermWeights(limits)
        self.articles = Table(_ARTICLE, limits.articles, limits.idle_days * DAY)
        self.threads = Table(_THREAD, limits.articles, limits.idle_days * DAY)
        self.comments = LatestColumn(posts, _COMMENT, limits.latest_posts, private=["terms"])
        self._scratch = signing_scratch(), np.zeros(FILTER_BYTES, np.uint8)

    def observe(self, batch: Batch) -> None:
        rows, out = batch.rows, batch.declare(SIGNALS)
        is_article = rows["type"] == ARTICLE
        is_comment = (rows["type"] == COMMENT) & batch.is_post
        keys = np.where(is_article, rows["key"], rows["target"] * is_comment)
        # A comment outside any thread is only ever compared with its replies, which have a parent.
        wanted = ((keys != 0) | (is_comment & ((rows["ref"] != 0) | rows["edited"]))) & (rows["weight"] > 0)
        if not (keys.any() or wanted.any()):
            return
        articles = self.articles.find(keys, rows, is_article & wanted, rows["author"] * is_article)
        threads = self.threads.find(keys * is_comment, rows)
        texts = _Texts(
            from_column(batch.frame["skeleton"]),
            self.terms.learn(batch, wanted),
            batch.shared["meanings"],
            batch.column("text_sentiment"),
        )
        with self.comments.during(batch) as comments:
            _observe(articles, threads, batch.posts, comments, rows, texts, *self._scratch, out)
