"""The report's engagement section: people's rhythm, who is out of it, and how long a silence means churn."""

from collections.abc import Iterator

from pulsepath.report.blocks import Block, Findings, Reader, Table
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.history import require
from pulsepath.report.segments import (
    SMALLEST_GROUP,
    by_segment,
    plot_each,
    plot_together,
    segment_name,
    segments_left_out,
    table_rows,
)
from pulsepath.report.wording import days, on, people

HISTOGRAM_DAYS = 31
RECENT_DAYS = 30
NO_GAPS = "No one has come back on a second day yet."
GAP_AXIS = Axis("Days between logins", "count")
ECDF_AXIS = Axis("Gaps this long or shorter", "share")
_ECDF = """
    WITH shown AS (
        SELECT min(gap_days) AS longest FROM gap_distribution WHERE segment = 'all' AND share_at_most >= 0.98)
    SELECT segment, gap_days, coalesce(share_at_most, 0) AS share_at_most
    FROM (SELECT DISTINCT segment FROM gap_distribution)
    CROSS JOIN (SELECT unnest(range(1, greatest(longest, 14) + 1)) AS gap_days FROM shown)
    ASOF LEFT JOIN gap_distribution USING (segment, gap_days)"""
"""Each segment's ECDF at every whole day, short of the far tail."""

_DEFINITIONS = {"ecdf_endo": "Own past (endo)", "ecdf_exo": "Segment’s past (exo)", "ecdf_snp": "Segment today (snp)"}


def blocks(lake: Reader) -> Iterator[Block]:
    require(lake, "engagement", "engagement")
    require(lake, "gap_distribution", "engagement")
    yield Findings(
        "In short",
        {"Rhythm": [*_rhythm(lake)], "Overdue": [*_overdue(lake)], "Gone for good": [*_safe_definition(lake)]},
    )
    yield _histogram(lake)
    yield Chart(
        "How unusual is a silence? (ECDF)",
        "The share of all gaps that were over within so many days. Where a curve passes 90%, a silence is longer "
        "than nine in ten.",
        GAP_AXIS,
        ECDF_AXIS,
        plot_together(by_segment(lake, _ECDF), "step"),
        if_empty=NO_GAPS,
    )
    yield _scores(lake)
    yield _rcmm(lake)
    yield _definitions(lake)
    yield _flags(lake)
    yield from _agreement(lake)


def _latest(table: str) -> str:
    return f"(FROM {table} WHERE day = (SELECT max(day) FROM {table}))"


def _rhythm(lake: Reader) -> Iterator[str]:
    [(next_day, most_within)] = lake.rows("""
        SELECT coalesce(max(share_at_most) FILTER (gap_days = 1), 0), min(gap_days) FILTER (share_at_most >= 0.9)
        FROM gap_distribution WHERE segment = 'all'""")
    if most_within:
        yield f"Of return visits, {next_day:.0%} come the next day, and 90% within {days(most_within)}."


def _overdue(lake: Reader) -> Iterator[str]:
    [(day, with_rhythm, overdue)] = lake.rows(f"""
        SELECT max(day), count(ecdf_endo), count_if(flag_endo) FROM {_latest("engagement")}
        WHERE days_since_login < {RECENT_DAYS}""")
    if with_rhythm:
        yield (
            f"Of {people(with_rhythm)} seen in the last {RECENT_DAYS} days who have a rhythm of their own, "
            f"{overdue:,} had been away unusually long on {on(day)}."
        )


def _safe_definition(lake: Reader) -> Iterator[str]:
    rcmm = f"SELECT days, reason FROM {_latest('churn_definitions')} WHERE segment = 'all' AND method = 'rcmm'"
    for silence, reason in lake.rows(rcmm):
        if silence:
            yield f"After {days(silence)} of silence, few come back, so it is safe to call that churn (RCMM)."
        else:
            yield f"No length of silence makes a safe definition of churn by RCMM: {reason}."


def _histogram(lake: Reader) -> Chart:
    bars = f"""
        WITH shares AS (
            SELECT segment, least(gap_days, {HISTOGRAM_DAYS}) AS gap,
                sum(gaps) / sum(sum(gaps)) OVER (PARTITION BY segment) AS share
            FROM gap_distribution GROUP BY segment, gap)
        SELECT segment, gap, coalesce(share, 0)
        FROM (SELECT DISTINCT segment FROM shares) CROSS JOIN range(1, {HISTOGRAM_DAYS + 1}) AS gaps (gap)
        LEFT JOIN shares USING (segment, gap)"""
    labelled = {
        segment: [(f"{gap}+" if gap == HISTOGRAM_DAYS else str(gap), share) for gap, share in rows]
        for segment, rows in by_segment(lake, bars).items()
    }
    return Chart(
        "Days between logins",
        "How long people take to come back; 1 is the next day. Bumps at 7 and 14 are weekly habits.",
        Axis(GAP_AXIS.label, "name"),
        Axis("Share of gaps", "share"),
        plot_each(labelled, {"Share of gaps": "bar"}),
        if_empty=NO_GAPS,
    )


def _scores(lake: Reader) -> Chart:
    tenths = f"""
        WITH scores AS (
            SELECT unnest([segment, 'all']) AS segment, user_id, least(floor(engagement_score * 10), 9) AS tenth
            FROM engagement WHERE days_since_login = 0 AND day > (SELECT max(day) - {RECENT_DAYS} FROM engagement)),
        totals AS (
            SELECT segment, count(*) AS total FROM scores GROUP BY ALL
            HAVING count(DISTINCT user_id) >= {SMALLEST_GROUP})
        SELECT segment, printf('%.1f–%.1f', tenth / 10, (tenth + 1) / 10), coalesce(n, 0) / total
        FROM totals CROSS JOIN range(10) AS tenths (tenth)
        LEFT JOIN (SELECT segment, tenth, count(*) AS n FROM scores GROUP BY ALL) USING (segment, tenth)"""
    return Chart(
        "Engagement scores",
        f"The scores of people who logged in, on the days scored among the last {RECENT_DAYS}. "
        "1 is a best day on every count, and 0 has nothing on at least one, such as no time spent.",
        Axis("Engagement score", "name"),
        Axis("Share of login days", "share"),
        plot_together(by_segment(lake, tenths), "dots"),
        if_empty=f"Fewer than {SMALLEST_GROUP} people logged in on the days scored. “pulsepath backfill” scores more.",
    )


def _rcmm(lake: Reader) -> Chart:
    missed = [name for name in lake.manifest.tables["rcmm_curves"].types if name.startswith("missed_")]
    labels = ["Came back", *(f"Missed: {name.removeprefix('missed_').replace('_', ' ')}" for name in missed)]
    chosen: dict[str, float] = dict(
        lake.rows(f"SELECT segment, days FROM {_latest('churn_definitions')} WHERE method = 'rcmm'")
    )
    curves = by_segment(lake, f"SELECT segment, k, returning_share, {', '.join(missed)} FROM {_latest('rcmm_curves')}")
    return Chart(
        "What a churn definition gets wrong (RCMM)",
        "Had this many silent days meant churn: the share of churners who came back, and of all activity that came "
        "from them afterwards. The mark is the first length at which all are low enough.",
        Axis("Silent days", "count"),
        Axis("Share", "share"),
        [
            plot(
                rows[: 2 * int(chosen[segment]) + 30 if chosen.get(segment) else 365],  # the far tail is flat
                dict.fromkeys(labels, "line"),
                segment_name(segment),
                mark=(chosen[segment], days(chosen[segment])) if chosen.get(segment) else None,
            )
            for segment, rows in curves.items()
        ],
        if_empty="No one has had a silent day yet.",
    )


def _definitions(lake: Reader) -> Table:
    methods = _DEFINITIONS | {"rcmm": "RCMM"}
    lengths = ", ".join(f"any_value(days) FILTER (method = '{method}')" for method in methods)
    return Table(
        "Silent days that mean churn, four ways",
        "The first three are where a silence becomes unusual against each reference. "
        "RCMM is where people rarely return. A dash: the method gives none." + segments_left_out(lake),
        {"Segment": ""} | dict.fromkeys(methods.values(), ",.0f"),
        table_rows(by_segment(lake, f"SELECT segment, {lengths} FROM {_latest('churn_definitions')} GROUP BY ALL")),
    )


def _flags(lake: Reader) -> Table:
    flagged = f"""
        SELECT segment, count(*), avg(flag_endo::INTEGER), avg(flag_exo::INTEGER), avg(flag_snp::INTEGER)
        FROM (SELECT * REPLACE (unnest([segment, 'all']) AS segment) FROM {_latest("engagement")})
        GROUP BY ALL HAVING count(*) >= {SMALLEST_GROUP}"""
    return Table(
        "Away unusually long",
        "Of the people seen in recent months, the share whose present silence is unusual against each reference. "
        "It includes those who have left for good.",
        {"Segment": "", "People": ",d"} | dict.fromkeys(_DEFINITIONS.values(), ".0%"),
        table_rows(by_segment(lake, flagged)),
        if_empty=f"Fewer than {SMALLEST_GROUP} people were seen in recent months.",
    )


def _agreement(lake: Reader) -> Iterator[Table]:
    cells = f"""
        SELECT method, churned_flagged, retained_flagged, churned_unflagged, retained_unflagged
        FROM {_latest("churn_confusion")} WHERE segment = 'all'
            AND churned_flagged + churned_unflagged > 0 -- none, if RCMM's k is beyond the last day scored
        ORDER BY method"""
    if rows := lake.rows_of("churn_confusion", cells):
        yield Table(
            "Do the flags agree with RCMM?",
            "People flagged but not yet churned are the early warnings. Churned but not flagged are the ones missed.",
            {"Flag": ""}
            | dict.fromkeys(
                ["Flagged and churned", "Flagged, not yet churned", "Churned, not flagged", "Neither"], ",d"
            ),
            [(_DEFINITIONS[method], *counts) for method, *counts in rows],
            wide=True,
        )
