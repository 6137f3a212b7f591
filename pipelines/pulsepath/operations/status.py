"""The state of a lake, for a person or a monitor."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

from pydantic import BaseModel
from tabulate import tabulate

from pulsepath.config import Config
from pulsepath.errors import LakeError
from pulsepath.lake.damage import damaged_files, damaged_manifests
from pulsepath.lake.manifest import Manifest, kept_manifests, latest_despite_damage
from pulsepath.lake.reader import UNREADABLE
from pulsepath.lake.store import Store, open_store
from pulsepath.outputs.exports import progress
from pulsepath.outputs.health import problems
from pulsepath.outputs.published import reading

Rows = list[dict[str, Any]]

_DAMAGE_SHOWN = 10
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
        SELECT step, status, round(seconds, 1) AS seconds, rows, warnings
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
    outputs: Rows
    versions: Rows
    row_counts: dict[str, int]

    def as_text(self) -> str:
        when = f", published {self.published_at:%Y-%m-%d %H:%M} UTC" if self.published_at else ""
        lines = [f"{self.lake}: version {self.version}, for {self.day or 'no day yet'}{when}"]
        lines += [f"PROBLEM: {problem}" for problem in self.problems] or ["OK"]
        lines += [f"warning: {warning}" for warning in self.warnings]
        counts = [{"table": name, "rows": rows} for name, rows in self.row_counts.items()]
        sections = {name: getattr(self, name) for name in (*_SECTIONS, "outputs", "versions")} | {"tables": counts}
        for name, rows in sections.items():
            if rows:
                table = tabulate(rows, headers="keys", intfmt=",", missingval="-")
                lines += ["", name.replace("_", " ").capitalize(), table]
        return "\n".join(lines)

    def as_json(self) -> str:
        return self.model_dump_json(indent=2)

    def as_prometheus(self) -> str:
        from prometheus_client import CollectorRegistry, Gauge, generate_latest

        registry = CollectorRegistry()

        def gauge(name: str, meaning: str, values: Mapping[str, float | None], label: str = "") -> None:
            metric = Gauge(f"pulsepath_{name}", meaning, ["lake", label] if label else ["lake"], registry=registry)
            for key, value in values.items():
                if value is not None:
                    metric.labels(*([self.lake, key] if label else [self.lake])).set(value)

        gauge("problems", "Things that need attention; status exits 1 with any.", {"": len(self.problems)})
        gauge("warnings", "Warnings of the last run.", {"": len(self.warnings)})
        gauge("version", "The published version.", {"": self.version})
        gauge("published_timestamp_seconds", "When it was published.", {"": _epoch(self.published_at)})
        gauge("day_timestamp_seconds", "The start, in UTC, of its day.", {"": _epoch(self.day)})
        gauge("table_rows", "Rows of each stored public table.", self.row_counts, "table")
        for name, meaning, rows, label, column in (
            ("step_duration_seconds", "Each step's time in the last run.", self.last_run, "step", "seconds"),
            ("source_rows_read", "Rows read so far.", self.sources, "source", "rows_read"),
            ("source_rows_rejected", "Rows set aside so far.", self.sources, "source", "rows_rejected"),
            ("feed_users", "Users seen on the published day.", self.feeds, "kind", "users"),
            ("feed_expected_users", "Users expected on the published day.", self.feeds, "kind", "expected_users"),
            ("model_age_days", "Days since each model was fitted.", self.models, "model", "age_days"),
            ("output_up_to_date", "1 if it shows the published version.", self.outputs, "output", "up_to_date"),
        ):
            gauge(name, meaning, {row[label]: row[column] for row in rows}, label)
        return generate_latest(registry).decode()


def lake_status(config: Config) -> Status:
    store = open_store(config.lake_location)
    manifest, damage = _despite_damage(store)
    sections: dict[str, Rows] = {name: [] for name in _SECTIONS}
    with reading(config, store, manifest) as lake:
        for name, query in _SECTIONS.items():
            with suppress(*UNREADABLE):  # before the first good night only the log exists
                sections[name] = lake.rows(query)
        found = [*damage, *map(str, problems(lake))]
        outputs = progress(lake)

    kept = kept_manifests(store) if manifest.version else []
    if waiting := [name for name, state in outputs.items() if state == "behind"]:
        found.append(f"not yet brought up to the published version: {', '.join(waiting)}; `pulsepath run` does it")
    return Status(
        lake=store.location,
        version=manifest.version,
        day=manifest.day,
        published_at=manifest.published_at if manifest.version else None,
        problems=found,
        warnings=[f"{step['step']}: {line}" for step in sections["last_run"] for line in step.pop("warnings") or ()],
        outputs=[{"output": name, "up_to_date": state == "current"} for name, state in outputs.items()],
        versions=[one.model_dump(include={"version", "kind", "day"}) for one in kept],
        row_counts={name: t.rows for name, t in sorted(manifest.tables.items()) if not (t.internal or t.view)},
        **sections,
    )


def _despite_damage(store: Store) -> tuple[Manifest, list[str]]:
    try:
        manifest = latest_despite_damage(store)
    except LakeError as error:
        return Manifest(), [str(error)]
    found = [*damaged_manifests(store), *damaged_files(store, manifest, thorough=False)]
    lines = [f"{damage}; see `pulsepath verify`" for damage in found[:_DAMAGE_SHOWN]]
    return manifest, lines + [f"{len(found) - _DAMAGE_SHOWN} more files are damaged"] * (len(found) > _DAMAGE_SHOWN)


def _epoch(moment: date | None) -> float | None:
    if moment is None:
        return None
    return (moment if isinstance(moment, datetime) else datetime.combine(moment, time(), UTC)).timestamp()
