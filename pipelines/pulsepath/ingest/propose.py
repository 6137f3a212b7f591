"""`pulsepath init`: a config for some files, and their first rows as it would read them."""

import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

from fsspec.utils import glob_translate
from tabulate import tabulate

from pulsepath.config import Config
from pulsepath.config.kinds import KINDS
from pulsepath.config.sources import IngestSettings, Source
from pulsepath.errors import ConfigError, InputError
from pulsepath.ingest import wearables
from pulsepath.ingest.files import RawFile, list_files
from pulsepath.ingest.init.guess import Guess, guess_sources
from pulsepath.ingest.init.people import find_people
from pulsepath.ingest.staging import Preview, preview
from pulsepath.ingest.unpack import members
from pulsepath.ingest.wording import count
from pulsepath.lake.views import open_duckdb
from pulsepath.tables.templates import render

_OPENING = """\
# pulsepath's config. Paths are relative to this file, and whatever is not set here has a default.

lake = "lake"     # The folder for the tables.
timezone = "UTC"  # For timestamps without an offset, and for users without a zone of their own.
"""
_EXAMPLE = f"""
# `pulsepath init FILE...` proposes a source for each file. One looks like this:
[[sources]]
kind = "events"  # Or {", ".join(list(KINDS)[1:])}.
path = "raw/events/*.csv"
# columns = {{ user_id = "userId", timestamp = "time", screen = "page" }}  # Where the file's names differ.
"""
_HOLDOUT = """
# To learn whether contacting people brings them back, and whom, leave a random fifth of the list uncontacted:
# [alerts]
# holdout_share = 0.2
"""
_SHOWN_ROWS, _SHOWN_CHARACTERS = 5, 32
_FILES_TRIED = 30
_ROWS_FOR_NAMES, _MOST_NAMES = 20_000, 30
_MAY_BE_PASSIVE = re.compile(
    r"(?!.*(open|tap|click|view|setting|screen)).*(push|notif|remind|sync|background|deliver|e-?mail|sms|server|cron"
    r"|webhook|heartbeat|renew)",
    re.IGNORECASE,
)


@dataclass
class _Proposal:
    settings: dict[str, Any]
    files: list[RawFile]
    doubts: list[str] = field(default_factory=list)
    """Guesses that would run, rightly or not. They become a `to_do`, which stops the run."""
    problem: str | None = None
    """What stops the run by itself."""

    @cached_property
    def paths(self) -> set[str]:
        return {file.path for file in self.files}


def init(files: list[Path], config_path: Path) -> str:
    """Writes the config, which must not exist yet, and returns what to tell the user."""
    if config_path.exists():
        raise ConfigError(f"{config_path} already exists; to see new proposals, name another file with --config")
    root = config_path.resolve().parent
    found = {file.path: file for given in files for file in _listed(given, root)}
    proposals = list(_of_wearables(found.values()))
    proposals += _of_tables([file for file in found.values() if not any(_is_in(file, one) for one in proposals)])
    config, report = _OPENING + ("" if files else _EXAMPLE), []
    event_names: dict[str | None, set[str]] = {}
    for proposal in proposals:
        source = Source.model_validate(proposal.settings)
        shown = None if proposal.problem else _preview(source, proposal)
        if shown and source.kind == "events":
            names = event_names.setdefault(source.preset, set())
            names |= {str(name) for row in shown.rows if (name := row.get("event") or row.get("screen"))}
        config += _as_toml(proposal, source)
        lines = [*(_described(shown) if shown else ()), *(f"To do: {task}" for task in _tasks(proposal))]
        about = f"{source.kind}{f', preset {source.preset}' if source.preset else ''}"
        report.append("\n  ".join([f"{source.path}: {about}", *lines]) + "\n")
    root.mkdir(parents=True, exist_ok=True)
    with config_path.open("x", encoding="utf-8", errors="replace") as output:
        output.write(config + _passive(event_names) + _HOLDOUT)
    option = "" if config_path == Path("pulsepath.toml") else f" --config {config_path}"
    advice = "Settle its to-dos and check it" if any(map(_tasks, proposals)) else "Check it"
    return "\n".join([*report, f"Wrote {config_path}. {advice}, the time zone above all; then: pulsepath run{option}"])


def _listed(given: Path, root: Path) -> list[RawFile]:
    absolute = Path(os.path.normpath(given.parent.resolve() / given.name))
    path = (absolute.relative_to(root) if absolute.is_relative_to(root) else absolute).as_posix()
    found = list_files(Source(kind="events", path=str(root) if path == "." else path), root)
    if not found:
        raise ConfigError(f"no file at {given}")
    return [replace(file, path=file.path.removeprefix(f"{root.as_posix()}/")) for file in found]


def _of_wearables(files: Iterable[RawFile]) -> Iterator[_Proposal]:
    """One source for each vendor's files."""
    by_preset: dict[str, list[RawFile]] = {}
    for file in files:
        with suppress(InputError, EOFError, OSError):
            signs = (
                wearables.detect(m.name or file.path, m.head) for m in members(file, IngestSettings().max_expansion)
            )
            if preset := next(filter(None, signs), None):
                by_preset.setdefault(preset, []).append(file)
    everyones = [file.path for own in by_preset.values() for file in own]
    for preset, own in by_preset.items():
        # A workout's file is named for the workout.
        people = find_people([file.path for file in own], everyones, is_file_a_person=preset not in ("fit", "tcx"))
        settings = {"preset": preset, "path": people.path}
        if _names_users(settings, own[0]):
            yield _Proposal(settings, own)
        else:
            settings["user_id_pattern"] = people.user_id_pattern
            yield _Proposal(settings, own, [people.doubt] if people.doubt else [])


def _names_users(settings: dict[str, Any], file: RawFile) -> bool:
    try:
        previews = (preview(source, file, True) for source in wearables.by_kind(Source.model_validate(settings)))
        return any(row.get("user_id") for shown in previews for row in shown.rows)
    except ValueError, InputError:
        return False


def _is_in(file: RawFile, export: _Proposal) -> bool:
    """A vendor's own folder holds much that is of no use here."""
    path = export.settings["path"]
    return file.path in export.paths or (path.endswith("**") and bool(re.match(glob_translate(path), file.path)))


def _of_tables(files: list[RawFile]) -> Iterator[_Proposal]:
    alike: dict[str, tuple[Guess, str | None, list[RawFile]]] = {}
    for file in files:
        try:
            guesses, problem = guess_sources(file), None
        except (InputError, EOFError, OSError) as error:
            guesses, problem = [Guess({"kind": "events"})], f"{file.path}: {error}"
        for guess in guesses:
            # Files that name their users are one source if their own names differ only in digits.
            series = _without_digits(file.path) if guess.names_users else None
            alike.setdefault(json.dumps([guess.settings, series]), (guess, problem, []))[2].append(file)

    for guess, problem, group in alike.values():
        own = {file.path for file in group}
        doubts, whose, pattern = guess.doubts, {}, _without_digits(group[0].path)
        is_series = len(group) > 1 or re.search(r"20\d\d-?\d\d-?\d\d", group[0].path)
        if not guess.names_users and len(group) > 1:
            people = find_people(sorted(own))
            doubts = doubts + ([people.doubt] if people.doubt else [])
            whose, pattern = {"user_id_pattern": people.user_id_pattern}, people.path
        # A pattern also takes in tomorrow's file; but it must not take in a file of another source.
        matches = re.compile(glob_translate(pattern)).match
        if is_series and not any(matches(file.path) for file in files if file.path not in own):
            parts = {pattern: group}
        else:
            parts = {file.path: [file] for file in group}
        for path, part in parts.items():
            first = {key: guess.settings[key] for key in ("kind", "preset") if key in guess.settings}
            name = (
                {"name": f"{min(first.values())}:{path} ({guess.settings['table']})"}
                if "table" in guess.settings
                else {}
            )
            yield _Proposal(first | {"path": path} | name | whose | guess.settings, part, doubts, problem)


def _without_digits(path: str) -> str:
    """Only the file's name and its folder's vary, and an extension such as .7z is no number."""
    *above, last = re.split(r"/(?=[^/]*/[^/]*$)", path)
    varied = re.sub(r"(?<![.\d])\d+(?:[-_T]\d+)*", lambda digits: re.sub(r"\d+", "[0-9]*", digits[0]), last)
    return "/".join([*above, re.sub(r"\[0-9\]\*(?:[-_T]\[0-9\]\*)+", "[0-9]*", varied)])


def _preview(source: Source, proposal: _Proposal) -> Preview | None:
    """The first rows; or None, with the reason as the proposal's problem."""
    for one_kind, file in itertools.product(wearables.by_kind(source), proposal.files[:_FILES_TRIED]):
        # What the first rows leave open, such as the order of dates, the whole file may settle.
        for first_rows_only in (True, False):
            try:
                shown = preview(one_kind, file, first_rows_only, _ROWS_FOR_NAMES)
            except InputError as error:
                proposal.problem = str(error)
                if first_rows_only and "date_order" in proposal.problem:
                    continue
                return None
            proposal.problem = None if shown.rows else f"{file.path}: {shown.waits_because or 'it has no rows'}"
            if shown.rows:
                return shown
            break
    return None


def _described(shown: Preview) -> list[str]:
    rows = shown.rows[:_SHOWN_ROWS]
    columns = {name: [_printable(row[name]) for row in rows] for name in rows[0]}
    filled = {name: values for name, values in columns.items() if any(values)}
    faults = [f"{n:,} of the first {count(shown.n_rows, 'row')}: {fault}" for fault, n in shown.faults.items()]
    return tabulate(filled, "keys", "plain", disable_numparse=True).splitlines() + faults


def _printable(value: object) -> str:
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f]", " ", str(value))[:_SHOWN_CHARACTERS]


def _tasks(proposal: _Proposal) -> list[str]:
    return [*proposal.doubts, *filter(None, [proposal.problem])]


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _as_toml(proposal: _Proposal, source: Source) -> str:
    lines = ["", "[[sources]]"]
    if proposal.problem:
        lines.append("# To do: " + re.sub(r"[\x00-\x20\x7f]+", " ", proposal.problem))
    for key, value in (proposal.settings | ({"to_do": "; ".join(proposal.doubts)} if proposal.doubts else {})).items():
        if isinstance(value, dict):
            lines.append(f"{key} = {{ {', '.join(f'{column} = {_quoted(name)}' for column, name in value.items())} }}")
        else:
            lines.append(f"{key} = {_quoted(value)}")
    if not source.preset and KINDS[source.kind].optional:
        lines.append(f"# Optional columns: {', '.join(KINDS[source.kind].optional)}.")
    return "\n".join(lines) + "\n"


def _passive(names_by_preset: dict[str | None, set[str]]) -> str:
    """The names that are passive as things stand, and those that a person should decide on."""
    template = resources.files(__package__).joinpath("init", "passive.sql").read_text(encoding="utf-8")
    known: set[str] = set()
    with open_duckdb() as db:
        for preset, names in names_by_preset.items():
            query = render(template, config=Config(), names=sorted(names), preset=preset)
            known |= {name for (name,) in db.execute(query).fetchall()}
    others = {name for names in names_by_preset.values() for name in names - known if _MAY_BE_PASSIVE.match(name)}
    if not known and not others:
        return ""
    lines = ["", "# Events that happen without the person make no visit. Name any others here.", "[passive]"]
    lines.append(f"events = {_quoted(sorted(known)[:_MOST_NAMES])}")
    lines += [f"# These may be passive too: {_quoted(sorted(others)[:_MOST_NAMES])}"] if others else []
    return "\n".join(lines) + "\n"
