"""The exercise programme, week by week: the app's goals, confidence, illness, workouts and what devices record."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pulsepath.demo.clicks import run_starts
from pulsepath.demo.people import People

GOAL_STEP, TOP_GOAL = 120, 600
QUESTIONS = ["reach_goal", "when_tired"]
AILMENTS = np.repeat(["illness", "a bad cold", "Flu", "sore knee", "sprained my ankle"], [12, 8, 5, 3, 1])
RESTING_READINGS_A_DAY = 3
Delivery = tuple[str, pa.Table, NDArray[np.intp]]  # A feed's name, rows for it, and the day on which each arrives.


class Programme:
    """Confidence follows success, fitness follows training, and a goal far beyond either puts people off."""

    def __init__(self, people: People, rng: np.random.Generator) -> None:
        self.people, self.calendar, self.rng = people, people.calendar, rng
        count = len(people.ids)
        self.monday = -self.calendar.first_day.weekday()
        self.goal = np.full(count, GOAL_STEP)
        self.capacity = rng.lognormal(5.2 + people.keenness, 0.45)
        self.confidence = rng.normal(2.2 + people.keenness, 0.5).clip(1, 4)
        self.runs = rng.random(count) < 0.3

    def deliveries_through(self, day: int) -> Iterator[Delivery]:
        """Play every week that starts by this day and has not been played yet."""
        while self.monday <= day:
            yield from self._play_week()
            self.monday += 7

    def _play_week(self) -> Iterator[Delivery]:
        people, rng = self.people, self.rng
        user = people.present(max(self.monday, 0))
        user = user[people.has_watch[user] | people.has_phone_totals[user]]
        goal, capacity, count = self.goal[user], self.capacity[user], len(user)
        ill = rng.random(count) < 0.05
        aim = np.where(goal > 1.5 * capacity, 0.7 * capacity, np.minimum(1.25 * goal, 1.1 * capacity))
        effort = (0.6 + 0.15 * self.confidence[user]) * rng.lognormal(0, 0.2, count)
        met_minutes = aim * effort * np.where(ill, 0.2, 1)

        monday = np.full(count, self.monday)
        yield "goals", self._rows(user, week_start=self.calendar.dates(monday), goal_met_minutes=goal), monday
        fell_ill = monday[ill] + rng.integers(5, size=ill.sum())
        diary = self._rows(
            user[ill], day=self.calendar.dates(fell_ill), factor=AILMENTS[(user[ill] + fell_ill) % len(AILMENTS)]
        )
        yield "diary", diary, fell_ill
        yield from self._record_workouts(user, met_minutes)

        met = met_minutes >= goal
        change = np.where(met, 0.2, np.where(ill, 0, -0.3)) + rng.normal(0, 0.15, count)
        self.confidence[user] = (self.confidence[user] + change).clip(1, 4)
        self.capacity[user] *= 0.97 + 0.1 * np.minimum(met_minutes / capacity, 1)
        # The app's own rule is rough, which leaves a goal policy something to learn from.
        step = np.where(met, rng.random(count) < 0.7, -1 * (rng.random(count) < 0.5))
        self.goal[user] = (goal + GOAL_STEP * step).clip(GOAL_STEP, TOP_GOAL)
        yield self._ask(user[rng.random(count) < 0.75])

    def _record_workouts(self, user: NDArray[np.intp], met_minutes: NDArray) -> Iterator[Delivery]:
        """Split each user's week into two workouts, on one of its first three days and one of its last four."""
        weekday = np.tile(np.arange(7), len(user))
        first, second = (self.rng.integers(low, high, len(user)).repeat(7) for low, high in [(0, 3), (3, 7)])
        user, day = user.repeat(7), self.monday + weekday
        workout_minutes = np.ceil(met_minutes.repeat(7) / np.where(self.runs[user], 16, 8)).astype(np.intp)
        minutes = workout_minutes * ((weekday == first) | (weekday == second))
        worn = (day >= 0) & (day < self.calendar.days) & ((minutes > 0) | (self.rng.random(len(day)) < 0.85))

        phone = worn & self.people.has_phone_totals[user]
        totals = self._rows(
            user[phone],
            day=self.calendar.dates(day[phone]),
            moderate_minutes=(minutes * ~self.runs[user])[phone],
            vigorous_minutes=(minutes * self.runs[user])[phone],
        )
        yield "activity", totals, day[phone]
        watch = worn & self.people.has_watch[user]
        yield self._sample_heart_rate(user[watch], day[watch], minutes[watch])

    def _sample_heart_rate(self, user: NDArray[np.intp], day: NDArray[np.intp], minutes: NDArray) -> Delivery:
        """A reading a minute during workouts, and a few at rest. Some people also wear a chest strap to train."""
        rng = self.rng
        readings = minutes + RESTING_READINGS_A_DAY
        nth = np.arange(readings.sum()) - run_starts(readings)
        workout_start = rng.integers(16 * 60, 19 * 60, len(user)).repeat(readings)
        training = nth >= RESTING_READINGS_A_DAY
        minute = np.where(training, workout_start + nth, (7 + 3 * nth) * 60)
        user, day = user.repeat(readings), day.repeat(readings)

        strapped = np.flatnonzero(training & (user % 3 == 0))
        reading = np.concatenate([np.arange(len(user)), strapped])
        device = np.repeat([0, 1], [len(user), len(strapped)])
        user, day, minute, training = user[reading], day[reading], minute[reading], training[reading]
        share_of_maximum = np.where(training, np.where(self.runs[user], 0.84, 0.705), 0.4)
        bpm = (220 - self.people.age[user]) * rng.normal(share_of_maximum, 0.02)
        lost_contact = rng.random(len(user)) < 0.003
        rows = self._rows(
            user,
            timestamp=self._instants(user, day, minute * 60 + rng.integers(60, size=len(user))),
            bpm=np.where(lost_contact, 0, bpm.round()).astype(np.int16),
            device_id=pa.array(["watch", "chest_strap"]).take(device),
        )
        return "heart_rate", rows, day

    def _ask(self, user: NDArray[np.intp]) -> Delivery:
        """The Sunday questionnaire."""
        sunday = self.monday + 6
        user = user.repeat(len(QUESTIONS) if sunday < self.calendar.days else 0)
        day = np.full(len(user), sunday)
        rows = self._rows(
            user,
            timestamp=self._instants(user, day, self.rng.integers(19 * 3600, 21 * 3600, len(user))),
            question=np.resize(QUESTIONS, len(user)),
            answer=self.rng.normal(self.confidence[user], 0.45).round().clip(1, 4).astype(int),
        )
        return "questionnaires", rows, day

    def _instants(self, user: NDArray[np.intp], day: NDArray[np.intp], seconds: NDArray) -> pa.Array:
        return self.calendar.instants(self.people.country[user], day, seconds)

    def _rows(self, user: NDArray[np.intp], **columns: object) -> pa.Table:
        return pa.table({"user_id": self.people.ids.take(user), **columns})
