"""The state of one partition of the log: a pure function of the records up to an offset."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from detector.alerts.outcome import Outcome
from detector.arrays.kernels import Array
from detector.engine import BATCH_ROWS, Engine
from detector.errors import UserError
from detector.rules.load import RuleSet, rules_from_sources
from detector.state.limits import Limits
from detector.state.store import Dump, section
from detector.stream.array_file import Named
from detector.stream.faults import FAILURES, EngineFailed, Quarantine, explain
from detector.stream.log import DESCRIBED_BY, Bundle, Layout, pack_rows, read_headers, read_rows
from detector.stream.order import Order

logger = logging.getLogger(__name__)


class Progress(msgspec.Struct):
    """What a partition holds besides its engine."""

    rows: int = 0
    counted: dict[str, int] = {}
    described_by: bytes = DESCRIBED_BY
    """The version that described the held rows of a snapshot."""
    layout: Layout | None = None
    bundles: dict[str, Bundle] = {}
    first_time: int | None = None
    last_time: int | None = None


@dataclass
class Applied:
    outcome: Outcome = field(default_factory=Outcome)
    events: Counter[str] = field(default_factory=Counter)
    source_times: list[Array] = field(default_factory=list)
    duplicates: int = 0
    skipped: list[tuple[pl.DataFrame, str]] = field(default_factory=list)
    """Each event that the engine fails on, and why."""


class PartitionState:
    rules: RuleSet

    def __init__(
        self, limits: Limits, spare_rules: Bundle | None = None, quarantine: Quarantine | None = None
    ) -> None:
        """`spare_rules` stand in when the stored ones name something that this version no longer has."""
        self.offset = 0
        self.progress, self.order = Progress(), Order()
        self._quarantine = quarantine or Quarantine()
        self._limits, self._spare_rules = limits, spare_rules
        self._engine: Engine | None = None
        self._parts = bytearray()

    @property
    def engine(self) -> Engine:
        assert self._engine is not None, "a state starts with `look_ahead` or `load`"
        return self._engine

    @property
    def rules_version(self) -> str:
        return self.rules.version

    @property
    def model_version(self) -> str:
        return self.engine.judge.model_version or "none"

    @property
    def history_seconds(self) -> float:
        return max((self.progress.last_time or 0) - (self.progress.first_time or 0), 0) / 1000

    @property
    def between_bundles(self) -> bool:
        """False while only some parts of a bundle have been read, when the state cannot be dumped."""
        return not self._parts

    def look_ahead(self, records: Iterable[Any]) -> bool:
        """Find the log's first rule set, which also judges the events before it. True once it is found."""
        for record in records:
            if self._engine is None and "span" in (headers := read_headers(record)):
                self._receive(record.value, headers["span"])
        return self._engine is not None

    def apply(self, records: Iterable[Any]) -> Applied:
        """After EngineFailed, this state is spoilt."""
        applied, duplicates = Applied(), self.order.duplicates
        waiting: list[pl.DataFrame] = []
        for record in records:
            headers = read_headers(record)
            kind = headers.get("kind")
            if kind in (b"rows", b"tick"):
                layout = Layout.parse(headers["layout"])
                self.progress.layout = self.progress.layout or layout
                self.progress.layout.require(layout)
            if (rows := self.order.due(record, headers)).height:
                waiting.append(rows)
            if kind == b"tick":
                self._observe(waiting, applied)
                applied.outcome.extend(self.engine.tick(int(record.value)))
            elif kind in (b"rules", b"model"):
                self._observe(waiting, applied)
                self._receive(record.value, headers["span"])
            self.offset = record.offset + 1
        self._observe(waiting, applied)
        applied.duplicates = self.order.duplicates - duplicates
        return applied

    def arrays(self) -> Iterator[Named]:
        """Copies of the state. The engine's are made as they are asked for, and need no polars."""
        progress = msgspec.structs.replace(
            self.progress, counted=self.order.counted, described_by=DESCRIBED_BY
        )
        held = pack_rows(self.order.held) if self.order.held.height else b""
        own = {"progress": msgspec.msgpack.encode(progress, order="sorted"), "held": held}
        return chain(
            ((name, np.frombuffer(value, np.uint8)) for name, value in own.items()),
            ((f"engine.{name}", array) for name, array in self.engine.arrays()),
        )

    def load(self, dump: Dump, offset: int) -> None:
        self.progress = progress = msgspec.msgpack.decode(dump["progress"].tobytes(), type=Progress)
        self.order = Order(progress.counted)
        if held := dump["held"].tobytes():
            self.order.held = read_rows(held, {"describe": progress.described_by})
        self._start_engine()
        self.engine.load(section(dump, "engine"))
        self.offset = offset

    def _observe(self, waiting: list[pl.DataFrame], applied: Applied) -> None:
        if not waiting:
            return
        rows, first = pl.concat(waiting, rechunk=True) if len(waiting) > 1 else waiting[0], self.progress.rows
        waiting.clear()
        self.progress.rows += rows.height
        for start in range(first, self.progress.rows, BATCH_ROWS):
            for piece in self._quarantine.pieces(range(start, min(start + BATCH_ROWS, self.progress.rows))):
                batch = rows if len(piece) == rows.height else rows.slice(piece.start - first, len(piece))
                self._judge(batch.rechunk(), piece, applied)
        if len(times := rows["ts"].drop_nulls().to_physical()):
            self.progress.first_time = self.progress.first_time or times[0]
            self.progress.last_time = times[-1]
        applied.events.update(rows["type"].to_list())
        applied.source_times.append(rows["source_time"].to_numpy())

    def _judge(self, batch: pl.DataFrame, numbers: range, applied: Applied) -> None:
        if cause := self._quarantine.causes.get(numbers.start):
            applied.skipped.append((batch, cause))
            return
        try:
            applied.outcome.extend(self.engine.observe(batch))
        except MemoryError:
            raise  # no event is to blame
        except FAILURES as error:
            raise EngineFailed(numbers, explain(error)) from None

    def _receive(self, part: bytes, span: bytes) -> None:
        start, size = map(int, span.split(b"/"))
        if start != len(self._parts):  # its first parts fell into an accepted gap
            return
        self._parts += part
        if len(self._parts) == size:
            bundle = msgspec.msgpack.decode(self._parts, type=Bundle)
            self._parts = bytearray()
            active = self.progress.bundles.get(bundle.kind)
            if active is None or bundle.loaded_at > active.loaded_at:
                self._activate(bundle)

    def _activate(self, bundle: Bundle) -> None:
        if self._engine is None:
            self.progress.bundles[bundle.kind] = bundle
            if bundle.kind == "rules":
                self._start_engine()
            return
        try:
            if bundle.kind == "model":
                self.engine.activate_model(bundle.files)
            else:
                rules = rules_from_sources(bundle.files)
                self.engine.activate(rules)
                self.rules = rules
            self.progress.bundles[bundle.kind] = bundle
        except UserError as error:
            logger.error("This version cannot use the %s in the log, and skips them: %s", bundle.kind, error)

    def _start_engine(self) -> None:
        bundles = self.progress.bundles
        try:
            rules = rules_from_sources(bundles["rules"].files)
        except UserError as error:
            if self._spare_rules is None:
                raise
            logger.error("This version cannot use the stored rules, and takes the worker's own: %s", error)
            rules = rules_from_sources(self._spare_rules.files)
        self._engine, self.rules = Engine(rules, self._limits), rules
        if model := bundles.pop("model", None):
            self._activate(model)
