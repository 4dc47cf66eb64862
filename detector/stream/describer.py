"""The describe stage: input topics in, described rows and dead letters out, at least once."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack
from typing import Any, get_args

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition, errors

from detector.errors import UserError
from detector.events.rejects import Cause
from detector.stream.connect import ClusterError, aiokafka_options, consumer_options, running
from detector.stream.dead_letters import Letter
from detector.stream.inputs import Input
from detector.stream.intake import Intake
from detector.stream.log import Layout
from detector.stream.log_writer import Entries, LogWriter
from detector.stream.merge import NO_ROWS
from detector.stream.metrics import WorkerMetrics
from detector.stream.pace import PAUSED, Pace
from detector.stream.peers import Peers
from detector.stream.settings import Settings
from detector.stream.ticks import Ticks
from detector.stream.topics import MAX_RECORD_BYTES, find_topics

BATCH_RECORDS = 8192
FEW_ROWS = 200
"""So many are packed sooner than a thread is woken."""
BATCH_SECONDS = 0.1
"""A live stream is read no more often than this, since each batch has a fixed cost."""
COMMIT_SECONDS = 1
"""For a worker that has no peers. Those may be waiting for each commit."""
WAIT_SECONDS = 0.025
Offsets = dict[Any, tuple[int, str]]
"""For each input partition, an offset and the note that goes with it."""
logger = logging.getLogger(__name__)


class Describer(ConsumerRebalanceListener):  # type: ignore[misc]
    _intake: Intake
    _pace: Pace

    def __init__(self, settings: Settings, metrics: WorkerMetrics) -> None:
        self.stopping = self.ready = False
        self._fetch_at = 0.0
        self._settings, self._metrics = settings, metrics
        hash_key = settings.require_hash_key()
        self._layout = Layout.of(settings.log.partitions, hash_key)
        self._inputs = {topic: Input(settings, metrics, topic, hash_key) for topic in settings.input_topics}
        for topic in self._inputs:
            for metric in (
                metrics.records,
                metrics.records_lost,
                metrics.topic_paused,
                metrics.registry_down,
            ):
                metric.labels(topic)
            for cause in get_args(Cause):
                metrics.rejects.labels(topic, cause)

    async def run(self) -> None:
        """One membership of the group. After an error, the next starts from the committed offsets."""
        settings, options = self._settings, consumer_options(self._settings.kafka)
        self._begin(set(), [])
        self._delivery: asyncio.Future[None] | None = None
        self._has_delivered = asyncio.Event()
        async with AsyncExitStack() as stack:

            async def started(client: Any) -> Any:
                return await stack.enter_async_context(running(client))

            writing = {"enable_idempotence": True, "max_request_size": MAX_RECORD_BYTES}
            producer = await started(AIOKafkaProducer(**aiokafka_options(settings.kafka), **writing))
            reading = options | {"isolation_level": "read_uncommitted", "group_id": settings.group("observe")}
            reader = await started(AIOKafkaConsumer(**reading))
            self._writer = LogWriter(settings, self._layout, producer, reader)
            await self._writer.claim()
            options["group_id"] = settings.group("describe")
            self._peers = Peers(await started(AIOKafkaConsumer(**options)))
            # A fetch that waits on empty partitions keeps the busy ones of its broker waiting too.
            options |= {"fetch_max_wait_ms": 200, "max_partition_fetch_bytes": 2 << 20}
            self._consumer = await started(AIOKafkaConsumer(**options))
            self._consumer.subscribe(list(self._inputs), listener=self)
            committing = asyncio.create_task(self._keep_committing())
            try:
                await self._work(committing)
            finally:
                self.ready = False
                committing.cancel()
                if self._delivery:
                    self._delivery.cancel()

    async def on_partitions_revoked(self, revoked: object) -> None:
        """Commit what has been delivered, so that the next reader repeats little."""
        self._intake = Intake(self._settings, self._metrics, self._inputs, set())
        await self._commit(self._delivered)
        self._begin(set(), [])

    def on_partitions_assigned(self, assigned: set[Any]) -> None:
        logger.info("Describing %s", ", ".join(f"{t}:{p}" for t, p in sorted(assigned)) or "no partition")
        numbers = {topic: self._consumer.partitions_for_topic(topic) or () for topic in self._inputs}
        places = {TopicPartition(topic, number) for topic in numbers for number in numbers[topic]}
        self._begin(set(assigned), sorted(places - set(assigned)) if assigned else [])
        self.ready = True

    def _begin(self, places: set[Any], others: list[Any]) -> None:
        self._intake, self._others = Intake(self._settings, self._metrics, self._inputs, places), others
        share = len(places) / max(len(places) + len(others), 1)
        self._pace = Pace(share, self._settings.kafka.session_seconds)
        self._delivered: Offsets = {}
        self._committed: Offsets = {}

    async def _work(self, committing: asyncio.Future[None]) -> None:
        ticks = Ticks(self._settings.log.tick_seconds)
        while not self.stopping:
            has_room = await self._writer.has_room()
            self._metrics.held_back.set(not has_room)
            if has_room:
                await self._step(ticks)
            else:
                await asyncio.sleep(0.25)
            for task in (self._delivery, committing):
                if task and task.done():
                    task.result()
        if self._delivery:
            await self._delivery
        committing.cancel()
        await self._commit(self._delivered)

    async def _step(self, ticks: Ticks) -> None:
        fetched = await self._fetch()
        # The assignment may have changed during the fetch.
        intake, pace, others, began = self._intake, self._pace, self._others, time.monotonic()
        letters = await intake.read(self._consumer, fetched)
        rows = NO_ROWS if pace.is_ahead else intake.take()
        if pace.needs_look(rows):
            pace.look(await self._peers.view(others))
        step = pace.step(rows, intake.is_behind)
        # One worker's ticks are enough.
        tick = ticks.due(rows, intake.caught_up and not pace.is_new, pace.others_read_history)
        tick &= (self._settings.topics.events, 0) in intake.places
        if rows.height > FEW_ROWS:
            entries = await asyncio.to_thread(self._writer.pack, step, tick)
        else:
            entries = self._writer.pack(step, tick)
        flowing = set(intake.flowing())
        offsets = {one: (at, pace.note if one in flowing else PAUSED) for one, at in intake.done().items()}
        if self._delivery:
            await self._delivery
        if intake is self._intake:
            self._delivery = asyncio.create_task(self._deliver(intake, entries, letters, offsets))
        if fetched and intake.caught_up:
            self._fetch_at = began + BATCH_SECONDS

    async def _fetch(self) -> dict[Any, list[Any]]:
        early = self._fetch_at - time.monotonic()
        if self._pace.is_waiting and early > WAIT_SECONDS:
            await asyncio.sleep(WAIT_SECONDS)
            return {}
        await asyncio.sleep(early)
        is_ahead = self._pace.is_ahead
        wanted = [] if is_ahead else self._intake.wanted()
        seconds = WAIT_SECONDS if self._pace.is_waiting else 0.5
        if self._intake.has_due and not is_ahead:
            seconds = 0
        try:
            if self._intake.places and not wanted:
                await asyncio.sleep(seconds)
                return {}
            return dict(
                await self._consumer.getmany(*wanted, timeout_ms=seconds * 1000, max_records=BATCH_RECORDS)
            )
        except errors.NoOffsetForPartitionError as error:
            await self._start_at_beginning(error.args[0], None)
        except errors.OffsetOutOfRangeError as error:
            for place, offset in error.args[0].items():
                await self._start_at_beginning(place, offset)
        return {}

    async def _start_at_beginning(self, place: Any, missed: int | None) -> None:
        intake = self._intake
        first = (await self._consumer.beginning_offsets([place]))[place]
        if missed is not None:
            now = (await asyncio.to_thread(find_topics, self._settings, [place.topic]))[place.topic].id
            if now != intake.topic_ids.get(place.topic, now):
                raise ClusterError(f"{place.topic} was deleted and made again")
            if missed > first:
                raise UserError(
                    f"partition {place.partition} of {place.topic} now ends before offset {missed}, which "
                    "was read already, so new records would pass for repeats. The cluster has lost records: "
                    "delete the topic and create it again"
                )
            logger.error("%d records of %s were deleted before they were read", first - missed, place.topic)
            self._metrics.records_lost.labels(place.topic).inc(first - missed)
        if intake is self._intake:
            self._consumer.seek(place, first)

    async def _deliver(
        self, intake: Intake, entries: Entries, letters: list[Letter], offsets: Offsets
    ) -> None:
        await self._writer.deliver(entries, letters)
        if intake is self._intake and offsets != self._delivered:
            self._delivered = offsets
            self._has_delivered.set()

    async def _keep_committing(self) -> None:
        while await self._has_delivered.wait():
            self._has_delivered.clear()
            if not await self._commit(self._delivered):
                self._has_delivered.set()
            await asyncio.sleep(WAIT_SECONDS if self._others else COMMIT_SECONDS)

    async def _commit(self, offsets: Offsets) -> bool:
        """Only what has changed: an old offset must not reach a topic that has been made again."""
        committed = self._committed
        if changed := dict(offsets.items() - committed.items()):
            try:
                await self._consumer.commit(changed)
            except errors.CommitFailedError:  # a rebalance: the next reader repeats a little more
                return False
            committed |= changed
        return True
