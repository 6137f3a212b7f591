"""Which groups of people are large enough to be named."""

from collections import defaultdict
from functools import cached_property

import duckdb

from pulsepath.lake.manifest import Manifest
from pulsepath.report.lake import EVERYONE, Subject
from pulsepath.sqltext import literal

SMALLEST_GROUP = 10
MOST_OF_A_BREAKDOWN = 20
MOST_GROUPS = 48
"""Shared evenly between the breakdowns where there are more, which bounds the file's size."""


def key_of(breakdown: str, value: str) -> str:
    """A group's key, from SQL for its breakdown and its value."""
    return f"if({breakdown} = 'all', 'all', {breakdown} || ':' || {value})"


class Groups:
    def __init__(self, db: duckdb.DuckDBPyConnection, manifest: Manifest) -> None:
        self._db = db
        if "breakdown_groups" in manifest.tables:
            self._history = "SELECT user_id, valid_from, cell FROM internal.memberships"
            self._cells = "SELECT cell, breakdown, segment FROM internal.breakdown_groups"
        else:  # a lake of format 1 has only segments
            users = "main.user_segments" if "user_segments" in manifest.tables else "(SELECT '', '' LIMIT 0)"
            named = f"{users} AS users (user_id, segment)"
            self._history = f"SELECT user_id, 0 AS valid_from, segment AS cell FROM {named}"
            self._cells = f"""
                SELECT DISTINCT segment AS cell, unnest(['all', 'segment']) AS breakdown,
                    unnest(['all', segment]) AS segment
                FROM {named}"""

    @property
    def members(self) -> str:
        """A query for each user and each shown group that they are now in."""
        return f"""
            SELECT user_id, {key_of("breakdown", "segment")} AS subject
            FROM (SELECT user_id, arg_max(cell, valid_from) AS cell FROM ({self._history}) GROUP BY user_id)
            JOIN ({self._cells}) USING (cell)
            WHERE list_contains({literal([subject.key for subject in self.shown])}, subject)"""

    @cached_property
    def shown(self) -> list[Subject]:
        """Everyone, then each breakdown's largest groups. Nor does subtraction give a small group that is left out."""
        sizes = self._sizes
        values = defaultdict(list)
        for group in sizes:
            values[group.breakdown].append(group)
        most = MOST_OF_A_BREAKDOWN
        while most > 2 and sum(min(most, len(groups)) for groups in values.values()) > MOST_GROUPS:
            most -= 1
        shown = {
            group
            for groups in values.values()
            for group in groups[:most]
            if sizes[group] >= SMALLEST_GROUP and len(groups) > 1
        }
        while telling := next(filter(None, (self._telling(whole, shown) for whole in self._parts)), None):
            shown.remove(telling)
        return [EVERYONE, *(group for group in sizes if group in shown)]

    def _telling(self, whole: tuple[str, str], shown: set[Subject]) -> Subject | None:
        """The smallest shown part of a group, if the group less its shown parts would be a few people."""
        parts = self._parts[whole]
        rest = sum(self._sizes[part] for part in parts if part not in shown)
        return next((part for part in reversed(parts) if part in shown), None) if 0 < rest < SMALLEST_GROUP else None

    @cached_property
    def _sizes(self) -> dict[Subject, int]:
        """The people who were ever in each group: `segment` first, and the largest of each breakdown first."""
        sizes = f"""
            SELECT {key_of("breakdown", "segment")}, segment, breakdown, count(DISTINCT user_id) AS people
            FROM ({self._history}) JOIN ({self._cells}) USING (cell) WHERE breakdown <> 'all'
            GROUP BY breakdown, segment
            ORDER BY breakdown <> 'segment', contains(breakdown, ', '), breakdown, people DESC, segment"""
        return {Subject(*group): people for *group, people in self._db.execute(sizes).fetchall()}

    @cached_property
    def _parts(self) -> dict[tuple[str, str], list[Subject]]:
        """By a group's key and a finer breakdown, the groups that add up to it, largest first."""
        nested = f"""
            SELECT {key_of("whole.breakdown", "whole.segment")}, part.breakdown,
                list(DISTINCT {key_of("part.breakdown", "part.segment")})
            FROM ({self._cells}) AS whole JOIN ({self._cells}) AS part USING (cell)
            WHERE whole.breakdown <> part.breakdown
                AND (whole.breakdown = 'all' OR list_contains(string_split(part.breakdown, ', '), whole.breakdown))
            GROUP BY ALL ORDER BY ALL"""
        ranked = {group.key: (place, group) for place, group in enumerate(self._sizes)}
        return {
            (whole, breakdown): [group for _, group in sorted(ranked[key] for key in keys)]
            for whole, breakdown, keys in self._db.execute(nested).fetchall()
        }
