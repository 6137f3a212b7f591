"""Outages planted in a real step app's log, and how often three real logs are called down as they are.

python -m benchmarks.outages alarms
python -m benchmarks.outages planted [--unknown-device] [--every-night] [ROUND ...]

A round is six outages that begin on the same day, after half a year of history. Only the tables behind the list and
the forecasts are built, and without their checks. The list is made on an outage's last day, and on each day on which
a recent user's hidden login was taken for silence.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from tests.sandbox import Sandbox

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LOGS = {
    "sjtu_health": f"""SELECT user_id, date + INTERVAL 12 HOURS AS ts, device_type AS part
        FROM '{DATA}/sjtu_health/daily_steps.csv.gz'""",
    "stepik": f"""SELECT user_id, make_timestamp(timestamp * 1000000) AS ts, 'all the same' AS part
        FROM '{DATA}/stepik/submissions_train.csv.gz'""",
    "travel_se": f"""SELECT user_id, timestamp AS ts, coalesce(country, 'unknown') AS part
        FROM '{DATA}/travel_se/events.csv.gz' LEFT JOIN '{DATA}/travel_se/users.csv.gz' USING (user_id)""",
}
ROUNDS, OUTAGES_A_ROUND = 5, 6
HISTORY, FORECAST_AFTER, SILENT_DAYS = timedelta(days=180), timedelta(days=35), 31
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Outage:
    first: date
    last: date
    device: str | None

    @property
    def hides(self) -> str:
        return f"day BETWEEN '{self.first}' AND '{self.last}'" + (f" AND part = '{self.device}'" * bool(self.device))


class Log:
    def __init__(self, name: str, *, parts_known: bool = True) -> None:
        self.db = duckdb.connect()
        self.db.execute(f"""
            CREATE TABLE log AS
            SELECT DISTINCT CAST(user_id AS VARCHAR) AS user_id, ts, CAST(ts AS DATE) AS day, part
            FROM ({LOGS[name]}) WHERE user_id IS NOT NULL""")
        self.attributes = "MAP {'part': part}" if parts_known else "CAST(MAP {} AS MAP(VARCHAR, VARCHAR))"

    def events(self, first: date, last: date, hidden: str = "false") -> pa.Table:
        return self.db.sql(f"""
            SELECT user_id, ts, day, {self.attributes} AS attributes, hash(part) AS tiebreak, 'log' AS source,
                false AS is_passive, false AS is_uninstall
            FROM log WHERE day BETWEEN '{first}' AND '{last}' AND NOT ({hidden})""").to_arrow_table()

    def logins(self, where: str = "true") -> set[tuple[str, date]]:
        return set(self.db.sql(f"SELECT DISTINCT user_id, day FROM log WHERE {where}").fetchall())


def alarms() -> None:
    for name in LOGS:
        log = Log(name)
        [(first, last)] = log.db.sql("SELECT min(day), max(day) FROM log").fetchall()
        with tempfile.TemporaryDirectory() as folder:
            lake = Sandbox(Path(folder), checks=False).put("events", log.events(first, last))
            [(days, down, doubted)] = lake.build("feed_health", day=last).rows("""
                SELECT count(*), avg(CAST(status IN ('partial', 'low', 'silent') AS INTEGER)),
                    avg(CAST(EXISTS (FROM feed_outages WHERE day BETWEEN first_day AND last_day) AS INTEGER))
                FROM feed_health""")
        print(f"{name}: of {days:,} days, {down:.1%} are down in whole or part; {doubted:.1%} with those in doubt")


def draw(log: Log, round_number: int) -> list[Outage]:
    random = np.random.default_rng(round_number)
    first = date(2019, 9, 1) + timedelta(days=round_number * 300 + int(random.integers(300)))
    in_use = f"SELECT part FROM log WHERE day = '{first}' GROUP BY part ORDER BY part"
    devices = [None, *(part for (part,) in log.db.sql(in_use).fetchall())]
    return [
        Outage(first, first + timedelta(days=int(random.integers(1, 20))), devices[random.integers(len(devices))])
        for _ in range(OUTAGES_A_ROUND)
    ]


def forecast(log: Log, folder: Path, outage: Outage, hidden: str) -> Sandbox:
    day = outage.first + FORECAST_AFTER
    lake = Sandbox(folder, checks=False).put("events", log.events(outage.first - HISTORY, day, hidden))
    return lake.build("churn_risk", day=day)


def briers(logins: set[tuple[str, date]], day: date, *lakes: Sandbox) -> list[float]:
    """Over the users whom every lake scores, against what the clean log says that they did."""
    risks = [dict(lake.rows("SELECT user_id, churn_probability FROM churn_risk")) for lake in lakes]
    users = sorted(set.intersection(*map(set, risks)))
    churned = []
    for user in users:
        last = next(day - n * ONE_DAY for n in range(HISTORY.days) if (user, day - n * ONE_DAY) in logins)
        churned.append(not any((user, last + n * ONE_DAY) in logins for n in range(1, SILENT_DAYS + 1)))
    return [float(np.mean((np.array([risk[user] for user in users]) - churned) ** 2)) for risk in risks]


def wrongly_listed(log: Log, lake: Sandbox, outage: Outage, nights: list[date], hidden: set[tuple[str, date]]) -> int:
    """People listed on one of the nights though they had logged in, unseen, in the silence that was counted."""
    done = outage.first - ONE_DAY
    for night in nights:
        lake.put("events", log.events(done + ONE_DAY, night, outage.hides), append=True)
        lake.build("churn_alerts", day=night)
        done = night
    listed = lake.rows("SELECT user_id, last_seen, day FROM churn_alerts")
    return len({user for user, seen, day in listed for other, came in hidden if user == other and seen < came <= day})


def planted(rounds: list[int], *, parts_known: bool, every_night: bool) -> None:
    log = Log("sjtu_health", parts_known=parts_known)
    logins, results = log.logins(), []
    for round_number in rounds:
        outages = draw(log, round_number)
        first = outages[0].first
        recent = {user for user, day in logins if 0 < (first - day).days <= SILENT_DAYS}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            clean = forecast(log, folder / "clean", outages[0], "false")
            eve = Sandbox(folder / "eve", checks=False).put("events", log.events(first - HISTORY, first - ONE_DAY))
            eve.build("churn_alerts", day=first - ONE_DAY, backfill_from=first - ONE_DAY)
            for number, outage in enumerate(outages):
                later = forecast(log, folder / f"later{number}", outage, outage.hides)
                hidden = log.logins(outage.hides) - log.logins(f"day >= '{first}' AND NOT ({outage.hides})")
                spells = later.rows("SELECT user_id, first_day, last_day FROM unobserved_spells")
                covered = {(user, a + n * ONE_DAY) for user, a, b in spells for n in range((b - a).days + 1)}
                # A verdict never changes, so `later` tells on which nights a hidden login passed for silence.
                missed = {(user, day) for user, day in hidden - covered if user in recent}
                nights = {day for _, day in (hidden if every_night else missed)} | {outage.last}
                shutil.copytree(folder / "eve", folder / f"nights{number}")
                lake = Sandbox(folder / f"nights{number}", checks=False)
                listed = wrongly_listed(log, lake, outage, sorted(nights), hidden)
                with_outage, without = briers(logins, first + FORECAST_AFTER, later, clean)
                results.append((listed, with_outage, without))
                print(
                    f"{outage.first} to {outage.last}, {outage.device or 'all':<8}{len(hidden):>5} logins hidden,"
                    f" {len(missed)} taken for silence; {listed} wrongly listed in {len(nights)} nights;"
                    f" Brier {with_outage:.4f} against {without:.4f}",
                    flush=True,
                )
    listed, with_outage, without = np.array(results).T
    print(
        f"{np.mean(listed == 0):.0%} of {len(results)} outages put no hidden user on a list. Later Brier scores are"
        f" {with_outage.mean() / without.mean() - 1:+.1%} from the clean log's on average, and within 3% after"
        f" {np.sum(abs(with_outage / without - 1) <= 0.03)} of them."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["alarms", "planted"])
    parser.add_argument("rounds", nargs="*", type=int, default=list(range(ROUNDS)))
    parser.add_argument("--unknown-device", action="store_true", help="do not tell pulsepath the device type")
    parser.add_argument("--every-night", action="store_true", help="make the list on every day of each outage")
    asked = parser.parse_intermixed_args()
    if asked.what == "alarms":
        alarms()
    else:
        planted(asked.rounds, parts_known=not asked.unknown_device, every_night=asked.every_night)
