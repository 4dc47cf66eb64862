import re
from pathlib import Path

import pytest

from detector.errors import UserError
from detector.stream.metrics import ConsoleMetrics, WorkerMetrics
from detector.stream.settings import load_settings, variables

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def run(text="", **environment):
        for name, value in environment.items():
            monkeypatch.setenv(f"DETECTOR_{name}", value)
        (tmp_path / "detector.yaml").write_text(text)
        return load_settings(tmp_path / "detector.yaml")

    return run


def test_defaults_are_local_and_hold_no_key(load):
    settings = load()
    assert settings.http.host == "127.0.0.1"
    assert (settings.topics.dead_letters, settings.topics.scores) == ("detector-dead-letters", None)
    with pytest.raises(UserError, match="DETECTOR_HASH_KEY"):
        settings.require_hash_key()


def test_the_environment_overrides_the_file(load):
    text = "name: shop\nkafka: {brokers: [a:1, b:2], session_seconds: 9}\nlimits: {posts: 5, sites: 7}"
    settings = load(
        text, KAFKA_BROKERS="c:3, d:4", LIMITS_POSTS="6", NAME="forum", SNAPSHOTS_ACCEPT_GAP="true"
    )
    assert (settings.kafka.addresses, settings.kafka.session_seconds) == (["c:3", "d:4"], 9)
    assert (settings.limits.posts, settings.limits.sites, settings.snapshots.accept_gap) == (6, 7, True)
    assert settings.topics.log == "forum-log"


def test_paths_start_at_the_file(load, tmp_path):
    (tmp_path / "mine.yaml").touch()
    inputs = "inputs: [{topic: a, mapping: mine.yaml}, {topic: b, mapping: reddit}]"
    settings = load(f"rules: rules\nsnapshots: {{url: 's3://bucket/x'}}\n{inputs}")
    assert (settings.rules, settings.snapshots.url) == (str(tmp_path / "rules"), "s3://bucket/x")
    assert [one.mapping for one in settings.inputs] == [str(tmp_path / "mine.yaml"), "reddit"]


def test_secrets_come_from_files_and_are_never_shown(load, tmp_path):
    (tmp_path / "key").write_text("\ufeff0123456789abcdef\r\n")
    text = "kafka: {sasl: {mechanism: PLAIN, username: u, password: 00123}}"
    settings = load(text, HASH_KEY_FILE=str(tmp_path / "key"))
    assert (settings.require_hash_key(), settings.kafka.sasl.password) == (b"0123456789abcdef", "00123")
    assert "0123" not in f"{settings!r} {settings.kafka} {settings.kafka.sasl}"


@pytest.mark.parametrize(
    ("text", "environment", "message"),
    [
        ("kafka:\n  broker: a:1", {}, r"detector.yaml:2: .*did you mean `brokers`"),
        ("kafka: {brokers: 'kafka://a'}", {}, "host:port"),
        ("hash_key: hunter2", {}, "hash_key.*16"),
        ("", {"HASH_KEY": "hunter2"}, "DETECTOR_HASH_KEY.*16"),
        ("", {"LOG_PARTITIONS": "many"}, "DETECTOR_LOG_PARTITIONS"),
        ("", {"WARM_BEFORE": "yesterday"}, "warm_before"),
        ("kafka: {sasl: {password: hunter2}}", {}, "no `mechanism`"),
        ("kafka: {sasl: {mechanism: OAUTHBEARER}}", {}, "token_file"),
        ("snapshots: {url: 's3://me:hunter2@bucket'}", {}, "may not hold credentials"),
        ("snapshots: {url: 's3://me:hunter2/x@bucket'}", {}, "may not hold credentials"),
        ("hash_key: *hunter2", {}, "quote text that starts with"),
        ("kafka: {sasl: {password:hunter2}}", {}, "space after the colon of `password`"),
        ("hash_key: ${DETECTOR_HASH_KEY}", {}, "DETECTOR_HASH_KEY.*not expanded"),
        ("", {"CONSOLE_PASSWORD": "$(openssl rand -hex 32)"}, "DETECTOR_CONSOLE_PASSWORD.*not expanded"),
        ("inputs: [{topic: detector-alerts}]", {}, "detector-alerts is named twice"),
    ],
)
def test_mistakes_are_named(load, text, environment, message):
    with pytest.raises(UserError, match=message) as refusal:
        load(text, **environment)
    assert "hunter2" not in str(refusal.value)


def test_the_docs_list_every_setting_and_their_examples_load(load):
    page = (DOCS / "settings.md").read_text()
    assert [place for _, place in variables() if f"`{'.'.join(place)}`" not in page] == []
    examples = re.findall(r"```yaml\n(.*?)```", page + (DOCS / "security.md").read_text(), re.S)
    assert examples
    for example in examples:
        load(example, KAFKA_SASL_PASSWORD="x" * ("SCRAM" in example), KAFKA_SASL_CLIENT_SECRET="x")


def test_the_docs_list_every_metric():
    page = (DOCS / "operations.md").read_text()
    names = [family.name for kind in (WorkerMetrics, ConsoleMetrics) for family in kind().registry.collect()]
    ours = [name.removeprefix("detector_") for name in names if name.startswith("detector_")]
    assert [name for name in ours if not re.search(f"`{name}(_total)?`", page)] == []
