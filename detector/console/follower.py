"""Keeps the database in step with the alerts topic and the log. Offsets are stored with the rows."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

import msgspec
import polars as pl
from aiokafka import AIOKafkaConsumer, TopicPartition

from detector.alerts.alert import decode
from detector.console.database import DAY_MS, REBUILD, Database
from detector.console.filing import file_alert
from detector.console.forgetting import expire, flush_removed, trim_posts
from detector.console.posts import kept_columns, take_events
from detector.errors import UserError
from detector.safetext import printable
from detector.stream.connect import PASSING, consumer_options, running
from detector.stream.log import read_headers, read_rows
from detector.stream.settings import Settings
from detector.stream.topics import find_topics

CHECK_SECONDS = 2
EXPIRE_SECONDS = 3600
logger = logging.getLogger(__name__)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Follower:
    """The database's only writer."""

    def __init__(self, settings: Settings, db: Database) -> None:
        self.connected, self.lag = False, 0
        self._settings, self._db = settings, db
        self._topic_ids: dict[str, str] = {}
        self._writing = asyncio.Lock()

    async def write[T](self, change: Callable[..., T], *values: Any) -> T:
        """Run `change(db, *values)` in one transaction, off the event loop."""

        def transact() -> T:
            with self._db:
                return change(self._db, *values)

        async def in_turn() -> T:
            async with self._writing:
                return await asyncio.to_thread(transact)

        return await asyncio.shield(in_turn())  # a cancelled caller must not free the lock early

    async def run(self) -> None:
        while True:
            try:
                async with running(AIOKafkaConsumer(**consumer_options(self._settings.kafka))) as consumer:
                    await self._follow(consumer, await self._start(consumer))
            except (*PASSING, asyncio.CancelledError) as error:
                # aiokafka lets the cancellation of its own tasks escape when it stops without a broker.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                self.connected = False
                logger.warning("Cannot read from Kafka, and will try again: %s", printable(repr(error), 400))
                await asyncio.sleep(CHECK_SECONDS)

    async def keep_retention(self) -> None:
        """Also while Kafka is away."""
        while True:
            await self.write(expire, self._oldest_kept())
            await self.write(flush_removed)
            await asyncio.sleep(EXPIRE_SECONDS)

    def _oldest_kept(self) -> int:
        return max(now_ms() - int(self._settings.console.days * DAY_MS), 0)

    async def _start(self, consumer: Any) -> list[Any]:
        topics, file = self._settings.topics, self._settings.console.database
        found = await asyncio.to_thread(find_topics, self._settings, [topics.alerts, topics.log])
        self._topic_ids = {name: f"{name}/{topic.id}" for name, topic in found.items()}
        places = [TopicPartition(name, n) for name, topic in found.items() for n in range(topic.partitions)]
        consumer.assign(places)
        rows = await self.write(lambda db: db.execute("SELECT * FROM offsets").fetchall())
        stored = {(topic, partition): offset for topic, partition, offset in rows}
        if {topic for topic, _ in stored} - set(self._topic_ids.values()):
            raise UserError(f"{file} was filled from other topics, or ones since made anew. {REBUILD}")
        beginnings = await consumer.beginning_offsets(places)
        starts = beginnings if stored else await self._first_offsets(consumer, beginnings)
        for place in places:
            offset = stored.get((self._topic_ids[place.topic], place.partition), starts[place])
            if offset < beginnings[place]:
                if place.topic == topics.log:
                    gap = "the log no longer reaches back to it, so it may hold what has since been erased"
                    raise UserError(f"{file} is too old: {gap}. {REBUILD}")
                logger.warning("Kafka deleted alerts of partition %d before they were read", place.partition)
            consumer.seek(place, max(offset, beginnings[place]))
        return places

    async def _first_offsets(self, consumer: Any, beginnings: dict[Any, int]) -> dict[Any, int]:
        """Alerts from before the log's start are left out, since the erasures of that time are gone."""
        ends, since = await consumer.end_offsets(list(beginnings)), self._oldest_kept()
        shortened = [
            place for place, at in beginnings.items() if at and place.topic == self._settings.topics.log
        ]
        for first in (await consumer.offsets_for_times(dict.fromkeys(shortened, 0))).values():
            since = max(since, first.timestamp if first else now_ms())
        times = {
            place: self._oldest_kept() if place.topic == self._settings.topics.log else since
            for place in beginnings
        }
        firsts = await consumer.offsets_for_times(times)
        return {place: firsts[place].offset if firsts.get(place) else ends[place] for place in beginnings}

    async def _follow(self, consumer: Any, places: list[Any]) -> None:
        saved: dict[Any, int] = {}
        ends: dict[Any, int] = {}
        check_at = 0.0
        while True:
            if checking := time.monotonic() >= check_at:
                ends = await asyncio.wait_for(consumer.end_offsets(places), 5)
                self.connected, check_at = True, time.monotonic() + CHECK_SECONDS
            records = await consumer.getmany(timeout_ms=500, max_records=2000)
            positions = {place: await consumer.position(place) for place in places}
            if positions != saved:
                await self.write(self._take, records, positions)
                saved = positions
            behind = [place for place in places if positions[place] < ends[place]]
            self.lag = sum(ends[place] - positions[place] for place in behind)
            if checking:
                # An alert that is still unread may accuse a post that would be trimmed.
                if all(place.topic == self._settings.topics.log for place in behind):
                    await self.write(trim_posts, self._settings.console.recent_posts)
                await self.write(flush_removed)

    def _take(self, db: Database, records: dict[Any, list[Any]], positions: dict[Any, int]) -> None:
        for place, batch in records.items():
            if place.topic == self._settings.topics.log:
                _take_log(db, batch)
            else:
                _take_alerts(db, batch)
        offsets = [(self._topic_ids[place.topic], place.partition, at) for place, at in positions.items()]
        db.executemany("REPLACE INTO offsets VALUES (?, ?, ?)", offsets)


def _take_log(db: Database, records: list[Any]) -> None:
    frames = [
        read_rows(record.value, headers)
        for record in records
        if (headers := read_headers(record)).get("kind") == b"rows"
    ]
    if frames:
        take_events(db, kept_columns(pl.concat(frames), pl.col("source_time")))


def _take_alerts(db: Database, records: list[Any]) -> None:
    for record in records:
        try:
            alert = decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            where = f"{record.topic}, partition {record.partition}, offset {record.offset}"
            logger.warning("Skipped what is not an alert at %s: %s", where, printable(str(error), 200))
        else:
            file_alert(db, alert, record.timestamp)
