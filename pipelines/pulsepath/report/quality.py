"""The report's data quality section. Sources go by their kind, since their names and paths can hold ids."""

from collections.abc import Iterator

from pulsepath.report.blocks import Block, Findings, NoData, Reader, Table
from pulsepath.report.charts import Axis, Chart, Rows, plot

FEED_DAYS = 90


def blocks(lake: Reader) -> Iterator[Block]:
    if not lake.has("runs"):
        raise NoData("No run has been logged.")
    yield Findings(
        "In short", {"Checks": [*verdict(lake)], "Rows": [*_set_aside(lake)], "Latest run": [_last_run(lake)]}
    )
    yield _sources(lake)
    yield _rejections(lake)
    yield _feeds(lake)
    yield _step_times(lake)
    yield Table(
        "Every check",
        "Each table’s checks from the last time that it was written, broken ones first. "
        "A failure stops the run before anything is published; a warning does not.",
        {"Result": "", "Table": "", "Rule": "", "Columns": "", "Bad rows": ",d"},
        _checks(lake),
        wide=True,
        if_empty="No table has been checked yet.",
    )


def verdict(lake: Reader) -> Iterator[str]:
    if checks := _checks(lake):
        broken = [f"{table}: {rule}" for result, table, rule, *_ in checks if result != "passed"]
        if broken:
            yield f"{len(broken):,} of {len(checks):,} data checks did not pass, such as “{broken[0]}”."
        else:
            yield f"All {len(checks):,} data checks passed."


def _checks(lake: Reader) -> Rows:
    latest = """
        SELECT CASE WHEN passed THEN 'passed' WHEN level = 'warn' THEN 'WARNING' ELSE 'FAILED' END,
            table_name, rule, column_name, failing_rows
        FROM check_results
        SEMI JOIN (SELECT table_name, max(version) AS version FROM check_results GROUP BY ALL)
            USING (table_name, version)
        WHERE list_contains(?, table_name) OR version = (SELECT max(version) FROM runs)
        ORDER BY passed, level, table_name, column_name, rule"""
    return lake.rows_of("check_results", latest, list(lake.manifest.tables))


def _set_aside(lake: Reader) -> Iterator[str]:
    totals = "SELECT sum(rows_read), sum(rows_rejected) FROM source_files HAVING sum(rows_read) > 0"
    for read, rejected in lake.rows_of("source_files", totals):
        aside = f"{rejected:,} ({rejected / read:.2%})" if rejected else "none"
        yield f"Of {read:,} rows read so far, {aside} had to be set aside."


def _last_run(lake: Reader) -> str:
    [(seconds, warnings)] = lake.rows(
        "SELECT sum(seconds), sum(len(warnings)) FROM runs WHERE version = (SELECT max(version) FROM runs)"
    )
    said = f"{warnings:,} warning(s), which “pulsepath status” lists" if warnings else "no warnings"
    return f"Its steps took {seconds:,.1f} s, and gave {said}."


def _sources(lake: Reader) -> Table:
    kinds = """
        SELECT replace(kind, '_', ' '), status, last_day, newest_file, files, rows
        FROM (
            SELECT kind, count(*) AS files, sum(rows_read) AS rows, max(modified_at)::DATE AS newest_file
            FROM source_files GROUP BY kind)
        LEFT JOIN (
            SELECT kind, max(day) FILTER (n_rows > 0) AS last_day, arg_max(status, day) AS status
            FROM feed_health GROUP BY kind) USING (kind)
        ORDER BY rows DESC, kind"""
    return Table(
        "Freshness",
        "Daily feeds are held against the same weekday in recent weeks: “low” and “silent” point to an outage, "
        "and “unknown” is too little traffic to tell.",
        {"Source": "", "Feed": "", "Data up to": "", "Newest file": "", "Files": ",d", "Rows": ",d"},
        lake.rows_of("source_files", kinds),
        if_empty="No file has been taken in yet.",
    )


def _rejections(lake: Reader) -> Table:
    reasons = """
        SELECT replace(kind, '_', ' '), reason, count(*) FROM rejected_rows JOIN source_files USING (file_id)
        GROUP BY ALL ORDER BY count(*) DESC, 1, 2"""
    return Table(
        "Rows set aside",
        "Rows that could not be used, and so are in no figure. The table rejected_rows has each one’s file and line.",
        {"Source": "", "Reason": "", "Rows": ",d"},
        lake.rows_of("rejected_rows", reasons),
        if_empty="No row has been set aside.",
    )


def _feeds(lake: Reader) -> Chart:
    recent = f"""
        SELECT day, n_users, expected_users FROM feed_health
        WHERE kind = ? AND day > (SELECT max(day) - {FEED_DAYS} FROM feed_health) ORDER BY day"""
    return Chart(
        "Daily feeds",
        "People with data on each day, against what recent weeks led one to expect. "
        "A sudden fall is more often a broken export than a change in people.",
        Axis("Day", "date"),
        Axis("People with data", "count"),
        [
            plot(
                lake.rows_of("feed_health", recent, kind),
                {"Arrived": "line", "Expected": "guide"},
                kind.replace("_", " ").capitalize(),
            )
            for kind in ("events", "heart_rate", "activity")
        ],
        if_empty="No events, heart rate or activity have been taken in.",
    )


def _step_times(lake: Reader) -> Chart:
    steps = lake.rows("""
        SELECT step || if(status = 'built', '', ' (' || status || ')'), seconds - check_seconds, check_seconds
        FROM runs WHERE version = (SELECT max(version) FROM runs) AND (step, status) <> ('publish', 'unchanged')
        ORDER BY started_at""")
    return Chart(
        "Step times",
        "Where the latest run’s time went. A first run takes in all history, and later ones only what is new.",
        Axis("Step", "name"),
        Axis("Seconds"),
        [plot(steps, {"Building": "stack", "Checking": "stack"})],
        sideways=True,
    )
