"""The columns that rules read, each worked out when it is first asked for."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import polars as pl

from detector.arrays.hashing import keys_of, pair_keys
from detector.arrays.kernels import Array
from detector.arrays.ragged import Ragged
from detector.rules.hosts import Hosts, hosts_in
from detector.rules.matching import words_of
from detector.rules.spec import FieldSpec
from detector.state.rows import UNDATED
from detector.text.content import content_of
from detector.text.readable import readable_text

MOST_LINKS = 4
_TIMES = ("ts", "author_created")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Inputs:
    def __init__(self, frame: pl.DataFrame, rows: Array, fields: Mapping[str, FieldSpec]) -> None:
        self.frame, self.rows, self._fields = frame, rows, fields
        self.computed: dict[str, pl.Series] = {}
        self.entries: dict[str, pl.Series] = {}
        """For each list, the entry that each post matched."""
        self._words: dict[tuple[str, bool], Ragged] = {}
        self._hosts: dict[str, Hosts] = {}
        self._keys: dict[str, Array] = {}

    def __getitem__(self, name: str) -> pl.Series:
        if name not in self.computed:
            column = self._compute(name)
            self.computed[name] = column if column.name == name else column.alias(name)
        return self.computed[name]

    def select(self, names: Iterable[str]) -> pl.DataFrame:
        """A frame of `id` and these columns."""
        return pl.DataFrame([self[name] for name in dict.fromkeys(["id", *names])])

    def _compute(self, name: str) -> pl.Series:
        if name in self._fields:
            return self._extra_field(self._fields[name].path or name, self._fields[name].type)
        if name == "content":
            return content_of(self.frame)
        if name == "folded":
            return readable_text(self["content"])
        if name == "domain":
            rows, hosts = self.links
            first = np.flatnonzero(np.diff(rows, prepend=-1))
            return self._nulls().scatter(rows[first], hosts.gather(first))
        column = self.frame.get_column(name)
        if name == "rating":  # as it was written, so that `IN (4.1, 5)` finds 4.1
            return column.cast(pl.Float64).round(4)
        return column.dt.replace_time_zone(None) if name in _TIMES else column

    def _nulls(self) -> pl.Series:
        return pl.Series(dtype=pl.String).clear(len(self.frame))

    def _extra_field(self, path: str, kind: str) -> pl.Series:
        text = self["extra"].str.json_path_match("$" + "".join(f"['{key}']" for key in path.split(".")))
        if kind == "number":
            return text.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
        if kind == "flag":
            return text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        return text

    @cached_property
    def times(self) -> Array:
        """The time that expiry dates are compared with: the post's, or else its site's."""
        return np.where(self.rows["time"] == UNDATED, self.rows["clock"], self.rows["time"])

    @cached_property
    def links(self) -> tuple[Array, pl.Series]:
        """The rows that hold links, each repeated for its different hosts, and those hosts."""
        rows, names, is_link = self.hosts("content")
        places = np.flatnonzero(is_link)
        keys = keys_of(names.gather(places), rows[places].astype(np.uint64) << np.uint64(32))
        places = places[np.sort(np.unique(keys, return_index=True)[1])]
        places = places[np.arange(len(places)) - np.searchsorted(rows[places], rows[places]) < MOST_LINKS]
        return rows[places], names.gather(places)

    def hosts(self, field: str) -> Hosts:
        if field not in self._hosts:
            self._hosts[field] = hosts_in(self[field])
        return self._hosts[field]

    def words(self, field: str, fold: bool) -> Ragged:
        if (field, fold) not in self._words:
            if fold:
                text = self["folded"] if field == "content" else readable_text(self[field])
            else:
                text = self[field].str.to_lowercase()
            self._words[field, fold] = words_of(text)
        return self._words[field, fold]

    def keys(self, name: str) -> Array:
        """A hash of each value within its site, or 0 for null."""
        if name not in self._keys:
            if name in ("author", "target"):
                self._keys[name] = self.rows[name].copy()
            else:
                column = self.entries[name] if name in self.entries else self[name]
                self._keys[name] = keys_of(column.cast(pl.String), self.rows["site_key"])
        return self._keys[name]

    def joint_keys(self, names: Iterable[str], rows: Array, hosts: Array) -> Array:
        """A hash of several values of these rows. `hosts` stands in for the keys of `domain`."""
        keys = None
        for name in names:
            part = hosts if name == "domain" else self.keys(name)[rows]
            keys = part if keys is None else pair_keys(keys, part)
        return np.ones(len(rows), np.uint64) if keys is None else keys
