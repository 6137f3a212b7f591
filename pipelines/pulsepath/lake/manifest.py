"""A manifest lists every table of one version of the lake. The one with the highest number is published."""

import json
import logging
import secrets
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, Field

from pulsepath.errors import DamageError, LakeBusyError, LakeError
from pulsepath.lake.checksum import is_sealed, sealed
from pulsepath.lake.leftovers import unpublished
from pulsepath.lake.store import Store

FORMAT = 2
BEGINNING = date(1900, 1, 1)
"""Earlier than any row: a change since BEGINNING is a change to everything."""
WHOLE = -1
"""The shard number of a table that is not sharded."""
SPARE = "published.json"
"""A copy of the newest manifest. It shows that one has gone missing, and restores it."""
_CHANGES_KEPT = 8
_log = logging.getLogger(__name__)


def token() -> str:
    return secrets.token_hex(6)


class DataFile(BaseModel, frozen=True):
    path: str
    rows: int
    shard: int
    first_day: date | None
    last_day: date | None
    size: int = 0
    checksum: str = ""
    screened_for: str = ""
    """Identifies the excluded people for whom the file is known to hold only shown rows, or only withheld ones."""


class Change(BaseModel, frozen=True):
    id: str = Field(default_factory=token)
    since: dict[int, date]
    """For each shard that changed, the earliest day that did."""


class TableState(BaseModel, frozen=True):
    """One table in one version. It holds all that a reader needs, so reading takes no config."""

    types: dict[str, str]
    format: int = 1
    """The format that its rows are in. A lake's tables are brought up to date by its next run."""
    comment: str = ""
    column_comments: dict[str, str] = {}
    internal: bool = False
    view: str = ""
    dated_by: str | None = None
    sharded: bool = False
    issued: bool = False
    emptied_by_erasure: bool = False
    free_text: list[str] = []
    of_project: bool = False
    id_columns: list[str] = []
    """The columns that can hold a person's id."""
    mentions: list[str] = []
    """Those of them that can lose an id while the row, which is someone else's, stays."""
    erased_by: list[str] = []
    """SQL for further values by which an erasure knows a row."""
    lists_excluded: bool = False
    protects_people: bool = False
    is_derived: bool = False
    """Whether its rows can be computed again."""
    files: list[DataFile] = []
    withheld: list[DataFile] = []
    """The rows of excluded people, which no reader sees."""
    damaged: list[DataFile] = []
    """Files that were found damaged. Until they are repaired, reading the table is an error."""
    changes: list[Change] = []
    fingerprint: str = ""
    built_for: str = ""
    """The day, and the kind of run, that the table was last brought up to."""
    through: date | None = None
    days: list[date] = []
    """The days that a daily table has been computed for."""
    seen: dict[str, str] = {}
    """For each upstream table, the last of its changes that this table reflects."""

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def all_files(self) -> list[DataFile]:
        return [*self.files, *self.withheld]

    @property
    def last_change(self) -> str:
        return self.changes[-1].id if self.changes else ""

    def changed_after(self, change_id: str) -> dict[int, date]:
        """Per shard, the earliest day changed after the given change; everything, if that is out of memory."""
        if change_id == self.last_change:
            return {}
        ids = [change.id for change in self.changes]
        if change_id not in ids:
            return {WHOLE: BEGINNING}
        since: dict[int, date] = {}
        for change in self.changes[ids.index(change_id) + 1 :]:
            since |= {shard: min(day, since.get(shard, day)) for shard, day in change.since.items()}
        return since

    def with_change(self, files: list[DataFile], since: dict[int, date]) -> TableState:
        changes = [*self.changes, Change(since=since)][-_CHANGES_KEPT:] if since or not self.changes else self.changes
        return self.model_copy(update={"files": files, "changes": changes})


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    version: int = 0
    id: str = Field(default_factory=token)
    kind: Literal["run", "failure", "rollback", "upkeep", "erasure", "forget", "repair"] = "run"
    data_version: int = 0
    """The last version that changed more than the log of runs. A run can publish only while this is unchanged."""
    night: int = 0
    """The version whose run computed these tables. Upkeep, erasures and failures leave it as it is."""
    published_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    day: date | None = None
    shards: int = 1
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    erased: list[str] = []
    """Salted hashes of the ids that must stay out."""
    forgotten: list[str] = []
    """Digests of the source files that must stay out."""
    last_file_id: int = 0
    """No new source file gets this number or a lower one, since a rollback may bring back the file that had it."""
    tables: dict[str, TableState] = {}

    @property
    def paths(self) -> set[str]:
        return {file.path for table in self.tables.values() for file in (*table.all_files, *table.damaged)}


def manifest_name(version: int) -> str:
    return f"manifests/{version:08d}.json"


def versions(store: Store) -> list[int]:
    stems = (name.removeprefix("manifests/").removesuffix(".json") for name in store.names("manifests"))
    return [int(stem) for stem in stems if stem.isdigit()]


def read_manifest(store: Store, version: int) -> Manifest:
    content = store.read(manifest_name(version))
    if content is None:
        raise LakeError(f"version {version} of {store.location} is not kept")
    if manifest := _parse(store.location, content):
        return manifest
    raise DamageError(f"{store.location}/{manifest_name(version)} is damaged")


def write_manifest(store: Store, manifest: Manifest) -> None:
    """Replaces a version's manifest, which only an erasure or a repair may do."""
    store.write(manifest_name(manifest.version), _content(manifest))


def kept_manifests(store: Store) -> list[Manifest]:
    """Those that can be read, oldest first."""
    return list(filter(None, _by_version(store).values()))


def damaged_versions(store: Store) -> list[int]:
    """The versions whose manifests cannot be read, and the newest if it is missing."""
    spare, found = _spare(store), _by_version(store)
    missing = [spare.version] if spare and spare.version > max(found, default=0) else []
    return [version for version, manifest in found.items() if manifest is None] + missing


def latest(store: Store) -> Manifest:
    """The published manifest, or an empty one for a new lake."""
    spare, newest = _spare(store), max(versions(store), default=0)  # in this order, as a publish writes the spare last
    if spare and spare.version > newest:
        raise DamageError(f"{store.location}/{manifest_name(spare.version)} is missing")
    if newest:
        return read_manifest(store, newest)
    if set(names := store.names("data")) - set(unpublished(store, names)):
        raise LakeError(f"{store.location} has data files but no manifests; restore manifests/ from a backup")
    return Manifest()


def latest_despite_damage(store: Store) -> Manifest:
    """For commands that damage must not block: the newest tables that are known, under the highest number taken."""
    for version in (damaged := damaged_versions(store)):
        _log.warning("warning: %s is damaged or missing; see `pulsepath verify`", manifest_name(version))
    known = [*kept_manifests(store), *filter(None, [_spare(store)])]
    if not (damaged and known):
        return latest(store)
    newest, taken = max(known, key=lambda manifest: manifest.version), max(damaged)
    if taken <= newest.version:
        return newest
    _log.warning("warning: going by version %d, the newest that can be read", newest.version)
    return newest.model_copy(update={"version": taken, "data_version": taken, "night": taken})


def restore_newest(store: Store) -> bool:
    """Puts the spare in the place of its damaged manifest. Says whether there was one."""
    spare = _spare(store)
    if spare is None or spare.version not in damaged_versions(store):
        return False
    write_manifest(store, spare)
    return True


def published(store: Store) -> Manifest:
    manifest = latest(store)
    if not manifest.version:
        raise LakeError(f"nothing is published in {store.location} yet; start with `pulsepath run`")
    return manifest


def commit(store: Store, base: Manifest, **changes: object) -> Manifest:
    """Publishes the version after `base`. Creating its manifest is the one step that makes all of it visible."""
    version = base.version + 1
    stamp = {"format": FORMAT, "version": version, "id": token(), "published_at": datetime.now(UTC)}
    stamp["data_version"] = base.data_version if changes["kind"] == "failure" else version
    stamp["night"] = version if changes["kind"] in ("run", "forget") else changes.get("night", base.night)
    manifest = base.model_copy(update=changes | stamp)
    new_files = manifest.paths - base.paths
    folders = {path.rpartition("/")[0] for path in new_files}
    if new_files - {name for folder in folders for name in store.names(folder)}:
        raise LakeBusyError(f"this run's files were removed from {store.location} before it could publish; run again")
    try:
        store.create(manifest_name(version), content := _content(manifest))
    except FileExistsError:
        raise LakeBusyError(f"another run published to {store.location} first; run again") from None
    store.write(SPARE, content)
    return manifest


def _content(manifest: Manifest) -> bytes:
    return sealed(manifest.model_copy(update={"format": FORMAT}).model_dump_json().encode())


def _by_version(store: Store) -> dict[int, Manifest | None]:
    contents = {version: store.read(manifest_name(version)) for version in versions(store)}
    return {version: _parse(store.location, content) for version, content in contents.items() if content is not None}


def _spare(store: Store) -> Manifest | None:
    return _parse(store.location, store.read(SPARE) or b"")


@lru_cache(maxsize=32)
def _parse(location: str, content: bytes) -> Manifest | None:
    """None if it is damaged."""
    try:
        fields = json.loads(content)
        if fields["format"] > FORMAT:
            found = f"{location} has format {fields['format']}"
            raise LakeError(f"{found}, and this pulsepath reads up to {FORMAT}; upgrade pulsepath")
        predates_checksums = fields["format"] == 1 and "checksum" not in fields
        return Manifest.model_validate(fields) if predates_checksums or is_sealed(content) else None
    except ValueError, KeyError, TypeError:
        return None
