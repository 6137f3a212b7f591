"""A fingerprint changes with anything that shapes a table's rows, other than the rows upstream."""

import glob
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path

from pydantic_core import to_json

from pulsepath.config import Config
from pulsepath.tables.logic import Logic
from pulsepath.tables.table import Table
from pulsepath.tables.templates import template_path


def fingerprint(tables: Sequence[Table], logic: Logic | None, upstream: Sequence[str], config: Config) -> str:
    shape: list[object] = [[_shape(table, config) for table in tables], upstream]
    if logic:
        shape += [_as_loaded(logic.code), _as_loaded(tuple(filter(None, map(template_path, sorted(logic.templates)))))]
        shape += [[_setting(config, key) for key in logic.settings]]
    return hashlib.sha256(to_json(shape)).hexdigest()[:16]


def _shape(table: Table, config: Config) -> list[object]:
    types = [(name, column.type) for name, column in table.columns.items()]
    files = [_digests(_matching(config.root, pattern)) for pattern in sorted(table.files)]
    settings = [attrgetter(key)(config) for key in table.settings]
    return [table.name, table.revision, table.refresh, table.sharded, types, table.statements, files, settings]


def _setting(config: Config, key: str) -> object:
    section, _, name = key.partition(".")
    whole = getattr(config, section)
    value = getattr(whole, name, whole)
    return whole if callable(value) else value


def _matching(root: Path, pattern: str) -> list[Path]:
    found = glob.glob(str(Path(pattern).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207
    return sorted(root / name for name in found if (root / name).is_file())


@cache
def _as_loaded(files: tuple[Path, ...]) -> list[tuple[str, str]]:
    """A process goes on running the code that it has loaded, whatever is installed meanwhile."""
    return _digests(files)


def _digests(files: Iterable[Path]) -> list[tuple[str, str]]:
    digests = []
    for file in files:
        with file.open("rb") as content:
            digests.append((file.name, hashlib.file_digest(content, "sha256").hexdigest()))
    return digests
