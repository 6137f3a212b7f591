"""The intraday responses of Fitbit's Web API, whose readings carry only a time of day."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from pulsepath.errors import InputError
from pulsepath.ingest.formats.paths import step


def date_readings(document: Any) -> Any:
    """Gives each reading its date. A response spans 24 hours at most, and may cross one midnight."""
    for series in ("activities-heart", "activities-steps"):
        if not isinstance(document, dict) or series not in document:
            continue
        dataset = step(document.get(f"{series}-intraday"), "dataset")
        day, previous, midnights = str(step(document[series], "dateTime"))[:32], datetime.min, 0
        for reading in dataset if isinstance(dataset, list) else ():
            if not isinstance(reading, dict):
                continue
            reading["time"] = f"{day}T{reading.get('time')}"
            with suppress(ValueError, OverflowError):
                clock = datetime.strptime(reading["time"], "%Y-%m-%dT%H:%M:%S")
                # Clocks that go back for winter do so by an hour.
                midnights += previous - clock > timedelta(hours=1)
                previous, reading["time"] = clock, (clock + timedelta(midnights)).isoformat()
        if midnights > 1:
            raise InputError("has Fitbit readings out of order, so their days are unknown")
    return document
