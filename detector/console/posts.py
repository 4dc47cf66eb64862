"""Takes in events: the texts and times that alerts lack, and the edits, deletes, erasures and verdicts."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import polars as pl

from detector.console.database import Database, key, optional_key, scalar
from detector.console.forgetting import Names, delete_post, drop_reasons_naming, erase_account
from detector.console.verdicts import Label, record_label

KEPT_CHARS = 4000
CONTENT_TYPES = ("review", "comment", "article")
CHANGE_TYPES = ("edit", "delete", "erase", "label")

_STORED = (
    *("site", "type", "id", "ts", "author_id", "target_id", "title", "text", "rating", "url", "target_name"),
    *("author_name", "author_created", "ip", "device", "email", "seen"),
)
_OF_CHANGES = ("ref", "ref_type", "subject_type", "subject_id", "verdict", "kind", "moderator")
_EDITABLE = ("title", "text", "rating")
_FIXED = [name for name in ("author", "target", *_STORED) if name not in _EDITABLE]
# A post keeps what an edit that came first has changed. A repeat of a deleted one brings nothing back.
_INSERT = f"""
    INSERT INTO posts (key, author, target, {", ".join(_STORED)})
    SELECT {", ".join(f"?{n + 1}" for n in range(3 + len(_STORED)))}
    WHERE NOT EXISTS (SELECT 1 FROM erased WHERE key = ?1 OR (key = ?2 AND ts >= ?7))
    ON CONFLICT (key) DO UPDATE SET
        {", ".join(f"{name} = excluded.{name}" for name in _FIXED)},
        {", ".join(f"{name} = coalesce(iif(edited, {name}, NULL), excluded.{name})" for name in _EDITABLE)},
        partial = 0, deleted = 0, changed = iif(deleted, NULL, changed)
    WHERE iif(deleted, ts IS NULL AND excluded.ts > changed, partial)"""


def kept_columns(events: pl.DataFrame, seen: pl.Expr) -> pl.DataFrame:
    """The rows and columns of a batch of events that the console has a use for."""
    is_article = pl.col("type") == "article"
    return (
        events.lazy()
        .filter(pl.col("type").is_in([*CONTENT_TYPES, *CHANGE_TYPES]))
        .with_columns(
            pl.col("type", "ref_type").cast(pl.String),
            pl.col("ts", "author_created").to_physical(),
            pl.when(~is_article).then(pl.col("text").str.head(KEPT_CHARS)),
            pl.col("title").str.head(300),
            author_id="author",
            target_id="target",
            seen=seen,
        )
        .select(*_STORED, *_OF_CHANGES)
        .collect()
    )


def take_events(db: Database, events: pl.DataFrame) -> None:
    """Apply rows from `kept_columns`, in order."""
    erased: Names = []
    for is_content, rows in groupby(events.iter_rows(), lambda row: row[1] in CONTENT_TYPES):
        if is_content:
            _insert(db, rows)
        else:
            for row in rows:
                _change(db, dict(zip(events.columns, row, strict=True)), erased)
    drop_reasons_naming(db, erased)


def _insert(db: Database, rows: Iterable[tuple[Any, ...]]) -> None:
    def keyed(row: tuple[Any, ...]) -> tuple[Any, ...]:
        site, kind, name, _, author, target = row[:6]
        keys = key(site, kind, name), optional_key(site, "account", author)
        return *keys, optional_key(site, "target", target), *row[: len(_STORED)]

    db.executemany(_INSERT, map(keyed, rows))


def _change(db: Database, event: dict[str, Any], erased: Names) -> None:
    site, ts, seen = event["site"], event["ts"], event["seen"]
    author = optional_key(site, "account", event["author_id"])
    match event["type"]:
        case "erase":
            erased += erase_account(db, key(site, "account", event["author_id"]), ts, seen)
        case "delete":
            known = _type_of(db, site, event["ref"], event["ref_type"], event["author_id"])
            for kind in [known] if known else CONTENT_TYPES:  # it may have overtaken its post
                delete_post(db, site, kind, event["ref"], ts, seen)
        case "edit":
            if known := _type_of(db, site, event["ref"], event["ref_type"], event["author_id"]):
                db.execute(
                    """UPDATE posts SET title = coalesce(:title, title), rating = coalesce(:rating, rating),
                           text = iif(type = 'article', NULL, coalesce(:text, text)),
                           author = coalesce(author, iif(partial, :author, NULL)), edited = 1, changed = :ts
                       WHERE key = :key AND NOT deleted AND coalesce(:ts >= changed, 1)""",
                    event | {"key": key(site, known, event["ref"]), "author": author},
                )
        case "label":
            kind, name = event["subject_type"], event["subject_id"]
            if kind == "post":
                kind = _type_of(db, site, name, None, None) or kind
            if not scalar(db, "SELECT 1 FROM erased WHERE key = ?", key(site, kind, name)):
                verdict = event["verdict"], event["kind"], event["moderator"]
                record_label(db, Label(site, kind, name, *verdict, seen))


def _type_of(db: Database, site: str, ref: str, stated: str | None, author: str | None) -> str | None:
    """Which post an id means. As in the engine: one by the event's own author, else the latest."""
    return stated or scalar(
        db,
        """SELECT type FROM posts WHERE key IN (?, ?, ?)
           ORDER BY deleted, partial, type = 'article', coalesce(author_id = ?, 0) DESC,
               ts DESC, number DESC""",
        *(key(site, kind, ref) for kind in CONTENT_TYPES),
        author,
    )
