"""How a signal is declared.

The rule checker, the score columns, the reasons in alerts and the signal reference all come from these
declarations.
"""

from dataclasses import dataclass
from typing import Literal

import polars as pl

SignalType = Literal["count", "number", "flag", "text"]
DTYPES = {"count": pl.Int64(), "number": pl.Float32(), "flag": pl.Boolean(), "text": pl.String()}


@dataclass(frozen=True, slots=True)
class Signal:
    name: str
    type: SignalType
    meaning: str
    """For rule authors: what is measured, over what window, and when it is null."""
    reason: str
    """For moderators: a `str.format` template over `{value}`."""
    evidence: str | None = None
    """The kind of evidence that lists the other posts which this signal counts."""
