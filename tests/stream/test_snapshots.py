import os
import signal
import socket
import time
from contextlib import closing
from pathlib import Path

import fsspec
import numpy as np
import pytest

from detector.errors import UserError
from detector.state.memory import zeros
from detector.stream import forked
from detector.stream.forked import ForkedArrays
from detector.stream.settings import load_settings
from detector.stream.snapshots import Damaged, SnapshotStore


@pytest.fixture
def s3(monkeypatch, tmp_path):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }
    for name, value in environment.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    fsspec.filesystem("s3").mkdir("bucket")
    yield "s3://bucket/state"
    fsspec.filesystem("s3").rm("bucket", recursive=True)
    server.stop()


def store_at(url):
    settings = load_settings(None)
    settings.snapshots.url = str(url)
    return SnapshotStore(settings, 0)


def write(store, offset, **arrays):
    with closing(ForkedArrays(arrays.items())) as content:
        store.write(offset, "log-1", content)


def read(store, snapshot, log_id):
    with store.read(snapshot, log_id) as stored:
        return dict(stored)


@pytest.mark.parametrize("kind", ["s3", "tmp_path"])
def test_snapshots_are_kept_checked_and_pruned(request, kind):
    store = store_at(request.getfixturevalue(kind))
    files = fsspec.url_to_fs(store.url)[0]
    store.check()
    assert store.newest_first() == []
    files.pipe_file(f"{store.url}/{1:020}-left.partial", b"by a killed worker")
    for offset in (5, 100, 20, 300):
        write(store, offset, a=np.arange(offset), empty=np.zeros((0, 3), np.uint8))
    write(store, 7, a=np.arange(7))  # by a worker that has woken from a freeze
    newest, second, _ = kept = store.newest_first()
    assert [one.offset for one in kept] == [300, 100, 20]
    assert len(files.ls(store.url, refresh=True)) == 3
    assert read(store, newest, "log-1")["empty"].shape == (0, 3)
    assert read(store, newest, "log-1")["a"].tolist() == list(range(300))
    with pytest.raises(UserError, match="another log"):
        read(store, newest, "log-2")
    for snapshot, spoil in ((newest, lambda data: data[:-1] + b"\xff"), (second, lambda data: data[:50])):
        path = f"{store.url}/{snapshot.name}"
        files.pipe_file(path, spoil(files.cat_file(path)))
        with pytest.raises(Damaged):
            read(store, snapshot, "log-1")


def test_room_that_many_partitions_have_not_used_does_not_prevent_a_snapshot(tmp_path):
    machine_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    rooms = [zeros(machine_bytes // 4, np.dtype(np.uint8)) for _ in range(24)]
    store = store_at(tmp_path)
    write(store, 1, used=rooms[0][:3])
    assert read(store, store.newest_first()[0], "log-1")["used"].tolist() == [0, 0, 0]


def test_a_snapshot_holds_the_moment_of_the_fork_whatever_changes_after(tmp_path):
    store, numbers = store_at(tmp_path), zeros(3_000_000, np.dtype(np.int64))
    numbers[:] = 1
    with closing(ForkedArrays((name, numbers.copy()) for name in "ab")) as content:
        numbers[:] = 2
        store.write(1, "log", content)
    stored = read(store, *store.newest_first(), "log")
    assert stored["a"].sum() == stored["b"].sum() == len(numbers)


def ending_by(action):
    yield "a", np.ones(1_000_000)
    action()


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: 1 / 0, "status 1"),
        (lambda: signal.raise_signal(signal.SIGKILL), "status -9"),
        (lambda: time.sleep(600), "stood still"),
    ],
)
def test_a_failed_copy_leaves_no_snapshot_and_no_process(tmp_path, monkeypatch, action, cause):
    monkeypatch.setattr(forked, "SILENCE_SECONDS", 2)
    store = store_at(tmp_path)
    with closing(ForkedArrays(ending_by(action))) as content:
        child = content._child
        with pytest.raises(OSError, match=cause):
            store.write(1, "log", content)
    assert not list(Path(store.url).iterdir())
    with pytest.raises(ChildProcessError):
        os.waitpid(child, os.WNOHANG)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_whole_group_does_not_spoil_the_copy(tmp_path, stop):
    store = store_at(tmp_path)
    with closing(ForkedArrays(ending_by(lambda: signal.raise_signal(stop)))) as content:
        store.write(1, "log", content)
    assert read(store, *store.newest_first(), "log")["a"].sum() == 1_000_000


def test_the_copy_keeps_no_connection_open():
    ours, theirs = socket.socketpair()
    with theirs, closing(ForkedArrays([("a", np.ones(1_000_000))])):
        ours.close()
        theirs.settimeout(30)
        assert theirs.recv(1) == b""


def test_unusable_storage_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write snapshots"):
        store_at(tmp_path / "file").check()
    with pytest.raises(UserError, match=r"snapshots\.url"):
        store_at("nonsense://place")
