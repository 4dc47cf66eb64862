"""Every example of a file or a record is read by the code that would read the user's."""

import json

import pytest

from detector.alerts.alert import decode, encode
from detector.events import frame
from detector.events.decode import Decoder
from detector.events.mapping import Mapping, load_mapping
from detector.rules.load import rules_from_sources
from detector.stream.settings import Settings, load_settings
from detector.yamlfile import load
from tests.docs.manual import BLOCKS, blocks

SECRETS = ("DETECTOR_KAFKA_SASL_PASSWORD", "DETECTOR_KAFKA_SASL_CLIENT_SECRET")


def test_no_block_escapes_the_tests():
    """`text` is for diagrams and the like. `output` must be printed by the commands above it."""
    known = ("sh", "yaml", "json", "python", "output", "text")
    assert [str(block) for block in BLOCKS if block.language not in known and not block.file] == []
    typed = ("detector ", "make ", "python ", "pip ", "scripts/", "$ ")
    assert [str(block) for block in blocks("text") if block.text.startswith(typed)] == []


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_yaml_loads(block, tmp_path, monkeypatch):
    path = tmp_path / "example.yaml"
    path.write_text(block.text)
    keys = set(load(path, dict))
    if keys <= set(Mapping.__struct_fields__) and block.page != "rules.md":
        assert load_mapping(path).fields
    elif keys <= set(Settings.__struct_fields__) and keys != {"rules"}:
        for name in SECRETS * ("sasl" in block.text):
            monkeypatch.setenv(name, "secret")
        for topic in load_settings(path).inputs:
            if topic.mapping and topic.mapping not in {other.file for other in blocks(page=block.page)}:
                assert load_mapping(topic.mapping).fields
    else:
        lists = {"scam_words.txt": blocks("text", "rules.md")[0].text.encode()}
        assert rules_from_sources({path.name: path.read_bytes()} | lists).version


@pytest.mark.parametrize("block", [one for one in blocks("json") if one.page != "README.md"], ids=str)
def test_json_is_read(block, tmp_path):
    """The README's is shortened; test_readme.py compares it with the demo's."""
    record = json.loads(block.text)
    if "reasons" in record:
        assert json.loads(encode(decode(block.text.encode()))) == record
    elif "id" in record:
        assert frame([record])["id"].to_list() == [record["id"]]
    else:  # a platform's own record, which the page's mapping reads
        (tmp_path / "mapping.yaml").write_text(blocks("yaml", block.page)[0].text)
        decoded = Decoder(b"", load_mapping(tmp_path / "mapping.yaml")).decode([block.text.encode()])
        assert (len(decoded.events), decoded.rejects) == (1, [])


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_runs_and_prints_what_the_page_shows(block, capsys):
    exec(block.text, {})
    printed = capsys.readouterr().out
    for shown in blocks("output", block.page):
        assert shown.text in printed
