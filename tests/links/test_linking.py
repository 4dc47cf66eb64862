from random import Random

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load, save

from detector.arrays.hashing import keys_of
from detector.drill.traffic import organic
from detector.engine import Engine
from detector.links.model import NEAR_ON_TARGET, PRIOR
from detector.links.pages import ITEMS, PAGE_BYTES, TAKEN
from detector.links.records import ACCOUNT, PROFILE
from detector.links.survey import surveys
from detector.rules.load import load_rules
from detector.state.limits import Limits
from detector.state.rows import DAY, MINUTE
from tests.links.writers import ARABIC, CHINESE, CYRILLIC, GREEK, LATIN, Site, crowd, event, posts_by, writing
from tests.signals.streams import assert_same_outcome, assert_same_state, run


def twins(**options):
    return posts_by("main", "owner", **options) + posts_by("puppet", "owner", **options)


def on_one_phone(*authors, start=0, name="darkwolf", device="phone"):
    return [
        event(start + at, author, author_name=f"{name}{at}", device=device)
        for at, author in enumerate(authors)
    ]


def verdict(number, subject, name, **fields):
    label = {
        "type": "label",
        "subject": {"type": subject, "id": name},
        "verdict": "dismiss",
        "kind": "sockpuppet",
    }
    return [event(number, None) | label | fields]


@pytest.mark.parametrize(
    "alphabet", [LATIN, CYRILLIC, GREEK, ARABIC, CHINESE], ids=lambda letters: letters[:3]
)
def test_style_alone_finds_the_other_account_and_is_only_a_lead(alphabet):
    site = Site(crowd(alphabet=alphabet), twins(alphabet=alphabet))
    assert site.likeliest()["puppet"] == "main"
    assert site.in_rings() == {"main", "puppet"}
    assert 0.7 <= site.scores["sockpuppet"].max() <= 0.8
    assert site.alerts and "high" not in {alert.severity for alert in site.alerts}
    assert "link_style" in {reason.signal for reason in site.alerts[0].reasons}


def test_a_likeness_too_weak_for_a_ring_is_one_low_lead_that_can_be_dismissed():
    for strictness in range(0, 30, 2):  # as on ever larger sites
        site = Site([])
        site.links.model["pair"][0, PRIOR] -= strictness
        if not site.add(crowd(), twins()).in_rings():
            break
    (alert,) = site.alerts
    assert (list(alert.rules), alert.severity) == (["alike_in_style"], "low")
    assert {alert.author, *alert.related.accounts} == {"main", "puppet"}
    site.add(verdict(400, "case", alert.case), twins(start=20, count=2, device="phone"))
    assert site.scores["sockpuppet"].max() < 0.01 and len(site.alerts) == 1


def test_writers_of_a_few_kinds_are_not_linked():
    """The generated members have one of sixteen ways to punctuate."""
    assert Site(organic(9000)).alerts == []


def test_no_score_is_certain():
    site = Site(crowd(), twins(device="phone", email="one@example.org", author_name="quillfeather"))
    assert 0.95 < site.scores["sockpuppet"].max() < 0.99 and max(alert.score for alert in site.alerts) < 0.99


def test_a_review_repeated_on_variants_is_one_shared_target():
    reviews = [
        event(
            20 * who + at, f"u{who}", 24 * who, type="review", target=f"size{at}", text=text, device="phone"
        )
        for who, text in enumerate(("Fits well.", "Too tight for me."))
        for at in range(6)
    ]
    named = [review | {"author_name": "quillfeather"} for review in reviews]
    assert Site(named).last("u1")["link_shared_targets"] == 1


@pytest.mark.parametrize(("usual_hours", "is_telling"), [(1 / 12, False), (2000, True)])
def test_minutes_apart_on_a_target_tells_only_where_strangers_are_not(usual_hours, is_telling):
    strangers = [
        event(at, f"u{at}", 1 + at // 2 + at % 2 * usual_hours, target=f"t{at // 2}") for at in range(200)
    ]
    pair = [event(500 + at, name, 3000.5 + at / 12, target="page") for at, name in enumerate("ab")]
    site = Site(strangers, pair)
    (survey,) = surveys(site.links.stores)
    nearness = survey.score(np.array([[200, 201]]), site.links.model).terms[0, NEAR_ON_TARGET]
    assert nearness > 2 if is_telling else nearness < 0


def test_short_posts_on_a_crowded_target_find_their_partner_by_wording():
    posts = [event(at, f"u{at}", target=f"t{at % 12}", text=writing(f"u{at}", 0, 8)) for at in range(500)]
    posts[17]["text"], posts[17 + 12 * 9]["text"] = "fixd teh speling ,, thx", "teh refs r fixd ,, thx"
    assert Site(posts).likeliest()["u17"] == "u125"


def test_candidates_reach_past_the_latest_accounts_of_a_target():
    posts = [event(at, f"u{at}", target=f"t{at % 20}") for at in range(500)]
    posts[3]["author_name"], posts[483]["author_name"] = "Marble fan 88", "MarbleArch88"
    assert Site(posts).likeliest()["u483"] == "u3"


def test_a_second_kind_of_evidence_makes_it_high():
    site = Site(
        crowd(),
        posts_by("main", "owner", author_name="Quillfeather"),
        posts_by("puppet", "owner", author_name="quillfeather_2"),
    )
    assert site.last("puppet")["link_kinds"] == 2 and site.last("puppet")["sockpuppet"] > 0.9


def test_two_strangers_who_alone_write_greek_are_not_linked():
    site = Site(crowd(), posts_by("one", alphabet=GREEK), posts_by("two", alphabet=GREEK))
    assert site.in_rings() == set()
    assert site.links.likeliest().filter(account="one")["score"].max() < 0.01


def test_copied_text_is_no_style():
    original = posts_by("writer")
    copies = [
        post | {"id": f"copy-{post['id']}", "author": "copier", "ts": post["ts"] + DAY // 2}
        for post in original
    ]
    assert Site(crowd(), original, copies).scores.filter(author="copier")["sockpuppet"].max() == 0


def test_too_little_text_gives_null_style():
    short = [post | {"text": writing("owner", post["id"], 10)} for post in on_one_phone("a", "b", start=400)]
    link = Site(crowd(), short).last("b")
    assert link["sockpuppet"] > 0.9 and link["link_style"] is None


def test_behaviour_carries_a_link_through_a_disguise():
    main = [post | {"target": f"thread{at}"} for at, post in enumerate(posts_by("main"))]
    puppet = [
        post | {"ts": other["ts"] + 3 * MINUTE, "target": other["target"]}
        for post, other in zip(posts_by("puppet"), main, strict=True)
    ]
    site = Site(crowd(), main, puppet)
    assert site.in_rings() == {"main", "puppet"}
    link = site.last("puppet")
    assert link["link_style"] < 0 and link["link_same_minutes"] == link["link_shared_targets"] == 10


def test_one_long_conversation_is_no_link():
    talk = [
        event(
            at,
            "ab"[at % 2],
            400 + at / 20,
            target="thread",
            parent=f"e{at - 1}",
            text=writing("ab"[at % 2], at),
        )
        for at in range(40)
    ]
    assert Site(crowd(), talk).in_rings() == set()


def test_votes_for_one_account_add_to_a_like_name():
    posts = posts_by("main", author_name="Quillfeather") + posts_by(
        "fan", count=1, author_name="quillfeather2"
    )
    votes = [event(at, "fan", 400 + at, type="vote", ref=f"main-{at}", value=1) for at in range(12)]
    last = [event(99, "fan", 500)]
    with_votes, without = Site(posts, votes, last).last("fan"), Site(posts, last).last("fan")
    assert with_votes["link_support"] == 12 and with_votes["sockpuppet"] > 0.7 > without["sockpuppet"]


def test_an_address_of_many_accounts_is_weak():
    def score(others):
        campus = [event(at, f"student{at}", ip="192.0.2.1") for at in range(others)]
        pair = [event(50 + at, f"u{at}", ip="192.0.2.1", author_name=f"quillfeather{at}") for at in range(2)]
        return Site(campus, pair).last("u1")["sockpuppet"]

    assert score(0) > 0.7 > score(30)


def test_ban_evasion_names_the_banned_account_after_its_posts_expired():
    ban = [event(1, "troll", type="account", status="banned")]
    others = [event(10 + at, f"u{at}", 60 + at) for at in range(10)]
    engine = Engine(limits=Limits(post_days=1))
    (alert,) = Site(
        [event(0, "troll", device="phone")],
        ban,
        others,
        [event(2, "fresh", 72, device="phone")],
        engine=engine,
    ).alerts
    assert "ban_evasion" in alert.rules and (alert.author, list(alert.related.accounts)) == (
        "fresh",
        ["troll"],
    )


def test_one_weak_link_does_not_chain_two_rings():
    rings = on_one_phone("a", "b") + on_one_phone(
        "c", "d", start=2, name="quillfeather", device="tablet-5f3a"
    )
    bridge = [event(900, "b", email="shared@example.org"), event(1900, "c", email="shared@example.org")]
    site = Site(rings, bridge, [event(2000 + at, author) for at, author in enumerate("abcd")])
    assert [site.last(author)["link_ring_accounts"] for author in "abcd"] == [1, 1, 1, 1]


def test_a_strong_link_merges_two_cases():
    site = Site(
        on_one_phone("a", "b"), on_one_phone("c", "d", start=2, name="quillfeather", device="tablet-5f3a")
    )
    cases = {alert.case for alert in site.alerts}
    site.add([event(9, "c", author_name="darkwolf9", device="phone")])
    (merged,) = (alert for alert in site.alerts if alert.status == "merged")
    assert {merged.case, merged.merged_into} == cases and site.last("c")["link_ring_accounts"] == 3


def test_a_dismissed_case_stays_dismissed():
    site = Site(on_one_phone("a", "b", "c"))
    site.add(
        verdict(5, "case", site.alerts[0].case),
        on_one_phone(*"abcabcabc", start=10, name="nightowl", device="new"),
    )
    assert site.in_rings() == set() and site.scores["sockpuppet"].max() == 0
    assert site.links.likeliest().is_empty()


@pytest.mark.parametrize(("subject", "name"), [("account", "b"), ("comment", "e1")])
def test_a_dismissed_account_leaves_and_the_rest_stay(subject, name):
    site = Site(on_one_phone("a", "b", "c")).add(verdict(5, subject, name), on_one_phone(*"abcabc", start=10))
    assert site.in_rings() == {"a", "c"} and site.last("b")["sockpuppet"] == 0


@pytest.mark.parametrize("fields", [{"kind": "troll"}, {"verdict": "confirm"}, {"site": "other"}])
def test_other_verdicts_leave_a_ring_alone(fields):
    site = Site(on_one_phone("a", "b"))
    assert site.add(
        verdict(5, "case", site.alerts[0].case, **fields), on_one_phone("a", "b", start=10)
    ).in_rings() == {"a", "b"}


def test_links_never_cross_sites():
    elsewhere = crowd(site="other") + posts_by(
        "puppet", "owner", site="other", device="phone", author_name="quillfeather"
    )
    site = Site(crowd(), posts_by("main", "owner", device="phone", author_name="quillfeather"), elsewhere)
    assert (
        site.in_rings() == set() and site.links.likeliest().filter(account="main", other="puppet").is_empty()
    )


def test_erasure_removes_a_profile_and_its_links():
    site = Site(crowd(), twins(device="phone"), posts_by("third", "owner", device="phone"))
    site.add([event(400, "puppet", type="erase")], [event(401, "main"), event(402, "third")])
    key = keys_of(pl.Series(["puppet"]), keys_of(pl.Series(["default"]))).tobytes()
    assert [
        name
        for name, array in site.links.dump().items()
        if key in array.tobytes() or b"puppet" in array.tobytes()
    ] == []
    assert site.last("main")["link_ring_accounts"] == 1 and "puppet" not in site.likeliest().values()


def test_no_text_is_kept_and_a_deletion_takes_its_features_back():
    site = Site([event(0, "a", text="an earlier post")])
    before = np.sort(site.links.dump()["stores.pages.items"].view(np.uint16))
    site.add([event(1, "a", text="Zyzzogeton quokka " * 9)])
    assert not any(b"yzzogeton" in array.tobytes() for array in site.links.dump().values())
    after = np.sort(
        site.add([event(2, "a", type="delete", ref="e1")]).links.dump()["stores.pages.items"].view(np.uint16)
    )
    assert after[after > 0].tolist() == before[before > 0].tolist()


def test_a_site_can_turn_style_off(tmp_path):
    (tmp_path / "rules.yaml").write_text("extends: defaults\nstyle_linking: {sites: {clinic: false}}\n")
    streams = crowd(), twins(), crowd(site="clinic"), twins(site="clinic")
    site = Site(*streams, engine=Engine(load_rules(tmp_path)))
    assert site.scores.filter(pl.col("sockpuppet") > 0.1)["site"].unique().to_list() == ["default"]

    later = Site(*streams)
    later.engine.activate(load_rules(tmp_path))
    assert len(later.links.stores.profiles) == len(site.links.stores.profiles)
    assert later.add(twins(site="clinic", start=20, count=2)).in_rings() == set()


def test_a_change_of_hand_is_noticed():
    site = Site(
        crowd(),
        posts_by("kept", count=85),
        posts_by("sold", count=45),
        posts_by("sold", "buyer", 40, start=45),
    )
    breaks = dict(site.scores.group_by("author").agg(pl.max("link_style_break")).rows())
    assert breaks["sold"] > 0.8 and breaks["kept"] < 0.3
    assert {alert.author for alert in site.shadow if "change_of_hand" in alert.rules} == {"sold"}


def test_a_profile_stays_under_8_kb_and_a_short_post_under_500_bytes():
    def size(site):
        return site.links.stores.pages.heap().counters[TAKEN] * PAGE_BYTES + ACCOUNT.itemsize + 40

    assert (
        size(Site([event(0, "someone-1234", text="Lovely room, friendly staff, and close to the station.")]))
        < 500
    )
    site, random = Site([]), Random(1)
    for at in range(40):
        words = ("".join(random.choices(LATIN, k=7)) for _ in range(2000 if at == 30 else 90))
        site.add([event(at, "one", text=" ".join(words))])
        assert size(site) + PROFILE.itemsize + 40 <= 8192
    assert site.links.stores.accounts.records["is_full"].any()


def test_the_oldest_accounts_leave_at_the_memory_cap():
    site = Site([], engine=Engine(limits=Limits(profile_megabytes=1)))
    for first in range(0, 700, 100):
        site.add(*(posts_by(f"u{number}", count=5, start=first) for number in range(first, first + 100)))
    stores = site.links.stores
    assert sum(next(part.usage()).bytes for part in (stores.pages, stores.accounts, stores.profiles)) < 2**20
    assert next(stores.pages.usage()).evicted
    kept = set(site.links.likeliest()["account"])
    assert "u699" in kept and "u0" not in kept
    accounts = stores.accounts.records
    assert len(stores.profiles) == np.count_nonzero(accounts["serial"]) > 0
    pages = sum((-(-accounts[chain][:, 1] // ITEMS)).sum() for chain in ("notes", "counts"))
    assert stores.pages.heap().counters[TAKEN] == pages


def test_rings_and_searches_do_not_depend_on_batches_or_restarts():
    events = (
        crowd()
        + twins()
        + posts_by("third", "owner", start=5)
        + on_one_phone(*"abcabc")
        + verdict(20, "account", "b")
        + meeting("abxyz", 30, device="phone")
    )
    events.sort(key=lambda event: event["ts"])
    steady, engine = Engine(), Engine()
    expected, outcome = run(events, steady), run([], engine, finish=False)
    for start in range(0, len(events), 131):
        snapshot, engine = save(engine.dump()), Engine()
        engine.load(load(snapshot))
        outcome.extend(run(events[start : start + 131], engine, cuts=[1, 50], finish=False))
        engine.links.likeliest()
    outcome.extend(engine.finish())
    assert len({alert.case for alert in expected.alerts if "linked_accounts" in alert.rules}) >= 2
    assert_same_outcome(expected, outcome)
    assert_same_state(steady, engine)


def test_an_edit_replaces_pending_features_and_a_new_rating_keeps_them():
    def pending(*changes):
        review = event(0, "a", type="review", text=writing("a", 0, 20), rating=5)
        return Site([review, *changes]).links.stores.accounts.records["pending"].sum()

    longer = writing("a", 1, 50)
    direct = Site([event(0, "a", text=longer)]).links.stores.accounts.records["pending"].sum()
    assert pending(event(1, "a", type="edit", ref="e0", text=longer)) == direct
    assert pending(event(1, "a", type="edit", ref="e0", rating=1)) == pending() < direct


@pytest.mark.parametrize(("hour", "drift"), [(5, 0), (18.5, 0), (3, 0.1)], ids=["local", "india", "import"])
def test_dates_in_a_local_zone_and_nightly_imports_are_not_the_same_minutes(hour, drift):
    def posts(hour_of):
        return [
            event(2 * day + at, author, 24 * day + hour_of(day), target=f"t{day // 3}")
            for day in range(10)
            for at, author in enumerate("ab")
        ]

    assert Site(crowd(), posts(lambda day: hour + drift * Random(day).random())).in_rings() == set()
    assert Site(crowd(), posts(lambda day: Random(day).uniform(1, 23))).in_rings() == {"a", "b"}


def test_the_regulars_of_live_threads_are_no_ring():
    random, kick_offs = Random(0), [168 * week + 12.3 + 1.4 * week for week in range(8)]
    fans = [
        event(100 * week + fan, f"fan{fan}", start + random.uniform(0, 0.3), target=f"match{week}")
        for week, start in enumerate(kick_offs)
        for fan in range(20)
        if random.random() < 0.7
    ]
    assert Site(crowd(), fans).in_rings() == set()


@pytest.mark.parametrize(
    ("names", "is_ring"),
    [
        (("Mark Richardson", "Mary Richardson"), False),
        (("Anna Kowalski", "Jan Kowalski", "Ola Kowalski"), False),
        (("john.smith", "JoanSmith"), False),
        (("user123456", "user871203"), False),
        (("user-xk3j9q", "user-xk7j2q"), False),
        (("Anonymous", "Anonymous"), False),
        (("Amazon Customer", "Amazon Customer"), False),
        (("Mark Richardson", "mark_richardson2"), True),
        (("userfriendly", "userfriendly2"), True),
    ],
)
def test_a_surname_or_a_stock_name_does_not_link_those_who_share_a_device(names, is_ring):
    posts = [
        event(at, f"u{at}", 30 * at, author_name=name, device="tablet-5f3a") for at, name in enumerate(names)
    ]
    assert bool(Site(posts).in_rings()) == is_ring


@pytest.mark.parametrize(("voters", "is_ring"), [(1, False), (3, True)])
def test_several_accounts_that_upvote_one_from_its_device_are_a_ring(voters, is_ring):
    votes = [
        event(20 * voter + at, f"v{voter}", 400 + at, type="vote", ref=f"main-{at}", value=1, device="phone")
        for voter in range(voters)
        for at in range(12)
    ]
    site = Site(crowd(), posts_by("main", device="phone"), votes, [event(999, "main")])
    assert site.last("main")["link_ring_accounts"] == voters * is_ring


def meeting(authors, start, **fields):
    return [event(start + at, author, target=f"t{start}", **fields) for at, author in enumerate(authors)]


@pytest.mark.parametrize(
    ("authors", "fields"),
    [("abc", {"device": "tablet-5f3a"}), ("ab", {"email": "home@example.org"})],
    ids=["device", "email"],
)
def test_a_dismissed_household_is_not_reported_on_its_next_target(authors, fields):
    site = Site(meeting(authors, 0, **fields))
    (alert,) = site.alerts
    site.add(verdict(9, "case", alert.case), meeting(authors, 500, **fields))
    assert len(site.alerts) == 1 and site.links.likeliest().is_empty()
    assert site.add(meeting([*authors, "newcomer"], 900, **fields)).alerts[-1].author == "newcomer"


def test_a_ring_that_was_reported_under_another_case_is_dismissed_with_it():
    site = Site(meeting("abc", 0, device="phone"))
    (alert,) = site.alerts
    site.add(on_one_phone(*"abcd", start=10))
    assert site.in_rings() and alert.case in {each.merged_into for each in site.alerts}
    assert site.add(verdict(20, "case", alert.case), on_one_phone(*"abcd", start=30)).in_rings() == set()


def test_confirming_a_dismissed_case_takes_the_verdict_back():
    site = Site(on_one_phone("a", "b"))
    case = site.alerts[0].case
    site.add(verdict(5, "case", case), verdict(6, "case", case, verdict="confirm"))
    assert site.add(on_one_phone("a", "b", start=10)).in_rings() == {"a", "b"}
