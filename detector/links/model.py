"""The pair model: logistic regressions from style to a likelihood ratio, and from all evidence to a score."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from detector.arrays.kernels import Array, Record, kernel, signed
from detector.errors import UserError
from detector.links.names import NAME_TERMS
from detector.links.population import TYPICALITY
from detector.links.records import NEIGHBOURS

FILE = "sockpuppet.safetensors"
FORMAT = 1
SHIPPED = Path(__file__).parent / "weights.json"

TERMS = (
    *("prior", "crowd", "style", "wording", "name", "address", "device", "email", "succession", "targets"),
    *("minutes", "dated", "near_on_target", "near", "debut", "relay", "regulars_relay"),
    *("sign_up", "votes", "replies", "hours"),
)
"""`dated` is the constant of the terms about time, which overlap."""
PRIOR, CROWD, STYLE, WORDING, NAME, ADDRESS, DEVICE, EMAIL, SUCCESSION, TARGETS = range(10)
MINUTES, DATED, NEAR_ON_TARGET, NEAR, DEBUT, RELAY, REGULARS_RELAY = range(10, 17)
SIGN_UP, VOTES, REPLIES, HOURS = range(17, len(TERMS))
STYLE_TERMS = (
    *("constant", "words", "marks", "weaker_view", "low_background", "high_background"),
    *(
        "over_background",
        "over_low_rival",
        "over_high_rival",
        "smaller",
        "larger",
        "profiles",
        "disagreement",
    ),
)
_NAMES = {"pair": TERMS, "names": NAME_TERMS, "stream": STYLE_TERMS, "survey": STYLE_TERMS}
MODEL = np.dtype([(part, "f8", (len(names),)) for part, names in _NAMES.items()])
"""`stream` judges style against the shortlist's neighbours, and `survey` against exact ones."""

BASE_RATE = 0.02
"""The share of accounts taken to have a second one."""
RING_SCORE, _MOST_FOR_ONE_KIND, _MOST_SCORE = 0.7, 0.8, 0.98
_DISGUISE = -2.0
"""People can change how they write, so unlike styles count for no more than this against a link."""
_LEAST_DISCOUNT, _MOST_DISCOUNT = 0.1, 0.3
"""People who talk to each other take up each other's words. The more they did, the less it counts."""
_LEAD_STYLE, _LEAD_GAP, _LEAD_VISITS, _LEAD_SCORE = 8.0, 0.2, 8, 0.03
"""On a large site some stranger always writes alike, so even this much style leaves a low score."""
_CIRCLE, _WITHIN_CIRCLE = 1.5, 0.4
"""A club of reviewers or two long debaters share targets, times and words all at once. Beyond the site's size
and this margin, only this share of such evidence counts."""
_OFFSET, _HIGHEST_BACKGROUND = 0.03, 0.13
_USUAL_CHANCE = 0.06
"""On real sites, strangers' cosines in marks stray less than this from 0. Where they stray further, the
writers fall into a few kinds, and a likeness says less."""
_OVER_BACKGROUND = STYLE_TERMS.index("over_background")
_LEAST_GAP, _MOST_GAP = -0.3, 0.5


@kernel
def _background(profile: Record, other_serial: int) -> tuple[float, float, bool]:
    """The similarity of its more distant neighbours and of its best other one, and whether it has any."""
    rival, total, count, known = 0.0, 0.0, 0, 0
    for at in range(NEIGHBOURS):
        if profile.neighbours[at] and profile.neighbours[at] != other_serial:
            rival = rival if known else profile.similarities[at]
            known += 1
    for at in range(NEIGHBOURS - 1, -1, -1):
        if profile.neighbours[at] and profile.neighbours[at] != other_serial and 2 * count < known:
            total, count = total + profile.similarities[at], count + 1
    return total / max(count, 1), rival, known > 0


@kernel
def _log(similarity: float) -> float:
    return (
        float(np.log(similarity + _OFFSET)) if similarity > 0 else np.log(_OFFSET) + similarity / _OFFSET / 2
    )


@kernel
def describe_style(
    first: Record,
    second: Record,
    serials: tuple[int, int],
    likeness: tuple[float, float, float],
    population: Record,
    profiles: int,
    terms: Array,
) -> bool:
    """Fill the style terms of two profiles. Returns false where style cannot be judged.

    `likeness` has their cosines in words and in marks, and their disagreement.
    """
    (level, rival, known), (their_level, their_rival, theirs_known) = (
        _background(first, serials[1]),
        _background(second, serials[0]),
    )
    if not known or not theirs_known:
        return False
    words, marks, terms[12] = likeness
    alike = (words + marks) / 2
    # Two strangers who alone use another language are alike, and unlike everyone else.
    typicality = max(first.measures[TYPICALITY], second.measures[TYPICALITY])
    if typicality < 0.55 * population.usual_typicality and min(level, their_level) < 0.35 * alike:
        return False
    terms[0], terms[1], terms[2], terms[3] = 1, _log(words), _log(marks), _log(min(words, marks))
    terms[4], terms[5] = _log(min(level, their_level)), _log(max(level, their_level))
    # Among many who write alike, as from one template, a likeness counts only in proportion to theirs.
    sameness = max((terms[4] + terms[5]) / 2 - _log(_HIGHEST_BACKGROUND), 0)
    for at in range(1, 6):
        terms[at] -= sameness
    terms[_OVER_BACKGROUND] = min(max(_log(alike) - _log((level + their_level) / 2), 0), 1)
    # A far closer rival says no more than a slightly closer one, since it may be the owner's third account.
    for at, other in ((7, min(rival, their_rival)), (8, max(rival, their_rival))):
        terms[at] = min(max(_log(alike) - _log(other), _LEAST_GAP), _MOST_GAP)
    terms[9] = np.log(min(first.size, second.size) / 2000)
    terms[10] = np.log(max(first.size, second.size) / 2000)
    terms[11] = np.log(min(profiles, 20_000) / 1000)
    trust = min(_USUAL_CHANCE / np.sqrt(population.chance + 1e-9), 1)
    for at in range(len(STYLE_TERMS)):
        terms[at] *= trust
    return True


@kernel
def weighted_sum(weights: Array, terms: Array) -> float:
    total = 0.0
    for at in range(len(weights)):
        total += weights[at] * terms[at]
    return total


@kernel
def add_style(style_weights: Array, style_terms: Array, visits: int, terms: Array, link: Record) -> None:
    """`visits` are those of the less active account."""
    ratio = weighted_sum(style_weights, style_terms)
    meetings = max(link.targets, link.support, link.minutes if link.minutes > 0 else 0)
    if ratio > 0 and meetings:
        ratio *= 1 - min(_LEAST_DISCOUNT + meetings / max(visits, 1) / 2, _MOST_DISCOUNT)
    terms[STYLE] = max(ratio, _DISGUISE + (ratio - _DISGUISE) / 50)
    link.style = ratio / np.log(10)
    is_varied = visits >= max(_LEAD_VISITS, 4 * meetings)  # a few posts may be alike by their subject alone
    link.lead = is_varied and ratio >= _LEAD_STYLE and style_terms[_OVER_BACKGROUND] >= _LEAD_GAP


@kernel
def conclude(weights: Array, terms: Array, link: Record) -> None:
    """Set the link's score and its kinds of evidence. One kind alone scores at most 0.8, and nothing 1."""
    moves_together = max(link.targets, link.minutes if link.minutes > 0 else 0) >= 2 or terms[VOTES] > 1
    together = 0.0
    for term in (TARGETS, MINUTES, VOTES, REPLIES):
        together += weights[term] * terms[term]
    link.kinds = (
        signed(terms[STYLE] >= 4)
        + signed(terms[NAME] >= 3)
        + signed(link.identifier > 0)
        + signed(terms[SUCCESSION] >= 2.5 or terms[SIGN_UP] >= 4)
        + signed(moves_together and together >= 5)
    )
    circle = 0.0
    for term in (STYLE, WORDING, TARGETS, DATED, NEAR_ON_TARGET, DEBUT, RELAY, HOURS):
        circle += weights[term] * terms[term]
    excess = max(circle - terms[CROWD] - _CIRCLE, 0) if link.targets and not link.lead else 0.0
    score = 1 / (1 + np.exp((1 - _WITHIN_CIRCLE) * excess - weighted_sum(weights, terms)))
    link.lead *= score >= _LEAD_SCORE
    most = _MOST_SCORE if link.kinds >= 2 else _MOST_FOR_ONE_KIND
    link.score = min(score, RING_SCORE + (score - RING_SCORE) * (most - RING_SCORE) / (1 - RING_SCORE))


@cache
def _shipped() -> Array:
    model, stored = np.zeros(1, MODEL), json.loads(SHIPPED.read_bytes())
    for part, names in _NAMES.items():
        model[part] = [stored[part][name] for name in names]
    return model


def load_model(files: Mapping[str, bytes]) -> Array:
    """The model of a site's folder, or else the shipped one, as an array of one record."""
    model = _shipped().copy()
    if FILE in files:
        try:
            stored = load(files[FILE])
        except SafetensorError as error:
            raise UserError(f"{FILE} is not a model file: {error}") from None
        if stored.get("format", np.zeros(0)).tolist() != [FORMAT]:
            raise UserError(f"{FILE} is not in format {FORMAT}, which this release reads; train it again")
        for part, names in _NAMES.items():
            if (
                part not in stored
                or stored[part].shape != (len(names),)
                or not np.isfinite(stored[part]).all()
            ):
                raise UserError(f"{FILE} is damaged: `{part}` must be {len(names)} finite numbers")
            model[part] = stored[part]
    return model


def model_files(model: Array) -> dict[str, bytes]:
    return {FILE: save({part: model[part][0].copy() for part in _NAMES} | {"format": np.array([FORMAT])})}


def as_json(model: Array) -> str:
    parts = {
        part: dict(zip(names, model[part][0].round(3).tolist(), strict=True))
        for part, names in _NAMES.items()
    }
    return json.dumps({"format": FORMAT} | parts, indent=2) + "\n"
