"""`python -m training.links.names LOGS` fits the name weights on the Ubuntu IRC logs' `*.raw.txt` files.

Two names are one person's if one was changed to the other, or if both joined as one user from one host.
"""

import re
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import typer

from detector.links.learn import fit_logistic
from detector.links.model import SHIPPED, as_json, load_model
from detector.links.names import NAME, NAME_TERMS, describe_names, fold_name
from detector.text.tables import load_table

_CHANGE = re.compile(r"(?m)^=== (\S+) is now known as (\S+)")
_JOIN = re.compile(r"(?m)^=== (\S+) +\[(\S+@\S+)\] +has joined")
_SPEAKER = re.compile(r"(?m)^\[..:..\] <([^>]+)>")
_DEFAULT_NAME = re.compile(r"(?i)guest|ubuntu|user|root")
_TAKEN = re.compile(r"[\W_]+$|(?<!\d)\d$")
"""Clients add this to a name that is taken, so it is nobody's choice."""
_GATEWAY = 6
"""A host with this many names is shared."""
_STRANGERS = 300_000


def _terms(pairs: list[tuple[str, ...]]) -> np.ndarray:
    names, terms = np.zeros(2, NAME), np.full((len(pairs), len(NAME_TERMS)), np.nan)
    characters = load_table("characters")
    for pair, row in zip(pairs, terms, strict=True):
        if (
            not any(map(_DEFAULT_NAME.match, pair))
            and len({_TAKEN.sub("", name).lower() for name in pair}) > 1
        ):
            for text, name in zip(pair, names, strict=True):
                fold_name(np.frombuffer(text.encode(), np.uint8).copy(), characters, name)
            describe_names(names[0], names[1], row)
    return terms[~np.isnan(terms[:, 0])]


def main(logs: Path) -> None:
    text = "\n".join(path.read_text(errors="ignore") for path in sorted(logs.rglob("*.raw.txt")))
    hosts, speakers, random = defaultdict(set), sorted(set(_SPEAKER.findall(text))), Random(0)
    for name, host in _JOIN.findall(text):
        hosts[host].add(name)
    groups = [*_CHANGE.findall(text), *(names for names in hosts.values() if len(names) < _GATEWAY)]
    same = _terms(sorted({pair for names in groups for pair in combinations(sorted(names), 2)}))
    others = _terms([tuple(random.sample(speakers, 2)) for _ in range(_STRANGERS)])
    terms, answers = np.vstack([same, others]), np.repeat([1, 0], [len(same), len(others)])
    offsets, model = np.full(len(terms), np.log(len(same) / len(others))), load_model({})
    start = np.zeros(len(NAME_TERMS))
    model["names"] = fit_logistic(terms, answers, np.ones(len(terms)), offsets, start, start + 0.1)
    print(f"{len(same):,} pairs of one person's names, among {len(speakers):,} names")
    SHIPPED.write_text(as_json(model))


if __name__ == "__main__":
    typer.run(main)
