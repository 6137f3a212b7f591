"""The units of heart rates and durations, and what turns them into beats a minute and minutes."""

import re

_PER_MINUTE = {
    1.0: "per_minute bpm count/min beats/min /min",
    60.0: "per_second count/s beats/s /s hz",
}
_MINUTES = {
    1 / 60_000: "milliseconds millisecond millis msec ms",
    1 / 60: "seconds second secs sec s",
    1.0: "minutes minute mins min",
    60.0: "hours hour hrs hr h",
}
# Vendors' fields whose names leave the unit out.
_UNSTATED = {
    "medium_activity_time": "seconds",  # Oura
    "high_activity_time": "seconds",
    "moving_time": "seconds",  # Strava
    "elapsed_time": "seconds",
    "com.samsung.health.exercise.duration": "milliseconds",
}


def words(column: str) -> dict[str, float]:
    """The factor for each way to write a unit of the column; nothing if it has no unit."""
    units = _PER_MINUTE if column == "bpm" else _MINUTES if column.endswith("minutes") and "met" not in column else {}
    return {word: factor for factor, spellings in units.items() for word in spellings.split()}


def unit_in_name(column: str, path: str) -> str | None:
    """As in `duration_ms`, `Duration (s)`, `secondsActive` or `moderateIntensityDurationInSeconds`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])| ", "_", path).lower()
    if column != "bpm" and (unstated := _UNSTATED.get(name) or _UNSTATED.get(name.rpartition(".")[2])):
        return unstated
    *first, last = re.findall(r"[a-z/]+", name.rpartition(".")[2]) or [""]
    # `hr` in the name of a duration is more often a heart rate than an hour, and `min` a minimum.
    found = [word for word in [*(word for word in first if len(word) > 3), last] if word != "hr"]
    return next((word for word in reversed(found) if word in words(column)), None)


def factor(column: str, path: str, stated: str | None = None) -> float:
    """What to multiply a field by: from the unit that the config states, else from the field's name."""
    return words(column).get(stated or unit_in_name(column, path) or "", 1.0)


def spelled_minutes(text: str) -> float | None:
    """A duration such as 1:02:30 or PT1H2M30S. With one colon it could be hours or minutes, and is not read."""
    found = re.fullmatch(r"(\d{1,3}):(\d\d):(\d\d(?:\.\d+)?)", text) or re.fullmatch(
        r"PT(?=\d)(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d+)?)S)?", text
    )
    if not found:
        return None
    hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return 60 * hours + minutes + seconds / 60
