"""Checking what a unit has just written."""

from collections.abc import Sequence
from datetime import date

from pydantic import BaseModel

from pulsepath.checks.suite import Rule, query_rules, row_rules
from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING
from pulsepath.lake.views import select_table
from pulsepath.sqltext import identifier, literal
from pulsepath.tables.catalog import Table, Unit
from pulsepath.tables.declaration import Level

_ROWS_AT_ONCE = 12_000_000


class CheckResult(BaseModel, frozen=True):
    table: str
    column: str
    rule: str
    level: Level
    failing_rows: int | None
    """None if the check could not be evaluated, which counts as failing it."""

    @property
    def passed(self) -> bool:
        return self.failing_rows == 0

    @property
    def stops_the_run(self) -> bool:
        return self.level == "fail" and not self.passed

    def __str__(self) -> str:
        column = f", column {self.column}" if self.column else ""
        found = "could not be evaluated" if self.failing_rows is None else f"broken by {self.failing_rows:,} row(s)"
        return f"table {self.table}{column}, rule '{self.rule}': {found}"


def audit(run: Run, unit: Unit) -> list[CheckResult]:
    if unit.reads_sources and not run.edits.since:
        return []
    if not any(run.files(name) for name in run.tables) and not unit.tables[0].of_project:
        return []
    results: list[CheckResult] = []
    for table in unit.tables:
        redone = [*run.edits.since.get(table.name, {}).values(), run.edits.redone_from, *run.days]
        # Our views only arrange rows that were checked as they were written, and some are vast.
        since = BEGINNING if table.refresh == "view" and table.of_project else min([*redone, run.day])
        arguments = (table, run.edits.unchecked, since)
        if table.sharded and run.shards > 1 and run.is_shared_out(at_once := _shards_at_once(run, table)):
            parts = run.map_shard_groups(at_once, _check_table, *arguments)
        else:
            parts = [_check_table(run, *arguments)]
        results += _added_up(parts)
    return results


def _shards_at_once(run: Run, table: Table) -> int:
    """Each validation has a fixed cost, so shards with few new rows are checked together."""
    new_rows = [0] * run.shards
    for file in run.files(table.name):
        new_rows[file.shard] += file.rows * (file.path in run.edits.unchecked)
    return max(1, _ROWS_AT_ONCE // max(*new_rows, 1))


def _check_table(run: Run, table: Table, unchecked: set[str], since: date) -> list[CheckResult]:
    results, rows = [], _new_rows(run, table, unchecked, since)
    if rows and (rules := list(row_rules(table))):
        if table.refresh == "view" and not table.of_project:  # Great Expectations reads its rows twice
            run.db.execute(f"CREATE OR REPLACE TEMP TABLE viewed_rows AS {rows}")
            rows = "FROM viewed_rows"
        columns = ", ".join(["*", *(run.render(rule.sql, since=since) for rule in rules if rule.sql)])
        results += _expect(run, table, f"SELECT {columns} FROM ({rows})", rules)
    for rule in query_rules(table, has_new_rows=bool(rows)):
        breaking = table.with_full_paths(run.render(rule.sql, since=since), run.config)
        is_suspect = not rule.hashes or _any_repeat(run, run.render(rule.hashes, since=since))
        results += _expect(run, table, f"SELECT 1 AS found FROM (\n{breaking}\n) WHERE {literal(is_suspect)}", [rule])
    return results


def _any_repeat(run: Run, query: str) -> bool:
    from pulsepath.ordering import has_repeats  # a run with nothing new does without numpy

    [values] = run.db.execute(query).fetchnumpy().values()
    return has_repeats(values)


def _new_rows(run: Run, table: Table, unchecked: set[str], since: date) -> str:
    if table.refresh == "view":
        recent = f"{identifier(table.dated_by)} >= {literal(since)}" if table.dated_by else "true"
        return f"FROM {identifier(table.name)} WHERE ({recent}) IS NOT FALSE"
    new_files = [file for file in run.files(table.name) if file.path in unchecked]
    return select_table(run.writer.store, run.tables[table.name], new_files) if new_files else ""


def _expect(run: Run, table: Table, query: str, rules: Sequence[Rule]) -> list[CheckResult]:
    from pulsepath.checks.expectations import count_failures

    run.db.execute(f"CREATE OR REPLACE VIEW rows_to_check AS {query}")
    results = []
    for rule, count in zip(rules, count_failures(run.db, "rows_to_check", rules), strict=True):
        if count and rule.parts:
            results += _expect(run, table, query, rule.parts)
        else:
            results.append(
                CheckResult(table=table.name, column=rule.column, rule=rule.text, level=rule.level, failing_rows=count)
            )
    return results


def _added_up(parts: list[list[CheckResult]]) -> list[CheckResult]:
    counts: dict[CheckResult, list[int | None]] = {}
    for result in (result for part in parts for result in part):
        counts.setdefault(result.model_copy(update={"failing_rows": 0}), []).append(result.failing_rows)
    return [
        check.model_copy(update={"failing_rows": None if None in found else sum(filter(None, found))})
        for check, found in counts.items()
    ]
