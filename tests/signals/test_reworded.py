from pathlib import Path

import pytest
import yaml

from detector.drill.plots import accused_posts, in_time_order
from detector.drill.traffic import organic
from detector.engine import Engine
from detector.state.limits import Limits
from detector.state.rows import HOUR
from tests.rules.kit import rule
from tests.signals.streams import TEXT, post, prose, run, signal

SCRIPTS = yaml.safe_load(Path("benchmarks/paraphrases.yaml").read_text())["tuning"]
CLAIMS = SCRIPTS["comment"][0]


def campaign(hours=1, **fields):
    return [post(n, hours=n * hours, text=text, target=f"t{n}") | fields for n, text in enumerate(CLAIMS)]


def test_a_campaign_is_one_case_and_takes_no_bystander():
    honest = organic(1500)
    planted = [event | {"ts": honest[700]["ts"] + n * 9 * HOUR} for n, event in enumerate(campaign())]
    outcome = run(in_time_order(honest, planted))
    alerts = [alert for alert in outcome.alerts if "reworded_comment" in alert.rules]
    assert accused_posts(alerts) == {event["id"] for event in planted}
    assert len({alert.case for alert in alerts}) == 1


def test_a_post_that_lent_a_copy_its_padding_is_not_accused():
    honest = post(9, hours=0, text=SCRIPTS["comment"][1][0], target="elsewhere")
    copies = [post(n, hours=n, text=f"{CLAIMS[0]} {prose(n, 1)}", target=f"t{n}") for n in range(1, 4)]
    padded = post(4, hours=4, text=f"{CLAIMS[0]} {honest['text']}", target="t4")
    outcome = run([honest, *copies, padded], Engine(rule("dup_reworded_accounts = 4", "evidence: reworded")))
    assert accused_posts(outcome.alerts) == {"p1", "p2", "p3", "p4"}


def test_counts_are_of_other_accounts_within_four_days():
    assert signal(campaign(), "dup_reworded_accounts") == [0, 1, 2, 3, 4, 5]
    assert signal(campaign(), "dup_reworded_targets") == [0, 1, 2, 3, 4, 5]
    assert signal(campaign(author="ann"), "dup_reworded_accounts") == [0] * 6
    assert signal(campaign(hours=60), "dup_reworded_accounts") == [0, 1, 1, 1, 1, 1]
    assert signal(campaign(hours=60), "dup_reworded_span_hours")[-1] == 300


def test_a_deleted_post_no_longer_counts():
    events = campaign()
    events.insert(5, post(9, hours=4.5, type="delete", ref="p1"))
    assert signal(events, "dup_reworded_accounts")[-1] == 4


@pytest.mark.parametrize(
    "text",
    [
        "Vote no on the levy.",
        "Новый налог обойдётся каждой семье очень дорого, а деньги уйдут консультантам вместо автобусов",
    ],
)
def test_short_and_foreign_texts_are_null(text):
    assert signal(campaign(text=text), "dup_reworded_accounts") == [None] * 6


def test_a_snapshot_loads_under_another_reach():
    events = [post(100 + n, hours=-1, text=prose(n)) for n in range(50)] + campaign()
    for before, after in ((Limits(window_keys=40), Limits()), (Limits(), Limits(window_keys=40))):
        old, new = Engine(limits=before), Engine(limits=after)
        run(events[:-1], old, finish=False)
        new.load(old.dump())
        assert signal(events[-1:], "dup_reworded_accounts", engine=new) == [5]


@pytest.mark.parametrize("kind", ["review", "comment"])
def test_a_slow_template_with_the_writers_own_words_is_no_rewording(kind):
    events = [
        post(n, hours=n * 20, type=kind, target=f"t{n}", text=f"{TEXT} {prose(n, 2)}") for n in range(12)
    ]
    outcome = run(events)
    assert outcome.scores["dup_reworded_accounts"].max() >= 3
    assert outcome.alerts == []
