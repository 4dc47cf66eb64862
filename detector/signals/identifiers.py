"""Accounts that share an address, a device or an email.

Offices, campuses and phone networks put strangers behind one address. So each identifier is counted twice:
over the whole site, which shows how common it is, and on one target, where strangers rarely meet.
"""

from detector.arrays.hashing import pair_keys
from detector.catalog import Signal
from detector.signals.batch import Batch
from detector.signals.family import Family
from detector.signals.trail import Trail
from detector.state.limits import Limits
from detector.state.posts import Posts
from detector.state.rows import DAY
from detector.state.sliding import SlidingDistinct
from detector.state.store import Store

SITE_WINDOW, TARGET_WINDOW = 30 * DAY, 7 * DAY
_IDENTIFIERS = ("address", "device", "email")

SIGNALS = tuple(
    signal
    for name in _IDENTIFIERS
    for signal in (
        Signal(
            f"link_{name}_accounts",
            "count",
            f"Other accounts that posted with this {name} within 30 days.",
            f"{{value}} other accounts used the same {name} within 30 days",
        ),
        Signal(
            f"link_{name}_target_accounts",
            "count",
            f"Other accounts that posted on this target with this {name} within 7 days, less those that a "
            "moderator has found to be other people.",
            f"{{value}} other accounts posted on this target with the same {name} within 7 days",
            f"same_{name}",
        ),
    )
)


class _Identifier(Store):
    def __init__(self, name: str, limits: Limits, posts: Posts) -> None:
        self.on_site = SlidingDistinct(SITE_WINDOW, limits.window_keys)
        self.on_target = SlidingDistinct(TARGET_WINDOW, limits.window_keys)
        self.trail = Trail(posts, name, TARGET_WINDOW, limits.window_keys)


class Identifiers(Family):
    name, version, signals = "identifiers", 1, SIGNALS

    def __init__(self, limits: Limits, posts: Posts) -> None:
        self.address, self.device, self.email = (_Identifier(name, limits, posts) for name in _IDENTIFIERS)

    def observe(self, batch: Batch) -> None:
        rows, weights, out = batch.rows, batch.weights, batch.declare(SIGNALS)
        authors = rows["author"].copy()
        counted = (weights != 0) & (authors != 0)
        for name in _IDENTIFIERS:
            stores: _Identifier = getattr(self, name)
            keys = rows[name] * counted
            on_target = pair_keys(keys, rows["target"])
            # The entries go with the last account that used them: they may be that account's alone.
            if keys.any():
                out[f"link_{name}_accounts"] = (
                    stores.on_site.count_distinct(keys, authors, rows, weights, authors) - 1
                )
                count = stores.on_target.count_distinct(on_target, authors, rows, weights, authors)
                out[f"link_{name}_target_accounts"] = count - 1
            batch.evidence[f"same_{name}"] = stores.trail.follow(batch, on_target, authors)
