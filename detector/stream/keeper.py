"""When a partition's snapshots are taken, and which one its new owner starts from."""

import asyncio
import logging
import time
from contextlib import closing

from detector.errors import UserError
from detector.stream.forked import ForkedArrays
from detector.stream.metrics import WorkerMetrics
from detector.stream.settings import Settings
from detector.stream.snapshots import Damaged, SnapshotStore
from detector.stream.state import PartitionState

SNAPSHOT_ROWS = 400_000
"""Bounds the replay after a crash while a backlog is being worked off."""
IDLE_SECONDS = 6 * 3600
"""Even an idle partition needs snapshots, or the log's retention would pass its last one."""
_unfinished: set[asyncio.Task[None]] = set()
"""A worker's partitions take turns, since each snapshot keeps the old pages of the whole process."""
logger = logging.getLogger(__name__)


class Keeper:
    def __init__(self, settings: Settings, metrics: WorkerMetrics, partition: int, log_id: str) -> None:
        self._settings, self._metrics, self._partition, self._log_id = settings, metrics, partition, log_id
        self._store = SnapshotStore(settings, partition)
        self._offset, self._rows, self._time = 0, 0, time.time()
        self.is_urgent = False
        """Set past a gap or a skipped event, which the next recovery should not meet again."""
        self._writing: asyncio.Task[None] | None = None
        self._next_try = 0.0

    def restore(self, state: PartitionState, held: range) -> str:
        """Load the newest sound snapshot, from which the offsets that the log holds must go on."""
        origin = "the start of the log"
        for snapshot in self._store.newest_first():
            try:
                with self._store.read(snapshot, self._log_id) as stored:
                    state.load(stored, snapshot.offset)
            except Damaged as error:
                logger.error("The snapshot %s is damaged; falling back to the one before, or the log", error)
                self._metrics.snapshot_failures.labels("damaged").inc()
            else:
                self._offset, self._rows, self._time = state.offset, state.progress.rows, snapshot.written_at
                origin = f"the snapshot at offset {state.offset}"
                break
        if state.offset > held.stop:
            raise UserError(
                f"the log ends at offset {held.stop}, before {origin} in {self._store.url}: the cluster has "
                "lost records. Remove the snapshots that are past the log's end"
            )
        if state.offset < held.start:
            self._cross_gap(state, held.start)
        self._metrics.snapshot_age.labels(self._partition).set_function(lambda: time.time() - self._time)
        return origin

    def is_due(self, state: PartitionState, leaving: bool = False) -> bool:
        busy = (_unfinished and not leaving) or time.monotonic() < self._next_try
        if busy or not state.between_bundles or state.offset == self._offset:
            return False
        rows = state.progress.rows - self._rows
        if self.is_urgent or rows >= (1 if leaving else SNAPSHOT_ROWS):
            return True
        idle = min(IDLE_SECONDS, self._settings.log.days * 86_400 / 10)
        return time.time() - self._time >= (self._settings.snapshots.every_seconds if rows else idle)

    def begin(self, state: PartitionState) -> None:
        """Take a snapshot of a state whose offset is committed. The stream goes on while it is written."""
        began = time.monotonic()
        try:
            content = ForkedArrays(state.arrays())
        except OSError as error:
            self._failed(error)
            return
        self._writing = asyncio.create_task(self._write(state.offset, state.progress.rows, content))
        _unfinished.add(self._writing)
        self._writing.add_done_callback(_unfinished.discard)
        self._metrics.took("dump", began)

    async def written(self) -> None:
        if self._writing:
            await self._writing

    async def _write(self, offset: int, rows: int, content: ForkedArrays) -> None:
        def write() -> int:
            with closing(content):
                return self._store.write(offset, self._log_id, content)

        began = time.monotonic()
        try:
            size = await asyncio.to_thread(write)
        except OSError as error:
            self._failed(error)
        else:
            self._offset, self._rows, self._time, self.is_urgent = offset, rows, time.time(), False
            self._metrics.snapshot_bytes.labels(self._partition).set(size)
            self._metrics.took("snapshot", began)

    def _failed(self, error: OSError) -> None:
        logger.error("No snapshot could be written to %s: %s", self._store.url, error)
        self._metrics.snapshot_failures.labels("unwritten").inc()
        self._next_try = time.monotonic() + min(60, self._settings.snapshots.every_seconds)

    def _cross_gap(self, state: PartitionState, start: int) -> None:
        have = f"the newest sound one is at {state.offset}" if state.offset else "there is no sound one"
        gap = (
            f"the log no longer reaches back far enough. Partition {self._partition} starts at offset "
            f"{start}, and of the snapshots in {self._store.url} {have}"
        )
        if not self._settings.snapshots.accept_gap:
            raise UserError(
                f"{gap}. Check that snapshots.url is the storage that all workers share, or restore a newer "
                "snapshot. To go on without the missing events, start once with --accept-gap"
            )
        logger.error("Going on without the missing events, as told: %s", gap)
        state.offset, self.is_urgent = start, True
