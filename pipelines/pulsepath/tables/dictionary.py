"""The data dictionary. The same sentences are the comments on DuckDB's views and columns."""

from pulsepath.steps import BUILD_STEPS
from pulsepath.tables.catalog import Catalog, Table
from pulsepath.tables.declaration import Column

_REFRESH = {
    "snapshot": "Rebuilt each night.",
    "history": "Corrected when late data arrives.",
    "daily": "Each run adds its day, and `backfill` a range.",
    "record": "",
    "view": "A view.",
}
_ZONES = {"TIMESTAMP": "UTC"}


def table_comment(table: Table) -> str:
    refresh = "Stays as issued." if table.issued else _REFRESH[table.refresh]
    if table.refresh == "daily":
        refresh += " Earlier days stay as they were." if table.of_project else f" {_REFRESH['history']}"
    empty = f"May be empty: {table.may_be_empty}" if table.may_be_empty else ""
    return _one_line(f"{table.grain} {table.description} {refresh} {empty.removesuffix('.') + '.' if empty else ''}")


def column_comment(column: Column) -> str:
    unit = column.unit or _ZONES.get(column.type, "")
    values = f"One of: {', '.join(column.values)}." if column.values else ""
    return _one_line(f"{column.meaning} {values} {f'[{unit}]' if unit else ''}")


def dictionary(catalog: Catalog) -> str:
    lines = [
        "# Data dictionary",
        "",
        "Generated from the declarations in `sql/` by `make docs`. Timestamps are UTC, a user's days are in their",
        "own time zone, and `segment` is `all` for the whole population. Units are in brackets, and a `?` after a",
        "type marks a column that can be NULL. `pulsepath dictionary` prints this page with your own tables and",
        "metrics. Tables in the schema `internal` are working state, and may change in any release.",
        "The [glossary](glossary.md) spells out terms such as ECDF (empirical cumulative distribution function) and",
        "MET (metabolic equivalent of task).",
    ]
    for step in BUILD_STEPS:
        tables = [table for table in catalog.tables.values() if table.step == step and not table.internal]
        lines += ["", f"## Step `{step}`"] if tables else []
        for table in sorted(tables, key=lambda table: table.name):
            key = f" Key: {', '.join(f'`{name}`' for name in table.key)}." if table.key else ""
            lines += ["", f"### {table.name}", "", table_comment(table) + key, ""]
            lines += ["| Column | Type | Meaning |", "|---|---|---|"]
            for name, column in table.columns.items():
                meaning = column_comment(column).replace("|", "\\|")
                lines.append(f"| `{name}` | {column.type}{'?' * column.nullable} | {meaning} |")
    return "\n".join(lines) + "\n"


def _one_line(text: str) -> str:
    return " ".join(text.split())
