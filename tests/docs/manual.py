"""The README and the pages under docs/, cut into their fenced blocks."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^\1```$")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    section: str
    language: str
    text: str
    file: str | None
    """The name under which the paragraph above tells the reader to save it."""

    def __str__(self):
        return f"{self.page}:{self.line}"

    def commands(self):
        """One command may take several lines; bash says where it ends."""
        pending = ""
        for line in self.text.splitlines(keepends=True):
            pending += line
            if not line.endswith("\\\n") and _is_whole(pending):
                if command := re.sub(r"(^|\s)# .*", "", pending.replace("\\\n", " ")).strip():
                    yield command
                pending = ""
        assert not pending, f"{self}: this is not a whole command: {pending}"


def _is_whole(command):
    return subprocess.run(["bash", "-n", "-c", command], capture_output=True).returncode == 0


def _blocks(page):
    text = PAGES[page].read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        before = text[: fence.start()]
        sections = re.findall(r"(?m)^## (.*)", before)
        saved = re.search(r"[Ss]ave this as\s`(.+?)`", before.rstrip().rpartition("\n\n")[2])
        line, section = before.count("\n") + 1, sections[-1] if sections else ""
        yield Block(page, line, section, fence[2], fence[3], saved and saved[1])


BLOCKS = [block for page in PAGES for block in _blocks(page)]


def blocks(language=None, page=None):
    return [one for one in BLOCKS if language in (None, one.language) and page in (None, one.page)]


def prose(page):
    return FENCE.sub("", PAGES[page].read_text(encoding="utf-8"))
