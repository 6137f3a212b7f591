"""Garmin's Training Center XML. Only activities count: a course's track points are a plan, not a recording."""

from collections.abc import Iterator
from typing import BinaryIO
from xml.parsers import expat

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import ENTITIES_REFUSED, Sample, read_whole

MAX_DEPTH = 100
_FIELDS = {("Trackpoint", "Time"): "time", ("HeartRateBpm", "Value"): "bpm", ("Creator", "Name"): "device"}


def samples(stream: BinaryIO) -> Iterator[Sample]:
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
        raise EOFError from None
    return iter(reader.samples)


class _Reader:
    def __init__(self, lines_before: int) -> None:
        self.samples: list[Sample] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.EntityDeclHandler = self._refuse_entity
        self._text: list[str] = []
        self.parser.CharacterDataHandler = self._text.append
        self._lines_before = lines_before
        self._path: list[str] = []
        self._fields: dict[str, str] = {}
        self._line = 0
        self._points: list[tuple[str | None, str, int]] = []

    def _open(self, name: str, _: dict[str, str]) -> None:
        self._path.append(name.rpartition(":")[2])
        self._text.clear()
        if self._path[0] != "TrainingCenterDatabase":
            raise InputError("is not a TCX file: its root element is not TrainingCenterDatabase")
        if len(self._path) > MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} elements deep")
        if self._path[-1] in ("Activity", "Trackpoint"):
            self._fields.clear()
            self._line = self._lines_before + self.parser.CurrentLineNumber

    def _close(self, _: str) -> None:
        element = self._path.pop()
        if self._path and (field := _FIELDS.get((self._path[-1], element))):
            self._fields[field] = "".join(self._text).strip()
        elif element == "Trackpoint" and "bpm" in self._fields and "Activity" in self._path:
            self._points.append((self._fields.get("time"), self._fields["bpm"], self._line))
        elif element == "Activity":  # An activity names its device last.
            self.samples += [(time, bpm, self._fields.get("device"), line) for time, bpm, line in self._points]
            self._points.clear()

    def _refuse_entity(self, *_: object) -> None:
        raise InputError(ENTITIES_REFUSED)
