"""The owner of one partition of the log: it recovers the state, observes, publishes and takes snapshots.

Each partition has one transactional id. Starting a producer with it ends the former owner's transaction and
fences that owner, so the committed offset that is read next is final.
"""

import asyncio
import gc
import logging
import time
from dataclasses import dataclass
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from detector.errors import UserError
from detector.stream.connect import aiokafka_options, consumer_options, running
from detector.stream.faults import EngineFailed, Quarantine
from detector.stream.keeper import Keeper
from detector.stream.log import Bundle, BundleKind
from detector.stream.metrics import WorkerMetrics
from detector.stream.publisher import Output, Publisher
from detector.stream.reload import Watch
from detector.stream.reporting import Reporter
from detector.stream.settings import Settings
from detector.stream.state import PartitionState
from detector.stream.status import Status
from detector.stream.topics import MAX_RECORD_BYTES

COMMIT_SECONDS = 1
BATCH_SECONDS = 0.05
"""The live rows of several describing workers are gathered, since each batch has a fixed cost."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shared:
    """What the owners in one worker have in common."""

    settings: Settings
    metrics: WorkerMetrics
    watches: dict[BundleKind, Watch]
    worker: str
    log_id: str


class Owner:
    def __init__(self, shared: Shared, partition: int) -> None:
        self.recovered = self.leaving = False
        self._shared, self._settings, self._metrics = shared, shared.settings, shared.metrics
        self._place = TopicPartition(shared.settings.topics.log, partition)
        self._keeper = Keeper(shared.settings, shared.metrics, partition, shared.log_id)
        self._quarantine = Quarantine(shared.settings.max_skipped_events)
        self._reporter = Reporter(shared.metrics, partition)
        self._on_disk_at_start = {kind: watch.good for kind, watch in shared.watches.items()}
        self._offered: dict[BundleKind, Bundle] = {}
        self._committed = 0
        self._committed_at = self._reported_at = 0.0

    async def run(self) -> None:
        """Until `leaving` is set. After an error this owner is spent, and its state is never used again."""
        settings = self._settings
        group = settings.group("observe")
        producer = AIOKafkaProducer(
            **aiokafka_options(settings.kafka),
            transactional_id=f"{group}-{self._place.partition}",
            max_batch_size=256 << 10,
            max_request_size=MAX_RECORD_BYTES,
        )
        async with running(producer):
            options = consumer_options(settings.kafka) | {"max_partition_fetch_bytes": 4 << 20}
            async with running(AIOKafkaConsumer(**options, group_id=group)) as self._consumer:
                self._publisher = Publisher(settings, producer, self._place)
                while not self.leaving:
                    try:
                        await self._work()
                    except EngineFailed as failure:
                        logger.error("Partition %d recovers from a fault: %s", self._place.partition, failure)
                        self._metrics.restarts.labels("observe").inc()
                        self._quarantine.note(failure)

    async def _work(self) -> None:
        shared, began = self._shared, time.monotonic()
        self.recovered = False
        self._state = PartitionState(self._settings.limits, shared.watches["rules"].good, self._quarantine)
        gc.collect()  # a spoilt state goes before the next is loaded
        await self._recover()
        self._metrics.recovery.labels(self._place.partition).set(time.monotonic() - began)
        self.recovered = True
        while not self.leaving:
            await self._step()
        await self._leave()

    async def _recover(self) -> None:
        consumer, place, state = self._consumer, self._place, self._state
        consumer.assign([place])
        self._committed = await consumer.committed(place) or 0
        first, end = (await consumer.beginning_offsets([place]))[place], await self._end()
        origin = await asyncio.to_thread(self._keeper.restore, state, range(first, end))
        if not await self._find_first_rules():
            if errors := [watch.error for watch in self._shared.watches.values() if watch.error]:
                raise UserError("\n".join(errors))
            await self._offer()
            while not await self._find_first_rules():
                await asyncio.sleep(0.05)
        consumer.seek(place, state.offset)
        while state.offset < min(self._committed, end):
            records = await self._fetch()
            await asyncio.to_thread(state.apply, [one for one in records if one.offset < self._committed])
            state.offset = min(await consumer.position(place), self._committed)
        consumer.seek(place, state.offset)
        logger.info("Partition %d recovered from %s, up to offset %d", place.partition, origin, state.offset)

    async def _find_first_rules(self) -> bool:
        self._consumer.seek(self._place, self._state.offset)
        end, found = await self._end(), self._state.look_ahead([])
        while not found and await self._consumer.position(self._place) < end:
            found = await asyncio.to_thread(self._state.look_ahead, await self._fetch())
        return found

    async def _step(self) -> None:
        state, place = self._state, self._place
        await self._offer()
        records = await self._fetch()
        began = time.monotonic()
        if records:
            applied = await asyncio.to_thread(state.apply, records)
            self._metrics.took("observe", began)
        state.offset = await self._consumer.position(place)
        outputs = self._publisher.outputs(applied) if records else []
        # Records that gave no output need no commit of their own: read again, they would give none again.
        behind = state.offset != self._committed or not self._committed_at
        if outputs or (behind and time.monotonic() - self._committed_at > COMMIT_SECONDS):
            await self._commit(outputs)
        if records:
            self._reporter.published(applied)
            self._keeper.is_urgent |= bool(applied.skipped)
        end = self._consumer.highwater(place) or 0
        self._metrics.log_lag.labels(place.partition).set(max(end - state.offset, 0))
        if self._keeper.is_due(state):
            await self._commit([])
            self._keeper.begin(state)
        if records and state.offset >= end:
            await asyncio.sleep(began + BATCH_SECONDS - time.monotonic())

    async def _leave(self) -> None:
        """A fresh snapshot lets the next owner start at once."""
        await self._keeper.written()
        if self._keeper.is_due(self._state, leaving=True):
            await self._commit([])
            self._keeper.begin(self._state)
            await self._keeper.written()

    async def _offer(self) -> None:
        """Write this worker's rules and model into the log, where they differ from those in force."""
        for kind, watch in self._shared.watches.items():
            own, active = watch.good, self._state.progress.bundles.get(kind)
            if own is None or self._offered.get(kind) is own:
                continue
            in_force = own.files == (active.files if active else {})
            edited = own is not self._on_disk_at_start[kind]
            self._offered[kind] = own
            if edited and active:  # whatever the clock of the worker that activated the last one said
                own = msgspec.structs.replace(own, loaded_at=max(own.loaded_at, active.loaded_at + 1))
            if edited or not in_force:  # an edit may undo an offer that is still on its way
                await self._publisher.activate(own)

    async def _commit(self, outputs: list[Output]) -> None:
        state, began = self._state, time.monotonic()
        error = "\n".join(watch.error for watch in self._shared.watches.values() if watch.error)[:300]
        demoted = sorted({demotion.rule[:60] for demotion in state.engine.judge.demoted()})[:10]
        status = Status(
            self._shared.worker, time.time(), state.rules_version, state.model_version, error or None, demoted
        )
        await self._publisher.commit(outputs, state.offset, status)
        if began - self._reported_at > COMMIT_SECONDS:
            self._reporter.standing(state)
            self._reported_at = began
        self._committed, self._committed_at = state.offset, time.monotonic()
        self._metrics.took("publish", began)

    async def _fetch(self) -> list[Any]:
        return list((await self._consumer.getmany(timeout_ms=500)).get(self._place, ()))

    async def _end(self) -> int:
        return int((await self._consumer.end_offsets([self._place]))[self._place])
