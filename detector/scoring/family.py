"""The last family: it turns the signals of all others into the `fake_review` and `troll` scores."""

import zlib
from collections.abc import Mapping

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.catalog import Signal
from detector.events.schema import EVENT_TYPES
from detector.scoring.accounts import AccountWording
from detector.scoring.folder import shipped_files
from detector.scoring.model import ACCOUNT_WORDING, POST_WORDING, SCORE_OF_TYPE, Model, file_name
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.rows import DAY
from detector.state.store import Store
from detector.text.content import content_of

HEAVIEST = 3
EXPLAINED_FROM = 0.25
_LIGHTEST = 0.15
"""Of the heaviest input's weight: anything lighter is not worth a moderator's time."""

SIGNALS = (
    *(
        signal
        for kind, score in SCORE_OF_TYPE.items()
        for signal in (
            Signal(
                score,
                "number",
                f"The model's probability, 0 to 1. Null unless the post is a {kind}.",
                f"the {score.replace('_', ' ')} model gives {{value:.2f}}",
            ),
            Signal(
                f"{score}_threshold",
                "number",
                f"The `{score}` score from which the site's own model alerts. Null for the shipped model.",
                "the model alerts from {value:.2f}",
            ),
        )
    ),
    Signal(
        POST_WORDING,
        "number",
        "Above 0 if the wording is more like that of the site's confirmed posts than of its genuine ones; "
        "mostly from -2 to 2. Null without a trained wording model.",
        "its wording resembles posts that this site has confirmed ({value:+.1f}; 0 is neutral)",
    ),
    Signal(
        ACCOUNT_WORDING,
        "number",
        "The mean `text_wording` of the account's posts, with this one, drawn towards 0 while they are few. "
        "Null without a model trained on account labels.",
        "the account writes like accounts that this site has confirmed ({value:+.1f}; 0 is neutral)",
    ),
)


class _Scorer(Store):
    def __init__(self, kind: str, limits: Limits) -> None:
        self.type, self.score = EVENT_TYPES.index(kind), SCORE_OF_TYPE[kind]
        self.accounts = AccountWording(limits.accounts, limits.idle_days * DAY)
        self.use(*self.read({}))

    def read(self, files: Mapping[str, bytes]) -> tuple[Model, int]:
        data = files.get(file_name(self.score), shipped_files()[file_name(self.score)])
        return Model.from_bytes(self.score, data), zlib.crc32(data)

    def use(self, model: Model, checksum: int) -> None:
        self._model, self._checksum, self._names = model, checksum, pl.Series([*model.header.inputs, None])

    def observe(self, batch: Batch, out: Array) -> None:
        places = np.flatnonzero(batch.is_post & (batch.rows["type"] == self.type))
        if not len(places):
            return
        model, header = self._model, self._model.header
        if model.wording:
            margins = out[POST_WORDING][places] = model.wording.margins(
                content_of(batch.frame).gather(places)
            )
            if ACCOUNT_WORDING in header.inputs:
                rows = batch.rows[places]
                out[ACCOUNT_WORDING][places] = self.accounts.add(
                    rows["author"], rows, margins, self._checksum
                )
        inputs = np.stack([_input(batch, name)[places] for name in header.inputs])
        scores = out[self.score][places] = model.probabilities(inputs)
        out[f"{self.score}_threshold"][places] = header.threshold or np.nan
        explained = scores >= np.float32(min(header.threshold or 1, EXPLAINED_FROM))
        if explained.any():
            batch.frame = batch.frame.hstack(
                [self._heaviest(len(batch), places[explained], inputs[:, explained])]
            )

    def _heaviest(self, length: int, places: Array, inputs: Array) -> pl.Series:
        """For each row, the names of the inputs that raised its score most. A null has nothing to show."""
        moves = np.where(np.isnan(inputs), 0, self._model.contributions(inputs)).T
        order = np.argsort(-moves, axis=1, kind="stable")[:, :HEAVIEST]
        names = np.full((length, order.shape[1]), len(inputs))
        moves = np.take_along_axis(moves, order, 1)
        names[places] = np.where(moves > _LIGHTEST * np.maximum(moves[:, :1], 0), order, len(inputs))
        return self._names.gather(names.ravel()).reshape(names.shape).alias(f"{self.score}_signals")


def _input(batch: Batch, name: str) -> Array:
    """An input that this release does not have is null, like any other missing one."""
    if name in batch.signals:
        return batch.signals[name]
    column = batch.frame.get_column(name, default=None)
    if column is not None and (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return batch.column(name)
    return np.full(len(batch), np.nan, np.float32)


class Scores(Family):
    name, version, signals = "scores", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.reviews, self.comments = _Scorer("review", limits), _Scorer("comment", limits)

    def use_model(self, files: Mapping[str, bytes]) -> None:
        reviews, comments = self.reviews.read(files), self.comments.read(files)
        self.reviews.use(*reviews)
        self.comments.use(*comments)

    def observe(self, batch: Batch) -> None:
        out = batch.declare(SIGNALS)
        self.reviews.observe(batch, out)
        self.comments.observe(batch, out)
