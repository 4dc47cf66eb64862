"""The console with a million generated alerts: how fast it files them, and how fast its pages come.

python -m benchmarks.console_scale [--alerts N]
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from random import Random

import polars as pl
from aiohttp.test_utils import TestClient, TestServer

from detector.alerts.alert import Alert, Reason, Related, Subject, Versions, decode, encode
from detector.console.database import DAY_MS, Database, column, key, open_for_writing, scalar
from detector.console.filing import file_alert
from detector.console.follower import Follower, now_ms
from detector.console.forgetting import expire
from detector.console.posts import kept_columns, take_events
from detector.console.verdicts import Label, record_label
from detector.console.web import Site
from detector.drill.traffic import organic
from detector.events import frame
from detector.stream.settings import Console, Settings

BATCH = 2000
PAGES = {
    "Case list": "/",
    "Case list, page 100": "/?page=100",
    "Case list, a kind with no case": "/?kind=absent",
    "Search for an account": "/?q=u-77",
    "A small case": "/case?site=site-1&id=case-1",
    "A case with a fifth of all alerts": "/case?site=site-0&id=flood",
    "Grafana's case table": "/api/cases",
    "Grafana's target table": "/api/targets",
    "Metrics": "/metrics",
}


def alerts(count: int, texts: list[str]) -> Iterator[Alert]:
    """A fifth are one flood; the rest make cases of two alerts."""
    random, start = Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    for number in range(count):
        flood, pair = number % 10 >= 8, number // 2
        yield Alert(
            id=f"a-{number}",
            ts=start + timedelta(seconds=number),
            site="site-0" if flood else f"site-{pair % 20}",
            kind="fake_review" if flood else random.choice(("fake_review", "troll", "sockpuppet")),
            score=random.random(),
            severity=random.choice(("low", "medium", "high")),
            subject=Subject("comment", f"p-{number}"),
            status="open",
            event=f"p-{number}",
            excerpt=texts[0] if flood else random.choice(texts),
            author=f"u-{random.randrange(count // 2)}",
            target=f"t-{random.randrange(5000)}",
            case="flood" if flood else f"case-{pair}",
            rules=[f"rule_{pair % 30}"],
            reasons=[Reason("dup_accounts", n, f"{n} other accounts posted this text") for n in (3, 4, 5)],
            related=Related([f"p-{number ^ 1}"], [f"u-{random.randrange(count // 2)}"]),
            versions=Versions(1, "rules", None),
        )


def seconds(db: Database, change: Callable[..., object], *values: object) -> float:
    began = time.perf_counter()
    with db:
        change(db, *values)
    return time.perf_counter() - began


def file_all(db: Database, records: list[bytes], seen: int) -> None:
    for record in records:
        file_alert(db, decode(record), seen)


def fill(db: Database, honest: pl.DataFrame, count: int) -> None:
    batches, now = honest.iter_slices(BATCH), now_ms()
    took = sum(seconds(db, take_events, kept_columns(batch, pl.lit(now))) for batch in batches)
    print(f"Posts stored a second: {len(honest) / took:,.0f}")
    source, took = alerts(count, honest["text"].drop_nulls().str.head(300)[:1000].to_list()), 0.0
    for done in range(0, count, BATCH):
        seen = now - 29 * DAY_MS * (count - done) // count
        took += seconds(db, file_all, list(map(encode, islice(source, BATCH))), seen)
    print(f"Alerts filed a second: {count / took:,.0f}")
    with db:
        for pair in range(100, count // 2, 50):
            verdict = "confirm" if pair % 3 else "dismiss"
            record_label(db, Label(f"site-{pair % 20}", "case", f"case-{pair}", verdict, None, None, now))


async def time_pages(db: Database, path: Path) -> None:
    settings = Settings(console=Console(database=str(path)))
    async with TestClient(TestServer(Site(settings, Follower(settings, db)).application())) as client:
        for name, address in PAGES.items():
            times = []
            for _ in range(7):
                began = time.perf_counter()
                await (await client.get(address, raise_for_status=True)).read()
                times.append(time.perf_counter() - began)
            print(f"{name}: {statistics.median(times) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=1_000_000)
    count = parser.parse_args().alerts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "console.db")
        db = open_for_writing(path)
        fill(db, frame(organic(50_000)), count)
        cases, judged = scalar(db, "SELECT count(*) FROM cases"), scalar(db, "SELECT count(*) FROM labels")
        print(f"{count:,} alerts, {cases:,} cases, {judged:,} verdicts: {path.stat().st_size / 1e6:,.0f} MB")
        asyncio.run(time_pages(db, path))
        flood = scalar(db, "SELECT case_no FROM names WHERE key = ?", key("site-0", "case", "flood"))
        for many in (1, 1000):
            members = column(db, "SELECT id FROM members WHERE case_no = ? LIMIT ?", flood, many)
            erasures = frame(
                [{"type": "erase", "id": "e", "site": "site-0", "author": id_} for id_ in members]
            )
            took = seconds(db, take_events, kept_columns(erasures, pl.lit(now_ms())))
            print(f"Erasing {len(members):,} of the large case's accounts: {took:.2f} s")
        hour_later = now_ms() - 29 * DAY_MS + DAY_MS // 24
        print(f"The hourly expiry: {seconds(db, expire, hour_later):.2f} s")
        db.close()


if __name__ == "__main__":
    main()
