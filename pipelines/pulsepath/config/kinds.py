"""The kinds of source. Each is declared once, and that drives its config, conversion, landed table and duplicates."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# How a column's text is read, and the type that it is stored as. Without a type, it only informs other columns.
_TYPES = {
    "user": "VARCHAR",
    "id": "VARCHAR",
    "session": "VARCHAR",
    "event id": "UBIGINT",
    "label": "VARCHAR",
    "segment": "VARCHAR",
    "choice": "VARCHAR",
    "time": "TIMESTAMP",
    "end": "DOUBLE",
    "receipt": "",
    "date": "DATE",
    "birthday": "DATE",
    "week": "DATE",
    "date or flag": "DATE",
    "number": "DOUBLE",
    "length": "DOUBLE",
    "position": "BIGINT",
    "answer": "DOUBLE",
    "flag": "BOOLEAN",
    "zone": "VARCHAR",
    "weekdays": "UTINYINT[]",
}


class Stored(NamedTuple):
    type: str
    meaning: str


@dataclass(frozen=True)
class Column:
    name: str
    read_as: str
    required: bool = False
    stored_as: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    found_by_name: bool = True
    """Otherwise it is read only where a preset or the config maps it."""
    identifies: bool = True
    """Whether two rows must agree on it to be the same. An export may fill in the others later."""

    @property
    def stored_name(self) -> str:
        return self.stored_as or self.name

    @property
    def type(self) -> str:
        return _TYPES[self.read_as]


@dataclass(frozen=True)
class SourceKind:
    name: str
    table: str
    """The public table of its rows."""
    own_columns: tuple[Column, ...]
    one_of: tuple[str, ...] = ()
    """Optional columns of which a row needs at least one."""
    maps: tuple[str, ...] = ()
    """The source's settings, each of `name = "column"` pairs, that it may have."""
    about: tuple[str, ...] = ()
    """For statements: the columns that say, with the user, what one is about. The latest word on that holds."""
    days_ahead: int | None = 0
    """How far past a run's day its rows are published; None for any distance."""
    feed: Literal["events", "exercise"] | None = None
    """The feed that it belongs to, if its rows are expected every day."""
    protects_people: bool = False
    """Its rows can hold a person back from a list or a goal, so a rollback keeps its files."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column("user_id", "user", required=True), *self.own_columns)

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.required)

    @property
    def optional(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if not column.required)

    @property
    def is_timed(self) -> bool:
        """Timed rows are things that happened. The others are statements, of which the latest holds."""
        return _TIME in self.columns

    @property
    def landed_table(self) -> str:
        return f"landed_{self.name}"

    @property
    def landed_tables(self) -> tuple[str, ...]:
        """An event may name a device and no user; those have a table of their own."""
        return (self.landed_table, *(["landed_anonymous_events"] if self.name == "events" else []))

    @property
    def day_column(self) -> str | None:
        return next((name for name in ("day", "week_start") if name in self.stored), None)

    @property
    def content(self) -> dict[str, str]:
        """The stored columns that two rows at one instant must agree on to be the same, with their sources' names."""
        own = {c.stored_name: c.name for c in self.own_columns if c.identifies and c.type and c != _TIME}
        return own | {name: name for name in self.maps if name == "properties"}

    @property
    def telling(self) -> list[str]:
        """The content that says what happened. Files that share none of it do not repeat each other."""
        return [
            c.stored_name
            for c in self.own_columns
            if c.read_as in ("label", "number", "answer", "length", "choice") and c.identifies
        ]

    @property
    def stored(self) -> dict[str, Stored]:
        """The landed table's columns."""
        own = {c.stored_name: Stored(c.type, f"From the source's `{c.name}`.") for c in self.columns if c.type}
        maps = {name: Stored("MAP(VARCHAR, VARCHAR)", f"The source's `{name}`, as text.") for name in self.maps}
        return own | maps | (_OF_TIMED_ROWS if self.is_timed else _OF_STATEMENTS) | _ORIGIN


_ORIGIN = {
    "variant": Stored("UINTEGER", "A hash of the row's other columns, to tell it from others in the same file."),
    "file_id": Stored("INTEGER", "The entry in `source_files`."),
    "part": Stored("INTEGER", "Its place in that entry's `parts`."),
    "line": Stored("BIGINT", "The line in that file."),
}
_OF_TIMED_ROWS = {
    "day": Stored("DATE", "The date of `ts`."),
    "is_wall_clock": Stored("BOOLEAN", "Whether `ts` is on the user's own clock. Otherwise it is in UTC."),
    "read_in_zone": Stored("VARCHAR", "The zone in which a time without an offset was read, unless that was UTC."),
    "file_order": Stored("TINYINT", "1 if its file runs forward in time, -1 if backward, and 0 if neither."),
}
_OF_STATEMENTS = {
    "as_of": Stored("TIMESTAMP", "The date in the file's name, else when it was saved. The latest word wins."),
    "stated_on": Stored("DATE", "The first day that it can speak for: it does not rewrite days already published."),
}

_TIME = Column("timestamp", "time", required=True, stored_as="ts")
_END = Column("ended_at", "end", stored_as="seconds", identifies=False)
_DAY = Column("day", "date", required=True)
_DEVICE = Column("device_id", "id")
_MINUTES_A_DAY = (0, 1440)
_MET_MINUTES_A_WEEK = (0, 80640)

_ALL = (
    SourceKind(
        "events",
        "events",
        (
            _TIME,
            Column("screen", "label"),
            Column("event", "label"),
            Column("event_id", "event id", stored_as="id_hash", identifies=False),
            Column("session_id", "session", stored_as="source_session_id", found_by_name=False),
            _DEVICE,
            Column("received_at", "receipt"),
            Column("segment", "segment"),
            Column("sequence", "position", identifies=False),
            Column("alias", "id", found_by_name=False, identifies=False),
            Column("sent_by_server", "flag", found_by_name=False, identifies=False),
        ),
        maps=("properties", "attributes"),
        feed="events",
    ),
    SourceKind(
        "heart_rate", "heart_rate", (_TIME, Column("bpm", "number", required=True), _DEVICE, _END), feed="exercise"
    ),
    SourceKind(
        "workouts",
        "recorded_workouts",
        (
            _TIME,
            _END,
            Column("minutes", "length", limits=_MINUTES_A_DAY),
            Column("activity", "label"),
            Column("intensity", "label"),
            Column("bpm", "number"),
            _DEVICE,
        ),
        one_of=("minutes", "ended_at"),
        feed="exercise",
    ),
    SourceKind(
        "steps",
        "step_counts",
        (_TIME, Column("steps", "number", required=True, limits=(0, 1_000_000)), _END, _DEVICE),
        feed="exercise",
    ),
    SourceKind(
        "activity",
        "activity_summaries",
        (
            _DAY,
            Column("moderate_minutes", "number", limits=_MINUTES_A_DAY),
            Column("vigorous_minutes", "number", limits=_MINUTES_A_DAY),
            Column("steps", "number", limits=(0, 1_000_000)),
            _DEVICE,
        ),
        one_of=("moderate_minutes", "vigorous_minutes", "steps"),
        about=("day", "source", "device_id"),
        feed="exercise",
    ),
    SourceKind(
        "users",
        "users",
        (
            Column("segment", "segment"),
            Column("timezone", "zone"),
            Column("age", "number", limits=(1, 120)),
            Column("birth_date", "birthday"),
            Column("exclude", "flag", stored_as="is_excluded"),
            Column("opted_out", "flag"),
            Column("programme_start", "date"),
            Column("training_days", "weekdays"),
            Column("signed_up", "date"),
            Column("completed", "date or flag"),
            Column("max_heart_rate", "number", limits=(60, 230)),
        ),
        maps=("attributes", "contact_fields"),
        about=("source",),
        days_ahead=None,
        protects_people=True,
    ),
    SourceKind(
        "self_efficacy",
        "self_efficacy",
        (_TIME, Column("answer", "answer", required=True), Column("question", "label")),
    ),
    SourceKind(
        "external_factors",
        "external_factors",
        (_DAY, Column("factor", "label", required=True)),
        about=("day", "factor"),
        protects_people=True,
    ),
    SourceKind(
        "goals_given",
        "goals_given",
        (
            Column("week_start", "week", required=True),
            Column("goal_met_minutes", "number", required=True, limits=_MET_MINUTES_A_WEEK),
        ),
        about=("week_start",),
        days_ahead=1,
        protects_people=True,
    ),
    SourceKind(
        "goal_overrides",
        "goal_overrides",
        (
            _DAY,
            Column("action", "choice", required=True, choices=("pause", "resume", "limit")),
            Column("max_met_minutes", "number", limits=_MET_MINUTES_A_WEEK),
            Column("walking_only", "flag"),
            Column("until", "date"),
            Column("note", "label"),
        ),
        about=("day", "action"),
        days_ahead=None,
        protects_people=True,
    ),
    SourceKind(
        "contacts",
        "contacts",
        (
            _TIME,
            Column("status", "choice", choices=("contacted", "not_reached", "held_out")),
            Column("probability", "number", limits=(0, 1)),
            Column("channel", "label"),
            Column("note", "label", identifies=False),
        ),
        protects_people=True,
    ),
)

KINDS = {kind.name: kind for kind in _ALL}
