"""Which posts behind a piece of evidence have been reported, so that each comes out once."""

from detector.alerts.accusation import Channel
from detector.rules.recent import Now, Recent
from detector.signals.evidence import Evidence
from detector.state.limits import Limits
from detector.state.rows import DAY
from detector.state.store import Store

_REMEMBERED = 24
_Reported = dict[str, list[int]]
"""By kind of evidence and channel: a floor, then the numbers of the posts above it that were reported."""


class Exposure(Store):
    def __init__(self, limits: Limits) -> None:
        self.cases = Recent[int, _Reported](int, _Reported, limits.cases, int(limits.post_days * DAY), 900)

    def expose(
        self,
        now: Now,
        channel: Channel,
        name: str,
        evidence: Evidence,
        row: int,
        number: int,
        is_gathering: bool,
    ) -> tuple[list[int], list[int]]:
        """The posts that the row's post exposes, and the last few that were reported before."""
        case = evidence.case.item(row)
        lists = self.cases.put(now, case, self.cases.get(now, case) or {})
        reported = lists.setdefault(f"{name} {channel.kind} {channel.shadow}", [0])
        # A small case is read whole, since a late event can bring an older post into view. In a flood,
        # only what came after the last reported post is read, which is usually nothing.
        after = reported[-1] if is_gathering and reported[0] else reported[0]
        found = evidence.related(row, after) if after < number - 1 else []
        new = [post for post in found if post != number and post not in reported]
        known = [post for post in found if post in reported]
        reported += [*new, number]
        reported.sort()
        del reported[: -_REMEMBERED - 1]
        return new, known

    def forget(self, now: Now, case: int) -> None:
        self.cases.remove(now.site_key, case)
