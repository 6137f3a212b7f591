"""Builds `feed_outages` and `feed_health`."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.presence.alarms import feed_alarms
from pulsepath.presence.expectations import HABITS, Visits, usual
from pulsepath.presence.outages import WHOLE, Outage, Part, account_for, covered

_FIRST_DAYS = "SELECT kind, min(day) FROM feed_counts WHERE day <= ? GROUP BY kind ORDER BY kind"


class _Parts(Mapping[Part, Visits]):
    """A feed's parts. Each is laid out by day only while it is used, since there may be thousands."""

    def __init__(self, run: Run, kind: str, n_days: int) -> None:
        counted = run.db.execute(run.render_file("feed_health/visits.sql"), {"kind": kind}).fetchnumpy()
        self._counts = {(attribute, value): lists for attribute, value, *lists in zip(*counted.values(), strict=True)}
        self._shape = (HABITS, run.config.feed.longest_gap_days + 1, n_days)

    def __getitem__(self, part: Part) -> Visits:
        days_ago, habit, gap_days, n_users = self._counts[part]
        counts = np.zeros(self._shape, np.int32)
        np.add.at(counts, (habit, gap_days, -1 - days_ago), n_users)
        return Visits(seen=counts[:, 0], back=counts[:, 1:])

    def __iter__(self) -> Iterator[Part]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)


def build(run: Run) -> None:
    outages, expectations = [], []
    for kind, first_day in run.db.execute(_FIRST_DAYS, [run.day]).fetchall():
        days = np.arange(np.datetime64(first_day), np.datetime64(run.day + timedelta(days=1)))
        parts = _Parts(run, kind, len(days))
        true_drops = [(drop.day - first_day).days for drop in run.config.feed.true_drops if drop.kind == kind]
        account = account_for(parts, _declared(run, kind, first_day), true_drops, run.config.feed)
        expected = pa.array(account.expected_users, from_pandas=True)
        expectations.append(pa.table({"kind": [kind] * len(days), "day": days, "expected_users": expected}))
        outages += [
            {"kind": kind, "first_day": days[outage.start].item(), "last_day": days[outage.stop - 1].item()}
            | _described(outage, account.outages, parts, run.config.feed.weeks)
            for outage in account.outages
        ]
    if outages:
        run.write("feed_outages", pa.Table.from_pylist(outages))
    if expectations:
        run.db.register("expectations", pa.concat_tables(expectations))
        run.write("feed_health", run.render_file("feed_health/days.sql"))
    for alarm in feed_alarms(run.db, named=False):
        run.warn(f"{alarm}; see feed_outages")


def _declared(run: Run, kind: str, first_day: date) -> list[Outage]:
    outages = []
    for known in dict.fromkeys(run.config.feed.outages):
        start = max((known.first_day - first_day).days, 0)
        stop = (min(known.last_day or run.day, run.day) - first_day).days + 1
        if known.kind == kind and start < stop:
            outages.append(Outage(start, stop, "declared", (known.attribute, known.value)))
    for attribute, value in sorted({outage.part for outage in outages} - {WHOLE}):
        query = "FROM feed_counts WHERE kind = ? AND attribute = ? AND value = ? LIMIT 1"
        if not run.db.execute(query, [kind, attribute, value]).fetchall():
            run.warn(f"feed.outages names the {attribute} `{value}`, which no user of the {kind} feed has")
    return list(dict.fromkeys(outages))


def _described(outage: Outage, outages: list[Outage], parts: _Parts, weeks: int) -> dict[str, Any]:
    users = parts[outage.part].users if outage.part in parts else np.zeros(outage.stop)
    down = covered([other for other in outages if other.part in (WHOLE, outage.part)], len(users))
    expected = float(usual(users, ~down, weeks)[outage.start])
    return {
        "attribute": outage.part[0],
        "value": outage.part[1],
        "reason": outage.reason,
        "n_users": int(users[outage.start]),
        "expected_users": None if np.isnan(expected) else expected,
        "is_down": outage.reason != "doubt",
    }
