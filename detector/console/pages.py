"""Renders the templates. Every value is escaped, and no page has a script."""

import math
import re
from functools import cache
from importlib import resources

import jinja2
import msgspec

from detector.console import charts, graph
from detector.console.database import SEVERITIES
from detector.console.listing import case_path
from detector.console.posts import KEPT_CHARS
from detector.safetext import counted

_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


@cache
def stylesheet() -> str:
    return resources.files(__package__).joinpath("templates/console.css").read_text(encoding="utf-8")


def _time(ms: int | None) -> str:
    return "undated" if ms is None else charts.moment(ms).strftime("%d %b %Y, %H:%M UTC").lstrip("0")


def _clip_middle(name: str, width: int) -> str:
    """Related names tend to differ at their ends."""
    return name if len(name) <= width else f"{name[: width - 6]}…{name[-5:]}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "time": _time,
        "duration": charts.duration,
        "counted": counted,
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "score": "{:.2f}".format,
        "words": lambda name: name.replace("_", " ").capitalize(),
        "clip": lambda text, width: text if len(text) <= width else text[: width - 1] + "…",
        "clip_middle": _clip_middle,
        "log": math.log1p,
        "decoded": msgspec.json.decode,
    }
    environment.tests["web_address"] = lambda url: bool(url and _WEB_ADDRESS.fullmatch(url))
    environment.globals |= {
        "case_path": case_path,
        "SEVERITIES": SEVERITIES,
        "KEPT_CHARS": KEPT_CHARS,
        "GRAPH_WIDTH": graph.WIDTH,
    }
    return environment
