"""The first stateful step: turns described events into a `Batch`, and keeps the posts and the clocks."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from detector.arrays.hashing import keys_of, pair_keys
from detector.arrays.kernels import Array
from detector.arrays.ragged import from_column
from detector.events.schema import EventType
from detector.signals.batch import Batch
from detector.state import admission
from detector.state.limits import Limits
from detector.state.posts import Posts, PostView, stored_names
from detector.state.rows import COMMENT, DAY, DELETE, EDIT, ERASE, FOREVER, ROW, UNDATED, times_of, types_of
from detector.state.sites import SITE
from detector.state.store import Versioned
from detector.state.table import Table

_LONGEST_NAMES = 3 * 4096
_RETRACTIONS_PER_BATCH = 8192
_KEYED_COLUMNS = ("author", "target", "device", "email")
_SUBJECT_IS_POST = pl.col("subject_type").is_in(["review", "comment"])
# What an event points at: a comment its parent, a label its subject, the other types their `ref`.
_REFERENCES = (
    pl.when(pl.col("type") == "comment")
    .then("parent")
    .when(pl.col("type") == "label")
    .then(pl.when(_SUBJECT_IS_POST).then("subject_id"))
    .when(~pl.col("type").is_in(["review", "article"]))
    .then("ref")
    .alias("ref"),
    pl.when(pl.col("type") == "comment")
    .then("type")
    .when(_SUBJECT_IS_POST)
    .then(pl.col("subject_type").cast(EventType, strict=False))
    .otherwise("ref_type")
    .to_physical()
    .fill_null(admission.UNKNOWN_TYPE)
    .alias("ref_type"),
    pl.when(pl.col("subject_type") == "account").then("subject_id").alias("account"),
)


class Ledger(Versioned):
    name, version = "ledger", 1

    def __init__(self, limits: Limits) -> None:
        self.sites = Table(SITE, limits.sites)
        # One event can touch its own id and three others, and none of them may push another out.
        self.ids = Table(admission.SEEN, max(limits.event_ids, 8), limits.event_id_days * DAY)
        self.erasures = Table(admission.ERASURE, limits.accounts, limits.idle_days * DAY)
        self.posts = Posts(limits)

    def clocks(self) -> Array:
        """Each site slot's clock."""
        sites = self.sites.records
        return np.where(sites["dated"] > 0, sites["clock"], UNDATED)

    def admit(self, events: pl.DataFrame) -> Batch:
        incoming = _incoming(events)
        count, edits = len(events), int(np.count_nonzero(incoming.rows["type"] == EDIT))
        new_bytes = sum(len(column.values) for column in incoming[3:])
        # An edit replaces a stored post, and may leave a stand-in, which its post replaces in turn.
        replaced = 2 * edits + admission.count_stand_ins(self.ids.index, self.ids.records, incoming.rows)
        posts = self.posts.view(
            count, new_bytes + replaced * admission.LONGEST_SKELETON + edits * _LONGEST_NAMES
        )
        self.sites.reserve(count)
        self.ids.reserve(count + 3 * int(np.count_nonzero(incoming.refs)))
        self.erasures.reserve(count)
        tables = (self.sites, self.ids, self.erasures)
        registers = admission.Registers(*(part for table in tables for part in (table.index, table.records)))  # type: ignore[arg-type]
        rows = np.zeros(count + replaced + 1, ROW)
        rows = rows[: admission.admit_all(registers, posts, incoming, rows)]
        if len(rows) != count or replaced:
            events = events[rows["source"]]
        return _batch(events, rows, posts)

    def retractions(self, erasures: Batch) -> Iterator[Batch]:
        """Batches that retract every stored post of the accounts that these events erase."""
        authors, first = np.unique(erasures.rows["author"], return_index=True)
        posts = self.posts.view()
        records = posts.records
        places = np.flatnonzero(np.isin(records["author"], authors) & (records["died"] == FOREVER))
        causes = first[np.searchsorted(authors, records["author"][places])]
        order = np.argsort(causes, kind="stable")
        for start in range(0, len(order), _RETRACTIONS_PER_BATCH):
            part = order[start : start + _RETRACTIONS_PER_BATCH]
            rows, view = erasures.rows[causes[part]], self.posts.view()
            admission.retract_all(view, posts.base + places[part], rows)
            yield _batch(erasures.frame.drop("edited")[causes[part]], rows, view)

    def settle(self, batch: Batch) -> None:
        self.posts.settle(batch.posts, batch.rows["post"][batch.weights < 0])


def _incoming(events: pl.DataFrame) -> admission.Incoming:
    rows = np.zeros(len(events), ROW)
    rows["site_key"] = sites = keys_of(events["site"])
    for field, column in (("key", "id"), ("address", "ip"), *((name, name) for name in _KEYED_COLUMNS)):
        rows[field] = keys_of(events[column], sites)
    rows["type"] = types_of(events)
    rows["time"] = times_of(events["ts"])
    rows["rating"], rows["warm"] = events["rating"].to_numpy(), events["warm"].to_numpy()
    rows["has_text"] = not events["text"].has_nulls() or events["text"].is_not_null().to_numpy()
    rows["source"] = np.arange(len(events))

    refs, ref_types, ids = np.zeros_like(sites), np.zeros(len(events), np.uint8), events["id"]
    if rows["type"].max() > COMMENT or events["parent"].null_count() < len(events):
        references = events.select(_REFERENCES)
        refs, ref_types = (
            keys_of(references["ref"], sites),
            references["ref_type"].to_numpy().astype(np.uint8),
        )
        rows["ref_author"] = keys_of(references["account"], sites)
    if (is_edit := rows["type"] == EDIT).any():
        # Successive edits may share an id, so only the same change at the same time is a repeat.
        change = keys_of(events["text"], keys_of(events["title"], refs) + refs) + rows["time"].astype(
            np.uint64
        )
        change += np.nan_to_num(rows["rating"] * 100).astype(np.uint64)
        rows["key"] = np.where(is_edit, pair_keys(rows["key"], change | np.uint64(1)), rows["key"])
        ids = events["ref"].zip_with(pl.Series(is_edit), ids)
    if (removes := (rows["type"] == DELETE) | (rows["type"] == ERASE)).any():
        # Their ids tend to be those of what they remove, which need not be unique. None may be lost to that.
        what = np.where(
            rows["type"] == DELETE, refs + ref_types, rows["author"] + rows["time"].astype(np.uint64)
        )
        rows["key"] = np.where(removes, pair_keys(rows["key"], what), rows["key"])
    texts = map(from_column, (events["skeleton"], ids, events["author"], events["target"]))
    return admission.Incoming(rows, refs, ref_types, *texts)


def _batch(events: pl.DataFrame, rows: Array, posts: PostView) -> Batch:
    """Rows that change a post take that post's type, id, author and target."""
    changes = np.flatnonzero(rows["edited"] | (rows["weight"] < 0))
    if len(changes):
        stored = [
            stored_names(posts, number)
            if number
            else ("article", events["ref"][at], events["author"][at], None)
            for at, number in zip(changes.tolist(), rows["post"][changes].tolist(), strict=True)
        ]
        columns = zip(("type", "id", "author", "target"), zip(*stored, strict=True), strict=True)
        events = events.with_columns(
            *(
                events[name]
                .clone()
                .cast(pl.String)
                .scatter(changes, pl.Series(values, dtype=pl.String))
                .cast(events[name].dtype)
                for name, values in columns
            ),
            pl.Series("rating", rows["rating"], nan_to_null=True),
        )
    return Batch(events.hstack([pl.Series("edited", rows["edited"])]), rows, posts)
