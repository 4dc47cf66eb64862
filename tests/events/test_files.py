import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import sys
import zipfile
from compression import zstd
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from detector.errors import UserError
from detector.events import frame, sorting, streams
from detector.events.decode import Decoder
from detector.events.files import read_events, read_unsorted
from detector.events.schema import EVENT_SCHEMA

EVENTS = [
    {
        "type": "review",
        "id": 1,
        "ts": "2026-03-01T12:00:00Z",
        "author_name": "Zoë",
        "rating": 4.5,
        "text": "a, b; c",
    },
    {
        "type": "review",
        "id": 2,
        "ts": "2026-03-02T08:30:00Z",
        "author_name": "Al",
        "rating": 1,
        "text": '"}" \\',
    },
    {
        "type": "comment",
        "id": 3,
        "ts": "2026-03-14T23:59:00Z",
        "author_name": "Bo",
        "rating": None,
        "text": "x\n\ny",
    },
]
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)


def table(delimiter=",", **options):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", **options)
    writer.writerows([EVENTS[0].keys(), *(event.values() for event in EVENTS)])
    return text.getvalue()


def parquet():
    data = io.BytesIO()
    times = pl.col("ts").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Tokyo")
    pl.DataFrame(EVENTS).with_columns(times).rename({"author_name": "AuthorName"}).write_parquet(data)
    return data.getvalue()


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def wide_window_zstd(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return packer.compress(data) + packer.flush()


HEADER, _, ROWS = table().partition("\n")
SAVED = {
    "lines": LINES,
    "lines, mark and CRLF": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines, newest first, no last newline": "\n".join(reversed(LINES.splitlines())),
    "lines, UTF-16": LINES.encode("utf-16"),
    "array": json.dumps(EVENTS),
    "indented array": json.dumps(EVENTS, indent=2),
    "indented objects": "\n".join(json.dumps(event, indent=2) for event in EVENTS),
    "csv": table(),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "tsv": table("\t"),
    "tsv, UTF-16": table("\t").encode("utf-16"),
    "CR only": table().replace("\n", "\r"),
    "mark and CRLF": "\ufeff" + table().replace("\n", "\r\n"),
    "semicolons and decimal commas": "sep=;\n" + table(";").replace("4.5", "4,5"),
    "header case and spaces": " Type,ID ,TS,Author Name,RATING,Text\n" + ROWS,
    "title and empty rows": f"Export of reviews,,,,,\nText,all\n\n{HEADER}\n,,,,,\n{ROWS}\n,,,,,\n",
    "index column": "," + table().replace("\nreview", "\n0,review").replace("\ncomment", "\n0,comment"),
    "joined files": table().replace("\ncomment", f"\n{HEADER}\ncomment"),
    "ids as decimals": table().replace(",1,2026", ",1.0,2026").replace(",,", ",NULL,"),
    "day first, settled by a later row": table()
    .replace("2026-03-01T12:00:00Z", "01/03/2026 12:00")
    .replace("2026-03-14T23:59:00Z", "14/03/2026 23:59"),
    "month first": table()
    .replace("2026-03-01T12:00:00Z", "3/1/2026 12:00 PM")
    .replace("2026-03-14T23:59:00Z", "3/14/2026 11:59 PM"),
    "parquet": parquet(),
    "gzipped parquet": gzip.compress(parquet()),
    "gzip": gzip.compress(LINES.encode()),
    "bzip2": bz2.compress(table().encode()),
    "xz": lzma.compress(LINES.encode()),
    "zstd": wide_window_zstd(LINES.encode()),
    "zip": zipped(events=table()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "events"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        rejects = []
        batches = read_events(path, Decoder(b""), rejects.append, **options)
        return pl.concat([EVENT_SCHEMA.to_frame(), *batches]), [reject.message for reject in rejects]

    return read


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(streams, "_READ_BYTES", 7)
        monkeypatch.setattr(streams, "CHUNK_BYTES", 7)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(read, pieces, name):
    events, rejects = read(SAVED[name])
    assert rejects == []
    assert events.to_dicts() == frame(EVENTS).to_dicts()


@pytest.mark.parametrize("content", ["", "\n \n", "[]", HEADER])
def test_a_file_without_records(read, content):
    events, rejects = read(content)
    assert (len(events), rejects) == (0, [])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,ts,text\n1,01/02/2026,a\n2,03/02/2026,b\n", "line 2: ts.*--date-order"),
        ("body,when\nhi,now\n", "--mapping"),
        ("author,text\nu,hi\n", "no `id` column"),
        (json.dumps({"reviews": EVENTS}, indent=1), "jq .reviews"),
        ("id,text,Text\n1,a,b\n", 'two columns are named "text"'),
        (LINES.encode("utf-16-le"), "--encoding utf-16-le"),
        (zipped(**{"[Content_Types].xml": "", "sheet": ""}), "save the sheet as CSV"),
        (zipped(a=LINES, b=LINES), "holds 2 files"),
        (parquet()[:-20], "not a whole Parquet file"),
        (b"\x1f\x8bnot gzip at all", "damaged"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, words):
    with pytest.raises(UserError, match=words):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*absent: No such file"):
        list(read_events(tmp_path / "absent", Decoder(b""), print))


def test_another_encoding_is_named_and_not_guessed(read):
    content = table().encode("windows-1252")
    events, [reject] = read(content)
    assert (events["id"].to_list(), reject[:18]) == (["2", "3"], "line 2: not UTF-8 ")
    assert "--encoding" in reject
    assert read(content, encoding="windows-1252")[0].equals(frame(EVENTS))
    with pytest.raises(UserError, match="cannot read the file as klingon"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('nonsense\n{"id":1,"text":"a"}\n{"id":3,"text":"c"}', "line 1"),
        ('[2]\n{"id":1,"text":"a"}\n{"id":3,"text":"c"}', "line 1"),
        ('{"id":1,"text":"a"}\n\n{"id":2,"te\n{"id":3,"text":"c"}', "line 3"),
        ('[{"id":1,"text":"a"},{"text":"b"},{"id":3,"text":"c"}]', "item 2"),
        ('[\n{"id":1,"text":"a"},\n5,\n{"id":3,"text":"c"}]', "line 3"),
        ('[\n{"id":1,"text":"a"},\n{"id":2,\n"text":"b\n},\n{"id":3,"text":"c"}]', "line 3"),
        ('[\n{"id":1,"text":"a"},\n{"id":3,"text":"c"},\n{"id":4,', "line 4"),
        ('id,text\n1,"a\na"\n2,"never closed\n3,c\n', "line 4"),
        ('id,text\n1,a\n2,"stray\n3,"c\nc"\n', "line 3"),
        ("id,text\n1,a\n2,b,with a comma\n3,c\n", "line 3"),
        ("id,author,text\n1,u,a\nrest of a text\n3,u,c\n", "line 3"),
        ("id,text\n1,a\n1.23457E+17,b\n3,c\n", "line 3"),
    ],
)
def test_a_bad_record_is_named_and_its_neighbours_are_read(read, pieces, content, place):
    events, [reject] = read(content)
    assert events["id"].to_list() == ["1", "3"]
    assert reject.startswith(f"{place}: ")


def test_tsv_without_quoting(read):
    events, rejects = read('id\ttext\n1\t"Wow" I said\n2\t"open\n3\t12"\n4\tplain\n')
    assert (events["text"].to_list(), rejects) == (['"Wow" I said', '"open', '12"', "plain"], [])


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress, lzma.compress])
def test_a_cut_archive_gives_what_it_holds_and_says_so(read, compress):
    noise = random.Random(1)
    lines = "".join(json.dumps({"id": n, "text": noise.randbytes(99).hex()}) + "\n" for n in range(3000))
    events, [reject] = read(compress(lines.encode())[:-1000])
    assert len(events) > 2000
    assert reject.startswith(f"line {len(events) + 1}: the file is cut off")


def test_where_undated_rows_go(read):
    content = "type,id,ts,text\ncomment,c,3,\ncomment,after c,,\ncomment,b,2,\narticle,a,,\ncomment,b2,2,\n"
    assert read(content)[0]["id"].to_list() == ["a", "b", "b2", "c", "after c"]


def test_a_sort_through_disk_is_stable(read, monkeypatch):
    noise = random.Random(2)
    events = [{"id": n, "ts": noise.randrange(40), "text": "x" * noise.randrange(1, 50)} for n in range(600)]
    events[300]["author"] = "in one run only"
    monkeypatch.setattr(streams, "_READ_BYTES", 1000)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1000)
    for name, value in {"RUN_BYTES": 9000, "BATCH_BYTES": 4000, "_PARTS_PER_RUN": 4, "_FAN_IN": 3}.items():
        monkeypatch.setattr(sorting, name, value)
    totals = []
    found, _ = read("\n".join(map(json.dumps, events)), on_total=totals.append)
    assert found.equals(frame(sorted(events, key=lambda event: event["ts"])))
    assert totals[-1] == 600


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    "writes",
    [['{"id":1,"ts":9,"text":"a"}\n', '{"id":2,"ts":1,"text":"b"}\n'], ["id,ts,text\n1,9,a\n", "2,1,b\n"]],
)
def test_a_slow_pipe_is_handed_on_at_once_and_in_arrival_order(monkeypatch, writes):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, ThreadPoolExecutor(1) as pool, os.fdopen(writing, "wb", 0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_events("-", Decoder(b""), pytest.fail)
        for number, text in enumerate(writes, 1):
            pipe.write(text.encode())
            assert pool.submit(next, batches).result(10)["id"].to_list() == [str(number)]
        pipe.close()
        assert list(batches) == []


def test_a_long_text_repeated_in_parquet_comes_in_small_blocks(tmp_path):
    pl.DataFrame({"id": range(1000)}).with_columns(text=pl.lit("x" * 100_000)).write_parquet(
        tmp_path / "events"
    )
    sizes = [len(events) for _, events in read_unsorted(tmp_path / "events", Decoder(b""), pytest.fail)]
    assert (sum(sizes), max(sizes)) == (1000, 128)
