"""Each page is followed as a reader would: its files are saved, and its commands run in order."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from detector.drill.demo import write_events
from detector.drill.traffic import demo_stream
from detector.stream import topics
from tests.console.rig import PRAISE
from tests.docs.manual import PAGES, ROOT, blocks
from tests.docs.terminal import Terminal

NOT_RUN = {
    # A pattern for the start of a command, or "page#section": the reason.
    r"make (demo|test)$": "they install; test_readme.py runs the demo's recipe",
    r"make (bench|quality|chaos)": "takes minutes, and most need the corpora",
    r"python -m (benchmarks|training)\.": "takes minutes, and most need the corpora",
    r"pip (install|wheel) ": "downloads a gigabyte",
    r"source \.venv/bin/activate$": "the tests' own environment is on the path",
    r"docker ": "needs a Docker engine; tests/deploy checks the files",
    r"kubectl ": "needs a cluster; tests/deploy checks the files",
    r"scripts/kafka &$": "the tests' broker is this script, on a free port",
    r"scripts/stack": "tests/deploy/test_stack.py runs it, on free ports",
    r"detector rules drill .*--neural": "needs the extra and its models; see tests/drill/test_neural.py",
    "rules.md#From an idea to a live rule": "tests/rules/test_docs.py runs it, with the edits between steps",
}

HASH_KEY = "export DETECTOR_HASH_KEY=$(openssl rand -hex 32)"
IN_ITS_PLACE = {
    "scripts/stack --rules my-rules": [HASH_KEY, "detector topics", "detector run --rules my-rules"]
}
TAKEN_AS_DONE = {"models.md": [HASH_KEY, "detector topics"], "deployment.md": ["mkdir deploy"]}
SEQUELS = {"operations.md": ["tuning.md", "console.md"]}
"""Pages that need a daemon with some history go on in the terminal of the page that starts one."""


def excuse(block, command):
    place = f"{block.page}#{block.section}"
    return next((key for key in NOT_RUN if key == place or re.match(key, command)), None)


COMMANDS = [(block, command) for block in blocks("sh") for command in block.commands()]
STARTS = sorted({block.page for block, command in COMMANDS if not excuse(block, command)})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the pages take a reader to have. The events are the demo's, with less honest traffic."""
    folder = tmp_path_factory.mktemp("files")
    events, plots = demo_stream(2500)
    planted = set().union(*(plot.posts for plot in plots))
    reviews = [event["id"] for event in events if event["type"] == "review"]
    labels = [f"{name},{'fake' if name in planted else 'genuine'}\n" for name in reviews]
    for events_name, labels_name in (("events.jsonl", "labels.csv"), ("later.jsonl", "later.csv")):
        write_events(events, folder / events_name)
        (folder / labels_name).write_text("".join(["id,label\n", *labels]))
    (draft,) = [block for block in blocks("yaml", "rules.md") if block.file == "draft/link_wave.yaml"]
    save(folder / draft.file, draft.text)
    for name in ("rules", "draft"):
        save(folder / name / "defaults.yaml", "extends: defaults")
    return folder


def save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


@pytest.fixture
def terminal(deployment, files, tmp_path, monkeypatch, capsys):
    opened = Terminal(shutil.copytree(files, tmp_path / "reader"), deployment, monkeypatch, capsys)
    yield opened
    opened.close()


@pytest.fixture
def shop(deployment):
    """The topic of integration.md, with what the page says will provoke an alert."""
    record = json.loads(blocks("json", "integration.md")[0].text)
    customers = [record["customer"] | {"id": f"u-{n}", "ip": f"203.0.113.{n}"} for n in range(6)]
    reviews = [record | {"review_id": one["id"], "body": PRAISE, "customer": one} for one in customers]
    with topics.admin_client(deployment.settings) as admin:
        admin.create_topics({"shop.reviews": {"num_partitions": 1, "replication_factor": 1}})
        deployment.send(reviews, "shop.reviews")
        yield
        admin.delete_topics(["shop.reviews"])


def follow(page, terminal):
    for command in TAKEN_AS_DONE.get(page, ()):
        terminal.type(command)
    printed = ""
    for block in blocks(page=page):
        if block.file:
            save(Path(block.file), block.text)
        elif block.language == "sh":
            printed = "".join(run(block, command, terminal) for command in block.commands())
        elif block.language == "output":
            for line in block.text.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split()), f"{block} is not in:\n{printed}"


def run(block, command, terminal):
    if excuse(block, command):
        return "".join(map(terminal.type, IN_ITS_PLACE.get(command, ())))
    try:
        printed = terminal.type(command)
    except AssertionError as error:
        pytest.fail(f"{block}: {command}\n{error}", pytrace=False)
    for output in re.findall(r"--(?:alerts|scores|links|report|out|curves|events) (\S+)", command):
        assert Path(output).stat().st_size, f"{block}: {output} is empty"
    return printed


@pytest.mark.parametrize("page", [one for one in STARTS if not any(one in s for s in SEQUELS.values())])
def test_the_commands_work(page, request):
    if page == "integration.md":
        request.getfixturevalue("shop")
    terminal = request.getfixturevalue("terminal")
    for each in (page, *SEQUELS.get(page, ())):
        follow(each, terminal)


def test_every_excuse_is_needed():
    assert {excuse(block, command) for block, command in COMMANDS} - {None} == set(NOT_RUN)
    assert set(IN_ITS_PLACE) <= {command for _, command in COMMANDS}
    assert set(SEQUELS) <= set(STARTS) and set(TAKEN_AS_DONE) <= set(PAGES)


def test_what_is_not_run_at_least_exists():
    for block, command in COMMANDS:
        program, *words = shlex.split(command)
        if program == "make":
            done = subprocess.run(["make", "--dry-run", *words], cwd=ROOT, capture_output=True, text=True)
            assert done.returncode == 0, f"{block}: {done.stderr}"
        elif program == "python" and words[0] == "-m":
            module = ROOT / words[1].replace(".", "/")
            assert module.with_suffix(".py").exists() or (module / "__main__.py").exists(), block
        elif program.startswith("scripts/"):
            usage = subprocess.run([ROOT / program, "--help"], capture_output=True, text=True).stdout
            assert all(word in usage for word in words if word.startswith("--")), block
