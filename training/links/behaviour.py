"""`python -m training.links.behaviour CORPORA` fits the weights of targets, times and wording.

No real sockpuppet is used. Run it after the style weights are fitted, since it builds on them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import typer

from detector.links import model as m
from detector.links.learn import fit_logistic, owners_of, sample_pairs
from detector.links.survey import surveys
from detector.persons import links_after
from training.links.examples import read_posts
from training.links.puppets import sites_with_puppets

CORPORA = ("haacked_blog", "qatar_living", "cmv_ad_hominem", "amazon_5core", "reddit_politics")
FITTED = [m.WORDING, m.TARGETS, *range(m.DATED, m.REGULARS_RELAY + 1), m.HOURS]
_KEPT = [m.STYLE, m.MINUTES]
"""The made-up puppets too seldom share many sittings for that weight to be fitted."""
_PAIRS_OF_A_SITE = 60
"""A site with more pairs of one owner counts as if it had this many."""


def made_sites(corpora: Path, seed: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The weights are fitted with seed 0."""
    for name in CORPORA:
        yield from sites_with_puppets(read_posts(corpora / name), seed)


def _examples(events: pl.DataFrame, persons: pl.DataFrame, model: np.ndarray) -> tuple[np.ndarray, ...]:
    """Terms, answers, weights and offsets. The offsets make the fitted sum a likelihood ratio."""
    (survey,) = surveys(links_after([events]).stores)
    pairs, same, weights = sample_pairs(np.concatenate(list(survey.candidates())), owners_of(survey, persons))
    terms = survey.score(pairs, model).terms
    offsets = terms[:, _KEPT] @ model["pair"][0, _KEPT] + np.log(same.sum() / weights[~same].sum())
    return terms[:, FITTED], same, weights * min(_PAIRS_OF_A_SITE / same.sum(), 0.5), offsets


def main(corpora: Path) -> None:
    model, start = m.load_model({}), np.zeros(len(FITTED))
    examples = [_examples(events, persons, model) for events, persons in made_sites(corpora, 0)]
    terms, same, weights, offsets = map(np.concatenate, zip(*examples, strict=True))
    model["pair"][0, FITTED] = fit_logistic(terms, same, weights, offsets, start, start + 1)
    m.SHIPPED.write_text(m.as_json(model))
    print(f"{same.sum() // 2:,} pairs of one owner on {len(examples)} sites")


if __name__ == "__main__":
    typer.run(main)
