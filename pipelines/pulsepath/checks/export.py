"""The suites as files that Great Expectations can load."""

import json

from pulsepath.checks.suite import Rule, query_rules, row_rules
from pulsepath.tables.catalog import Catalog


def suite_files(catalog: Catalog) -> dict[str, bytes]:
    """A suite for each table, by its file's name."""
    files = {}
    for name, table in catalog.tables.items():
        rows = [_expectation(part) for rule in row_rules(table) for part in rule.parts or [rule]]
        queries = [_expectation(rule) for rule in query_rules(table, has_new_rows=True)]
        suite = {"name": name, "notes": table.grain, "expectations": rows + queries}
        files[f"{name}.json"] = json.dumps(suite, indent=2).encode()
    return files


def _expectation(rule: Rule) -> dict[str, object]:
    """Where there is `sql`, it makes the column or the rows that the expectation is about."""
    return {
        "type": rule.expectation,
        "kwargs": rule.arguments,
        "description": f"{rule.column} {rule.text}".strip(),
        "severity": "critical" if rule.level == "fail" else "warning",
        "meta": {"sql": rule.sql} if rule.sql else {},
    }
