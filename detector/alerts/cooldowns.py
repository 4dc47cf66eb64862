"""Cooldowns gather accused posts and release them as follow-ups. They never drop one that still exists."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from detector.alerts.accusation import Accusation, Channel
from detector.alerts.writer import Writer
from detector.arrays.kernels import Array
from detector.rules.recent import pack, unpack
from detector.rules.sites import SiteRows
from detector.state.store import Dump, Store, Usage

FULL = 200
"""The most posts in one alert."""
Key = tuple[Channel, str, int]
"""The channel, what the cooldown is per, and the key of that case, author or target."""


class Cooldown(Struct, array_like=True):
    key: Key
    site_key: int
    case: int
    ends: int
    serial: int
    owner: int
    """The account whose erasure removes it, or 0."""
    held: dict[int, Accusation] = {}
    explained: list[str] = []
    """The rules for which a held post has its details."""


class Cooldowns(Store):
    def __init__(self, cap: int) -> None:
        self._cap, self._evicted = cap, 0
        self._restore([], 0, [])

    def _restore(self, cooldowns: list[Cooldown], serial: int, busy: list[int]) -> None:
        self._serial, self._busy = serial, set(busy)
        """`_busy` has the sites with an event since the last tick."""
        self._open: OrderedDict[Key, Cooldown] = OrderedDict()
        self._due: dict[int, list[tuple[int, int, Key]]] = {}
        """A heap for each site. It may still list cooldowns that have closed."""
        self._wakes: list[tuple[int, int, int, Key]] = []
        """A heap of those that end within the current batch, by row."""
        self._of_site: dict[int, int] = {}
        self._of_case: dict[tuple[int, int], dict[Key, None]] = {}
        self._holders: dict[int, list[Key]] = {}
        self._guests: dict[tuple[int, int], Counter[Key]] = {}
        """By site and case, how many posts wait in the cooldowns of other cases."""
        for cooldown in cooldowns:
            self._enter(cooldown)
            for post in cooldown.held.values():
                self._index(cooldown, post)

    def begin_batch(self, sites: SiteRows) -> None:
        if len(self._busy) > self._cap:  # nobody ticks
            self._busy &= self._due.keys()
        self._busy.update(sites.places)
        for site in sites.places.keys() & self._due.keys():
            due = self._due[site]
            while due and (row := sites.first_at(site, due[0][0])) is not None:
                heapq.heappush(self._wakes, (row, *heapq.heappop(due)))

    def advance(self, row: int, writer: Writer) -> None:
        """End those whose time the site clocks have passed by this row."""
        while self._wakes and self._wakes[0][0] <= row:
            _, _, serial, key = heapq.heappop(self._wakes)
            if (cooldown := self._open.get(key)) and cooldown.serial == serial:
                self.close(cooldown, writer)

    def running(self, key: Key, time: int, writer: Writer) -> Cooldown | None:
        cooldown = self._open.get(key)
        if cooldown and time >= cooldown.ends:
            self.close(cooldown, writer)
            return None
        return cooldown

    def start(self, key: Key, site_key: int, case: int, ends: int, owner: int, sites: SiteRows) -> Cooldown:
        self._serial += 1
        cooldown = Cooldown(key, site_key, case, ends, self._serial, owner)
        self._enter(cooldown)
        if (row := sites.first_at(site_key, ends)) is not None:
            heapq.heappush(self._wakes, (row, ends, cooldown.serial, key))
        return cooldown

    def _enter(self, cooldown: Cooldown) -> None:
        site = cooldown.site_key
        self._open[cooldown.key] = cooldown
        self._of_case.setdefault((site, cooldown.case), {})[cooldown.key] = None
        self._of_site[site] = self._of_site.get(site, 0) + 1
        due = self._due.setdefault(site, [])
        heapq.heappush(due, (cooldown.ends, cooldown.serial, cooldown.key))
        if len(due) > 2 * self._of_site[site] + 64:
            due[:] = sorted(
                each for each in due if each[2] in self._open and self._open[each[2]].serial == each[1]
            )

    def hold(self, cooldown: Cooldown, posts: Iterable[Accusation], writer: Writer) -> None:
        for post in posts:
            if post.number not in cooldown.held:
                cooldown.held[post.number] = post
                self._index(cooldown, post)
                if len(cooldown.held) >= FULL:
                    self._release(cooldown, writer)

    def _index(self, cooldown: Cooldown, post: Accusation) -> None:
        self._holders.setdefault(post.number, []).append(cooldown.key)
        if post.case != cooldown.case:
            if (case := (cooldown.site_key, post.case)) not in self._guests:
                self._guests[case] = Counter()
            self._guests[case][cooldown.key] += 1

    def trim(self, writer: Writer) -> None:
        """Close the oldest while there are too many cooldowns or held posts."""
        while len(self._open) > self._cap or len(self._holders) > self._cap:
            self.close(next(iter(self._open.values())), writer)
            self._evicted += 1

    def _release(self, cooldown: Cooldown, writer: Writer) -> None:
        if cooldown.held:
            writer.follow_up(cooldown.key[0], cooldown.case, list(cooldown.held.values()))
            self._drop(cooldown, list(cooldown.held))

    def _drop(self, cooldown: Cooldown, numbers: list[int]) -> None:
        for number in numbers:
            post = cooldown.held.pop(number)
            if post.detail:
                cooldown.explained = []
            if post.case != cooldown.case:
                hosts = self._guests[cooldown.site_key, post.case]
                hosts[cooldown.key] -= 1
                if not hosts[cooldown.key]:
                    del hosts[cooldown.key]
                if not hosts:
                    del self._guests[cooldown.site_key, post.case]
            self._holders[number].remove(cooldown.key)
            if not self._holders[number]:
                del self._holders[number]

    def close(self, cooldown: Cooldown, writer: Writer) -> None:
        self._release(cooldown, writer)
        self._leave(cooldown)

    def _leave(self, cooldown: Cooldown) -> None:
        site, case = cooldown.site_key, (cooldown.site_key, cooldown.case)
        del self._open[cooldown.key], self._of_case[case][cooldown.key]
        if not self._of_case[case]:
            del self._of_case[case]
        self._of_site[site] -= 1
        if not self._of_site[site]:
            del self._of_site[site], self._due[site]

    def close_case(self, site_key: int, case: int, writer: Writer) -> None:
        for key in list(self._of_case.get((site_key, case), ())):
            self.close(self._open[key], writer)

    def dismiss_case(self, site_key: int, case: int, kind: str | None, writer: Writer) -> None:
        """Drop the case's held posts. Those of other cases that waited with them come out under their own."""
        keys = {*self._of_case.get((site_key, case), ()), *self._guests.get((site_key, case), ())}
        for cooldown in sorted((self._open[key] for key in keys), key=lambda each: each.serial):
            if kind in (None, cooldown.key[0].kind):
                self._drop(cooldown, [number for number, post in cooldown.held.items() if post.case == case])
                if cooldown.case == case:
                    if others := list(cooldown.held.values()):
                        writer.follow_up(cooldown.key[0], others[0].case, others)
                        self._drop(cooldown, list(cooldown.held))
                    self._leave(cooldown)

    def dismiss_account(self, author: int, kind: str | None) -> None:
        """What waits against the account itself goes. Its posts stay accused where they are the subject."""
        for cooldown in self._open.values():
            if cooldown.held and kind in (None, cooldown.key[0].kind):
                about_it = (post for post in cooldown.held.values() if post.subject == "account")
                self._forget(cooldown, about_it, {author})

    def _forget(self, cooldown: Cooldown, posts: Iterable[Accusation], authors: set[int]) -> None:
        self._drop(cooldown, [post.number for post in posts if post.author_key in authors])
        for detail in filter(None, (post.detail for post in cooldown.held.values())):
            detail.accounts = {name: key for name, key in detail.accounts.items() if key not in authors}

    def drop_post(self, number: int, kind: str | None = None) -> None:
        for key in list(self._holders.get(number, ())):
            if kind in (None, key[0].kind):
                self._drop(self._open[key], [number])

    def tick(self, now: int, writer: Writer) -> None:
        ended = []
        for site in self._due.keys() - self._busy:
            due = self._due[site]
            while due and due[0][0] <= now:
                ended.append(heapq.heappop(due))
        self._busy.clear()
        self._wakes = [(0, *each) for each in sorted(ended)]
        self.advance(0, writer)

    def finish(self, writer: Writer) -> None:
        for cooldown in list(self._open.values()):
            self.close(cooldown, writer)

    def erase(self, authors: Array) -> None:
        erased = set(authors.tolist())
        for cooldown in list(self._open.values()):
            self._forget(cooldown, cooldown.held.values(), erased)
            if cooldown.owner in erased and not cooldown.held:
                self._leave(cooldown)

    def own_arrays(self) -> Dump:
        busy = sorted(self._busy & self._due.keys())
        return {"state": pack((list(self._open.values()), self._serial, busy))}

    def load(self, dump: Dump) -> None:
        self._restore(*unpack(dump["state"], tuple[list[Cooldown], int, list[int]]))

    def usage(self) -> Iterator[Usage]:
        yield Usage("", len(self._open), self._cap, 900 * len(self._open), self._evicted)
        yield Usage("held", len(self._holders), self._cap, 600 * len(self._holders), 0)
