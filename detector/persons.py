"""`detector train` and `detector evaluate` for `author,person` labels."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from detector.arrays.kernels import Array
from detector.engine import Engine
from detector.errors import UserError
from detector.links.family import Links
from detector.links.learn import Quality, fit_logistic, judge_links, owners_of, sample_pairs
from detector.links.model import BASE_RATE, CROWD, PRIOR, TERMS, load_model, model_files
from detector.links.survey import Survey, surveys
from detector.rules.load import RuleSet
from detector.state.limits import Limits

_LEAST_PEOPLE = 10
_FOLDS = 5
_FIRMNESS = 20.0


def links_after(
    batches: Iterable[pl.DataFrame],
    files: Mapping[str, bytes] | None = None,
    limits: Limits | None = None,
    rules: RuleSet | None = None,
) -> Links:
    """The link family of an engine that has seen these events."""
    engine = Engine(rules, limits, files)
    for batch in batches:
        engine.process(batch)
    return engine.links


def train_links(
    batches: Iterable[pl.DataFrame], labels: pl.DataFrame, precision: float
) -> tuple[dict[str, bytes], str]:
    links = links_after(batches)
    sites = list(surveys(links.stores))
    persons = _seen_persons(labels, sites)
    if (people := len(persons.group_by("site", "person").len().filter(pl.col("len") > 1))) < _LEAST_PEOPLE:
        raise UserError(
            f"it takes {_LEAST_PEOPLE} people with several accounts in the events; the labels have {people}"
        )
    examples = [
        _examples(survey, owners_of(survey, persons)) for survey in sites if survey.site in persons["site"]
    ]
    terms, same, weights, offsets, folds = map(np.concatenate, zip(*examples, strict=True))

    def fitted(chosen: Array) -> Array:
        model, firmness = load_model({}), np.full(len(TERMS), _FIRMNESS)
        firmness[[PRIOR, CROWD]] = 1, 1e9  # one site cannot show how the size of a site matters
        # Each pair is there in both orders.
        data = terms[chosen], same[chosen], weights[chosen] / 2, offsets[chosen]
        model["pair"] = fit_logistic(*data, model["pair"][0], firmness)
        return model

    held_out = []
    for fold in range(_FOLDS):
        model = fitted((folds != fold).all(axis=1))
        for survey in sites:
            owners = owners_of(survey, persons)
            accounts = survey.accounts.filter((owners >= 0) & (owners % _FOLDS == fold))
            held_out.append(survey.likeliest(model).filter(pl.col("account").is_in(accounts.implode())))
    shipped = pl.concat(survey.likeliest(links.model) for survey in sites)
    model = fitted(np.ones(len(same), bool))
    lines = [
        _heading(persons, labels),
        f"Shipped model: {_figures(judge_links(shipped, persons, precision), precision)}",
        f"Trained, on people held out in {_FOLDS} folds: "
        + _figures(judge_links(pl.concat(held_out), persons, precision), precision),
        "Weights: "
        + ", ".join(f"{name} {weight:.2f}" for name, weight in zip(TERMS, model["pair"][0], strict=True)),
    ]
    return model_files(model), "\n".join(lines)


def evaluate_links(
    batches: Iterable[pl.DataFrame],
    labels: pl.DataFrame,
    files: Mapping[str, bytes],
    rules: RuleSet | None = None,
) -> str:
    links = links_after(batches, files, rules=rules)
    sites = list(surveys(links.stores))
    persons = _seen_persons(labels, sites)
    if not persons.select("site", "person").is_duplicated().any():
        raise UserError("no person in the labels has two accounts in the events")
    found = pl.concat(survey.likeliest(links.model) for survey in sites)
    return f"{_heading(persons, labels)}\n{_figures(judge_links(found, persons), 0.9)}"


def _seen_persons(labels: pl.DataFrame, sites: list[Survey]) -> pl.DataFrame:
    """`site, author, person` for the labelled accounts that the events have."""
    seen = pl.concat(
        [pl.DataFrame(schema={"author": pl.String, "site": pl.String})]
        + [survey.accounts.to_frame("author").with_columns(site=pl.lit(survey.site)) for survey in sites]
    )
    keys = ["site", "author"] if "site" in labels else ["author"]
    return seen.join(labels, keys, maintain_order="left").select("site", "author", "person")


def _examples(survey: Survey, owners: Array) -> tuple[Array, ...]:
    """Terms, answers, weights, offsets and folds."""
    pairs, same, weights = sample_pairs(np.concatenate(list(survey.candidates())), owners)
    terms = survey.score(pairs, load_model({})).terms
    # Second accounts are commoner in the labels than on the site. The offset keeps that out of the model.
    labelled_odds = np.log(max(same.sum(), 1) / max(weights[~same].sum(), 1))
    return terms, same, weights, labelled_odds - np.log(BASE_RATE) + terms[:, CROWD], owners[pairs] % _FOLDS


def _heading(persons: pl.DataFrame, labels: pl.DataFrame) -> str:
    people = persons.n_unique(["site", "person"])
    missing = len(labels) - persons.n_unique(["site", "author"] if "site" in labels else "author")
    note = f" {missing:,} labelled accounts are not in the events." if missing else ""
    return f"sockpuppet: {len(persons):,} accounts of {people:,} people.{note}"


def _figures(quality: Quality, precision: float) -> str:
    cut = f", from a score of {quality.threshold:.2g}" if quality.threshold is not None else ""
    return (
        f"the likeliest account is right for {quality.top_1:.0%} of {quality.accounts:,} with a second one; "
        f"recall at {precision:.0%} precision is {quality.recall:.0%}{cut}"
    )
