"""`python -m training.links CORPORA` fits the style weights and writes them to detector/links/weights.json.

Linking by text is reported on none of these corpora. The weights of the other evidence are kept.
"""

from pathlib import Path

import numpy as np
import typer
from scipy.special import expit

from detector.links.learn import fit_logistic
from detector.links.model import SHIPPED, STYLE_TERMS, as_json, load_model
from detector.persons import links_after
from training.links.examples import read_posts, split_writers, style_examples

POOL_SHARES = dict.fromkeys(("haacked_blog", "cmv_ad_hominem", "qatar_living", "amazon_5core"), (1, 0.3, 0.1))
"""Pools of several sizes show how a likeness loses its meaning as a site grows."""
POOL_SHARES["reddit_politics"] = 1, 0.3, 0.1, 0.03
_UNKNOWN_TWINS = 0.15
"""The assumed share of same-writer pairs that the corpus had already, which are labelled as strangers."""
_ROUNDS = 6


def main(corpora: Path) -> None:
    pools = []
    for name, shares in POOL_SHARES.items():
        posts = read_posts(corpora / name)
        for seed, share in enumerate(shares):
            events, persons = split_writers(posts, seed, share)
            pools.append(style_examples(links_after([events]), persons))
    model = load_model({})
    for part in ("stream", "survey"):
        terms, same, weights, priors = map(np.concatenate, zip(*(pool[part] for pool in pools), strict=True))
        start, firmness = np.zeros(len(STYLE_TERMS)), np.ones(len(STYLE_TERMS))
        answers = same.astype(float)
        for _ in range(_ROUNDS):
            model[part] = fit_logistic(terms, answers, weights, priors, start, firmness)
            chances = expit(terms @ model[part][0] + priors)
            answers = np.where(same, 1, _UNKNOWN_TWINS * chances / (1 - (1 - _UNKNOWN_TWINS) * chances))
        print(f"{part}: {same.sum() // 2:,} pairs of one writer among {len(same) // 2:,}")
    SHIPPED.write_text(as_json(model))


if __name__ == "__main__":
    typer.run(main)
