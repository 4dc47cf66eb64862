"""A drill's events and labels, as `detector train` reads them."""

import zlib
from pathlib import Path

import polars as pl

from detector.drill.sample import KEY
from detector.drill.trial import Trial
from detector.engine import BATCH_ROWS
from detector.errors import UserError
from detector.events.encode import encode_events
from detector.safetext import write_csv

EVENTS, LABELS, PEOPLE, PLANTED = FILES = ("events.jsonl", "labels.csv", "people.csv", "planted.csv")
_FOLDS = 5


def prepare(folder: Path) -> None:
    """Before any work. The files have common names, so none that is there is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    if taken := [name for name in FILES if (folder / name).exists()]:
        raise UserError(f"--out {folder} already has {taken[0]}; remove it, or choose another folder")


def post_labels(trial: Trial) -> pl.DataFrame:
    """A campaign stays in one fold, or a model would be tested on a text that it has learnt.

    Posts that the rules accuse even without the plots are not known to be genuine, and get no label.
    """
    planted = trial.posts.filter(setup="campaign").select(
        *KEY,
        label=pl.when(type="review").then(pl.lit("fake_review")).otherwise(pl.lit("troll")),
        fold=pl.col("plot").rank("dense").over("disguise").cast(pl.Int64) % _FOLDS,
        note="disguise",
    )
    honest = trial.honest.filter(~pl.col("accused"))
    folds = [zlib.crc32(name.encode()) % _FOLDS for name in honest["author"].fill_null(honest["id"])]
    genuine = honest.select(*KEY, label=pl.lit("genuine"), fold=pl.Series(folds, dtype=pl.Int64))
    return pl.concat([planted, genuine], how="diagonal")


def people(trial: Trial) -> pl.DataFrame:
    rings = trial.posts.filter(setup="ring").unique("plot", keep="first", maintain_order=True)
    return pl.concat(
        rings.select("site", author=account, person=pl.format("ring-{}", "plot"), note="disguise")
        for account in ("owner", "author")
    ).sort("person", maintain_order=True)


def write_labelled(folder: Path, stream: pl.DataFrame, trial: Trial) -> None:
    details = trial.posts.select(
        *KEY, "author", "setup", "plot", "disguise", "caught",
        pl.col("rules", "shadow_rules").list.join(" "),
        pl.col("changed", "meaning", "readability").round(3),
        "original", "text",
    )  # fmt: skip
    with (folder / EVENTS).open("wb") as file:
        for batch in stream.iter_slices(BATCH_ROWS):
            file.writelines(record + b"\n" for record in encode_events(batch))
    for name, table in ((LABELS, post_labels(trial)), (PEOPLE, people(trial)), (PLANTED, details)):
        if len(table):
            write_csv(table, folder / name)
