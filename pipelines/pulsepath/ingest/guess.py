"""Guessing a file's kind, preset and columns from its names and first values."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pulsepath.config.sources import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, IngestSettings, Kind, Source
from pulsepath.errors import InputError
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.formats.rows import Rows
from pulsepath.ingest.mapping import Reading, plain
from pulsepath.ingest.presets import PRESETS
from pulsepath.ingest.reader import read_member
from pulsepath.ingest.unpack import members
from pulsepath.ingest.wearables import detect

# What teams call each column, best first, as `plain` spells it. A column's own name comes before all of these.
_SYNONYMS = {
    "user_id": "uid user customerid memberid participantid patientid accountid personid distinctid subjectid "
    "participant customer member id",
    "timestamp": "ts eventtime eventtimestamp datetime time occurredat createdat recordedat measuredat answeredat "
    "submittedat date",
    "screen": "screenname page pagename view eventtarget pagepath",
    "event": "eventname eventtype action type",
    "event_id": "messageid insertid",
    "device_id": "anonymousid installid device",
    "received_at": "servertime serverreceivedtime",
    "segment": "country cohort",
    "bpm": "heartrate hr beatsperminute pulse heartratebpm",
    "day": "date activitydate",
    "moderate_minutes": "moderatelyactiveminutes fairlyactiveminutes moderatemin moderate",
    "vigorous_minutes": "veryactiveminutes vigorousmin vigorous",
    "timezone": "tz zone",
    "birth_date": "dateofbirth dob birthday",
    "exclude": "excluded isstaff staff istest testuser isinternal",
    "opted_out": "optout donotcontact unsubscribed",
    "programme_start": "programstart",
    "answer": "response selfefficacy",
    "question": "questionid item",
    "factor": "externalfactor barrier",
    "week_start": "week",
    "goal_met_minutes": "goal weeklygoal",
}
# The most particular first, since nearly every file has a user and a time.
_KINDS: tuple[Kind, ...] = ("goals_given", "activity", "heart_rate", "self_efficacy", "external_factors")
_ONLY_USERS_HAVE = {"age", "birth_date", "exclude", "opted_out", "programme_start", "training_days", "timezone"}
_LOOKS_LIKE_A_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]\d\d?:\d\d|1\d{9}(\d{3}){0,3}$")
_SAMPLE_ROWS = 200


def guess_source(file: RawFile, path: str) -> dict[str, Any]:
    """The settings of a source that would read the file. A required column that cannot be guessed is left out."""
    limits = IngestSettings()
    reading = Reading(Source(kind="events", path=path), limits, "UTC")
    for member in members(file, limits.max_expansion):
        if preset := detect(member.name or file.path, member.head):
            return {"preset": preset, "path": path, "user_id_pattern": _user_id_pattern(file.path)}
    for member in members(file, limits.max_expansion):
        if rows := read_member(member, file.path, reading, _n_familiar):
            return _guess_from_fields(_first_values(rows), path)
    raise InputError("it is empty")


def _guess_from_fields(values: dict[str, str], path: str) -> dict[str, Any]:
    names = {plain(name) for name in values} | {plain(name.partition(".")[0]) for name in values}
    for name, preset in PRESETS.items():
        if preset.signature and all(names & set(map(plain, wanted.split("|"))) for wanted in preset.signature):
            is_activity = name == "fitabase" and "activitydate" in names
            return ({"kind": "activity"} if is_activity else {}) | {"preset": name, "path": path}

    kind = next((kind for kind in _KINDS if set(REQUIRED_COLUMNS[kind][1:]) <= set(_match(kind, values))), None)
    if kind is None:
        as_events = _match("events", values)
        has_actions = bool({"screen", "event"} & set(as_events))
        about_people = _ONLY_USERS_HAVE & set(_match("users", values)) or "user" in plain(path.rpartition("/")[2])[:5]
        kind = "events" if "timestamp" in as_events and (has_actions or not about_people) else "users"
    columns = {column: name for column, name in _match(kind, values).items() if name != column}
    return {"kind": kind, "path": path} | ({"columns": columns} if columns else {})


def _match(kind: Kind, values: dict[str, str]) -> dict[str, str]:
    unused = dict(values)
    matches = {}
    for column in REQUIRED_COLUMNS[kind] + OPTIONAL_COLUMNS[kind]:
        candidates = [
            name
            for synonym in (plain(column), *_SYNONYMS.get(column, "").split())
            for name in unused
            if synonym == plain(name) or (synonym == plain(name.rpartition(".")[2]) and len(synonym) > 2)
        ]
        if column == "timestamp":
            candidates += [name for name, value in unused.items() if _LOOKS_LIKE_A_TIME.match(value)]
        if candidates and column != "session_id":
            matches[column] = candidates[0]
            del unused[candidates[0]]
    return matches


def _n_familiar(names: Sequence[str]) -> int:
    familiar = {word for column, synonyms in _SYNONYMS.items() for word in (plain(column), *synonyms.split())}
    return len(familiar & set(map(plain, names)))


def _first_values(rows: Rows) -> dict[str, str]:
    """Each field's dotted name, with the first value that it has."""
    values = dict.fromkeys(filter(None, rows.names), "")
    table = next(rows.tables, None)
    for row in table.slice(0, _SAMPLE_ROWS).to_pylist() if table else ():
        cells = list(row.values())[2:]
        for name, value in _leaves("", cells[0] if rows.is_json else dict(zip(rows.names, cells, strict=True))):
            values[name] = values.get(name) or value
    parents = {name.rpartition(".")[0] for name in values}
    return {name: value for name, value in values.items() if name not in parents}


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif name and value is not None:
        yield name, str(value)


def _user_id_pattern(path: str) -> str:
    """Takes the file's folder for the user's, or without one, the file's own name."""
    *folders, name = path.split("/")
    if len(folders) > 1:
        return f"{folders[-2]}/{{user_id}}/"
    return f"{folders[0]}/{{user_id}}." if folders and "." in name else "{user_id}." if "." in name else "{user_id}"
