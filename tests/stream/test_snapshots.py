import weakref
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest

from detector.errors import UserError
from detector.stream import array_file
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
        store.write(offset, "log-1", {"a": np.arange(offset), "empty": np.zeros((0, 3), np.uint8)}.items())
    store.write(7, "log-1", {"a": np.arange(7)}.items())  # by a worker that has woken from a freeze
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


def test_each_array_is_written_and_freed_before_the_next_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(array_file, "SPOOL_BYTES", 0)
    monkeypatch.setattr(array_file, "SPOOL_SECONDS", 60)
    store, spool, copies = store_at(tmp_path), array_file.Spool(), weakref.WeakValueDictionary()

    def copy(number):
        assert len(copies) == 0
        return str(number), copies.setdefault(number, np.full(9, number))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(store.write, 1, "log", spool)
        spool.fill(map(copy, range(20)))
    assert read(store, *store.newest_first(), "log")["19"].tolist() == [19] * 9


def test_copying_outruns_a_stuck_disk_and_a_failed_copy_leaves_no_snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr(array_file, "SPOOL_BYTES", 0)
    monkeypatch.setattr(array_file, "SPOOL_SECONDS", 0.01)
    store, spool = store_at(tmp_path), array_file.Spool()
    with pytest.raises(ZeroDivisionError):
        spool.fill((str(number), np.ones(9 // number)) for number in (3, 2, 1, 0))
    with pytest.raises(OSError, match="could not be copied"):
        store.write(1, "log", spool)
    assert store.newest_first() == []


def test_unusable_storage_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write snapshots"):
        store_at(tmp_path / "file").check()
    with pytest.raises(UserError, match=r"snapshots\.url"):
        store_at("nonsense://place")
