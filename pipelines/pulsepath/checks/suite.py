"""A table's Great Expectations suite, from its declaration."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pulsepath.sqltext import identifier
from pulsepath.tables.catalog import Table
from pulsepath.tables.declaration import Check, Column, Level


@dataclass(frozen=True)
class Rule:
    column: str
    text: str
    level: Level
    expectation: str
    arguments: dict[str, object]
    sql: str = ""
    """For a row rule, the condition behind its column; for a query rule, the rows that break it."""
    parts: tuple[Rule, ...] = ()
    """The rules that this one bundles. Each costs milliseconds, so they are run only to explain a failure."""
    hashes: str = ""
    """A query for numbers of which two are equal if the rule is broken. Sorting them is far cheaper than `sql`."""


def row_rules(table: Table) -> Iterator[Rule]:
    """Rules about each new row. They are all answered by one scan."""
    if required := [name for name, column in table.columns.items() if not column.nullable]:
        complete = " AND ".join(f"{identifier(name)} IS NOT NULL" for name in required)
        each = [
            Rule(n, "is never NULL", "fail", "expect_column_values_to_not_be_null", {"column": n}) for n in required
        ]
        together = Check(rule="is never NULL", column=", ".join(required), holds=complete)
        yield replace(_condition_rule(together, "_complete"), parts=tuple(each))
    for name, column in table.columns.items():
        yield from _column_rules(name, column)
    for number, check in enumerate(table.checks):
        if check.holds:
            yield _condition_rule(check, f"_holds_{number}")


def query_rules(table: Table, *, has_new_rows: bool) -> Iterator[Rule]:
    """Rules across rows or tables. Each is a query that must find nothing."""
    no_rows = "expect_table_row_count_to_equal"
    if table.key and has_new_rows:
        key = ", ".join(map(identifier, table.key))
        # Older days cannot clash with new rows where the day is in the key, or a history rebuilds them whole.
        recent = table.dated_by and (table.dated_by in table.key or table.refresh == "history")
        scope = f"{identifier(table.day_column)} >= {{{{ since }}}}" if recent else "true"
        rows = f"FROM {identifier(table.name)} WHERE {scope}"
        repeats, hashes = f"SELECT {key} {rows} GROUP BY ALL HAVING count(*) > 1", f"SELECT hash({key}) {rows}"
        yield Rule(", ".join(table.key), "is unique", "fail", no_rows, {"value": 0}, repeats, hashes=hashes)
    for check in table.checks:
        if check.query:
            yield Rule(check.column, check.rule, check.level, no_rows, {"value": 0}, check.query)


def _condition_rule(check: Check, alias: str) -> Rule:
    arguments: dict[str, object] = {"column": alias, "value_set": [1]}
    condition = f"CAST(CAST(({check.holds}) AS BOOLEAN) AS INTEGER) AS {alias}"
    return Rule(check.column, check.rule, check.level, "expect_column_values_to_be_in_set", arguments, condition)


def _column_rules(name: str, column: Column) -> Iterator[Rule]:
    if column.values:
        arguments: dict[str, object] = {"column": name, "value_set": column.values}
        yield Rule(
            name, f"is one of {', '.join(column.values)}", "fail", "expect_column_values_to_be_in_set", arguments
        )

    low, high = column.min, column.max
    limits = [f"{words} {limit:g}" for words, limit in (("at least", low), ("at most", high)) if limit is not None]
    if column.type.upper() in ("DOUBLE", "FLOAT") and len(limits) < 2:
        # DuckDB ranks NaN above every number, so a finite range also rules out NaN.
        largest = sys.float_info.max
        low, high, limits = -largest if low is None else low, largest if high is None else high, ["finite", *limits]
    if limits:
        arguments = {"column": name, "min_value": low, "max_value": high}
        yield Rule(name, f"is {' and '.join(limits)}", "fail", "expect_column_values_to_be_between", arguments)
