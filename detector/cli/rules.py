from pathlib import Path
from typing import Annotated, Literal

import typer

from detector.cli import _backtest, _drill
from detector.cli._process import batch_job
from detector.cli._rules_status import status
from detector.errors import UserError
from detector.safetext import counted, printable

app = typer.Typer(no_args_is_help=True, help="Check, test, backtest, drill and watch rules.")
Folder = Annotated[
    Path | None,
    typer.Argument(metavar="DIR", help="A folder of rules; by default the shipped ones.", show_default=False),
]


@app.command()
def check(folder: Folder = None) -> None:
    """Name every mistake with its file and line. The status is 1 if there is any."""
    import time

    from detector.rules.load import RuleErrors, load_rules
    from detector.rules.sources import shipped_folder
    from detector.tuning import checking

    try:
        rules = load_rules(folder)
        problems = list(checking.broken_tests(rules))
    except RuleErrors as error:
        rules, problems = None, error.problems
    problems += checking.ignored_files(folder or shipped_folder(), rules)
    if problems or not rules:
        print(*map(printable, problems), counted(len(problems), "mistake"), sep="\n")
        raise typer.Exit(1)
    for note in checking.notes(rules, int(time.time() * 1000)):
        print(f"note: {printable(note)}")
    if folder and folder.resolve() != shipped_folder().resolve() and not checking.extends_defaults(rules):
        print("note: these rules replace the shipped ones; write `extends: defaults` to run both")
    modes = [rule.mode for rule in rules.rules]
    counts = ", ".join(
        f"{modes.count(mode)} {mode}" for mode in ("live", "shadow", "disabled") if mode in modes
    )
    print(f"OK: {counted(len(modes), 'rule')} ({counts or 'none live'}), version {rules.version}")


@app.command()
@batch_job()
def test(
    folder: Folder = None,
    rule: Annotated[str | None, typer.Option(help="Test only this rule.", metavar="ID")] = None,
) -> None:
    """Run the tests that are written beside each rule. The status is 1 if any fails."""
    from detector.rules.load import load_rules
    from detector.tuning.testing import listed_tests, own_rules, run_test
    from detector.yamlfile import suggest

    rules = load_rules(folder)
    ids = [each.id for each in own_rules(rules)]
    if rule and rule not in ids:
        raise UserError(f"no rule in this folder has the id `{rule}`{suggest(rule, ids)}")
    tests, failed = [each for each in listed_tests(rules) if rule in (None, each.rule.id)], 0
    for each in tests:
        faults = run_test(each, rules)
        failed += bool(faults)
        title = printable(f"{each.rule.id}: {each.name}")
        print(f"FAIL  {title} ({printable(each.origin)})" if faults else f"ok    {title}")
        for fault in faults:
            print(f"        {printable(fault)}")
    tested = {each.rule.id for each in tests}
    if untested := [name for name in ids if name not in tested and rule in (None, name)]:
        print(f"note: no tests for {', '.join(untested)}")
    print(f"{len(tests) - failed} passed, {failed} failed")
    raise typer.Exit(1 if failed else 0)


@app.command()
def schema(
    of: Annotated[Literal["rules", "alert"], typer.Argument(help="What it describes.")] = "rules",
) -> None:
    """Print the JSON Schema of rule files, for editors, or of alerts."""
    from detector.tuning.reference import json_schema

    print(json_schema(of))


app.command("backtest")(_backtest.command)
app.command("drill")(_drill.command)
app.command()(status)
