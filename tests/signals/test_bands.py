"""The index against a dictionary, while it grows, fills up and is cleaned in place."""

from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from detector.signals.bands import Bands, exchange, file_under

KEPT, KEYS_PER_POST = 200, 10


@pytest.mark.parametrize("seed", range(3))
def test_a_key_leads_to_its_latest_post_for_as_long_as_that_is_kept(seed):
    random, latest, tables = Random(seed), {}, []
    posts = SimpleNamespace(head=1)
    posts.view = lambda: SimpleNamespace(base=max(posts.head - KEPT, 1))
    bands = Bands(posts, KEPT, lambda view: np.ones(posts.head - view.base, np.bool_))
    for number in range(1, 2000):
        posts.head = number + 1
        if number % 700 == 0:
            bands.load(bands.dump())
        bands.reserve(KEYS_PER_POST, posts.view())
        keys, found, floor = (
            random.sample(range(9000), KEYS_PER_POST),
            np.zeros(10, np.int64),
            posts.view().base,
        )
        hashes = np.array([file_under(bands.table, np.uint64(key)) for key in keys], np.uint64)
        count = exchange(bands.table, hashes, number, found)
        bands.count += KEYS_PER_POST - count
        expected = [latest[key] for key in keys if latest.get(key, 0) >= floor]
        assert [each for each in found[:count] if each >= floor] == expected
        latest |= dict.fromkeys(keys, number)
        tables.append(len(bands.table))
    assert np.count_nonzero(bands.table) == bands.count
    assert max(tables) < 1024 + 1.5 * KEPT * KEYS_PER_POST
