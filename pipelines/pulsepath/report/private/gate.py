"""What a private page may see: everything about its own people, and about others only what the report may."""

from collections.abc import Collection

import duckdb

from pulsepath.errors import ConfigError
from pulsepath.lake.erasure import salted_hash
from pulsepath.lake.manifest import Manifest
from pulsepath.report.lake import Subject
from pulsepath.report.privacy import Shareable
from pulsepath.sqltext import literal

MOST_PEOPLE = 300
"""Of each kind on the day's page: those to contact, and those whose goals are to be reviewed."""
_WHERE_PEOPLE_ARE = ("user_segments", "users", "activity_daily", "goals", "events", "heart_rate", "activity_summaries")


class Private:
    def __init__(self, shareable: Shareable, manifest: Manifest, user_ids: list[str]) -> None:
        self._shareable, self._tables = shareable, manifest.tables
        # A key goes in the address, and so into the browser's history, where an id should not.
        self.subjects = [Subject(salted_hash(manifest.salt, user_id)[:16], user_id) for user_id in user_ids]
        self._ids = f"CAST({literal(user_ids)} AS VARCHAR[])"
        self._keys = f"CAST({literal([subject.key for subject in self.subjects])} AS VARCHAR[])"
        self._is_ours = f"user_id IN ({', '.join(map(literal, user_ids))})" if user_ids else "false"

    def relations(self, words: Collection[str]) -> dict[str, str]:
        personal = {word for word in words if word in self._tables and "user_id" in self._tables[word].types}
        others = self._shareable.relations(word for word in words if word not in personal)
        return others | {table: self._own_rows(table) for table in personal}

    def _own_rows(self, table: str) -> str:
        columns = [
            "*",
            *self._shareable.stand_ins(table),
            f"{self._keys}[list_position({self._ids}, user_id)] AS subject",
        ]
        return f"SELECT {', '.join(columns)} FROM {self._shareable.stored(table)} WHERE {self._is_ours}"


def require_known(db: duckdb.DuckDBPyConnection, manifest: Manifest, user_id: str) -> None:
    tables = (table for table in _WHERE_PEOPLE_ARE if table in manifest.tables)
    if not any(db.execute(f"SELECT 1 FROM {t} WHERE user_id = {literal(user_id)} LIMIT 1").fetchall() for t in tables):
        raise ConfigError(
            "no user in the published tables has that id; it must match exactly, and the user must not be excluded "
            "or erased"
        )


def people_to_work_on(db: duckdb.DuckDBPyConnection, manifest: Manifest) -> list[str]:
    """The first of the day's lists, then of its reviews. Someone withdrawn from a list is not to be called."""
    withdrawn = "ANTI JOIN churn_withdrawals USING (day, user_id)" if "churn_withdrawals" in manifest.tables else ""
    orders = {"churn_alerts": (withdrawn, "rank"), "goal_reviews": ("", "reason <> 'warning_sign'")}
    user_ids: list[str] = []
    for table, (condition, order) in orders.items():
        if table in manifest.tables:
            first = f"""
                SELECT user_id FROM {table} {condition} WHERE day = {literal(manifest.day)}
                GROUP BY user_id ORDER BY min({order}), user_id LIMIT {MOST_PEOPLE}"""
            user_ids += [user_id for (user_id,) in db.execute(first).fetchall()]
    return list(dict.fromkeys(user_ids))
