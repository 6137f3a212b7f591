"""Where else a person's id turns up: as the anonymous id of their devices, and in files' names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from pulsepath.lake.erasure import salted_hash
from pulsepath.sqltext import literal

ANONYMOUS_PREFIX = "device:"
"""Before a device's id, this makes the user id of its events until someone logs in there."""


@dataclass(frozen=True)
class Erased:
    salt: str = ""
    hashes: frozenset[str] = frozenset()

    def blanked(self, name: str) -> str:
        """The name as an erasure leaves it. Only the ids' hashes are known, so every run of whole words is tried."""
        words = list(re.finditer(r"[^\W_]+", name)) if self.hashes else []
        for position, first in enumerate(words):
            for last in reversed(words[position:]):
                if salted_hash(self.salt, name[first.start() : last.end()]) in self.hashes:
                    return f"{name[: first.start()]}(erased){self.blanked(name[last.end() :])}"
        return name


def aliases(db: duckdb.DuckDBPyConnection, user_ids: Sequence[str]) -> list[str]:
    """The anonymous ids of every device that these users logged in on. `db` must have `landed_events` in view."""
    devices = db.execute(f"""
        SELECT DISTINCT device_id FROM landed_events
        WHERE user_id IN (SELECT unnest({literal(list(user_ids))}::VARCHAR[])) AND device_id IS NOT NULL
        ORDER BY ALL""")
    return [ANONYMOUS_PREFIX + device for (device,) in devices.fetchall()]
