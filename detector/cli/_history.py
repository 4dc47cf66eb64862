"""Past events for the rule author's tools: from a file, or from a time range of the daemon's log."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from detector.cli._input import EventFile
from detector.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from detector.engine import Engine
    from detector.rules.ruleset import RuleSet
    from detector.state.limits import Limits
    from detector.stream.settings import Settings


def moment(text: str | None, option: str) -> int | None:
    """A date, or a span of time before now."""
    from detector.rules.spec import Duration, Moment

    if text is None:
        return None
    try:
        return Moment.parse(text) if "-" in text else int(time.time() * 1000) - Duration.parse(text)
    except ValueError as error:
        raise UserError(f"{option}: {error}") from None


@dataclass
class History:
    """Without a file, the rules, the model and the limits default to the daemon's."""

    file: EventFile | None
    config: Path | None
    model: Path | None

    @cached_property
    def settings(self) -> Settings | None:
        if self.file:
            return None
        from detector.stream.settings import load_settings

        return load_settings(self.config)

    @property
    def limits(self) -> Limits:
        from detector.state.limits import Limits

        return self.settings.limits if self.settings else Limits()

    @cached_property
    def model_files(self) -> dict[str, bytes]:
        from detector.scoring.folder import read_model

        folder = self.model or (self.settings and self.settings.model)
        return read_model(Path(folder) if folder else None)

    def rules(self, folder: Path | None) -> RuleSet:
        from detector.rules.load import load_rules

        chosen = folder or (self.settings and self.settings.rules)
        return load_rules(Path(chosen) if chosen else None)

    def engine(self, rules: RuleSet) -> Engine:
        from detector.engine import Engine

        return Engine(rules, self.limits, self.model_files)

    def read(self, start: int | None = None, end: int | None = None) -> Iterator[pl.DataFrame]:
        """Described events. A file is read from its beginning, and the log from `start`."""
        if not self.file:
            from detector.state.rows import FOREVER
            from detector.stream.history import read_range

            yield from read_range(self.config, start, end or FOREVER)
            return
        import polars as pl

        from detector.describe import describe

        for events in self.file.read():
            events = events.filter((pl.col("ts").to_physical() < end).fill_null(True)) if end else events
            if len(events):
                yield describe(events)

    def identity(self) -> object | None:
        """What tells these events from others, or None if they cannot be read twice."""
        import hashlib

        models = {name: hashlib.sha256(content).digest() for name, content in self.model_files.items()}
        if self.settings:
            return self.settings.kafka.brokers, self.settings.topics.log, self.limits, models
        assert self.file
        if not Path(self.file.path).is_file():
            return None
        digests = []
        for name in (self.file.path, self.file.mapping):
            if name and Path(name).is_file():
                with Path(name).open("rb") as content:
                    digests.append(hashlib.file_digest(content, "sha256").digest())
        return self.file, digests, models
