"""The report's contact section: the list, and whether contact brings people back."""

from collections.abc import Iterator

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import Reader
from pulsepath.report.reasons import require
from pulsepath.report.wording import WORKLIST, people

_NO_LIST = {
    "feed_down": "the events feed was down",
    "consent_unknown": "it is not known who has opted out",
}


def the_list(lake: Reader) -> Iterator[str]:
    yield from list_size(lake)
    if lake.rows_of("churn_alert_days", "FROM churn_alert_days WHERE day = ? AND n_listed > 0", lake.manifest.day):
        yield f"The list is on {WORKLIST}, and in exports/churn_alerts/{lake.manifest.day}.csv."


def list_size(lake: Reader) -> Iterator[str]:
    today = "SELECT basis, n_listed, n_eligible, n_beyond_cap FROM churn_alert_days WHERE day = ?"
    if not (lists := lake.rows_of("churn_alert_days", today, lake.manifest.day)) and lake.has("user_lifetimes"):
        yield "No list was made for this day: a backfill makes none, nor does a day that is not over."
    for basis, n_listed, n_eligible, beyond in lists:
        if basis in _NO_LIST:
            yield f"No list of people to contact was made, because {_NO_LIST[basis]}."
            continue
        caps = " and ".join(f"{cap:,}" for cap in lake.config.alerts.sizes.values())
        yield f"{people(n_eligible)} qualified and {n_listed:,} made the list, which is capped at {caps}."
        if beyond:
            yield f"The cap left out {beyond:,}."


def list_order(lake: Reader) -> Iterator[str]:
    for (basis,) in lake.rows_of(
        "churn_alert_days", "SELECT basis FROM churn_alert_days WHERE day = ?", lake.manifest.day
    ):
        if basis == "uplift":
            yield "The list is ranked by how much contact should help each person, as learned from past contacts."
        elif basis not in _NO_LIST:
            yield "The list’s order is a rule. Nothing has been learned about who responds that would beat it."


def _effect(lake: Reader) -> Iterator[str]:
    effect = """
        SELECT subject, n_contacted, n_held_out, contacted_rate, held_out_rate, verdict, n_more_needed
        FROM contact_effect"""
    for contacted, held_out, rate, base, verdict, needed in lake.own_of("contact_effect", effect):
        if not (contacted or held_out):
            yield (
                "Not known: only contacts decided by chance are evidence, and none has an outcome yet. Set "
                "alerts.holdout_share to leave a random share uncontacted, or record contacts with their probability."
            )
        elif verdict in ("too few to tell", "invalid") or min(contacted, held_out) < SMALLEST_GROUP:
            yield "The groups’ sizes do not fit a random split." if verdict == "invalid" else "Too few to tell."
        else:
            yield {"better": "Yes.", "worse": "No: it drives people away."}.get(verdict, "No clear difference yet.")
            yield f"Of those contacted, {rate:.0%} came back; of those left alone by chance, {base:.0%}."
        if needed and (contacted or held_out):
            yield f"It would take about {people(needed)} more to tell."


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    return Findings({"Does contact work?": _effect, "The list": the_list, "Its order": list_order})


@card(
    "The effect of contact",
    "The share who came back, of those contacted and of those left alone by chance. "
    "The difference and its interval are in points.",
    wide=True,
)
def effect(lake: Reader) -> Table:
    rows = f"""
        SELECT subject, verdict, n_contacted, n_held_out, contacted_rate, held_out_rate, 100 * difference,
            printf('%+.1f to %+.1f', 100 * lower, 100 * upper)
        FROM contact_effect WHERE least(n_contacted, n_held_out) >= {SMALLEST_GROUP}"""
    counts = {"Verdict": "text", "Contacted": ",d", "Left alone": ",d"}
    return Table(
        counts | {"Back if contacted": ".0%", "Back if not": ".0%", "Difference": "+.1f", "Interval": ".1f"},
        lake.own_of("contact_effect", rows),
        "Too few contacts that were decided by chance have an outcome.",
        compares=True,
    )


@card("People listed", "Each night’s list, and those who qualified but were not on it.", wide=True)
def lists(lake: Reader) -> Chart:
    rows = lake.rows_of(
        "churn_alert_days", "SELECT day, n_listed, n_eligible - n_listed FROM churn_alert_days ORDER BY 1"
    )
    bars = plot(rows, {"Listed": "stack", "Beyond the cap, or held out": "stack"})
    return Chart(Axis("Day", "date"), Axis("People", "count"), [bars], "No list has been made yet.")


SECTION = Section(
    "contact",
    "Contact",
    "The list of people to contact, and whether contact brings them back.",
    [summary, effect, lists],
    lambda lake: require(lake, "user_lifetimes", "churn"),
)
