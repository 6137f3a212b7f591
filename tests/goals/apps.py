"""A lake that is told what people did, and runs the goals step."""

from datetime import date, timedelta

import pytest

from tests.sandbox import Sandbox

RULES = '[goals]\npolicy = "rules"\nlearning_users = 0\n'
MONDAY = date(2026, 1, 5)


def on(week, weekday=1):
    return MONDAY + timedelta(weeks=week, days=weekday - 1)


def day_of_exercise(user, day, met_minutes):
    minutes = {"moderate_minutes": met_minutes / 4, "vigorous_minutes": 0.0, "met_minutes": float(met_minutes)}
    return {"user_id": user, "day": day, "observed_minutes": 1440, "source": "summary", **minutes}


class App(Sandbox):
    def __init__(self, folder, config="", *, checks=False, pgmpy=False):
        """pgmpy's check and export take longer than all the rest, so a test must ask for them."""
        super().__init__(folder, config, checks=checks)
        self._new, self._pgmpy = {}, pgmpy
        self.put("activity_daily").put("unobserved_spells")

    def add(self, table, **row):
        self._new.setdefault(table, []).append(row)
        return self

    def did(self, user, week, met_minutes, answer=None, weekday=2):
        self.add("activity_daily", **day_of_exercise(user, on(week, weekday), met_minutes))
        return self.add("self_efficacy", user_id=user, day=on(week, weekday), answer=answer) if answer else self

    def shown(self, user, week, goal):
        return self.add("goals_given", user_id=user, week_start=on(week), goal_met_minutes=goal)

    def reported(self, user, day, factor):
        return self.add("external_factors", user_id=user, day=day, factor=factor)

    def told(self, user, day, action, walking_only=False, **more):
        return self.add("goal_overrides", user_id=user, day=day, action=action, walking_only=walking_only, **more)

    def enrolled(self, user, **details):
        return self.add("known_users", user_id=user, is_excluded=False, opted_out=False, **details)

    def run(self, day, **options):
        while self._new:
            self.put(*self._new.popitem(), append=True)
        with pytest.MonkeyPatch.context() as patch:
            if not self._pgmpy:
                patch.setattr("pulsepath.goals.issuing._keep_model", lambda *_: None)
            return self.build("users", "current_goals", "goal_reviews", day=day, **options)

    def goals(self, week, column="goal_met_minutes"):
        return dict(self.rows(f"SELECT user_id, {column} FROM goals WHERE week_start = ?", [on(week)]))

    def current(self, column="goal_met_minutes"):
        return dict(self.rows(f"SELECT user_id, {column} FROM current_goals"))

    def reviews(self, day):
        return set(self.rows("SELECT user_id, reason FROM goal_reviews WHERE day = ?", [day]))
