"""Wordings that can stand for each other, in the languages of the `words` folder."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from detector.drill.disguises import UNSPACED, WORD

_LEAST_MARKERS = 0.08
_LINK = r"\S+[/@]\S+"
_ARTICLE = re.compile(r"\b([Aa])n? \0(?=(.))")
Group = tuple[str, ...]


class Table:
    def __init__(self, lines: str) -> None:
        self._groups: dict[str, Group] = {}
        for line in filter(None, lines.splitlines()):
            entries = line.split(", ")
            group = tuple(entry.rstrip("*") for entry in entries)
            self._groups |= {entry.lower(): group for entry in entries if not entry.endswith("*")}
        # Grouped by first letter, or the engine would try every wording at every word.
        by_letter = groupby(sorted(self._groups, key=lambda entry: (entry[0], -len(entry))), itemgetter(0))
        choices = "|".join(
            f"{re.escape(letter)}(?:{'|'.join(re.escape(entry[1:]) for entry in entries)})"
            for letter, entries in by_letter
        )
        choices = choices.replace("'", "['’]") or "(?!)"
        edge = rf"(?:[^\W{UNSPACED}]|['’-])"
        self._pattern = re.compile(rf"(?<!{edge})(?:{_LINK}|({choices})(?!{edge}))", re.IGNORECASE)

    def _group(self, found: re.Match[str]) -> tuple[str, Group | None]:
        wording = (found[1] or "").lower().replace("’", "'")
        return wording, self._groups.get(wording)

    def uses(self, text: str) -> Iterator[str]:
        """The table's wordings in the text, in lower case."""
        return (self._group(found)[0] for found in self._pattern.finditer(text) if found[1])

    def substitute(self, text: str, choose: Callable[[str, Group], str]) -> str:
        """`choose` is given each wording in lower case, with its group. A zero marks what it changed."""

        def replacement(found: re.Match[str]) -> str:
            wording, group = self._group(found)
            if not group or (chosen := choose(wording, group)).lower() == wording:
                return found[0]
            if len(wording) > 1 and found[0].isupper():
                return "\0" + chosen.upper()
            return "\0" + (chosen[0].upper() + chosen[1:] if found[0][0].isupper() else chosen)

        return self._pattern.sub(replacement, text)


@dataclass(frozen=True)
class Language:
    name: str
    markers: frozenset[str]
    synonyms: Table
    function_words: Table
    short_forms: Table

    def reword(self, text: str, table: Table, choose: Callable[[str, Group], str]) -> str:
        marked = table.substitute(text, choose)
        if self.name == "English":
            marked = _ARTICLE.sub(lambda found: found[1] + "n" * (found[2] in "aeiouAEIOU") + " ", marked)
        return marked.replace("\0", "")


@cache
def languages() -> list[Language]:
    paths = sorted(Path(__file__).with_name("words").glob("*.toml"))
    return [
        Language(
            file["name"],
            frozenset(file["markers"].split()),
            *(Table(file.get(table, "")) for table in ("synonyms", "function_words", "short_forms")),
        )
        for file in (tomllib.loads(path.read_text("utf-8")) for path in paths)
    ]


def language_of(text: str) -> Language | None:
    """Judged by its commonest words. None for a language without tables."""
    words = WORD.findall(text.lower())
    found = [[word for word in words if word in language.markers] for language in languages()]
    markers, language = max(zip(found, languages(), strict=True), key=lambda pair: len(pair[0]))
    # Related languages share a marker or two.
    return language if len({*markers}) >= 3 and len(markers) >= _LEAST_MARKERS * len(words) else None
