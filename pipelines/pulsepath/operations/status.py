"""The state of a lake, for a person or a monitor."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any

import duckdb
from pydantic import BaseModel
from tabulate import tabulate

from pulsepath.alerts import failed_deliveries
from pulsepath.config import Config
from pulsepath.engine.draft import today
from pulsepath.lake.manifest import Manifest, kept_manifests, latest
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import open_store

Rows = list[dict[str, Any]]

_SECTIONS = {
    "sources": """
        SELECT source, count(*) AS files, sum(rows_read) AS rows_read, sum(rows_rejected) AS rows_rejected,
            date_trunc('second', max(modified_at)) AS newest_file
        FROM source_files GROUP BY source ORDER BY source""",
    "feeds": """
        SELECT kind, max(day) FILTER (n_rows > 0) AS last_day_with_data, arg_max(status, day) AS status,
            arg_max(n_users, day) AS users, arg_max_null(expected_users, day) AS expected_users
        FROM feed_health GROUP BY kind ORDER BY kind""",
    "last_run": """
        SELECT step, status, round(seconds, 1) AS seconds, rows, warnings, error
        FROM runs WHERE version = (SELECT max(version) FROM runs) ORDER BY started_at""",
    "models": """
        SELECT model, fitted_for, (SELECT max(day) FROM runs WHERE published) - fitted_for AS age_days
        FROM (
            SELECT 'churn' AS model, max(trained_on) AS fitted_for FROM internal.churn_model_store
            UNION ALL SELECT 'goals', max(week_start) - 1 FROM internal.goal_model
        )
        WHERE fitted_for IS NOT NULL ORDER BY model""",
}


class Status(BaseModel):
    lake: str
    version: int
    day: date | None
    published_at: datetime | None
    problems: list[str]
    """What needs attention now. With any, the command exits 1."""
    warnings: list[str]
    sources: Rows
    feeds: Rows
    last_run: Rows
    models: Rows
    versions: Rows
    row_counts: dict[str, int]

    def as_text(self) -> str:
        when = f", published {self.published_at:%Y-%m-%d %H:%M} UTC" if self.published_at else ""
        lines = [f"{self.lake}: version {self.version}, for {self.day or 'no day yet'}{when}"]
        lines += [f"PROBLEM: {problem}" for problem in self.problems] or ["OK"]
        lines += [f"warning: {warning}" for warning in self.warnings]
        counts = [{"table": name, "rows": rows} for name, rows in self.row_counts.items()]
        sections = {name: getattr(self, name) for name in (*_SECTIONS, "versions")} | {"tables": counts}
        for name, rows in sections.items():
            if rows:
                table = tabulate(rows, headers="keys", intfmt=",", missingval="-")
                lines += ["", name.replace("_", " ").capitalize(), table]
        return "\n".join(lines)


def lake_status(config: Config) -> Status:
    store = open_store(config.lake_location)
    manifest = latest(store)
    sections: dict[str, Rows] = {name: [] for name in _SECTIONS}
    with open_published(store, manifest) as db:
        for name, query in _SECTIONS.items():
            with suppress(duckdb.CatalogException):  # before the first good night, only the log exists
                result = db.execute(query)
                columns = [column for column, *_ in result.description]
                sections[name] = [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    warnings = [f"{step['step']}: {line}" for step in sections["last_run"] for line in step.pop("warnings")]
    problems = [f"the last run failed: {error}" for step in sections["last_run"] if (error := step.pop("error"))]
    problems += _staleness(config, manifest, sections["feeds"])
    problems += failed_deliveries(store)
    return Status(
        lake=store.location,
        version=manifest.version,
        day=manifest.day,
        published_at=manifest.published_at if manifest.version else None,
        problems=problems,
        warnings=warnings,
        versions=[kept.model_dump(include={"version", "kind", "day"}) for kept in kept_manifests(store)],
        row_counts={name: t.rows for name, t in sorted(manifest.tables.items()) if not (t.internal or t.view)},
        **sections,
    )


def _staleness(config: Config, manifest: Manifest, feeds: Rows) -> list[str]:
    if manifest.day is None:
        return ["no night is published yet"]
    lag = (today(config) - manifest.day).days
    problems = [f"the published day is {lag} days ago"] if lag > config.feed.max_lag_days else []
    return problems + [f"the {f['kind']} feed is {f['status']}" for f in feeds if f["status"] in ("low", "silent")]
