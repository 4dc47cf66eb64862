"""How the describe stage writes to the log: one layout, no gaps, and no faster than it is read."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from aiokafka import TopicPartition

from detector.stream import log
from detector.stream.dead_letters import Letter
from detector.stream.log import Entry, Layout
from detector.stream.pace import Step
from detector.stream.settings import Settings

Entries = dict[int, list[Entry]]
"""By partition of the log."""


class LogWriter:
    def __init__(self, settings: Settings, layout: Layout, producer: Any, reader: Any) -> None:
        """`reader` has the observe stage's group id, to see its offsets, but is no member."""
        self._settings, self._layout, self._producer, self._reader = settings, layout, producer, reader
        self._places = [TopicPartition(settings.topics.log, number) for number in range(layout.partitions)]
        self._ends: dict[Any, int] = {}
        self._observed = dict.fromkeys(self._places, 0)

    async def claim(self) -> None:
        """Refuse to write with another layout than the log's first, also if two workers start at once."""
        self._reader.assign(self._places[:1])
        while (first := await self._first_layout()) is None:
            await self._append(0, [log.layout_entry(self._layout)])
        first.require(self._layout)
        self._reader.pause(self._places[0])
        self._ends = await self._reader.end_offsets(self._places)

    def pack(self, step: Step, ticks: bool) -> Entries:
        """The rows for the partitions of their sites, and then the mark and the tick for all."""
        entries: Entries = defaultdict(list)
        for partition, rows in self._by_partition(step.rows).items():
            entries[partition] += log.row_entries(rows, self._layout, step.held)
        for_all = [] if step.mark is None else [log.mark_entry(step.mark)]
        if ticks:
            for_all.append(log.tick_entry(time.time_ns() // 1_000_000, self._layout))
        for place in self._places if for_all else ():
            entries[place.partition] += for_all
        return entries

    async def deliver(self, entries: Entries, letters: Iterable[Letter]) -> None:
        """Return once the brokers have confirmed everything."""
        topic = self._settings.topics.dead_letters
        sent = [
            await self._producer.send(topic, value, key, headers=headers) for value, key, headers in letters
        ]
        await asyncio.gather(*sent, *(self._append(*item) for item in entries.items()))

    async def has_room(self) -> bool:
        """Whether the observe stage is near enough. Until then, events wait in their input topics."""
        limit = self._settings.log.max_lag
        for place, end in self._ends.items():
            if end - self._observed[place] > limit:
                committed = await self._reader.committed(place)
                self._observed[place] = committed or (await self._reader.beginning_offsets([place]))[place]
                if end - self._observed[place] > limit:
                    return False
        return True

    def _by_partition(self, rows: pl.DataFrame) -> dict[int, pl.DataFrame]:
        if not rows.height:
            return {}
        sites = rows["site"].to_list()
        homes = {site: self._layout.partition_of(site) for site in set(sites)}
        if len(used := set(homes.values())) == 1:
            return {used.pop(): rows}
        home = np.array([homes[site] for site in sites])
        return {partition: rows[np.flatnonzero(home == partition)] for partition in used}

    async def _append(self, partition: int, entries: list[Entry]) -> None:
        # One at a time: a record that got past a failed one would make the duplicate guard drop its retry.
        place = self._places[partition]
        for value, headers in entries:
            sent = await self._producer.send_and_wait(
                place.topic, value, partition=partition, headers=headers
            )
            self._ends[place] = sent.offset + 1

    async def _first_layout(self) -> Layout | None:
        reader, place = self._reader, self._places[0]
        reader.seek(place, (await reader.beginning_offsets([place]))[place])
        end = (await reader.end_offsets([place]))[place]
        while await reader.position(place) < end:
            for record in (await reader.getmany(timeout_ms=500)).get(place, ()):
                if header := log.read_headers(record).get("layout"):
                    return Layout.parse(header)
        return None
