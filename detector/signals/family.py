"""What a stateful signal family is."""

from collections.abc import Mapping
from typing import ClassVar

from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.store import Dump, Versioned


class Family(Versioned):
    """Keeps its state in stores that are its attributes, which gives it snapshots, expiry and erasure.

    A row's signals may depend on that row and earlier rows of its site, and on nothing else.
    """

    signals: ClassVar[tuple[Signal, ...]]

    def __init__(self, limits: Limits, posts: Posts) -> None:
        raise NotImplementedError

    def observe(self, batch: Batch) -> None:
        """Update the state with each row in turn, and add signals and evidence to the batch."""
        raise NotImplementedError

    def use_model(self, files: Mapping[str, bytes]) -> None:
        """Take what this family needs from a site's model folder; what is missing there is as shipped."""

    def load(self, dump: Dump) -> None:
        if dump:  # else the snapshot is older than this family, which starts cold
            super().load(dump)
