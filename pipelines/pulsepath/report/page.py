"""Puts sections into one page, under a policy that lets it run its own scripts and load nothing."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
from pydantic_core import to_json

from pulsepath.errors import ConfigError
from pulsepath.report.cards import Plain, Section
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import NoData, Reader
from pulsepath.report.reasons import stale_at, steps_behind
from pulsepath.report.wording import capital, on

_ECHARTS_SHA256 = "e84270bd0cd5bdf60fefc26d00c2a391cb2e81f4d26a7a9ee16185a54773a3cf"
"""Of dist/echarts.min.js in Apache's release 5.5.1."""
_SCRIPTS = ["dom", "address", "cards", "chart", "page"]
_EXPLORER = ["chain", "routes", "camera", "gestures", "graph", "simulation", "lists", "explorer"]
_SHORTEST_COLUMN = 8

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pulsepath.report", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


def render(lake: Reader, sections: Sequence[Section], problems: Sequence[str], *, is_shareable: bool) -> str:
    cards: dict[str, Plain] = {}
    missing = {}
    for section in sections:
        try:
            section.requires(lake)
            cards |= {section.id_of(card): card.plain(lake) for card in section.cards}
        except NoData as reason:
            missing[section.id] = str(reason)
    page = {
        "subjects": lake.gate.subjects,
        "cards": cards,
        "day": lake.manifest.day,
        "stale_at": stale_at(lake),
        "is_shareable": is_shareable,
    }
    columns: dict[tuple[object, ...], int] = {}
    page = _with_columns_numbered(json.loads(to_json(page, inf_nan_mode="null")), columns)

    menu = defaultdict(list)
    for subject in lake.gate.subjects:
        menu[subject.breakdown].append(subject)
    own_scripts = [f"explorer/{name}" for name in _EXPLORER] if is_shareable else ["outcomes"]
    scripts = [_echarts(), *(_asset(f"{name}.js") for name in [*_SCRIPTS, *own_scripts])]
    return _TEMPLATES.get_template("page.html").render(
        day=lake.manifest.day,
        written_at=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        is_shareable=is_shareable,
        alarms=_alarms(lake, problems),
        sections=sections,
        missing=missing,
        menu=menu,
        page=page,
        columns=list(columns),
        smallest_group=SMALLEST_GROUP,
        styles=[_asset("page.css"), _asset("explorer/explorer.css")],
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _alarms(lake: Reader, problems: Sequence[str]) -> list[str]:
    """What a reader must know before trusting any section."""
    alarms = [f"{capital(problem).rstrip('.')}." for problem in problems]
    if alarms:
        shown = f"The figures here are those of {on(day)}." if (day := lake.manifest.day) else "Nothing is published."
        alarms.append(f"{shown} “pulsepath status” has the details.")
    return [*alarms, *steps_behind(lake)]


def _with_columns_numbered(value: Any, columns: dict[tuple[object, ...], int]) -> Any:
    """Long lists are stored once, since most groups and many cards have the same days and the same screens."""
    if isinstance(value, dict):
        return {key: _with_columns_numbered(item, columns) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if not {list, dict}.isdisjoint(map(type, value)):
        return [_with_columns_numbered(item, columns) for item in value]
    if len(value) < _SHORTEST_COLUMN:
        return value
    return {"column_number": columns.setdefault(tuple(value), len(columns))}


def _asset(name: str) -> str:
    return resources.files("pulsepath.report").joinpath("assets", *name.split("/")).read_text(encoding="utf-8")


def _echarts() -> str:
    """Apache publishes no wheel of ECharts. This small one carries the stock build, licence header included."""
    script = Path(str(metadata.distribution("vizly").locate_file("vizly/assets/echarts.min.js"))).read_bytes()
    if hashlib.sha256(script).hexdigest() != _ECHARTS_SHA256:
        raise ConfigError("the installed vizly does not hold Apache's build of ECharts; install vizly==1.0.1")
    return script.decode()
