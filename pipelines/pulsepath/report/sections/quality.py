"""The report's data quality section. Sources go by their kind, since their names and paths can hold ids."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import NoData, Reader, Rows
from pulsepath.report.reasons import stale_at
from pulsepath.report.wording import capital, counted, in_words

_OUTAGE_REASONS = {
    "stopped": "Nothing arrived",
    "low": "Far fewer people than usual",
    "mass_silence": "Many regulars fell silent at once",
    "declared": "Declared in the config",
}


def _require(lake: Reader) -> None:
    if not lake.has("runs"):
        raise NoData("No run has been logged.")


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    return Findings({"Checks": _verdict, "Rows": _rows, "Automated accounts": _automated, "Latest run": _last_run})


def troubles(lake: Reader) -> Iterator[str]:
    if any(result != "passed" for result, *_ in _checks(lake)):
        yield from _verdict(lake)
    for *_, newly_read, newly_rejected in _row_totals(lake):
        if newly_rejected:
            yield f"Of {counted(newly_read, 'row')} new in the latest run, {newly_rejected:,} had to be set aside."


def _verdict(lake: Reader) -> Iterator[str]:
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


def _row_totals(lake: Reader) -> Rows:
    """Rows read and set aside: in the files as they now are, and new in the latest night."""
    totals = """
        SELECT sum(now.rows_read), sum(now.rows_rejected), sum(now.rows_read - coalesce(before.rows_read, 0)),
            sum(now.rows_rejected - coalesce(before.rows_rejected, 0))
        FROM source_files AS now LEFT JOIN earlier_files AS before USING (file_id)
        WHERE is_current HAVING sum(now.rows_read) > 0"""
    return lake.rows_of("source_files", totals)


def _rows(lake: Reader) -> Iterator[str]:
    for read, rejected, newly_read, newly_rejected in _row_totals(lake):
        aside = f"{rejected:,} ({rejected / read:.2%})" if rejected else "none"
        yield f"The latest version of each file comes to {counted(read, 'row')}, and {aside} had to be set aside."
        yield f"The latest run read {newly_read:,} of them, and set aside {newly_rejected:,}."


def _automated(lake: Reader) -> Iterator[str]:
    for (accounts,) in lake.rows_of("automated_users", "SELECT count(DISTINCT person) FROM automated_users"):
        yield f"{counted(accounts, 'account')} did more than a person could. The figures leave such accounts out."


def _last_run(lake: Reader) -> Iterator[str]:
    totals = "SELECT sum(seconds), sum(warnings) FROM runs WHERE version = (SELECT max(version) FROM runs)"
    [(seconds, warnings)] = lake.rows(totals)
    said = f"{counted(warnings, 'warning')}, which “pulsepath status” lists" if warnings else "no warnings"
    yield f"Its steps took {seconds:,.1f} s, and gave {said}."


@card(
    "Freshness",
    "Daily feeds are held against the same weekday in recent weeks: “low” and “silent” point to an outage, "
    "“partial” to one of some part, and “unknown” is too little traffic to tell. A rewritten file counts once.",
)
def sources(lake: Reader) -> Table:
    kinds = """
        SELECT kind, max(modified_at)::DATE, count(*), sum(rows_read) FROM source_files WHERE is_current
        GROUP BY kind ORDER BY sum(rows_read) DESC, kind"""
    # A feed that stops leaves the lake's day, and its state on that day, as they were.
    latest = """
        SELECT kind, if(?, 'overdue', arg_max(status, day)), max(day) FILTER (n_rows > 0) FROM feed_health
        GROUP BY kind"""
    is_overdue = (deadline := stale_at(lake)) is not None and datetime.now(UTC) >= deadline
    feeds = {kind: rest for kind, *rest in lake.rows_of("feed_health", latest, is_overdue)}
    return Table(
        {"Source": "text", "Feed": "text", "Data up to": "date", "Newest file": "date", "Files": ",d", "Rows": ",d"},
        [
            (in_words(kind), *feeds.get(kind, [None, None]), *rest)
            for kind, *rest in lake.rows_of("source_files", kinds)
        ],
        "No file has been taken in yet.",
        note="“Overdue”: no newer day has been published for too long." if is_overdue else "",
    )


@card(
    "Rows set aside",
    "Rows in the latest version of each file that could not be used, and so are in no figure. "
    "The table rejected_rows has each one’s file and line.",
)
def rejections(lake: Reader) -> Table:
    reasons = """
        WITH numbered AS (
            SELECT *, row_number() OVER (PARTITION BY file_id ORDER BY line) AS nth FROM rejected_rows)
        SELECT replace(source_files.kind, '_', ' '), replace(reason, '_', ' '), count(*),
            count_if(nth > coalesce(earlier_files.rows_rejected, 0))
        FROM numbered JOIN source_files USING (file_id) LEFT JOIN earlier_files USING (file_id)
        WHERE is_current GROUP BY ALL ORDER BY count(*) DESC, 1, 2"""
    columns = {"Source": "text", "Reason": "text", "Rows": ",d", "New in the latest run": ",d"}
    return Table(columns, lake.rows_of("rejected_rows", reasons), "No row is set aside.")


@card(
    "Daily feeds",
    "People with data on each day, against what recent weeks led one to expect. "
    "A sudden fall is more often a broken export than a change in people.",
)
def feeds(lake: Reader) -> Chart:
    days = "SELECT kind, day, n_users, round(expected_users) FROM feed_health ORDER BY kind <> 'events', kind, day"
    plots = [
        plot([row[1:] for row in rows], {"Arrived": "line", "Expected": "guide"}, capital(in_words(kind)))
        for kind, rows in groupby(lake.rows_of("feed_health", days), itemgetter(0))
    ]
    return Chart(Axis("Day", "date"), Axis("People with data", "count"), plots, "No daily feed has been taken in.")


@card("Outages", "Days on which a feed, or part of one, was down. They count as unknown, and not as silence or rest.")
def outages(lake: Reader) -> Table:
    spells = (
        "SELECT first_day, last_day, kind, attribute, value, reason FROM feed_outages WHERE is_down ORDER BY ALL DESC"
    )
    return Table(
        {"From": "date", "To": "date", "Feed": "text", "Part": "text", "Sign": "prose"},
        [
            (first, last, in_words(kind), _part(attribute, value), _OUTAGE_REASONS.get(reason, in_words(reason)))
            for first, last, kind, attribute, value, reason in lake.rows_of("feed_outages", spells)
        ],
        "No outage has been seen.",
    )


def _part(attribute: str, value: str | None) -> str:
    if attribute == "all":
        return "All"
    return f"{capital(attribute)}: {value}" if value else f"One {attribute}"


@card("Passive events", "Events that happen without the person, such as a reminder delivered. They make no visit.")
def passive(lake: Reader) -> Table:
    totals = "SELECT event, sum(n_events) FROM passive_events GROUP BY event ORDER BY 2 DESC, event"
    return Table(
        {"Event": "text", "Times": ",d"},
        lake.rows_of("passive_events", totals),
        "No event was taken as passive.",
        note=f"An event is named once {SMALLEST_GROUP} people have had it on one day.",
    )


@card(
    "Step times",
    "How long the latest run waited for each step, since steps overlap. "
    "A first run takes in all history, and later ones only what is new.",
)
def step_times(lake: Reader) -> Chart:
    steps = lake.rows("""
        SELECT step || if(status = 'built', '', ' (' || status || ')'), seconds
        FROM runs WHERE version = (SELECT max(version) FROM runs) AND (step, status) <> ('publish', 'unchanged')
        ORDER BY started_at""")
    bars = plot(steps, {"Seconds": "bar"})
    return Chart(Axis("Step", "name"), Axis("Seconds"), [bars], "The latest run took no step.", sideways=True)


@card(
    "Every check",
    "Each table’s checks from the last time that it was written, broken ones first. "
    "A failure stops the run before anything is published; a warning does not.",
    wide=True,
)
def checks(lake: Reader) -> Table:
    columns = {"Result": "text", "Table": "text", "Rule": "text", "Columns": "text", "Bad rows": ",d"}
    return Table(columns, _checks(lake), "No table has been checked yet.")


SECTION = Section(
    "data-quality",
    "Data quality",
    "Whether the figures can be trusted.",
    [summary, sources, rejections, feeds, outages, passive, step_times, checks],
    _require,
)
