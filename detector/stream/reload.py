"""Watches the folders of the rules and the model, and holds the last good content of each."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from detector.engine import Engine
from detector.errors import UserError
from detector.rules.load import load_rules, read_sources, rules_from_sources
from detector.scoring.folder import read_model
from detector.stream.log import Bundle, BundleKind
from detector.stream.metrics import WorkerMetrics
from detector.stream.settings import Settings

Files = dict[str, bytes]
logger = logging.getLogger(__name__)


class Watch:
    """Compares content, not file times, so that a swapped symlink or a restored backup counts as a change."""

    def __init__(
        self,
        kind: BundleKind,
        read: Callable[[], Files],
        check: Callable[[Files], Files],
        metrics: WorkerMetrics,
    ) -> None:
        """`check` raises, or returns the files that the log needs for a replay."""
        self.good: Bundle | None = None
        self.error: str | None = None
        self._kind, self._read, self._check, self._metrics = kind, read, check, metrics
        self._seen = self._tried = self._look()
        self._load(self._seen)

    def poll(self) -> None:
        """Load a change once two polls in a row have seen it, which lets a copy in progress finish."""
        before, self._seen = self._seen, self._look()
        if self._seen == before and self._seen != self._tried:
            self._tried = self._seen
            self._load(self._seen)

    def _look(self) -> Files | str:
        try:
            return self._read()
        except (UserError, OSError) as error:
            return str(error)

    def _load(self, files: Files | str) -> None:
        try:
            if isinstance(files, str):
                raise UserError(files)
            files = self._check(files)
        except Exception as error:  # whatever is in the folder, the daemon goes on
            self.error = str(error) or type(error).__name__
            logger.error(
                "The %s on disk cannot be used; the last good set stays:\n%s", self._kind, self.error
            )
        else:
            self.error = None
            if self.good is None or self.good.files != files:
                self.good = Bundle(self._kind, files, time.time_ns() // 1_000_000)
        self._metrics.reloads.labels(self._kind, "failed" if self.error else "ok").inc()
        self._metrics.reload_ok.labels(self._kind).set(self.error is None)


def watch_folders(settings: Settings, metrics: WorkerMetrics) -> dict[BundleKind, Watch]:
    """The model comes first: a new log's first events are judged with what stands up to its first rules."""
    shipped = load_rules(None)

    def read_rules() -> Files:
        return read_sources(Path(settings.rules)) if settings.rules else shipped.sources

    def read_models() -> Files:
        return read_model(Path(settings.model) if settings.model else None)

    def check_model(files: Files) -> Files:
        if files:
            Engine(shipped, settings.limits).activate_model(files)
        return files

    return {
        "model": Watch("model", read_models, check_model, metrics),
        "rules": Watch("rules", read_rules, lambda files: rules_from_sources(files).sources, metrics),
    }
