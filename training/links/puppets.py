"""Small sites with known sockpuppets, cut from real streams.

The strangers are real, with their real threads and times. So are the puppets' texts. Half of the owners keep
their own threads and times too. The others aim their further accounts at the first one's targets.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

import polars as pl

from detector.drill.plots import Event
from detector.events.schema import EVENT_SCHEMA, Time
from detector.state.rows import DAY, HOUR, MINUTE

_OWNER_SHARE = 0.3
"""Of the writers with several posts."""
_ACCOUNTS = 2, 2, 2, 3, 3, 4, 6
_NEXT_ACCOUNT, _NEXT_POST = 90 * DAY, 14 * DAY
"""An aimed account's longest waits. From a minute up, each order of magnitude is as likely as any other."""
_DAILY_DRIFT = 4 * HOUR
_PAGE_POSTS = 12
_REMARK_LETTERS = 60


class Shape(NamedTuple):
    posts: int
    periods: int
    """Separate stretches of the stream. With several, the site is busy at times and silent in between."""
    thinning: int
    """One writer in this many is kept, so strangers meet less often."""
    lasting_targets: bool
    """Threads are merged into pages that stay busy, as products and wiki pages do."""
    remarks: bool
    """Each text is cut down to a few words."""


def _periods(posts: pl.DataFrame, shape: Shape, random: Random) -> Iterator[pl.DataFrame]:
    posts = posts.filter(pl.col("text").is_null() | pl.struct("author", "text").is_first_distinct())
    writers = posts["author"].unique(maintain_order=True)
    kept = writers.sample(fraction=1 / shape.thinning, seed=random.getrandbits(32))
    posts = posts.filter(pl.col("author").is_in(kept.implode())).drop_nulls("ts").sort("ts", "id")
    stride, length = len(posts) // shape.periods, min(shape.posts, len(posts)) // shape.periods
    for period in range(shape.periods):
        part = posts.slice(period * stride + random.randint(0, stride - length), length)
        if shape.lasting_targets:
            page = pl.col("target").rank("dense") % (length // _PAGE_POSTS + 1)
            part = part.with_columns(target=pl.format("{}/{}", pl.lit(period), page))
        if shape.remarks:
            remark = pl.col("text").str.extract(rf"(?s)^(.{{1,{_REMARK_LETTERS}}})(?:\s|$)")
            part = part.with_columns(remark, title=pl.lit(None, pl.String))
        yield part.with_columns(pl.col("ts", "author_created").cast(pl.Int64), person="author")


def _deal(posts: list[Event], random: Random) -> list[list[Event]]:
    """One writer's posts as several accounts, which take turns or follow one another."""
    count = min(random.choice(_ACCOUNTS), len(posts))
    if random.random() < 0.5:
        posts = random.sample(posts, len(posts))
    cuts = [0, *sorted(random.sample(range(1, len(posts)), count - 1)), len(posts)]
    return [sorted(posts[start:end], key=lambda post: post["ts"]) for start, end in pairwise(cuts)]


def _aim(accounts: list[list[Event]], period: pl.DataFrame, random: Random) -> None:
    times = period["ts"]

    def after(time: int, longest: int) -> int:
        """Within the period, and at about the same time of day if days later."""
        wait = int(MINUTE * (min(longest, (times[-1] - times[0]) // 2 + DAY) / MINUTE) ** random.random())
        wait += int(random.gauss(0, _DAILY_DRIFT)) - wait % DAY if wait > DAY else 0
        return time + wait if time + wait <= times[-1] else time - wait

    focus, step = random.uniform(0.2, 1), DAY if (times % DAY == 0).all() else 1
    for earlier, account in pairwise(accounts):
        time = after(random.choice(earlier)["ts"], _NEXT_ACCOUNT)
        for post in account:
            passing = period["target"][min(times.search_sorted(time), len(period) - 1)]
            post["target"] = random.choice(accounts[0])["target"] if random.random() < focus else passing
            post["ts"], post["parent"] = time - time % step, None
            time = after(time, _NEXT_POST)


def _with_puppets(period: pl.DataFrame, number: int, random: Random) -> pl.DataFrame:
    writers: dict[str, list[Event]] = {}
    for post in (events := period.to_dicts()):
        writers.setdefault(post["author"], []).append(post)
    for name, own in writers.items():
        if len(own) > 1 and random.random() < _OWNER_SHARE:
            accounts = _deal(own, random)
            if random.random() < 0.5:
                _aim(accounts, period, random)
            for at, account in enumerate(accounts):
                for post in account:
                    post["author"] = f"{name}/{number}/{at}" if at else name
    return pl.DataFrame(events, period.schema)


def site_with_puppets(posts: pl.DataFrame, shape: Shape, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events of a site, and the `site, author, person` of each of its accounts."""
    random = Random(seed)
    site = pl.concat(
        _with_puppets(part, at, random) for at, part in enumerate(_periods(posts, shape, random))
    )
    site = site.sort("ts", maintain_order=True).with_columns(pl.col("ts", "author_created").cast(Time))
    persons = site.select("site", "author", "person").unique(maintain_order=True)
    return site.select(EVENT_SCHEMA.names()), persons


def sites_with_puppets(posts: pl.DataFrame, seed: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """A site of each shape."""
    has_threads = (posts["type"] == "comment").all() and not posts["target"].has_nulls()
    sizes = (700, 1, 1), (700, 8, 1), (700, 1, 10), (700, 8, 10), (5000, 1, 1), (5000, 8, 3)
    for at, (size, lasting) in enumerate(product(sizes, (False, True))):
        shape = Shape(*size, lasting and has_threads, remarks=(at // 2 + lasting + seed) % 2 == 0)
        yield site_with_puppets(posts, shape, 100 * seed + at)
