"""Finding a person in every kept version: their ids, their rows, and words that only they brought."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import duckdb

from pulsepath.lake.erasure import is_theirs, mentions_them
from pulsepath.lake.manifest import DataFile, Manifest, TableState
from pulsepath.lake.store import Store
from pulsepath.lake.views import select_files
from pulsepath.sqltext import identifier, literal


def among(ids: Sequence[str], value: str) -> str:
    return f"{value} IN ({', '.join(map(literal, ids))})" if ids else "false"


def phrases(types: dict[str, str], skipped: Sequence[str] = ()) -> str:
    """SQL for a list of a row's texts, their parts and their words, as a total may hold any piece of a name."""
    columns = [
        f"CAST({identifier(n)} AS VARCHAR)" for n, kind in types.items() if "VARCHAR" in kind and n not in skipped
    ]
    parts = """[trim(part) FOR part IN regexp_split_to_array(text, '[,→=\\[\\]{}''"]')]"""
    pieces = f"[text] || {parts} || regexp_extract_all(text, '[\\pL\\pN]+')"
    return f"flatten([{pieces} FOR text IN CAST([{', '.join(columns)}] AS VARCHAR[]) IF text IS NOT NULL])"


@dataclass
class Search:
    db: duckdb.DuckDBPyConnection
    store: Store
    manifests: Sequence[Manifest]

    def show(self, name: str) -> bool:
        """Makes a view of the table's rows in any version. Says whether there are any."""
        if parts := [f"({rows})" for table, _, rows in self._shapes() if table == name]:
            self.db.execute(f"CREATE OR REPLACE VIEW {identifier(name)} AS {' UNION ALL BY NAME '.join(parts)}")
        return bool(parts)

    def knows(self, ids: Sequence[str]) -> set[str]:
        """Those of the ids that some row holds."""
        found = set[str]()
        for _, state, rows in self._shapes():
            for column in state.id_columns if found < set(ids) else ():
                values = f"CAST({identifier(column)} AS VARCHAR{'[]' * state.types[column].endswith('[]')})"
                each = f"unnest({values})" if state.types[column].endswith("[]") else values
                found |= self._values(f"FROM (SELECT {each} AS id FROM ({rows})) WHERE {among(ids, 'id')}")
        return found

    def other_identities(self, ids: Sequence[str]) -> set[str]:
        """What else their rows are known by, in tables that do not name them."""
        return {
            value
            for _, state, rows in self._shapes()
            for key in state.erased_by
            for value in self._values(f"SELECT {key} FROM ({rows}) WHERE {_theirs(state, ids)}")
        }

    def words_of_theirs_alone(self, ids: Sequence[str]) -> set[str]:
        """Screens, segments and the like that are in some total, and in nobody else's rows."""
        personal = [(state, rows) for _, state, rows in self._shapes() if state.id_columns]
        theirs = set[str]()
        for state, rows in personal:
            theirs |= self._phrases(state, rows, _theirs(state, ids))
        words = set[str]()
        for _, state, rows in self._shapes():
            if is_total(state):
                words |= theirs & self._phrases(state, rows, "true")
        for state, rows in personal:
            if words:
                others = f"NOT {_theirs(state, ids)} AND NOT {mentions_them(state, lambda v: among(ids, v))}"
                words -= self._phrases(state, rows, others, sorted(words))
        return words - {""}

    def _phrases(self, state: TableState, rows: str, where: str, wanted: Sequence[str] = ()) -> set[str]:
        found = set[str]()
        for name, kind in state.types.items():
            if "VARCHAR" in kind and name not in (*state.free_text, "user_id"):
                texts = f"SELECT DISTINCT {identifier(name)} FROM ({rows}) WHERE {where}"
                each = f"SELECT unnest({phrases({name: kind})}) AS phrase FROM ({texts})"
                found |= self._values(f"FROM ({each}) WHERE {among(wanted, 'phrase') if wanted else 'true'}")
        return found

    def _values(self, query: str) -> set[str]:
        return {value for (value,) in self.db.execute(f"SELECT DISTINCT * FROM ({query})").fetchall()} - {None}

    def _shapes(self) -> Iterator[tuple[str, TableState, str]]:
        """Each table's rows from all versions, apart for each set of columns that it has had. The smallest first."""
        shapes: dict[tuple[str, str], tuple[TableState, set[DataFile]]] = {}
        for manifest in reversed(self.manifests):
            for name, state in manifest.tables.items():
                files = shapes.setdefault((name, repr(state.types)), (state, set()))[1]
                files.update(file.model_copy(update={"screened_for": ""}) for file in state.all_files)
        for (name, _), (state, files) in sorted(shapes.items(), key=lambda item: sum(f.rows for f in item[1][1])):
            if files:
                yield name, state, select_files(self.store, state.types, files)


def is_total(state: TableState) -> bool:
    """A table that is computed over many people, and names none."""
    return "user_id" not in state.types and (state.is_derived or state.of_project)


def _theirs(state: TableState, ids: Sequence[str]) -> str:
    return is_theirs(state, lambda value: among(ids, value))
