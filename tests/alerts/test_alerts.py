import json

import numpy as np
import polars as pl
import pytest

from detector.alerts.alert import decode, encode
from detector.alerts.cooldowns import FULL
from detector.events import frame
from detector.signals.evidence import Evidence
from detector.signals.family import Family
from detector.state.limits import Limits
from tests.rules.kit import CAMPAIGN, HOUR, START, Engine, accused, post, rule, ruleset, run, summary

COPIES = "dup_accounts >= 2"
OTHER_CAMPAIGN = (
    "Never trust the harbour authority, whose members quietly sold our beaches to foreign investors"
)


def copies(names, start=0, text=CAMPAIGN):
    return [
        post(name, start + at, author=f"u-{name}", target=f"t-{name}", text=text)
        for at, name in enumerate(names)
    ]


def verdict(kind, name, decision, minutes=30, **fields):
    subject = {"type": kind, "id": name}
    return post(
        f"{name} {decision} {minutes}",
        minutes,
        type="label",
        text=None,
        subject=subject,
        verdict=decision,
        **fields,
    )


def test_an_alert_as_it_is_published():
    rules = rule(f"{COPIES} AND dup_similarity > 0.5", "reason: '{dup_accounts} others, on {target}'")
    (alert,) = run(rules, copies("abc")).alerts
    published = json.loads(encode(alert))
    assert decode(encode(alert)) == alert
    assert [(reason["signal"], reason["value"]) for reason in published["reasons"]] == [
        ("dup_accounts", 2),
        ("dup_similarity", 1),
    ]
    assert published["reasons"][0]["text"] == "2 others, on t-c"
    expected = {
        "ts": "2026-01-01T00:02:00Z",
        "site": "default",
        "kind": "troll",
        "score": 0.7,
        "severity": "medium",
        "subject": {"type": "comment", "id": "c"},
        "status": "open",
        "event": "c",
        "excerpt": CAMPAIGN,
        "author": "u-c",
        "target": "t-c",
        "rules": ["r"],
        "related": {"events": ["b", "a"], "accounts": ["u-b", "u-a"], "event_types": ["comment"] * 2},
    }
    assert {key: published[key] for key in expected} == expected
    assert published["versions"]["rules"] == rules.version


def test_ids_do_not_depend_on_the_hash_key_or_on_earlier_sites():
    rules = rule("n >= 2", head="counters: {n: {per: ip, within: 1h}}")
    events = [post(name, ip="192.0.2.1") for name in "ab"]
    first = Engine(rules).process(frame(events, b"one key")).alerts
    second = Engine(rules).process(frame([post("x", site="other"), *events], b"another")).alerts
    assert len(first) == 1
    assert first == second


def test_subjects_and_their_cases():
    events = [post("a", author="ann", target="t"), post("b", author="bob", target="t"), post("guest")]
    for subject, expected in {
        "post": [("comment", "a"), ("comment", "b"), ("comment", "guest")],
        "account": [("account", "ann"), ("account", "bob"), ("comment", "guest")],
        "target": [("target", "t"), ("comment", "guest"), ("target", "t")],
    }.items():
        alerts = run(rule(more=f"subject: {subject}"), events).alerts
        assert [(alert.subject.type, alert.subject.id) for alert in alerts] == expected
        assert len({alert.case for alert in alerts}) == len(set(expected))


def test_a_cooldown_gathers_until_a_later_hit_is_past_its_end():
    events = [
        post(name, minutes, author="ann") for name, minutes in zip("abcd", (0, 1, 359, 360), strict=True)
    ]
    alerts = run(rule(), events, finish=False).alerts
    assert summary(alerts) == [("open", "a", []), ("updated", "b", ["c"]), ("open", "d", [])]
    assert len({alert.case for alert in alerts}) == 1
    assert len({alert.id for alert in alerts}) == 3


def test_the_sites_own_clock_ends_a_cooldown_and_a_stray_date_does_not():
    engine = Engine(rule())
    engine.process(frame([post(name, author="ann") for name in "ab"]))
    later = [post(f"q{n}", 400 + n, text="fine") for n in range(8)]
    assert not engine.process(frame([event | {"site": "other"} for event in later])).alerts
    assert not engine.process(frame([post("stray", 10**7, text="fine")])).alerts
    assert summary(engine.process(frame(later)).alerts) == [("updated", "b", [])]


def test_a_tick_ends_what_is_due_on_quiet_sites():
    engine = Engine(rule())
    engine.process(frame([post(name, author="ann") for name in "ab"]))
    assert not engine.tick(START + 7 * HOUR).alerts  # a backlog may still be arriving
    assert not engine.tick(START + 5 * HOUR).alerts
    assert summary(engine.tick(START + 6 * HOUR).alerts) == [("updated", "b", [])]
    assert not engine.finish().alerts


def test_undated_posts_are_gathered_until_the_end():
    alerts = run(rule(), [post(name, author="ann", ts=None) for name in "abc"]).alerts
    assert summary(alerts) == [("open", "a", []), ("updated", "b", ["c"])]
    assert alerts[0].ts is None


def test_a_flood_is_reported_once_in_few_alerts_of_bounded_size():
    events = [post(f"p{n}", n / 60, author=f"u{n}", text=CAMPAIGN) for n in range(1000)]
    alerts = run(rule("dup_total_copies >= 450", "evidence: copies"), events).alerts
    reported = [name for alert in alerts for name in (alert.event, *alert.related.events)]
    assert sorted(reported) == sorted(event["id"] for event in events)
    assert len(alerts) <= 1000 // FULL + 1
    assert max(len(alert.related.events) for alert in alerts) <= FULL


def test_a_post_that_fired_nothing_is_reported_when_a_later_copy_does():
    events = copies("abcde")
    events[3]["upvotes"] = 1
    assert accused(run(rule(f"{COPIES} AND upvotes IS NULL"), events).alerts) == set("abcde")


def test_a_follow_up_tells_of_a_stronger_rule():
    rules = ruleset("""
        rules:
          - {id: mild, kind: troll, when: upvotes = 1, score: 0.3, reason: mild}
          - {id: grave, kind: troll, when: downvotes = 1, score: 0.9, reason: grave}
    """)
    events = [post(name, author="ann", upvotes=1) for name in "ab"] + [post("c", author="ann", downvotes=1)]
    follow_up = run(rules, events).alerts[1]
    assert (follow_up.event, follow_up.severity, follow_up.rules) == ("c", "high", ["grave", "mild"])
    assert [reason.text for reason in follow_up.reasons][:2] == ["grave", "mild"]


def test_what_is_deleted_or_erased_leaves_the_follow_up_and_the_snapshot():
    engine = Engine(rule(more="cooldown: {per: target}, reason: '{text}'"))
    events = [post(name, author=f"{name}-name", target="t", text=f"bad {name}-words") for name in "abcd"]
    events += [
        post("x", 1, type="delete", ref="b", text=None),
        post("y", 1, type="erase", author="c-name", text=None),
    ]
    engine.process(frame(events))
    stored = b"".join(array.tobytes() for array in engine.judge.dump().values())
    assert b"d-name" in stored
    assert not any(word in stored for word in (b"b-name", b"b-words", b"c-name", b"c-words"))
    assert summary(engine.finish().alerts) == [("updated", "d", [])]


def test_an_edit_is_judged_again_under_a_new_id():
    events = [post("a", author="ann"), post("x", type="edit", ref="a", text="bad again")]
    first, second = run(rule(more="cooldown: {for: 0s}"), events).alerts
    assert (first.event, second.event, second.excerpt) == ("a", "a", "bad again")
    assert first.id != second.id


def test_history_raises_nothing_and_is_reported_when_a_live_copy_exposes_it():
    engine = Engine(rule(COPIES))
    warm = engine.process(frame(copies("abc")).with_columns(warm=True))
    assert not warm.alerts
    assert not warm.hits
    assert summary(engine.process(frame(copies("d", 5))).alerts) == [("open", "d", ["c", "b", "a"])]


def test_shadow_rules_touch_neither_live_alerts_nor_scores():
    live = "rules:\n  - {id: a, kind: troll, when: upvotes = 1, score: 0.5}\n"
    shadow = "  - {id: b, kind: troll, when: 'true', score: 0.9, mode: shadow}"
    events = [post("a", author="ann"), post("b", author="ann", upvotes=1)]
    alone, both = run(ruleset(live), events), run(ruleset(live + shadow), events)
    assert summary(both.alerts) == summary(alone.alerts) == [("open", "b", [])]
    assert both.scores.equals(alone.scores)
    assert accused(both.shadow) == {"a", "b"}
    assert both.hits == {("a", "live"): 1, ("b", "shadow"): 2}


def test_an_evicted_cooldown_releases_what_it_held():
    events = [post(f"{author}{n}", author=author) for author in "abcdefgh" for n in range(2)]
    engine = Engine(rule(), Limits(cases=2))
    alerts = engine.process(frame(events)).alerts
    assert len(accused(alerts)) == 14
    assert all(usage.entries <= usage.cap for usage in engine.judge.usage())
    assert len(accused(alerts + engine.finish().alerts)) == 16


def two_campaigns():
    return copies("abcd") + copies("tuvwxyz", 10, OTHER_CAMPAIGN)


def test_cases_merge_after_the_follow_up_and_verdicts_follow_them():
    engine = Engine(rule(COPIES))
    first, second = engine.process(frame(two_campaigns())).alerts
    follow_up, merged = engine.process(frame(copies("lm", 20, f"{CAMPAIGN}. {OTHER_CAMPAIGN}"))).alerts
    assert (follow_up.status, follow_up.case, follow_up.event) == ("updated", first.case, "d")
    assert (merged.status, merged.case, merged.merged_into) == ("merged", first.case, second.case)
    outcome = engine.process(
        frame([verdict("case", first.case, "dismiss"), *copies("n", 900, OTHER_CAMPAIGN)])
    )
    assert not outcome.alerts + engine.finish().alerts


def test_a_signal_does_not_repeat_what_the_rule_has_said():
    def reasons(more):
        (alert,) = run(rule("text_links > 0", more), [post("a", text="See https://example.com")]).alerts
        return [reason.text for reason in alert.reasons]

    _, of_signal = reasons("reason: Spam")
    assert reasons(f"reason: '{of_signal}, so it is spam'") == [f"{of_signal}, so it is spam"]


def test_a_dismissed_case_stays_quiet_until_the_verdict_is_changed():
    engine = Engine(rule(COPIES))
    case = engine.process(frame(two_campaigns())).alerts[0].case
    assert engine.judge.open_cases() == 2
    dismissals = [verdict("case", case, "dismiss"), verdict("case", case, "dismiss", 31)]
    outcome = engine.process(frame([*dismissals, *copies("e", 900)]))
    assert outcome.verdicts == {("r", "dismiss"): 1}
    assert engine.judge.open_cases() == 1
    assert accused(outcome.alerts + engine.finish().alerts) == set("wxyz")
    outcome = engine.process(frame([verdict("case", case, "confirm", 901), *copies("f", 902)]))
    (alert,) = outcome.alerts
    assert (alert.score, alert.severity, alert.reasons[-1].signal) == (0.85, "high", "confirmed")
    assert outcome.scores["troll"][0] >= 0.85


def test_a_dismissal_sorts_the_posts_of_a_cooldown_that_several_cases_share():
    events = [post(name, author=name[0], target="t") for name in ("a1", "a2", "b1", "c1", "c2")]
    events += [verdict("account", "b", "dismiss"), verdict("account", "a", "dismiss")]
    first, follow_up = run(rule(more="cooldown: {per: target}"), events).alerts
    assert summary([first, follow_up]) == [("open", "a1", []), ("updated", "c1", ["c2"])]
    assert follow_up.case != first.case


def test_a_verdict_keeps_to_its_site_and_kind():
    engine = Engine(rule(COPIES))
    case = engine.process(frame(copies("abc"))).alerts[0].case
    verdicts = [verdict("case", case, "dismiss", site="other"), verdict("case", "nonsense", "dismiss")]
    verdicts.append(verdict("case", case, "dismiss", 31) | {"kind": "spam"})
    assert engine.process(frame([*verdicts, *copies("d", 900)])).alerts[0].event == "d"


def test_verdicts_on_accounts_and_posts():
    engine = Engine(rule())
    engine.process(frame([post(f"{author}{n}", author=author) for author in "abc" for n in range(2)]))
    verdicts = [
        verdict("account", "a", "dismiss"),
        verdict("account", "b", "confirm"),
        verdict("comment", "c1", "dismiss"),
    ]
    outcome = engine.process(
        frame([*verdicts, *(post(f"{author}2", 900, author=author) for author in "abc")])
    )
    assert [(alert.event, alert.score) for alert in outcome.alerts] == [
        ("b1", 0.7),
        ("b2", 0.85),
        ("c2", 0.7),
    ]
    assert outcome.verdicts == {("r", "dismiss"): 2, ("r", "confirm"): 1}


class FixedModel(Family):
    name = "fixed"

    def __init__(self):
        pass

    def observe(self, batch):
        batch.frame = batch.signal_frame().with_columns(
            troll=pl.col("upvotes") / 10, troll_signals=["text_words"]
        )
        batch.signals = {}


def test_rules_raise_a_models_score_and_its_heaviest_signals_are_reasons():
    engine = Engine(rule("troll >= 0.5"))
    engine.families.append(FixedModel())
    outcome = engine.process(frame([post(str(n), upvotes=n) for n in (2, 5, 9)]))
    assert [round(score, 2) for score in outcome.scores["troll"]] == [0.2, 0.7, 0.9]
    assert [alert.score for alert in outcome.alerts] == [0.7, 0.9]
    assert "text_words" in [reason.signal for reason in outcome.alerts[0].reasons]


class FixedRing(FixedModel):
    def observe(self, batch):
        case = np.full(len(batch), 7, np.uint64)
        batch.evidence["ring"] = Evidence(case, case * 0, lambda row, after: [], lambda row: ["old", "gone"])


def test_a_rings_accounts_are_related_without_their_posts_until_they_are_erased():
    engine = Engine(rule(more="evidence: ring"))
    engine.families.append(FixedRing())
    events = [post("a", author="ann"), post("b", author="bob"), post("x", type="erase", author="gone")]
    alerts = engine.process(frame(events)).alerts + engine.finish().alerts
    assert [alert.related.accounts for alert in alerts] == [["old", "gone"], ["old"]]


ABOUT_ACCOUNTS = """
counters: {on_device: {per: device, within: 1d}, on_email: {per: email, within: 1d}}
rules:
  - {id: device, kind: sockpuppet, subject: account, when: on_device >= 2, score: 0.9}
  - {id: email, kind: sockpuppet, subject: account, when: on_email >= 2, score: 0.95}
"""


def sharing(names, minutes, **shared):
    return [post(name, minutes, author=name, **shared) for name in names]


def test_evidence_against_one_account_stays_in_the_case_that_moderators_know():
    events = sharing("ab", 0, device="d") + sharing("c", 1, email="e@x.org")
    events += sharing("d", 400, device="d", email="e@x.org") + sharing("e", 800, email="e@x.org")
    alerts = run(ruleset(ABOUT_ACCOUNTS), events).alerts
    assert [(alert.event, alert.case) for alert in alerts] == [(name, alerts[0].case) for name in "bde"]
    assert alerts[1].score == 0.99
    dismissed = [*events[:-1], verdict("case", alerts[0].case, "dismiss", 500), events[-1]]
    assert [alert.event for alert in run(ruleset(ABOUT_ACCOUNTS), dismissed).alerts] == ["b", "d"]


def test_a_ring_on_two_targets_is_one_case_unless_the_first_was_dismissed():
    rules = rule("link_device_target_accounts >= 1", "subject: account")
    first, second = (
        [post(f"{name}{at}", 400 * at, author=name, target=str(at), device="d") for name in "ab"]
        for at in (0, 1)
    )
    cases = [alert.case for alert in run(rules, first + second).alerts]
    assert cases == [cases[0]] * 2
    alerts = run(rules, [*first, verdict("case", cases[0], "dismiss"), *second]).alerts
    assert [alert.case == cases[0] for alert in alerts] == [True, False]


@pytest.mark.parametrize(("subject", "left"), [("account", {"d"}), ("post", {"c", "d"})])
def test_a_follow_up_does_not_accuse_an_account_that_was_cleared_meanwhile(subject, left):
    events = [post(name, at, author=name, target="t", device="d") for at, name in enumerate("abcd")]
    rules = rule("link_device_target_accounts >= 1", f"subject: {subject}")
    _, follow_up = run(rules, [*events, verdict("account", "c", "dismiss")]).alerts
    assert accused([follow_up]) == left


def test_two_reported_cases_merge_when_one_account_is_in_both():
    events = sharing("ab", 0, device="d") + sharing("cd", 1, email="e@x.org")
    events += sharing("e", 2, device="d", email="e@x.org") + sharing("f", 3, device="d")
    device, email, merged, follow_up = run(ruleset(ABOUT_ACCOUNTS), events).alerts
    assert (merged.status, merged.case, merged.merged_into) == ("merged", device.case, email.case)
    assert (follow_up.case, accused([follow_up])) == (email.case, {"e", "f"})


@pytest.mark.parametrize(
    ("words", "singular"),
    [
        ("other accounts posted these texts", "other account posted these texts"),
        ("other active accounts were created", "other active account was created"),
        ("of its posts were reported", "of its posts was reported"),
        ("people reported the posts", "person reported the posts"),
        ("copies within 4 days", "copy within 4 days"),
        ("means that they are new", "means that they are new"),
    ],
)
def test_a_reason_counts_one_thing_in_the_singular(words, singular):
    rules = rule(more=f"reason: '{{upvotes}} {words}'")
    alerts = run(rules, [post("a", upvotes=1), post("b", upvotes=21)]).alerts
    assert [alert.reasons[0].text for alert in alerts] == [f"1 {singular}", f"21 {words}"]


def test_a_rules_sentence_goes_with_the_signal_that_made_it_fire():
    rules = rule("text_mixed_words >= 2 OR text_links >= 1", "reason: it is odd")
    (alert,) = run(rules, [post("a", text="see https://example.org/x")]).alerts
    assert (alert.reasons[0].signal, alert.reasons[0].value) == ("text_links", 1)
