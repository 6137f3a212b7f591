"""The daily lists for people to work from, as CSV files and as messages: whom to contact, and which goals to review."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from urllib.parse import quote

from pulsepath.lake.announcements import FOLDER as DELIVERIES
from pulsepath.lake.manifest import kept_manifests
from pulsepath.lake.views import select_files
from pulsepath.outputs.files import Export, keep_in_step
from pulsepath.outputs.published import Published, Row
from pulsepath.outputs.records import Record
from pulsepath.spreadsheet import to_csv
from pulsepath.sqltext import literal

WITHDRAWALS = "exports/churn_withdrawals.csv"
_NAMED_IN_MESSAGE = 20
_UNNAMED = (None, "default")


class DailyList(ABC):
    table: str
    title: str
    deliveries: str
    """The folder that records who has been told."""
    order: str

    @abstractmethod
    def message(self, lake: Published, day: date, rows: list[Row]) -> tuple[str, str]:
        """A title and a body."""

    @abstractmethod
    def days(self, lake: Published) -> list[date]:
        """Those that have a list, be it an empty one."""

    def standing(self, lake: Published) -> str:
        """SQL for the rows that still hold."""
        return f"FROM {self.table}"

    def files(self, lake: Published, day: date) -> dict[str, bytes]:
        return {self.file(day): _csv(list(lake.manifest.tables[self.table].types), self.rows(lake, day))}

    def file(self, day: date, name: str = "") -> str:
        return "/".join(filter(None, ["exports", self.table, name, f"{day}.csv"]))

    def rows(self, lake: Published, day: date) -> list[Row]:
        if not lake.has(self.table):
            return []
        return lake.rows(f"FROM ({self.standing(lake)}) WHERE day = {literal(day)} ORDER BY {self.order}")

    def export(self, lake: Published, record: Record) -> list[str]:
        """Every day's file follows its rows, so a past list loses whoever is withdrawn, excluded or erased."""
        exports = []
        if lake.has(self.table) and (days := self.days(lake)):
            by_day = f"SELECT day, sum(hash(hash(listed))) FROM ({self.standing(lake)}) AS listed GROUP BY day"
            sums = dict(lake.db.execute(by_day).fetchall())
            exports = [Export(str(day), str(sums.get(day)), partial(self.files, lake, day)) for day in days]
        owned = rf"exports/{self.table}/([^/]+/)?\d{{4}}-\d\d-\d\d\.csv"
        changed, day = keep_in_step(lake.store, record, owned, exports), lake.manifest.day
        if day and str(day) in record.written and self.file(day) in changed:
            return [f"{len(self.rows(lake, day)):,} on {self.title}: {lake.place(self.file(day))}"]
        return [f"{len(changed):,} earlier file(s) of {self.title} brought up to date"] if changed else []


class ContactList(DailyList):
    table, title, deliveries, order = "churn_alerts", "the list", DELIVERIES, "rank, user_id"

    def days(self, lake: Published) -> list[date]:
        if not lake.manifest.tables["churn_alert_days"].rows:
            return []
        made = "SELECT day FROM churn_alert_days WHERE basis NOT IN ('feed_down', 'consent_unknown') ORDER BY day"
        return [row["day"] for row in lake.rows(made)]

    def standing(self, lake: Published) -> str:
        state = lake.manifest.tables.get("churn_withdrawals")
        if state and not state.through:  # left unbuilt by a run that stopped early, which puts nobody back on a list
            earlier = (kept.tables.get("churn_withdrawals") for kept in reversed(kept_manifests(lake.store)))
            state = next((built for built in earlier if built and built.through), state)
        if not state:
            return "FROM churn_alerts"
        withdrawn = select_files(lake.store, state.types, state.all_files)
        return f"FROM churn_alerts ANTI JOIN ({withdrawn}) USING (day, user_id)"

    def files(self, lake: Published, day: date) -> dict[str, bytes]:
        """One with everyone, and one for each named list. A caller fills in `outcome`."""
        rows = sorted(self.rows(lake, day), key=lambda row: row.get("list") or "")
        columns = [name for name in lake.manifest.tables[self.table].types if name != "contact_fields"]
        taken, fields = {*columns, "outcome"}, dict[str, None]()
        for row in rows:
            for name, value in (row.get("contact_fields") or {}).items():
                heading = f"contact_{name}" if name in taken else name
                row[heading], fields[heading] = value, None
        columns += [*fields, "outcome"]
        named = {row["list"] for row in rows if row.get("list") not in _UNNAMED}
        return {self.file(day): _csv(columns, rows)} | {
            self.file(day, name): _csv(columns, [row for row in rows if row["list"] == name]) for name in sorted(named)
        }

    def message(self, lake: Published, day: date, rows: list[Row]) -> tuple[str, str]:
        n_new = sum(row["is_new"] for row in rows)
        lines = [f"{n_new} new, {len(rows) - n_new} listed before.", f"The list: {lake.place(self.file(day))}"]
        sizes = Counter(row["list"] for row in rows if row.get("list") not in _UNNAMED)
        lines += [f"{size} for {name}: {lake.place(self.file(day, name))}" for name, size in sorted(sizes.items())]
        [made] = lake.rows(f"FROM churn_alert_days WHERE day = {literal(day)} LIMIT 1")
        if made.get("n_beyond_cap"):
            lines.append(f"{made['n_beyond_cap']} more qualified, beyond the list's size.")
        if made["basis"] == "ecdf":
            lines.append("There is too little data for a model, so the list rests on unusual silences alone.")
        if made["basis"] != "uplift":
            lines.append("Its order is a rule, not learned from what contact has achieved.")
        if lake.config.alerts.include_user_ids:
            # Percent-encoded, an id cannot be markup, a link or a mention in any service.
            named = rows[:_NAMED_IN_MESSAGE]
            lines += [f"{row['rank']}. {quote(row['user_id'], safe='')}: {row['reason']}" for row in named]
        return f"pulsepath: {_people(len(rows))} to contact, as of {day}", "\n".join(lines)


class ReviewList(DailyList):
    table, title, deliveries = "goal_reviews", "the list of goals to review", f"{DELIVERIES}/goal_reviews"
    order = "ALL"

    def days(self, lake: Published) -> list[date]:
        days = set()
        if lake.manifest.tables[self.table].rows:
            days = {row["day"] for row in lake.rows("SELECT DISTINCT day FROM goal_reviews")}
        if lake.manifest.day and lake.manifest.tables["goals"].rows:
            days.add(lake.manifest.day)  # an empty file says that there is nobody to review
        return sorted(days)

    def message(self, lake: Published, day: date, rows: list[Row]) -> tuple[str, str]:
        """Never an id or a reason: to be on this list can say that someone is ill."""
        people = _people(len({row["user_id"] for row in rows}))
        return f"pulsepath: goals of {people} to review, as of {day}", f"The list: {lake.place(self.file(day))}"


CONTACTS, REVIEWS = ContactList(), ReviewList()


def export_withdrawals(lake: Published, record: Record) -> list[str]:
    """For a system that has already taken a list in."""

    def make() -> dict[str, bytes]:
        return {WITHDRAWALS: _csv(list(state.types), lake.rows("FROM churn_withdrawals ORDER BY day DESC, user_id"))}

    exports = []
    if lake.has("churn_withdrawals") and (state := lake.manifest.tables["churn_withdrawals"]).rows:
        exports = [Export(WITHDRAWALS, lake.stamp("churn_withdrawals"), make)]
    changed = keep_in_step(lake.store, record, WITHDRAWALS, exports)
    return [f"people withdrawn from lists: {lake.place(WITHDRAWALS)}"] if changed and exports else []


def _csv(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> bytes:
    # With a byte order mark, Excel reads names as UTF-8.
    return to_csv(columns, ([row.get(column) for column in columns] for row in rows)).encode("utf-8-sig")


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"
