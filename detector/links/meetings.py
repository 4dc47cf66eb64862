"""Carries verdicts of "different people" to and from the accounts that meet on a target by an identifier.

Each such meeting is a new case, so dismissing one would not by itself spare a family the next.
"""

import numpy as np

from detector.links.activity import CROWD
from detector.links.rings import Rings
from detector.signals.batch import Batch

_USUAL_OTHERS = {"address": 2, "device": 1, "email": 0}
"""Meetings within a household are too many to remember, and make no case."""


def meetings(batch: Batch) -> list[tuple[int, str]]:
    """The row and the identifier of each, the last first."""
    found = []
    for name in _USUAL_OTHERS:
        if (here := batch.signals.get(f"link_{name}_target_accounts")) is not None:
            is_meeting = batch.is_post & (here > 0) & (batch.signals[f"link_{name}_accounts"] < CROWD)
            found += [(row, name) for row in np.flatnonzero(is_meeting).tolist()]
    return sorted(found, reverse=True)


def note_meeting(rings: Rings, batch: Batch, row: int, name: str) -> None:
    evidence, posts, author = batch.evidence[f"same_{name}"], batch.posts, int(batch.rows["author"][row])
    authors = posts.records["author"][np.array(evidence.related(row, 0), np.int64) - posts.base]
    others = [key for key in np.unique(authors).tolist() if key != author]
    counts = batch.signals[f"link_{name}_target_accounts"]
    counts[row] = max(counts[row] - rings.count_apart(author, others), 0)
    if counts[row] > _USUAL_OTHERS[name]:
        rings.note_case(int(evidence.case[row]), [*others, author])
