"""The engine for use inside another program."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from detector.alerts.alert import Alert
from detector.engine import Engine
from detector.events.decode import Decoder
from detector.events.jsonrecord import parse_json
from detector.events.rejects import Refusal, Reject
from detector.events.wire import Parsed, parsed
from detector.rules.load import load_rules
from detector.scoring.folder import read_model
from detector.state.limits import Limits


def _plain(value: object) -> object:
    """The values that data frames put in their rows."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a value of type {type(value).__name__} has no JSON form")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


@dataclass(frozen=True)
class Result:
    alerts: list[Alert]
    scores: pl.DataFrame
    """A row for each review and comment: its fields, every signal and the three scores."""
    rejects: list[Reject]
    """The events that could not be read, each with its index and cause. The others were judged."""


class Detector:
    """Judges events in the order in which they are given. Use one from one thread at a time."""

    def __init__(
        self,
        *,
        rules: str | Path | None = None,
        model: str | Path | None = None,
        limits: Limits | None = None,
    ) -> None:
        """`rules` and `model` are folders."""
        self._decoder = Decoder(secrets.token_bytes(32))
        folders = [Path(folder) if folder else None for folder in (rules, model)]
        self._engine = Engine(load_rules(folders[0]), limits, read_model(folders[1]))

    def process(self, events: Iterable[Mapping[str, Any] | bytes]) -> Result:
        """Judge events, each a dict or the bytes of a JSON object. Larger batches cost less per event."""
        decoded = self._decoder.convert([self._parsed(event) for event in events])
        outcome = self._engine.process(decoded.events)
        return Result(outcome.alerts, outcome.scores, decoded.rejects)

    def _parsed(self, event: Mapping[str, Any] | bytes) -> Parsed:
        # Through JSON, so that a dict meets the same limits and conversions as a record on the topic.
        try:
            record = event if isinstance(event, bytes) else _ENCODER.encode(event)
        except (TypeError, ValueError, RecursionError) as error:
            return Refusal("malformed", str(error))
        return parsed(parse_json, record)

    def tick(self, now: datetime) -> list[Alert]:
        """The follow-ups due by `now` on sites with no event since the last tick. For live streams."""
        return self._engine.tick(int(now.timestamp() * 1000)).alerts

    def finish(self) -> list[Alert]:
        """The follow-up alerts that cooldowns still hold. Call it when the input ends."""
        return self._engine.finish().alerts
