"""Users' text stays text in a terminal, a log and a spreadsheet."""

import re
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Controls, line separators, surrogates, and the marks that reorder what is displayed.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = r"^('*(?:\s*[=+\-@＝＋－＠]|[\t\r\n]))"
_NUMBER = r"^-[0-9]+(?:\.[0-9]+)?$"


def printable(text: str, width: int | None = None) -> str:
    """One line with control characters spelt out. For rich, wrap it in `Text` so that it is not markup."""
    if width is not None and len(text) > width:
        text = text[: width - 1] + "…"
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def write_csv(table: pl.DataFrame, file: Path | IO[bytes], *, header: bool = True) -> None:
    """Write CSV in which no cell is a formula: text that would be one gets a leading apostrophe."""
    import polars as pl

    def guarded(name: str) -> pl.Expr:
        cell = pl.col(name).cast(pl.String)
        return pl.when(cell.str.contains(_NUMBER)).then(cell).otherwise(cell.str.replace(_FORMULA, "'$1"))

    texts = [name for name, kind in table.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
    # A spreadsheet set to semicolons splits an unquoted cell at them, which would start a new formula.
    splits = any(table[name].cast(pl.String).str.contains(r"[;\t]").any() for name in texts)
    table.with_columns(map(guarded, texts)).write_csv(
        file, include_header=header, quote_style="non_numeric" if splits else "necessary"
    )


def unguarded(cell: str) -> str:
    """A cell as it was before `write_csv` guarded it."""
    return cell[1:] if cell.startswith("'") and re.match(_FORMULA, cell[1:]) else cell
