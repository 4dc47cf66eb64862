"""Reads the records of one input topic as described events."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from detector.events.rejects import Reject
from detector.events.topics import RegistryUnavailable, decoder_for
from detector.stream.batches import Unread
from detector.stream.faults import FAILURES, explain
from detector.stream.log import describe_rows
from detector.stream.merge import NO_ROWS, joined
from detector.stream.metrics import WorkerMetrics
from detector.stream.settings import Settings

ENOUGH_REJECTS = 100
RECENT_RECORDS = 1000


class Input:
    def __init__(self, settings: Settings, metrics: WorkerMetrics, topic: str, hash_key: bytes) -> None:
        self.paused = False
        self._metrics = metrics
        self._decoder = decoder_for(settings.input_topics[topic], hash_key)
        self._warm_until = settings.warm_until
        self._max_share = settings.max_rejected_share
        self._records = self._rejects = 0.0

    def read(self, records: Sequence[Any], sources: dict[int, int]) -> tuple[pl.DataFrame, list[Reject]]:
        """`sources` has the key of each partition. May block, and raise RegistryUnavailable."""
        try:
            return self._read(records, sources)
        except RegistryUnavailable:
            raise
        except FAILURES as error:
            if len(records) == 1:
                return NO_ROWS, [Reject(0, "internal_error", explain(error))]
        half = len(records) // 2
        (first, rejects), (second, more) = (
            self.read(one, sources) for one in (records[:half], records[half:])
        )
        rejects += [reject._replace(index=half + reject.index) for reject in more]
        return joined(first, second), rejects

    def is_mostly_rejected(self, records: int, rejects: int) -> bool:
        """Count a batch, and tell whether the latest records point to a wrong mapping."""
        kept = min(1, max(RECENT_RECORDS - records, 0) / max(self._records, 1))
        self._records, self._rejects = self._records * kept + records, self._rejects * kept + rejects
        return self._rejects >= ENOUGH_REJECTS and self._rejects > self._max_share * self._records

    def _read(self, records: Sequence[Any], sources: dict[int, int]) -> tuple[pl.DataFrame, list[Reject]]:
        began, now = time.monotonic(), time.time_ns() // 1_000_000
        # A producer's wrong clock must not move the detector's.
        times = [stamp if 0 < (stamp := record.timestamp) < now else now for record in records]
        values, keys = [record.value for record in records], [record.key for record in records]
        unread = [Reject(at, "too_large", one.why) for at, one in enumerate(values) if type(one) is Unread]
        for reject in unread:
            values[reject.index] = None
        events, kept, rejects = self._decoder.decode(values, times, keys, [one.headers for one in records])
        rejects = sorted(({one.index: one for one in rejects + unread}).values())
        self._metrics.took("decode", began)
        if not events.height:
            return NO_ROWS, rejects
        began = time.monotonic()
        if self._warm_until:
            events = events.with_columns(pl.col("warm") | (pl.col("ts") < self._warm_until).fill_null(False))
        origins = {
            "source": [sources[record.partition] for record in records],
            "source_offset": [record.offset for record in records],
            "source_time": times,
        }
        rows = describe_rows(events, [pl.Series(name, np.array(one)[kept]) for name, one in origins.items()])
        self._metrics.took("describe", began)
        return rows, rejects
