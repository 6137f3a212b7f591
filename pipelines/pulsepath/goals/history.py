"""What is known of each person's weeks, and the same as evidence for the network."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pulsepath.config.goals import GoalSettings
from pulsepath.goals import states
from pulsepath.goals.network import WEEK_SHAPE
from pulsepath.goals.profiles import CASE_WEEKS, Profiles, profile_by_week
from pulsepath.goals.rules import within_range


@dataclass(frozen=True)
class History:
    """A row per person and a column per finished week, oldest first. NaN is no goal, no data or no answer.

    A person's first `length` columns count. They are their latest weeks, and `skipped` earlier ones are left out.
    """

    goal: np.ndarray
    met_minutes: np.ndarray
    self_efficacy: np.ndarray
    hindered: np.ndarray
    partial: np.ndarray  # not fully observed, so `met_minutes` is a lower bound
    opening_met_minutes: np.ndarray  # of the programme's first weeks, skipped or not, for the profile
    opening_self_efficacy: np.ndarray
    # One value per person:
    length: np.ndarray
    skipped: np.ndarray
    standing_goal: np.ndarray

    @classmethod
    def from_rows(cls, rows: Mapping[str, np.ndarray], most_weeks: int) -> History:
        """From a row per `person` and programme `week`, in any order. People come out sorted.

        The other columns are goal, met_minutes, self_efficacy, hindered and partial. Weeks count from 0, and a person
        with none finished has one row, for week -1.
        """
        people, person = np.unique(rows["person"], return_inverse=True)
        week, finished = rows["week"], np.zeros(len(people), int)
        np.maximum.at(finished, person, week + 1)
        length = np.minimum(finished, most_weeks)

        def spread(name: str, first_week: np.ndarray, width: int, blank: float = np.nan) -> np.ndarray:
            column = week - first_week[person]
            inside = (column >= 0) & (column < width)
            grid = np.full((len(people), width), blank)
            grid[person[inside], column[inside]] = rows[name][inside]
            return grid

        skipped, width, start = finished - length, length.max(initial=0), np.zeros_like(finished)
        return cls(
            goal=spread("goal", skipped, width),
            met_minutes=spread("met_minutes", skipped, width),
            self_efficacy=spread("self_efficacy", skipped, width),
            hindered=spread("hindered", skipped, width, False),
            partial=spread("partial", skipped, width, False),
            opening_met_minutes=np.where(
                spread("partial", start, CASE_WEEKS, False), np.nan, spread("met_minutes", start, CASE_WEEKS)
            ),
            opening_self_efficacy=spread("self_efficacy", start, CASE_WEEKS),
            length=length,
            skipped=skipped,
            standing_goal=spread("goal", finished - 1, 1)[:, 0],
        )

    def last(self, column: np.ndarray, before_any_week: float = np.nan) -> np.ndarray:
        """Each person's latest value in one of the columns above."""
        padded = np.column_stack([np.full(len(column), before_any_week), column])
        return padded[np.arange(len(column)), self.length]

    @property
    def weeks_without_data(self) -> np.ndarray:
        """How many of each person's latest weeks in a row have no activity data, though it could have come."""
        measured_weeks = (~np.isnan(self.met_minutes) | self.partial) * np.arange(1, self.met_minutes.shape[1] + 1)
        return self.length - measured_weeks.max(axis=1, initial=0)


@dataclass(frozen=True)
class Evidence:
    """The observed variables' states, laid out as in `History`."""

    profile: np.ndarray  # as it stood when the week began
    goal: np.ndarray
    external: np.ndarray
    outcome: np.ndarray  # as seen
    partial: np.ndarray
    answer: np.ndarray
    length: np.ndarray
    first_goal: np.ndarray  # in the first column or, where no week has finished, the coming week

    def of(self, people: np.ndarray) -> Evidence:
        return Evidence(*(column[people] for column in vars(self).values()))

    def weeks(self) -> Iterator[WeekEvidence]:
        for week in range(self.length.max(initial=0)):
            people = np.flatnonzero(self.length > week)
            owner, outcome = np.nonzero(states.COULD_BE[self.partial[people, week], self.outcome[people, week]])
            profile, goal, external = (seen[people[owner], week] for seen in (self.profile, self.goal, self.external))
            kind = np.ravel_multi_index((profile, goal, external, outcome), WEEK_SHAPE)
            order = np.argsort(kind, kind="stable")
            owner, kind, outcome = owner[order], kind[order], outcome[order]
            present, starts, counts = np.unique(kind, return_index=True, return_counts=True)
            groups = [(k, slice(start, start + n)) for k, start, n in zip(present, starts, counts, strict=True)]
            by_person = csr_array((np.ones(len(owner)), (owner, np.arange(len(owner)))))
            yield WeekEvidence(people, owner, by_person, kind, outcome, self.answer[people[owner], week], groups)


@dataclass(frozen=True)
class WeekEvidence:
    """One column of `Evidence`, with a row for each outcome that a person's week may have had.

    Rows are sorted so that the same kind of week shares one matrix product.
    """

    people: np.ndarray
    owner: np.ndarray  # each row's place in `people`
    by_person: csr_array  # multiplying by it adds up each person's rows
    kind: np.ndarray
    outcome: np.ndarray
    answer: np.ndarray
    groups: list[tuple[int, slice]]


def observe(history: History, settings: GoalSettings, start: np.ndarray | None = None) -> tuple[Evidence, Profiles]:
    """The evidence, and each person's profile as of now. `start` is the coming goal, in steps, if it is known."""
    step = settings.step_met_minutes
    profiles = profile_by_week(history.opening_met_minutes, history.opening_self_efficacy, settings)
    yardstick = np.where(np.isnan(history.goal), states.YARDSTICKS[states.NO_GOAL] * step, history.goal)
    share_of_goal = np.divide(history.met_minutes, yardstick, out=history.met_minutes + 1.0, where=yardstick > 0)
    goal = states.goal_state(history.goal / step)
    first_goal = states.goal_state(within_range(history.standing_goal / step if start is None else start))
    first_goal[history.length > 0] = goal[history.length > 0, :1].ravel()
    evidence = Evidence(
        profile=profiles.after(history.skipped[:, None] + np.arange(history.goal.shape[1])).state,
        goal=goal,
        external=history.hindered.astype(int),
        outcome=states.outcome_state(share_of_goal),
        partial=history.partial.astype(int),
        answer=states.answer_state(history.self_efficacy),
        length=history.length,
        first_goal=first_goal,
    )
    return evidence, profiles.after(history.skipped + history.length)
