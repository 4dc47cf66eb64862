"""Groups linked accounts into rings, each of which is one case, and applies moderators' verdicts to them."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations, product

import numpy as np

from detector.arrays.hashing import combine
from detector.arrays.kernels import Array, Record, kernel
from detector.links.records import LINK, MOST_CANDIDATES, RING_SIZE, Keyed, discard, enter, pair_key
from detector.links.review import are_apart, review
from detector.links.stores import LinkStores, keyed
from detector.state.table import Table, peek

_CERTAIN = 0.9
"""A link this strong has two kinds of evidence, and needs no support from the rest of a ring."""
_SUPPORT = 0.03
"""Far above what strangers score, which is about one in the number of accounts."""
_LAPSED = 0.2
_SAMPLE = 4
_NOBODY = np.uint64(0)
_SALT = np.uint64(int.from_bytes(b"ring"))


@kernel
def slots_of(table: Keyed, keys: Array, row: Record, slots: Array) -> None:
    for at in range(len(keys)):
        slots[at] = peek(table.index, keys[at], row) if keys[at] else 0


@kernel
def _any_apart(apart: Keyed, first: Array, second: Array, row: Record) -> bool:
    found = False
    for one in first:
        for other in second:
            found |= are_apart(apart, one, other, row)
    return found


def _keys(accounts: list[int]) -> Array:
    return np.array(accounts, np.uint64)


class Rings:
    """The rings as one row sees them."""

    def __init__(self, stores: LinkStores, model: Array, row: Record) -> None:
        self._stores, self._model, self._row = stores, model, row

    def _slots(self, table: Table, keys: list[int]) -> Array:
        slots = np.zeros(len(keys), np.int64)
        slots_of(keyed(table), _keys(keys), self._row, slots)
        return slots

    def _get(self, table: Table, key: int) -> Record:
        """The key's record, or zeros that must not be written to."""
        return table.records[self._slots(table, [key])[0]]

    def _put(self, table: Table, key: int, owner: int = 0) -> Record:
        table.reserve(1)
        return table.records[enter(keyed(table), np.uint64(key), self._row, np.uint64(owner))]

    def link_of(self, author: int) -> Record:
        return self._get(self._stores.links, author)

    def members(self, case: int) -> list[int]:
        """The accounts of a ring that are still remembered, the earliest first."""
        listed = [key for key in self._get(self._stores.rings, case)["members"].tolist() if key]
        rings = self._stores.links.records["ring"][self._slots(self._stores.links, listed)].tolist()
        slots = self.account_slots(listed).tolist()
        return [key for key, ring, slot in zip(listed, rings, slots, strict=True) if ring == case and slot]

    def account_slots(self, authors: list[int]) -> Array:
        return self._slots(self._stores.accounts, authors)

    def ring_of(self, author: int) -> tuple[int, list[int]]:
        """The account's ring and all its members, or 0 and the account alone."""
        case = int(self.link_of(author)["ring"])
        if case and (survivor := self._survivor(case)) != case:
            self.link_of(author)["ring"] = case = survivor
        members = self.members(case) if case else []
        members += [] if author in members else [author]
        return (case, members) if len(members) > 1 else (0, members)

    def _survivor(self, case: int) -> int:
        for _ in range(RING_SIZE):
            if not (merged_into := int(self._get(self._stores.rings, case)["merged_into"])):
                break
            case = merged_into
        return case

    def _set_members(self, case: int, members: list[int]) -> None:
        """A full ring lists its first and its latest members. Those in between still belong to it."""
        listed = (
            members if len(members) <= RING_SIZE else members[: RING_SIZE // 2] + members[-RING_SIZE // 2 :]
        )
        self._put(self._stores.rings, case)["members"] = listed + [0] * (RING_SIZE - len(listed))
        for member in members:
            if self.link_of(member)["ring"] != case:
                self._put(self._stores.links, member, member)["ring"] = case

    def _scores(self, author: int, others: list[int]) -> list[float]:
        stores, found = self._stores, np.zeros(MOST_CANDIDATES, LINK)
        style, site = stores.style(), self._get(stores.sites, int(self._row["site_key"]))
        style.scratch["candidates"][0, : len(others)] = others
        style.scratch["candidate_count"] = len(others)
        slot = int(self.account_slots([author])[0])
        count = review(stores.social(), style, self._model[0], site, slot, self._row, found, np.False_)
        return found["score"][:count].tolist()  # type: ignore[no-any-return]

    def _is_supported(self, author: int, other: int, ours: list[int], theirs: list[int]) -> bool:
        """Whether half of the other pairs between two groups look alike too."""
        scores = []
        for member in ours[-_SAMPLE:]:
            scores += self._scores(
                member, [key for key in theirs[-_SAMPLE:] if (member, key) != (author, other)]
            )
        return 2 * sum(score >= _SUPPORT for score in scores) >= len(scores)

    def update(self, links: Array) -> int:
        """Act on the strong links of the row's account. Returns the case that its ring absorbed, or 0."""
        author, absorbed = int(self._row["author"]), 0
        if (own := self.link_of(author))["ring"] and own["score"] < _LAPSED:
            own["ring"] = 0
        for link in links[np.argsort(-links["score"], kind="stable")]:
            other = int(link["other"])
            if (ring := self.link_of(author)["ring"]) and ring == self.link_of(other)["ring"]:
                continue
            (case, ours), (their_case, theirs) = self.ring_of(author), self.ring_of(other)
            if (case and their_case and (absorbed or case == their_case)) or _any_apart(
                keyed(self._stores.apart), _keys(ours), _keys(theirs), self._row
            ):
                continue
            if link["score"] < _CERTAIN and not self._is_supported(author, other, ours, theirs):
                continue
            if len(ours) > len(theirs):
                case, their_case, ours, theirs = their_case, case, theirs, ours
            survivor = their_case or int(combine(self._row["key"], _SALT))
            self._set_members(survivor, theirs + ours)
            if case:
                absorbed, old = case, self._put(self._stores.rings, case)
                old["merged_into"], old["members"] = survivor, 0
        return absorbed

    def new_lead(self, author: int) -> tuple[int, list[int]]:
        """The case and accounts of a likeness in style that has not been reported yet, or 0 and none."""
        link = self.link_of(author)
        pair, is_lead = [int(link["other"]), author], link["lead"]
        case = int(combine(np.uint64(pair_key(*_keys(pair))), _SALT))
        if is_lead:
            link["lead"] = 0
        if (
            not is_lead
            or self._get(self._stores.rings, case)["is_lead"]
            or not self.account_slots(pair).all()
        ):
            return 0, []
        self.note_case(case, pair)
        return case, pair

    def _noted(self, case: int) -> list[int]:
        record = self._get(self._stores.rings, case)
        return [key for key in record["members"].tolist() if key] if record["is_lead"] else []

    def note_case(self, case: int, accounts: list[int]) -> None:
        """Add to the accounts of a case that is no ring, so that a verdict on it can reach them."""
        listed = list(dict.fromkeys(self._noted(case) + accounts))[:RING_SIZE]
        record = self._put(self._stores.rings, case)
        record["members"], record["is_lead"] = listed + [0] * (RING_SIZE - len(listed)), True

    def _apart_slots(self, pairs: Iterable[tuple[int, int]]) -> Array:
        slots = self._slots(self._stores.apart, [int(pair_key(*_keys(list(pair)))) for pair in pairs])
        return slots[slots > 0]

    def count_apart(self, author: int, others: list[int]) -> int:
        return len(self._apart_slots(product([author], others)))

    def _separate(self, pairs: list[tuple[int, int]]) -> None:
        for first, second in pairs:
            key = int(pair_key(np.uint64(first), np.uint64(second)))
            self._put(self._stores.apart, key)["accounts"] = sorted((first, second))
        for author, other in pairs + [(second, first) for first, second in pairs]:
            if (link := self.link_of(author))["other"] == other:
                mates = [key for key in self.ring_of(author)[1] if key not in (author, other)]
                link["other"] = mates[0] if mates else 0
                self._stores.unsettle(self._slots(self._stores.links, [author]))

    def dismiss_account(self, author: int) -> None:
        """The account is a different person from all that it is linked to."""
        others = [key for key in self.ring_of(author)[1] if key != author]
        if (link := self.link_of(author))["other"] or others:
            others += [int(link["other"])] if link["other"] and int(link["other"]) not in others else []
            link["ring"] = 0
            self._separate(list(product([author], others)))

    def judge_case(self, case: int, are_different: bool) -> None:
        """Separate all the accounts of a case, or take that back."""
        rings = self._stores.rings
        slot = self._slots(rings, [case])[0]
        if not slot or rings.index.nodes["site"][slot] != self._row["site"]:
            return
        accounts = self._noted(case := self._survivor(case))
        if not are_different:
            for slot in self._apart_slots(combinations(accounts, 2)).tolist():
                discard(keyed(self._stores.apart), slot)
            return
        # A ring that two of its accounts are in has been reported as part of this case.
        joined = Counter(self.ring_of(key)[0] for key in accounts)
        for ring in (case, *(ring for ring, count in joined.items() if ring and count > 1)):
            for member in self.members(ring):
                self.link_of(member)["ring"] = 0
                accounts += [] if member in accounts else [member]
        self._separate(list(combinations(accounts, 2)))
        self.note_case(case, accounts)


def erase_from_rings(stores: LinkStores, authors: Array) -> None:
    members, links = stores.rings.records["members"], stores.links.records
    members[np.isin(members, authors)] = 0
    orphans = np.flatnonzero(np.isin(links["other"], authors))
    stores.unsettle(orphans)
    ring_keys = stores.rings.index.nodes["key"]
    for slot in orphans.tolist():
        own, case = stores.links.index.nodes["key"][slot], links["ring"][slot]
        mates = members[ring_keys == case].ravel() if case else members[0]
        links["other"][slot] = next((key for key in mates if key and key != own), _NOBODY)
