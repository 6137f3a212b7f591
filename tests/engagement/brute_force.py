"""Each engagement table's rows for one day, straight from the definitions, with no state shared between days."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from functools import cached_property
from itertools import pairwise
from statistics import harmonic_mean, mean

import numpy as np

from tests.metrics.brute_force import series

ANGLES = ("endo", "exo", "snp")


class Day:
    """`users` is {user: {login day: amounts}} and `segments` is {user: segment}. Each table is {key: values}."""

    def __init__(self, today, users, segments, settings):
        self.today, self.segments, self.settings = today, segments, settings
        self.users = {
            user: {day: amounts for day, amounts in days.items() if day <= today}
            for user, days in users.items()
            if min(days) <= today
        }
        self.groups = defaultdict(list)
        for user in self.users:
            self.groups[segments[user]].append(user)
        self.published = {"all": list(self.users)} | (self.groups if set(self.groups) != {"unknown"} else {})

    def gaps(self, activity="actions"):
        """Each recent user's silence, current gap and indicators, and each group's exo and snp definitions."""
        longest, closed, current, silence = self.settings.max_gap_days, {}, {}, {}
        for user, days in self.users.items():
            if active := [day for day, amounts in days.items() if amounts[activity] > 0]:
                gaps = [(later, (later - earlier).days) for earlier, later in pairwise(active)]
                closed[user] = sorted(gap for day, gap in gaps if day < self.today and gap <= longest)
                silence[user] = (self.today - active[-1]).days
                current[user] = silence[user] + 1 if silence[user] else gaps[-1][1] if gaps else None
        references = {
            name: [
                sorted(gap for user in members for gap in closed.get(user, ())),
                sorted(current[user] for user in members if current.get(user) and current[user] <= longest),
            ]
            for name, members in {**self.groups, **self.published}.items()
        }
        definitions = {name: [self._definition(gaps) for gaps in both] for name, both in references.items()}
        rows = {}
        for user in (user for user in silence if silence[user] <= longest):
            own = closed[user] if len(closed[user]) >= self.settings.min_own_history else []
            shares = [
                bisect_left(gaps, current[user]) / len(gaps) if gaps and current[user] else None
                for gaps in [own, *references[self.segments[user]]]
            ]
            flags = [silence[user] > 0 and (share or 0) >= self.settings.flag_level for share in shares]
            limits = self._definition(own), *definitions[self.segments[user]]
            rows[user] = (self.segments[user], silence[user], current[user], *shares, *flags, *limits)
        return rows, definitions

    def _definition(self, gaps):
        return next((z for z in gaps if bisect_right(gaps, z) / len(gaps) >= self.settings.flag_level), None)

    @cached_property
    def logins(self):
        return self.gaps()

    def engagement(self):
        rows, scaled = self.logins[0], defaultdict(list)
        for metric, angle in self.settings.score.items():
            for members in self.groups.values():
                values = {
                    user: series(self.users[user], metric, self.today)
                    for user in members
                    if angle == "exo" or user in rows
                }
                pooled = np.concatenate([[], *(days if angle == "exo" else days[-1:] for days in values.values())])
                for user in (user for user in members if user in rows):
                    reference, value = values[user] if angle == "endo" else pooled, values[user][-1]
                    low, high = reference.min(), reference.max()
                    scaled[user].append(float((value - low) / (high - low) if high > low else value > 0))
        scores = {user: harmonic_mean(scaled[user]) for user in rows}
        return {(user,): (*row[:-2], scores[user]) for user, row in rows.items()}

    def activity_indicators(self):
        return {(name, user): row for name in self.settings.activities for user, row in self.gaps(name)[0].items()}

    def metric_indicators(self):
        rows = {}
        for metric in self.settings.indicator_metrics:
            for segment, members in self.groups.items():
                values = {user: self._on_login_days(user, metric) for user in members}
                todays = {user: values[user].pop() for user in members if self.today in self.users[user]}
                past = np.array([value for earlier in values.values() for value in earlier])
                for user, value in todays.items():
                    own = values[user] if len(values[user]) >= self.settings.min_own_history else []
                    shares = [
                        np.mean(np.array(reference) <= value) if len(reference) else None
                        for reference in (own, past, list(todays.values()))
                    ]
                    flags = [share is not None and bool(share <= self.settings.low_level) for share in shares]
                    rows[metric, user] = (segment, value, *shares, *flags)
        return rows

    def _on_login_days(self, user, metric):
        days = self.users[user]
        values, first = series(days, metric, max(days)), min(days)
        return [values[(day - first).days] for day in days]

    @cached_property
    def curves(self):
        metrics, rows = self.settings.rcmm.missed_metrics, {}
        runs, totals = {}, {}
        for user, days in self.users.items():
            amounts = np.array([[float(day[name]) for name in metrics] for day in days.values()])
            silent = [(later - earlier).days - 1 for earlier, later in pairwise(days)] + [(self.today - max(days)).days]
            runs[user] = [(length, i + 1 < len(days), *amounts[i + 1 :].sum(0)) for i, length in enumerate(silent)]
            totals[user] = amounts.sum(0)
        for segment, members in self.published.items():
            table = np.array([(number, *run) for number, user in enumerate(members) for run in runs[user]])
            total = sum(totals[user] for user in members).round(6)
            for k in range(1, int(table[:, 1].max()) + 1):
                table = table[table[:, 1] >= k]
                first_churns = table[np.r_[True, np.diff(table[:, 0]) > 0]]
                returned, *missed = first_churns[:, 2:].sum(0).round(6)
                shares = [part / whole if whole else 0 for part, whole in zip(missed, total, strict=True)]
                rows[segment, k] = (len(first_churns), returned, returned / len(first_churns), *shares)
        return rows

    def rcmm_curves(self):
        return self.curves

    def churn_definitions(self):
        limits, (users, definitions), rows = self.settings.rcmm, self.logins, {}
        fitting = defaultdict(list)
        for (segment, k), (_, _, returning, *missed) in self.curves.items():
            if returning <= limits.max_returning and max(missed) <= limits.max_missed:
                fitting[segment].append(k)
        for segment, members in self.published.items():
            personal = [users[user][-3] for user in members if user in users and users[user][-3]]
            rows[segment, "rcmm"] = (min(fitting[segment], default=None),)
            rows[segment, "ecdf_exo"], rows[segment, "ecdf_snp"] = ((days,) for days in definitions[segment])
            rows[segment, "ecdf_endo"] = (mean(personal) if personal else None,)
        return rows

    def churn_confusion(self):
        users, definitions, rows = self.logins[0], self.churn_definitions(), {}
        for segment, members in self.published.items():
            [k] = definitions[segment, "rcmm"]
            for index, angle in enumerate(ANGLES):
                if k and (
                    cells := Counter((users[user][1] >= k, users[user][6 + index]) for user in members if user in users)
                ):
                    rows[segment, f"ecdf_{angle}"] = tuple(cells[a, b] for a in (True, False) for b in (True, False))
        return rows
