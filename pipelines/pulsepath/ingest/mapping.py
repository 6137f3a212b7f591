"""Which of a file's fields feed which of a source's columns."""

import difflib
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic_core import to_json

from pulsepath.config.kinds import KINDS, SourceKind
from pulsepath.config.sources import IngestSettings, Source, without_secrets
from pulsepath.errors import InputError
from pulsepath.ingest import wearables
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.formats.units import factor
from pulsepath.ingest.identity import Erased
from pulsepath.ingest.presets import PRESETS, WEARABLES, Preset

PROPERTY = "properties."
MAP_PREFIXES = {setting: f"{setting}." for setting in ("properties", "attributes", "contact_fields")}
FILE_NAME = "@file"
"""In a preset, this field holds the file's path."""
_NOT_SHARED = ("event_id", "received_at", "sequence", "ended_at")
_MINUTES = {"moderate_minutes", "vigorous_minutes"}
_NOBODY = Erased()
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# These do not change what a file's rows become, or do so only through the fields, the zone or the path's user.
_NOT_SHAPING = {"name", "path", "on_rewrite", "user_id_pattern", "preset", "columns", "timezone"}
_NOT_SHAPING |= {"url", "storage_options", "cursor", "to_do", "same_day"}


def plain(name: str) -> str:
    """A name without case or punctuation: `User ID`, `userId` and `user_id` are one."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


@dataclass(frozen=True)
class Field:
    """How one column is made: the fields in `paths`, with the SQL in `between` around them."""

    paths: tuple[str, ...]
    between: tuple[str, ...] = ("", "")
    is_named_in_config: bool = False

    @property
    def is_direct(self) -> bool:
        return self.between == ("", "")


@dataclass(frozen=True)
class Location:
    """A top-level name, and the keys that lead from it to a value."""

    name: str
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class ResolvedSource:
    """A source with its preset and the config's defaults filled in."""

    source: Source
    limits: IngestSettings
    default_timezone: str
    erased: Erased = _NOBODY

    @cached_property
    def name(self) -> str:
        return self.erased.blanked(self.source.name)

    @property
    def preset(self) -> Preset:
        return PRESETS[self.source.preset] if self.source.preset else Preset(timezone=self.default_timezone)

    @property
    def timezone(self) -> str:
        return self.source.timezone or self.preset.timezone

    @property
    def date_order(self) -> Literal["day_first", "month_first"] | None:
        return self.source.date_order or self.preset.date_order

    @property
    def kind(self) -> SourceKind:
        return KINDS[self.source.kind]

    @property
    def holds_consent(self) -> bool:
        return "opted_out" in self.kind.optional and self.source.preset not in WEARABLES

    @property
    def reads_file_name(self) -> bool:
        return any(FILE_NAME in field.paths for field in self.fields.values())

    @cached_property
    def factors(self) -> dict[str, float]:
        """What a column's numbers are multiplied by, where the file has them in another unit."""
        measured = {name: field for name, field in self.fields.items() if name == "bpm" or name.endswith("_minutes")}
        measured |= {name: field for name, field in self.fields.items() if name == "minutes"}
        factors = {name: factor(name, field.paths[0], self.source.units.get(name)) for name, field in measured.items()}
        return {name: value for name, value in factors.items() if value != 1}

    @cached_property
    def fields(self) -> dict[str, Field]:
        fields = {column.name: Field((column.name,)) for column in self.kind.columns if column.found_by_name}
        attributes = {MAP_PREFIXES["attributes"] + name: sql for name, sql in self.preset.attributes.items()}
        for column, expression in (self.preset.columns | attributes).items():
            if column in (*self.kind.required, *self.kind.optional, *attributes):
                parts = _PLACEHOLDER.split(expression)
                fields[column] = Field(tuple(parts[1::2]), tuple(parts[::2]))
        named = dict(self.source.columns)
        for setting, prefix in MAP_PREFIXES.items():
            named |= {prefix + name: path for name, path in sorted(getattr(self.source, setting).items())}
        fields |= {column: Field((path,), is_named_in_config=True) for column, path in named.items()}
        # A field that the config gives to one column does not also feed another by its name alone.
        taken = {plain(path) for path in self.source.columns.values()}
        return {
            column: field
            for column, field in fields.items()
            if field.paths != ("",)
            and not (column == "user_id" and self.source.user_id_pattern)
            and not (field == Field((column,)) and column in _NOT_SHARED and plain(column) in taken)
        }

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any setting that would make a file's rows come out differently."""
        limits = self.limits.model_dump(include={"missing_ids", "earliest_day", "max_hours_ahead"})
        fields = {column: (field.paths, field.between) for column, field in sorted(self.fields.items())}
        settings = self.source.model_dump(exclude=_NOT_SHAPING, exclude_defaults=True)
        shape = [settings, fields, self.timezone, limits, self.factors, wearables.fingerprint(self.source.preset)]
        return hashlib.sha256(to_json(shape)).hexdigest()[:16]

    def score(self, names: Sequence[str]) -> int:
        """How many of the source's columns these names could feed."""
        present = {plain(name) for name in names}
        return sum(bool(present & tops) for tops in self._top_names)

    @cached_property
    def _top_names(self) -> list[set[str]]:
        return [
            {plain(name) for path in field.paths for name in (path, path.partition(".")[0])}
            for field in self.fields.values()
        ]

    def check_present(self, names: Sequence[str], is_json: bool) -> None:
        """Refuses a file that lacks a required column, or one that the config names.

        JSON records leave out what they do not have, so there only the required columns can be asked for.
        """
        found = self.found_in(names)
        required = set(self.kind.required)
        if self.kind.one_of and not found & set(self.kind.one_of):
            required.add(next((name for name in self.kind.one_of if name in self.fields), ""))
        # One kind of minutes without the other is more likely a misnamed column than a device that has only one.
        if found & _MINUTES and not is_json and self.source.preset not in WEARABLES:
            required |= _MINUTES
        if self.source.kind == "events" and "device_id" in found:
            required.discard("user_id")
        for column, field in self.fields.items():
            if column not in found and (column in required or (field.is_named_in_config and not is_json)):
                raise InputError(_missing(column, field, names, self.score(names)))

    def unproven(self, names: Sequence[str], is_json: bool) -> set[str]:
        """The columns whose presence only the rows can show."""
        locations = {column: locate(field.paths[0], names) for column, field in self.fields.items()}
        return {column for column, location in locations.items() if is_json or (location and location.keys)}

    def among(self, names: Sequence[str]) -> tuple[str, ...]:
        """Those of the names that the source reads."""
        return tuple(sorted(name for name in names if self.score([name])))

    def masked(self, path: str) -> str:
        """The path without anyone's id, for messages and for tables that outlive an erasure."""
        printable = without_secrets(path).encode(errors="replace").decode()
        return self.erased.blanked(self.source.without_user(printable))

    def name_of(self, file: RawFile, member: str | None = None) -> str:
        """A file in a message. Where its path holds a user's id, its size and time stand in for that."""
        path = "/".join(filter(None, [file.path, member]))
        masked = self.masked(path)
        return (
            path if masked == path else f"{masked} of {file.size:,} bytes, saved {file.modified_at:%Y-%m-%d %H:%M} UTC"
        )

    def found_in(self, names: Sequence[str]) -> set[str]:
        given = [*names, FILE_NAME] if self.reads_file_name else names
        return {column for column, field in self.fields.items() if any(locate(path, given) for path in field.paths)}


def locate(path: str, names: Sequence[str]) -> Location | None:
    """An exact name wins, then one that differs in spelling only, then a way into a nested field."""
    parts = path.split(".")
    for depth in range(len(parts), 0, -1):
        top = ".".join(parts[:depth])
        matches = [name for name in names if name == top] or [name for name in names if plain(name) == plain(top)]
        if len(matches) > 1:
            raise InputError(f"it has {len(matches)} columns called {top!r}")
        if matches:
            return Location(matches[0], tuple(parts[depth:]))
    return None


def _missing(column: str, field: Field, names: Sequence[str], n_found: int) -> str:
    setting = column if "." in column else f"columns.{column}"
    # Without a header, the names would be someone's data; so none is quoted unless it is nearly the one wanted.
    nearest = difflib.get_close_matches(
        field.paths[0], [name for name in names if not re.search(r"\d|@", name)], 1, 0.7
    )
    advice = f"did you mean {nearest[0]!r}? Set {setting}" if nearest else f"set {setting} to the file's name for it"
    if column == "user_id":
        advice += ", or user_id_pattern if the id is in the path"
    if column in _MINUTES:
        advice += ', or to "" if it has none'
    if not n_found:
        advice += " (or header, if the file has no header row)"
    return f"it has no column {field.paths[0]!r}; {advice}"
