"""How much meaning and readability a disguise kept. Both are learnt from the sample, in whatever language.

Neither uses the detector's shingles or word vectors: by those, any copy that it missed would look destroyed.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.drill.disguises import WORD, as_seen
from detector.drill.methods import change
from detector.text.readable import readable_text

Encoder = Callable[[Sequence[str]], Array]
"""Gives each text a vector."""
_STUDIED_POSTS = 10_000
_STUDIED_LETTERS = 1_500_000
_TOPICS = 300
_STEM = 5
_CONTEXT = 6
_SMOOTHING = 4.0
_ALPHABET = 1000


def topic_encoder(texts: Sequence[str]) -> Encoder:
    """Latent semantic analysis: words that keep the same company count as alike. Blind to their order."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    weights = TfidfVectorizer(
        analyzer=lambda text: [word[:_STEM] for word in WORD.findall(text)], sublinear_tf=True
    )
    studied = weights.fit_transform(texts)
    if min(studied.shape) <= _TOPICS:
        return lambda texts: weights.transform(texts).toarray()
    topics = TruncatedSVD(_TOPICS, n_iter=3, random_state=0).fit(studied)
    return lambda texts: topics.transform(weights.transform(texts))


def meaning_kept(
    originals: Sequence[str], disguised: Sequence[str], others: Sequence[str], encode: Encoder
) -> Array:
    """1 for the original itself, and 0 for a text no closer to it than `others` are on average."""
    distinct = list(dict.fromkeys((*originals, *disguised, *others)))
    vectors = encode(distinct)
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    places = {text: at for at, text in enumerate(distinct)}
    old, new, strangers = (
        vectors[[places[text] for text in each]] for each in (originals, disguised, others)
    )
    chance = old @ strangers.mean(axis=0)
    kept = ((old * new).sum(axis=1) - chance) / np.maximum(1 - chance, 1e-6)
    same = np.array([first == second for first, second in zip(originals, disguised, strict=True)])
    return np.where(same, 1, kept.clip(0, 1))


class Reader:
    """A character model of the site's writing. Text that surprises it is hard to read, or looks odd there."""

    def __init__(self, texts: Sequence[str]) -> None:
        letters = _letters(texts)[:_STUDIED_LETTERS]
        self._size = len(letters)
        self._counts = [np.unique(grams, return_counts=True) for grams in _grams(letters)]

    def surprise(self, texts: Sequence[str]) -> Array:
        """Bits per character of each text, as it looks on a screen."""
        letters = _letters(texts)
        chances, contexts = np.full(len(letters), 1 / _ALPHABET), np.full(len(letters), self._size)
        for grams, (known, counts) in zip(_grams(letters), self._counts, strict=True):
            places = known.searchsorted(grams).clip(max=len(known) - 1)
            seen = np.where(known[places] == grams, counts[places], 0)
            chances = (seen + _SMOOTHING * chances) / (contexts + _SMOOTHING)
            contexts = np.roll(seen, 1)
        text_of, written = np.cumsum(np.diff(letters == 0, prepend=False) & (letters == 0)) - 1, letters != 0
        bits = np.bincount(text_of[written], -np.log2(chances[written]), len(texts))
        return bits / np.maximum(np.bincount(text_of[written], minlength=len(texts)), 1)


def _letters(texts: Sequence[str]) -> Array:
    """Zeros go before each text, so that none is read in the context of another."""
    joined = "".join("\0" * _CONTEXT + (as_seen(text).replace("\0", "") or " ") for text in texts)
    return np.frombuffer(joined.encode("utf-32-le"), np.uint32).astype(np.uint64)


def _grams(letters: Array) -> Iterator[Array]:
    """Hashes of the 1, 2... characters that end at each place."""
    grams = np.zeros_like(letters)
    for _ in range(_CONTEXT):
        grams = np.roll(grams, 1) * np.uint64(0x9E3779B97F4A7C15) + letters + np.uint64(1)
        yield grams


def with_measures(posts: pl.DataFrame, honest: pl.Series, encoder: Encoder | None = None) -> pl.DataFrame:
    """Adds `changed`, `meaning` and `readability`, each from 0 to 1, from `original` and `text`."""
    honest = honest.filter(~honest.is_in(posts["original"].implode())).drop_nulls()
    studied = honest.sample(min(len(honest), _STUDIED_POSTS), seed=0, shuffle=True).str.head(4000)
    originals, texts, reader = posts["original"].to_list(), posts["text"].to_list(), Reader(studied.to_list())
    # A reader sees through look-alikes and leetspeak, so they cost readability and not meaning.
    old, new, others = (readable_text(each).to_list() for each in (posts["original"], posts["text"], studied))
    return posts.with_columns(
        changed=pl.Series(map(change, originals, texts, strict=True), dtype=pl.Float64),
        meaning=meaning_kept(
            old, new, others[:200], encoder or topic_encoder([*others, *dict.fromkeys(old)])
        ),
        readability=np.minimum(reader.surprise(originals) / reader.surprise(texts), 1),
    )
