"""Creating, altering and filling one table in a database. It is never swapped, so views and grants on it stay."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy.schema import AddConstraint, CreateColumn, SetColumnComment, SetTableComment

from pulsepath.outputs.destinations.changes import UNDATED
from pulsepath.outputs.destinations.shape import Shape, fitted
from pulsepath.outputs.published import Published
from pulsepath.sqltext import identifier

_BATCH_ROWS, _BLOCK_BYTES, _DAYS_AT_ONCE = 10_000, 1 << 16, 500
_WITH_INDEXES = ("postgresql", "sqlite", "mysql", "mariadb", "mssql", "oracle")


@dataclass
class Target:
    db: sa.Connection
    schema: str | None
    name: str
    shape: Shape

    @cached_property
    def table(self) -> sa.Table:
        return self.shape.table(self.name, self.schema)

    def create(self) -> None:
        if not self.db.dialect.supports_alter:
            self._key()
        self.table.create(self.db)

    def alter(self, old: Shape, columns: Collection[str], key_name: str | None) -> None:
        """Leaves the table empty and ready for `add_indexes`. A column that has gone stays, as a view may name it."""
        if not self.db.dialect.supports_alter:  # SQLite, whose views outlive their tables
            self.table.drop(self.db)
            self.create()
            return
        self.delete(None)
        quote = self.db.dialect.identifier_preparer.quote
        if key_name:
            self._alter(f"DROP CONSTRAINT {quote(key_name)}")
        for name in old.key:
            self._alter(f"ALTER COLUMN {quote(fitted(name))} DROP NOT NULL")
        for (name, kind), column in zip(self.shape.types.items(), self.table.columns, strict=True):
            if old.types.get(name) != kind:
                if column.name in columns:
                    self._alter(f"DROP COLUMN {quote(column.name)}")
                self._alter(f"ADD {CreateColumn(column).compile(self.db)}")
            if self.db.dialect.supports_comments and column.comment:
                self.db.execute(SetColumnComment(column))
        if self.db.dialect.supports_comments:
            self.db.execute(SetTableComment(self.table))

    def add_indexes(self) -> None:
        """After a first load, which is then much quicker."""
        if self.db.dialect.supports_alter and (key := self._key()) is not None:
            self.db.execute(AddConstraint(key))
        day = self.shape.day
        if day and self.shape.key[:1] != [day] and self.db.dialect.name in _WITH_INDEXES:
            index = sa.Index(fitted(f"pulsepath_{self.name}_{day}"), self.table.c[self.shape.position(day)])
            index.create(self.db, checkfirst=True)

    def is_empty(self) -> bool:
        return self.db.scalar(sa.select(sa.literal_column("1")).select_from(self.table).limit(1)) is None

    def delete(self, days: list[str] | None) -> None:
        """Never TRUNCATE, after which an open transaction elsewhere would see no rows."""
        if days is None:
            self.db.execute(self.table.delete())
            return
        day = self.table.c[self.shape.position(str(self.shape.day))]
        dates = [date.fromisoformat(text) for text in days if text != UNDATED]
        for start in range(0, len(dates), _DAYS_AT_ONCE):
            self.db.execute(self.table.delete().where(day.in_(dates[start : start + _DAYS_AT_ONCE])))
        if UNDATED in days:
            self.db.execute(self.table.delete().where(day.is_(None)))

    def insert(self, lake: Published, query: str) -> int:
        if self.db.dialect.name == "postgresql":
            return self._copy(lake, query)
        rows = 0
        for batch in lake.db.sql(query).to_arrow_reader(_BATCH_ROWS):
            if batch.num_rows:
                self.db.execute(self.table.insert(), batch.to_pylist())
                rows += batch.num_rows
        return rows

    def _copy(self, lake: Published, query: str) -> int:
        columns = ", ".join(identifier(column.name) for column in self.table.columns)
        name = ".".join(map(identifier, filter(None, [self.schema, self.table.name])))
        # Alone on a line and unquoted, `\.` would end the data.
        options = "FORMAT csv, HEADER false, PRESERVE_ORDER false, USE_TMP_FILE false"
        options += ", FORCE_QUOTE *" * (len(self.table.columns) == 1)
        # Through a pipe, the server takes in rows while DuckDB writes the next ones, and no copy lands on a disk.
        outlet, inlet = os.pipe()

        def write() -> int:
            try:
                return int(lake.db.execute(f"COPY ({query}) TO '/dev/fd/{inlet}' ({options})").fetchall()[0][0])
            finally:
                os.close(inlet)

        with ThreadPoolExecutor(1) as thread, os.fdopen(outlet, "rb") as pipe:
            written = thread.submit(write)
            with (
                self.db.connection.cursor() as cursor,  # type: ignore[attr-defined]
                cursor.copy(f"COPY {name} ({columns}) FROM STDIN (FORMAT csv)") as copy,
            ):
                while block := pipe.read(_BLOCK_BYTES):
                    copy.write(block)
                return written.result()

    def _key(self) -> sa.PrimaryKeyConstraint | None:
        if not self.shape.key:
            return None
        key = sa.PrimaryKeyConstraint(*map(self.shape.position, self.shape.key))
        self.table.append_constraint(key)
        return key

    def _alter(self, change: str) -> None:
        table = self.db.dialect.identifier_preparer.format_table(self.table)
        self.db.exec_driver_sql(f"ALTER TABLE {table} {change}")
