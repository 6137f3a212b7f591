"""Fitbit's JSON: intraday responses of the Web API, in local time, and Takeout's heart_rate-*.json files, in UTC."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, BinaryIO

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import Sample, json_records, reach, text

_TAKEOUT_TIME = re.compile(r"(\d\d)/(\d\d)/(?:20)?(\d\d) (\d\d:\d\d:\d\d)")


def samples(stream: BinaryIO) -> Iterator[Sample]:
    for number, (time, bpm) in enumerate(_readings(stream), 1):
        yield time, bpm, "fitbit", number


def _readings(stream: BinaryIO) -> Iterator[tuple[str | None, str | None]]:
    records = list(json_records(stream))
    if any(reach(record, "activities-heart") is not None for record in records):
        for response in records:
            yield from _intraday(response)
    elif not records or any(reach(record, "value", "bpm") is not None for record in records):
        for record in records:
            time = text(record, "dateTime")
            parts = _TAKEOUT_TIME.fullmatch(time or "")
            yield parts.expand(r"20\3-\1-\2T\4Z") if parts else time, text(record, "value", "bpm")
    else:
        raise InputError("is neither a Fitbit heart-rate response nor a Takeout heart_rate file")


def _intraday(response: Any) -> Iterator[tuple[str | None, str | None]]:
    """Readings carry only a time of day. A response spans 24 hours at most, and may cross one midnight."""
    dataset = reach(response, "activities-heart-intraday", "dataset")
    if not isinstance(dataset, list):
        raise InputError("has a Fitbit response without intraday heart rate; request it with a detail level")
    day, previous, midnights = text(response, "activities-heart", 0, "dateTime"), datetime.min, 0
    for reading in dataset:
        written = f"{day}T{text(reading, 'time')}"
        try:
            clock = datetime.strptime(written, "%Y-%m-%dT%H:%M:%S")
        except ValueError:
            yield written, text(reading, "value")
            continue
        # Clocks that go back for winter do so by an hour.
        midnights += previous - clock > timedelta(hours=1)
        if midnights > 1:
            raise InputError("has Fitbit readings out of order, so their days are unknown")
        previous = clock
        yield (clock + timedelta(midnights)).isoformat(), text(reading, "value")
