"""Where a lake's files live. Names are relative to the lake and use forward slashes."""

import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, Protocol

import duckdb

from pulsepath.errors import ConfigError, LakeBusyError

Listing = dict[str, tuple[int, datetime]]
"""Each file's size, and when it was last written."""


class Store(Protocol):
    location: str
    guards_content: bool
    """Whether the storage itself keeps a file from changing unless it is written to."""

    def url(self, name: str) -> str:
        """What DuckDB opens to read the file."""

    def attach(self, db: duckdb.DuckDBPyConnection) -> None:
        """Lets the connection read this store's URLs."""

    def names(self, folder: str) -> list[str]:
        """Every file at any depth under the folder, sorted."""

    def listing(self, folder: str) -> Listing: ...

    def open(self, name: str) -> BinaryIO: ...

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, content: bytes) -> None:
        """Readers see the old content or the new, whole."""

    def create(self, name: str, content: bytes) -> None:
        """Like write, but raises FileExistsError if the name is taken. Publishing rests on this."""

    def put(self, file: Path, name: str) -> None:
        """Moves a file from a scratch folder into the store."""

    def delete(self, name: str) -> None: ...

    def scratch(self) -> AbstractContextManager[Path]:
        """A private local folder that lasts as long as the block."""

    def clear_scratch(self) -> None:
        """Deletes the scratch folders that killed runs left. No other writer may be at work."""

    def lock(self, name: str, *, shared: bool = False, wait: bool = False) -> AbstractContextManager[None]:
        """Held for the block, and given up if the process dies."""


def open_store(location: str | os.PathLike[str]) -> Store:
    if "://" not in str(location):
        return LocalStore(Path(location))
    if not str(location).startswith("s3://"):
        raise ConfigError(f"a lake is a folder or an s3:// URL, not {location}")
    if find_spec("s3fs") is None:
        raise ConfigError("a lake on S3 needs the extra: install pulsepath[s3]")
    from pulsepath.lake.s3 import S3Store

    return S3Store(str(location))


class LocalStore:
    guards_content = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        self.location = str(self.folder)

    def url(self, name: str) -> str:
        return glob.escape(str(self.folder / name))

    def attach(self, db: duckdb.DuckDBPyConnection) -> None:
        """DuckDB reads local files by itself. The system reads ahead too, and needs no threads for it."""
        db.execute("SET GLOBAL async_threads = 0; SET GLOBAL read_ahead_depth = 0")

    def names(self, folder: str) -> list[str]:
        return sorted(
            Path(parent, file).relative_to(self.folder).as_posix()
            for parent, _, files in os.walk(self.folder / folder)
            for file in files
        )

    def listing(self, folder: str) -> Listing:
        found = {}
        for name in self.names(folder):
            with suppress(FileNotFoundError):  # a writer may be clearing up
                status = (self.folder / name).stat()
                found[name] = (status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))
        return found

    def open(self, name: str) -> BinaryIO:
        return (self.folder / name).open("rb")

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        with self.scratch() as scratch:
            (scratch / "new").write_bytes(content)
            self.put(scratch / "new", name)

    def create(self, name: str, content: bytes) -> None:
        with self.scratch() as scratch:
            (scratch / "new").write_bytes(content)
            _flush(scratch / "new")
            target = self._place(name)
            target.hardlink_to(scratch / "new")
            _flush(target.parent)

    def put(self, file: Path, name: str) -> None:
        _flush(file)
        file.replace(self._place(name))

    def delete(self, name: str) -> None:
        path = self.folder / name
        path.unlink(missing_ok=True)
        for parent in path.relative_to(self.folder).parents[:-2]:
            with suppress(OSError):  # not empty
                (self.folder / parent).rmdir()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._place("scratch/any").parent) as folder:
            yield Path(folder)

    def clear_scratch(self) -> None:
        shutil.rmtree(self.folder / "scratch", ignore_errors=True)

    @contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = False) -> Iterator[None]:
        with self._place(f"locks/{name}").open("a") as file:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise LakeBusyError(
                    f"another pulsepath run is writing to {self.location}; try again when it has finished"
                ) from None
            yield

    def _place(self, name: str) -> Path:
        # Closed once, when the lake is made: an owner who then opens it to a group is not overruled.
        if not (self.folder / "locks").is_dir():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            present = {path.name for path in self.folder.glob("[!.]*")} - {"lost+found"}
            if present and not present & {"manifests", "locks", "published.json"}:
                raise ConfigError(f"{self.folder} holds other files; a lake needs a folder of its own")
            self.folder.chmod(0o700)
            (self.folder / "locks").mkdir(exist_ok=True)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
