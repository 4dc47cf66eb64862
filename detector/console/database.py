"""The console's SQLite file. All that it holds comes from the topics, in whatever order they are read."""

import hashlib
import secrets
import sqlite3
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec

from detector.errors import UserError

FORMAT = 1
APPLICATION_ID = 0x53484C4C
SEVERITIES = ("low", "medium", "high")
DAY_MS = 86_400_000
REBUILD = (
    "Export its verdicts with `detector verdicts`, then delete it: the console rebuilds it from the topics"
)

Database = sqlite3.Connection
Row = sqlite3.Row


def open_for_writing(path: Path) -> Database:
    """Create the file if it is missing. Only its owner may read it, since it holds users' posts."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise UserError(f"case pages need SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}")
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        db = _connect(path, "rw")
        if not scalar(db, "SELECT count(*) FROM sqlite_schema"):
            schema = resources.files(__package__).joinpath("schema.sql").read_text()
            db.executescript(
                f"BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
                f"INSERT INTO notes VALUES ('form_token', '{secrets.token_hex(16)}'); COMMIT;"
            )
        _check_format(db, path)
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -131072; PRAGMA wal_autocheckpoint = 20000;"
        )
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"cannot use {path} as the console's database: {error}") from None
    return db


def open_for_reading(path: Path) -> Database:
    """A view of the file as it stands at the first query, which no writer holds up."""
    if not path.exists():
        raise UserError(f"there is no console database at {path}; `detector console` makes it")
    try:
        db = _connect(path, "ro")
        db.execute("BEGIN")
        _check_format(db, path)
    except sqlite3.Error as error:
        raise UserError(f"cannot read the console's database {path}: {error}") from None
    return db


def key(site: str, kind: str, name: str) -> int:
    """Stands for one post, account, target, alert or case of one site."""
    named = f"{len(site)}/{site}/{kind}/{name}".encode()
    return int.from_bytes(hashlib.blake2b(named, digest_size=8).digest(), signed=True)


def optional_key(site: str, kind: str, name: str | None) -> int | None:
    return None if name is None else key(site, kind, name)


def scalar(db: Database, query: str, *values: object) -> Any:
    """The first value of the first row, or None."""
    row = db.execute(query, values).fetchone()
    return row[0] if row else None


def column(db: Database, query: str, *values: object) -> list[Any]:
    return [row[0] for row in db.execute(query, values)]


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def note(db: Database, name: str) -> Any:
    return scalar(db, "SELECT value FROM notes WHERE name = ?", name)


def set_note(db: Database, name: str, value: object) -> None:
    db.execute("REPLACE INTO notes VALUES (?, ?)", (name, value))


def _connect(path: Path, mode: str) -> Database:
    db = sqlite3.connect(f"{path.resolve().as_uri()}?mode={mode}", uri=True, check_same_thread=False)
    db.row_factory = Row
    return db


def _check_format(db: Database, path: Path) -> None:
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
        raise UserError(f"{path} is another program's database")
    if (found := scalar(db, "PRAGMA user_version")) != FORMAT:
        raise UserError(
            f"{path} has format {found}, and this version reads {FORMAT}. Export its verdicts with the "
            "version that wrote it, then delete it: the console rebuilds it from the topics"
        )
