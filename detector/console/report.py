"""The console's case pages for one scan, with summary charts, as one HTML file."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from detector.alerts.outcome import Outcome
from detector.console import listing, pages
from detector.console.charts import Bar, Histogram, timeline
from detector.console.database import column, open_for_writing, scalar
from detector.console.dossier import gather
from detector.console.filing import file_alert
from detector.console.posts import CHANGE_TYPES, kept_columns, take_events
from detector.events.schema import POST_TYPES
from detector.rules.ruleset import SCORES
from detector.state.rows import MINUTE

SHOWN_CASES = 100
BACKGROUND_POSTS = 10_000
"""The last posts of the input, which stand for the site in a style comparison."""


class Report:
    """Events wait in a temporary file until it is known which of them are accused."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._folder = tempfile.TemporaryDirectory(prefix="detector-report-")
        self._db = open_for_writing(Path(self._folder.name, "cases.db"))
        self._spool = Path(self._folder.name, "events").open("w+b")  # noqa: SIM115
        self._sizes: list[int] = []
        self._rows = self._posts = self._alerts = 0
        self._minutes = Counter[int]()
        self._scores = {kind: np.zeros(10, np.int64) for kind in SCORES}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()
        self._spool.close()
        self._folder.cleanup()

    def add(self, events: pl.DataFrame | None, outcome: Outcome) -> None:
        """Take a batch of events, and what the engine made of it."""
        if events is not None:
            kept, packed = kept_columns(events, pl.lit(0)), io.BytesIO()
            kept.write_ipc_stream(packed, compression="lz4")
            self._sizes.append(self._spool.write(packed.getbuffer()))
            self._rows += kept.height
        for alert in outcome.alerts:
            file_alert(self._db, alert, 0)
        self._alerts += len(outcome.alerts)
        if outcome.scores.height:
            self._posts += outcome.scores.height
            for kind, counts in self._scores.items():
                counts += np.histogram(outcome.scores[kind].drop_nulls().to_numpy(), 10, (0, 1))[0]

    def html(self) -> str:
        """Call it once, when the input has ended."""
        db = self._db
        self._fill_in_posts()
        best = "SELECT * FROM cases ORDER BY state = 'dismissed', severity DESC, posts DESC, number LIMIT ?"
        kinds, rules = (
            [Bar(*row) for row in db.execute(f"{query} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 8")]
            for query in (
                "SELECT kind, sum(cases) FROM tallies WHERE cases",
                "SELECT rule, count(*) FROM case_rules",
            )
        )
        accused = Counter(
            column(db, "SELECT ts FROM posts WHERE ts NOT NULL AND key IN (SELECT post FROM accused)")
        )
        span = [*accused, *self._minutes]
        return pages.render(
            "report.html",
            title=self._title,
            stylesheet=pages.stylesheet(),
            dossiers=[gather(db, case) for case in db.execute(best, (SHOWN_CASES,)).fetchall()],
            totals={
                "posts": self._posts,
                "accused posts": scalar(db, "SELECT count(DISTINCT post) FROM accused"),
                "accused accounts": scalar(db, "SELECT count(DISTINCT account) FROM members"),
                "alerts": self._alerts,
                "cases": scalar(db, "SELECT count(*) FROM cases"),
            },
            traffic=timeline(self._minutes, span, MINUTE),
            accusations=timeline(accused, span, MINUTE),
            kinds=kinds,
            rules=rules,
            targets=listing.targets_under_attack(db, 0, 8, among=-1),
            scores={
                kind: _score_histogram(counts.tolist())
                for kind, counts in self._scores.items()
                if counts.any()
            },
        )

    def _fill_in_posts(self) -> None:
        db, left = self._db, self._rows
        posts = pl.Series(column(db, "SELECT id FROM posts"), dtype=pl.String)
        accounts = pl.Series(column(db, "SELECT DISTINCT id FROM members"), dtype=pl.String)
        wanted = (
            pl.col("type").is_in([*CHANGE_TYPES, "article"])
            | pl.col("id").is_in(posts.implode())
            | pl.col("author_id").is_in(accounts.implode())
        )
        for events in self._spooled():
            in_background = pl.int_range(pl.len()) >= left - BACKGROUND_POSTS
            left -= events.height
            if len(posts):
                take_events(db, events.filter(wanted | in_background))
            times = events["ts"].filter(events["type"].is_in(POST_TYPES)).drop_nulls()
            self._minutes.update(dict((times // MINUTE * MINUTE).value_counts().iter_rows()))

    def _spooled(self) -> Iterator[pl.DataFrame]:
        self._spool.seek(0)
        for size in self._sizes:
            yield pl.read_ipc_stream(self._spool.read(size))


def _score_histogram(counts: list[int]) -> Histogram:
    return Histogram(
        [Bar(f"{n / 10:.1f}–{(n + 1) / 10:.1f}", count) for n, count in enumerate(counts)], "0.1"
    )
