"""Finding a source's files, and telling whether they changed."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from pulsepath.config.sources import Source, without_secrets
from pulsepath.errors import ConfigError, InputError

# What editors, archivers, downloads and Spark leave beside the data.
_LITTER_PREFIXES = (".", "_SUCCESS", "_temporary", "_metadata", "_common_metadata", "__MACOSX", "~$")
_LITTER_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".crc", "~", "Thumbs.db", "desktop.ini")
_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 16
_UNDATED = "listed at"


@dataclass(frozen=True)
class Content:
    """What a file holds."""

    digest: str
    prefix_digest: str | None
    """The digest of the bytes that the file had when it was last read."""
    ends_line: bool
    lines: int
    """Roughly, from its last bytes."""


@dataclass(frozen=True)
class RawFile:
    filesystem: fsspec.AbstractFileSystem
    location: str
    path: str
    """The location as the config spells it, so that a project can be moved."""
    size: int
    modified_at: datetime
    stamp: str
    """Changes whenever the content may have."""

    def open(self) -> BinaryIO:
        return self.filesystem.open(self.location, "rb")

    def has_changed(self) -> bool:
        self.filesystem.invalidate_cache(self.location)
        try:
            now = _describe(self.filesystem, self.location, self.path, self.filesystem.info(self.location))
        except FileNotFoundError:
            return True
        return now.size != self.size if _UNDATED in self.stamp else now.stamp != self.stamp

    def content(self, earlier_size: int = 0) -> Content:
        digest, prefix_digest, position, last = hashlib.sha256(), None, 0, b""
        with self.open() as stream:
            while block := stream.read(min(_BLOCK_BYTES, max(earlier_size - position, 0) or _BLOCK_BYTES)):
                digest.update(block)
                position, last = position + len(block), (last + block[-_SAMPLE_BYTES:])[-_SAMPLE_BYTES:]
                if position == earlier_size:
                    prefix_digest = digest.hexdigest()
        # A spreadsheet may pad a file with empty rows.
        lines = position * sum(bool(line.strip(b"\r\t ,;")) for line in last.split(b"\n")) // _SAMPLE_BYTES
        return Content(digest.hexdigest(), prefix_digest, last.endswith(b"\n"), lines)


def is_litter(path: str) -> bool:
    return path.endswith(_LITTER_SUFFIXES) or any(name.startswith(_LITTER_PREFIXES) for name in path.split("/"))


def list_files(source: Source, root: Path, lake: Path | None = None) -> list[RawFile]:
    """The files that the source's path matches, in order of name. The lake's own files never match."""
    is_url = "://" in source.path
    base = "" if is_url or Path(source.path).expanduser().is_absolute() else f"{root.resolve().as_posix()}/"
    try:
        if is_url:
            filesystem, pattern = fsspec.url_to_fs(source.path, **source.storage_options)
        else:
            filesystem, pattern = LocalFileSystem(), str(Path(source.path).expanduser())
        found = _match(filesystem, base, pattern)
    except ImportError as error:
        raise ConfigError(f"source {source.name}: {error}") from None
    except Exception as error:  # Each store's client has errors of its own, whose text may quote a key.
        if str(error).startswith("Protocol not known"):
            raise ConfigError(f"source {source.name}: {error}") from None
        cause = isinstance(error, OSError) and error.errno and os.strerror(error.errno)
        raise InputError(f"source {source.name} cannot be listed: {cause or type(error).__name__}") from None
    inside_lake = f"{lake.resolve().as_posix()}/" if lake else ()
    return [
        _describe(filesystem, location, without_secrets(location.removeprefix(base)), info)
        for location, info in sorted(found.items())
        if not location.startswith(inside_lake)
    ]


def _match(filesystem: fsspec.AbstractFileSystem, base: str, pattern: str) -> dict[str, dict[str, Any]]:
    filesystem.invalidate_cache()
    # A name that exists is meant literally, even with brackets in it.
    if filesystem.isfile(base + pattern):
        return {base + pattern: filesystem.info(base + pattern)}
    if filesystem.isdir(base + pattern):
        folder, wildcards = base + pattern.rstrip("/"), "**"
    else:
        names = pattern.split("/")
        n_plain = next((i for i, name in enumerate(names) if set(name) & set("*?[")), len(names) - 1)
        folder, wildcards = base + "/".join(names[:n_plain]), "/".join(names[n_plain:])
    folder = f"{folder.rstrip('/')}/"
    matches = re.compile(glob_translate(wildcards), re.IGNORECASE).match
    depth = None if "**" in wildcards else wildcards.count("/") + 1
    return {
        folder + name: info for name, info in _walk(filesystem, folder, depth) if matches(name) and not is_litter(name)
    }


def _walk(
    filesystem: fsspec.AbstractFileSystem, folder: str, depth: int | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each file below a folder, named from there. Unlike fsspec's own, it follows links and hides no error."""
    try:
        entries = filesystem.ls(folder, detail=True)
    except FileNotFoundError, NotADirectoryError:
        return
    for entry in entries:
        name = PurePosixPath(entry["name"]).name
        if entry["name"].endswith("/") or is_litter(name):
            continue
        info = filesystem.info(entry["name"]) if entry.get("islink") and filesystem.exists(entry["name"]) else entry
        if info["type"] == "file":
            yield name, info
        elif info["type"] == "directory" and depth != 1 and not (entry.get("islink") and depth is None):
            below = _walk(filesystem, f"{folder}{name}/", depth and depth - 1)
            yield from ((f"{name}/{inner}", inner_info) for inner, inner_info in below)


def _describe(filesystem: fsspec.AbstractFileSystem, location: str, path: str, info: dict[str, Any]) -> RawFile:
    created = _utc(info.get("created") or 0)
    # Each store has its own names for these.
    changed = next(filter(None, map(info.get, ("mtime", "LastModified", "last_modified", "updated"))), None)
    modified = _utc(changed) if changed else created
    # Locally, "created" is the inode's change time, which shows a rewrite that kept the modification time.
    version = info.get("ETag") or info.get("etag") or f"{modified} {created}"
    if not (changed or info.get("created") or info.get("ETag") or info.get("etag")):
        # Where a store gives nothing to go by, the content is compared in every run.
        modified = datetime.now(UTC).replace(tzinfo=None)
        version = f"{_UNDATED} {modified}"
    return RawFile(filesystem, location, path, info["size"], modified, f"{info['size']} {version}")


def _utc(time: datetime | float | str) -> datetime:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    seconds = moment.timestamp() if isinstance(moment, datetime) else moment
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
