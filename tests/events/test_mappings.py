"""The records here are made up, in the platforms' published layouts."""

import json
from datetime import UTC, datetime

import pytest

from detector.errors import UserError
from detector.events.decode import Decoder
from detector.events.files import read_events
from detector.events.mapping import load_mapping
from detector.events.markup import from_html, from_markdown

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())


def rows(events):
    hidden = {"site": "default", "warm": False}
    return [{k: v for k, v in row.items() if v not in (None, hidden.get(k))} for row in events.to_dicts()]


def mapped(mapping, *records, **options):
    values = [json.dumps(record).encode() for record in records]
    decoded = Decoder(None, load_mapping(mapping)).decode(values, **options)
    assert decoded.rejects == []
    return rows(decoded.events)


@pytest.fixture
def write(tmp_path):
    def write(text, name="mapping.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def mapped_file(mapping, path):
    decoder = Decoder(None, load_mapping(mapping))
    return [row for batch in read_events(path, decoder, pytest.fail) for row in rows(batch)]


def test_everything_that_a_mapping_can_say(write):
    mapping = write("""
        timezone: Europe/Berlin
        time_format: "%d %m %Y %H"
        rating_scale: [0, 10]
        fields:
          type: {from: kind, values: {post: comment, "*": review}}
          id: $key.id
          site: $headers.x.tenant
          ts: meta.times.0
          author: [user.id, user.name]
          author_created: {from: user.since, time_format: days}
          target: {from: product, match: "sku-(.*)"}
          lang: {from: language, value: en}
          text: {from: body, markup: html}
          rating: points
          ip: user.address
        extra:
          plan: user.plan
        skip:
          - {state: [draft, spam], user.plan: "*"}
    """)
    user = {"name": "ann", "since": 1, "plan": "pro", "address": "203.0.113.5"}
    record = {"kind": "Post", "meta": {"times": ["01 03 2026 13"]}, "user": user, "product": "sku-9"}
    record |= {"body": "<p>A &amp; B</p>", "points": 5, "site": "not ours", "state": "live"}
    first, last = mapped(
        mapping,
        record,
        record | {"state": "DRAFT"},
        {"kind": "other", "state": "draft", "user": "flat"},
        keys=[b'{"id": 5}', b"", b'{"id": 7}'],
        headers=[[("x.tenant", b"shop")], [], [("x.tenant", None)]],
    )
    assert first == {
        "type": "comment",
        "id": "5",
        "ts": NOON,
        "site": "shop",
        "author": "ann",
        "target": "9",
        "text": "A & B",
        "rating": 3,
        "lang": "en",
        "author_created": datetime(1970, 1, 2, tzinfo=UTC),
        "ip": "203.0.113.5",
        "extra": '{"plan":"pro"}',
    }
    assert last == {"type": "review", "id": "7", "lang": "en"}


@pytest.mark.parametrize("key", [b"12", b'"12"', (12).to_bytes(4), (12).to_bytes(8)])
def test_a_plain_key_as_a_field(write, key):
    [event] = mapped(write("{rest: keep, fields: {id: $key}}"), {"text": "hi"}, keys=[key])
    assert event == {"type": "comment", "id": "12", "text": "hi"}


def test_renaming_some_columns_of_a_spreadsheet(write):
    mapping = write("{rest: keep, fields: {id: {join: [author, target]}, text: Review body}}")
    [event] = mapped_file(mapping, write("Author,Target,REVIEW BODY,Shop Region\nu,9.0,hi,north\n", "a.csv"))
    expected = {"type": "comment", "id": "u/9", "author": "u", "target": "9", "text": "hi"}
    assert event == expected | {"extra": '{"shop_region":"north"}'}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fields:\n  id: id\n  autor: user\n", ":3: `autor` is not an event field; did you mean `author`"),
        ("fields:\n  id: {form: id}\n", ":2: unknown key `form`; did you mean `from`"),
        ("fields:\n  text: body\n", ":1: map `id`"),
        ("fields:\n  text: body\n  id:\n    from: a\n    match: (\n", ":3: .*not a regular expression"),
        ("fields:\n  id: {from: a, markup: bbcode}\n", ":2: `bbcode` is not one of html, markdown"),
        ("fields:\n  id:\n", ":1: map `id`"),
        ("", ":1: the file is empty"),
        ("```yaml\nrest: keep\n```\n", ":1: this line is a Markdown fence"),
        ("timezone: Mars\n", "Mars.* is not a time zone"),
        ("skip: [{}]\n", "skip every record"),
    ],
)
def test_a_mistake_is_named_with_its_line(write, text, words):
    with pytest.raises(UserError, match=words):
        load_mapping(write(text))


def test_an_unknown_mapping_lists_the_shipped_ones():
    with pytest.raises(UserError, match="amazon, discourse, reddit, wordpress"):
        load_mapping("redit")


def test_reddit():
    common = {"created_utc": float(SECONDS), "subreddit": "tea", "author": "[deleted]"}
    comment = common | {"id": "c1", "link_id": "t3_s1", "parent_id": "t3_s1", "body": "&gt; hot\n\n**No**"}
    reply = comment | {"id": "c2", "parent_id": "t1_c1", "body": "[removed]", "author": "bo", "score": -2}
    shared = {"ts": NOON, "community": "tea"}
    assert mapped(
        "reddit",
        {"kind": "t3", "data": common | {"id": "s1", "title": "Kettles", "selftext": ""}},
        {"kind": "t1", "data": comment},
        reply,
        {"kind": "more", "data": {"id": "m", "children": []}},
    ) == [
        shared | {"type": "article", "id": "s1", "title": "Kettles"},
        shared | {"type": "comment", "id": "c1", "target": "s1", "text": "> hot\n\nNo"},
        shared
        | {"type": "comment", "id": "c2", "target": "s1", "parent": "c1"}
        | {"author": "bo", "author_name": "bo", "upvotes": -2},
    ]


def test_discourse():
    first = {"id": 90, "topic_id": 7, "post_number": 1, "post_type": 1, "user_id": 3, "username": "ann"}
    first |= {"created_at": "2026-03-01T12:00:00.000Z", "cooked": "<p>Which?</p>", "topic_title": "Kettles"}
    reply = first | {"id": 95, "post_number": 3, "reply_to_post_number": 2}
    reply |= {
        "cooked": '<aside class="quote"><div>ann:</div><blockquote>Which?</blockquote></aside><p>Red</p>'
    }
    hidden = [
        reply | {"post_type": 4},
        reply | {"topic_archetype": "private_message"},
        reply | {"user_id": -1},
    ]
    shared = {"ts": NOON, "author": "3", "author_name": "ann"}
    assert mapped("discourse", first, {"post": reply}, *hidden) == [
        shared
        | {"type": "article", "id": "7", "title": "Kettles", "text": "Which?", "extra": '{"post_id":90}'},
        shared
        | {"type": "comment", "id": "7/3", "target": "7", "parent": "7/2", "target_name": "Kettles"}
        | {"text": "> ann:\n> Which?\nRed", "extra": '{"post_id":95}'},
    ]


def test_wordpress(write):
    comment = {"type": "comment", "id": "5", "ts": NOON, "target": "9", "text": "Nice", "author_name": "Ann"}
    comment |= {"ip": "203.0.113.5", "email": "ann@example.org"}
    article = {"type": "article", "id": "9", "ts": NOON, "author": "1", "title": "Tea", "text": "Nice"}
    rest = {"id": 5, "post": 9, "parent": 0, "author": 0, "author_name": "Ann", "type": "comment"}
    rest |= {"date": "2026-03-01T13:00:00", "date_gmt": "2026-03-01T12:00:00"}
    rest |= {"content": {"rendered": "<p>Nice</p>\n"}}
    post = {key: rest[key] for key in ("date_gmt", "content")} | {"id": 9, "type": "post", "author": 1}
    assert mapped(
        "wordpress",
        rest | {"author_ip": "203.0.113.5", "author_email": "ann@example.org"},
        rest | {"type": "pingback"},
        post | {"title": {"rendered": "Tea"}},
    ) == [comment, article]
    comments = (
        "comment_ID,comment_post_ID,comment_author,comment_author_email,comment_author_IP,comment_date_gmt,"
        "comment_content,comment_type,comment_parent,user_id\n"
        "5,9,Ann,ann@example.org,203.0.113.5,2026-03-01 12:00:00,Nice,comment,0,0\n"
    )
    assert mapped_file("wordpress", write(comments, "comments.csv")) == [comment]
    posts = (
        "ID,post_author,post_date_gmt,post_content,post_title,post_status\n9,1,2026-03-01 12:00:00,Nice,Tea,"
    )
    assert mapped_file("wordpress", write(f"{posts}publish\n10,1,,,,inherit\n", "posts.csv")) == [article]


def test_amazon(write):
    review = {"type": "review", "ts": NOON, "author": "A1", "target": "B1", "title": "Good", "text": "a\nb"}
    review |= {"rating": 4, "verified": True, "upvotes": 1200}
    older = {"reviewerID": "A1", "asin": "B1", "unixReviewTime": SECONDS, "overall": 4.0, "verified": True}
    older |= {"summary": "Good", "reviewText": "a\nb", "reviewTime": "03 1, 2026"}
    newer = {"user_id": "A1", "asin": "B2", "parent_asin": "B1", "timestamp": SECONDS * 1000, "rating": 4.0}
    newer |= {"title": "Good", "text": "a<br />b", "verified_purchase": True, "helpful_vote": 1200}
    assert mapped("amazon", older | {"helpful": [1200, 1300]}, older | {"vote": "1,200"}, newer) == [
        review | {"id": f"A1/B1/{SECONDS}"},
        review | {"id": f"A1/B1/{SECONDS}"},
        review | {"id": f"A1/B2/{SECONDS}000"},
    ]
    table = (
        "customer_id review_id product_id star_rating helpful_votes verified_purchase review_headline "
        "review_body review_date\nA1 R1 B1 4 1200 Y Good a<br/>b 2026-03-01"
    )
    assert mapped_file("amazon", write(table.replace(" ", "\t"), "a.tsv")) == [
        review | {"id": "R1", "ts": NOON.replace(hour=0)}
    ]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>one</p><p>t<b>w</b>o<br>three</p>", "one\ntwo\nthree"),
        ('<a title="a>b" href="https://x.example/?a=1&copy=2">buy</a>', "buy https://x.example/?a=1&copy=2"),
        ('<a href="https://x.example">https://x.example</a>', "https://x.example"),
        ("<style>p {}</style><!-- note -->1 < 2 &lt;b&gt; I <3 it", "1 < 2 <b> I <3 it"),
        ("<blockquote>a<br>b</blockquote>c", "> a\n> b\nc"),
    ],
)
def test_html(markup, text):
    assert from_html(markup) == text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("# Big\n**bold** _soft_ `code` ~~gone~~", "Big\nbold soft code gone"),
        ("[buy](https://x.example/a_(b)_)", "buy https://x.example/a_(b)_"),
        (r"snake_case, 2 * 3, f*ck, \*kept\*", "snake_case, 2 * 3, f*ck, *kept*"),
    ],
)
def test_markdown(markup, text):
    assert from_markdown(markup) == text
