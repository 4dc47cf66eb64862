"""One pass over the rows of a batch that matter to alerts: hits, merges, retractions and verdicts."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from detector.alerts.accusation import Accusation, Channel, Detail, PostType
from detector.alerts.alert import Reason
from detector.alerts.cases import Cases, account_case
from detector.alerts.cooldowns import FULL, Cooldowns
from detector.alerts.exposure import Exposure
from detector.alerts.reasons import reasons_for
from detector.alerts.writer import Writer, stable_id
from detector.arrays.hashing import keys_of
from detector.arrays.kernels import Array
from detector.rules.evaluate import Evaluation
from detector.rules.recent import Now
from detector.rules.ruleset import Rule, RuleSet
from detector.rules.sites import SiteRows
from detector.rules.spec import SubjectKind
from detector.rules.wording import shortened
from detector.signals.batch import Batch
from detector.state.posts import stored_names
from detector.state.rows import FOREVER, LABEL, UNDATED

EXCERPT = 300
_RECORD_FIELDS = ["time", "post", "key", "author", "target", "warm"]
_COLUMNS = ("site", "type", "id", "author", "target")
_CONFIRMED = Reason("confirmed", True, "A moderator confirmed this case or account earlier")


class _Row(NamedTuple):
    at: int
    now: Now
    time: int
    number: int
    key: int
    author_key: int
    target_key: int
    warm: bool
    site: str
    type: PostType
    id: str
    author: str | None
    target: str | None


class _Charge(NamedTuple):
    """The rules of one kind that fired on a post, the strongest first."""

    rules: list[Rule]
    ids: tuple[str, ...]
    lead: Rule
    """The strongest that alerts. The subject and the cooldown are its own."""
    evidence: tuple[str, ...]
    against_account: tuple[str, ...]
    """The evidence of the rules whose subject is the account."""

    @classmethod
    def of(cls, rules: list[Rule]) -> _Charge:
        alerting = [rule for rule in rules if rule.spec.alert]
        evidence = dict.fromkeys(name for rule in alerting for name in rule.evidence)
        against = (name for rule in alerting if rule.spec.subject == "account" for name in rule.evidence)
        ids = tuple(rule.id for rule in rules)
        return cls(rules, ids, alerting[0], tuple(evidence), tuple(dict.fromkeys(against)))


def _own_case(rule: Rule, row: _Row) -> int:
    if rule.spec.subject == "target" and row.target_key:
        return row.target_key
    return account_case(row.author_key) if row.author_key else row.key


class Hearing:
    def __init__(
        self,
        batch: Batch,
        sites: SiteRows,
        result: Evaluation,
        rules: RuleSet,
        cases: Cases,
        cooldowns: Cooldowns,
        exposure: Exposure,
        writer: Writer,
    ) -> None:
        self._batch, self._sites, self._result, self._rules = batch, sites, result, rules
        self._cases, self._cooldowns, self._exposure, self._writer = cases, cooldowns, exposure, writer
        self._raised: list[tuple[int, str, float]] = []
        self._agenda: list[tuple[Any, ...]] = [
            *((at, self._retract) for at in np.flatnonzero(batch.weights < 0).tolist()),
            *((at, self._apply_verdict) for at in np.flatnonzero(batch.rows["type"] == LABEL).tolist()),
        ]
        """A row's position, a method, and the arguments that follow the row."""
        for evidence in batch.evidence.values():
            for at in evidence.absorbed.nonzero()[0].tolist():
                self._agenda.append((at, self._merge, evidence.absorbed.item(at), evidence.case.item(at)))

    def add_hits(self, hits: Array, totals: Array, alerts: Array, shadow: bool) -> None:
        """Put each post and kind with a hit that `alerts` on the agenda."""
        alerts = alerts & (totals > 0) & ~self._batch.rows["warm"][hits["row"]]
        if not alerts.any():
            return
        groups = hits["row"] << 16 | hits["kind"]
        wanted = np.unique(groups[alerts])
        starts, ends = groups.searchsorted(wanted), groups.searchsorted(wanted, "right")
        places, scores, accuse = tuple(hits["rule"].tolist()), tuple(hits["score"].tolist()), self._accuse
        charge = cache(lambda fired: _Charge.of([self._rules.active[place] for place in fired]))
        columns = (wanted >> 16).tolist(), starts.tolist(), ends.tolist(), totals[starts].tolist()
        self._agenda += [
            (at, accuse, charge(places[start:end]), scores[start:end], total, shadow)
            for at, start, end, total in zip(*columns, strict=True)
        ]

    def run(self) -> list[tuple[int, str, float]]:
        """Write the alerts. Returns the row, kind and new score wherever a verdict raised one."""
        self._cooldowns.begin_batch(self._sites)
        agenda, self._agenda = sorted(self._agenda, key=itemgetter(0)), []
        for item, row in zip(agenda, self._rows([item[0] for item in agenda]), strict=True):
            self._cooldowns.advance(row.at, self._writer)
            item[1](row, *item[2:])
        self._cooldowns.advance(len(self._batch), self._writer)
        return self._raised

    def _rows(self, places: list[int]) -> Iterator[_Row]:
        if not places:
            return iter(())
        rows, frame, index = self._batch.rows, self._batch.frame, np.array(places)
        nows = map(
            Now, *(rows[field][index].tolist() for field in ("site_key", "site", "clock")), strict=True
        )
        numbers = [rows[field][index].tolist() for field in _RECORD_FIELDS]
        columns = [frame[name].gather(index).to_list() for name in _COLUMNS]
        return map(_Row, places, nows, *numbers, *columns, strict=True)

    def _retract(self, row: _Row) -> None:
        self._cooldowns.drop_post(row.number)
        self._cases.posts.remove(row.now.site_key, row.number)

    def _apply_verdict(self, row: _Row) -> None:
        subject, name, kind, verdict = (
            self._batch.frame[column][row.at] for column in ("subject_type", "subject_id", "kind", "verdict")
        )
        record = self._batch.rows[row.at]
        if subject == "account" or (subject == "case" and re.fullmatch("[0-9a-fA-F]{16}", name)):
            case = account_case(int(record["ref_author"])) if subject == "account" else int(name, 16)
            case = self._cases.current(row.now, case)
            rules = list(self._cases.judge_case(row.now, case, kind, verdict))
            if verdict == "dismiss":
                self._cooldowns.dismiss_case(row.now.site_key, case, kind, self._writer)
                if subject == "account":
                    self._cooldowns.dismiss_account(int(record["ref_author"]), kind)
        else:
            rules = list(self._cases.judge_post(row.now, int(record["ref"]), kind, verdict))
            if verdict == "dismiss":
                self._cooldowns.drop_post(int(record["ref"]), kind)
        self._writer.outcome.verdicts.update((rule, verdict) for rule in rules)

    def _merge(self, row: _Row, absorbed: int, survivor: int) -> None:
        # The absorbed posts can be older than the last one reported.
        self._exposure.forget(row.now, survivor)
        self._exposure.forget(row.now, absorbed)
        absorbed, survivor = (self._cases.current(row.now, case) for case in (absorbed, survivor))
        if absorbed != survivor:
            self._absorb(row, absorbed, survivor)

    def _absorb(self, row: _Row, absorbed: int, survivor: int) -> None:
        self._cooldowns.close_case(row.now.site_key, absorbed, self._writer)
        for report in self._cases.merge(row.now, absorbed, survivor):
            if not row.warm:
                subject: SubjectKind = "post" if self._batch.is_post[row.at] else "account"
                link = self._accusation(row, absorbed, subject, report.score, tuple(report.rules))
                self._writer.merged(report.channel, link, survivor)

    def _unite(self, row: _Row, charge: _Charge) -> None:
        """Evidence against one account is one case. A case that moderators already know goes on."""
        now, kind = row.now, charge.lead.kind
        if not (cases := list(self._cases_of(charge.against_account, row, kind).values())):
            return
        earlier = self._cases.accused_in(now, row.author_key)
        last = self._cases.current(now, earlier.get(kind, cases[0]))
        if self._cases.verdict(now, last, kind) != "dismiss":
            cases.insert(0, last)
        survivor, *others = sorted(
            dict.fromkeys(cases), key=lambda case: not self._cases.is_reported(now, case)
        )
        earlier[kind] = survivor
        for other in others:
            self._absorb(row, other, survivor)
            self._cases.redirect(now, other, survivor)

    def _accuse(
        self, row: _Row, charge: _Charge, scores: tuple[float, ...], score: float, shadow: bool
    ) -> None:
        kind, confirmed = charge.lead.spec.kind, False
        if row.target in self._rules.mutes and self._is_muted(row, kind):
            return
        if len(self._cases.verdicts):
            verdicts = [self._verdict(rule, row) for rule in charge.rules]
            confirmed = "confirm" in verdicts
            if "dismiss" in verdicts:
                kept = [at for at, verdict in enumerate(verdicts) if verdict != "dismiss"]
                if not any(charge.rules[at].spec.alert for at in kept):
                    return
                charge, score = (
                    _Charge.of([charge.rules[at] for at in kept]),
                    round(min(score, scores[kept[0]]), 4),
                )
        if confirmed:
            score = round((1 + score) / 2, 4)
            self._raised += [] if shadow else [(row.at, kind, score)]
        if charge.against_account and row.author_key and not shadow:
            self._unite(row, charge)
        evidence = self._cases_of(charge.evidence, row, kind)
        lead, case = charge.lead, next(iter(evidence.values()), 0) or _own_case(charge.lead, row)
        channel, writer, cooldowns = Channel(row.site, kind, shadow), self._writer, self._cooldowns
        post = self._accusation(row, case, lead.spec.subject, score, charge.ids)
        per, duration = lead.spec.cooldown.per, lead.spec.cooldown.duration
        per_key = row.author_key if per == "author" else row.target_key if per == "target" else 0
        key = (channel, per, per_key) if per_key else (channel, "case", case)
        cooldown = cooldowns.running(key, row.time, writer) if duration else None
        new, known = (
            self._related(evidence, row, channel, post, cooldown is not None) if evidence else ([], [])
        )
        self._cases.note(row.now, channel, cooldown.case if cooldown else case, post)
        # Wording costs far more than the rest, so a flood pays for it once per rule and follow-up.
        unexplained = [rule for rule in post.rules if rule not in cooldown.explained] if cooldown else []
        if unexplained or not cooldown:
            post.detail = self._detail(charge.rules, evidence, row, confirmed)
        if cooldown:
            cooldown.explained += unexplained
            cooldowns.hold(cooldown, [post, *new], writer)
        else:
            writer.open(channel, post, (new + known)[:FULL])
            if duration:
                start = max(row.time, row.now.clock)
                owner = row.author_key if key[1] == "author" or case == account_case(row.author_key) else 0
                ends = FOREVER if start == UNDATED else start + duration
                cooldowns.start(key, row.now.site_key, case, ends, owner, self._sites)
            for first in range(FULL, len(new), FULL):
                writer.follow_up(channel, case, new[first : first + FULL])
        cooldowns.trim(writer)

    def _is_muted(self, row: _Row, kind: str) -> bool:
        time = self._result.inputs.times[row.at]
        mutes = self._rules.mutes[row.target or ""]
        return any(
            mute.site in (None, row.site) and mute.kind in (None, kind) and time < mute.until
            for mute in mutes
        )

    def _verdict(self, rule: Rule, row: _Row) -> str | None:
        """What moderators made of the case that this rule would put the post in, or else of its author."""
        case = next(iter(self._cases_of(rule.evidence, row).values()), 0) or _own_case(rule, row)
        on_account = (
            self._cases.verdict(row.now, account_case(row.author_key), rule.kind) if row.author_key else None
        )
        if on_account == "dismiss":  # an account that was cleared can still join a campaign
            return (
                on_account
                if rule.spec.subject == "account"
                else self._cases.verdict(row.now, case, rule.kind)
            )
        return self._cases.verdict(row.now, case, rule.kind) or on_account

    def _cases_of(self, names: Iterable[str], row: _Row, unless_dismissed_as: str = "") -> dict[str, int]:
        """The case that each of these kinds of evidence puts the post in, if any."""
        cases = {}
        for name in names:
            case = self._result.evidence[name].case.item(row.at) if name in self._result.evidence else 0
            case = case and self._cases.current(row.now, case)
            if case and not (
                unless_dismissed_as and self._cases.verdict(row.now, case, unless_dismissed_as) == "dismiss"
            ):
                cases[name] = case
        return cases

    def _related(
        self, names: Iterable[str], row: _Row, channel: Channel, post: Accusation, is_gathering: bool
    ) -> tuple[list[Accusation], list[Accusation]]:
        """The posts that this one exposes, and for a new alert a few that were reported before."""
        new: dict[int, None] = {}
        known: dict[int, None] = {}
        for name in names:
            evidence = self._result.evidence[name]
            found = self._exposure.expose(row.now, channel, name, evidence, row.at, row.number, is_gathering)
            new |= dict.fromkeys(found[0])
            known |= {} if is_gathering else dict.fromkeys(found[1])
        context = [self._accomplice(number, post) for number in known if number not in new]
        return [self._accomplice(number, post) for number in new], context

    def _accomplice(self, number: int, post: Accusation) -> Accusation:
        posts = self._batch.posts
        kind, name, author, _ = stored_names(posts, number)
        return replace(
            post,
            number=number,
            type=kind,
            id=name,
            author=author,
            author_key=posts.records["author"].item(number - posts.base),
            target=post.target if post.subject == "target" else None,
        )

    @staticmethod
    def _accusation(
        row: _Row, case: int, subject: SubjectKind, score: float, rules: tuple[str, ...]
    ) -> Accusation:
        return Accusation(
            row.number,
            row.type,
            row.id,
            row.author,
            row.author_key,
            row.target,
            row.time,
            case,
            subject,
            score,
            rules,
        )

    def _detail(self, rules: list[Rule], evidence: Iterable[str], row: _Row, confirmed: bool) -> Detail:
        inputs = self._result.inputs
        content = inputs["content"][row.at] or ""
        reasons = reasons_for(rules, row.at, self._result, self._rules) + [_CONFIRMED] * confirmed
        revision = stable_id(content, inputs["rating"][row.at]) if self._batch.rows["edited"][row.at] else ""
        return Detail(
            shortened(content, EXCERPT),
            inputs["url"][row.at],
            reasons,
            revision,
            self._accounts(evidence, row),
        )

    def _accounts(self, evidence: Iterable[str], row: _Row) -> dict[str, int]:
        sources = [self._result.evidence[name] for name in evidence]
        names = [name for each in sources if each.accounts for name in each.accounts(row.at)][:FULL]
        if not names:
            return {}
        keys = keys_of(pl.Series(names), np.full(len(names), row.now.site_key, np.uint64))
        return dict(zip(names, keys.tolist(), strict=True))
