import json
import re
import sys
from xml.etree import ElementTree

import pytest

from detector.cli import main
from detector.scoring.folder import model_version, read_model
from tests.scoring.sites import site, write_labels


@pytest.fixture
def detector(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        events, truth = site(seed)
        (tmp_path / f"{seed}.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
        write_labels(tmp_path / f"{seed}.csv", events, truth)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["detector", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def auc(report):
    return float(re.search(r"ROC AUC +(\S+) +\(\S+ to \S+\)", report)[1])


def test_train_then_evaluate_then_scan(detector, tmp_path):
    status, report, _ = detector("train 1.jsonl --labels 1.csv --out model --validate time")
    assert status == 0 and "90 confirmed (fake) and 270 genuine posts" in report and auc(report) > 0.95

    status, report, _ = detector("evaluate 2.jsonl --labels 2.csv --model model --curves curves.svg")
    assert status == 0 and auc(report) > 0.95 and "flatter" not in report
    assert auc(detector("evaluate 2.jsonl --labels 2.csv")[1]) < auc(report)
    assert len(ElementTree.parse(tmp_path / "curves.svg").findall(".//*[@class='curve']")) == 3
    assert "flatter" in detector("evaluate 1.jsonl --labels 1.csv --model model")[1]

    alert = json.loads(detector("scan 2.jsonl --model model")[1].splitlines()[0])
    assert alert["rules"] == ["site_model_review"]
    assert alert["versions"]["model"] == model_version(read_model(tmp_path / "model"))


def test_training_twice_gives_the_same_bytes(detector, tmp_path):
    for out in ("first", "second"):
        detector(f"train 1.jsonl --labels 1.csv --out {out}")
    assert read_model(tmp_path / "first") == read_model(tmp_path / "second")


def test_a_label_stays_text_in_the_curves(detector, tmp_path):
    labels = tmp_path / "1.csv"
    labels.write_text(labels.read_text().replace("fake", "<script>"))
    detector("evaluate 1.jsonl --labels 1.csv --curves curves.svg")
    assert "<script>" in "".join(ElementTree.parse(tmp_path / "curves.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--labels few.csv", "too few labels for fake_review: 3 confirmed and 7 genuine posts"),
        ("--labels 1.csv --precision 90", "--precision is a share"),
        ("--labels 1.csv --without text_abuze", "did you mean `text_abuse`"),
        ("--labels 1.csv --validate fold", "needs a `fold` on every row"),
        ("--labels 2.csv", "matches a review or comment"),
    ],
)
def test_a_mistake_writes_no_model(detector, tmp_path, options, message):
    (tmp_path / "few.csv").write_text("\n".join((tmp_path / "1.csv").read_text().splitlines()[:11]))
    status, _, errors = detector(f"train 1.jsonl --out model {options}")
    assert status == 2 and message in errors
    assert not (tmp_path / "model").exists()
