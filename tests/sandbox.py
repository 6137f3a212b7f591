"""Rows in, rows out: builds chosen tables in a real lake, from rows that a test supplies."""

import re
from datetime import date

import pyarrow as pa
import pytest

import pulsepath
from pulsepath.config import load_config
from pulsepath.engine.agenda import open_agenda
from pulsepath.engine.connection import working_connection
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.results import StepResult
from pulsepath.errors import CheckError
from pulsepath.lake.cleanup import drop_old_versions
from pulsepath.lake.manifest import BEGINNING, WHOLE, commit, latest
from pulsepath.lake.reader import point_readers_at
from pulsepath.lake.store import open_store
from pulsepath.lake.views import cast_columns, select_files, select_table


class Sandbox:
    """`put` supplies a table, `build` makes others from it and publishes, and `rows` reads the result."""

    def __init__(self, folder, config="", *, checks=True):
        """`checks=False` leaves out Great Expectations, for property tests that build many times."""
        self.folder, self.checks = folder, checks
        self.notes = []
        self._supplied, self._pending = set(), []
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(config)

    def configure(self, text):
        (self.folder / "pulsepath.toml").write_text(text)
        self.config = load_config(self.folder / "pulsepath.toml")
        self.store = open_store(self.config.lake_location)

    def put(self, table, rows=(), *, append=False):
        """Rows are dicts, an Arrow table, a data frame or a query. Columns left out are NULL."""
        self._supplied.add(table)
        self._pending.append((table, rows, append))
        return self

    def build(self, *tables, day, backfill_from=None):
        """Builds the tables, and all between them and the supplied ones. Ingest's tables are empty unless supplied,
        or unless the config has sources."""
        day, backfill_from = (date.fromisoformat(d) if isinstance(d, str) else d for d in (day, backfill_from))
        draft = Night(self.config, self.store, Request(day, backfill_from), "sandbox").prepare()
        draft.shards = max(draft.shards, self.config.shards)
        self._write_pending(draft)
        wanted = set(tables)
        for unit in reversed(draft.catalog.units):
            if wanted.intersection(unit.names):
                wanted |= {
                    name
                    for table in unit.tables
                    for name in table.upstream
                    if name not in self._supplied
                    and (self.config.sources or draft.catalog.tables[name].step != "ingest")
                }
        self._build(draft, [unit for unit in draft.catalog.units if wanted.intersection(unit.names)])
        commit(self.store, draft.base, kind="run", day=draft.period.through, shards=draft.shards, tables=draft.tables)
        return self

    def open_to_readers(self):
        """Does what follows a real publish: points readers at the new version, and drops old ones."""
        point_readers_at(self.store, latest(self.store))
        drop_old_versions(self.store, self.config.retention.versions, self.config.retention.hours)

    def connect(self):
        return pulsepath.connect(self.store.location)

    def rows(self, query, parameters=None):
        """Reads any table by its plain name, internal ones too."""
        with working_connection(self.config, self.store) as db:
            tables = latest(self.store).tables
            for name in _named_in(query, tables):
                db.execute(f'CREATE VIEW "{name}" AS {select_table(self.store, tables[name])}')
            return db.execute(query, parameters).fetchall()

    def _build(self, draft, units):
        result = StepResult(step="sandbox")
        with pytest.MonkeyPatch.context() as patch:
            if not self.checks:
                patch.setattr("pulsepath.engine.units.audit", lambda run, unit: [])
            try:
                with open_agenda(draft) as agenda:
                    agenda.build_units(units, result)
            except CheckError:
                raise CheckError("; ".join(str(check) for check in result.checks if check.stops_the_run)) from None
            finally:
                self.notes = result.notes + result.warnings

    def _write_pending(self, draft):
        with working_connection(self.config, self.store) as db:
            for table, rows, append in self._pending:
                state = draft.tables[table]
                query = select_files(self.store, state.types, [])
                if isinstance(rows, str):
                    query = f"({rows}) UNION ALL BY NAME ({query})"
                elif len(rows):
                    db.register(
                        "supplied", pa.Table.from_struct_array(pa.array(rows)) if isinstance(rows, list) else rows
                    )
                    kept = {name: state.types[name] for name in db.table("supplied").columns}
                    query = f"(SELECT {cast_columns(kept)} FROM supplied) UNION ALL BY NAME ({query})"
                files = draft.writer.write(db, table, state, query)
                since = {WHOLE: min((file.first_day or BEGINNING for file in files), default=date.max)}
                old = state.files if append else []
                draft.tables[table] = state.with_change(old + files, since if append else {WHOLE: BEGINNING})
                self._keep(draft, table)
        self._pending = []

    @staticmethod
    def _keep(draft, table):
        fingerprint = draft.catalog.unit_of(table).fingerprint
        draft.tables[table] = draft.tables[table].model_copy(update={"fingerprint": fingerprint})


def _named_in(query, tables):
    names = {name for name in tables if re.search(rf"\b{name}\b", query)}
    for name in reversed(tables):
        if name in names and tables[name].view:
            names |= set(tables[name].seen)
    return [name for name in tables if name in names]
