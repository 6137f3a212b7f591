"""What has been taken in, and so what to do with each file that is there now."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from pulsepath.errors import InputError
from pulsepath.ingest.files import Content, RawFile
from pulsepath.ingest.mapping import ResolvedSource

_DATE_IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_/]?([01]\d)[-_/]?([0-3]\d)")


@dataclass
class Entry:
    """A row of `source_files`."""

    file_id: int
    kind: str
    source: str = ""
    file: str = ""
    path_digest: str = ""
    is_current: bool = True
    size_bytes: int = 0
    modified_at: datetime = datetime.min
    stamp: str = ""
    digest: str = ""
    ends_line: bool = False
    settings: str = ""
    warned_for: str = ""
    date_order: Literal["day_first", "month_first"] | None = None
    parts: list[str] = field(default_factory=list)
    columns_found: list[str] = field(default_factory=list)
    last_line: int = 0
    rows_read: int = 0
    rows_rejected: int = 0
    rows_erased: int = 0


@dataclass
class DueFile:
    """A file to read. Nothing here touches the ledger unless the file turns out whole."""

    file: RawFile
    content: Content
    extends: Entry | None = None
    """The entry of the file's first lines, which are not taken again."""
    replaces: list[Entry] = field(default_factory=list)
    """Entries whose rows go."""
    follows: list[Entry] = field(default_factory=list)
    """Earlier versions of the file, whose rows stay."""

    @property
    def as_of(self) -> datetime:
        """Of two statements about one user or day, the later wins. Copying changes a file's time, but not its name."""
        for found in reversed(_DATE_IN_NAME.findall(self.file.path)):
            with suppress(ValueError):
                return datetime(int(found[0]), int(found[1]), int(found[2]))
        return self.file.modified_at


class Ledger:
    def __init__(self, entries: Iterable[Entry], source_names: set[str]) -> None:
        self.entries = {entry.file_id: entry for entry in entries}
        self.changed: set[int] = set()
        self._source_names = source_names
        self._last_id = max(self.entries, default=0)

    def plan(self, reading: ResolvedSource, files: Sequence[RawFile]) -> tuple[list[DueFile], list[RawFile]]:
        """The files to read, and those too fresh to. A file that was only touched or moved is just noted."""
        versions: dict[str, list[Entry]] = {}
        for entry in self._inherited_by(reading):
            versions.setdefault(entry.path_digest, []).append(entry)
        unmatched = {path: entry for path, same_path in versions.items() for entry in same_path if entry.is_current}
        settled = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=reading.limits.settle_seconds)
        loads, unsettled, altered = [], [], []

        def recognise(entry: Entry, file: RawFile, content: Content) -> None:
            if entry.settings == _settings(reading, file):
                self._describe(entry, reading, file, content)
            else:
                loads.append(DueFile(file, content, replaces=[entry]))

        for file in files:
            known = unmatched.get(path := _digest(file.path))
            state = (file.stamp, _settings(reading, file), reading.name)
            if known and (known.stamp, known.settings, known.source) == state:
                del unmatched[path]
            elif not file.size or (reading.limits.settle_seconds and file.modified_at > settled):
                unmatched.pop(path, None)
                unsettled.append(file)
            elif (content := _content(reading, file, known)) and known and known.digest == content.digest:
                recognise(unmatched.pop(path), file, content)
            elif content:
                altered.append((file, content))

        vacated: dict[str, list[Entry]] = {}
        for entry in unmatched.values():
            vacated.setdefault(entry.digest, []).append(entry)
        moves = {file.path: vacated[content.digest].pop() for file, content in altered if vacated.get(content.digest)}
        moved = {entry.file_id for entry in moves.values()}
        for file, content in altered:
            earlier = [entry for entry in versions.get(_digest(file.path), ()) if entry.file_id not in moved]
            if file.path in moves and not earlier:
                recognise(moves[file.path], file, content)
            else:
                load = _rewrite(reading, DueFile(file, content), earlier)
                load.replaces += [moves[file.path]] if file.path in moves else []
                loads.append(load)
        return sorted(loads, key=lambda load: (load.file.modified_at, load.file.path)), unsettled

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def record(self, reading: ResolvedSource, load: DueFile, file_id: int) -> Entry:
        """Enters a file that was read whole."""
        for old in load.replaces:
            del self.entries[old.file_id]
            self.changed.add(old.file_id)
        for old in load.follows:
            if old.is_current:
                old.is_current = False
                self.changed.add(old.file_id)
        entry = self.entries.setdefault(file_id, Entry(file_id, reading.source.kind))
        self._describe(entry, reading, load.file, load.content)
        return entry

    def of(self, reading: ResolvedSource) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.source == reading.name]

    def outdated(self, reading: ResolvedSource) -> list[Entry]:
        """The source's entries whose rows were read with other settings."""
        return [entry for entry in self.of(reading) if not entry.settings.startswith(reading.fingerprint)]

    def orphans(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.source not in self._source_names]

    def not_yet_warned(self, entries: list[Entry], occasion: str) -> list[Entry]:
        fresh = [entry for entry in entries if entry.warned_for != occasion]
        for entry in fresh:
            entry.warned_for = occasion
            self.changed.add(entry.file_id)
        return fresh

    def _inherited_by(self, reading: ResolvedSource) -> list[Entry]:
        """A source's entries, and those of sources that have left the config: it may be one of them, renamed."""
        return [entry for entry in [*self.orphans(), *self.of(reading)] if entry.kind == reading.source.kind]

    def _describe(self, entry: Entry, reading: ResolvedSource, file: RawFile, content: Content) -> None:
        entry.source, entry.settings = reading.name, _settings(reading, file)
        entry.file, entry.path_digest = reading.masked(file.path), _digest(file.path)
        entry.size_bytes, entry.modified_at, entry.stamp = file.size, file.modified_at, file.stamp
        entry.digest, entry.ends_line = content.digest, content.ends_line
        self.changed.add(entry.file_id)


def _rewrite(reading: ResolvedSource, load: DueFile, earlier: list[Entry]) -> DueFile:
    current = next((entry for entry in reversed(earlier) if entry.is_current), None)
    if current and current.digest == load.content.prefix_digest:
        # Without a final line feed, the old last row may have been cut short, so it is not trusted.
        if current.ends_line and current.settings == _settings(reading, load.file):
            load.extends = current
        else:
            load.replaces = [current]
    elif reading.source.on_rewrite == "replace":
        load.replaces = earlier
    else:
        load.follows = earlier
    return load


def _content(reading: ResolvedSource, file: RawFile, known: Entry | None) -> Content | None:
    try:
        return file.content(known.size_bytes if known else 0)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{reading.name_of(file)}: {error.strerror or type(error).__name__}") from None


def _settings(reading: ResolvedSource, file: RawFile) -> str:
    pattern = reading.source.user_id_pattern
    return reading.fingerprint + (_digest(reading.source.user_in_path(file.path) or pattern) if pattern else "")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:24]
