import pytest

from detector.engine import Engine
from detector.errors import UserError
from detector.events import frame
from detector.replay import replay
from detector.scoring.labels import read_labels
from tests.signals.streams import post


@pytest.fixture
def labels(tmp_path):
    def read(text):
        (tmp_path / "labels.csv").write_text(text)
        return read_labels(tmp_path / "labels.csv")

    return read


def test_the_columns_say_what_is_labelled(labels):
    assert labels("id,author,label\n1,ann,fake\n").of == "post"
    assert labels("site,author,label,kind\nshop,ann,troll,troll\n").keys == ("site", "author")
    assert labels("author,person,fold\nann,p1,0\n").of == "person"


def test_accounts_of_unknown_owners_are_not_one_person(labels):
    table = labels("author,person\na,Unknown\nb,unknown\nc,?\nd,#12\ne,Nancy\nf,-1\n").table
    assert table["author"].to_list() == ["d", "e"]


def test_labels_as_people_write_them(labels):
    table = labels("ID;Label\n1; Genuine\n2;SPAM\n3;0\n4;1\n5;\n6;FALSE\n2;fake\n").table
    assert dict(table.select("id", "positive").rows()) == {
        "1": False,
        "2": True,
        "3": False,
        "4": True,
        "6": False,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,verdict\n1,fake\n", "needs the columns id,label"),
        ("id,label\n1,fake\n2,genuin\n", r"csv:3: the label .genuin. is unclear"),
        ("id,label\n1,not spam\n", "csv:2: .* is unclear"),
        ("id,label\n1,real\x1b\n", r"csv:2: .*real\\x1b. is unclear"),
        ("id,label\n1,-1\n", "csv:2: .* is unclear"),
        ("id,label\n1,fake\n2,fake\n1,genuine\n", "csv:4: .1. has another label on line 2"),
        ("id,label\n1,\n", "holds no labels"),
        ("id,label\n,fake\n", "csv:2: the id is empty"),
    ],
)
def test_a_faulty_file_names_its_line(labels, text, message):
    with pytest.raises(UserError, match=message):
        labels(text)


def test_an_id_on_two_sites_needs_a_site_column(labels):
    events = [frame([post(1, site="shop"), post(1, site="forum")])]
    with pytest.raises(UserError, match="more than one site; add a `site` column"):
        replay(Engine(), events, labels("id,label\np1,troll\n"))
    (examples,), unmatched = replay(
        Engine(), events, labels("site,id,label\nforum,p1,troll\nforum,p9,troll\n")
    )
    assert (examples.posts["site"].to_list(), unmatched) == (["forum"], 1)


def test_a_label_is_on_the_last_edit(labels):
    events = [post(1, text="Hello"), post(2, "u1", type="edit", ref="p1", text="Buy pills")]
    (examples,), _ = replay(Engine(), [frame(events)], labels("id,label\np1,spam\n"))
    assert examples.posts["text"].to_list() == ["Buy pills"]


def test_labels_of_other_events_are_refused(labels):
    with pytest.raises(UserError, match=r"no `id` in .* matches"):
        replay(Engine(), [frame([post(1)])], labels("id,label\nother,troll\n"))
