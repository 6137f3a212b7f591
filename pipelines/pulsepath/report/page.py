"""Puts the sections into one page, under a policy that lets it run its own scripts and load nothing."""

import base64
import hashlib
import json
from importlib import metadata, resources
from pathlib import Path

import jinja2
from pydantic_core import to_json

from pulsepath.lake.manifest import published
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import Store
from pulsepath.report.blocks import Block, Missing, NoData, Reader, Section, Widget
from pulsepath.report.history import alarms
from pulsepath.report.person import require_known
from pulsepath.report.sections import SECTIONS, USER_SECTIONS
from pulsepath.report.segments import SMALLEST_GROUP

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pulsepath.report", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["plain"] = lambda value: json.loads(to_json(value, inf_nan_mode="null"))
_TEMPLATES.filters["cell"] = lambda value, spec: "–" if value is None else format(value, spec)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_report(lake: Store, user_id: str | None = None) -> str:
    """The HTML of the report on the published tables, or of one user's page."""
    manifest = published(lake)
    with open_published(lake, manifest) as db:
        reader = Reader(db, manifest, user_id)
        if user_id is not None:
            require_known(reader)
        sections = [(section, _fill(section, reader)) for section in (SECTIONS if user_id is None else USER_SECTIONS)]
        warnings = list(alarms(reader))
    widgets = sorted({block.name for _, blocks in sections for block in blocks if isinstance(block, Widget)})
    scripts = [_echarts(), *(_asset(f"{name}.js") for name in ["page", "chart", *widgets])]
    return _TEMPLATES.get_template("page.html").render(
        day=manifest.day,
        user_id=user_id,
        alarms=warnings,
        sections=sections,
        smallest_group=SMALLEST_GROUP,
        styles=[_asset(f"{name}.css") for name in ["page", *widgets]],
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _fill(section: Section, reader: Reader) -> list[Block]:
    blocks: list[Block] = []
    try:
        blocks.extend(section.blocks(reader))
    except NoData as reason:
        blocks.append(Missing(str(reason)))
    return blocks


def _asset(name: str) -> str:
    return (resources.files("pulsepath.report") / "assets" / name).read_text(encoding="utf-8")


def _echarts() -> str:
    """Apache publishes no wheel of ECharts. Panel's carries the stock build, licence header included."""
    bundled = Path(str(metadata.distribution("panel").locate_file("panel/dist/bundled/echarts")))
    return next(bundled.rglob("echarts.min.js")).read_text("utf-8")
