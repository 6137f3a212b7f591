"""Garmin's FIT: the records and sessions of a workout, and the all-day readings of a monitoring file."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from io import BytesIO
from typing import Any, BinaryIO

import fitdecode

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import Record, read_whole

_EPOCH = datetime(1989, 12, 31)
_FIRST_DATED_SECOND = 0x10000000  # Smaller timestamps count from when the device was switched on.
_MESSAGES = ("record", "monitoring", "session")


def records(stream: BinaryIO, wanted: set[str]) -> Iterator[Record]:
    """The messages that have a wanted field, each with its `device`, its `time` and any `start`."""
    found: list[Record] = []
    device = clock = switched_on = None
    step_totals: dict[object, tuple[int, int]] = {}
    for number, (name, fields) in enumerate(_messages(read_whole(stream)), 1):
        second = _whole(fields.get("timestamp"))
        if second is None and clock is not None and (low_bits := _whole(fields.get("timestamp_16"))) is not None:
            # The nearest time with these low bits: readings may be written a little out of order.
            second = clock + (low_bits - clock + 2**15) % 2**16 - 2**15
        clock = clock if second is None else second
        if name == "file_id":
            if fields.get("type") == "activity" and wanted == {"new_steps"}:
                return
            device = " ".join(str(fields[key]) for key in ("manufacturer", "serial_number") if fields.get(key)) or None
        elif second is not None and (local := _whole(fields.get("local_timestamp"))) and local >= _FIRST_DATED_SECOND:
            switched_on = local - second
        if name == "monitoring" and second is not None and (total := _whole(fields.get("steps"))) is not None:
            # Steps are a running total for each type of activity, which starts again at midnight.
            since, before = step_totals.get(fields.get("activity_type"), (second, total))
            step_totals[fields.get("activity_type")] = second, total
            if second > since and total != before:
                fields |= {"start_time": since, "new_steps": total - before if total > before else total}
        if name in _MESSAGES and any(fields.get(field) is not None for field in wanted):
            found.append((number, fields | {"time": second, "device": device}))
    for number, fields in found:
        start, time = _iso(_whole(fields.get("start_time")), switched_on), _iso(fields["time"], switched_on)
        yield number, fields | {"start": start, "time": time}


def _messages(content: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    if not b".FIT".startswith(content[8:12]):
        raise InputError("is not a FIT file")
    reader = fitdecode.FitReader(
        BytesIO(content),
        processor=None,
        check_crc=fitdecode.CrcCheck.RAISE,
        error_handling=fitdecode.ErrorHandling.IGNORE,  # Devices misdeclare fields that are of no use here.
    )
    try:
        for frame in reader:
            if isinstance(frame, fitdecode.FitDataMessage):
                # Developers' fields come last and may reuse a name, so the first of each name wins.
                yield frame.name, {field.name: field.value for field in reversed(frame.fields)}
    except Exception as error:  # On damaged bytes fitdecode raises TypeError and the like, besides its own errors.
        declared_bytes = content[0] + int.from_bytes(content[4:8], "little") + 2
        if len(content) < declared_bytes:
            raise EOFError("it is shorter than its header says") from None
        raise InputError(f"is a damaged FIT file ({type(error).__name__})") from None


def _whole(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**32 else None


def _iso(second: int | None, switched_on: int | None) -> str | None:
    """A device without a clock still notes the local time at the workout's end, which dates the rest."""
    if second is None:
        return None
    if second >= _FIRST_DATED_SECOND:
        return f"{(_EPOCH + timedelta(seconds=second)).isoformat()}Z"
    if switched_on is None:
        return f"{second} s after power-on"
    return (_EPOCH + timedelta(seconds=switched_on + second)).isoformat()
