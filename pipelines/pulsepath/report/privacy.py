"""The ten-person rule, for a report that gets passed around.

A card never sees a table itself, only what `Shareable` lets through. Numbers and dates pass. A column of text is not
there at all unless it is listed below, so a card that asks for a file's name, a message or a new column fails.
"""

import re
from collections.abc import Iterable
from functools import cached_property

import duckdb

from pulsepath.lake.manifest import Manifest
from pulsepath.navigation.sequences import EXIT, OTHER, START
from pulsepath.report.groups import SMALLEST_GROUP, Groups, key_of
from pulsepath.report.lake import Subject
from pulsepath.sqltext import identifier, literal

RECENT_SESSIONS = 50_000
"""About this many of the latest sessions are searched for common paths."""
LONGEST_PATH = 12

_OWN_WORDS = {
    *("basis", "experiment", "feature", "finding", "funnel", "kind", "level", "method", "metric", "model", "period"),
    *("question", "rule", "stage", "status", "step", "step_name", "verdict"),
    *("check_results.column_name", "check_results.table_name", "feed_outages.attribute", "feed_outages.reason"),
    *("goals.policy", "goals.profile", "rejected_rows.reason"),
}
"""Written by pulsepath or in the config, and never taken from the data. Rows about a user need the table's name."""
_SCREENS = {"screens.screen", "from_screen", "to_screen"}
_COUNTED = {
    "experiment_arms.arm": "n_users",
    "experiment_results.arm": "max(n_users) OVER (PARTITION BY experiment, arm)",
    "funnel_exits.went_to": "users",
    "passive_events.event": "max(n_users) OVER (PARTITION BY event)",
    "release_changes.release": "max(n_users) OVER (PARTITION BY release)",
    "staying_signals.signal": "n_users",
}
"""Names from the data, each with how many people the name stands for."""
_NOT_IN_FORMAT_1 = {
    "active_users": {"observed": "true"},
    "activity_weekly": {
        "fully_observed": "finished",
        "outcome": "CASE goal_met WHEN true THEN 'met' WHEN false THEN 'missed' END",
    },
    "churn_alert_days": {"n_beyond_cap": "NULL"},
    "churn_risk": {"risk_factors": "NULL"},
    "engagement": {"observed_silent_days": "days_since_login"},
    "lifecycle": {"observed": "true", "before_log": "false"},
    "retention": {"before_log": "false"},
}
_PLAIN_TYPE = re.compile(r"(BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DATE|TIMESTAMP)(\[])*")
_ESCAPED = r"regexp_replace({}, '^\\*\((start|other|exit)\)$', '\\\0')"
"""A screen of `sessions` as the navigation tables name it."""


def large_enough(people: str, *cell: str) -> str:
    """A QUALIFY condition for figures on health, in a query grouped by `subject` and `cell`.

    A group's figure needs enough people, and so do those of its breakdown who are left out, or subtraction from
    everyone's figure would give theirs.
    """
    everyone = f"max({people}) OVER (PARTITION BY {', '.join(['1', *cell])})"
    breakdown = ", ".join(["split_part(subject, ':', 1)", *cell])
    shown = f"sum(if({people} >= {SMALLEST_GROUP}, {people}, 0)) OVER (PARTITION BY {breakdown})"
    return f"({people} >= {SMALLEST_GROUP} AND {everyone} - {shown} NOT BETWEEN 1 AND {SMALLEST_GROUP - 1})"


class Shareable:
    """The gate of the report. Beside the tables, it has `members(subject, person)` and `common_paths`."""

    def __init__(self, db: duckdb.DuckDBPyConnection, manifest: Manifest, earlier_files: str = "") -> None:
        """`earlier_files` is a query for `source_files` as it was before the latest night."""
        self._db, self._tables, self._earlier_files = db, manifest.tables, earlier_files
        self.groups = Groups(db, manifest)

    @property
    def subjects(self) -> list[Subject]:
        return self.groups.shown

    def relations(self, words: Iterable[str]) -> dict[str, str]:
        made = {"members": self._members, "common_paths": self._common_paths, "earlier_files": self._files_before}
        return {
            word: made[word]() if word in made else self._table(word)
            for word in words
            if word in made or word in self._tables
        }

    def stored(self, table: str) -> str:
        return f"{'internal' if self._tables[table].internal else 'main'}.{identifier(table)}"

    def stand_ins(self, table: str) -> list[str]:
        """For columns that a lake of format 1 lacks until its next run."""
        later = _NOT_IN_FORMAT_1.get(table, {})
        return [f"{value} AS {name}" for name, value in later.items() if name not in self._tables[table].types]

    def vetted(self, alarm: str) -> str:
        """An alarm quotes the part of a feed that is down, which may be a source's path or a rare value."""
        if "feed_outages" in self._tables:
            withheld = f"SELECT DISTINCT value FROM main.feed_outages WHERE ({self._is_a_named_part}) IS NOT TRUE"
            for (value,) in self._db.execute(f"{withheld} ORDER BY length(value) DESC").fetchall():
                alarm = alarm.replace(f"`{value}`", "that is not named here")
        return alarm

    @property
    def _is_a_named_part(self) -> str:
        is_shown = f"list_contains({self._keys}, {key_of('attribute', 'value')})"
        return f"attribute <> 'source' AND (expected_users >= {SMALLEST_GROUP} OR {is_shown})"

    @property
    def _keys(self) -> str:
        return literal([subject.key for subject in self.subjects])

    def _table(self, table: str) -> str:
        types = self._tables[table].types
        columns = [
            f"{shown} AS {identifier(name)}"
            for name, kind in types.items()
            if (shown := self._column(table, name, kind))
        ]
        columns += self.stand_ins(table)
        condition = "true"
        if "user_id" in types:
            columns.append("hash(user_id) AS person")
        elif "segment" in types:
            key = key_of("breakdown" if "breakdown" in types else "if(segment = 'all', 'all', 'segment')", "segment")
            columns.append(f"{key} AS subject")
            condition = f"list_contains({self._keys}, {key})"
        return f"SELECT {', '.join(columns or ['NULL'])} FROM {self.stored(table)} WHERE {condition}"

    def _column(self, table: str, name: str, kind: str) -> str | None:
        column = identifier(name)
        spellings = {f"{table}.{name}"} | (set() if "user_id" in self._tables[table].types else {name})
        if _PLAIN_TYPE.fullmatch(kind) or spellings & _OWN_WORDS:
            return column
        if spellings & _SCREENS:
            return self._named_screen(column)
        if (table, name) == ("staying_signals", "signal"):  # a type's label is made of screens, however rare
            column = "if(kind = 'session_type', regexp_extract(signal, '[0-9]+'), signal)"
        if people := _COUNTED.get(f"{table}.{name}"):
            return f"if({people} >= {SMALLEST_GROUP}, {column}, {literal(OTHER)})"
        if (table, name) == ("runs", "warnings"):
            return "len(warnings)"
        if (table, name) == ("clusters", "label"):
            parts = f"list_filter(string_split(label, ', '), lambda part: list_contains({self._screens}, part))"
            return f"array_to_string({parts}, ', ')"
        if (table, name) == ("feed_outages", "value"):
            return f"if({self._is_a_named_part}, value, NULL)"
        return None

    def _named_screen(self, screen: str) -> str:
        return f"if({screen} IS NULL OR list_contains({self._screens}, {screen}), {screen}, {literal(OTHER)})"

    @cached_property
    def _screens(self) -> str:
        """The screens that enough people saw, as a SQL list. Recent sessions settle most, so few need them all."""
        common = {START, OTHER, EXIT}
        if "screens" in self._tables:
            viewed = f"SELECT DISTINCT screen FROM main.screens WHERE views >= {SMALLEST_GROUP}"
            candidates = {screen for (screen,) in self._db.execute(viewed).fetchall()}
            for sessions in dict.fromkeys([self._recent_sessions, "main.sessions"]):
                if doubtful := candidates - common:
                    common |= doubtful & self._seen_by_enough(sessions, doubtful)
        return literal(sorted(common))

    def _seen_by_enough(self, sessions: str, screens: set[str]) -> set[str]:
        as_stored = [re.sub(r"^\\(\\*\((start|other|exit)\))$", r"\1", screen) for screen in screens]
        seen = f"""
            SELECT {_ESCAPED.format("screen")} FROM (SELECT user_id, unnest(screens) AS screen FROM {sessions})
            SEMI JOIN unnest({literal(as_stored)}) AS wanted (screen) USING (screen)
            GROUP BY screen HAVING count(DISTINCT user_id) >= {SMALLEST_GROUP}"""
        return {screen for (screen,) in self._db.execute(seen).fetchall()}

    @cached_property
    def _recent_sessions(self) -> str:
        if self._tables["sessions"].rows <= RECENT_SESSIONS:
            return "main.sessions"
        [(since,)] = self._db.execute(f"""
            SELECT min(day) FROM (
                SELECT day FROM main.sessions GROUP BY day
                QUALIFY sum(count(*)) OVER (ORDER BY day DESC) - count(*) < {RECENT_SESSIONS})""").fetchall()
        return f"(FROM main.sessions WHERE day >= {literal(since)})"

    def _members(self) -> str:
        return f"SELECT subject, hash(user_id) AS person FROM ({self.groups.members})"

    def _common_paths(self) -> str:
        """Whole paths that enough of a group's people took, each with its share of the type's recent sessions."""
        path = f"list_transform(screens, lambda screen: {self._named_screen(_ESCAPED.format('screen'))})"
        return f"""
            WITH taken AS (
                SELECT user_id, cluster_id, if(len(screens) <= {LONGEST_PATH}, screens, []) AS screens, count(*) AS n
                FROM {self._recent_sessions} JOIN main.session_clusters USING (session_id, user_id, day) GROUP BY ALL)
            SELECT subject, cluster_id, {path} AS path, share
            FROM (
                SELECT subject, cluster_id, screens, count(*) AS people,
                    sum(n) / sum(sum(n)) OVER (PARTITION BY subject, cluster_id) AS share
                FROM taken JOIN ({self.groups.members}) USING (user_id) GROUP BY subject, cluster_id, screens)
            WHERE people >= {SMALLEST_GROUP} AND len(screens) > 0"""

    def _files_before(self) -> str:
        files = self._earlier_files or "FROM main.source_files LIMIT 0"
        return f"SELECT file_id, rows_read, rows_rejected FROM ({files})"
