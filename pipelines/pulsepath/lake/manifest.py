"""A manifest lists every table of one version of the lake. The one with the highest number is published."""

import json
import secrets
from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from pulsepath.errors import LakeBusyError, LakeError
from pulsepath.lake.store import Store

FORMAT = 1
BEGINNING = date(1900, 1, 1)
"""Earlier than any row: a change since BEGINNING is a change to everything."""
WHOLE = -1
"""The shard number of a table that is not sharded."""
_CHANGES_KEPT = 8


def token() -> str:
    return secrets.token_hex(6)


class DataFile(BaseModel, frozen=True):
    path: str
    rows: int
    shard: int
    first_day: date | None
    last_day: date | None


class Change(BaseModel, frozen=True):
    id: str = Field(default_factory=token)
    since: dict[int, date]
    """For each shard that changed, the earliest day that did."""


class TableState(BaseModel, frozen=True):
    """One table in one version. It holds all that a reader needs, so reading takes no config."""

    types: dict[str, str]
    comment: str = ""
    column_comments: dict[str, str] = {}
    internal: bool = False
    view: str = ""
    dated_by: str | None = None
    sharded: bool = False
    issued: bool = False
    emptied_by_erasure: bool = False
    free_text: list[str] = []
    files: list[DataFile] = []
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

    def with_change(self, files: list[DataFile], since: dict[int, date]) -> "TableState":
        changes = [*self.changes, Change(since=since)][-_CHANGES_KEPT:] if since or not self.changes else self.changes
        return self.model_copy(update={"files": files, "changes": changes})


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    version: int = 0
    id: str = Field(default_factory=token)
    kind: Literal["run", "failure", "rollback", "upkeep", "erasure"] = "run"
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
    tables: dict[str, TableState] = {}

    @property
    def paths(self) -> set[str]:
        return {file.path for table in self.tables.values() for file in table.files}


def manifest_name(version: int) -> str:
    return f"manifests/{version:08d}.json"


def versions(store: Store) -> list[int]:
    stems = (name.removeprefix("manifests/").removesuffix(".json") for name in store.names("manifests"))
    return [int(stem) for stem in stems if stem.isdigit()]


def read_manifest(store: Store, version: int) -> Manifest:
    content = store.read(manifest_name(version))
    if content is None:
        raise LakeError(f"version {version} of {store.location} is not kept")
    try:
        fields = json.loads(content)
        if fields["format"] > FORMAT:
            raise LakeError(
                f"{store.location} has format {fields['format']}, and this pulsepath reads up to {FORMAT}; "
                "upgrade pulsepath"
            )
        return Manifest.model_validate(fields)
    except (json.JSONDecodeError, KeyError, ValidationError):
        raise LakeError(f"{store.location}/{manifest_name(version)} is damaged") from None


def kept_manifests(store: Store) -> list[Manifest]:
    return [read_manifest(store, version) for version in versions(store)]


def latest(store: Store) -> Manifest:
    """The published manifest, or an empty one for a new lake."""
    kept = versions(store)
    return read_manifest(store, kept[-1]) if kept else Manifest()


def published(store: Store) -> Manifest:
    manifest = latest(store)
    if not manifest.version:
        raise LakeError(f"nothing is published in {store.location} yet; start with `pulsepath run`")
    return manifest


def commit(store: Store, base: Manifest, **changes: object) -> Manifest:
    """Publishes the version after `base`. Creating its manifest is the one step that makes all of it visible."""
    version = base.version + 1
    data_version = base.data_version if changes["kind"] == "failure" else version
    stamp = {"version": version, "data_version": data_version, "id": token(), "published_at": datetime.now(UTC)}
    manifest = base.model_copy(update=changes | stamp | ({"night": version} if changes["kind"] == "run" else {}))
    new_files = manifest.paths - base.paths
    folders = {path.rpartition("/")[0] for path in new_files}
    if new_files - {name for folder in folders for name in store.names(folder)}:
        raise LakeBusyError(f"this run's files were removed from {store.location} before it could publish; run again")
    try:
        store.create(manifest_name(version), manifest.model_dump_json().encode())
    except FileExistsError:
        raise LakeBusyError(f"another run published to {store.location} first; run again") from None
    return manifest
