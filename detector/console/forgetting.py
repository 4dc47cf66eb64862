"""Deletes, erasure and retention."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

import msgspec
import polars as pl

from detector.alerts.alert import Reason
from detector.console.database import Database, Row, as_json, key, note, scalar, set_note

_LISTED = "(SELECT value FROM json_each(?))"
_COUNTS = {"alerts": "alerts", "accused": "posts", "members": "accounts"}
"""The column of `cases` that counts each table's rows."""
Names = list[tuple[int, str]]
"""Cases, each with a name that its reasons may no longer hold."""


def delete_post(db: Database, site: str, kind: str, name: str, ts: int | None, seen: int) -> None:
    """The post's words go, and the reasons that could quote them. Its id stays, for a verdict on its case."""
    post = key(site, kind, name)
    db.execute(
        """INSERT INTO posts (key, site, type, id, seen, changed, deleted) VALUES (?, ?, ?, ?, ?, ?, 1)
           ON CONFLICT (key) DO UPDATE SET deleted = 1, changed = excluded.changed, title = NULL, text = NULL,
               rating = NULL, url = NULL, ip = NULL, device = NULL, email = NULL""",
        (post, site, kind, name, seen, ts),
    )
    db.execute("UPDATE alerts SET reasons = '[]' WHERE post = ?", (post,))
    set_note(db, "unflushed", 1)


def erase_account(db: Database, account: int, ts: int | None, seen: int) -> Names:
    """Give the result to `drop_reasons_naming`, together with that of other erasures."""
    if ts is not None and scalar(db, "SELECT 1 FROM erased WHERE key = ? AND ts >= ?", account, ts):
        return []  # a repeat, which must not take what the account has posted since
    latest = scalar(db, "SELECT max(ts) FROM posts WHERE author = ? AND NOT partial", account)
    until = max((time for time in (ts, latest) if time is not None), default=None)
    db.execute("REPLACE INTO erased VALUES (?, ?, ?)", (account, until, seen))
    return _forget_account(db, account, until, seen)


def forget_again(db: Database, posts: list[int], accounts: Collection[int]) -> None:
    """Take back what an alert has just added about posts and accounts that are already gone."""
    erased = db.execute(f"SELECT * FROM erased WHERE key IN {_LISTED}", (as_json([*accounts, *posts]),))
    names: Names = []
    for gone, until, seen in erased.fetchall():
        if gone in accounts:
            names += _forget_account(db, gone, until, seen)
        else:
            _forget_posts(db, [gone], seen)
    drop_reasons_naming(db, names)
    if scalar(db, "SELECT deleted FROM posts WHERE key = ?", posts[0]):
        db.execute("UPDATE alerts SET reasons = '[]' WHERE post = ?", posts[:1])


def expire(db: Database, before: int) -> None:
    """Drop what was published before this time."""
    db.execute("DELETE FROM cases WHERE seen < ?", (before,))
    for table in _COUNTS:
        _remove(db, table, "seen < ?", before)
    db.execute("DELETE FROM posts WHERE seen < ? AND key NOT IN (SELECT post FROM accused)", (before,))
    db.execute("DELETE FROM labels WHERE seen < ? AND key NOT IN (SELECT key FROM names)", (before,))
    db.execute("DELETE FROM erased WHERE seen < ?", (before,))
    db.execute("DELETE FROM tallies WHERE cases = 0")
    set_note(db, "unflushed", 1)


def trim_posts(db: Database, keep: int) -> None:
    """Of posts that are no longer recent, keep those that a case page can show."""
    done, edge = note(db, "trimmed") or 0, (scalar(db, "SELECT max(number) FROM posts") or 0) - keep
    if edge > done:
        db.execute(
            """DELETE FROM posts WHERE number > ? AND number <= ?
               AND NOT EXISTS (SELECT 1 FROM accused WHERE post = posts.key)
               AND NOT EXISTS (SELECT 1 FROM members WHERE account = posts.author)""",
            (done, edge),
        )
        set_note(db, "trimmed", edge)


def flush_removed(db: Database) -> None:
    """Empty SQLite's write-ahead log, whose older pages still hold what was removed."""
    if note(db, "unflushed") and not scalar(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
        with db:
            set_note(db, "unflushed", 0)


def _forget_account(db: Database, account: int, until: int | None, seen: int) -> Names:
    """Only what is dated after `until` stays: the account has come back."""
    earlier = "coalesce(ts <= ?, 1)"
    posts = db.execute(f"SELECT * FROM posts WHERE author = ? AND {earlier}", (account, until)).fetchall()
    _forget_posts(db, [post["key"] for post in posts], seen)
    _anonymise_alerts(db, f"author = ? AND {earlier}", account, until)
    db.execute("DELETE FROM labels WHERE key = ?", (account,))
    if not scalar(db, "SELECT 1 FROM posts WHERE author = ?", account):
        until = None
    shown_as = {post["author_name"] for post in posts} - {None}
    memberships = _remove(db, "members", f"account = ? AND {earlier}", account, until)
    return [(member["case_no"], name) for member in memberships for name in (member["id"], *shown_as)]


def _forget_posts(db: Database, posts: list[int], seen: int) -> None:
    listed = as_json(posts)
    db.execute("REPLACE INTO erased SELECT value, NULL, ? FROM json_each(?)", (seen, listed))
    db.execute(f"DELETE FROM posts WHERE key IN {_LISTED}", (listed,))
    db.execute(f"DELETE FROM labels WHERE key IN {_LISTED}", (listed,))
    _anonymise_alerts(db, f"post IN {_LISTED}", listed)
    set_note(db, "unflushed", 1)
    _remove(db, "accused", f"post IN {_LISTED}", listed)


def _anonymise_alerts(db: Database, condition: str, *values: object) -> None:
    # The alert's score and rules stay, since they may be all that accuses the rest of its case.
    blanks = "post = NULL, author = NULL, target = NULL, ts = NULL, reasons = '[]', linked = '[]'"
    db.execute(f"UPDATE alerts SET {blanks} WHERE {condition}", values)


def drop_reasons_naming(db: Database, names: Names) -> None:
    """Each case's alerts are searched once, since a flood's accounts tend to be erased together."""
    by_case = defaultdict[int, dict[str, str]](dict)
    for case, name in names:
        by_case[case][as_json(name)[1:-1]] = name
    for case, spellings in by_case.items():
        alerts = db.execute("SELECT number, reasons FROM alerts WHERE case_no = ?", (case,)).fetchall()
        texts = pl.Series([alert["reasons"] for alert in alerts], dtype=pl.String)
        found = texts.str.extract_many(list(spellings), overlapping=True).to_list()
        for (number, reasons), spelt in zip(alerts, found, strict=True):
            if named := [spellings[each] for each in set(spelt)]:
                pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, named))})(?!\w)")
                kept = [
                    reason
                    for reason in msgspec.json.decode(reasons, type=list[Reason])
                    if not pattern.search(reason.text) and reason.value not in named
                ]
                db.execute("UPDATE alerts SET reasons = ? WHERE number = ?", (as_json(kept), number))


def _remove(db: Database, table: str, condition: str, *values: object) -> list[Row]:
    """Take rows out of their cases, and drop the cases that then accuse nobody."""
    returned = "case_no, id" if table == "members" else "case_no"
    rows = db.execute(f"DELETE FROM {table} WHERE {condition} RETURNING {returned}", values).fetchall()
    losses, count = list(Counter(row["case_no"] for row in rows).items()), _COUNTS[table]
    db.executemany(f"UPDATE cases SET {count} = {count} - ?2 WHERE number = ?1", losses)
    db.executemany(
        "DELETE FROM cases WHERE number = ? AND posts + accounts = 0", [loss[:1] for loss in losses]
    )
    return rows
