"""Just enough of a SQLAlchemy dialect for Great Expectations to read from an open DuckDB connection."""

from typing import Any

import duckdb
import sqlalchemy
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect

from pulsepath.sqltext import identifier


def engine_over(db: duckdb.DuckDBPyConnection) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine("pulsepath://", creator=lambda: _Connection(db), poolclass=sqlalchemy.StaticPool)


class DuckDBDialect(DefaultDialect):
    name = "duckdb"
    driver = "pulsepath"
    supports_native_boolean = True
    supports_statement_cache = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def get_columns(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> list[Any]:
        described = connection.exec_driver_sql(f"DESCRIBE {identifier(table_name)}")
        return [{"name": name, "type": sqlalchemy.types.NullType(), "nullable": True} for name, *_ in described]

    def get_pk_constraint(self, *_: Any, **__: Any) -> Any:
        return {"constrained_columns": []}


class _Connection:
    """Lends the connection without ever closing it."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db

    def cursor(self) -> _Cursor:
        return _Cursor(self._db)

    def close(self) -> None:
        pass

    commit = rollback = close


class _Cursor:
    """Fetches each result at once, because Great Expectations reads results after running the next query."""

    rowcount = -1

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db

    def execute(self, statement: str, parameters: object = ()) -> None:
        result = self._db.execute(statement, parameters)
        self.description = result.description
        self._rows = iter(result.fetchall())

    def fetchone(self) -> object:
        return next(self._rows, None)

    def fetchall(self) -> list[object]:
        return list(self._rows)

    def close(self) -> None:
        pass


registry.register("pulsepath", __name__, DuckDBDialect.__name__)
