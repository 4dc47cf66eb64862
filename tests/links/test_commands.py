import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from rich.console import Console
from safetensors.numpy import save

from detector.errors import UserError
from detector.events import frame
from detector.investigation import investigate
from detector.links.comparison import compare_accounts
from detector.links.learn import judge_links
from detector.links.model import FILE, NAME, load_model
from detector.persons import evaluate_links, train_links
from detector.rules.load import load_rules
from tests.links.writers import Site, crowd, event, posts_by, writing

GUEST = event(400, None, text=writing("owner", "guest", 300))
EVENTS = sorted(
    [*crowd(30), *posts_by("main", "owner"), *posts_by("puppet", "owner"), GUEST], key=lambda e: e["ts"]
)


def report(events, accounts, post=None, site=None, rules=None):
    console = Console(width=120, record=True, quiet=False)
    for part in investigate([frame(events)], accounts, post, site, load_rules(rules), {}):
        console.print(part)
    return console.export_text()


def test_every_distance_puts_one_writers_accounts_closest():
    comparison = compare_accounts(frame(EVENTS), ["main", "puppet", "member0"])
    twins, *others = comparison.pairs
    for measure in ("delta", "ngram", "compression"):
        assert all(
            getattr(twins, measure) < getattr(pair, measure) for pair in (*others, comparison.strangers)
        )
    assert len(comparison.points) == 32


def test_a_shared_oddity_is_among_the_habits():
    odd = [
        post | {"text": f"whilst {post['text']} whilst"} if post["author"] in ("main", "puppet") else post
        for post in EVENTS
    ]
    habit = compare_accounts(frame(odd), ["main", "puppet"]).habits[0]
    assert (habit.label, habit.usual) == ("the word “whilst”", 0) and habit.rates == pytest.approx(
        [1000 / 36] * 2
    )


@pytest.mark.parametrize("texts", [["", "!!"], ["one", None], ["a", "b"], ["same", "same"]])
def test_next_to_no_text_is_no_error(texts):
    comparison = compare_accounts(pl.DataFrame({"author": ["a", "b"], "text": texts}), ["a", "b"])
    assert np.isfinite([pair[2:] for pair in comparison.pairs]).all() and comparison.strangers is None


def test_a_guests_post_is_shown_beside_its_likeliest_authors():
    lines = report(EVENTS, [], post=GUEST["id"]).splitlines()
    assert [line.split()[1] for line in lines[2:5]] in (
        ["post", "main", "puppet"],
        ["post", "puppet", "main"],
    )


def test_names_stay_text():
    named = [post | {"author_name": "[red]\x1b[2Jx[/nothing]"} for post in EVENTS]
    text = report(named, ["main", "puppet"])
    assert "[red]" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("extra", "accounts", "message"),
    [
        ([], ["main"], "name 2 to 8 accounts"),
        ([], ["main", "nobody"], "no account nobody"),
        (posts_by("far", site="other"), ["main", "far"], "different sites"),
        (posts_by("main", site="other") + posts_by("puppet", site="other"), ["main", "puppet"], "--site"),
        ([event(999, "puppet", type="erase")], ["main", "puppet"], "puppet has been erased"),
    ],
)
def test_what_cannot_be_compared_is_named(extra, accounts, message):
    with pytest.raises(UserError, match=message):
        report(EVENTS + extra, accounts)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ([event(500, "main", text=GUEST["text"]), event(501, "main", type="erase")], "deleted or erased"),
        ([event(500, None, text="hello"), event(501, None, type="delete", ref="e500")], "deleted or erased"),
        ([event(500, None)], "too short"),
        ([event(500, None, text="one"), event(500, None, type="review", text="two")], "review:ID"),
    ],
)
def test_no_author_is_named_for_a_post_that_is_gone_empty_or_ambiguous(extra, message):
    with pytest.raises(UserError, match=message):
        report(EVENTS + extra, [], post="e500")


def test_a_type_tells_two_posts_with_one_id_apart():
    review = event(400, None, type="review", text="Quite another writer")
    gone = event(401, None, type="delete", ref="e400", ref_type="review")
    for extra in ([review], [review, gone]):
        assert report(EVENTS + extra, [], post="comment:e400").splitlines()[2].split()[-2:] == ["1", "300"]


def test_what_an_account_wrote_before_its_erasure_is_not_compared():
    named = [post | {"author_name": "Old Name"} if post["author"] == "main" else post for post in EVENTS]
    back = [event(500, "main", type="erase"), event(501, "main", text="I am back")]
    assert report(named + back, ["main", "puppet"]).splitlines()[2].split() == ["A", "main", "1", "3"]


def test_evaluation_respects_the_style_switch(tmp_path):
    (tmp_path / "rules.yaml").write_text("extends: defaults\nstyle_linking: {default: false}\n")
    batches, labels = [frame(EVENTS)], persons(("main", "1"), ("puppet", "1"))
    assert "right for 100%" in evaluate_links(batches, labels, {})
    assert "right for 100%" not in evaluate_links(batches, labels, {}, load_rules(tmp_path))


def test_compare_respects_the_style_switch(tmp_path):
    (tmp_path / "rules.yaml").write_text("extends: defaults\nstyle_linking: {default: false}\n")
    with pytest.raises(UserError, match="style linking off"):
        report(EVENTS, ["main", "puppet"], rules=tmp_path)


def test_the_commands_run(tmp_path):
    (events := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))

    def cli(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "detector", *arguments], capture_output=True, text=True, check=True
        ).stdout

    assert all(
        part in cli_output
        for cli_output in [cli("compare", events, "main", "puppet")]
        for part in ("Delta", "Strangers", "└")
    )
    cli("scan", events, "--links", tmp_path / "links.csv")
    assert pl.read_csv(tmp_path / "links.csv").filter(account="puppet")["other"][0] == "main"


def persons(*pairs):
    return pl.DataFrame(pairs, ["author", "person"], orient="row").with_columns(site=pl.lit("default"))


def test_recall_is_counted_where_precision_holds():
    labels = persons(("a", "1"), ("b", "1"), ("c", "2"), ("d", "2"), ("e", "3"))
    rows = [
        ("a", "b", 0.9),
        ("a", "c", 0.1),
        ("b", "a", 0.9),
        ("e", "c", 0.5),
        ("c", "d", 0.5),
        ("d", "x", 0.2),
    ]
    links = pl.DataFrame(rows, ["account", "other", "score"], orient="row").with_columns(
        site=pl.lit("default")
    )
    assert judge_links(links, labels) == (4, 0.75, 0.5, 0.9)


def test_training_learns_what_matters_on_a_site():
    # Here like names belong to strangers, such as fans of one band.
    events, labels = crowd(20, count=8), []
    for at in range(24):
        for half in range(2):
            name = "".join(writing("names", (at + half) % 24, 3).split())
            events += posts_by(f"u{at}-{half}", f"owner{at}", 8, author_name=name)
            labels.append((f"u{at}-{half}", f"owner{at}"))
    batches, labels = [frame(sorted(events, key=lambda event: event["ts"]))], persons(*labels).drop("site")
    files, summary = train_links(batches, labels, 0.9)
    assert load_model(files)["pair"][0, NAME] < load_model({})["pair"][0, NAME] * 0.8
    assert "48 accounts of 24 people" in summary
    assert "right for 100%" in evaluate_links(batches, labels, files)
    with pytest.raises(UserError, match="it takes 10 people"):
        train_links(batches, labels[:6], 0.9)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"junk", "not a model file"),
        (save({"format": np.array([9])}), "format 1"),
        (save({"format": np.array([1])}), "damaged"),
    ],
)
def test_a_bad_model_file_is_refused(data, message):
    with pytest.raises(UserError, match=message):
        Site().links.use_model({FILE: data})
