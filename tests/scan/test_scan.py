import gzip
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numba
import polars as pl
import pytest
from msgspec.structs import replace
from rich.console import Console

from detector.alerts.alert import Reason, decode
from detector.alerts.outcome import Outcome
from detector.api import Detector
from detector.cli._process import showing_compilation
from detector.drill.demo import write_events
from detector.drill.traffic import demo_stream
from detector.registry import SIGNALS
from detector.scan import progress
from detector.scan.summary import Summary
from tests.signals.streams import TEXT, post


def detector(*arguments, stdin=None):
    command = [sys.executable, "-m", "detector", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)


@pytest.fixture(scope="module")
def events():
    return demo_stream(2000)[0]


@pytest.fixture(scope="module")
def scanned(events, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    write_events(events, folder / "events.jsonl")
    done = detector(
        "scan", folder / "events.jsonl", "--scores", folder / "scores.csv", "--links", folder / "links.csv"
    )
    assert done.returncode == 0, done.stderr
    return folder, done


def test_alerts_go_to_standard_output_and_the_summary_to_standard_error(events, scanned):
    _, done = scanned
    assert {decode(line).kind for line in done.stdout.splitlines()} == {"fake_review", "troll", "sockpuppet"}
    assert f"Read {len(events):,} events" in done.stderr


def test_scores_have_a_row_for_each_post_and_every_signal(events, scanned):
    scores = pl.read_csv(scanned[0] / "scores.csv", infer_schema=False)
    assert scores["id"].to_list() == [event["id"] for event in events if event["type"] != "article"]
    assert scores.columns[:5] == ["id", "author", "fake_review", "troll", "sockpuppet"]
    assert set(SIGNALS) <= set(scores.columns)


def test_links_name_the_likeliest_other_accounts(scanned):
    links = pl.read_csv(scanned[0] / "links.csv")
    assert links.columns[:3] == ["account", "other", "score"]
    assert links.filter(account="river_fox").sort("score")["other"][-1] in ("river_fox2", "riverfox_77")


def test_standard_input_a_gzipped_file_and_the_api_give_the_same_alerts(events, scanned, tmp_path):
    folder, done = scanned
    lines = (folder / "events.jsonl").read_text()
    assert detector("scan", "-", stdin=lines).stdout == done.stdout
    (tmp_path / "events.gz").write_bytes(gzip.compress(lines.encode()))
    detector(
        "scan", tmp_path / "events.gz", "--alerts", tmp_path / "alerts", "--scores", tmp_path / "s.parquet"
    )
    assert (tmp_path / "alerts").read_text() == done.stdout
    api = Detector()
    result = api.process(events)
    assert result.alerts + api.finish() == [decode(line) for line in done.stdout.splitlines()]
    assert pl.read_parquet(tmp_path / "s.parquet")["troll"].equals(result.scores["troll"])


def test_a_bad_line_is_named_and_the_rest_is_judged(tmp_path):
    lines = [json.dumps(post(n, text=TEXT)) for n in range(4)]
    lines[2:2] = ["{broken", json.dumps({"type": "edit", "id": "e", "ref": "p0", "text": TEXT})]
    done = detector("scan", "-", "--scores", tmp_path / "scores.csv", stdin="\n".join(lines))
    assert done.returncode == 1
    assert "line 3" in done.stderr
    assert pl.read_csv(tmp_path / "scores.csv")["id"].to_list() == ["p0", "p1", "p2", "p3"]


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_no_events_give_empty_outputs(tmp_path, name):
    done = detector("scan", "-", "--scores", tmp_path / name, stdin="")
    scores = (pl.read_csv if name.endswith("csv") else pl.read_parquet)(tmp_path / name)
    assert (done.returncode, done.stdout, len(scores), scores.columns[0]) == (0, "", 0, "id")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["events.jsonl", "--alerts", "events.jsonl"], "the same file"),
        (["events.jsonl", "--scores", "scores.xlsx"], ".csv or .parquet"),
        (["events.jsonl", "--report", "nowhere/report.html"], "a folder that exists"),
        (["events.jsonl", "--rules", "nowhere", "--alerts", "old"], "nowhere"),
        (["missing.jsonl", "--alerts", "old"], "missing.jsonl"),
    ],
)
def test_a_scan_that_cannot_run_says_why_and_overwrites_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    files = {"events.jsonl": json.dumps(post(1)), "old": "earlier alerts"}
    for name, content in files.items():
        Path(name).write_text(content)
    done = detector("scan", *arguments)
    assert done.returncode == 2
    assert message in done.stderr and "Traceback" not in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_api_rejects_a_bad_event_alone():
    result = Detector().process([post(1), {"type": "review"}, b"{", post(2, text=object()), post(3)])
    assert [reject.index for reject in result.rejects] == [1, 2, 3]
    assert result.scores["id"].to_list() == ["p1", "p3"]


def test_the_demo_finds_what_it_planted_and_accuses_nobody_else(tmp_path):
    done = detector("demo", "--report", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    accounts = re.findall(r"(\d+) of (\d+) +│ +\d+ of \d+", done.stdout)
    assert len(accounts) == 6 and all(found == planted for found, planted in accounts)
    assert "Honest accounts accused: 0 of" in done.stdout
    assert "report.html" in done.stdout and (tmp_path / "report.html").stat().st_size > 10_000


def test_a_merger_is_never_the_reason_for_a_case(scanned):
    sample = decode(scanned[1].stdout.splitlines()[0])

    def outcome(case, score, why, **more):
        alert = replace(sample, case=case, score=score, reasons=[Reason("signal", 1, why)], **more)
        return Outcome(alerts=[alert])

    summary, console = Summary(), Console(record=True, width=200)
    summary.add(1, outcome("a", 0.9, "Strong"))
    summary.add(0, outcome("b", 0.8, "Weak"))
    summary.add(0, outcome("a", 1.0, "Merger", status="merged", merged_into="b"))
    summary.show(console)
    text = console.export_text()
    assert re.findall("Strong|Weak|Merger", text) == ["Strong"]
    assert "Read 1 event and" in text and "3 alerts in 1 case:" in text


def test_compilation_is_announced_once_and_reported(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_REPORT_SECONDS", 0)
    with showing_compilation():
        assert [numba.njit(lambda: 1)(), numba.njit(lambda: 2)()] == [1, 2]
    assert re.fullmatch(r"Compiling.*\n  1 compiled in \d+ s\n  2 compiled.*\n", capsys.readouterr().err)


def test_a_reader_that_has_gone_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "detector", "--version"]
    assert subprocess.run(command, stdout=writing, stderr=subprocess.PIPE).stderr == b""
    os.close(writing)
    assert detector("--version").stdout == f"detector {version('shill-detector')}\n"


def test_text_that_the_terminal_cannot_show_is_spelt_out(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = detector("inspect", "-", stdin=json.dumps({"type": "erase", "id": "e", "author": "Zoë"}))
    assert (done.returncode, r"Zo\xeb" in done.stdout) == (0, True)
