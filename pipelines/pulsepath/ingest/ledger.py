"""What has been taken in, and so what to do with each file that is there now."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from pulsepath.errors import InputError
from pulsepath.ingest.files import Content, RawFile
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.presets import WEARABLES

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
    preset: str | None = None
    first_at: datetime | None = None
    last_at: datetime | None = None
    as_of: datetime | None = None
    stated_on: date | None = None
    moved_as_of: datetime | None = None

    @property
    def is_of_format_1(self) -> bool:
        return self.settings == "format 1"


@dataclass
class DueFile:
    """A file to read. Nothing here touches the ledger unless the file turns out whole."""

    file: RawFile
    content: Content
    extends: Entry | None = None
    """The entry of the file's first lines, which are not taken again."""
    rereads: Entry | None = None
    """The entry of this very content, read under other settings."""
    replaces: list[Entry] = field(default_factory=list)
    """Entries that go, since this file holds all of their content."""
    follows: list[Entry] = field(default_factory=list)
    """Earlier versions of the file, whose rows stay."""

    @property
    def named_day(self) -> date | None:
        return _day_in_name(self.file.path)

    @property
    def as_of(self) -> datetime:
        """Of two statements about one user or day, the later wins. Copying changes a file's time, but not its name."""
        own = datetime.combine(self.named_day, datetime.min.time()) if self.named_day else self.file.modified_at
        # A new version is later than those before it, whatever its time says.
        versions = filter(None, [self.extends, *self.follows, *self.replaces])
        earlier = filter(None, (entry.moved_as_of or entry.as_of for entry in versions))
        return max([own, *(as_of + timedelta(microseconds=1) for as_of in earlier)])


class Ledger:
    def __init__(self, entries: Iterable[Entry], source_names: set[str], last_id: int) -> None:
        self.entries = {entry.file_id: entry for entry in entries}
        self.changed: set[int] = set()
        self._source_names = source_names
        self._new_names: dict[str, set[str]] = {}
        self._last_id = max([last_id, *self.entries])

    def plan(self, resolved: ResolvedSource, files: Sequence[RawFile]) -> tuple[list[DueFile], list[RawFile]]:
        """The files to read, and those too fresh to. A file that was only touched or moved is just noted."""
        versions: dict[str, list[Entry]] = {}
        for entry in self._inherited_by(resolved):
            versions.setdefault(entry.path_digest, []).append(entry)
        unmatched = {path: entry for path, same_path in versions.items() for entry in same_path if entry.is_current}
        wait = 0 if resolved.source.url else resolved.limits.settle_seconds
        settled = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=wait)
        due, unsettled, altered = [], [], []

        def recognise(entry: Entry, file: RawFile, content: Content) -> None:
            if entry.settings == _settings(resolved, file):
                self._describe(entry, resolved, file, content)
            else:
                due.append(DueFile(file, content, rereads=entry))

        for file in files:
            known = unmatched.get(path := path_digest(file.path))
            state = (file.stamp, _settings(resolved, file), resolved.name)
            if known and (known.stamp, known.settings, known.source) == state:
                del unmatched[path]
            elif not file.size or (wait and file.modified_at > settled):
                unmatched.pop(path, None)
                unsettled.append(file)
            elif (content := _content(resolved, file, known)) and known and known.digest == content.digest:
                recognise(unmatched.pop(path), file, content)
            elif content:
                altered.append((file, content))

        vacated: dict[str, list[Entry]] = {}
        # Rows that a database gives again are a new statement, not a file that was moved.
        for entry in () if resolved.source.url else unmatched.values():
            vacated.setdefault(entry.digest, []).append(entry)
        moves = {
            file.path: same.pop()
            for file, content in altered
            if (same := vacated.get(content.digest)) and not _is_said_again(resolved, DueFile(file, content), same[-1])
        }
        moved = {entry.file_id for entry in moves.values()}
        for file, content in altered:
            earlier = [entry for entry in versions.get(path_digest(file.path), ()) if entry.file_id not in moved]
            if file.path in moves and not earlier:
                _note_move(moves[file.path], DueFile(file, content))
                recognise(moves[file.path], file, content)
            else:
                due_file = _rewrite(resolved, DueFile(file, content), earlier)
                due_file.replaces += [moves[file.path]] if file.path in moves else []
                due.append(due_file)
        return sorted(due, key=lambda due_file: (due_file.file.modified_at, due_file.file.path)), unsettled

    def unchanged(self, resolved: ResolvedSource, files: Sequence[RawFile]) -> list[DueFile]:
        """The files that are as they were when they were read, to be read again."""
        current = {entry.path_digest: entry for entry in self.of(resolved) if entry.is_current}
        known = [(file, entry) for file in files if (entry := current.get(path_digest(file.path)))]
        return [
            DueFile(file, content, rereads=entry)
            for file, entry in known
            if (content := _content(resolved, file, None)) and content.digest == entry.digest
        ]

    def rows_by_file(self, kinds: Sequence[ResolvedSource], files: Sequence[RawFile]) -> dict[RawFile, int]:
        rows = Counter[str]()
        for resolved in kinds:
            rows.update({entry.path_digest: entry.rows_read for entry in self.of(resolved) if entry.is_current})
        return {file: rows[path] for file in files if (path := path_digest(file.path)) in rows}

    def add(self, entry: Entry) -> None:
        self.entries[entry.file_id] = entry
        self.changed.add(entry.file_id)

    def remove(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            del self.entries[entry.file_id]
            self.changed.add(entry.file_id)

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def record(self, resolved: ResolvedSource, due_file: DueFile, file_id: int) -> Entry:
        """Enters a file that was read whole."""
        for old in filter(None, [due_file.rereads, *due_file.follows, *due_file.replaces]):
            self._new_names.setdefault(old.source, set()).add(resolved.name)
        if due_file.rereads:
            self.add(Entry(file_id, resolved.source.kind, moved_as_of=due_file.rereads.moved_as_of))
        for old in due_file.follows:
            if old.is_current:
                old.is_current = False
                self.changed.add(old.file_id)
        entry = self.entries.setdefault(file_id, Entry(file_id, resolved.source.kind))
        self._describe(entry, resolved, due_file.file, due_file.content)
        return entry

    def of(self, resolved: ResolvedSource) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.source == resolved.name]

    def outdated(self, resolved: ResolvedSource) -> list[Entry]:
        """The source's entries whose rows were read with other settings."""
        return [entry for entry in self.of(resolved) if not entry.settings.startswith(resolved.fingerprint)]

    def orphans(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.source not in self._source_names]

    def follow_renames(self) -> None:
        """A renamed source keeps its earlier files too, or what they said would outlive its later word."""
        for entry in self.orphans():
            if len(names := self._new_names.get(entry.source, set())) == 1:
                entry.source = min(names)
                self.changed.add(entry.file_id)

    def not_yet_warned(self, entries: list[Entry], occasion: str) -> list[Entry]:
        fresh = [entry for entry in entries if entry.warned_for != occasion]
        for entry in fresh:
            entry.warned_for = occasion
            self.changed.add(entry.file_id)
        return fresh

    def _inherited_by(self, resolved: ResolvedSource) -> list[Entry]:
        """A source's entries, and those of sources that have left the config: it may be one of them, renamed."""
        return [entry for entry in [*self.orphans(), *self.of(resolved)] if entry.kind == resolved.source.kind]

    def _describe(self, entry: Entry, resolved: ResolvedSource, file: RawFile, content: Content) -> None:
        self._new_names.setdefault(entry.source, set()).add(resolved.name)
        entry.source, entry.preset, entry.settings = resolved.name, resolved.source.preset, _settings(resolved, file)
        entry.file, entry.path_digest = resolved.masked(file.path), path_digest(file.path)
        entry.size_bytes, entry.modified_at, entry.stamp = file.size, file.modified_at, file.stamp
        entry.digest, entry.ends_line = content.digest, content.ends_line
        self.changed.add(entry.file_id)


def _day_in_name(path: str) -> date | None:
    for found in reversed(_DATE_IN_NAME.findall(path)):
        with suppress(ValueError):
            return date(*map(int, found))
    return None


def _is_said_again(resolved: ResolvedSource, new: DueFile, old: Entry) -> bool:
    """A later export may equal an archived one. Only its name tells, since moving a file can change its time."""
    named = _day_in_name(old.file)
    return not resolved.kind.is_timed and bool(named and new.named_day and new.named_day > named)


def _note_move(entry: Entry, found: DueFile) -> None:
    """It may yet be a new export that says the same, so the flags that it sets count from its later time."""
    if entry.kind == "users" and found.as_of > (entry.moved_as_of or entry.as_of or datetime.min):
        entry.moved_as_of = found.as_of


def _rewrite(resolved: ResolvedSource, due_file: DueFile, earlier: list[Entry]) -> DueFile:
    current = next((entry for entry in reversed(earlier) if entry.is_current), None)
    has_grown = current is not None and current.digest == due_file.content.prefix_digest
    # A wearable's rows are not numbered in the order of its bytes.
    goes_on = has_grown and resolved.source.preset not in WEARABLES
    if goes_on and current and current.ends_line and current.settings == _settings(resolved, due_file.file):
        due_file.extends = current
    elif has_grown and current and resolved.kind.is_timed:
        # Without a final line feed, the old last row may have been cut short, so the whole file is taken again.
        due_file.replaces = [current]
        due_file.follows = [entry for entry in earlier if entry is not current]
    else:
        due_file.follows = earlier
    return due_file


def _content(resolved: ResolvedSource, file: RawFile, known: Entry | None) -> Content | None:
    try:
        return file.content(known.size_bytes if known else 0)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{resolved.name_of(file)}: {error.strerror or type(error).__name__}") from None


def _settings(resolved: ResolvedSource, file: RawFile) -> str:
    pattern = resolved.source.user_id_pattern
    return resolved.fingerprint + (path_digest(resolved.source.user_in_path(file.path) or pattern) if pattern else "")


def path_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:24]
