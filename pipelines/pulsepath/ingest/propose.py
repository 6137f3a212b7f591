"""`pulsepath init`: a config for some files, and their first rows as it would read them."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from tabulate import tabulate

from pulsepath.config.sources import OPTIONAL_COLUMNS, IngestSettings, Source
from pulsepath.errors import ConfigError, InputError
from pulsepath.ingest.files import RawFile, list_files
from pulsepath.ingest.guess import guess_source
from pulsepath.ingest.mapping import Reading
from pulsepath.ingest.staging import Intake, Stage
from pulsepath.ingest.wording import count
from pulsepath.lake.views import open_duckdb

_OPENING = """\
# pulsepath's config. Paths are relative to this file, and whatever is not set here has a default.

lake = "lake"     # The folder for the tables.
timezone = "UTC"  # For timestamps without an offset, and for users without a zone of their own.
"""
_EXAMPLE = """
# `pulsepath init FILE...` proposes a source for each file. One looks like this:
[[sources]]
kind = "events"  # Or heart_rate, activity, users, self_efficacy, external_factors, goals_given.
path = "raw/events/*.csv"
# columns = { user_id = "userId", timestamp = "time", screen = "page" }  # Where the file's names differ.
"""
_SHOWN_ROWS = 5
_SHOWN_CHARACTERS = 32
_NOT_SHOWN = {"part_id", "clue", "present", "tiebreak", "has_id", "is_wall_clock", "properties"}


def init(files: list[Path], config_path: Path) -> str:
    """Writes the config, which must not exist yet, and returns what to tell the user."""
    if config_path.exists():
        raise ConfigError(f"{config_path} already exists; to see new proposals, name another file with --config")
    root = config_path.resolve().parent
    config, report = _OPENING + ("" if files else _EXAMPLE), []
    for settings, file, problem in _proposals(files, root):
        source = Source.model_validate(settings)
        shown, problem = (None, problem) if problem else _preview(source, file)
        config += _as_toml(settings, source, problem)
        about = f"{source.kind}{f', preset {source.preset}' if source.preset else ''}"
        report.append(f"{source.path}: {about}\n{shown or f'  To do: {problem}'}\n")
    root.mkdir(parents=True, exist_ok=True)
    with config_path.open("x", encoding="utf-8") as output:
        output.write(config)
    option = "" if config_path == Path("pulsepath.toml") else f" --config {config_path}"
    return "\n".join([*report, f"Wrote {config_path}. Check it, the time zone above all; then: pulsepath run{option}"])


def _proposals(paths: list[Path], root: Path) -> list[tuple[dict[str, Any], RawFile, str | None]]:
    """One source for the files that are read alike and whose names differ only in their digits."""
    alike: dict[str, list[tuple[dict[str, Any], RawFile, str | None]]] = {}
    for given in paths:
        absolute = Path(os.path.normpath(given.parent.resolve() / given.name))
        path = (absolute.relative_to(root) if absolute.is_relative_to(root) else absolute).as_posix()
        found = list_files(Source(kind="events", path=path), root)
        if not found:
            raise ConfigError(f"no file at {given}")
        for file in found:
            try:
                settings, problem = guess_source(file, file.path), None
            except (InputError, EOFError, OSError) as error:
                settings, problem = {"kind": "events", "path": file.path}, f"{file.path}: {error}"
            alike.setdefault(json.dumps(settings | {"path": _without_digits(file.path)}), []).append(
                (settings, file, problem)
            )

    patterns = [json.loads(key)["path"] for key in alike]
    proposals = []
    for pattern, group in zip(patterns, alike.values(), strict=True):
        settings, file, problem = group[0]
        # A pattern also takes in tomorrow's file; but it must not take in a file of another source.
        is_series = len(group) > 1 or re.search(r"20\d\d-?\d\d-?\d\d", file.path)
        if is_series and patterns.count(pattern) == 1:
            proposals.append((settings | {"path": pattern}, file, problem))
        else:
            proposals += {member[1].path: member for member in group}.values()
    return proposals


def _without_digits(path: str) -> str:
    """Only the file's name and its folder's vary, and an extension such as .7z is no number."""
    *above, last = re.split(r"/(?=[^/]*/[^/]*$)", path)
    varied = re.sub(r"(?<![.\d])\d+(?:[-_T]\d+)*", lambda digits: re.sub(r"\d+", "[0-9]*", digits[0]), last)
    return "/".join([*above, re.sub(r"\[0-9\]\*(?:[-_T]\[0-9\]\*)+", "[0-9]*", varied)])


def _preview(source: Source, file: RawFile) -> tuple[str | None, str | None]:
    """The first rows, or why they cannot be read."""
    reading = Reading(source, IngestSettings(), "UTC")
    # What the first rows leave open, such as the order of dates, the whole file may settle.
    for first_rows_only in (True, False):
        with tempfile.TemporaryDirectory() as folder, open_duckdb(temp_directory=folder) as db:
            stage, intake = Stage(db, Path(folder), reading), Intake(file)
            try:
                stage.take([intake], first_rows_only)
            except InputError as error:
                problem = str(error)
                if "date_order" in problem:
                    continue
                break
            if not stage.rows or not intake.parts:
                return None, f"{file.path}: {intake.waits_because or 'it has no rows'}"
            rows = db.sql(f"FROM {stage.rows} WHERE part_id = {min(intake.parts)} ORDER BY line LIMIT {_SHOWN_ROWS}")
            lines = _aligned(rows.columns, rows.fetchall())
            tally = intake.parts[min(intake.parts)]
            lines += [
                f"{n:,} of the first {count(tally.rows, 'row')}: {fault}"
                for fault, n in (tally.rejected + tally.flawed).items()
            ]
            return "\n".join(f"  {line}" for line in lines), None
    return None, problem


def _aligned(names: list[str], rows: list[tuple[object, ...]]) -> list[str]:
    hidden = _NOT_SHOWN | ({"day"} if "ts" in names else set())
    columns = {
        name: list(map(_printable, values))
        for name, *values in zip(names, *rows, strict=True)
        if name not in hidden and any(value is not None for value in values)
    }
    return tabulate(columns, "keys", "plain", disable_numparse=True).splitlines()


def _printable(value: object) -> str:
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f]", " ", str(value))[:_SHOWN_CHARACTERS]


def _as_toml(settings: dict[str, Any], source: Source, problem: str | None) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = ["", "[[sources]]"]
    if problem:
        lines.append(f"# To do: {' '.join(problem.split())}")
    for key, value in settings.items():
        if isinstance(value, dict):
            lines.append(f"{key} = {{ {', '.join(f'{column} = {quoted(name)}' for column, name in value.items())} }}")
        else:
            remark = "  # A guess: {user_id} marks the id in the path." if key == "user_id_pattern" else ""
            lines.append(f"{key} = {quoted(value)}{remark}")
    if not source.preset and OPTIONAL_COLUMNS[source.kind]:
        lines.append(f"# Optional columns: {', '.join(OPTIONAL_COLUMNS[source.kind])}.")
    return "\n".join(lines) + "\n"
