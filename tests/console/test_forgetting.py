from itertools import permutations

import polars as pl
import pytest

from detector.console import listing
from detector.console.database import column, open_for_writing
from detector.console.dossier import gather
from detector.console.forgetting import expire, flush_removed, trim_posts
from detector.console.posts import kept_columns, take_events
from detector.console.verdicts import training_labels
from detector.events import frame
from tests.console.records import alert, case, feed, label, page
from tests.console.rig import START, copy

OTHERS = [copy(0), copy(1)]
SECRET = copy(2, "SECRET words", id="SECRET-post", author="SECRET-user", author_name="SECRET name")
ERASE = {"type": "erase", "id": "e", "author": "SECRET-user", "ts": SECRET["ts"] + 10_000_000}


def reason(text):
    return [{"signal": "link_score", "value": 1, "text": text}]


def stored_bytes(db, folder):
    flush_removed(db)
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_an_erased_account_leaves_no_byte_behind_in_any_order_of_reading(tmp_path):
    log = [*OTHERS, SECRET, label("SECRET-user", "confirm", "account"), ERASE]
    alerts = [
        alert(SECRET, others=OTHERS[:1], reasons=reason("It says SECRET words")),
        alert(OTHERS[1], others=[SECRET], reasons=reason("Writes like SECRET-user")),
        alert(SECRET, "alone"),
    ]
    for number, (cut, order) in enumerate(
        (cut, order) for cut in (0, 3, 5) for order in permutations(alerts)
    ):
        folder = tmp_path / str(number)
        db = open_for_writing(folder / "console.db")
        feed(db, *log[:cut], *order, *log[cut:])
        assert b"SECRET" not in stored_bytes(db, folder)
        assert (case(db)["posts"], case(db)["accounts"]) == (2, 2)
        assert case(db, "alone") is None
        assert "r-user0" in page(db)
        db.close()


def test_accounts_erased_together_each_leave_the_reasons_and_the_counts(db):
    names = ['an"n', 'an"n+1', "bo", "bob"]
    posts = [copy(number, author=name) for number, name in enumerate(names)]
    reasons = [each for name in names for each in reason(f"Writes like {name} does")]
    feed(db, *posts, alert(posts[3], others=posts[:3], reasons=reasons))
    erasures = frame([ERASE | {"author": name} for name in names[:3]])
    take_events(db, kept_columns(erasures, pl.lit(1)))
    assert [each.text for each in listing.summarise(db, case(db)).reasons] == ["Writes like bob does"]
    assert (case(db)["posts"], case(db)["accounts"], case(db)["alerts"]) == (1, 1, 1)


def test_the_same_records_without_the_erasure_do_leave_bytes(db, tmp_path):
    feed(db, SECRET, alert(SECRET))
    assert b"SECRET" in stored_bytes(db, tmp_path)


def test_a_late_post_of_an_erased_account_is_not_stored(db, tmp_path):
    feed(db, ERASE, SECRET)
    assert b"SECRET" not in stored_bytes(db, tmp_path)


@pytest.mark.parametrize("alert_first", [True, False])
def test_an_account_that_comes_back_can_be_accused_again(db, alert_first):
    back = copy(100, "New words", author="SECRET-user")
    log = [SECRET, ERASE, back, ERASE]
    feed(db, *([alert(back), *log] if alert_first else [*log, alert(back)]))
    assert (case(db)["posts"], case(db)["accounts"]) == (1, 1)
    assert "New words" in page(db)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_deleted_post_loses_its_words_but_keeps_its_label(db, tmp_path, order):
    post = copy(2, "SECRET words")
    delete = {"type": "delete", "id": "d", "ref": "r2", "ts": post["ts"] + 1}
    records = [post, alert(post, others=OTHERS, reasons=reason("It says SECRET words")), delete]
    feed(db, *OTHERS, *(records[at] for at in order), label("c1", "confirm"))
    assert b"SECRET" not in stored_bytes(db, tmp_path)
    assert [post.row["id"] for post in gather(db, case(db)).posts] == ["r0", "r1"]
    assert "1 deleted post" in page(db)
    assert ("default", "review", "r2", "fake_review") in training_labels(db, "posts")[1]


def test_a_repeat_with_a_later_time_does_not_bring_a_deleted_post_back(db, tmp_path):
    delete = {"type": "delete", "id": "d", "ref": SECRET["id"], "ts": SECRET["ts"] + 1}
    feed(db, SECRET, delete, SECRET | {"ts": SECRET["ts"] + 2})
    assert b"SECRET words" not in stored_bytes(db, tmp_path)


@pytest.mark.parametrize("edit_names_author", [True, False])
def test_an_erasure_reaches_a_post_that_was_edited_before_it_was_known(db, tmp_path, edit_names_author):
    edit = {"type": "edit", "id": "e", "ref": SECRET["id"], "ts": SECRET["ts"] + 1, "text": "SECRET again"}
    log = [edit | {"author": SECRET["author"]}] if edit_names_author else [edit, SECRET]
    feed(db, *OTHERS, alert(OTHERS[1], others=[SECRET]), *log)
    assert column(db, "SELECT text FROM posts WHERE id = 'SECRET-post'") == ["SECRET again"]
    feed(db, ERASE)
    assert b"SECRET" not in stored_bytes(db, tmp_path)


def test_a_delete_finds_the_right_post_where_ids_repeat(db):
    article = {"type": "article", "id": "r0", "ts": START, "title": "News", "author": "editor"}
    feed(db, article, OTHERS[0], alert(OTHERS[0]))
    feed(db, {"type": "delete", "id": "d1", "ref": "r0", "ref_type": "article"})
    assert gather(db, case(db)).deleted == 0
    feed(db, {"type": "delete", "id": "d2", "ref": "r0"})
    assert gather(db, case(db)).deleted == 1


def test_retention_drops_old_cases_and_the_old_part_of_long_ones(db, tmp_path):
    feed(
        db, SECRET, alert(SECRET, "old"), alert(SECRET), label("old", "confirm", moderator="SECRET"), seen=10
    )
    feed(db, OTHERS[0], alert(OTHERS[0]), seen=30)
    with db:
        expire(db, 20)
    assert case(db, "old") is None
    assert (case(db)["posts"], case(db)["alerts"]) == (1, 1)
    assert [row["cases"] for row in listing.tallies(db)] == [1]
    assert b"SECRET" not in stored_bytes(db, tmp_path)


def test_only_recent_posts_and_those_of_the_accused_are_kept(db):
    posts = [copy(number) for number in range(10)]
    posts[1]["author"] = posts[0]["author"]
    feed(db, *posts, alert(posts[0]))
    trim_posts(db, 3)
    assert column(db, "SELECT id FROM posts ORDER BY number") == ["r0", "r1", "r7", "r8", "r9"]
