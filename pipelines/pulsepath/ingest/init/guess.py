"""Guessing a file's kind, preset, columns and units. A name proposes a column, and its values must agree."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pulsepath.config.kinds import KINDS, Column
from pulsepath.config.sources import IngestSettings, Source
from pulsepath.errors import InputError
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.formats import units
from pulsepath.ingest.formats.paths import EACH, PLACE, Keys
from pulsepath.ingest.formats.sample import DATE, NUMBER, TIME, Leaves, are_mostly, dotted, look
from pulsepath.ingest.formats.shapes import JOIN, dates_and_clocks
from pulsepath.ingest.mapping import ResolvedSource, plain
from pulsepath.ingest.presets import PRESETS
from pulsepath.ingest.reader import tables_in
from pulsepath.ingest.unpack import members

# What teams call each column, best first, as `plain` spells it and less any unit. Its own name comes before these.
_SYNONYMS = {
    "user_id": "uid user customerid memberid participantid patientid accountid personid distinctid subjectid pid "
    "userreferenceid participant patient subject customer member id",
    "timestamp": "ts eventtime eventtimestamp datetime starttime startdatetime startedat start startdate time "
    "occurredat recordedat measuredat answeredat submittedat contactedat createdat date",
    "ended_at": "endtime enddatetime enddate end stoptime finishedat",
    "screen": "screenname page pagename view eventtarget pagepath",
    "event": "eventname eventtype action type",
    "event_id": "messageid insertid",
    "device_id": "anonymousid installid device",
    "received_at": "servertime serverreceivedtime",
    "segment": "country cohort",
    "bpm": "heartrate hr beatsperminute pulse heartratevalue heartrates heartratevalues heartratesamples hrsamples "
    "timeoffsetheartratesamples heartrateitems averageheartrate avgheartrate avghr meanheartrate",
    "steps": "stepcount totalsteps steptotal dailysteps",
    "minutes": "duration activeduration movingtime elapsedtime workoutduration length",
    "activity": "activitytype activityname workouttype workoutactivitytype exercisetype sport sporttype "
    "workout exercise",
    "day": "date activitydate calendardate summarydate",
    "moderate_minutes": "moderate moderatelyactive fairlyactive moderateactivity moderateintensity moderateduration "
    "moderateintensityduration mediumactivitytime",
    "vigorous_minutes": "vigorous veryactive vigorousactivity vigorousintensity vigorousduration "
    "vigorousintensityduration highactivitytime",
    "timezone": "tz zone",
    "birth_date": "dateofbirth dob birthday",
    "exclude": "excluded isstaff staff istest testuser isinternal",
    "opted_out": "optout donotcontact unsubscribed",
    "programme_start": "programstart",
    "signed_up": "signedupat signupdate signup registeredat registrationdate datejoined createdat",
    "max_heart_rate": "maxhr hrmax",
    "answer": "response selfefficacy",
    "question": "questionid item",
    "factor": "externalfactor barrier",
    "week_start": "week",
    "goal_met_minutes": "goal weeklygoal",
}
# The most particular first, since nearly every file has a user and a time.
_NAMED_KINDS = ("goals_given", "goal_overrides", "self_efficacy", "external_factors")
_ONLY_USERS_HAVE = {"age", "birth_date", "exclude", "opted_out", "programme_start", "training_days", "timezone"}
# What a file's own name says of a column that is only called `value`.
_FILE_HINTS = {"bpm": r"heart|pulse|(?<![a-z])hr(?![a-z])", "steps": "step"}
_NOT_WHEN_IT_HAPPENED = re.compile("updat|modif|export|receiv|upload|sync|birth|dob|(?:^|[^a-z])end|expir|signup")
_UNIT_WORDS = re.compile(r"(in)?(milliseconds|millis|seconds|secs?|minutes|mins?|hours|bpm)$|^minutes")
_SAMPLE_ROWS = 200


@dataclass
class Guess:
    """A source's settings but for its path. A required column that cannot be guessed is left out."""

    settings: dict[str, Any]
    doubts: list[str] = field(default_factory=list)
    names_users: bool = True


def guess_sources(file: RawFile) -> list[Guess]:
    """One for each kind of row that the file holds."""
    limits = IngestSettings()
    resolved = ResolvedSource(Source(kind="events", path=file.path), limits, "UTC")
    for member in members(file, limits.max_expansion):
        if member.head.partition(b"\n")[0].count(b"\t") + 1 == len(PRESETS["snowplow"].header):
            return [Guess({"preset": "snowplow"})]
        found: dict[str, list[Guess]] = {}
        for table, rows in tables_in(member, resolved, _n_familiar).items():
            if rows:
                leaves = look(rows, _SAMPLE_ROWS)[0]
                found[table] = _by_signature(leaves) or _by_fields(
                    leaves, f"{member.name or file.path} {table}".lower()
                )
        if len(found) == 1:
            return found.popitem()[1]
        if found:
            return _of_tables(found)
    raise InputError("it is empty")


def _of_tables(found: dict[str, list[Guess]]) -> list[Guess]:
    """A source for each sheet or table that is about users; a workbook also has notes and sums."""
    guesses = [replace(one, settings=one.settings | {"table": table}) for table, own in found.items() for one in own]
    return [guess for guess in guesses if guess.names_users] or guesses


def _n_familiar(names: Sequence[str]) -> int:
    familiar = {word for column, synonyms in _SYNONYMS.items() for word in (plain(column), *synonyms.split())}
    return sum(bool(familiar & _spellings((name,))) for name in set(names))


def _by_signature(leaves: Leaves) -> list[Guess]:
    names = {plain(name) for keys in leaves for name in (dotted(keys), keys[0])}
    for name, preset in PRESETS.items():
        if preset.signature and all(names & set(map(plain, wanted.split("|"))) for wanted in preset.signature):
            kind = "activity" if "activitydate" in names else "steps" if "activityminute" in names else None
            return [Guess(({"kind": kind} if kind and name == "fitabase" else {}) | {"preset": name})]
    return []


def _by_fields(leaves: Leaves, file_name: str) -> list[Guess]:
    found = {kind: _Match(kind, leaves, file_name) for kind in KINDS}
    events, users = found["events"], found["users"]
    has_actions = events.has("screen") or events.has("event")
    if kind := next((kind for kind in _NAMED_KINDS if found[kind].is_complete), None):
        return [found[kind].guess()]
    if found["contacts"].is_complete and (found["contacts"].has("status") or "contacts" in file_name):
        return [found["contacts"].guess()]
    if found["activity"].is_complete and not found["steps"].has_times_of_day:
        return [found["activity"].guess()]
    if not events.has("screen"):
        workouts = found["workouts"]
        if workouts.is_complete and (workouts.has("activity") or re.search("workout|exercise", file_name)):
            return [workouts.guess()]
        if measured := [found[kind] for kind in ("heart_rate", "steps") if found[kind].is_complete]:
            daily = "its rows are days, not moments, so it may hold daily averages; check kind"
            return [match.guess(*[daily] * (not match.has_times_of_day)) for match in measured]
    is_about_people = any(map(users.has, _ONLY_USERS_HAVE)) or re.search(
        r"(user|people|member|particip)[^/]*$", file_name
    )
    cannot_tell = f"it cannot tell what the rows are; set kind to one of {', '.join(KINDS)}, and name its columns"
    if events.has("timestamp") and (has_actions or not (is_about_people and users.has_a_row_each)):
        is_plain_log = has_actions or not events.unexplained_numbers
        return [events.guess(*[cannot_tell] * (not is_plain_log))]
    is_known = is_about_people or users.has("segment")
    return [users.guess(*[cannot_tell] * (not (is_known and users.has_a_row_each)))]


def _spellings(keys: Keys) -> set[str]:
    """A field's name in full, its last two parts and its last; each with and without a unit."""
    parts = [part for key in keys for part in key.split(".") if part != EACH and not part.isdecimal()] or list(keys)
    whole = {plain("".join(parts[-n:])) for n in (len(parts), 2, 1)} - ({"id"} if len(parts) > 1 else set())
    short_unit = re.sub(r"[_ (\[]+(ms|s|h)[)\]]?$", "", parts[-1])
    return whole | {_UNIT_WORDS.sub("", name) for name in [*whole, plain(short_unit)]}


def _numbers(values: Sequence[str]) -> list[float]:
    return [float(value.replace(",", ".")) for value in values if NUMBER.fullmatch(value)]


class _Match:
    """The fields that would feed one kind's columns."""

    def __init__(self, kind: str, leaves: Leaves, file_name: str) -> None:
        self._kind, self._leaves, self._file_name = KINDS[kind], leaves, file_name
        self._unused = {keys: _spellings(keys) for keys in leaves if PLACE not in keys}
        self._fields: dict[str, tuple[Keys, ...]] = {}
        self._doubts: list[str] = []
        for column in self._kind.columns:
            if column.found_by_name and (fields := self._find(column)):
                self._fields[column.name] = fields
                self._unused = {keys: names for keys, names in self._unused.items() if keys not in fields}

    def has(self, column: str) -> bool:
        return column in self._fields

    @property
    def is_complete(self) -> bool:
        kind = self._kind
        return all(map(self.has, kind.required[1:])) and any(map(self.has, kind.one_of or kind.required[1:]))

    @property
    def has_times_of_day(self) -> bool:
        values = self._values("timestamp")
        is_spread = any(EACH in keys for fields in self._fields.values() for keys in fields)
        return self.is_complete and (is_spread or not all(map(DATE.fullmatch, values)) or not values)

    @property
    def has_a_row_each(self) -> bool:
        return len(set(ids := self._values("user_id"))) >= 0.9 * len(ids)

    @property
    def unexplained_numbers(self) -> bool:
        others = (keys for keys in self._unused if not re.search("id$|^unnamed|^index|^row", plain(keys[-1])))
        return any(are_mostly(NUMBER, self._leaves[keys]) for keys in others)

    def guess(self, *doubts: str) -> Guess:
        is_only_id = self.has("user_id") and plain(dotted(self._fields["user_id"][0])) == "id"
        if is_only_id and self._kind.is_timed and any(re.search("(_id|Id|ID)$", keys[-1]) for keys in self._unused):
            doubts += ("several columns hold ids; check columns.user_id",)
        named = {column: JOIN.join(map(dotted, fields)) for column, fields in self._fields.items()}
        stated = {column: unit for column in named if (unit := self._unit(column))}
        settings = {
            "kind": self._kind.name,
            "columns": {c: name for c, name in named.items() if name != c},
            "units": stated,
        }
        return Guess(
            {key: value for key, value in settings.items() if value}, [*doubts, *self._doubts], self.has("user_id")
        )

    def _values(self, column: str) -> list[str]:
        return self._leaves[self._fields[column][-1]] if self.has(column) else []

    def _find(self, column: Column) -> tuple[Keys, ...]:
        is_moment = column.read_as in ("time", "end")
        pairs = dates_and_clocks(self._leaves, column.read_as == "end") if is_moment else {}
        has_whole_times = any(
            are_mostly(TIME, values) and not are_mostly(DATE, values) for values in self._leaves.values()
        )
        if len(pairs) == 1 and (all(pairs.values()) or not has_whole_times):
            [(pair, is_clear)] = pairs.items()
            self._doubts += [] if is_clear else [f"two columns may be a date and its time; check columns.{column.name}"]
            return pair
        synonyms = [plain(column.name), *_SYNONYMS.get(column.name, "").split()]
        if re.search(_FILE_HINTS.get(column.name, "$^"), self._file_name):
            synonyms += ["value", "count"]
        named = [keys for synonym in synonyms for keys, names in self._unused.items() if synonym in names]
        fitting = [keys for keys in dict.fromkeys(named) if self._fits(column, keys)]
        if column.name not in ("timestamp", "day"):
            # Of a pair of a time and a value, the value is last.
            return tuple(sorted(fitting, key=lambda keys: keys[-1] == "0")[:1])
        # A sample's own time comes before its record's.
        times = [keys for keys in self._unused if self._leaves[keys] and self._fits(column, keys)]
        times = [keys for keys in times if not _NOT_WHEN_IT_HAPPENED.search(keys[-1].rpartition(".")[2].lower())]
        if not fitting and len(times) > 1:
            self._doubts.append(f"several columns hold times; check columns.{column.name}")
        return tuple(sorted(fitting or times, key=lambda keys: -keys.count(EACH))[:1])

    def _fits(self, column: Column, keys: Keys) -> bool:
        values = self._leaves[keys]
        if not values or (keys == (column.name,) and not column.choices and column.name != "steps"):
            return True
        if column.read_as in ("time", "end", "receipt", "date", "week"):
            return are_mostly(DATE, values) or are_mostly(TIME, values)
        if column.choices:
            return all(plain(value) in map(plain, column.choices) for value in values)
        if column.read_as == "user" and plain(keys[-1]) == "id" and self._kind.name != "users":
            return len(set(values)) < len(values) or len(values) == 1  # Otherwise it numbers the rows.
        if column.read_as not in ("number", "length") or units.spelled_minutes(values[0]) is not None:
            return True
        numbers = _numbers(values)
        return bool(numbers) and (column.name != "bpm" or statistics.median(numbers) < 250)

    def _unit(self, column: str) -> str | None:
        """The unit that the values show, where nothing in the file states one."""
        keys, numbers = self._fields[column][0], list(filter(None, _numbers(self._values(column))))
        is_stated = any(
            other[:-1] == keys[:-1] and plain(other[-1]).endswith(("unit", "units")) for other in self._leaves
        )
        if not units.words(column) or not numbers or is_stated or units.unit_in_name(column, dotted(keys)):
            return None
        usual = statistics.median(numbers)
        if column == "bpm":
            unit, is_clear = (None, usual >= 30) if usual > 5 else ("per_second", False)
        elif usual <= 300:
            unit, is_clear = None, usual >= 4
        elif usual < 50_000:
            unit, is_clear = "seconds", usual >= 900
        else:
            unit, is_clear = "milliseconds", usual >= 200_000
        if not is_clear:
            self._doubts.append(f"the unit of {column} is not clear; set or check units.{column}")
        return unit
