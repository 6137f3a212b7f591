"""Where the raw files are and how to read them."""

import codecs
import hashlib
import re
from datetime import date
from types import SimpleNamespace
from typing import Any, Literal, Self, get_args
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from pulsepath.config.kinds import KINDS, SourceKind
from pulsepath.config.section import Section
from pulsepath.config.strict import suggestion

Kind = str
AnalyticsPreset = Literal["ga4", "firebase", "amplitude", "mixpanel", "segment", "snowplow", "posthog"]
WearablePreset = Literal[
    "apple_health",
    "fitbit",
    "health_connect",
    "google_fit",
    "google_health",
    "garmin",
    "samsung_health",
    "oura",
    "open_mhealth",
    "tcx",
    "fit",
]
Unit = Literal["milliseconds", "seconds", "minutes", "hours", "per_second", "per_minute"]

OWN_WALL_CLOCK = "user"
_WEARABLES_THAT_NAME_USERS = ("garmin", "open_mhealth")
_URL_SECRETS = re.compile(r"(?<=://)[^/]*@|\?[^/]*=.*")


class Source(Section):
    """A set of files, or a database's table, of one kind that is read in one way."""

    kind: Kind
    """What the rows are: one of the kinds in [sources](sources.md). A preset implies it."""

    path: str = ""
    """A file, a folder, a pattern such as `raw/**/*.csv.gz`, or a URL such as `s3://bucket/events/*`."""

    url: str = Field(default="", repr=False)
    """In place of `path`: a database, as a SQLAlchemy URL. It needs `table` or `query`."""

    table: str = ""
    """A database's table, as `name` or `schema.name`. With `path`, the sheet, SQLite table or section to read."""

    query: str = ""
    """In place of `table`: SQL for the database's rows."""

    cursor: str = ""
    """A database's time or number column that grows as rows are added or changed. Only what changed is then read."""

    storage_options: dict[str, Any] = Field(default={}, repr=False)
    """Passed to fsspec for a `path` that is a URL: an endpoint, say, or keys."""

    name: str = ""
    """What the source is called in messages, `source_files` and `rejected_rows`. By default `kind:path`,
    or `kind:table`."""

    preset: AnalyticsPreset | WearablePreset | Literal["fitabase"] | None = None
    """A vendor's export layout. Anything in `columns` overrides it."""

    columns: dict[str, str] = {}
    """The file's name for each of the kind's columns, where it differs. Dots reach into nested fields
    (`context.device.id`), and an empty name leaves the column unread. `session_id` is read only if named here."""

    properties: dict[str, str] = {}
    """Event properties to keep, as `name = "column"`, for app-specific metrics."""

    attributes: dict[str, str] = {}
    """What to break figures down by, as `name = "column"`, from users or from events."""

    contact_fields: dict[str, str] = {}
    """A users source's ways to reach a person, as `name = "column"`. They go to the contact list, and nowhere else."""

    units: dict[str, Unit] = {}
    """The unit of a column of minutes, a heart rate or samples' offsets (`timestamp`), where its name does not say."""

    user_id_pattern: str | None = None
    """For files that name no user: the part of the path that holds the id, such as `exports/{user_id}/`."""

    timezone: str | None = None
    """The zone of timestamps without an offset, or `user` for each user's own wall clock.
    By default the preset's, else the config's."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read `01/02/2024`. Needed only where no date in a file settles it."""

    timestamp_format: str | None = None
    """A `strptime` pattern for times that are not read without one, or `spreadsheet` for day numbers like 45292.5."""

    encoding: str = "utf-8"
    """The files' text encoding, such as `cp1252` or `utf-16`."""

    header: tuple[str, ...] = ()
    """The column names, for delimited files that have no header row."""

    on_rewrite: Literal["keep", "replace"] = "keep"
    """When a file's content changes: `keep` its earlier rows, but for those that it corrects, or `replace` them all."""

    same_day: Literal["add", "latest"] | None = None
    """Where one activity file has several rows for a user and day: `add` them up, or take the `latest`."""

    answer_scale: tuple[float, float] = (1, 4)
    """The answers that mean least and most self-efficacy. They are mapped linearly to 1 and 4."""

    answer_labels: dict[str, float] = {}
    """The value on `answer_scale` of each answer that is given in words."""

    to_do: str = ""
    """What `pulsepath init` could not settle. No run starts until it is settled, and this line deleted."""

    @model_validator(mode="before")
    @classmethod
    def _fill_kind_and_name(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        filled = dict(given)
        if preset := given.get("preset"):
            filled.setdefault("kind", _kinds_of(preset)[0])
        filled["name"] = given.get("name") or f"{filled.get('kind')}:{_place(given)}"
        return filled

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in KINDS:
            hint = suggestion(kind, KINDS) or f"; use one of {', '.join(KINDS)}"
            raise ValueError(f"unknown kind {kind!r}{hint}")
        return kind

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone not in (None, OWN_WALL_CLOCK, "UTC") and zone not in available_timezones():
            raise ValueError(f"unknown time zone {zone!r}; use a name like 'Europe/Brussels', or '{OWN_WALL_CLOCK}'")
        return zone

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"unknown text encoding {encoding!r}") from None
        return codecs.lookup(encoding).name

    @field_validator("user_id_pattern")
    @classmethod
    def _has_placeholder(cls, pattern: str | None) -> str | None:
        if pattern is not None and pattern.count("{user_id}") != 1:
            raise ValueError("must contain {user_id} once, as in 'exports/{user_id}/'")
        return pattern

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if bool(self.path) == bool(self.url):
            raise ValueError("a source needs either a path or a database's url")
        if self.url and bool(self.table) == bool(self.query):
            raise ValueError("a source with a url needs either a table or a query")
        if self.path and (self.query or self.cursor):
            raise ValueError("query and cursor are for a database; give its url in place of path")
        return self

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        known = [column.name for column in KINDS[self.kind].columns]
        for column in [*self.columns, *self.units]:
            if column not in known:
                hint = suggestion(column, known) or f"; it has {', '.join(known)}"
                raise ValueError(f"a source of kind {self.kind!r} has no column {column!r}{hint}")
        if self.preset and self.kind not in _kinds_of(self.preset):
            raise ValueError(f"preset {self.preset!r} reads {' or '.join(_kinds_of(self.preset))}, not {self.kind}")
        if self.preset in set(get_args(WearablePreset)) - set(_WEARABLES_THAT_NAME_USERS) and not self.user_id_pattern:
            raise ValueError(f"{self.preset} files name no user; set user_id_pattern, as in 'exports/{{user_id}}/'")
        for setting in ("properties", "attributes", "contact_fields"):
            if getattr(self, setting) and setting not in KINDS[self.kind].maps:
                kinds = " or ".join(repr(name) for name, kind in KINDS.items() if setting in kind.maps)
                raise ValueError(f"only a source of kind {kinds} has {setting}")
        if taken := {"all", "segment", "timezone"} & set(self.attributes):
            raise ValueError(f"an attribute cannot be called {min(taken)!r}; map segment and timezone in columns")
        if self.answer_scale[0] == self.answer_scale[1]:
            raise ValueError("the two ends of answer_scale must differ")
        return self

    def user_in_path(self, path: str) -> str | None:
        found = self._search(path)
        return found[1] if found else None

    def without_user(self, path: str) -> str:
        found = self._search(path)
        if not found:
            return path
        elsewhere = re.compile(rf"(?<![^\W_]){re.escape(found[1])}(?![^\W_])")
        return "{user_id}".join(
            elsewhere.sub("{user_id}", part) for part in (path[: found.start(1)], path[found.end(1) :])
        )

    def _search(self, path: str) -> re.Match[str] | None:
        """The pattern starts at a folder's or file's name, and `*` stands for any text within a name."""
        if self.user_id_pattern is None:
            return None
        before, after = (re.escape(part).replace(r"\*", "[^/]*") for part in self.user_id_pattern.split("{user_id}"))
        return re.search(f"(?:^|/){before}([^/]+?){after or '(?:/|$)'}", path)


def without_secrets(path: str) -> str:
    """A path, less the password and the query that a URL may carry."""
    return _URL_SECRETS.sub("", path) if "://" in path else path


def _place(given: dict[str, Any]) -> str:
    if path := given.get("path"):
        return without_secrets(str(path))
    return given.get("table") or f"query-{hashlib.sha256(str(given.get('query')).encode()).hexdigest()[:8]}"


def _kinds_of(preset: object) -> tuple[Kind, ...]:
    if preset == "fitabase":
        return ("heart_rate", "activity", "steps")
    if preset in get_args(WearablePreset):
        return ("heart_rate", "workouts", "steps", "activity", "users")
    return ("events",)


class IngestSettings(Section):
    """What is accepted from any source."""

    exclude_users: tuple[str, ...] = ()
    """Staff and test users to leave out of every table: ids, in which `*` stands for any text."""

    missing_ids: tuple[str, ...] = ("undefined", "null", "(not set)", "(null)", "none", "\\N", "[object Object]")
    """Texts that mean "no value" in an id, a screen or another label, in any letter case."""

    keep_file_order: bool = False
    """Whether a user's events at the same instant are in the order of their lines even in a file that is not in time
    order. Events with the source's own `session_id` always are."""

    earliest_day: date = date(1990, 1, 1)
    """Rows dated before this come from an unset clock, and are rejected."""

    max_hours_ahead: float = Field(default=24, ge=0)
    """An event dated more than this after its `received_at` is rejected."""

    max_unreadable_share: float = Field(default=0.2, ge=0, le=1)
    """The run fails if more of a sizeable file's rows than this are unreadable. Rows with no user do not count."""

    sizeable_file_rows: int = Field(default=50, ge=1)
    """The number of rows from which a file is sizeable."""

    settle_seconds: float = Field(default=0, ge=0)
    """Files changed more recently than this wait for the next run. For writers that pause between whole rows."""

    max_line_bytes: int = Field(default=1 << 20, ge=1024, le=1 << 28)
    """The longest line, or JSON record, that is read."""

    max_nesting: int = Field(default=32, ge=1, le=200)
    """The deepest JSON nesting that is read."""

    max_expansion: int = Field(default=200, ge=1)
    """A compressed file is refused once it has grown past 16 MiB and to this many times its size."""

    @property
    def landed(self) -> SimpleNamespace:
        """Each kind's stored columns, for its landed table's declaration."""
        return SimpleNamespace(**{name: kind.stored for name, kind in KINDS.items()})

    @property
    def timed_tables(self) -> list[str]:
        return [table for kind in KINDS.values() if kind.is_timed for table in kind.landed_tables]

    @property
    def kinds(self) -> dict[str, SourceKind]:
        """For SQL templates."""
        return KINDS
