"""The state behind the counters and labels that rule files declare."""

import numpy as np
import polars as pl

from detector.arrays.hashing import keys_of
from detector.arrays.kernels import Array, kernel
from detector.rules.inputs import MOST_LINKS, Inputs
from detector.rules.ruleset import Counter
from detector.signals.batch import Batch
from detector.signals.evidence import Evidence
from detector.signals.trail import Trail
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.rows import DAY, FOREVER, UNDATED
from detector.state.sliding import SlidingCount, SlidingDistinct
from detector.state.store import Store
from detector.state.table import NO_OWNERS, Found, Table, claim

_LABEL = np.dtype([("until", "i8")])


@kernel
def _recall(found: Found, weights: Array, keys: Array, values: Array) -> None:
    """Note what each new post is counted under, and look that up for each retracted one."""
    for at in range(len(weights)):
        if found.slots[at]:
            counted = claim(found, at)
            for place in range(keys.shape[1]):
                if weights[at] > 0:
                    counted.keys[place], counted.values[place] = keys[at, place], values[at, place]
                else:
                    keys[at, place], values[at, place] = counted.keys[place], counted.values[place]
                    counted.keys[place] = counted.values[place] = 0


class CounterState(Store):
    def __init__(self, counter: Counter, limits: Limits, posts: Posts) -> None:
        self._counter, window = counter, int(counter.spec.within)
        self._width = MOST_LINKS if "domain" in (*counter.per, counter.spec.distinct) else 1
        self.counts = (SlidingDistinct if counter.spec.distinct else SlidingCount)(window, limits.window_keys)
        self.trail = Trail(posts, counter.fingerprint, window, limits.window_keys, self._width)
        # A retraction lacks the post's text and signals, so its keys are kept while it is in the window.
        record = np.dtype([("keys", "u8", (self._width,)), ("values", "u8", (self._width,))])
        self.counted = Table(record, limits.window_keys, window)

    def count(self, batch: Batch, inputs: Inputs, meets_filter: Array) -> tuple[pl.Series, Evidence, Array]:
        """Each post's count, its evidence, and which of its domains has that count."""
        rows, width = batch.rows, self._width
        keys, values = self._keys(batch, inputs)
        is_counted = meets_filter & keys.any(axis=1) & (rows["time"] != UNDATED)
        is_retracted = batch.weights < 0
        keys *= batch.is_post[:, None]
        found = self.counted.find(rows["key"] * (is_counted | is_retracted), rows, is_counted, rows["author"])
        _recall(found, batch.weights, keys, values)
        weights = is_counted.astype(np.int8) - is_retracted
        owners = rows["author"] if "author" in self._counter.per else NO_OWNERS

        flat = np.flatnonzero(keys)
        of_row = flat // width
        is_every_row = width == 1 and len(flat) == len(rows)
        arguments = (
            rows if is_every_row else rows.take(of_row),
            weights[of_row],
            owners[of_row] if len(owners) else owners,
        )
        totals = np.full(keys.shape, np.nan, np.float32)
        if isinstance(self.counts, SlidingDistinct):
            totals.flat[flat] = self.counts.count_distinct(keys.flat[flat], values.flat[flat], *arguments)
        else:
            totals.flat[flat] = self.counts.count(keys.flat[flat], *arguments)

        best = np.nan_to_num(totals, nan=-1).argmax(axis=1) if width > 1 else np.zeros(len(rows), np.int64)
        chosen = np.arange(len(rows)), best
        evidence = self.trail.follow(batch, keys * is_counted[:, None], owners, best)
        return pl.Series(totals[chosen], nan_to_null=True).cast(pl.Int64), evidence, best

    def _keys(self, batch: Batch, inputs: Inputs) -> tuple[Array, Array]:
        """What each row is counted under and its distinct value, with a column for each of its domains."""
        keys, values = np.zeros((2, len(batch), self._width), np.uint64)
        if self._width == 1:
            rows, places, hosts = np.arange(len(batch)), np.zeros(len(batch), np.int64), NO_OWNERS
        else:
            rows, names = inputs.links
            places = np.arange(len(rows)) - np.searchsorted(rows, rows)
            hosts = keys_of(names, batch.rows["site_key"][rows])
        distinct = self._counter.spec.distinct
        keys[rows, places] = inputs.joint_keys(self._counter.per, rows, hosts)
        values[rows, places] = inputs.joint_keys([distinct] if distinct else [], rows, hosts)
        return keys, values


@kernel
def _read_and_write(found: Found, times: Array, durations: Array, flags: Array) -> None:
    for at in range(len(times)):
        if found.slots[at]:
            label = claim(found, at)
            flags[at] = not found.fresh[at] and times[at] < label.until
            if durations[at]:
                until = FOREVER if times[at] == UNDATED else times[at] + durations[at]
                label.until = until if found.fresh[at] else max(label.until, until)


class LabelState(Store):
    """The accounts that carry one label."""

    def __init__(self, limits: Limits) -> None:
        self.accounts = Table(_LABEL, limits.window_keys, limits.idle_days * DAY)

    def read_and_write(self, batch: Batch, times: Array, durations: Array) -> pl.Series:
        """Whether each post's author has the label from an earlier post. A duration puts it on."""
        authors, flags = batch.rows["author"] * batch.is_post, np.zeros(len(batch), np.bool_)
        _read_and_write(
            self.accounts.find(authors, batch.rows, durations > 0, authors), times, durations, flags
        )
        return pl.Series(flags)
