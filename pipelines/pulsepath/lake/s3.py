"""A lake on S3-compatible storage. Credentials and the endpoint come from the usual AWS_* variables."""

import random
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
import fsspec
from botocore.exceptions import BotoCoreError

from pulsepath.errors import LakeBusyError

_LEASE = timedelta(seconds=60)


class S3Store:
    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._root = self.location.removeprefix("s3://")

    @property
    def _files(self) -> Any:
        # fsspec keeps one instance per process. Looking it up each time leaves no credentials in a pickled store.
        return fsspec.filesystem("s3", use_listings_cache=False, default_block_size=2**23)

    def url(self, name: str) -> str:
        return f"{self.location}/{name}"

    def attach(self, db: duckdb.DuckDBPyConnection) -> None:
        db.register_filesystem(self._files)

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(key.removeprefix(f"{self._root}/") for key in self._files.find(self.url(f"{folder}/")))
        except BotoCoreError as error:
            raise OSError(f"{self.location}: {error}") from error

    def read(self, name: str) -> bytes | None:
        try:
            return self._files.cat_file(self.url(name))
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        try:
            self._files.pipe_file(self.url(name), content)
        except BotoCoreError as error:
            raise OSError(f"{self.location}: {error}") from error

    def create(self, name: str, content: bytes) -> None:
        self._files.pipe_file(self.url(name), content, mode="create")  # a conditional PUT, If-None-Match

    def put(self, file: Path, name: str) -> None:
        self._files.put_file(str(file), self.url(name))

    def delete(self, name: str) -> None:
        self._files.rm_file(self.url(name))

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

    def _take(self, lease: str) -> bool:
        """Writes the lease, then looks for a rival's: of two writers, at least one sees the other."""
        self.write(lease, b"held")
        listing = self._files.find(self.url(lease).rpartition("/")[0], detail=True)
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
