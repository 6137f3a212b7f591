"""The demo's folder. A list of what the demo wrote, with checksums, tells its files from anyone else's."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pulsepath.errors import ConfigError

CONFIG = "pulsepath.toml"
LEDGER = ".pulsepath-demo"
UNFINISHED = ".pulsepath-demo-unfinished"


class DemoFolder:
    """Opening a folder clears an earlier demo out of it, along with the lake that was built from that demo."""

    def __init__(self, root: Path) -> None:
        self.root = root
        if (root / LEDGER).is_file():
            self._clear()
        elif root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise ConfigError(f"{root} holds files that the demo did not write. Name a new or empty folder.")
        root.mkdir(parents=True, exist_ok=True)
        (root / LEDGER).write_text("")

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """A file gets its name only once it is in the ledger, so an interrupted demo can be run again."""
        unfinished, path = self.root / UNFINISHED, self.root / name
        with unfinished.open("wb") as file:
            yield file
        with (self.root / LEDGER).open("a") as ledger:
            print(_checksum(unfinished), name, file=ledger)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.replace(path)

    def _clear(self) -> None:
        written = set((self.root / LEDGER).read_text().splitlines())
        files = [path for path in [self.root / CONFIG, *sorted((self.root / "raw").rglob("*"))] if path.is_file()]
        for path in files:
            if f"{_checksum(path)} {path.relative_to(self.root).as_posix()}" not in written:
                raise ConfigError(f"{path} is not as the demo wrote it. Move it away, or name a new folder.")
        if (self.root / "lake").exists():
            shutil.rmtree(self.root / "lake")
        for path in files:
            path.unlink()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
