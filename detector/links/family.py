"""The signal family that links accounts."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from detector.arrays.hashing import keys_of
from detector.arrays.kernels import Array, Record
from detector.arrays.ragged import from_column
from detector.links import loop
from detector.links.meetings import meetings, note_meeting
from detector.links.model import load_model
from detector.links.names import chosen_names
from detector.links.records import LINK, MOST_CANDIDATES
from detector.links.rings import Rings, erase_from_rings
from detector.links.signals import SIGNALS
from detector.links.stores import LinkStores, keyed
from detector.links.survey import likeliest_links
from detector.signals.batch import Batch
from detector.signals.evidence import Evidence
from detector.signals.family import Family
from detector.state.limits import Limits
from detector.state.posts import Posts, is_alive
from detector.state.rows import ACCOUNT, VOTE, times_of
from detector.text.content import content_of
from detector.text.tables import load_table
from detector.text.tally import TALLY

_BORROWED = 0.3
"""A post with more than this share of copied or quoted text says too little of its writer."""


class _Ring(NamedTuple):
    """The other accounts of a row's ring or lead."""

    accounts: list[str]
    last_posts: list[int]


class Links(Family):
    name, version, signals = "links", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.stores = LinkStores(limits)
        self.model = load_model({})
        self._style_by_default, self._exceptions = True, np.zeros(0, np.uint64)
        self._found, self._tally = np.zeros(MOST_CANDIDATES + 1, LINK), np.zeros(1, TALLY)

    def use_model(self, files: Mapping[str, bytes]) -> None:
        self.model = load_model(files)

    def use_style(self, default: bool, sites: Mapping[str, bool]) -> None:
        """Say which sites link by style. The profiles of the others are dropped."""
        names = [site for site, uses_style in sites.items() if uses_style != default]
        self._style_by_default, self._exceptions = default, keys_of(pl.Series(names, dtype=pl.String))
        nodes, records = self.stores.sites.index.nodes, self.stores.sites.records
        if (turned_off := records["uses_style"] & ~self._uses_style(nodes["key"])).any():
            records["uses_style"][turned_off] = False
            self.stores.forget_style(nodes["site"][turned_off])

    def _uses_style(self, site_keys: Array) -> Array:
        uses_style: Array = np.isin(site_keys, self._exceptions) != self._style_by_default
        return uses_style

    def likeliest(self) -> pl.DataFrame:
        """`site, account, other, score`: each account's likeliest other accounts, from all that is known."""
        return likeliest_links(self.stores, self.model)

    def erase(self, authors: Array) -> None:
        super().erase(authors)
        erase_from_rings(self.stores, authors)

    def observe(self, batch: Batch) -> None:
        stores, incoming, out = self.stores, self._incoming(batch), batch.declare(SIGNALS)
        cases, absorbed = np.zeros((2, len(batch)), np.uint64)
        rings: dict[int, _Ring] = {}
        names: dict[int, str] = {}
        at, met = 0, meetings(batch)
        while at < len(batch):
            room = stores.make_room()
            tables = keyed(stores.sites), stores.social(), stores.style()
            at, reason, count = loop.observe_rows(
                *tables, self.model[0], incoming, at, room, self._found, out
            )
            while met and met[-1][0] <= at:
                row, identifier = met.pop()
                note_meeting(Rings(stores, self.model, batch.rows[row]), batch, row, identifier)
            if reason == loop.VERDICT:
                self._apply_verdict(batch, at)
            elif reason == loop.RING:
                view, author = Rings(stores, self.model, batch.rows[at]), int(batch.rows["author"][at])
                absorbed[at] = view.update(self._found[:count].copy())
                cases[at], members = view.ring_of(author)
                if cases[at]:
                    self._describe_ring(view, members, batch.rows[at], out[at])
                    view.link_of(author)["lead"] = 0
                elif batch.is_post[at]:
                    cases[at], members = view.new_lead(author)
                    out[at]["link_style_lead"] = cases[at] != 0
                if cases[at]:
                    rings[at] = self._others(view, [key for key in members if key != author], names)
            at += reason != loop.NEEDS_ROOM

        def related(row: int, after: int) -> list[int]:
            numbers = sorted(rings[row].last_posts, reverse=True) if row in rings else []
            return [n for n in numbers if n > after and is_alive(batch.posts, n, batch.rows[row])]

        def accounts(row: int) -> list[str]:
            return rings[row].accounts if row in rings else []

        batch.evidence["ring"] = Evidence(cases, absorbed, related, accounts)

    def _incoming(self, batch: Batch) -> loop.Incoming:
        frame, rows = batch.frame, batch.rows
        is_own = rows["has_text"].copy()
        if (copied := batch.signals.get("dup_shared_letters")) is not None:
            is_own &= ~(copied > _BORROWED * frame["skeleton"].bin.size().to_numpy())
        if (quoted := batch.signals.get("article_quoted")) is not None:
            is_own &= ~(quoted > _BORROWED)
        flags = self._uses_style(rows["site_key"]) * loop.USES_STYLE + is_own * loop.OWN_TEXT
        if (is_vote := rows["type"] == VOTE).any():
            flags += (is_vote & (batch.column("value") > 0)) * loop.UPVOTE
        if (is_account := rows["type"] == ACCOUNT).any():
            for status, flag in (("banned", loop.BANNED), ("active", loop.REINSTATED)):
                flags += (is_account & frame["status"].eq_missing(status).to_numpy()) * flag
        created = times_of(frame["author_created"])
        site, author, name, text = map(
            from_column,
            (frame["site"], frame["author"], chosen_names(frame["author_name"]), content_of(frame)),
        )
        return loop.Incoming(
            rows, flags, created, site, author, name, text, load_table("characters"), self._tally
        )

    def _describe_ring(self, view: Rings, members: list[int], row: Record, out: Record) -> None:
        keys = [key for key in members if key != row["author"]]
        own, *slots = view.account_slots([int(row["author"]), *keys]).tolist()
        accounts = self.stores.accounts.records
        others = accounts[slots]
        out["link_ring_accounts"], out["link_ring_banned"] = len(others), others["is_banned"].sum()
        if row["target"]:
            is_here = others["targets"] == row["target"] >> np.uint64(32)
            out["link_ring_on_target"] = is_here.any(axis=1).sum()
        out["link_main_posts"] = others["posts"][others["number"] < accounts["number"][own]].max(initial=0)

    def _others(self, view: Rings, keys: list[int], names: dict[int, str]) -> _Ring:
        """`names` gathers the ids of accounts over the batch."""
        slots = view.account_slots(keys)
        for key, slot in zip(keys, slots.tolist(), strict=True):
            if key not in names:
                names[key] = self.stores.label(slot)[1]
        return _Ring([names[key] for key in keys], self.stores.accounts.records["last_post"][slots].tolist())

    def _apply_verdict(self, batch: Batch, at: int) -> None:
        subject, name, kind, verdict = (
            batch.frame[column][at] for column in ("subject_type", "subject_id", "kind", "verdict")
        )
        # Without a kind, a verdict on a post is about the post and not about who wrote it.
        if not (kind == "sockpuppet" or (not kind and subject in ("case", "account"))):
            return
        rings = Rings(self.stores, self.model, batch.rows[at])
        if subject == "case" and re.fullmatch("[0-9a-fA-F]{16}", name):
            rings.judge_case(int(name, 16), verdict == "dismiss")
        elif subject != "case" and verdict == "dismiss":
            rings.dismiss_account(int(batch.rows["ref_author"][at]))
