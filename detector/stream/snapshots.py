"""Snapshots of one partition, in a folder or an object store.

A snapshot is a file of arrays, named by its offset and its checksum. So a name never gets other content,
and a worker that wakes from a freeze can only add an old, valid one.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem

from detector.errors import UserError
from detector.stream.array_file import ArrayFile, write_arrays
from detector.stream.settings import Settings

FORMAT = "1"
_NAME = re.compile(r"(\d{20})-([0-9a-f]{32})\.snapshot")


class Damaged(Exception):
    """A snapshot's content does not match its checksum."""


class Snapshot(NamedTuple):
    offset: int
    name: str
    written_at: float


class SnapshotStore:
    """Every method blocks, and raises OSError when the storage fails."""

    def __init__(self, settings: Settings, partition: int) -> None:
        self.url = f"{settings.snapshots.url.rstrip('/')}/{settings.topics.log}/{partition}"
        self._keep = settings.snapshots.keep
        try:
            self._files, self._folder = fsspec.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UserError(f"snapshots.url: {error} (for S3, install the `s3` extra)") from None
        self._local = isinstance(self._files, LocalFileSystem)

    def check(self) -> None:
        """Find out now, not at the first snapshot, that nothing can be written."""
        if not hasattr(os, "fork"):
            raise UserError("snapshots need fork(), which this system lacks: observe on Linux or under WSL")
        probe = f"{self._folder}/.probe-{os.urandom(4).hex()}"
        try:
            with _storage_errors():
                if self._local:
                    Path(self._folder).mkdir(mode=0o700, parents=True, exist_ok=True)
                self._files.pipe_file(probe, b"")
                self._files.rm_file(probe)
        except OSError as error:
            raise UserError(f"cannot write snapshots to {self.url}: {error}") from None

    def newest_first(self) -> list[Snapshot]:
        found = []
        for name in self._names():
            if match := _NAME.fullmatch(name):
                with suppress(FileNotFoundError), _storage_errors():
                    written_at = self._files.modified(f"{self._folder}/{name}").timestamp()
                    found.append(Snapshot(int(match[1]), name, written_at))
        return sorted(found, reverse=True)

    def write(self, offset: int, log_id: str, content: Iterable[bytes]) -> int:
        """Store the bytes of an array file as a snapshot, remove the oldest, and return its size."""
        if self._local:
            Path(self._folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        beside = self._folder if self._local else None
        with tempfile.TemporaryDirectory(".partial", f"{offset:020}-", beside) as scratch, _storage_errors():
            staged = Path(scratch, "snapshot")
            with staged.open("wb") as file:
                write_arrays(file, [("format", np.array(FORMAT)), ("log_id", np.array(log_id))])
                file.writelines(content)
                file.flush()
                os.fsync(file.fileno())
            size, target = staged.stat().st_size, f"{self._folder}/{offset:020}-{_checksum(staged)}.snapshot"
            if self._local:
                staged.replace(target)
            else:
                self._files.put_file(str(staged), target)
        self._prune()
        return size

    @contextmanager
    def read(self, snapshot: Snapshot, log_id: str) -> Iterator[ArrayFile]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(self._folder, snapshot.name)
            if not self._local:
                path = Path(scratch, snapshot.name)
                with _storage_errors():
                    self._files.get_file(f"{self._folder}/{snapshot.name}", str(path))
            if _checksum(path) not in snapshot.name:
                raise Damaged(f"{self.url}/{snapshot.name}")
            with path.open("rb") as file:
                stored = ArrayFile(file)
                if stored["format"] != FORMAT:
                    raise UserError(f"a newer version wrote {self.url}/{snapshot.name}: upgrade this worker")
                if stored["log_id"] != log_id:
                    raise UserError(
                        f"the snapshots in {self.url} belong to another log: its topic was deleted and made "
                        "again, or this is another cluster. Remove them to start with an empty state"
                    )
                yield stored

    def _names(self) -> list[str]:
        try:
            with _storage_errors():
                return [path.rpartition("/")[2] for path in self._files.ls(self._folder, detail=False)]
        except FileNotFoundError:
            return []

    def _prune(self) -> None:
        """Also removes what a killed worker left half written."""
        oldest_kept = f"{self.newest_first()[: self._keep][-1].offset:020}"
        for name in self._names():
            if re.match(r"\d{20}-", name) and name < oldest_kept:
                with suppress(FileNotFoundError), _storage_errors():
                    self._files.rm(f"{self._folder}/{name}", recursive=True)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@contextmanager
def _storage_errors() -> Iterator[None]:
    """Each storage library has exceptions of its own."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(f"{type(error).__name__}: {error}") from error
