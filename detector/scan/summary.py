"""What a scan found, for the terminal."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table
from rich.text import Text

from detector.alerts.alert import Alert
from detector.alerts.outcome import Outcome
from detector.safetext import counted, printable

_TOP_CASES = 8
_HEADER = ("Score", "Kind", "Posts", "Accounts", "Subject", "Why")


@dataclass
class _Case:
    strongest: Alert | None = None
    posts: set[tuple[str, str]] = field(default_factory=set)
    accounts: set[str] = field(default_factory=set)

    def weigh(self, alert: Alert | None) -> None:
        if alert and not (self.strongest and self.strongest.score >= alert.score):
            self.strongest = alert


class Summary:
    def __init__(self) -> None:
        self.events = self.posts = self.shadow_alerts = 0
        self.seconds = 0.0
        """Without the time spent compiling."""
        self.alerts: Counter[str] = Counter()
        self._cases = defaultdict[tuple[str, str], _Case](_Case)

    def add(self, events: int, outcome: Outcome) -> None:
        self.events += events
        self.posts += len(outcome.scores)
        self.shadow_alerts += len(outcome.shadow)
        for alert in outcome.alerts:
            self.alerts[alert.kind] += 1
            if alert.merged_into:  # it accuses nobody
                ended = self._cases.pop((alert.site, alert.case), _Case())
                case = self._cases[alert.site, alert.merged_into]
                case.weigh(ended.strongest)
                case.posts |= ended.posts
                case.accounts |= ended.accounts
            else:
                case = self._cases[alert.site, alert.case]
                case.weigh(alert)
                case.posts.add((alert.event_type, alert.event))
                case.posts.update(zip(alert.related.event_types, alert.related.events, strict=True))
                case.accounts.update(filter(None, (alert.author, *alert.related.accounts)))

    def show(self, console: Console, rejected: int = 0) -> None:
        cases = [(case.strongest, case) for case in self._cases.values() if case.strongest]
        cases.sort(key=lambda pair: (-pair[0].score, -len(pair[1].posts)))
        table = Table(*_HEADER, title="Top cases", title_justify="left")
        for alert, case in cases[:_TOP_CASES]:
            figures = f"{alert.score:.2f}", alert.kind, str(len(case.posts)), str(len(case.accounts))
            words = f"{alert.subject.type} {alert.subject.id}", alert.reasons[0].text if alert.reasons else ""
            table.add_row(*(Text(printable(cell, 120)) for cell in (*figures, *words)))
        if cases:
            console.print(table)
        kinds = ", ".join(f"{count:,} {printable(kind)}" for kind, count in self.alerts.most_common())
        found = f"{counted(self.alerts.total(), 'alert')} in {counted(len(cases), 'case')}: {kinds}."
        lines = [
            f"Read {counted(self.events, 'event')} and judged {counted(self.posts, 'post')} "
            f"in {self.seconds:.1f} s." + f" Rejected {counted(rejected, 'record')}." * bool(rejected),
            found if cases else "No alerts.",
        ]
        if self.shadow_alerts:
            lines.append(f"{self.shadow_alerts:,} more from rules in shadow mode (see --shadow).")
        console.print(Text("\n".join(lines)))
