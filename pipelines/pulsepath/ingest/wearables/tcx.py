"""Garmin's Training Center XML. Only activities count: a course's track points are a plan, not a recording."""

from collections.abc import Iterator
from typing import BinaryIO
from xml.parsers import expat

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import ENTITIES_REFUSED, MAX_DEPTH, TOO_DEEP, Record, read_whole

_FIELDS = {
    ("Trackpoint", "Time"): "time",
    ("HeartRateBpm", "Value"): "bpm",
    ("Lap", "TotalTimeSeconds"): "seconds",
    ("AverageHeartRateBpm", "Value"): "mean_bpm",
    ("Creator", "Name"): "device",
}
_RECORDS = ("Activity", "Lap", "Trackpoint")


def records(stream: BinaryIO, _: set[str]) -> Iterator[Record]:
    """Laps and track points, each with its activity's `sport` and `device`."""
    content = read_whole(stream)
    document = content.lstrip()  # Strava puts spaces before the XML declaration.
    reader = _Reader(lines_before=content.count(b"\n", 0, len(content) - len(document)))
    try:
        reader.parser.Parse(document)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"is not a valid TCX file: {error}") from None
    try:
        reader.parser.Parse(b"", True)
    except expat.ExpatError:
        raise EOFError("it stops before the end of its XML") from None
    return iter(reader.records)


class _Reader:
    def __init__(self, lines_before: int) -> None:
        self.records: list[Record] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.EntityDeclHandler = self._refuse_entity
        self._text: list[str] = []
        self.parser.CharacterDataHandler = self._text.append
        self._lines_before = lines_before
        self._path: list[str] = []
        self._open_records: list[dict[str, str]] = []
        self._parts: list[Record] = []

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        self._path.append(element := name.rpartition(":")[2])
        self._text.clear()
        if self._path[0] != "TrainingCenterDatabase":
            raise InputError("is not a TCX file: its root element is not TrainingCenterDatabase")
        if len(self._path) > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if element in _RECORDS and "Activity" in self._path:
            self._open_records.append({"sport": attributes.get("Sport", ""), "start": attributes.get("StartTime", "")})
            if element != "Activity":
                self._parts.append((self._lines_before + self.parser.CurrentLineNumber, self._open_records[-1]))

    def _close(self, _: str) -> None:
        element = self._path.pop()
        if not self._open_records:
            return
        if field := _FIELDS.get((self._path[-1], element)):
            self._open_records[-1][field] = "".join(self._text).strip()
        elif element in _RECORDS:
            closed = self._open_records.pop()
            if element == "Activity":  # An activity names its device last.
                about = {"sport": closed["sport"], "device": closed.get("device")}
                self.records += [(line, part | about) for line, part in self._parts]
                self._parts.clear()

    def _refuse_entity(self, *_: object) -> None:
        raise InputError(ENTITIES_REFUSED)
