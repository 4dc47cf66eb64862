import csv
import gzip

import polars as pl
import pytest

from detector.errors import UserError
from detector.events.tables import read_lines, read_table
from detector.safetext import printable, write_csv


def test_labels_as_a_spreadsheet_saves_them(tmp_path):
    text = "\ufeffLabels for March;\r\n\r\n ID ;Label\r\n12,0;Genuine \r\n;\r\nr-3;fake\r\n"
    (tmp_path / "labels").write_bytes(gzip.compress(text.encode()))
    table = read_table(tmp_path / "labels", ["id", "author"])
    assert table.select("id", "label", "line").rows() == [("12", "genuine", 4), ("r-3", "fake", 6)]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"post,label\n1,a\n", "no column `id` or `author`"),
        (b"id,label\n1,a\n2,caf\xe9\n", "f:3: not UTF-8 text; save the file as UTF-8"),
        (b"id,label\n1.23457E+17,a\n", "f:2: .*a spreadsheet rounded it"),
    ],
)
def test_a_fault_stops_with_its_line(tmp_path, data, words):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(UserError, match=words):
        read_table(tmp_path / "f", ["id", "author"])


def test_lines():
    assert read_lines(" free money \r\n\r\ncafé".encode("utf-16"), "f") == [(1, "free money"), (3, "café")]


def test_no_cell_is_a_formula_and_each_reads_back(tmp_path):
    ids = ["=1+1", "+a", "-a", "@a", "'=a", "a;=1+1", "-5", "'plain"]
    write_csv(pl.DataFrame({"id": ids, "score": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[cell, "-1.5"] for cell in ["'=1+1", "'+a", "'-a", "'@a", "''=a", *ids[5:]]]
    assert '"a;=1+1"' in (tmp_path / "out.csv").read_text()
    assert read_table(tmp_path / "out.csv", ["id"])["id"].to_list() == ids


def test_printable():
    assert printable("é\x1b]0;x\x07\n\x9b\u202e😀") == r"é\x1b]0;x\x07\n\x9b\u202e😀"
    assert printable("abcdef", 4) == "abc…"
