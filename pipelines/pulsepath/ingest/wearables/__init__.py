"""Heart rate from wearables' own export formats.

A reader takes a byte stream and yields batches of `timestamp`, `bpm` and `device_id`, as text, and `line`: the line in
an XML file, else the sample's number. A time without an offset is the wearer's wall clock. A value that makes no sense
is passed on, to be rejected with a reason. A file that stops short raises EOFError, any other fault InputError.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 50_000

# Per format: what its start looks like, and the names that only its files have.
_SIGNS = {
    "fit": (rb"\A[\x0c\x0e].{7}\.FIT", r"\.fit"),
    "apple_health": (rb"\A[^<{\[,]*<.*?(?<=<)(!DOCTYPE )?HealthData\b", r"(^|/)export\.xml"),
    "tcx": (rb"\A[^<{\[,]*<.*?(?<=<)(\w+:)?TrainingCenterDatabase\b", r"\.tcx"),
    "fitbit": (
        rb'"activities-heart"\s*:|"dateTime"\s*:[^{}]{,99}\{[^{}]*"bpm"\s*:',
        r"(^|/)heart_rate-[\d-]{10}\.json",
    ),
    "google_fit": (rb'"(dataTypeName|dataSourceId|Data Source)"\s*:\s*"(\w+:)?com\.google\.heart_rate\.bpm', None),
    "health_connect": (
        rb'"samples"\s*:\s*\[\s*\{[^{}]*"beatsPerMinute"|"dataOrigin"\s*:|"recordType"\s*:\s*"\w+Record"',
        None,
    ),
}


def detect(name: str, head: bytes) -> str | None:
    """The format of a file that starts with `head`. Its name decides only where its content does not."""
    unpadded = head.replace(b"\0", b"")  # ASCII in UTF-16
    for format_name, (content, _) in _SIGNS.items():
        if re.search(content, head if format_name == "fit" else unpadded, re.DOTALL):
            return format_name
    for format_name, (_, naming) in _SIGNS.items():
        if naming and re.search(rf"{naming}(\.gz)?$", name, re.IGNORECASE):
            return format_name
    return None


def _read(format_name: str, stream: BinaryIO) -> Iterator["pa.RecordBatch"]:
    import pyarrow as pa

    schema = pa.schema({"timestamp": pa.string(), "bpm": pa.string(), "device_id": pa.string(), "line": pa.int64()})
    samples = import_module(f"{__name__}.{format_name}").samples(stream)
    while batch := list(islice(samples, BATCH_ROWS)):
        yield pa.record_batch(list(zip(*batch, strict=True)), schema)


READERS: dict[str, Callable[[BinaryIO], Iterator["pa.RecordBatch"]]] = {name: partial(_read, name) for name in _SIGNS}
