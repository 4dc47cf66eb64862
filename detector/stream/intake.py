"""The input partitions that one worker reads: described, merged by time, and how far each is done."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from detector.events.topics import RegistryUnavailable
from detector.stream.dead_letters import RESENT_HEADER, Letter, dead_letter
from detector.stream.inputs import Input
from detector.stream.log import source_key
from detector.stream.merge import Merge
from detector.stream.metrics import WorkerMetrics
from detector.stream.settings import Settings
from detector.stream.topics import find_topics

LOW_ROWS = 1000
"""A partition is fetched again once fewer of its rows than this are waiting to be merged."""
PATIENCE_SECONDS = 15
"""How long the merge waits for a partition that has more, but whose broker does not answer."""
logger = logging.getLogger(__name__)


class Intake:
    """Lasts for one assignment. What it holds when that ends is read again from the committed offsets."""

    def __init__(
        self, settings: Settings, metrics: WorkerMetrics, inputs: dict[str, Input], places: set[Any]
    ) -> None:
        self.places = places
        self.is_behind = True
        """Whether rows that had arrived by the last `take` have yet to be handed out."""
        self.topic_ids: dict[str, str] = {}
        self._settings, self._metrics, self._inputs = settings, metrics, inputs
        self._sources: dict[Any, int] = {}
        self._merge = Merge()
        self._undecoded: defaultdict[str, list[Any]] = defaultdict(list)
        self._retry_at: dict[str, float] = {}
        self._positions: dict[Any, int] = {}
        self._lags: dict[Any, int] = {}
        self._awaited_since: dict[Any, float] = {}

    @property
    def has_due(self) -> bool:
        """Whether `take` has rows to return without any new records."""
        return self._merge.has_due

    @property
    def caught_up(self) -> bool:
        """Apart from what arrived during the last batch, and from topics that cannot be read now."""
        return not self.has_due and all(
            self._lags.get(place, LOW_ROWS) < LOW_ROWS for place in self.flowing()
        )

    def wanted(self) -> list[Any]:
        waiting = self._merge.waiting()
        return [one for one in self.flowing() if waiting.get(self._sources.get(one, 0), (0,))[0] < LOW_ROWS]

    async def read(self, consumer: Any, fetched: dict[Any, list[Any]]) -> list[Letter]:
        """Take in what has just been fetched, and return its dead letters."""
        for place in self.places:
            if (end := consumer.last_stable_offset(place)) is not None:
                self._positions[place] = await consumer.position(place)
                self._lags[place] = max(end - self._positions[place], 0)
        for place, records in fetched.items():
            self._undecoded[place.topic] += records
        if not self._sources:
            await self._identify()
        letters = []
        for topic in list(self._undecoded):
            if not self._inputs[topic].paused and time.monotonic() >= self._retry_at.get(topic, 0):
                letters += await self._decode(topic)
        for topic in self._inputs:
            lag = sum(lag for place, lag in self._lags.items() if place.topic == topic)
            self._metrics.input_lag.labels(topic).set(lag + len(self._undecoded.get(topic, ())))
        return letters

    def take(self) -> pl.DataFrame:
        """The rows whose turn has come."""
        unfinished = self._unfinished()
        rows = self._merge.take(unfinished)
        self.is_behind = bool(unfinished) or self.has_due
        return rows

    def done(self) -> dict[Any, int]:
        """For each partition, the offset before which everything has been handed out."""
        offsets, waiting = dict(self._positions), self._merge.waiting()
        for topic, records in self._undecoded.items():
            if self._inputs[topic].paused or topic in self._retry_at:
                firsts = {record.partition: record.offset for record in reversed(records)}
                offsets |= {
                    one: firsts[one.partition]
                    for one in offsets
                    if one.topic == topic and one.partition in firsts
                }
        return offsets | {place: waiting[key][1] for place, key in self._sources.items() if key in waiting}

    def flowing(self) -> list[Any]:
        return [
            one
            for one in self.places
            if not self._inputs[one.topic].paused and one.topic not in self._retry_at
        ]

    def _unfinished(self) -> list[int]:
        now, waiting = time.monotonic(), self._merge.waiting()
        behind = [place for place in self.flowing() if self._lags.get(place, 1)]
        self._awaited_since = {
            place: self._awaited_since.get(place, now)
            for place in behind
            if self._sources[place] not in waiting
        }
        return [
            self._sources[one] for one in behind if now - self._awaited_since.get(one, now) < PATIENCE_SECONDS
        ]

    async def _identify(self) -> None:
        if self.places:
            found = await asyncio.to_thread(find_topics, self._settings, list(self._inputs))
            self.topic_ids = {name: topic.id for name, topic in found.items()}
            self._sources = {
                one: source_key(one.topic, found[one.topic].id, one.partition) for one in self.places
            }

    async def _decode(self, topic: str) -> list[Letter]:
        records, reader, metrics = self._undecoded[topic], self._inputs[topic], self._metrics
        sources = {place.partition: key for place, key in self._sources.items() if place.topic == topic}
        began = time.monotonic()
        try:
            rows, rejects = await asyncio.to_thread(reader.read, records, sources)
        except RegistryUnavailable as error:
            if topic not in self._retry_at:
                logger.error("%s waits for its schema registry: %s", topic, error)
            # A registry that hangs must leave most of the time to the other topics.
            self._retry_at[topic] = time.monotonic() + 1 + 4 * (time.monotonic() - began)
            metrics.registry_down.labels(topic).set(1)
            return []
        self._retry_at.pop(topic, None)
        metrics.registry_down.labels(topic).set(0)
        causes = Counter(reject.cause for reject in rejects)
        # Dead letters that fail again say nothing of the topic's other records.
        again = sum(RESENT_HEADER in records[reject.index].headers for reject in rejects)
        if reader.is_mostly_rejected(len(records) - again, len(rejects) - again):
            reader.paused = True
            metrics.topic_paused.labels(topic).set(1)
            logger.error(
                "Most records of %s are being rejected, so that topic is PAUSED and its records stay in it. "
                "Fix its mapping or format and restart, or set max_rejected_share to 1 to send them to the "
                "dead letters. The latest cause: %s",
                topic,
                rejects[-1].message,
            )
            return []
        del self._undecoded[topic]
        self._merge.add(rows)
        metrics.records.labels(topic).inc(len(records))
        for cause, count in causes.items():
            metrics.rejects.labels(topic, cause).inc(count)
        if rejects:
            logger.warning(
                "%d records of %s go to the dead letters: %s", len(rejects), topic, rejects[0].message
            )
        return [dead_letter(records[reject.index], reject, self._settings.name) for reject in rejects]
