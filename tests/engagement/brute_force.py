"""Each engagement table's rows for one day, straight from the definitions, with no state shared between days."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from datetime import timedelta
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import harmonic_mean, mean

import numpy as np

from tests.metrics.brute_force import series

ANGLES = ("endo", "exo", "snp")


class Day:
    """`users` is {user: {login day: amounts}}, `segment_on(user, day)` is a user's segment, and `hidden` is
    {user: unobserved days}. Each table is {key: values}."""

    def __init__(self, today, users, segment_on, settings, hidden):
        self.today, self.segment_on, self.settings, self.hidden = today, segment_on, settings, hidden
        self.users = {
            user: {day: amounts for day, amounts in days.items() if day <= today}
            for user, days in users.items()
            if min(days) <= today
        }
        self.segments = {user: segment_on(user, today) for user in self.users}
        self.logins_in = defaultdict(list)
        for user, days in self.users.items():
            for day in days:
                self.logins_in[segment_on(user, day)].append((user, day))
                self.logins_in["all"].append((user, day))
        self.groups = {
            name: [user for user in self.users if name in ("all", self.segments[user])] for name in self.logins_in
        }
        self.published = self.groups if set(self.groups) != {"all", "unknown"} else {"all": list(self.users)}

    def observed(self, user, after, through):
        return (through - after).days - sum(after < day <= through for day in self.hidden.get(user, ()))

    def enough(self, owners):
        """Whether a reference, given as the owner of each of its values, amounts to enough people."""
        squares = sum(count**2 for count in Counter(owners).values())
        return len(owners) ** 2 >= self.settings.min_reference_users * max(squares, 1)

    def reference(self, segment, of):
        """The values among the (owner, value) pairs `of(segment)`, or everyone's."""
        pairs = of(segment)
        return sorted(value for _, value in (pairs if self.enough([owner for owner, _ in pairs]) else of("all")))

    def gaps(self, activity="actions"):
        """Each recent user's silence, current gap and indicators, and each group's exo and snp definitions."""
        longest, closed, current, silence, observed = self.settings.max_gap_days, {}, {}, {}, {}
        for user, days in self.users.items():
            if active := [day for day, amounts in days.items() if amounts[activity] > 0]:
                gaps = [(b, self.observed(user, a, b - timedelta(days=1)) + 1) for a, b in pairwise(active)]
                closed[user] = [(day, gap) for day, gap in gaps if day < self.today and gap <= longest]
                if (self.today - active[-1]).days <= longest:
                    silence[user] = (self.today - active[-1]).days
                    observed[user] = self.observed(user, active[-1], self.today)
                    current[user] = observed[user] + 1 if silence[user] else gaps[-1][1] if gaps else None

        def exo(name):
            return [(u, gap) for u in closed for day, gap in closed[u] if name in ("all", self.segment_on(u, day))]

        def snp(name):
            return [(user, current[user]) for user in self.groups[name] if 0 < (current.get(user) or 0) <= longest]

        references = {name: [self.reference(name, exo), self.reference(name, snp)] for name in self.groups}
        definitions = {name: [self._definition(gaps) for gaps in both] for name, both in references.items()}
        rows = {}
        for user in silence:
            own = sorted(gap for _, gap in closed[user]) if len(closed[user]) >= self.settings.min_own_history else []
            shares = [
                bisect_left(gaps, current[user]) / len(gaps) if gaps and current[user] else None
                for gaps in [own, *references[self.segments[user]]]
            ]
            flags = [observed[user] > 0 and (share or 0) >= self.settings.flag_level for share in shares]
            limits = self._definition(own), *definitions[self.segments[user]]
            rows[user] = (self.segments[user], silence[user], current[user], *shares, *flags, *limits)
        return rows, definitions, observed

    def _definition(self, gaps):
        return next((z for z in gaps if bisect_right(gaps, z) / len(gaps) >= self.settings.flag_level), None)

    @cached_property
    def logins(self):
        return self.gaps()

    def engagement(self):
        (rows, _, observed), scaled = self.logins, defaultdict(list)
        for metric, angle in self.settings.score.items():
            values = {user: series(self.users[user], metric, self.today) for user in self.users}
            pooled = {}
            for name, members in self.groups.items():
                if angle == "exo" and self.enough([user for user, day in self.logins_in[name] if day < self.today]):
                    pooled[name] = np.concatenate([[], *(values[user] for user in members)])
                if angle == "snp" and self.enough([user for user in members if user in rows]):
                    pooled[name] = np.array([values[user][-1] for user in members if user in rows])
            everyone = [
                values[user] if angle == "exo" else values[user][-1:] for user in (values if angle == "exo" else rows)
            ]
            everyone = np.concatenate([[], *everyone])
            for user in rows:
                reference = values[user] if angle == "endo" else pooled.get(self.segments[user], everyone)
                value, low, high = values[user][-1], reference.min(), reference.max()
                scaled[user].append(float((value - low) / (high - low) if high > low else value > 0))
        return {
            (user,): (
                *row[:-2],
                harmonic_mean(scaled[user]),
                observed[user],
                self.today not in self.hidden.get(user, ()),
            )
            for user, row in rows.items()
        }

    def activity_indicators(self):
        return {(name, user): row for name in self.settings.activities for user, row in self.gaps(name)[0].items()}

    def metric_indicators(self):
        rows = {}
        for metric in self.settings.indicator_metrics:
            values = {
                user: dict(zip(days, self._on_login_days(user, metric), strict=True))
                for user, days in self.users.items()
            }
            past, todays = {}, {}
            for name, logins in self.logins_in.items():
                past[name] = [(user, values[user][day]) for user, day in logins if day < self.today]
                todays[name] = [(user, values[user][day]) for user, day in logins if day == self.today]
            shared = {name: [self.reference(name, past.get), self.reference(name, todays.get)] for name in past}
            for user, value in todays["all"]:
                *own, _ = values[user].values()
                shares = [
                    np.mean(np.array(reference) <= value) if len(reference) else None
                    for reference in (
                        own if len(own) >= self.settings.min_own_history else [],
                        *shared[self.segments[user]],
                    )
                ]
                flags = [share is not None and bool(share <= self.settings.low_level) for share in shares]
                rows[metric, user] = (self.segments[user], value, *shares, *flags)
        return rows

    def _on_login_days(self, user, metric):
        days = self.users[user]
        values, first = series(days, metric, max(days)), min(days)
        return [values[(day - first).days] for day in days]

    @cached_property
    def curves(self):
        metrics, rows = self.settings.rcmm.missed_metrics, {}
        closed, ever = {}, {}
        for user, days in self.users.items():
            silences = [0, *(self.observed(user, a, b) - 1 for a, b in pairwise(days))]
            closed[user] = dict(zip(days, accumulate(silences, max), strict=True))
            ever[user] = max(*silences, self.observed(user, max(days), self.today))
        for segment, members in self.published.items():
            logins = self.logins_in[segment]
            after = np.array([closed[user][day] for user, day in logins])
            amounts = np.array([[float(self.users[user][day][name]) for name in metrics] for user, day in logins])
            longest = np.array([(ever[user], max(closed[user].values())) for user in members]).reshape(-1, 2)
            for k in range(1, longest.max(initial=0) + 1):
                churners, returned = (longest >= k).sum(0)
                parts = zip(amounts[after >= k].sum(0).round(6), amounts.sum(0).round(6), strict=True)
                rows[segment, k] = (churners, returned, returned / churners, *(a / b if b else 0 for a, b in parts))
        return rows

    def rcmm_curves(self):
        return self.curves

    def churn_definitions(self):
        limits, (users, definitions, _), rows = self.settings.rcmm, self.logins, {}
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
        (users, _, observed), definitions, rows = self.logins, self.churn_definitions(), {}
        for segment, members in self.published.items():
            [k] = definitions[segment, "rcmm"]
            for index, angle in enumerate(ANGLES):
                if k and (
                    cells := Counter((observed[user] >= k, users[user][6 + index]) for user in members if user in users)
                ):
                    rows[segment, f"ecdf_{angle}"] = tuple(cells[a, b] for a in (True, False) for b in (True, False))
        return rows
