"""A checked set of rules, ready to run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from detector.catalog import Signal
from detector.rules.spec import (
    CounterSpec,
    FieldSpec,
    Mode,
    MuteSpec,
    RuleSpec,
    SeveritySpec,
    StyleLinkingSpec,
)
from detector.rules.sql import Expression

if TYPE_CHECKING:
    from detector.rules.lists import NamedList

SCORES = ("fake_review", "troll", "sockpuppet")


class Scope(NamedTuple):
    """Where a version of a rule applies. None stands for everywhere else."""

    site: str | None = None
    community: str | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule as it stands in one scope, with the overrides of that scope applied."""

    spec: RuleSpec
    origin: str
    """The file and line that define it."""
    test_lines: tuple[int, ...]
    scope: Scope
    in_scope: pl.Expr | None
    when: Expression
    unless: tuple[Expression, ...]
    score: float | Expression
    placeholders: tuple[str, ...]
    evidence: tuple[str, ...]
    fingerprint: str
    """Changes when the posts that the rule alerts on can change."""

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def kind(self) -> str:
        return self.spec.kind

    @property
    def mode(self) -> Mode:
        return self.spec.mode

    @property
    def names(self) -> tuple[str, ...]:
        """All that it reads to decide."""
        parts = (self.when, *self.unless, self.score)
        return tuple(
            dict.fromkeys(name for part in parts if isinstance(part, Expression) for name in part.names)
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """All that `fires` may read."""
        return self.names if self.in_scope is None else (*self.names, *Scope._fields)

    def fires(self) -> pl.Expr:
        expr = self.when.expr
        for exception in self.unless:
            expr &= ~exception.expr
        return expr if self.in_scope is None else expr & self.in_scope


@dataclass(frozen=True, slots=True)
class Counter:
    name: str
    spec: CounterSpec
    per: tuple[str, ...]
    where: Expression | None
    fingerprint: str
    """Names its state, which lasts across reloads for as long as it counts the same thing."""

    @property
    def names(self) -> tuple[str, ...]:
        distinct = (self.spec.distinct,) if self.spec.distinct else ()
        return (*self.per, *distinct, *(self.where.names if self.where else ()))


class Step(NamedTuple):
    """What can be computed together, once the steps before it are done."""

    scores: tuple[str, ...]
    labels: tuple[str, ...]
    counters: tuple[Counter, ...]
    rules: tuple[int, ...]
    """Positions in `RuleSet.active`."""


@dataclass(frozen=True, slots=True)
class RuleSet:
    version: str
    """A digest of what the files say. Comments and layout do not change it."""
    sources: dict[str, bytes]
    rules: tuple[Rule, ...]
    """Each rule once, as it stands where no site or community override applies."""
    active: tuple[Rule, ...]
    """Each rule in each of its scopes, unless it is disabled there."""
    steps: tuple[Step, ...]
    fields: dict[str, FieldSpec]
    lists: dict[str, NamedList]
    counters: dict[str, Counter]
    mutes: dict[str, list[MuteSpec]]
    """By target."""
    severity: SeveritySpec
    style_linking: StyleLinkingSpec
    signals: dict[str, Signal]
    """The built-in signals, and this set's fields, lists, counters and labels."""
    declared: tuple[str, ...]
    """The names of the latter."""
    types: dict[str, pl.DataType]
    """Every name that an expression can use."""
