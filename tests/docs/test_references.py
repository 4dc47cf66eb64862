"""The docs' prose names only pages, headings, files, commands and options that exist."""

import re
from pathlib import Path

import pytest
import typer.main

from detector.cli import app
from detector.rules.load import load_rules
from tests.docs.manual import PAGES, ROOT, prose

EACH_PAGE = pytest.mark.parametrize("page", PAGES)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`.*?`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@EACH_PAGE
def test_links_lead_somewhere(page):
    for name, anchor in links(page):
        target = PAGES[page].parent / (name or page)
        assert target.exists(), name
        assert not anchor or anchor in anchors(target.name), f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page}" for page in PAGES if page != "README.md"} <= dict(links("README.md")).keys()


def test_every_shipped_rule_is_described():
    cells = re.findall(r"(?m)^\| (`.*?) \|", prose("default-rules.md"))
    assert set(re.findall(r"\w+", " ".join(cells))) == {rule.id for rule in load_rules(None).rules}


@EACH_PAGE
def test_files_and_modules_exist(page):
    folders = "benchmarks|deploy|detector|schemas|scripts|tests|training"
    paths = re.findall(rf"`(?:pytest )?((?:{folders})/[\w./-]*)[` ]", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for module in re.findall(r"`(?:python -m )?((?:benchmarks|deploy|training)\.[\w.]+)", prose(page)):
        path = ROOT / module.replace(".", "/")
        assert path.is_dir() or path.with_suffix(".py").exists(), module


def options(command):
    return {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}


def all_options(command):
    return options(command).union(*map(all_options, getattr(command, "commands", {}).values()))


def test_options_named_alone_belong_to_a_command_or_a_script():
    scripts = [*filter(Path.is_file, ROOT.glob("scripts/*")), *ROOT.glob("benchmarks/*.py")]
    known = all_options(typer.main.get_command(app)) | {"--scale"}  # Compose's
    known |= set(re.findall(r'"(--[a-z-]+)"', "".join(path.read_text() for path in scripts)))
    named = [(page, name) for page in PAGES for name in re.findall(r"`(--[a-z-]+)", prose(page))]
    assert [(page, name) for page, name in named if name not in known] == []


@EACH_PAGE
def test_commands_and_options_exist(page):
    root = typer.main.get_command(app)
    for line in re.findall(r"(?m)(?:^|`)detector ([a-z][^`#|&\n]*)", PAGES[page].read_text()):
        command, words = root, line.split()
        while words and hasattr(command, "commands") and words[0][0] != "-":
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        assert set(re.findall(r"--[a-z][a-z-]*", line)) <= options(command) | {"--help"}, line
