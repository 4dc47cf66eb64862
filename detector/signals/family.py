"""What a stateful signal family is."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from detector.catalog import Signal
from detector.errors import UserError
from detector.signals.batch import Batch
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.store import Dump, Store


class Family(Store):
    """Keeps its state in stores that are its attributes, which gives it snapshots, expiry and erasure.

    A row's signals may depend on that row and earlier rows of its site, and on nothing else.
    """

    name: ClassVar[str]
    version: ClassVar[int]
    """Of the stored state. Raising it takes a migration from the version before, in `load`."""
    signals: ClassVar[tuple[Signal, ...]]

    def __init__(self, limits: Limits, posts: Posts) -> None:
        raise NotImplementedError

    def observe(self, batch: Batch) -> None:
        """Update the state with each row in turn, and add signals and evidence to the batch."""
        raise NotImplementedError

    def use_model(self, files: Mapping[str, bytes]) -> None:
        """Take what this family needs from a site's model folder; what is missing there is as shipped."""

    def own_arrays(self) -> Dump:
        return {"version": np.array([self.version])}

    def load(self, dump: Dump) -> None:
        if not dump:
            return  # the snapshot is older than this family, which starts cold
        if (stored := int(dump["version"][0])) != self.version:
            raise UserError(
                f"the snapshot holds version {stored} of the {self.name} state and this release reads "
                "version "
                f"{self.version}; run the release that wrote it, or a later one"
            )
        super().load(dump)
