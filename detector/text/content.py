"""A post's title and text as one."""

import polars as pl

_JOINED = pl.concat_str("title", "text", separator="\n", ignore_nulls=True)
_CONTENT = pl.when(_JOINED != "").then(_JOINED)


def content_of(events: pl.DataFrame) -> pl.Series:
    """Null where a post has neither."""
    if events["title"].null_count() == len(events):
        return events["text"]
    return events.select_seq(_CONTENT).to_series()
