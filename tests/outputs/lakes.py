"""Lakes that hold a few lists and nothing else."""

import csv
from datetime import UTC, datetime, timedelta

from pulsepath import nightly
from tests.sandbox import Sandbox

YESTERDAY = datetime.now(UTC).date() - timedelta(days=1)
BEFORE = YESTERDAY - timedelta(days=1)
USERS = ["=SUM(A1)", "<!channel>", "Zoë"]


def lake_with(folder, *days, destinations=("${HOOK}",), settings="", **listed):
    # A day more than the default, so that a test run across midnight sees the same ages.
    lake = Sandbox(folder, f"[alerts]\ndestinations = {list(destinations)}\nmax_age_days = 3\n{settings}")
    return publish_list(lake, *days, **listed)


def publish_list(lake, *days, basis="model", users=USERS):
    row = {"reason": "usually back within 3 days; silent for 9", "is_new": True}
    rows = [{**row, "day": day, "rank": rank, "user_id": user} for day in days for rank, user in enumerate(users, 1)]
    lake.put("churn_alerts", rows, append=True)
    return lake.put("churn_alert_days", [{"day": day, "basis": basis} for day in days], append=True).build(
        day=max(days)
    )


def do(lake, step, **request):
    return nightly.run_step(lake.config, step, nightly.Request(**request), "test")


def exported(lake, day=YESTERDAY):
    return lake.store.folder / "exports" / "churn_alerts" / f"{day}.csv"


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
