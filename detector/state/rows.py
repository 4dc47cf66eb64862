"""The record that kernels read for each event, and the units of its times."""

import numpy as np
import polars as pl

from detector.arrays.kernels import Array, Record, kernel
from detector.events.schema import EVENT_TYPES

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
UNDATED = -(2**61)
FOREVER = 2**61

REVIEW, COMMENT, ARTICLE, ACCOUNT, VOTE, REPORT, EDIT, DELETE, ERASE, LABEL = range(len(EVENT_TYPES))

# Keys are hashes that include the site, and 0 where the event lacks the field. Posts are numbered from 1.
ROW = np.dtype(
    [
        ("time", "i8"),  # epoch milliseconds, or UNDATED
        ("clock", "i8"),  # the site's clock: it never goes back, and trails the newest few events
        ("site_start", "i8"),  # the site's first time
        ("site_key", "u8"),
        ("key", "u8"),
        ("author", "u8"),
        ("target", "u8"),  # for a comment, this is its article's `key`
        ("address", "u8"),
        ("device", "u8"),
        ("email", "u8"),
        ("post", "i8"),  # the number of the post that the row adds or retracts
        ("ref", "i8"),  # the stored post that it replies to, votes on, reports or labels
        ("ref_author", "u8"),  # that post's author, or the labelled account
        ("floor", "i8"),  # the oldest post number that the row can see
        ("head", "i8"),  # the number that the next post takes
        ("site", "i4"),  # the site's slot
        ("source", "i4"),  # the event's position in the batch as it came in
        ("rating", "f4"),  # NaN if there is none
        ("type", "u1"),  # never EDIT or DELETE: those rows take the type of what they change
        ("weight", "i1"),  # 1 adds a post or article, -1 retracts one, 0 is any other event
        ("edited", "?"),  # either half of an edit: a retraction, then the new version
        ("has_text", "?"),
        ("keeps_text", "?"),  # its skeleton is that of the version which the row before retracts
        ("warm", "?"),
    ],
    align=True,
)


def times_of(column: pl.Series) -> Array:
    """Epoch milliseconds, with `UNDATED` for null."""
    times: Array = np.maximum(column.to_numpy().view(np.int64), UNDATED)
    return times


def types_of(events: pl.DataFrame) -> Array:
    return events["type"].to_physical().to_numpy()


@kernel
def poster(post: Record) -> Record:
    """A key for who wrote a row or stored post. Guests whom nothing tells apart are one poster per target."""
    if post.author:
        return post.author
    if post.device:
        return post.device
    return post.address if post.address else post.target | np.uint64(1)


def posters(rows: Array) -> Array:
    keys = np.empty(len(rows), np.uint64)
    _fill_posters(rows, keys)
    return keys


@kernel
def _fill_posters(rows: Array, keys: Array) -> None:
    for at in range(len(rows)):
        keys[at] = poster(rows[at])
