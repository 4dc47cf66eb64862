"""Everything that a post's own text says about it, in one pass over a batch."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from detector.arrays.kernels import Array, Record, kernel
from detector.arrays.ragged import Ragged, cell, from_column, to_column
from detector.text.abuse import RUN_OUT, abuse_score, abuse_strength
from detector.text.content import content_of
from detector.text.cues import measure_cues
from detector.text.embedding import DIMENSIONS, embed, prefetch_vectors
from detector.text.form import measure_form
from detector.text.language import ENGLISH, OTHER, declared_language, is_english
from detector.text.markup import MAX_HOST, own_words
from detector.text.mentions import count_term, distinctive_term
from detector.text.reading import Reader, read_post, reader_for
from detector.text.sentiment import measure_sentiment
from detector.text.signals import TEXT_SIGNALS
from detector.text.tables import load_table
from detector.text.tally import TALLY
from detector.text.terms import MAX_TERMS, write_terms
from detector.text.vocabulary import find_entries
from detector.text.words import read_words

__all__ = ["TEXT_SIGNALS", "describe_text"]

_TYPES = {"count": pl.Int32, "number": pl.Float32, "flag": pl.Boolean}
_NUMERIC = {signal.name: _TYPES[signal.type] for signal in TEXT_SIGNALS if signal.type != "text"}
_SIGNAL_ROW = np.dtype([(name, "f4") for name in _NUMERIC])
"""The kernels write every numeric signal as a float, and leave NaN for null."""


class _Models(NamedTuple):
    word_index: Array
    vocabulary: Array
    english_grams: Array
    vectors: Array
    abuse_grams: Array
    abuse_words: Array
    abuse_curve: Array


class _Posts(NamedTuple):
    texts: Ragged
    names: Ragged
    languages: Ragged
    ratings: Array
    is_review: Array


class _Results(NamedTuple):
    skeletons: Ragged
    terms: Ragged
    domains: Ragged
    signals: Array
    embeddings: Array


@kernel
def _copy_host(text: Array, tally: Record, domains: Ragged, row: int) -> None:
    start = domains.offsets[row]
    domains.offsets[row + 1] = start + tally.host_end - tally.host_start
    for at in range(tally.host_end - tally.host_start):
        domains.values[start + at] = text[tally.host_start + at]


@kernel
def _describe_rows(
    posts: _Posts, models: _Models, reader: Reader, tallies: Array, heat: Array, total: Array, out: _Results
) -> None:
    texts, names, languages, ratings, is_review = posts
    vocabulary, letters = models.vocabulary, reader.letters
    for row in range(len(ratings)):
        text, tally, signals = cell(texts, row), tallies[row], out.signals[row]
        skeleton = out.skeletons.values[out.skeletons.offsets[row] :]
        terms = out.terms.values[out.terms.offsets[row] :]
        name, named = cell(names, row), 0
        spare = tallies[len(ratings)]
        if len(name):
            spare.home = 0
            count = read_words(name, reader.characters, reader.words, letters, skeleton, spare)[0]
            find_entries(reader.words[:count], letters, models.word_index)
            named = distinctive_term(reader.words[:count], letters, vocabulary)

        length, count, size = read_post(text, reader, skeleton, tally)
        words, skeleton = reader.words[:count], skeleton[:size]
        find_entries(words, letters, models.word_index)
        prefetch_vectors(words, models.vectors)
        terms = terms[: write_terms(words, letters, vocabulary, terms)]
        out.skeletons.offsets[row + 1] = out.skeletons.offsets[row] + size
        out.terms.offsets[row + 1] = out.terms.offsets[row] + len(terms)
        _copy_host(text, tally, out.domains, row)
        if not len(text):
            continue

        measure_form(reader.own_text[:length], words, tally, signals)
        if named:
            signals.text_target_mentions = count_term(terms, named)
        declared = declared_language(cell(languages, row))
        if declared != OTHER and is_english(
            words, skeleton, vocabulary, models.english_grams, declared == ENGLISH
        ):
            measure_sentiment(words, vocabulary, tally, ratings[row], signals)
            measure_cues(words, vocabulary, signals)
            strength = abuse_strength(skeleton, words, models.abuse_grams, models.abuse_words, heat)
            signals.text_abuse = abuse_score(strength, models.abuse_curve)
            embed(words, vocabulary, models.vectors, total, out.embeddings[row])
        elif not count and tally.praise + tally.blame:  # emoji need no language
            measure_sentiment(words, vocabulary, tally, ratings[row], signals)
        if tally.has_quotation and is_review[row]:
            # A review has nothing to quote, so quotation marks must not hide a copy.
            spare.home, skeleton = 0, out.skeletons.values[out.skeletons.offsets[row] :]
            whole = reader.own_text[: own_words(text, np.bool_(True), reader.own_text, spare)]
            size = read_words(whole, reader.characters, reader.words, letters, skeleton, spare)[1]
            out.skeletons.offsets[row + 1] = out.skeletons.offsets[row] + size


def describe_text(events: pl.DataFrame) -> pl.DataFrame:
    """The events with `skeleton`, `terms`, `embedding` and every text signal."""
    count = len(events)
    ratings = events["rating"].to_numpy().astype(np.float32)
    posts = _Posts(
        from_column(content_of(events)),
        from_column(events["target_name"]),
        from_column(events["lang"]),
        ratings,
        events["type"].eq_missing("review").to_numpy() | ~np.isnan(ratings),  # the rating tells for an edit
    )
    reader, size = reader_for(posts.texts, posts.names), len(posts.texts.values)
    out = _Results(
        Ragged(np.empty(size + len(reader.letters), np.uint8), np.zeros(count + 1, np.int64)),
        Ragged(np.empty(min(size, MAX_TERMS * count), np.uint32), np.zeros(count + 1, np.int64)),
        Ragged(np.empty(min(size, MAX_HOST * count), np.uint8), np.zeros(count + 1, np.int64)),
        np.full(count * len(_NUMERIC), np.nan, np.float32).view(_SIGNAL_ROW),
        np.zeros((count, DIMENSIONS), np.int8),
    )
    heat, total = np.empty(len(reader.letters) + RUN_OUT, np.float32), np.empty(DIMENSIONS, np.int32)
    models = _Models(*map(load_table, _Models._fields))
    _describe_rows(posts, models, reader, np.zeros(count + 1, TALLY), heat, total, out)
    return events.hstack(_columns(out))


def _columns(out: _Results) -> list[pl.Series]:
    domains = to_column("text_domain", out.domains).cast(pl.String)
    domains = domains.str.to_lowercase() if out.domains.offsets[-1] else domains
    return [
        to_column("skeleton", out.skeletons),
        to_column("terms", out.terms),
        pl.Series("embedding", pa.FixedSizeListArray.from_arrays(out.embeddings.ravel(), DIMENSIONS)),
        *(
            pl.Series(name, out.signals[name].copy(), nan_to_null=True).cast(dtype)
            for name, dtype in _NUMERIC.items()
        ),
        domains.scatter(np.flatnonzero(np.diff(out.domains.offsets) == 0), None),
    ]
