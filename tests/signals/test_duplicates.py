from random import Random

import numpy as np
import polars as pl
import pytest
from datasketch import MinHash

from detector.drill.disguises import DISGUISES
from detector.drill.plots import accused_posts, campaign, in_time_order
from detector.drill.traffic import START, organic
from detector.signals import minhash
from detector.state.rows import DAY
from tests.signals.streams import TEXT, post, prose, run, signal


def shingles(skeleton):
    return {skeleton[at : at + 7] for at in range(len(skeleton) - 6)}


def shingle_hash(shingle):
    return (int.from_bytes(shingle, "big") * 0x9E3779B97F4A7C15 % 2**64) >> 32


@pytest.mark.parametrize("length", [32, 33, 34, 35, 500])
def test_signatures_are_datasketch_s(length):
    skeleton = Random(length).randbytes(length)
    theirs = MinHash(128, hashfunc=shingle_hash)
    theirs.update_batch(shingles(skeleton))
    ours = minhash.signatures_of(pl.Series([skeleton])).to_numpy()[0]
    assert ours.tolist() == theirs.hashvalues.astype(np.uint16).tolist()


def test_the_permutations_that_snapshots_rely_on_have_not_changed():
    assert int(minhash.permutations().sum(dtype=np.uint64)) == 547829214630


@pytest.mark.parametrize("seed", range(10))
def test_overlap_is_exact(seed):
    first, second = prose(seed).encode(), (prose(seed)[:90] + prose(seed + 1, 9)).encode()
    arrays = (np.frombuffer(text, np.uint8).copy() for text in (first, second))
    shared, share = minhash.overlap(*arrays, minhash.signing_scratch(), minhash.overlap_scratch())
    assert shared == len(shingles(first) & shingles(second))
    assert share == pytest.approx(shared / len(shingles(first)))


@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_campaigns_are_reported_and_nobody_else(disguise):
    random, honest = Random(3), organic(3000)
    texts = [event["text"] for event in honest]
    plots = [
        campaign(
            f"plot{n}",
            [DISGUISES[disguise](prose(n, 4), random, texts) for _ in range(6)],
            ["hotel-1", "hotel-2"],
            START + 2 * n * DAY,
            random,
        )
        for n in range(25)
    ]
    alerts = run(in_time_order(honest, *(plot.events for plot in plots))).alerts
    accused = accused_posts(alert for alert in alerts if "copied_review" in alert.rules)
    planted = set().union(*(plot.posts for plot in plots))
    assert accused <= planted
    assert len(accused) >= 0.9 * len(planted)


def test_counts_of_accounts_targets_and_time():
    events = [
        post(n, author, target=target, text=TEXT)
        for n, (author, target) in enumerate(["ax", "bx", "by", "cz", "bz"])
    ]
    last = run(events).scores.row(-1, named=True)
    expected = {
        "dup_accounts": 2,
        "dup_targets": 2,
        "dup_copies": 4,
        "dup_own_copies": 2,
        "dup_own_targets": 2,
    }
    assert {name: last[name] for name in expected} == expected
    assert (last["dup_similarity"], last["dup_span_hours"]) == (1, 4)


def test_large_clusters_are_counted_in_full_and_all_reported():
    outcome = run([post(n, hours=n / 100, target="one", text=TEXT) for n in range(1500)])
    assert outcome.scores["dup_accounts"].to_list() == list(range(1500))
    assert set(outcome.scores["dup_targets"]) == {0}
    assert len(accused_posts(outcome.alerts)) == 1500
    assert len(outcome.alerts) < 100


def test_a_script_without_spaces():
    text = (
        "这家店的服务态度真是太好了，菜品新鲜味道正宗，价格也非常实惠，强烈推荐大家周末带着家人一起来品尝。"
    )
    other = "排队等了很久才有位子，上菜速度一般，汤有点咸，不过甜点做得还可以，下次也许会试试别的分店再说吧。"
    events = [
        post(0, text=text),
        post(1, text=other),
        post(2, text=text.replace("太好了", "很棒").replace("，", " ")),
    ]
    assert signal(events, "dup_accounts") == [0, 0, 1]


def test_short_texts_are_not_compared():
    assert signal([post(n, text="Great place, thanks!") for n in range(5)], "dup_accounts") == [None] * 5


@pytest.mark.parametrize("mark", ["> {}\n\n", '"{}" ', "{} "])
@pytest.mark.parametrize("source", ["article", "parent"])
def test_quotations_are_not_copies(mark, source):
    quoted = {"type": "article", "id": "a"} if source == "article" else {"target": "a"}
    events = [post(0, text=f"{prose(0)} {TEXT} {prose(99)}") | quoted]
    reply = {"target": "a", "parent": "p0" if source == "parent" else None}
    events += [post(n, text=mark.format(TEXT) + prose(n, 2), **reply) for n in range(1, 8)]
    assert set(signal(events, "dup_accounts")) == {0}


def test_an_edited_reply_still_quotes_its_parent():
    events = [post(0, text=f"{prose(0)} {TEXT} {prose(99)}")]
    events += [post(n, text=prose(n, 2), parent="p0") for n in range(1, 8)]
    for version in (1, 2):
        events += [
            {"type": "edit", "id": "e", "ref": f"p{n}", "text": f"{TEXT} {prose(n + 10 * version, 2)}"}
            for n in range(1, 8)
        ]
    assert signal(events, "dup_accounts") == [0] * 22


@pytest.mark.parametrize("hours_apart", [2, 20, 50])
def test_a_template_is_quiet_once_it_has_lasted(hours_apart):
    events = [
        post(n, hours=n * hours_apart, text=f"{TEXT} Order {n}.") for n in range(120 * 24 // hours_apart)
    ]
    accused = accused_posts(run(events).alerts)
    assert [event["id"] for event in events if event["id"] in accused and event["ts"] > START + 6 * DAY] == []


def test_a_template_that_suddenly_spreads_is_reported():
    slow = [post(n, hours=n * 72, text=TEXT) for n in range(20)]
    wave = [post(100 + n, hours=1600 + n, text=TEXT) for n in range(12)]
    assert accused_posts(run(slow + wave).alerts) == {event["id"] for event in wave}


def test_an_honest_original_from_weeks_ago_is_not_accused():
    events = [post(0, text=TEXT)] + [post(n, hours=400 + n, text=TEXT) for n in range(1, 6)]
    assert accused_posts(run(events).alerts) == {f"p{n}" for n in range(1, 6)}


def test_copies_are_found_without_times():
    events = [post(n, text=TEXT) | {"ts": None} for n in range(5)]
    scores = run(events).scores
    assert scores["dup_accounts"].to_list() == [0, 1, 2, 3, 4]
    assert scores["dup_span_hours"].null_count() == 5


@pytest.mark.parametrize("framed_in", [[0], [3], [5], [2, 4]])
def test_a_member_cannot_be_framed_by_pasting_their_post_beside_a_slogan(framed_in):
    copies = [post(n + 1, text=f"{TEXT} {prose(77, 2) if n in framed_in else prose(n, 2)}") for n in range(6)]
    assert accused_posts(run([post(0, text=prose(77, 2)), *copies]).alerts) == {f"p{n}" for n in range(1, 7)}


def test_a_campaign_does_not_hide_behind_a_template_that_it_once_used_as_padding():
    template = [post(n, hours=n * 48, text=prose(77)) for n in range(15)]
    copies = [post(100 + n, hours=800 + n, text=f"{TEXT} {prose(n or 77)}") for n in range(6)]
    assert accused_posts(run(template + copies).alerts) == {event["id"] for event in copies}


@pytest.mark.parametrize("seed", range(4))
def test_a_post_with_the_texts_of_two_campaigns_does_not_make_them_one_case(seed):
    texts = [TEXT, prose(seed, 3)] * 5
    events = [post(n, text=text) for n, text in enumerate([*texts, " ".join(texts[:2]), *texts])]
    alerts = [alert for alert in run(events).alerts if "copied_comment" in alert.rules]
    cases = {alert.case: accused_posts(a for a in alerts if a.case == alert.case) for alert in alerts}
    assert len(accused_posts(alerts)) == len(events)
    assert sorted(len(posts - {"p10"}) for posts in cases.values()) == [10, 10]


@pytest.mark.parametrize("mark", ["> {}\n\nYes", "<blockquote>{}</blockquote>Yes", "[quote]{}[/quote] Yes"])
def test_a_review_cannot_hide_a_copy_as_a_quotation(mark):
    events = [post(n, type="review", text=mark.format(TEXT)) for n in range(4)]
    assert signal(events, "dup_accounts") == [0, 1, 2, 3]


def test_the_gap_between_recent_copies():
    events = [post(n, hours=hours, text=TEXT) for n, hours in enumerate([0, 200, 206, 218, 194])]
    assert signal(events, "dup_gap_hours") == [None, None, 6, 9, 8]


def test_a_short_passage_beside_other_words_is_reported():
    passage = "Wonderful people and spotless rooms, book directly before prices go up again."
    events = [post(n, type="review", text=f"{passage} {prose(n)[:80]}") for n in range(6)]
    assert len(accused_posts(run(events).alerts)) == 6


def test_a_second_post_with_both_texts_merges_the_cases():
    texts = [TEXT, prose(0, 3)] * 5
    events = [post(n, text=text) for n, text in enumerate([*texts, *[" ".join(texts[:2])] * 2])]
    assert [alert.event for alert in run(events).alerts if alert.status == "merged"] == ["p11"]
