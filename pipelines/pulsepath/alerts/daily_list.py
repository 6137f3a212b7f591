"""A published day's list, as a CSV file and as a message."""

from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote

from pulsepath.lake.manifest import published
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import Store
from pulsepath.spreadsheet import to_csv
from pulsepath.sqltext import literal

_NAMED_IN_MESSAGE = 20


@dataclass(frozen=True)
class DailyList:
    day: date
    basis: str
    """`model`, `ecdf`, or `feed_down` where no list could be made."""
    columns: list[str]
    rows: list[dict[str, Any]]

    @property
    def file(self) -> str:
        return f"exports/churn_alerts/{self.day}.csv"

    def export(self, lake: Store) -> None:
        # With a byte order mark, Excel reads names as UTF-8.
        content = to_csv(self.columns, [list(row.values()) for row in self.rows]).encode("utf-8-sig")
        if lake.read(self.file) != content:
            lake.write(self.file, content)

    def message(self, lake: Store, include_user_ids: bool) -> tuple[str, str]:
        """A title and a body."""
        n_new = sum(row["is_new"] for row in self.rows)
        lines = [f"{n_new} new, {len(self.rows) - n_new} listed before.", f"The list: {lake.location}/{self.file}"]
        if self.basis == "ecdf":
            lines.append("There is too little data for a model, so the list rests on the ECDF flags.")
        if include_user_ids:
            # Percent-encoded, an id cannot be markup, a link or a mention in any service.
            named = self.rows[:_NAMED_IN_MESSAGE]
            lines += [f"{row['rank']}. {quote(row['user_id'], safe='')}: {row['reason']}" for row in named]
        people = "1 person" if len(self.rows) == 1 else f"{len(self.rows)} people"
        return f"pulsepath: {people} to contact, as of {self.day}", "\n".join(lines)


def read_list(lake: Store, day: date) -> DailyList | None:
    """None for a day that no nightly run has made a list for."""
    manifest = published(lake)
    if "churn_alert_days" not in manifest.tables:
        return None
    with open_published(lake, manifest) as db:
        issued = db.execute(f"SELECT basis FROM churn_alert_days WHERE day = {literal(day)}").fetchall()
        rows = db.execute(f"FROM churn_alerts WHERE day = {literal(day)} ORDER BY rank").fetchall()
        columns = [column[0] for column in db.description]
    if not issued:
        return None
    return DailyList(day, issued[0][0], columns, [dict(zip(columns, row, strict=True)) for row in rows])
