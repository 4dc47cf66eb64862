"""What a release stored opens, whole, in this one. A new format adds files here and replaces none.

Each holds a partition after `history()`, which is model-written: as its log, and as its snapshot.
"""

import io
import lzma
from pathlib import Path

import msgspec
import pytest

from detector.drill.plots import accused_posts
from detector.state.limits import Limits
from detector.stream.array_file import ArrayFile
from detector.stream.log import Entry
from detector.stream.state import PartitionState
from tests.signals.streams import TEXT, post, prose
from tests.stream.test_state import records, rows

FOLDER = Path(__file__).parent


def history():
    article = {"type": "article", "id": "a", "text": prose(0, 9)}
    comments = [post(n, "ann", target="a", text=prose(n, 6)) for n in range(1, 13)]
    reviews = [post(n, type="review", target="t", rating=5, text=TEXT) for n in range(13, 18)]
    return [article, *comments, *reviews]


def restore(path):
    state, content = PartitionState(Limits()), lzma.decompress(path.read_bytes())
    if path.suffixes[0] == ".snapshot":
        state.load(ArrayFile(io.BytesIO(content)), 0)
    else:
        written = records(msgspec.msgpack.decode(content, type=list[Entry]))
        assert state.look_ahead(written)
        state.apply(written)
    return state


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.xz")), ids=lambda path: path.name)
def test_a_stored_partition_goes_on(path):
    state = restore(path)
    review = post(18, type="review", target="t", rating=1, text=TEXT)
    later = rows([*history(), review, post(19, "ann", target="a", text=prose(0, 3))], first=100)
    outcome = state.apply(records(later)).outcome
    outcome.extend(state.engine.finish())
    first, second = outcome.scores.rows(named=True)
    assert (first["dup_accounts"], first["target_mean_rating"]) == (5, 5)
    assert (second["author_posts_seen"], second["article_similarity"] > 0) == (12, True)
    # The last review before the snapshot was waiting in a cooldown.
    assert {"p17", "p18"} <= accused_posts(outcome.alerts)
