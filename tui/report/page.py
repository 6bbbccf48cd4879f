"""A report as one HTML file that needs nothing else."""

import json
from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from simulator.analysis.exhibits import Report, Table
from simulator.text import printable
from tui.report import wording


def render_page(report: Report, pictures: Mapping[str, bytes]) -> str:
    """`pictures` holds each chart as SVG, by its key."""
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,  # not a macro's Markup
    )
    environment.filters["setting"] = _setting
    environment.tests["table"] = lambda exhibit: isinstance(exhibit, Table)
    template = environment.from_string(files("tui.report").joinpath("page.html").read_text("utf-8"))
    encoded = {key: b64encode(picture).decode() for key, picture in pictures.items()}
    return template.render(report=report, run=report.run, pictures=encoded, wording=wording)


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
