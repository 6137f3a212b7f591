"""A lake on S3-compatible storage. Credentials and the endpoint come from the usual AWS_* variables."""

import io
import random
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import duckdb
import fsspec
from botocore.exceptions import BotoCoreError

from pulsepath.errors import LakeBusyError
from pulsepath.lake.store import Listing

_LEASE = timedelta(seconds=60)
_SMALL_FILE = 2**18
_CREATE_ATTEMPTS = 5


def _s3() -> Any:
    # fsspec keeps one instance per process. Looking it up each time leaves no credentials in a pickled store.
    return fsspec.filesystem("s3", use_listings_cache=False)


@lru_cache(maxsize=100_000)
def _size(key: str) -> int:
    return _s3().size(key)


@lru_cache(maxsize=1024)
def _content(key: str) -> bytes:
    return _s3().cat_file(key)


class _DataFiles(fsspec.AbstractFileSystem):
    """What DuckDB reads through. Data files never change, so sizes and small files are fetched only once."""

    protocol = "pulsepath-s3"

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        key = self._strip_protocol(path)
        return {"name": key, "size": _size(key), "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime(2000, 1, 1, tzinfo=UTC)

    def _open(self, path: str, *_: Any, **__: Any) -> Any:
        if _size(path) <= _SMALL_FILE:
            return io.BytesIO(_content(path))
        return _s3().open(path, cache_type="none", size=_size(path))


class S3Store:
    guards_content = True

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._root = self.location.removeprefix("s3://")

    def url(self, name: str) -> str:
        return f"{_DataFiles.protocol}://{self._key(name)}"

    def attach(self, db: duckdb.DuckDBPyConnection) -> None:
        db.register_filesystem(_DataFiles())

    def names(self, folder: str) -> list[str]:
        return sorted(self.listing(folder))

    def listing(self, folder: str) -> Listing:
        try:
            found = _s3().find(self._key(f"{folder}/"), detail=True)
        except BotoCoreError as error:
            raise OSError(f"{self.location}: {error}") from error
        return {key.removeprefix(f"{self._root}/"): (it["size"], it["LastModified"]) for key, it in found.items()}

    def open(self, name: str) -> BinaryIO:
        return _s3().open(self._key(name))

    def read(self, name: str) -> bytes | None:
        try:
            return _s3().cat_file(self._key(name))
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        try:
            _s3().pipe_file(self._key(name), content)
        except BotoCoreError as error:
            raise OSError(f"{self.location}: {error}") from error

    def create(self, name: str, content: bytes) -> None:
        """A conditional PUT. One that meets another in flight gets a 409 with nothing written, and is tried again."""
        for attempt in range(1, _CREATE_ATTEMPTS + 1):
            try:
                _s3().pipe_file(self._key(name), content, mode="create")
                return
            except OSError:
                # Servers word the refusal in different ways. Our own content is there if only the reply was lost.
                if (found := self.read(name)) == content:
                    return
                if found is not None:
                    raise FileExistsError(name) from None
                if attempt == _CREATE_ATTEMPTS:
                    raise
            time.sleep(random.uniform(0, 0.1 * 2**attempt))

    def put(self, file: Path, name: str) -> None:
        _s3().put_file(str(file), self._key(name))

    def delete(self, name: str) -> None:
        _s3().rm_file(self._key(name))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="pulsepath-") as folder:
            yield Path(folder)

    def clear_scratch(self) -> None:
        """Scratch folders are in the system's temporary folder, which may hold other lakes' too."""

    @contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = False) -> Iterator[None]:
        """A lease that is renewed while it is held, so a dead writer's runs out within a minute."""
        lease = f"locks/{name}/{secrets.token_hex(6)}.{'shared' if shared else 'sole'}"
        attempts = 0
        while not self._take(lease):
            attempts += 1
            if attempts == 3 and not wait:  # more than one try, as two that start together both step back
                raise LakeBusyError(f"another pulsepath run is writing to {self.location}, or died within a minute")
            time.sleep(random.uniform(0.1, 1))
        released = threading.Event()
        renewer = threading.Thread(target=self._renew, args=(lease, released), daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            self.delete(lease)

    def _key(self, name: str) -> str:
        return f"{self._root}/{name}"

    def _take(self, lease: str) -> bool:
        """Writes the lease, then looks for a rival's: of two writers, at least one sees the other."""
        self.write(lease, b"held")
        listing = _s3().find(self._key(lease).rpartition("/")[0], detail=True)
        renewed = {key.removeprefix(f"{self._root}/"): entry["LastModified"] for key, entry in listing.items()}
        now = renewed.pop(lease)  # the server's clock, the only one that all writers share
        for rival, when in renewed.items():
            if now - when > _LEASE:
                self.delete(rival)
            elif "sole" in (lease.rpartition(".")[2], rival.rpartition(".")[2]):
                self.delete(lease)
                return False
        return True

    def _renew(self, lease: str, released: threading.Event) -> None:
        while not released.wait(_LEASE.total_seconds() / 6):
            with suppress(OSError):  # the next renewal may get through; if none does, publishing still checks
                self.write(lease, b"held")
