"""Runs each path of the daemon and the console once, so that numba caches every kernel that they use."""

from detector.console.report import Report
from detector.engine import Engine
from detector.warm_up import every_path, warm_up

warm_up()
engine = Engine()
with Report("kernels") as report:
    for batch in every_path():
        report.add(batch, engine.process(batch))
    report.add(None, engine.finish())
    report.html()
