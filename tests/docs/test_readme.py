"""The README's alert is one that `make demo` raises."""

import json
import shlex
import subprocess

from typer.testing import CliRunner

from detector.cli import app
from tests.docs.manual import ROOT, blocks


def is_part(part, whole):
    if isinstance(part, dict):
        return all(key in whole and is_part(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and part and isinstance(part[0], dict):
        return all(any(is_part(item, other) for other in whole) for item in part)
    return part == whole


def test_the_demo_raises_the_alert_that_the_readme_shows(tmp_path, monkeypatch):
    recipe = subprocess.run(["make", "--dry-run", "-s", "demo"], cwd=ROOT, capture_output=True, text=True)
    program, *words = shlex.split(recipe.stdout.splitlines()[-1])
    assert program == ".venv/bin/detector"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0

    (shown,) = (json.loads(block.text) for block in blocks("json", "README.md"))
    alerts = [json.loads(line) for line in (tmp_path / "out/alerts.jsonl").read_bytes().splitlines()]
    same_post = [alert for alert in alerts if alert["subject"] == shown["subject"]]
    assert any(is_part(shown, alert) for alert in same_post), same_post
    assert shown["target"] in (tmp_path / "out/report.html").read_text()
