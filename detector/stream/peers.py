"""What a describing worker can see of the input partitions that other workers read."""

import asyncio
from contextlib import suppress
from typing import Any

from detector.stream.pace import Seen, View


class Peers:
    def __init__(self, reader: Any) -> None:
        """`reader` has the describe stage's group id, to see its offsets, but is no member."""
        self._reader = reader
        self._ends: dict[Any, int] = {}

    async def view(self, places: list[Any]) -> View:
        if not places:
            return {}
        with suppress(TimeoutError):  # one partition without a leader must not stop the others
            self._ends = await asyncio.wait_for(self._reader.end_offsets(places), 2)
        # The public `committed` leaves out the notes.
        commits = await self._reader._coordinator.fetch_committed_offsets(places)
        return {place: Seen(self._ends.get(place, 0), *commits.get(place, (0, ""))) for place in places}
