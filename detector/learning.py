"""The jobs behind `detector train` and `detector evaluate`. Each yields the lines of its report."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from detector.engine import Engine
from detector.errors import UserError
from detector.replay import learnable, replay
from detector.rules.load import load_rules
from detector.scoring import report
from detector.scoring.curves import Chart, draw
from detector.scoring.folder import model_files, model_version, read_model, write_model
from detector.scoring.labels import Labels, read_labels
from detector.scoring.metrics import Ranking
from detector.scoring.model import Model, file_name
from detector.scoring.training import Options, shortage, train

_DEFAULT_THRESHOLD = 0.5


def train_models(
    events: Iterable[pl.DataFrame], path: Path, out: Path, options: Options, without: Sequence[str]
) -> Iterator[str]:
    labels, signals = read_labels(path), learnable(without)
    files: dict[str, bytes] = {}
    if out.exists() and not out.is_dir():
        raise UserError(f"--out takes a folder, and {out} is a file")
    if labels.of == "person":
        from detector.persons import train_links

        files, summary = train_links(events, labels.table, options.precision)
        yield summary
    else:
        # The folder's link model shapes the `link_` signals that the new model will be served with.
        kept = {name: data for name, data in model_files(out).items() if name == file_name("sockpuppet")}
        found, unmatched = replay(Engine(model=kept), events, labels)
        if all(problems := [shortage(examples) for examples in found]):
            raise UserError("; ".join(filter(None, problems)) + "".join(_unmatched(unmatched, labels, ". ")))
        yield from _unmatched(unmatched, labels)
        for examples, problem in zip(found, problems, strict=True):
            if problem:
                yield f"Not trained: {problem}."
                continue
            yield report.heading(examples)
            model, validation, held_out, heaviest = train(examples, signals, options)
            files[file_name(examples.score)] = model.to_bytes()
            yield f"{len(held_out.scores):,} {examples.unit}s held out by {validation}, with 95% intervals:"
            yield from report.lines(report.figures(held_out, model.header.threshold))
            yield "Heaviest signals: " + (
                ", ".join(f"{name} {share:.0%}" for name, share in heaviest) or "none"
            )
            if model.header.threshold is None:
                yield report.out_of_reach(held_out, options.precision)
    write_model(out, files)
    yield f"Wrote model {model_version(model_files(out))} to {out}."


def evaluate_models(
    events: Iterable[pl.DataFrame],
    path: Path,
    folder: Path | None,
    rules: Path | None,
    threshold: float | None,
    curves: Path | None,
) -> Iterator[str]:
    labels, files, charts = read_labels(path), read_model(folder), []
    if labels.of == "person":
        from detector.persons import evaluate_links

        if curves:
            raise UserError("--curves needs labels of posts or accounts")
        yield evaluate_links(events, labels.table, files, load_rules(rules))
        return
    found, unmatched = replay(Engine(load_rules(rules), model=files), events, labels)
    if not any(min(examples.counts()) for examples in found):
        raise UserError(
            f"it takes both confirmed and genuine labels; {'; '.join(map(report.heading, found))}"
        )
    yield from _unmatched(unmatched, labels)
    for examples in found:
        yield report.heading(examples)
        if not min(examples.counts()):
            continue
        data = files.get(file_name(examples.score))
        header = Model.from_bytes(examples.score, data).header if data else None
        if header and header.examples == examples.digest():
            yield "The model was trained on these very labels, so the figures flatter it. Use other labels."
        cut = threshold if threshold is not None else (header and header.threshold) or _DEFAULT_THRESHOLD
        ranking = Ranking.of(examples, examples.posts[examples.score].to_numpy())
        yield "With 95% intervals:"
        yield from report.lines(report.figures(ranking, cut))
        yield from report.calibration(ranking)
        charts.append(Chart(report.heading(examples), ranking, cut))
    if curves:
        curves.write_text(draw(charts), "utf-8")
        yield f"Drew the curves in {curves}."
    else:
        yield "Add --curves FILE.svg to draw the curves."


def _unmatched(count: int, labels: Labels, lead: str = "") -> list[str]:
    return [f"{lead}{count:,} of the labels in {labels.name} match no review or comment."] if count else []
