"""Labelled posts, with their signals as the engine had them when each post arrived."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.errors import UserError
from detector.events.rejects import shown
from detector.scoring.labels import Labels
from detector.scoring.model import SCORE_OF_TYPE, Unit

_POST = ("site", "type", "id")


@dataclass(frozen=True)
class Examples:
    """The labelled posts of one type, in the order of the stream. A unit is what one label is about."""

    score: str
    unit: Unit
    posts: pl.DataFrame

    @cached_property
    def positive(self) -> Array:
        return self.posts["positive"].to_numpy()

    @cached_property
    def accounts(self) -> Array:
        """A number for each post's account. Each guest post has its own."""
        return self.numbered("author")

    @cached_property
    def units(self) -> Array:
        return self.accounts if self.unit == "account" else np.arange(len(self.posts))

    @cached_property
    def weights(self) -> Array:
        """They add up to 1 for each unit."""
        weights: Array = 1 / np.bincount(self.units)[self.units]
        return weights

    def numbered(self, column: str) -> Array:
        alone = pl.when(pl.col(column).is_null()).then(pl.int_range(pl.len()))
        keys = self.posts.select(pl.struct("site", column, alone=alone))
        return keys.to_series().rank("dense").to_numpy().astype(np.int64) - 1

    def counts(self) -> tuple[int, int]:
        """Confirmed and genuine units."""
        return round(self.weights[self.positive].sum()), round(self.weights[~self.positive].sum())

    def inputs(self, names: Sequence[str]) -> Array:
        return np.ascontiguousarray(self.posts.select(pl.col(names).cast(pl.Float32)).to_numpy().T)

    def subset(self, chosen: Array) -> Examples:
        return Examples(self.score, self.unit, self.posts.filter(chosen))

    def digest(self) -> str:
        ids = self.posts["id"].sort().str.join("\n").item()
        return hashlib.blake2b(ids.encode(), digest_size=8).hexdigest()


def _at_least(frames: Iterable[pl.DataFrame], fewest_rows: int) -> Iterator[pl.DataFrame]:
    held, rows = [], 0
    for frame in filter(len, frames):
        held.append(frame)
        if (rows := rows + len(frame)) >= fewest_rows:
            yield pl.concat(held)
            held, rows = [], 0
    if held:
        yield pl.concat(held)


def gather(scores: Iterable[pl.DataFrame], labels: Labels) -> tuple[list[Examples], int]:
    """The examples for each score from the engine's frames, and the number of labels that matched no post."""
    # A site's own fields may be named like the columns of the labels.
    table, parts = labels.table.rename({"line": "label_line"}), []
    for frame in _at_least(scores, len(table)):  # a join costs as much as the labels, however few the posts
        frame = frame.drop(set(table.columns) - set(labels.keys), strict=False)
        frame = frame.with_columns(pl.col("type").cast(pl.String))
        # Only the keys are joined, since a join would copy every signal.
        found = frame.select(labels.keys).join(table, labels.keys, "left", maintain_order="left")
        parts.append(frame.hstack(found.drop(labels.keys)).drop_nulls("label_line"))
    if not sum(map(len, parts)):
        raise UserError(f"no `{labels.keys[-1]}` in {labels.name} matches a review or comment in the events")
    posts = pl.concat(parts)
    unit: Unit = "post" if labels.of == "post" else "account"
    if unit == "post":
        posts = posts.filter(pl.struct(_POST).is_last_distinct())  # a verdict is on the last edit
    for column in ("site", "type") if unit == "post" else ("site",):
        if posts[column].n_unique() > 1 and len(
            twice := posts.filter(pl.col(column).n_unique().over("label_line") > 1)
        ):
            raise UserError(
                f"{labels.name}:{twice['label_line'][0]}: {shown(twice[labels.keys[-1]][0])} is in "
                f"more than one {column}; add a `{column}` column"
            )
    by_type = [Examples(score, unit, posts.filter(type=kind)) for kind, score in SCORE_OF_TYPE.items()]
    return [each for each in by_type if len(each.posts)], len(table) - posts["label_line"].n_unique()
