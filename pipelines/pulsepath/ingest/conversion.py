"""SQL that turns each column's text into a typed value, and says why a row cannot be kept."""

from dataclasses import dataclass, field
from datetime import date

from pulsepath.config.sources import OWN_WALL_CLOCK, REQUIRED_COLUMNS
from pulsepath.ingest.extraction import Layout, extraction, text_of
from pulsepath.ingest.mapping import PROPERTY, ResolvedSource
from pulsepath.sqltext import literal

NO_USER = "no user id"
AHEAD_OF_RECEIPT = "timestamp is later than received_at"
DAY_FIRST_CLUE, MONTH_FIRST_CLUE, EITHER_ORDER_CLUE, SHORT_YEAR_CLUE = 1, 2, 4, 8

_LAST_DAY = date(2100, 1, 1)
_FIRST_BIRTH = date(1900, 1, 1)
_TIMES = ("timestamp", "received_at", "day", "week_start", "birth_date", "programme_start")
_FLAGS = {"exclude": "is_excluded", "opted_out": "opted_out"}
_NUMBER_RANGES = {
    "moderate_minutes": (0, 1440),
    "vigorous_minutes": (0, 1440),
    "goal_met_minutes": (0, 80640),
    "age": (1, 120),
}


def is_unreadable(reason: str) -> bool:
    """Whether a rejection points at the file or its mapping, and not at a gap or a wrong clock in one row."""
    return reason not in (NO_USER, AHEAD_OF_RECEIPT) and not reason.startswith("no value for")


@dataclass
class _Conversion:
    reading: ResolvedSource
    times: dict[str, str] = field(default_factory=dict)
    """Times as written. They have a query level of their own, since reading one is too dear to repeat."""
    values: dict[str, str] = field(default_factory=dict)
    """Typed values, from the text. Those named with a leading underscore are only for what follows."""
    derived: dict[str, str] = field(default_factory=dict)
    """Values made from other values."""
    faults: list[tuple[str, str]] = field(default_factory=list)
    """Conditions on the values, each with its reason. The first that holds is given."""

    def text(self, column: str) -> str:
        text = text_of(column, self.reading)
        missing = literal([word.lower() for word in self.reading.limits.missing_ids])
        return f"CASE WHEN list_position({missing}::VARCHAR[], lower({text})) > 0 THEN NULL ELSE {text} END"

    def add_label(self, column: str) -> None:
        self.values[column] = f"nfc_normalize({self.text(column)})"

    def add_segment(self) -> None:
        self.values["_segment"] = f"nfc_normalize({self.text('segment')})"
        self.derived["segment"] = "CASE WHEN _segment = 'all' THEN 'all (segment)' ELSE _segment END"

    def require(self, column: str) -> None:
        self.faults.append((f"{column} IS NULL AND is_no_value(text_{column})", f"no value for {column}"))

    def add_number(self, column: str) -> None:
        self.values[column] = f"read_number(text_{column}, {literal(column.endswith('minutes'))})"
        if column in REQUIRED_COLUMNS[self.reading.source.kind]:
            self.require(column)
        unread = f"{column} IS NULL AND NOT is_no_value(text_{column})"
        self.faults.append(
            (rf"{unread} AND regexp_full_match(text_{column}, '\d,\d+')", f"the comma in {column} is ambiguous")
        )
        self.faults.append((unread, f"{column} is not a number"))
        if column in _NUMBER_RANGES:
            low, high = _NUMBER_RANGES[column]
            self.faults.append((f"{column} NOT BETWEEN {low} AND {high}", f"{column} is outside {low} to {high}"))

    def add_time(self, column: str, day_first: bool) -> None:
        source, text = self.reading.source, f"text_{column}"
        epoch_offset = "NULL" if self.reading.preset.has_local_epochs else "0"
        written = f"read_time({text}, {literal(day_first)}, {epoch_offset})"
        if source.timestamp_format:
            written = f"CASE WHEN {_formatted(text, source.timestamp_format)}.clock IS NULL THEN {written}"
            written += f" ELSE {_formatted(text, source.timestamp_format)} END"
        self.times[f"_{column}"] = written
        self.values |= {f"_{column}_{part}": f"_{column}.{part}" for part in ("clock", "utc_offset", "clue")}
        if column == "received_at":
            return
        clock, first = f"_{column}_clock", _FIRST_BIRTH if column == "birth_date" else self.reading.limits.earliest_day
        if column in REQUIRED_COLUMNS[source.kind]:
            self.faults.append((f"{text} IS NULL", f"{column} is empty"))
            unread = f"{clock} IS NULL"
        else:
            unread = f"{clock} IS NULL AND NOT is_no_value({text})"
        self.faults += [
            (f"{unread} AND is_rounded({text})", f"{column} was rounded by a spreadsheet"),
            (unread, f"{column} is not a date or time"),
            (f"abs(_{column}_utc_offset) > 14 * 3600", f"{column} has an impossible UTC offset"),
            (f"{clock} < {literal(first)}", f"{column} is before {first}"),
            (f"{clock} >= {literal(_LAST_DAY)}", f"{column} is after {_LAST_DAY.year - 1}"),
        ]
        if column == "birth_date" and not source.timestamp_format:
            # A bare year would pass for an epoch, and a two-digit year may be in either century.
            partial = rf"regexp_full_match({text}, '\d{{1,7}}(\.\d*)?|\d\d?\D+(\d\d?\D+)?\d\d')"
            self.faults.append((partial, "birth_date is not a whole date with a four-digit year"))

    def instant(self, column: str) -> str:
        clock, offset, zone = f"_{column}_clock", f"_{column}_utc_offset", self.reading.timezone
        local = (
            f"epoch_us({clock})" if zone in ("UTC", OWN_WALL_CLOCK) else f"epoch_us(timezone({literal(zone)}, {clock}))"
        )
        return f"""CASE WHEN {clock} >= {literal(_LAST_DAY)} THEN NULL
            WHEN {offset} IS NULL THEN make_timestamp({local})
            ELSE make_timestamp(epoch_us({clock}) - {offset}::BIGINT * 1000000) END"""

    def calendar_day(self, column: str) -> str:
        """The date as written; but a UTC time other than midnight is a local day's start, or a moment in it."""
        clock, zone = f"_{column}_clock", self.reading.timezone
        zone = self.reading.default_timezone if zone == OWN_WALL_CLOCK else zone
        return f"""CASE WHEN _{column}_utc_offset = 0 AND {clock} <> date_trunc('day', {clock})
            THEN timezone({literal(zone)}, {clock}::TIMESTAMPTZ)::DATE ELSE {clock}::DATE END"""


def conversion(reading: ResolvedSource, layout: Layout, relation: str, day_first: bool) -> str:
    """A query over a reader's rows for the kind's landed columns, `reason`, `clue` and `present`.

    `present` has a bit for each of the reading's fields that has a value. A user's row is kept despite an
    unreadable attribute, so that an exclusion or opt-out on it is never lost; its fault is given as `flaw`.
    """
    c = _Conversion(reading)
    kind = reading.source.kind
    c.values["_user_id"] = f"CASE WHEN problem IS NULL THEN {c.text('user_id')} END"
    c.derived["user_id"] = "coalesce(path_user, without_point(_user_id))"
    if "device_id" in reading.columns:
        c.values["device_id"] = c.text("device_id")
    c.faults += [
        ("user_id IS NULL AND device_id IS NULL" if kind == "events" else "user_id IS NULL", NO_USER),
        ("is_rounded(user_id)", "user_id was rounded by a spreadsheet"),
    ]
    n_row_faults = len(c.faults)
    times = [column for column in reading.columns if column in _TIMES]
    if "received_at" in times and not (layout.is_json or "received_at" in reading.found_in(layout.names)):
        times.remove("received_at")
    for column in times:
        c.add_time(column, day_first)
    if "timestamp" in times:
        c.derived["ts"] = c.instant("timestamp")
        c.derived["is_wall_clock"] = "_timestamp_utc_offset IS NULL" if reading.timezone == OWN_WALL_CLOCK else "false"
    identity = _KINDS[kind](c)

    n_row_faults = n_row_faults if kind == "users" else len(c.faults)
    kept = [name for name in [*c.values, *c.derived] if not name.startswith("_")]
    if kind == "users":
        kept = [_unless_faulty(name, c.faults) for name in kept]
    if identity:
        kept.append("ts::DATE AS day")
        content = _joined(["user_id", "epoch_us(ts)", *identity])
        kept.append(f"stable_hash({f'coalesce(_event_id, {content})' if kind == 'events' else content}) AS tiebreak")
    clue = " | ".join(["0", *(f"coalesce(_{column}_clue, 0)" for column in times)])
    present = " + ".join(
        f"CASE WHEN {text_of(column, reading)} IS NULL THEN 0 ELSE {1 << bit} END"
        for bit, column in enumerate(watched_columns(reading))
    )
    return f"""SELECT part_id, line, {", ".join(kept)},
            coalesce(problem, {_first(c.faults[:n_row_faults])}) AS reason, {_first(c.faults[n_row_faults:])} AS flaw,
            ({clue})::UTINYINT AS clue, ({present or 0})::USMALLINT AS present
        FROM (SELECT *{_select(c.derived)} FROM (SELECT *{_select(c.values)} FROM (
            SELECT *{_select(c.times)} FROM ({extraction(reading, layout, relation)}))))"""


def watched_columns(reading: ResolvedSource) -> list[str]:
    return [column for column in reading.fields if not column.startswith(PROPERTY)]


def _events(c: _Conversion) -> list[str]:
    for column in ("screen", "event"):
        c.add_label(column)
    c.add_segment()
    c.values["_event_id"] = c.text("event_id")
    c.values["source_session_id"] = f"nullif({c.text('session_id')}, '-1')"
    c.derived["has_id"] = "_event_id IS NOT NULL"
    named = {column: text_of(column, c.reading) for column in c.reading.fields if column.startswith(PROPERTY)}
    pairs = ", ".join(f"({literal(column.removeprefix(PROPERTY))}, {text})" for column, text in named.items())
    known = f"map_from_entries(list_filter([{pairs}], lambda pair: pair[2] IS NOT NULL))"
    empty = "MAP {}::MAP(VARCHAR, VARCHAR)"
    c.values["properties"] = (
        f"CASE WHEN coalesce({', '.join(named.values())}) IS NULL THEN {empty} ELSE {known} END" if named else empty
    )
    c.faults.append(("is_rounded(_event_id)", "event_id was rounded by a spreadsheet"))
    if "_received_at" in c.times:
        # A wall clock may be 14 hours ahead of UTC.
        lead = f"to_seconds(3600 * ({c.reading.limits.max_hours_ahead} + 14 * is_wall_clock::INTEGER))"
        is_known = f"_received_at_clock >= {literal(c.reading.limits.earliest_day)}"
        c.faults.append((f"{is_known} AND ts > {c.instant('received_at')} + {lead}", AHEAD_OF_RECEIPT))
    values = ["screen", "event", "device_id", "source_session_id", "segment", "rest"]
    return [*values, "CASE WHEN cardinality(properties) > 0 THEN properties::VARCHAR END"]


def _heart_rate(c: _Conversion) -> list[str]:
    c.add_number("bpm")
    return ["bpm", "device_id", "rest"]


def _activity(c: _Conversion) -> list[str]:
    c.derived["day"] = c.calendar_day("day")
    c.add_number("moderate_minutes")
    c.add_number("vigorous_minutes")
    c.faults.append(("moderate_minutes + vigorous_minutes > 1500", "more active minutes than a day has"))
    return []


def _users(c: _Conversion) -> list[str]:
    c.add_segment()
    c.add_number("age")
    c.values["timezone"] = "(SELECT zone FROM zone_names WHERE spelling = lower(replace(text_timezone, ' ', '_')))"
    c.values["training_days"] = (
        "CASE WHEN NOT is_no_value(text_training_days) THEN read_weekdays(text_training_days) END"
    )
    c.derived |= {column: c.calendar_day(column) for column in ("birth_date", "programme_start")}
    c.faults += [
        ("timezone IS NULL AND NOT is_no_value(text_timezone)", "timezone is not a known zone"),
        ("list_contains(training_days, 0)", "training_days are not weekdays, or 1 (Monday) to 7"),
    ]
    for flag in _FLAGS:
        # Doubt is settled on the side of leaving a person alone.
        c.values[_FLAGS[flag]] = f"coalesce(read_flag(text_{flag}), true)"
        c.faults.append((f"read_flag(text_{flag}) IS NULL", f"the flag {flag} is neither true nor false"))
    return []


def _self_efficacy(c: _Conversion) -> list[str]:
    source = c.reading.source
    least, most = source.answer_scale
    labels = "".join(
        f"WHEN {literal(label.strip().lower())} THEN {literal(value)} " for label, value in source.answer_labels.items()
    )
    worded = f"CASE lower(text_answer) {labels} END" if labels else "NULL"
    c.values["_answer"] = f"coalesce({worded}, read_number(text_answer, false))"
    c.derived["answer"] = f"1 + 3 * (_answer - {literal(least)}) / {literal(most - least)}"
    c.add_label("question")
    c.require("answer")
    c.faults += [
        ("answer IS NULL", "answer is not a number"),
        ("answer NOT BETWEEN 1 AND 4", "answer is off the scale"),
    ]
    return ["question", "answer", "rest"]


def _external_factors(c: _Conversion) -> list[str]:
    c.derived["day"] = c.calendar_day("day")
    c.add_label("factor")
    c.faults.append(("factor IS NULL", "no value for factor"))
    return []


def _goals_given(c: _Conversion) -> list[str]:
    # An app's week that starts on Sunday belongs to the Monday week that it overlaps most.
    c.derived["week_start"] = f"date_trunc('week', {c.calendar_day('week_start')} + 3)::DATE"
    c.add_number("goal_met_minutes")
    return []


# Each adds its kind's values and faults, and returns what tells its rows apart, besides user and time.
_KINDS = {
    "events": _events,
    "heart_rate": _heart_rate,
    "activity": _activity,
    "users": _users,
    "self_efficacy": _self_efficacy,
    "external_factors": _external_factors,
    "goals_given": _goals_given,
}


def _formatted(text: str, pattern: str) -> str:
    if pattern == "spreadsheet":
        return f"read_spreadsheet_time({text})"
    offset = "0" if "%z" in pattern or "%Z" in pattern else "NULL"
    return f"written(try_strptime({text}, {literal(pattern)}), {offset}, 0)"


def _unless_faulty(name: str, faults: list[tuple[str, str]]) -> str:
    own = " OR ".join(f"({condition})" for condition, reason in faults if reason.startswith(f"{name} "))
    return f"CASE WHEN {own} THEN NULL ELSE {name} END AS {name}" if own and name != "user_id" else name


def _joined(values: list[str]) -> str:
    return f"concat({', chr(31), '.join(values)})"


def _select(values: dict[str, str]) -> str:
    return "".join(f', {sql} AS "{name}"' for name, sql in values.items())


def _first(faults: list[tuple[str, str]]) -> str:
    cases = " ".join(f"WHEN {condition} THEN {literal(reason)}" for condition, reason in faults)
    return f"CASE {cases} END" if faults else "NULL::VARCHAR"
