"""Daily metrics straight from their definitions."""

from collections import Counter, defaultdict
from decimal import Decimal

import numpy as np

from tests.sessions.histories import sessions_of

APP_METRICS = """
[metrics.app]
quizzes = { where = { screen = "quiz" } }
points = { kind = "sum", property = "points", where = { screen = ["quiz", "home"] } }
lesson_seconds = { kind = "time", where = { screen = "lesson_*" } }
"""
AMOUNTS = ["sessions", "actions", "connection_seconds", "quizzes", "points", "lesson_seconds"]


def login_days(events):
    """{user: {day: {amount: value}}}, for the metrics above."""
    users = defaultdict(lambda: defaultdict(Counter))
    for session in sessions_of(events):
        for before, row in zip([None, *session], session, strict=False):
            amounts = users[row["user_id"]][row["day"]]
            amounts["actions"] += 1
            amounts["quizzes"] += row["screen"] == "quiz"
            if row["screen"] in ("quiz", "home") and row["properties"]["points"] != "none":
                amounts["points"] += Decimal(row["properties"]["points"])
            if before is None:
                amounts["sessions"] += 1
            else:
                seconds = Decimal(str((row["ts"] - before["ts"]).total_seconds()))
                amounts["connection_seconds"] += seconds
                amounts["lesson_seconds"] += seconds * (before["screen"] or "").startswith("lesson_")
    return {user: dict(sorted(days.items())) for user, days in users.items()}


def series(days, metric, through):
    """A metric on every day from the user's first through the given one."""
    first = min(days)
    values = np.zeros((through - first).days + 1)
    for day, amounts in days.items():
        if day <= through:
            values[(day - first).days] = amounts[metric] if metric in AMOUNTS else 1
    if metric == "weekly_loyalty":
        return trailing(values, 7) / 7
    if metric == "loyalty_index":
        return values.cumsum() / np.arange(1, len(values) + 1)
    if metric.endswith("d"):
        amount, length = metric[:-1].rsplit("_", 1)
        return trailing(series(days, amount, through), int(length)).round(6)
    return values


def trailing(values, length):
    return np.convolve(values, np.ones(length))[: len(values)]
