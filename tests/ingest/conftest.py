import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from pulsepath.config.sources import IngestSettings, Source
from pulsepath.ingest.files import list_files
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.staging import Stage, StagedFile
from pulsepath.lake.views import open_duckdb
from tests.sandbox import Sandbox


@dataclass
class Converted:
    rows: list[dict]
    waits_because: str | None

    def kept(self, *columns):
        picked = [tuple(_shown(row[column]) for column in columns) for row in self.rows if row["reason"] is None]
        return picked if len(columns) > 1 else [value for (value,) in picked]

    @property
    def rejected(self):
        return [(row["line"], row["reason"]) for row in self.rows if row["reason"]]


def _shown(value):
    return str(value) if hasattr(value, "isoformat") else value


@pytest.fixture(scope="session")
def _converter():
    with open_duckdb() as db:
        yield db


@pytest.fixture
def read(tmp_path, _converter):
    """One file through the reader, with no lake. Content is text, bytes, JSON Lines records or a file's path."""

    def read(content, name="data", limits=None, zone="UTC", **source):
        path = content if isinstance(content, Path) else _save(tmp_path / name, content)
        source = Source(**({} if "preset" in source else {"kind": "events"}) | {"path": str(path)} | source)
        [file] = list_files(source, tmp_path)
        with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
            stage = Stage(_converter, Path(folder), ResolvedSource(source, IngestSettings(**limits or {}), zone))
            stage.take([staged := StagedFile(file)])
            if not (stage.rows and staged.parts):
                return Converted([], staged.waits_because)
            rows = _converter.sql(f"FROM {stage.rows} WHERE part_id IN {list(staged.parts)} ORDER BY part_id, line")
            return Converted([dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()], None)

    return read


def _save(path, content):
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


class Project(Sandbox):
    def write(self, name, content):
        return _save(self.folder / name, content)

    def run(self, *tables, day="2024-12-31"):
        return self.build(*tables or ["events"], day=day)

    def events(self, columns="user_id, screen"):
        return self.rows(f"SELECT {columns} FROM events ORDER BY ts, user_id, screen")

    def screens(self):
        return [screen for (screen,) in self.events("screen")]

    @property
    def said(self):
        return "\n".join(self.notes)


@pytest.fixture
def project(tmp_path):
    """A lake whose config starts with a source of events in raw/; `more` may go on with that source's settings."""

    def project(more="", *, top="", name="app", checks=False):
        config = f'{top}\n[[sources]]\nkind = "events"\npath = "raw/*"\n{more}'
        return Project(tmp_path / name, config, checks=checks)

    return project
