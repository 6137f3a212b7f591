"""SQL that turns each column's text into a typed value, as its kind declares, and says why a row cannot be kept."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from pulsepath.config.kinds import Column
from pulsepath.config.sources import OWN_WALL_CLOCK
from pulsepath.ingest import times
from pulsepath.ingest.extraction import Extraction, Layout, with_columns
from pulsepath.ingest.mapping import MAP_PREFIXES, PROPERTY, ResolvedSource
from pulsepath.sqltext import identifier, literal

_FIRST_BIRTH = date(1900, 1, 1)
_AS_TEXT = "export the file again with that column as text"


@dataclass(frozen=True)
class Fault:
    """What can be wrong with a row."""

    reason: str
    advice: str = ""
    points_at_file: bool = True
    """Whether many of these mean that the file or its mapping is wrong, and not just a gap or a clock in some rows."""


NO_USER = Fault("no user id", "check columns.user_id", points_at_file=False)


class Conversion:
    """A query over a reader's rows for the kind's stored columns, `reason`, `flaw`, `clue` and `present`.

    A user's row is kept despite a fault in it, so that an exclusion or opt-out is never lost; that is its `flaw`.
    `present` has a bit for each of the kind's columns that has a value.
    """

    def __init__(self, resolved: ResolvedSource, layout: Layout, day_first: bool) -> None:
        self._resolved, self._kind, self._day_first = resolved, resolved.kind, day_first
        self._fields = Extraction(resolved, layout)
        # Each level may use those before it. What is dear to compute gets a name, and so is computed once.
        self._quick: dict[str, str] = {}
        self._read: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._derived: dict[str, str] = {}
        self._faults: list[tuple[Column, str, Fault]] = []
        self._clues = ["0"]
        for column in self._kind.columns:
            if column.read_as in ("user", "length") or self._is_fed(column.name):
                _READERS[column.read_as](self, column)
                if column.limits:
                    low, high = column.limits
                    outside = f"{identifier(column.name)} NOT BETWEEN {low} AND {high}"
                    self._fault(column, outside, f"{column.name} is outside {low} to {high}")
            elif column.type:
                self._read[column.stored_name] = f"NULL::{column.type}"
        self._across_columns()

    @property
    def faults(self) -> dict[str, Fault]:
        return {fault.reason: fault for *_, fault in self._faults}

    @property
    def columns(self) -> list[str]:
        """The stored columns that it gives. Writing those that the file cannot fill would cost as much as the rest."""
        made = {**self._read, **self._values, **self._derived}
        return [name for name in self._kind.stored if name in made and not made[name].startswith("NULL")]

    def query(self, relation: str) -> str:
        rows = self._fields.query(relation)
        for level in (self._quick, self._read, self._values, self._derived):
            rows = with_columns(rows, level)
        stored = {name: identifier(name) for name in self.columns}
        reason, flaw = f"coalesce(fault, {_first(self._faults)})", "NULL::VARCHAR"
        if self._kind.name == "users":
            stored |= {c.stored_name: self._unless_faulty(c) for c in self._kind.own_columns if c.stored_name in stored}
            of_id = [fault for fault in self._faults if fault[0].read_as == "user"]
            reason = f"CASE WHEN {_first(of_id)} IS NOT NULL THEN coalesce(fault, {_first(of_id)}) END"
            flaw = f"coalesce(fault, {_first(self._faults[len(of_id) :])})"
        typed = ", ".join(f'({sql})::{self._kind.stored[name].type} AS "{name}"' for name, sql in stored.items())
        present = " + ".join(
            f"CASE WHEN {self._given(column.name)} THEN {1 << bit} ELSE 0 END"
            for bit, column in enumerate(self._kind.columns)
        )
        return f"""SELECT part_id, line, {typed}, {reason} AS reason, {flaw} AS flaw,
            ({" | ".join(self._clues)})::UTINYINT AS clue, ({present})::UINTEGER AS present FROM {rows}"""

    def _is_fed(self, name: str) -> bool:
        layout = self._fields.layout
        return name in (self._resolved.fields if layout.is_json else self._resolved.found_in(layout.names))

    def _given(self, name: str) -> str:
        typed = self._fields.typed(name)
        is_typed = typed and (pa.types.is_temporal(typed[1]) or pa.types.is_integer(typed[1]))
        return f"{typed[0] if typed and is_typed else self._fields.text(name)} IS NOT NULL"

    def _text(self, name: str) -> str:
        text, missing = self._fields.text(name), [word.lower() for word in self._resolved.limits.missing_ids]
        return f"CASE WHEN list_position({literal(missing)}::VARCHAR[], lower({text})) > 0 THEN NULL ELSE {text} END"

    def _fault(self, column: Column, condition: str, reason: str, advice: str = "") -> None:
        self._faults.append((column, condition, Fault(reason, advice)))

    def _require(self, column: Column, is_missing: str) -> None:
        if column.required:
            self._faults.append((column, is_missing, Fault(f"no value for {column.name}", points_at_file=False)))

    def _user(self, column: Column) -> None:
        # A row that cannot be split may hold anything in place of its id; only an opt-out is worth that risk.
        trusted = "true" if self._is_fed("opted_out") else "fault IS NULL"
        self._read["_user_id"] = f"CASE WHEN {trusted} THEN {self._text('user_id')} END"
        # Contacts come back from our own CSV lists, which put an apostrophe before what could be a formula.
        typed = r"regexp_replace(_user_id, '^''([=+@-])', '\1')" if self._kind.name == "contacts" else "_user_id"
        self._values["user_id"] = f"coalesce(path_user, without_point({typed}))"
        nobody = "user_id IS NULL AND device_id IS NULL" if self._kind.name == "events" else "user_id IS NULL"
        self._faults.append((column, nobody, NO_USER))
        self._fault(column, "is_rounded(user_id)", "user_id was rounded by a spreadsheet", _AS_TEXT)

    def _id(self, column: Column) -> None:
        self._read[column.stored_name] = self._text(column.name)

    def _session(self, column: Column) -> None:
        self._read[column.stored_name] = f"nullif({self._text(column.name)}, '-1')"

    def _event_id(self, column: Column) -> None:
        self._read["_event_id"] = self._text(column.name)
        self._values[column.stored_name] = "stable_hash(_event_id)"
        self._fault(column, "is_rounded(_event_id)", "event_id was rounded by a spreadsheet", _AS_TEXT)

    def _label(self, column: Column) -> None:
        self._read[column.name] = f"nfc_normalize({self._text(column.name)})"
        self._require(column, f"{identifier(column.name)} IS NULL")

    def _segment(self, column: Column) -> None:
        self._read["_segment"] = f"nfc_normalize({self._text(column.name)})"
        self._values["segment"] = "CASE WHEN _segment = 'all' THEN 'all (segment)' ELSE _segment END"

    def _choice(self, column: Column) -> None:
        text, choices = self._fields.text(column.name), ", ".join(column.choices)
        spellings = " ".join(
            f"WHEN regexp_full_match({text}, '(?i){choice.replace('_', '[ _-]?')}(e?d)?') THEN '{choice}'"
            for choice in column.choices
        )
        self._read[column.name] = f"CASE {spellings} END"
        self._require(column, f"is_no_value({text})")
        unread = f"{identifier(column.name)} IS NULL AND NOT is_no_value({text})"
        self._fault(column, unread, f"{column.name} is not one of {choices}")

    def _flag(self, column: Column) -> None:
        text = self._fields.text(column.name)
        # Each flag protects someone, so doubt sets it. Only an empty cell says nothing.
        self._read[column.stored_name] = f"CASE WHEN NOT is_no_value({text}) THEN coalesce(read_flag({text}), true) END"
        if self._kind.name == "users":
            self._fault(column, f"read_flag({text}) IS NULL", f"the flag {column.name} is neither true nor false")

    def _zone(self, column: Column) -> None:
        text = self._fields.text(column.name)
        self._read["timezone"] = f"(SELECT zone FROM zone_names WHERE spelling = lower(replace({text}, ' ', '_')))"
        unread = f"timezone IS NULL AND NOT is_no_value({text})"
        self._fault(column, unread, "timezone is not a known zone", "use names like Europe/Brussels")

    def _weekdays(self, column: Column) -> None:
        text = self._fields.text(column.name)
        self._read[column.name] = f"CASE WHEN NOT is_no_value({text}) THEN read_weekdays({text}) END"
        self._fault(column, f"list_contains({column.name}, 0)", f"{column.name} are not weekdays, or 1 (Monday) to 7")

    def _position(self, column: Column) -> None:
        self._read[column.name] = f"try_cast({self._fields.text(column.name)} AS BIGINT)"

    def _number(self, column: Column, name: str = "") -> None:
        text, typed, name = self._fields.text(column.name), self._fields.typed(column.name), name or column.name
        factor = self._resolved.factors.get(column.name, 1)
        mark = "," if column.name == "steps" else self._fields.layout.spelling.decimal_mark
        may_be_thousands = column.name.endswith("minutes")
        number = f"read_number({text}, {literal(may_be_thousands)})"
        if typed and pa.types.is_integer(typed[1]):
            number, text = f"{typed[0]}::DOUBLE", "NULL::VARCHAR"
        elif typed and pa.types.is_floating(typed[1]):
            number = f"CASE WHEN isfinite({typed[0]}) THEN {typed[0]}::DOUBLE END"
            text = f"CASE WHEN isinf({typed[0]}) THEN 'inf' END"
        elif mark != ".":
            marks = "[.,]" if column.name == "steps" else r"\."
            thousands = f"regexp_replace({text}, '[.,]', '', 'g')::DOUBLE" if mark else "NULL"
            number = f"CASE WHEN has_thousands({text}, '{marks}') THEN {thousands} ELSE {number} END"
        self._read[name] = number if factor == 1 else f"round({number} * {factor!r}::DOUBLE, 9)"
        self._require(column, f"{name} IS NULL AND is_no_value({text})")
        unread = f"{name} IS NULL AND NOT is_no_value({text})"
        for sign, word in ((",", "comma"), (r"\.", "point")):
            reason = f"the {word} in {column.name} is ambiguous"
            advice = "it may mark thousands or decimals; export numbers without a mark for thousands"
            self._fault(column, f"{unread} AND has_thousands({text}, '{sign}')", reason, advice)
        advice = "set answer_labels" if column.read_as == "answer" else ""
        self._fault(column, unread, f"{column.name} is not a number", advice)

    def _length(self, column: Column) -> None:
        self._number(column, "_minutes")
        self._derived[column.name] = "coalesce(_minutes, seconds / 60)"

    def _answer(self, column: Column) -> None:
        self._number(column, "_answer")
        source = self._resolved.source
        if labels := {label.strip().lower(): value for label, value in source.answer_labels.items()}:
            cases = " ".join(f"WHEN {literal(label)} THEN {literal(value)}" for label, value in labels.items())
            self._read["_answer"] = (
                f"CASE lower({self._fields.text('answer')}) {cases} ELSE {self._read['_answer']} END"
            )
        least, most = source.answer_scale
        self._values["answer"] = f"1 + 3 * (_answer - {literal(least)}) / {literal(most - least)}"
        self._fault(column, "answer NOT BETWEEN 1 AND 4", "answer is off the scale", "set answer_scale")

    def _written(self, column: Column, unless: str = "false") -> str:
        """Reads the column as a `written` time, and returns that value's name."""
        name, quick = f"_{column.name}", f"_{column.name}_quick"
        self._quick[quick] = times.quick_clock(self._fields, column.name, self._day_first)
        written = times.as_written(self._fields, column.name, quick, self._day_first)
        self._read[name] = written if unless == "false" else f"CASE WHEN NOT ({unless}) THEN {written} END"
        self._clues.append(f"coalesce({name}.clue, 0)")
        return name

    def _checked_time(self, column: Column, first: date, unless: str = "false") -> str:
        time, is_typed = self._written(column, unless), times.is_typed_time(self._fields, column.name)
        name, text = column.name, "NULL::VARCHAR" if is_typed else self._fields.text(column.name)
        unread = f"{time}.clock IS NULL AND NOT ({unless})"
        if column.required:
            self._fault(column, f"NOT ({self._given(name)})", f"{name} is empty")
        else:
            unread += f" AND NOT is_no_value({text})"
        day_numbers = (
            'check the column; or set ingest.earliest_day, or timestamp_format = "spreadsheet" for day numbers'
        )
        self._fault(column, f"{unread} AND is_rounded({text})", f"{name} was rounded by a spreadsheet", _AS_TEXT)
        self._fault(column, unread, f"{name} is not a date or time", "check the column, or set timestamp_format")
        self._fault(column, f"abs({time}.utc_offset) > 14 * 3600", f"{name} has an impossible UTC offset")
        self._fault(column, f"{time}.clock < {literal(first)}", f"{name} is before {first}", day_numbers)
        if name != "until":  # which is often 9999-12-31
            last = times.LAST_DAY
            self._fault(column, f"{time}.clock >= {literal(last)}", f"{name} is after {last.year - 1}")
        return time

    def _time(self, column: Column) -> None:
        time, zone = self._checked_time(column, self._resolved.limits.earliest_day), self._resolved.timezone
        is_local = f"{time}.utc_offset IS NULL"
        self._values["ts"] = times.instant(self._resolved, time)
        self._values["is_wall_clock"] = is_local if zone == OWN_WALL_CLOCK else "false"
        is_named = zone not in ("UTC", OWN_WALL_CLOCK)
        self._values["read_in_zone"] = f"CASE WHEN {is_local} THEN {literal(zone)} END" if is_named else "NULL"
        self._derived["day"] = "ts::DATE"

    def _end(self, column: Column) -> None:
        time = self._checked_time(column, self._resolved.limits.earliest_day)
        start, end = (f"epoch_us({times.instant(self._resolved, name)})" for name in ("_timestamp", time))
        self._values["seconds"] = f"({end} - {start}) / 1e6"
        self._fault(column, "seconds < 0", "ended_at is before timestamp")

    def _receipt(self, column: Column) -> None:
        time, limits = self._written(column), self._resolved.limits
        # A wall clock may be 14 hours ahead of UTC.
        lead = f"to_seconds(3600 * ({limits.max_hours_ahead} + 14 * is_wall_clock::INTEGER))"
        ahead = (
            f"{time}.clock >= {literal(limits.earliest_day)} AND ts > {times.instant(self._resolved, time)} + {lead}"
        )
        self._faults.append((column, ahead, Fault("timestamp is later than received_at", points_at_file=False)))

    def _date(self, column: Column) -> None:
        time = self._checked_time(column, self._resolved.limits.earliest_day)
        self._values[column.name] = times.calendar_day(self._resolved, time)

    def _week(self, column: Column) -> None:
        self._date(column)
        # An app's week that starts on Sunday belongs to the Monday week that it overlaps most.
        self._values[column.name] = f"date_trunc('week', {self._values[column.name]} + 3)::DATE"

    def _birthday(self, column: Column) -> None:
        self._values[column.name] = times.calendar_day(self._resolved, self._checked_time(column, _FIRST_BIRTH))
        if not self._resolved.source.timestamp_format:
            # A bare year would pass for an epoch, and a two-digit year may be in either century.
            partial = r"\d{1,7}(\.\d*)?|\d\d?\D+(\d\d?\D+)?\d\d"
            reason = f"{column.name} is not a whole date with a four-digit year"
            self._fault(column, f"regexp_full_match({self._fields.text(column.name)}, '{partial}')", reason)

    def _date_or_flag(self, column: Column) -> None:
        flag = f"read_flag({self._fields.text(column.name)})"
        time = self._checked_time(column, self._resolved.limits.earliest_day, unless=f"{flag} IS NOT NULL")
        day = times.calendar_day(self._resolved, time)
        self._values[column.name] = f"CASE WHEN {flag} THEN {literal(_FIRST_BIRTH)} ELSE {day} END"

    def _across_columns(self) -> None:
        kind, user = self._kind, self._kind.columns[0]
        for setting in kind.maps:
            self._map(setting)
        if kind.one_of:
            empty = " AND ".join(f"{c.stored_name} IS NULL" for c in kind.columns if c.name in kind.one_of)
            self._faults.append((user, empty, Fault(f"no value for {' or '.join(kind.one_of)}", points_at_file=False)))
        if "vigorous_minutes" in kind.stored:
            self._fault(user, "moderate_minutes + vigorous_minutes > 1500", "more active minutes than a day has")
        variant = "rest & 4294967295"
        if "id_hash" in kind.stored:
            variant = f"CASE WHEN id_hash IS NULL THEN {variant} ELSE 0 END"
        if "question" in kind.stored:  # equal answers at one time, to questions that the file does not name
            variant = f"CASE WHEN question IS NULL THEN line ELSE {variant} END"
        self._derived["variant"] = variant if kind.name != "users" else "0"

    def _map(self, setting: str) -> None:
        prefix, mark = MAP_PREFIXES[setting], self._fields.layout.spelling.decimal_mark
        names = {}
        for position, field in enumerate(name for name in self._resolved.fields if name.startswith(prefix)):
            text = self._fields.text(field) if prefix == PROPERTY else f"nfc_normalize({self._text(field)})"
            if prefix == PROPERTY and mark != ".":
                text = f"with_decimal_point({text}, {literal(mark == ',')})"
            if self._is_fed(field):
                self._read[value := f"_{setting}_{position}"] = text
                names[field.removeprefix(prefix)] = value
        pairs = ", ".join(f"({literal(name)}, {value})" for name, value in names.items())
        known = f"map_from_entries(list_filter([{pairs}], lambda pair: pair[2] IS NOT NULL))"
        values = ", ".join(names.values())
        is_full = " AND ".join(f"{value} IS NOT NULL" for value in names.values())
        quick = f"CASE WHEN {is_full} THEN map({literal(list(names))}, [{values}]) ELSE {known} END"
        self._values[setting] = quick if names else "NULL"

    def _unless_faulty(self, column: Column) -> str:
        """A user's row that could not be split may have had an opt-out in it; nothing else in it is believed."""
        value = identifier(column.stored_name)
        unsplit = "true" if column.name == "opted_out" and self._is_fed(column.name) else "NULL"
        own = [f"({condition})" for of, condition, _ in self._faults if of == column and column.read_as != "flag"]
        return (
            f"CASE WHEN fault IS NOT NULL THEN {unsplit} WHEN {' OR '.join(own) or 'false'} THEN NULL ELSE {value} END"
        )


_READERS: dict[str, Callable[[Conversion, Column], None]] = {
    "user": Conversion._user,
    "id": Conversion._id,
    "session": Conversion._session,
    "event id": Conversion._event_id,
    "label": Conversion._label,
    "segment": Conversion._segment,
    "choice": Conversion._choice,
    "time": Conversion._time,
    "end": Conversion._end,
    "receipt": Conversion._receipt,
    "date": Conversion._date,
    "birthday": Conversion._birthday,
    "week": Conversion._week,
    "date or flag": Conversion._date_or_flag,
    "number": Conversion._number,
    "length": Conversion._length,
    "position": Conversion._position,
    "answer": Conversion._answer,
    "flag": Conversion._flag,
    "zone": Conversion._zone,
    "weekdays": Conversion._weekdays,
}


def _first(faults: list[tuple[Column, str, Fault]]) -> str:
    cases = " ".join(f"WHEN {condition} THEN {literal(fault.reason)}" for _, condition, fault in faults)
    return f"CASE {cases} END" if faults else "NULL::VARCHAR"
