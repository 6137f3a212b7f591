"""What a table looks like in a database: types that any of them has, its key, and its comments."""

import hashlib
from typing import Any, Self

import duckdb
import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.dialects.postgresql import JSONB

from pulsepath.lake.manifest import TableState
from pulsepath.outputs.portable import as_json, is_nested, without_nul
from pulsepath.sqltext import identifier
from pulsepath.tables.catalog import Table

_LONGEST_NAME = 63  # bytes; PostgreSQL cuts a longer one short
_SQLITE_TEXT = sa.Text(), "sqlite"
_AS_THEY_ARE: dict[str, sa.types.TypeEngine[Any]] = {
    "boolean": sa.Boolean(),
    **dict.fromkeys(("tinyint", "utinyint", "smallint"), sa.SmallInteger()),
    **dict.fromkeys(("usmallint", "integer"), sa.Integer()),
    **dict.fromkeys(("uinteger", "bigint"), sa.BigInteger()),
    **dict.fromkeys(("float", "double"), sa.Double()),
    "date": sa.Date(),
    "time": sa.Time(),
    "timestamp": sa.DateTime(),
    "timestamp with time zone": sa.DateTime(timezone=True),
}
# SQLite would round a number this wide, so there it stays text.
_SENT_AS_TEXT: dict[str, sa.types.TypeEngine[Any]] = {
    "ubigint": sa.Numeric(20, 0).with_variant(*_SQLITE_TEXT),
    **dict.fromkeys(("hugeint", "uhugeint", "decimal"), sa.Numeric().with_variant(*_SQLITE_TEXT)),
    "uuid": sa.Uuid(as_uuid=False).with_variant(*_SQLITE_TEXT),
}


class Shape(BaseModel, frozen=True):
    types: dict[str, str]
    """DuckDB's."""
    key: list[str]
    day: str | None
    """Rows are compared, and replaced, one value of this column at a time. Without it, all at once."""
    comment: str
    column_comments: dict[str, str]

    @classmethod
    def of(cls, state: TableState, declared: Table | None) -> Self:
        key = declared.key if declared else []
        if declared and not all(
            name in state.types and not declared.columns[name].nullable and not is_nested(state.types[name])
            for name in key
        ):
            key = []
        dates = [name for name in (state.dated_by, *key, *state.types) if name and state.types[name].upper() == "DATE"]
        day = next(iter(dates), None)
        return cls(types=state.types, key=key, day=day, comment=state.comment, column_comments=state.column_comments)

    @property
    def values(self) -> list[str]:
        """DuckDB's SQL for each column as it is sent."""
        return [_value(identifier(name), kind) for name, kind in self.types.items()]

    def table(self, name: str, schema: str | None) -> sa.Table:
        """Without its key. Columns go by their position, as a name can hold anything."""
        columns = (
            sa.Column(
                fitted(column),
                _type(kind),
                key=self.position(column),
                comment=self.column_comments.get(column),
                autoincrement=False,
            )
            for column, kind in self.types.items()
        )
        return sa.Table(fitted(name), sa.MetaData(), *columns, schema=schema, comment=self.comment)

    def position(self, column: str) -> str:
        return f"c{list(self.types).index(column)}"


def fitted(name: str) -> str:
    """A name that is too long ends in a hash of itself, so that two which start alike stay apart."""
    encoded = name.encode()
    if len(encoded) <= _LONGEST_NAME:
        return name
    return f"{encoded[: _LONGEST_NAME - 9].decode(errors='ignore')}_{hashlib.sha256(encoded).hexdigest()[:8]}"


def _type(kind: str) -> sa.types.TypeEngine[Any]:
    if is_nested(kind):
        return sa.Text().with_variant(JSONB(), "postgresql")
    return (_AS_THEY_ARE | _SENT_AS_TEXT).get(duckdb.sqltype(kind).id, sa.Text())


def _value(column: str, kind: str) -> str:
    if is_nested(kind):
        return as_json(column, kind)
    name = duckdb.sqltype(kind).id
    if name == "float":  # widened here, as its shortest spelling would be read as another number
        return f"CAST({column} AS DOUBLE)"
    return column if name in _AS_THEY_ARE else without_nul(f"CAST({column} AS VARCHAR)")
