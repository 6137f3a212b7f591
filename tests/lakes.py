"""Small projects, and comparing their lakes."""

import shutil
from contextlib import contextmanager, suppress
from datetime import date

import duckdb
import pytest

import pulsepath
from pulsepath.cli import main
from pulsepath.config import load_config
from pulsepath.demo import arrival_day
from pulsepath.lake.manifest import kept_manifests, latest
from pulsepath.lake.store import LocalStore, open_store

LAST_DAY = date(2026, 3, 1)  # a Sunday
LOG_TABLES = {"runs", "check_results"}
CLICKS_CONFIG = '[[sources]]\nkind = "events"\npath = "raw/*.csv"\n'


class Project:
    def __init__(self, folder):
        self.folder, self.config_path = folder, folder / "pulsepath.toml"

    @classmethod
    def of_clicks(cls, folder, settings=""):
        (folder / "raw").mkdir(parents=True)
        (folder / "pulsepath.toml").write_text(settings + "\n" + CLICKS_CONFIG)
        return cls(folder)

    @property
    def config(self):
        return load_config(self.config_path)

    @property
    def lake(self):
        return self.folder / "lake"

    @property
    def manifest(self):
        return latest(open_store(self.config.lake_location))

    @property
    def manifests(self):
        return kept_manifests(open_store(self.config.lake_location))

    def clicks(self, name, *rows):
        (self.folder / "raw" / name).write_text("\n".join(["user_id,timestamp,screen", *rows]) + "\n")

    def configure(self, top="", bottom=""):
        """Top-level keys must come before the first table, and tables after."""
        text = self.config_path.read_text()
        text = text.replace('lake = "lake"', "") if "lake =" in top else text
        self.config_path.write_text(f"{top}\n{text}\n{bottom}\n")
        return self

    def declare(self, name, query, *, step="publish", refresh="snapshot", more="", **types):
        """One of the project's own tables. A `?` ends the type of a column that can be NULL."""
        folder = _made(self.folder / "tables" / name)
        columns = [
            f'{column} = {{ type = "{kind.rstrip("?")}", meaning = "x", nullable = {str("?" in kind).lower()}{more} }}'
            for column, kind in types.items()
        ]
        check = "" if refresh == "view" else '[[checks]]\nrule = "is built"\nholds = "true"'
        lines = ['grain = "x"', f'step = "{step}"', f'refresh = "{refresh}"', "[columns]", *columns, check]
        (folder / "table.toml").write_text("\n".join(lines))
        (folder / "query.sql").write_text(query)
        return self

    def cli(self, *arguments):
        return main([*map(str, arguments), "--config", str(self.config_path)])

    def run(self, *arguments):
        assert self.cli("run", *arguments) == 0
        return self

    def rows(self, query):
        with pulsepath.connect(self.config.lake_location) as db:
            return db.execute(query).fetchall()

    def copy(self, folder, *, lake=True):
        shutil.copytree(self.folder, folder, symlinks=True, ignore=None if lake else shutil.ignore_patterns("lake"))
        return Project(folder)

    def hold_back(self, after):
        """Takes away the demo's files that arrive after a day."""
        for file in list(self.folder.glob("raw/*/*")):
            if arrival_day(file) > after:
                file.rename(_made(self.folder / "held" / file.parent.name) / file.name)
        return self

    def deliver(self, through):
        for file in list(self.folder.glob("held/*/*")):
            if arrival_day(file) <= through:
                file.rename(self.folder / "raw" / file.parent.name / file.name)
        return self

    def tables(self, names=None):
        return table_contents(self.config.lake_location, names)


def table_contents(lake, names=None):
    """Every stored table that analysts see, but for the logs and timings, as sorted rows with floats rounded."""
    states = latest(open_store(lake)).tables
    if names is None:
        names = [name for name, state in states.items() if not (state.internal or state.view or name in LOG_TABLES)]
    contents = {}
    with pulsepath.connect(lake) as db:
        for name in names:
            columns = [
                f'round(round("{column}"::DOUBLE, 10), 6)' if kind in ("DOUBLE", "FLOAT") else f'"{column}"'
                for column, kind in states[name].types.items()
                if column != "stamp"  # of a source file, which differs in a copy
            ]
            contents[name] = db.execute(f"SELECT {', '.join(columns)} FROM {name} ORDER BY ALL").fetchall()
    return contents


def differing(one, other):
    """The names of the tables that differ, which reads better in a failure than their rows."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def traces(lake, text):
    """Files that hold the text in their name, their bytes or, for Parquet, their decoded rows."""
    found = []
    for path in lake.rglob("*"):
        assert path.exists(), "a link to nothing"
        if path.is_file():
            content = path.read_bytes()
            if path.suffix == ".parquet":
                rows = duckdb.sql("SELECT t::VARCHAR FROM read_parquet(?) t", params=[str(path)]).fetchall()
                content += repr(rows).encode()
            if text.encode() in content or text in path.name:
                found.append(path.relative_to(lake).as_posix())
    return found


class Killed(BaseException):
    pass


@contextmanager
def killed(at, just_after=False):
    """From the first change to a file for whose name `at` is true, nothing more reaches the lake."""
    deaths = []

    def mortal(change, name_place):
        def changed(store, *arguments):
            if not deaths and at(arguments[name_place]):
                deaths.append(change(store, *arguments) if just_after else None)
            if deaths:
                raise Killed
            return change(store, *arguments)

        return changed

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for method, name_place in (("create", 0), ("put", 1), ("delete", 0)):
            patch.setattr(LocalStore, method, mortal(getattr(LocalStore, method), name_place))
        yield deaths


def _made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder
