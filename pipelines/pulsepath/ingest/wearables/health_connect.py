"""Health Connect's records, as apps serialise them: bare, in an array, one a line, or under keys such as `records`."""

from collections.abc import Iterator
from itertools import count
from typing import Any, BinaryIO

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import Sample, json_records, reach, text

_RECORD_KEYS = {"samples", "metadata", "recordType"}


def samples(stream: BinaryIO) -> Iterator[Sample]:
    documents = list(json_records(stream))
    records = list(_records(documents))
    if not records and any(reach(document, "records") != [] for document in documents):
        raise InputError("has no Health Connect records")
    numbers = count(1)
    for record in records:
        series = record.get("samples")
        # Speed, power and cadence records have samples too.
        if isinstance(series, list) and any(reach(sample, "beatsPerMinute") is not None for sample in series):
            device = _device(record.get("metadata"))
            for sample in series:
                yield text(sample, "time"), text(sample, "beatsPerMinute"), device, next(numbers)


def _records(documents: list[Any]) -> Iterator[dict[str, Any]]:
    unseen = documents[::-1]
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict):
            if _RECORD_KEYS & value.keys():
                yield value
            unseen += [inner for key, inner in reversed(value.items()) if key not in _RECORD_KEYS]
        elif isinstance(value, list):
            unseen += reversed(value)


def _device(metadata: Any) -> str | None:
    app = text(metadata, "dataOrigin", "packageName") or text(metadata, "dataOrigin")
    return " ".join(filter(None, [app, text(metadata, "device", "model")])) or None
