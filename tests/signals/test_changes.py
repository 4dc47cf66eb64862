"""Edits, deletes, erasures, repeats and stray times."""

from itertools import permutations
from random import Random

import pytest

from detector.drill.plots import accused_accounts, accused_posts
from detector.drill.traffic import START
from detector.engine import Engine
from detector.state.limits import Limits
from detector.state.rows import DAY, HOUR
from tests.signals.streams import TEXT, assert_same_outcome, assert_same_state, post, prose, run, signal


def change(kind, number, ref, **fields):
    return {"type": kind, "id": "change", "ts": START + number * HOUR, "ref": ref} | fields


def test_an_id_may_repeat_across_types_and_sites():
    events = [post(1), post(1), post(1, type="review"), post(1, site="other"), post(1, type="article")]
    assert len(run(events).scores) == 3


def test_an_edit_does_not_match_its_own_earlier_text():
    events = [post(0, text=TEXT), change("edit", 1, "p0", text=TEXT + " Really."), post(2, text=TEXT)]
    scores = run(events).scores
    assert scores.select("id", "author", "dup_copies").rows() == [
        ("p0", "u0", 0),
        ("p0", "u0", 0),
        ("p2", "u2", 1),
    ]


def test_posts_edited_into_a_campaign_are_accused():
    events = [post(n, text=prose(n)) for n in range(4)]
    events += [change("edit", 200 + n, f"p{n}", text=TEXT) for n in range(4)]
    assert accused_posts(run(events).alerts) == {"p0", "p1", "p2", "p3"}


def test_successive_edits_may_share_an_id_but_a_repeated_one_counts_once():
    first, second = change("edit", 1, "p0", text="one"), change("edit", 2, "p0", text="two")
    assert signal([post(0, text="zero"), first, second, first, second], "text") == ["zero", "one", "two"]


def test_an_edit_keeps_what_it_leaves_out():
    review = post(0, type="review", target="t", rating=5, text=TEXT)
    events = [review, change("edit", 1, "p0", rating=1), review | {"id": "p2", "author": "u2"}]
    last = run(events).scores.row(-1, named=True)
    assert (last["dup_accounts"], last["target_mean_rating"], last["target_posts"]) == (1, 1, 1)


@pytest.mark.parametrize("deleted", ["p0", "p1", "p2"])
def test_a_deleted_post_is_no_evidence(deleted):
    events = [post(n, text=TEXT) for n in range(3)] + [change("delete", 3, deleted)]
    outcome = run(events + [post(n, text=TEXT) for n in (4, 5)])
    assert outcome.scores["dup_accounts"].to_list() == [0, 1, 2, 2, 3]
    assert accused_posts(outcome.alerts) == {"p0", "p1", "p2", "p4", "p5"} - {deleted}


def test_a_delete_may_overtake_its_post():
    assert signal([change("delete", 5, "p1"), post(1), post(2)], "id") == ["p2"]


def test_a_delete_takes_the_post_of_its_own_author_where_ids_collide():
    events = [post(1, "ann", type="review", text=TEXT), post(1, "bob", text=prose(1))]
    events += [change("delete", 2, "p1", author="ann"), post(3, text=TEXT), post(4, text=prose(1))]
    assert signal(events, "dup_accounts")[2:] == [0, 1]


def test_an_erased_account_is_no_evidence_and_may_start_again():
    events = [post(n, text=TEXT, device="phone", target="t") for n in range(2)]
    events += [change("erase", 2, None, author="u0")] + [
        post(n, text=TEXT, device="phone", target="t") for n in (3, 4, 5)
    ]
    outcome = run([*events, post(6, "u0")])
    assert outcome.scores["dup_accounts"].to_list()[2:5] == [1, 2, 3]
    assert accused_accounts(outcome.alerts) == {"u1", "u3", "u4", "u5"}
    assert outcome.scores["author_posts_seen"][-1] == 0


@pytest.mark.parametrize("days", [-20_000, 20_000])
@pytest.mark.parametrize("position", [0, 15])
def test_stray_dates_expire_nothing(days, position):
    events = [post(n, text=prose(n)) for n in range(30)] + [post(30, text=prose(1))]
    events[position:position] = [post(100 + n) | {"ts": START + days * DAY} for n in range(3)]
    last = run(events).scores.row(-1, named=True)
    assert (last["dup_accounts"], last["author_is_new"]) == (1, None)


def test_a_late_post_counts_where_it_belongs():
    events = [post(n, "ann", hours=hours) for n, hours in enumerate([0, 0.2, 5, 0.4, 5.5])]
    assert signal(events, "author_posts_1h") == [1, 2, 1, 3, 2]


def test_warm_events_feed_the_state_and_raise_nothing():
    from detector.describe import describe
    from detector.events import frame

    events = describe(frame([post(n, text=TEXT) for n in range(6)]))
    outcome = run(events.with_columns(warm=True))
    assert (outcome.alerts, outcome.scores["dup_accounts"][-1]) == ([], 5)


def test_an_edit_does_not_bring_an_erased_post_back():
    events = [post(0, text=TEXT), change("erase", 1, None, author="u0"), change("edit", 2, "p0", text=TEXT)]
    assert signal([*events, post(3, text=TEXT)], "dup_copies") == [0, 0]


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("kind", ["review", "comment"])
def test_a_post_that_comes_after_its_edit_counts_once_with_the_new_text(kind, stated):
    edit = change("edit", 1, "p0", text=TEXT, ref_type=kind if stated else None)
    events = [edit, post(0, type=kind, target="t", text=prose(0)), post(2, text=prose(0))]
    events += [post(n, type=kind, target="t", text=TEXT) for n in (3, 4, 5)]
    outcome = run(events)
    assert outcome.scores["dup_copies"].to_list() == [0, 0, 0, 1, 2, 3]
    assert accused_accounts(outcome.alerts) == {"u0", "u3", "u4", "u5"}
    assert_same_outcome(outcome, run(events, cuts=[1]))


def test_a_review_that_comes_after_its_new_rating_keeps_its_text():
    first, second = (post(n, type="review", target="t", rating=5, text=TEXT) for n in (0, 2))
    last = run([change("edit", 1, "p0", rating=1), first, second]).scores.row(-1, named=True)
    assert (last["dup_accounts"], last["target_mean_rating"], last["target_posts"]) == (1, 1, 1)


@pytest.mark.parametrize("own_words", ["", " I would never say such a thing of any hotel that I know."])
@pytest.mark.parametrize("source", [{"type": "article", "id": "t"}, {"id": "first"}])
def test_a_version_that_keeps_a_quoting_text_does_not_depend_on_cuts(source, own_words):
    reply = post(1, target="t", parent="first", text=TEXT + own_words)
    early = change("edit", 9, "p5", target="t", text=TEXT + own_words)
    events = [post(0, target="t", text=TEXT) | source, reply]
    events += [change("edit", hour, "p1", title=f"Title {hour}") for hour in (2, 3)]
    events += [early, post(5, target="t", text=prose(5)), post(10, text=TEXT + own_words)]
    whole, single = Engine(), Engine()
    assert_same_outcome(run(events, whole), run(events, single, cuts=range(len(events))))
    assert_same_state(whole, single)


def test_a_batch_may_hold_only_posts_whose_long_edits_came_first():
    edits = [change("edit", 50, f"p{n}", text=prose(n, 150)) for n in range(40)]
    events = [*edits, *(post(n, text="short") for n in range(40)), post(60, text=prose(39, 150))]
    assert_same_outcome(run(events), run(events, cuts=[40, 80]))


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(
    "removal",
    [
        change("delete", 2, "p0"),
        change("delete", 2, "p0", ref_type="review"),
        change("erase", 2, None, author="u0"),
    ],
)
def test_a_removed_post_is_no_evidence_in_any_order_of_arrival(removal, order):
    events = [post(0, type="review", text=TEXT), change("edit", 1, "p0", text=TEXT + " Really."), removal]
    assert signal([*(events[at] for at in order), post(3, text=TEXT)], "dup_copies")[-1] == 0


@pytest.mark.parametrize(
    "events",
    [
        [post(0, "ann"), change("erase", 1, None, author="ann"), post(2, "ann", text=TEXT)],
        [post(0, "ann", text=TEXT), change("erase", 3, None, author="bob")],
    ],
)
def test_an_erasure_is_not_lost_to_an_id_that_was_used_before(events):
    events = [*events, change("erase", 3, None, author="ann"), post(4, text=TEXT)]
    assert signal(events, "dup_copies")[-1] == 0


def test_a_repeated_erasure_spares_what_came_since():
    erase = change("erase", 1, None, author="ann")
    assert signal([erase, post(2, "ann", text=TEXT), erase, post(3, text=TEXT)], "dup_copies") == [0, 1]


def test_deletes_of_a_review_and_a_comment_may_share_their_id():
    events = [post(0, type=kind, text=TEXT) for kind in ("review", "comment")]
    events += [change("delete", 1, "p0", ref_type=kind) for kind in ("review", "comment")]
    assert signal([*events, post(2, text=TEXT)], "dup_copies")[-1] == 0


def test_a_delete_by_an_erased_moderator_holds():
    events = [change("erase", 2, None, author="mod"), change("delete", 1, "p0", author="mod")]
    assert signal([post(0, text=TEXT), *events, post(3, text=TEXT)], "dup_copies") == [0, 0]


def tangle(random):
    """Replies that quote each other, with their edits and deletes and an erasure, in any order."""
    texts, events = [TEXT, prose(1), prose(1) + TEXT, prose(3, 9)], [change("erase", 99, None, author="a0")]
    for number in range(40):
        kind, parent = random.choice(("review", "comment")), f"p{random.randrange(40)}"
        author, text = f"a{random.randrange(10)}", random.choice(texts)
        events.append(post(number, author, type=kind, target="t", text=text, parent=parent))
        for later in range(1, random.randint(1, 3)):
            fields = {
                "text": random.choice([*texts, None]),
                "title": "New",
                "rating": random.choice((None, 2)),
            }
            fields |= {"ref_type": random.choice((None, kind)), "author": random.choice((None, author))}
            action = random.choice(("edit", "edit", "edit", "delete"))
            events.append(change(action, number + later, f"p{number}", **fields))
    events += [post(0, type="article", id="t", text=texts[3]), *random.sample(events, 10)]
    return random.sample(events, len(events))


@pytest.mark.parametrize("seed", range(12))
def test_changes_in_any_order_do_not_depend_on_cuts(seed):
    random, limits = Random(seed), Limits() if seed % 3 else Limits(posts=7, event_ids=20)
    events, whole, cut = tangle(random), Engine(limits=limits), Engine(limits=limits)
    assert_same_outcome(run(events, whole), run(events, cut, random.sample(range(len(events)), 12)))
    assert_same_state(whole, cut)
