"""A time range of the log, for backtests: the events as the daemon judged them, in that order."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from detector.alerts.alert import Alert
from detector.stream import client
from detector.stream.log import SOURCE_COLUMNS, read_headers
from detector.stream.order import Order
from detector.stream.settings import Settings, load_settings


def read_range(config: Path | None, since_ms: int | None, until_ms: int | None) -> Iterator[pl.DataFrame]:
    """Described events dated from `since_ms` to before `until_ms`."""
    for rows in _judged(load_settings(config), since_ms):
        if since_ms is not None:
            rows = rows.filter(pl.col("ts").to_physical() >= since_ms)
        if until_ms is not None:
            rows = rows.filter(pl.col("ts").to_physical() < until_ms)
        if rows.height:
            yield rows.drop(SOURCE_COLUMNS)


def publish(config: Path | None, alerts: list[Alert]) -> None:
    client.publish_alerts(load_settings(config), alerts)


def _judged(settings: Settings, since_ms: int | None) -> Iterator[pl.DataFrame]:
    orders: defaultdict[int, Order] = defaultdict(Order)
    with client.reader(settings, settings.topics.log) as consumer:
        if since_ms:
            # No event is dated later than the record that carries it.
            firsts = consumer.offsets_for_times(dict.fromkeys(consumer.assignment(), since_ms))
            for place, first in firsts.items():
                consumer.seek(place, first.offset) if first else consumer.seek_to_end(place)
        for records in client.batches(consumer):
            due = (orders[record.partition].due(record, read_headers(record)) for record in records)
            if frames := [rows for rows in due if rows.height]:
                yield pl.concat(frames, rechunk=True)
