"""Loads or compiles every kernel of the engine, so that no partition has to wait for one."""

import numpy as np
import polars as pl

from detector.drill.traffic import demo_stream
from detector.engine import Engine
from detector.events import frame
from detector.rules.load import rules_from_sources
from detector.scoring.accounts import AccountWording
from detector.scoring.wording import BUCKETS, Wording
from detector.state.rows import ROW

_HONEST_EVENTS = 2000
_RULES = b"""
extends: defaults
lists:
  some_words: {match: words, entries: [royalty]}
  some_texts: {match: texts, entries: [Do not waste your money anywhere else in town. Book today!]}
  some_domains: {match: domains, entries: [example.com]}
counters:
  some_posts: {per: target, within: 1h}
  some_authors: {per: target, distinct: author, within: 1h}
rules:
  - id: uses_every_kernel
    kind: troll
    when: (some_words OR some_texts OR some_domains) AND some_posts > 0 AND some_authors > 0
    score: 0.5
    reason: Listed
    label: {name: listed, for: 1d}
  - {id: all, kind: troll, when: author = 'd', score: 0.5, reason: All, evidence: [same_device, review_group]}
"""


def every_path() -> list[pl.DataFrame]:
    """Batches with each kind of abuse and each type of event."""
    events, plots = demo_stream(_HONEST_EVENTS)
    post = plots[0].events[0]
    changes: list[dict[str, object]] = [
        {"type": "vote", "value": 1, "author": "voter"},
        {"type": "report", "author": "reporter"},
        {"type": "account", "status": "banned"},
        {"type": "edit", "text": "Changed"},
        {"type": "label", "subject": {"type": "review", "id": post["id"]}, "verdict": "dismiss"},
        {"type": "label", "id": "apart", "subject": {"type": "account", "id": "maple"}, "verdict": "dismiss"},
        {"type": "delete"},
        {"type": "erase", "author": "skyline"},
    ]
    about_post = {"id": "change", "ts": events[-1]["ts"], "ref": post["id"], "author": post["author"]}
    group = [
        {"type": "review", "id": author + target, "author": author, "target": target, "rating": 5}
        for target in "wxyz"
        for author in "abcd"
    ]
    changes += [review | {"device": "d"} for review in group]
    return [frame(events), frame([about_post | change for change in changes])]


def warm_up() -> None:
    """Take a throw-away engine through those batches, and through a snapshot."""
    rules = rules_from_sources({"warm-up.yaml": _RULES})
    engine = Engine(rules)
    for batch in every_path():
        engine.process(batch)
    engine.tick(1 << 42)
    engine.sweep(engine.ledger.clocks())
    Engine(rules).load(engine.dump())
    # Only a site's own model reads wording.
    margins = Wording(*np.zeros((2, BUCKETS), np.float32)).margins(pl.Series(["Some words"]))
    AccountWording(1).add(np.ones(1, np.uint64), np.zeros(1, ROW), margins, 1)
