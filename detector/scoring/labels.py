"""Label files: `id,label` for posts, `author,label` for accounts, `author,person` for people."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl
from rapidfuzz.distance import OSA

from detector.errors import UserError
from detector.events.rejects import shown
from detector.events.tables import read_table

GENUINE = (
    *("genuine", "0", "0.0", "false", "no", "n", "ok", "ham", "real", "truthful", "legit", "legitimate"),
    *("clean", "normal", "honest", "organic", "authentic", "benign", "dismiss", "dismissed"),
)
_NO_ANSWER = r"-1(\.0)?|\?+|-+|#?n/?a|nan|null|none|unknown|unsure|maybe|skip|pending|todo"
# Each could be either class, or neither.
_UNCLEAR = rf"^({_NO_ANSWER}|#.*|(not|non|no)[ _-].*)$"


@dataclass(frozen=True, slots=True)
class Labels:
    of: Literal["post", "account", "person"]
    keys: tuple[str, ...]
    """The columns that name what is labelled."""
    table: pl.DataFrame
    """The keys, `line`, `fold`, and either `person`, or `label` and `positive`."""
    name: str


def read_labels(path: Path) -> Labels:
    table = read_table(path, ["id", "author"])
    if "label" not in table and not {"author", "person"} <= set(table.columns):
        raise UserError(f"{path} needs the columns id,label or author,label or author,person")
    value = "label" if "label" in table else "person"
    subject = "id" if "id" in table and value == "label" else "author"
    scopes = ("site", "type") if subject == "id" else ("site",)
    keys = (*(name for name in scopes if name in table and table[name].count()), subject)
    fold = pl.col("fold") if "fold" in table else pl.lit(None, pl.String).alias("fold")
    table = table.select(*keys, value, fold, "line").drop_nulls(value)
    if value == "person":  # or all accounts of unknown owners would count as one person's
        table = table.filter(~pl.col("person").str.contains(f"(?i)^({_NO_ANSWER})$"))
    if not len(table):
        raise UserError(f"{path} holds no labels")
    if "site" in keys:
        table = table.with_columns(pl.col("site").fill_null("default"))
    for key in keys:
        if len(blank := table.filter(pl.col(key).is_null())):
            raise UserError(f"{path}:{blank['line'][0]}: the {key} is empty")
    if value == "label":
        _refuse_unclear(table, path)
        table = table.with_columns(positive=~pl.col("label").is_in(GENUINE))
    answer = pl.col("positive" if value == "label" else "person")
    clashes = table.with_columns(first=pl.col("line").first().over(keys)).filter(
        answer != answer.first().over(keys)
    )
    if len(clashes):
        clash = clashes.row(0, named=True)
        raise UserError(
            f"{path}:{clash['line']}: {shown(clash[subject])} has another {value} on line {clash['first']}"
        )
    table = table.unique(keys, keep="first", maintain_order=True)
    return Labels(
        "person" if value == "person" else "post" if subject == "id" else "account", keys, table, str(path)
    )


def _refuse_unclear(table: pl.DataFrame, path: Path) -> None:
    """Any other label confirms, so a slip of the keyboard would teach the model to accuse."""
    labels = table.unique("label", keep="first", maintain_order=True)
    for label, line, unclear in labels.select(
        "label", "line", pl.col("label").str.contains(_UNCLEAR).alias("_")
    ).rows():
        if unclear or not label.isprintable() or 0 < OSA.distance(label, "genuine") <= 2:
            raise UserError(
                f"{path}:{line}: the label {shown(label)} is unclear; write `genuine`, or `fake` or `troll`, "
                "or leave it empty"
            )
