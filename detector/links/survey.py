"""Scores pairs of a site's accounts from everything known about them, without changing any state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.arrays.ragged import Ragged, cell
from detector.links.activity import nominate_ties
from detector.links.behaviour import weigh_behaviour
from detector.links.candidates import orders
from detector.links.exact import find_neighbours
from detector.links.model import STYLE_TERMS, TERMS, WORDING, add_style, conclude, describe_style
from detector.links.pages import LENGTH, Heap
from detector.links.population import disagreement, set_query, similarity
from detector.links.records import LINK, MOST_CANDIDATES, NEIGHBOURS, PROFILE, Social, key_at, nominate
from detector.links.review import are_apart
from detector.links.search import LEAST_FEATURES
from detector.links.stores import LinkStores
from detector.links.wording import USE, count_users, shared_wording
from detector.links.writing import MOST_ENTRIES, pack_everything
from detector.state.rows import ROW
from detector.state.table import peek

LINKS_SCHEMA = pl.Schema(
    {"site": pl.String(), "account": pl.String(), "other": pl.String(), "score": pl.Float64()}
)
_LISTED = 5
_ALL_PAIRS_UP_TO = 400
_LEAST_PROFILES = 4
_ACCOUNTS_AT_ONCE = 2048


class Scored(NamedTuple):
    """A row for each pair. The style terms are NaN where style cannot be judged."""

    links: Array
    terms: Array
    style_terms: Array


class _Writers(NamedTuple):
    serials: Array
    """For each account of the site, the position of its counts plus one, or 0."""
    counts: Ragged
    profiles: Array
    """For the first of the counts. The rest are too small for a style."""
    use: Array
    population: Array


@kernel
def _pack_all(
    heap: Heap, scratch: Record, counter: Record, accounts: Array, slots: Array, counts: Ragged
) -> None:
    for at in range(len(slots)):
        size = pack_everything(heap, scratch, counter, accounts[slots[at]], scratch.merged)
        counts.offsets[at + 1] = counts.offsets[at] + size
        packed = cell(counts, at)
        for item in range(size):
            packed[item] = scratch.merged[item]


@kernel
def _tied(social: Social, site: Record, slots: Array, row: Record, scratch: Record, out: Array) -> None:
    """For each account, the slots of those that the stream has tied it to."""
    for at in range(len(slots)):
        account = social.accounts.records[slots[at]]
        nominate(
            scratch,
            social.links.records[peek(social.links.index, key_at(social.accounts, slots[at]), row)].other,
        )
        nominate_ties(social, site, account, row, scratch)
        for place in range(scratch.candidate_count):
            out[at, place] = peek(social.accounts.index, scratch.candidates[place], row)
        scratch.candidate_count = 0


@kernel
def _score(
    social: Social,
    site: Record,
    slots: Array,
    writers: _Writers,
    model: Record,
    pairs: Array,
    row: Record,
    scratch: Record,
    out: Scored,
) -> None:
    population, query, loaded = writers.population[0], scratch.query, 0
    for at in range(len(pairs)):
        link, terms, slot, other_slot = out.links[at], out.terms[at], slots[pairs[at, 0]], slots[pairs[at, 1]]
        weigh_behaviour(social, model, site, slot, other_slot, row, terms, link)
        serials = signed(writers.serials[pairs[at, 0]]), signed(writers.serials[pairs[at, 1]])
        if min(serials) and max(serials) > len(writers.profiles):
            terms[WORDING] = shared_wording(writers.use[0], writers.counts, serials, link.targets > 0)
        elif min(serials):
            if loaded != serials[0]:
                if loaded:
                    set_query(population, cell(writers.counts, loaded - 1), query, False)
                loaded = serials[0]
                set_query(population, cell(writers.counts, loaded - 1), query, True)
            first, second = writers.profiles[serials[0] - 1], writers.profiles[serials[1] - 1]
            theirs = cell(writers.counts, serials[1] - 1)
            cosines = similarity(population, query, first.measures, theirs, second.measures)
            own = cell(writers.counts, loaded - 1)
            likeness = cosines[0], cosines[1], disagreement(population, own, theirs, scratch.common)
            if describe_style(
                first, second, serials, likeness, population, len(writers.profiles), out.style_terms[at]
            ):
                visits = min(social.accounts.records[slot].visits, social.accounts.records[other_slot].visits)
                add_style(model.survey, out.style_terms[at], signed(visits), terms, link)
        conclude(model.pair, terms, link)
        if are_apart(social.apart, key_at(social.accounts, slot), link.other, row):
            link.score = 0
    query[:] = 0


class Survey:
    """One site. Its accounts are numbered from 0 in order of appearance."""

    def __init__(self, stores: LinkStores, site_slot: int, slots: Array) -> None:
        self._stores, self.slots = stores, slots
        self.record, self.row = stores.sites.records[site_slot], np.zeros(1, ROW)[0]
        self.row["site_key"], self.row["clock"] = (
            stores.sites.index.nodes["key"][site_slot],
            self.record["clock"],
        )
        self.site = stores.label(slots[0])[0]
        self.accounts = pl.Series([stores.label(slot)[1] for slot in slots.tolist()], dtype=pl.String)

        style, records = stores.style(), stores.accounts.records
        sizes = records["counted"][slots] + records["pending"][slots] * ~records["is_full"][slots]
        writers = np.flatnonzero(sizes >= LEAST_FEATURES)
        self._places = writers if len(writers) >= _LEAST_PROFILES else writers[:0]
        places = np.append(self._places, np.setdiff1d(np.flatnonzero(sizes), self._places))
        chosen, serials = slots[places], np.zeros(len(slots), np.int64)
        serials[places] = np.arange(len(chosen)) + 1
        room = np.minimum(
            records["counts"][chosen, LENGTH] + records["pending"][chosen] + 256, MOST_ENTRIES
        ).sum()
        counts = Ragged(np.empty(room, np.uint16), np.zeros(len(chosen) + 1, np.int64))
        _pack_all(style.heap, style.scratch[0], style.counter[0], records, chosen, counts)
        profiles, use = np.zeros(len(self._places), PROFILE), np.zeros(1, USE)
        count_users(counts, use[0])
        profiles["size"] = sizes[self._places]
        self._writers = _Writers(serials, counts, profiles, use, find_neighbours(counts, profiles))

    def neighbours(self) -> Array:
        """For each account, its nearest accounts in style, the nearest first, padded with -1."""
        nearest = np.full((len(self.slots), NEIGHBOURS), -1)
        nearest[self._places] = np.append(-1, self._places)[self._writers.profiles["neighbours"]]
        return nearest

    def candidates(self) -> Iterator[Array]:
        """The pairs worth scoring, some accounts at a time."""
        count = len(self.slots)
        if count <= _ALL_PAIRS_UP_TO:
            yield np.argwhere(~np.eye(count, dtype=bool))
            return
        stores, nearest, order = self._stores, self.neighbours(), np.argsort(self.slots)
        scratch, sortings = stores.style().scratch[0], list(orders(stores.accounts.records[self.slots]))
        for start in range(0, count, _ACCOUNTS_AT_ONCE):
            slots = self.slots[start : start + _ACCOUNTS_AT_ONCE]
            tied = np.zeros((len(slots), MOST_CANDIDATES), np.int64)
            _tied(stores.social(), self.record, slots, self.row, scratch, tied)
            places = order[np.searchsorted(self.slots, tied, sorter=order).clip(max=count - 1)]
            others = np.hstack(
                [np.where(self.slots[places] == tied, places, -1), nearest[start : start + len(slots)]]
            )
            rows, columns = np.nonzero(others >= 0)
            found = [np.column_stack([start + rows, others[rows, columns]])]
            pairs = np.vstack(found + [sorting.pairs(start, start + len(slots)) for sorting in sortings])
            codes = np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ [count, 1])
            yield np.column_stack(np.divmod(codes, count))

    def score(self, pairs: Array, model: Array) -> Scored:
        count = len(pairs)
        out = Scored(
            np.zeros(count, LINK), np.zeros((count, len(TERMS))), np.full((count, len(STYLE_TERMS)), np.nan)
        )
        social, scratch = self._stores.social(), self._stores.style().scratch[0]
        pairs = np.ascontiguousarray(pairs, np.int64)
        _score(social, self.record, self.slots, self._writers, model[0], pairs, self.row, scratch, out)
        return out

    def likeliest(self, model: Array) -> pl.DataFrame:
        parts = []
        for pairs in self.candidates():
            scored = self.score(pairs, model)
            # Where nothing at all is known of a pair, its score is the site's base rate and names nobody.
            is_known = scored.terms[:, 2:].any(axis=1) & (scored.links["score"] > 0)
            found = pl.DataFrame(
                {"own": pairs[:, 0], "other": pairs[:, 1], "score": scored.links["score"].copy()}
            )
            found = found.filter(is_known).sort("own", "score", "other", descending=[False, True, False])
            parts.append(found.filter(pl.int_range(pl.len()).over("own") < _LISTED))
        best = pl.concat(parts)
        columns = (
            [self.site] * len(best),
            self.accounts[best["own"]],
            self.accounts[best["other"]],
            best["score"],
        )
        return pl.DataFrame(dict(zip(LINKS_SCHEMA, columns, strict=True)), LINKS_SCHEMA)


def surveys(stores: LinkStores) -> Iterator[Survey]:
    """A survey of each site that has at least two accounts."""
    nodes, sites = stores.accounts.index.nodes, stores.sites.index.nodes
    slots = np.flatnonzero(nodes["key"])
    slots = slots[np.lexsort((stores.accounts.records["number"][slots], nodes["site"][slots]))]
    site_slots = {int(sites["site"][slot]): slot for slot in np.flatnonzero(sites["key"]).tolist()}
    for group in np.split(slots, np.flatnonzero(np.diff(nodes["site"][slots])) + 1):
        if len(group) > 1 and (site_slot := site_slots.get(int(nodes["site"][group[0]]))):
            yield Survey(stores, site_slot, group)


def likeliest_links(stores: LinkStores, model: Array) -> pl.DataFrame:
    parts = [survey.likeliest(model) for survey in surveys(stores)]
    return pl.concat([LINKS_SCHEMA.to_frame(), *parts]).sort("site", maintain_order=True)
