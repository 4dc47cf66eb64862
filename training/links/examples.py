"""Pairs of accounts with a known answer, made by splitting real writers' posts over several accounts."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.events.decode import Decoder
from detector.events.files import read_events
from detector.events.schema import EVENT_SCHEMA
from detector.links.family import Links
from detector.links.learn import Pairs, owners_of, sample_pairs
from detector.links.model import STYLE_TERMS
from detector.links.records import NEIGHBOURS
from detector.links.review import compare_styles
from detector.links.search import LEAST_FEATURES, search
from detector.links.survey import Survey, surveys

_SHORTEST_ACCOUNT = 300
_SPLIT_SHARE = 0.5
_ACCOUNTS = 2, 2, 2, 2, 2, 2, 3, 3, 4, 8
_SHORT_PROFILE_SHARE = 0.2


class Examples(NamedTuple):
    terms: Array
    same: Array
    weights: Array
    prior: Array
    """The log odds that a random pair of the pool has one owner."""


def read_posts(corpus: Path) -> pl.DataFrame:
    batches = read_events(corpus / "events.jsonl.gz", Decoder(bytes(32)), lambda reject: None)
    return pl.concat(batches).filter(pl.col("type").is_in(["review", "comment"])).drop_nulls("author")


def split_writers(posts: pl.DataFrame, seed: int, share: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The text alone of a share of the writers, half of them as several accounts; and their owners.

    A writer's accounts never share a thread, so that its topic is not learned as style.
    """
    random, length = np.random.default_rng(seed), pl.col("text").str.len_chars()
    posts = posts.drop_nulls("text")
    writers = posts.group_by("author", maintain_order=True).agg(size=length.sum())
    writers = writers.filter(pl.col("size") >= _SHORTEST_ACCOUNT).sample(fraction=share, seed=seed)
    parts = np.where(random.random(len(writers)) < _SPLIT_SHARE, random.choice(_ACCOUNTS, len(writers)), 1)
    posts = posts.with_columns(thread=pl.int_range(pl.len()), thread_name=pl.coalesce("target", "id"))
    thread = pl.col("thread").first().over("author", "thread_name")
    posts = posts.join(writers.with_columns(parts=parts), "author", maintain_order="left").with_columns(
        thread
    )
    turn = pl.col("thread").rank("dense").over("author") - 1
    part = turn * pl.col("parts") // pl.col("thread").n_unique().over("author")
    posts = posts.with_columns(person="author", author=pl.format("{}/{}", "author", part))
    persons = posts.group_by("site", "author", "person", maintain_order=True).agg(
        threads=pl.col("thread_name").unique()
    )
    return posts.select(EVENT_SCHEMA.names()).with_columns(
        posts["ts"].clear(len(posts)), posts["target"].clear(len(posts))
    ), persons


def _examples(sample: Pairs, terms: Array, threads: list[set[str]]) -> Examples:
    """Accounts that met in a thread are left out: the pair model discounts their likeness by itself."""
    are_strangers = [threads[first].isdisjoint(threads[second]) for first, second in sample.pairs.tolist()]
    judged = ~np.isnan(terms[:, 0]) & are_strangers
    same, weights = sample.same[judged], sample.weights[judged]
    prior = np.log(max(same.sum(), 1) / weights[~same].sum())
    return Examples(terms[judged], same, weights / 2, np.full(len(same), prior))


def _pairs_of(nearest: Array) -> Array:
    pairs = np.column_stack([np.repeat(np.arange(len(nearest)), NEIGHBOURS), nearest.ravel()])
    pairs = pairs[pairs[:, 1] >= 0]
    return np.vstack([pairs, pairs[:, ::-1]])


def _stream_examples(links: Links, survey: Survey, owners: Array, threads: list[set[str]]) -> Examples:
    """Each account is compared just after a search, as in the stream. Some short ones get a profile too."""
    stores, records = links.stores, links.stores.accounts.records
    sizes = (records["counted"] + records["pending"])[survey.slots]
    drawn = np.random.default_rng(0).random(owners.max() + 1)[owners] < _SHORT_PROFILE_SHARE
    is_profiled = (records["serial"][survey.slots] > 0) | (drawn & (sizes >= LEAST_FEATURES))
    places = np.flatnonzero(is_profiled)

    def search_for(place: int) -> None:
        stores.make_room()
        search(stores.style(), survey.record, int(survey.slots[place]), survey.row)

    for place in places:
        search_for(place)
    profiles = {author: slot for slot, author in enumerate(stores.profiles.records["author"].tolist())}
    authors = stores.accounts.index.nodes["key"][survey.slots[places]].tolist()
    place_of = np.full(survey.record["profiles"] + 1, -1)
    place_of[records["serial"][survey.slots[places]]] = places
    nearest = np.full((len(owners), NEIGHBOURS), -1)
    nearest[places] = place_of[
        stores.profiles.records["neighbours"][[profiles[author] for author in authors]]
    ]
    sample = sample_pairs(_pairs_of(nearest), np.where(is_profiled, owners, -1))
    terms, searched = np.full((len(sample.pairs), len(STYLE_TERMS)), np.nan), -1
    for at, (first, second) in enumerate(sample.pairs.tolist()):
        if first != searched:
            search_for(searched := first)
            style = stores.style()
        if compare_styles(
            style, survey.record, int(survey.slots[first]), int(survey.slots[second]), survey.row
        ):
            terms[at] = style.scratch["style_terms"][0, : len(STYLE_TERMS)]
    return _examples(sample, terms, threads)


def style_examples(links: Links, persons: pl.DataFrame) -> dict[str, Examples]:
    (survey,) = surveys(links.stores)
    threads_of = dict(persons.select("author", "threads").iter_rows())
    threads = [set(threads_of[account]) for account in survey.accounts]
    owners, nearest = owners_of(survey, persons), survey.neighbours()
    sample = sample_pairs(_pairs_of(nearest), np.where(nearest[:, 0] >= 0, owners, -1))
    return {
        "survey": _examples(sample, survey.score(sample.pairs, links.model).style_terms, threads),
        "stream": _stream_examples(links, survey, owners, threads),
    }
