"""The day's work: people to contact, and goals to review."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pulsepath.report.cards import Findings, Section, Table, card
from pulsepath.report.lake import Reader, Subject
from pulsepath.report.private.gate import MOST_PEOPLE
from pulsepath.report.sections.contact import list_order, list_size
from pulsepath.report.wording import capital, in_words, on

REVIEW_REASONS = {
    "warning_sign": "Reported a warning sign or an injury. Goals are paused until someone resumes them.",
    "still_paused": "Goals are still paused after a warning sign.",
    "unrecognised_report": "Reported something that was not recognised. The goal is held.",
    "paused": "Goals were paused.",
    "implausible_data": "Recorded exercise that cannot be true. It counts as unknown.",
    "repeated_misses": "Missed the goal several weeks running.",
    "unlikely_goal": "Is very unlikely to meet the goal.",
}
"""Most urgent first."""


class Listing(NamedTuple):
    """A row of `churn_alerts`."""

    list: str | None
    rank: int
    reason: str
    churn_probability: float | None
    expected_gain: float | None
    last_seen: date
    last_screen: str | None
    last_event: str | None
    progress: str | None
    goal_met_minutes: float | None
    last_week_met_minutes: float | None
    risk_factors: str | None
    last_contacted: date | None
    last_contact_status: str | None
    contact_fields: dict[str, str] | None

    @property
    def why(self) -> str:
        raised = f" What raised their risk: {self.risk_factors}." if self.risk_factors else ""
        return f"{capital(self.reason)}.{raised}"

    def opening(self) -> Iterator[str]:
        did = self.last_screen or self.last_event
        yield f"Last seen on {on(self.last_seen)}{f', at “{did}”' if did else ''}."
        if self.progress:
            yield f"Progress: {self.progress}."
        if self.goal_met_minutes is not None:
            done = "unknown" if self.last_week_met_minutes is None else f"{self.last_week_met_minutes:,.0f}"
            yield f"Goal: {self.goal_met_minutes:,.0f} MET-minutes; last week: {done}."
        if self.last_contacted:
            yield f"Last tried on {on(self.last_contacted)}: {in_words(self.last_contact_status or 'contacted')}."


LISTINGS = f"""
    SELECT subject, {", ".join(Listing._fields)} FROM churn_alerts ANTI JOIN churn_withdrawals USING (day, user_id)
    WHERE day = ?"""
REVIEWS = """
    SELECT subject, reason, about_day, detail FROM goal_reviews WHERE day = ? ORDER BY about_day DESC, reason"""


def review_in_words(reason: str, about_day: date | None, detail: str | None) -> str:
    about = f" ({on(about_day)}{f': “{detail}”' if detail else ''})" if about_day else ""
    return REVIEW_REASONS.get(reason, capital(in_words(reason))) + about


def _people(lake: Reader) -> dict[str, Subject]:
    return {subject.key: subject for subject in lake.gate.subjects}


def _note(people: int, export: str) -> str:
    return f"This page has the first {MOST_PEOPLE}. All are in {export}." if people >= MOST_PEOPLE else ""


@card("In short", wide=True)
def summary(lake: Reader) -> Findings:
    return Findings({"The list": list_size, "Its order": list_order}, "No run has made a list.")


@card(
    "People to contact",
    "Choose a person for their page. Fill in outcomes as you go and save them; once the file is where a contacts "
    "source reads, the next list takes them into account.",
    wide=True,
)
def people(lake: Reader) -> Table:
    found = lake.rows_of("churn_alerts", LISTINGS, lake.manifest.day)
    subjects = _people(lake)
    rows = sorted(
        ((subjects[key], Listing(*row)) for key, *row in found), key=lambda row: (row[1].list or "", row[1].rank)
    )
    several = len({listing.list for _, listing in rows}) > 1
    columns = {"Rank": "text", "Person": "text", "Risk": "risk", "Why": "prose", "To open with": "prose"}
    return Table(
        columns | {"Outcome": "outcome"},
        [
            (
                f"{listing.list} {listing.rank}" if several else listing.rank,
                person,
                listing.churn_probability,
                listing.why,
                "\n".join(listing.opening())
                + "".join(f"\n{name}: {value}" for name, value in (listing.contact_fields or {}).items()),
                person,
            )
            for person, listing in rows
        ],
        "No one is on the list for this day.",
        note=_note(len(rows), f"exports/churn_alerts/{lake.manifest.day}.csv"),
    )


@card(
    "Goals to review",
    "The most urgent first. A goal_overrides source pauses, resumes or limits a person’s goals from the next run.",
    wide=True,
)
def goals(lake: Reader) -> Table:
    urgency = {reason: place for place, reason in enumerate(REVIEW_REASONS)}
    reviews = sorted(lake.rows_of("goal_reviews", REVIEWS, lake.manifest.day), key=lambda row: urgency.get(row[1], 0))
    current = "SELECT subject, if(status = 'paused', 'paused', goal_met_minutes || ' MET-minutes') FROM current_goals"
    subjects = _people(lake)
    now: dict[str, str] = dict(lake.rows_of("current_goals", current))
    return Table(
        {"Person": "text", "Why": "prose", "Goal now": "text"},
        [(subjects[key], review_in_words(*review), now.get(key)) for key, *review in reviews],
        "No goal needs review today.",
        note=_note(len({key for key, *_ in reviews}), "the table goal_reviews"),
    )


CONTACT = Section("list", "Today’s list", "Who is worth contacting, and why.", [summary, people], is_controlled=False)
REVIEW = Section("reviews", "Goals to review", "Where a coach should have the last word.", [goals], is_controlled=False)
