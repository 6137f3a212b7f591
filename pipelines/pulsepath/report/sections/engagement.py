"""The report's engagement section: people's rhythm, who is out of it, and how long a silence means churn."""

from collections.abc import Iterator

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import Reader
from pulsepath.report.reasons import require
from pulsepath.report.sections.churn import definition_in_use
from pulsepath.report.wording import days, in_words, on, people

HISTOGRAM_DAYS = 31
RECENT_DAYS = 30
NO_GAPS = "No one has come back on a second day yet."
GAP_AXIS = Axis("Days between logins", "count")
ECDF_AXIS = Axis("Gaps this long or shorter", "share")
_DEFINITIONS = {"ecdf_endo": "Own past (endo)", "ecdf_exo": "Segment’s past (exo)", "ecdf_snp": "Segment today (snp)"}


def _latest(table: str) -> str:
    return f"(FROM {table} WHERE day = (SELECT max(day) FROM {table}))"


def _require(lake: Reader) -> None:
    require(lake, "engagement", "engagement")
    require(lake, "gap_distribution", "engagement")


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    return Findings(
        {"Rhythm": _rhythm, "Overdue": _overdue, "Churn, in use": definition_in_use, "Churn, by RCMM": _by_rcmm}
    )


def _rhythm(lake: Reader) -> Iterator[str]:
    rhythm = """
        SELECT subject, coalesce(max(share_at_most) FILTER (gap_days = 1), 0),
            min(gap_days) FILTER (share_at_most >= 0.9)
        FROM gap_distribution GROUP BY subject"""
    for next_day, most_within in lake.own(rhythm):
        yield f"Of return visits, {next_day:.0%} come the next day, and 90% within {days(most_within)}."


def _overdue(lake: Reader) -> Iterator[str]:
    overdue = f"""
        SELECT subject, max(day), count(ecdf_endo), count_if(flag_endo)
        FROM {_latest("engagement")} JOIN members USING (person)
        WHERE days_since_login < {RECENT_DAYS} GROUP BY subject HAVING count(ecdf_endo) > 0"""
    for day, with_rhythm, away in lake.own(overdue):
        yield (
            f"Of {people(with_rhythm)} seen in the last {RECENT_DAYS} days who have a rhythm of their own, "
            f"{away:,} had been away unusually long on {on(day)}."
        )


def _by_rcmm(lake: Reader) -> Iterator[str]:
    chosen = f"""
        SELECT subject, days, returning_share
        FROM (SELECT subject, days, days AS k FROM {_latest("churn_definitions")} WHERE method = 'rcmm')
        LEFT JOIN {_latest("rcmm_curves")} USING (subject, k)"""
    for silence, returning in lake.own(chosen):
        if silence and returning is not None:
            yield (
                f"The shortest silence within the limits set on returning churners and missed metrics (RCMM) is "
                f"{days(silence)}. Of people who were silent that long, {returning:.0%} still came back."
            )
        else:
            yield "No length of silence is yet within the limits set on returning churners and missed metrics (RCMM)."


@card(
    "Days between logins", "How long people take to come back; 1 is the next day. Bumps at 7 and 14 are weekly habits."
)
def gaps(lake: Reader) -> Chart:
    bars = f"""
        WITH shares AS (
            SELECT subject, least(gap_days, {HISTOGRAM_DAYS}) AS gap,
                sum(gaps) / sum(sum(gaps)) OVER (PARTITION BY subject) AS share
            FROM gap_distribution GROUP BY subject, gap)
        SELECT subject, gap || if(gap = {HISTOGRAM_DAYS}, '+', ''), coalesce(share, 0)
        FROM (SELECT DISTINCT subject FROM shares) CROSS JOIN range(1, {HISTOGRAM_DAYS + 1}) AS gaps (gap)
        LEFT JOIN shares USING (subject, gap) ORDER BY gap"""
    shares = plot(lake.own(bars), {"Share of gaps": "bar"})
    return Chart(Axis(GAP_AXIS.label, "name"), Axis("Share of gaps", "share"), [shares], NO_GAPS)


@card(
    "How unusual is a silence?",
    "The share of all gaps that were over within so many days: their empirical cumulative distribution (ECDF). "
    "Where a curve passes 90%, a silence is longer than nine in ten.",
)
def ecdf(lake: Reader) -> Chart:
    short_of_the_tail = """
        WITH shown AS (
            SELECT min(gap_days) AS longest FROM gap_distribution WHERE subject = 'all' AND share_at_most >= 0.98)
        SELECT subject, gap_days, coalesce(share_at_most, 0)
        FROM (SELECT DISTINCT subject FROM gap_distribution)
        CROSS JOIN (SELECT unnest(range(1, greatest(longest, 14) + 1)) AS gap_days FROM shown)
        ASOF LEFT JOIN gap_distribution USING (subject, gap_days) ORDER BY gap_days"""
    return Chart(GAP_AXIS, ECDF_AXIS, [plot(lake.own(short_of_the_tail), {"ECDF": "step"})], NO_GAPS, compares=True)


@card(
    "Engagement scores",
    f"The scores of people who logged in, on the days scored among the last {RECENT_DAYS}. "
    "1 is a best day on every count, and 0 has nothing on at least one, such as no time spent.",
)
def scores(lake: Reader) -> Chart:
    tenths = f"""
        WITH scores AS MATERIALIZED (
            SELECT subject, person, least(floor(engagement_score * 10), 9) AS tenth
            FROM engagement JOIN members USING (person)
            WHERE days_since_login = 0 AND day > (SELECT max(day) - {RECENT_DAYS} FROM engagement)),
        totals AS (
            SELECT subject, count(*) AS total FROM scores GROUP BY ALL
            HAVING count(DISTINCT person) >= {SMALLEST_GROUP})
        SELECT subject, printf('%.1f–%.1f', tenth / 10, (tenth + 1) / 10), coalesce(n, 0) / total
        FROM totals CROSS JOIN range(10) AS tenths (tenth)
        LEFT JOIN (SELECT subject, tenth, count(*) AS n FROM scores GROUP BY ALL) USING (subject, tenth)
        ORDER BY tenth"""
    return Chart(
        Axis("Engagement score", "name"),
        Axis("Share of login days", "share"),
        [plot(lake.own(tenths), {"Scores": "dots"})],
        f"Fewer than {SMALLEST_GROUP} people logged in on the days scored. “pulsepath backfill” scores more.",
        compares=True,
    )


@card(
    "What a churn definition gets wrong (RCMM)",
    "Had this many silent days meant churn: the share of churners who came back, and of all activity that came "
    "from them afterwards. The mark is the first length at which all are low enough.",
)
def rcmm(lake: Reader) -> Chart:
    missed = [name for name in lake.manifest.tables["rcmm_curves"].types if name.startswith("missed_")]
    labels = ["Came back", *(f"Missed: {in_words(name.removeprefix('missed_'))}" for name in missed)]
    chosen = lake.own(f"SELECT subject, days FROM {_latest('churn_definitions')} WHERE method = 'rcmm' AND days > 0")
    rows = lake.own(f"SELECT subject, k, returning_share, {', '.join(missed)} FROM {_latest('rcmm_curves')} ORDER BY k")
    mark = (chosen[0][0], days(chosen[0][0])) if chosen else None
    shown = rows[: 2 * int(chosen[0][0]) + 30 if chosen else 365]  # the far tail is flat
    lines = plot(shown, dict.fromkeys(labels, "line"), mark=mark)
    return Chart(Axis("Silent days", "count"), Axis("Share", "share"), [lines], "No one has had a silent day yet.")


@card(
    "Silent days that could mean churn, four ways",
    "The first three are where a silence becomes unusual against each reference. "
    "RCMM weighs how many would come back, and what they would go on to do. A dash: the method gives none.",
)
def definitions(lake: Reader) -> Table:
    methods = _DEFINITIONS | {"rcmm": "RCMM"}
    lengths = ", ".join(f"any_value(days) FILTER (method = '{method}')" for method in methods)
    return Table(
        dict.fromkeys(methods.values(), ",.0f"),
        lake.own(f"SELECT subject, {lengths} FROM {_latest('churn_definitions')} GROUP BY ALL"),
        NO_GAPS,
        compares=True,
        note=" ".join(definition_in_use(lake)),
    )


@card(
    "Away unusually long",
    "Of the people seen in recent months, the share whose present silence is unusual against each reference. "
    "It includes those who have left for good.",
)
def flags(lake: Reader) -> Table:
    flagged = f"""
        SELECT subject, count(*), avg(flag_endo::INTEGER), avg(flag_exo::INTEGER), avg(flag_snp::INTEGER)
        FROM {_latest("engagement")} JOIN members USING (person) GROUP BY ALL HAVING count(*) >= {SMALLEST_GROUP}"""
    return Table(
        {"People": ",d"} | dict.fromkeys(_DEFINITIONS.values(), ".0%"),
        lake.own(flagged),
        f"Fewer than {SMALLEST_GROUP} people were seen in recent months.",
        compares=True,
    )


@card(
    "Do the flags agree with RCMM?",
    "Churned here is by RCMM’s definition. People flagged but not yet churned are the early warnings, and those "
    "churned but not flagged are the ones missed.",
    wide=True,
)
def agreement(lake: Reader) -> Table:
    cells = f"""
        SELECT subject, method, churned_flagged, retained_flagged, churned_unflagged, retained_unflagged
        FROM {_latest("churn_confusion")} WHERE churned_flagged + churned_unflagged > 0 ORDER BY method"""
    headings = ["Flagged and churned", "Flagged, not yet churned", "Churned, not flagged", "Neither"]
    return Table(
        {"Flag": "text"} | dict.fromkeys(headings, ",d"),
        [(_DEFINITIONS[method], *counts) for method, *counts in lake.own(cells)],
        "RCMM gives no definition, or none that the people scored have been silent for.",
    )


SECTION = Section(
    "engagement",
    "Engagement",
    "How often people come back, and when a silence is unusual.",
    [summary, gaps, ecdf, scores, rcmm, definitions, flags, agreement],
    _require,
)
