"""The pages in `exports/`: the shareable report, and the private ones about people."""

import os
import re
from pathlib import Path, PurePosixPath

from pulsepath.config import Config
from pulsepath.engine.staging import digest
from pulsepath.errors import ConfigError
from pulsepath.lake.damage import refuse_damage
from pulsepath.lake.erasure import salted_hash
from pulsepath.lake.manifest import published
from pulsepath.lake.store import Store
from pulsepath.outputs.files import Export, keep_in_step, write
from pulsepath.outputs.health import problems
from pulsepath.outputs.published import Published, reading
from pulsepath.outputs.records import Record
from pulsepath.sqltext import literal

REPORT, WORKLIST = "exports/report.html", "exports/users/today.html"
REPORT_RECORD, WORKLIST_RECORD, PAGES_RECORD = "the report", "the working page", "people's pages"
_PAGES = "exports/users"
_HASH_LENGTH = 16
_PERSONS_PAGE = rf"{_PAGES}/[0-9a-f]{{{_HASH_LENGTH}}}\.html"
_WHERE_PEOPLE_ARE = ("user_segments", "activity_daily", "goals", "users", "heart_rate", "activity_summaries", "events")


def export_report(lake: Published, record: Record) -> list[str]:
    changed = keep_in_step(lake.store, record, re.escape(REPORT), [_report(lake)])
    return [f"the report: {lake.place(REPORT)}"] if changed else []


def export_worklist(lake: Published, record: Record) -> list[str]:
    def make() -> dict[str, bytes]:
        from pulsepath.report import write_worklist

        return {WORKLIST: write_worklist(lake.store, config=lake.config, problems=_alarms(lake)).encode()}

    export = Export(WORKLIST, digest(lake.manifest.id, _alarms(lake)), make)
    changed = keep_in_step(lake.store, record, re.escape(WORKLIST), [export])
    return [f"today's working page, which is private: {lake.place(WORKLIST)}"] if changed else []


def refresh_worklist(lake: Published, record: Record) -> list[str]:
    """It names people, so once it exists it follows even a run that stops before the report."""
    return export_worklist(lake, record) if record.written or WORKLIST in lake.store.names(_PAGES) else []


def export_peoples_pages(lake: Published, record: Record) -> list[str]:
    """A page that was asked for goes when its person is excluded or erased, and comes back with them."""
    erased = {_page_name(hashed_id) for hashed_id in lake.manifest.erased}
    present = {name for name in lake.store.names(_PAGES) if re.fullmatch(_PERSONS_PAGE, name)}
    record.requested = sorted({*record.requested, *present} - erased)
    exports = [_page(lake, user_id, record) for user_id in _people_with(lake, record.requested)]
    changed = keep_in_step(lake.store, record, _PERSONS_PAGE, exports)
    return [f"{len(changed):,} of people's pages brought up to date"] if changed else []


def save_report(config: Config, store: Store, user_id: str | None = None, output: Path | None = None) -> str:
    """Returns where it went. A person's page stays inside the lake by default, where an erasure reaches it."""
    if user_id == "":
        raise ConfigError("a user id cannot be empty")
    refuse_damage(store, published(store))
    if output:
        with reading(config, store, published(store)) as lake:
            page = _html(lake, user_id)
        mode = 0o600 if user_id else 0o666
        with os.fdopen(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(page)
        return str(output)
    with store.lock("outputs", wait=True), reading(config, store, published(store)) as lake:
        record = Record.load(store, PAGES_RECORD if user_id else REPORT_RECORD)
        export = _page(lake, user_id, record) if user_id else _report(lake)
        write(store, record, export)
        record.requested = sorted({*record.requested, export.key}) if user_id else []
        record.save(store)
    return lake.place(export.key)


def _report(lake: Published) -> Export:
    return Export(REPORT, digest(lake.manifest.id, _alarms(lake)), lambda: {REPORT: _html(lake, None)})


def _page(lake: Published, user_id: str, record: Record) -> Export:
    """It stays as it was asked for through ordinary nights, which would otherwise grow dearer with each page."""
    name = _page_name(salted_hash(lake.manifest.salt, user_id))
    stays = name in record.written and lake.manifest.kind in ("run", "failure", "upkeep")
    return Export(name, record.written[name].stamp if stays else lake.manifest.id, lambda: {name: _html(lake, user_id)})


def _html(lake: Published, user_id: str | None) -> bytes:
    from pulsepath.report import write_report

    return write_report(lake.store, user_id, config=lake.config, problems=_alarms(lake)).encode()


def _alarms(lake: Published) -> list[str]:
    """A page that gets written has put its own last failure behind it."""
    return [found.shareable for found in problems(lake) if not found.what.startswith((REPORT_RECORD, WORKLIST_RECORD))]


def _page_name(hashed_id: str) -> str:
    return f"{_PAGES}/{hashed_id[:_HASH_LENGTH]}.html"


def _people_with(lake: Published, pages: list[str]) -> list[str]:
    """The small tables nearly always have them all."""
    hashed = f"left(sha256({literal(lake.manifest.salt)} || user_id), {_HASH_LENGTH})"
    sought, found = {PurePosixPath(page).stem for page in pages}, []
    for table in _WHERE_PEOPLE_ARE:
        if sought and lake.has(table):
            people = f"SELECT user_id, {hashed} AS page FROM (SELECT DISTINCT user_id FROM {table})"
            rows = lake.rows(f"FROM ({people}) WHERE page IN (SELECT unnest({literal(sorted(sought))}))")
            found += [row["user_id"] for row in rows]
            sought -= {row["page"] for row in rows}
    return found
