"""Google Fit's JSON: a dataset from the REST API, or a file from Takeout's "All Data" folder."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, BinaryIO

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import Sample, json_records, reach, text

HEART_RATE = "com.google.heart_rate.bpm"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def samples(stream: BinaryIO) -> Iterator[Sample]:
    for number, point in enumerate(_points(stream), 1):
        if reach(point, "dataTypeName") in (HEART_RATE, None):
            bpm = text(point, "value", 0, "fpVal") or text(point, "fitValue", 0, "value", "fpVal")
            yield _iso(text(point, "startTimeNanos")), bpm, text(point, "originDataSourceId") or None, number


def _points(stream: BinaryIO) -> Iterator[Any]:
    for dataset in json_records(stream):
        points = reach(dataset, "point") or reach(dataset, "Data Points") or []
        if not isinstance(points, list) or not (
            points or text(dataset, "dataSourceId") or text(dataset, "Data Source")
        ):
            raise InputError("is not a Google Fit dataset: it has no list of points")
        yield from points


def _iso(nanoseconds: str | None) -> str | None:
    try:
        return (_EPOCH + timedelta(microseconds=int(nanoseconds or "") // 1000)).isoformat()
    except (ValueError, OverflowError):
        return nanoseconds
