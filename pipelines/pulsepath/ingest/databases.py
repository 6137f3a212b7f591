"""A database's table or query, streamed into a CSV file in scratch that is then taken in like any other.

With a cursor, the highest value seen is not enough to go by: a transaction may commit a lower one later. So the
database summarises its rows by stretches of the cursor, and each stretch whose summary has changed is read. The
summaries ride in the file's stamp, so they are published, and rolled back, together with the rows.
"""

import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from fsspec.implementations.local import LocalFileSystem

from pulsepath.config.environment import expand
from pulsepath.config.sources import Source
from pulsepath.database import connect, database_url
from pulsepath.errors import ConfigError, InputError
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.formats.tables import as_csv

_DAY_SECONDS = 86400
_NUMBER_STRETCHES = 1 << 10
_MOST_RANGES = 200
_ROWS_AT_ONCE = 1 << 13
_MODULUS = 1_000_000_007  # Keeps a sum of large numbers from overflowing.


class PulledFile(RawFile):
    def has_changed(self) -> bool:
        return False


@dataclass(frozen=True)
class _Stretch:
    summary: str
    least: Any
    greatest: Any


def pull(source: Source, root: Path, folder: Path, stamps: Sequence[str]) -> list[RawFile]:
    """The rows that may be new, given the stamps of the earlier pulls, oldest first."""
    spool, name = folder / "rows.csv", source.table or "query"
    now = datetime.now(UTC).replace(tzinfo=None)
    with _reading(source, root) as db:
        rows = _relation(db, source)
        query, stamp = sa.select(sa.text("*")).select_from(rows), None
        if source.cursor:
            news = _Cursor(db, rows, source).news(stamps)
            if news is None:
                return []
            # A name of its own keeps this from being taken for a new version of the last pull.
            query, stamp, name = query.where(news[0]), news[1], f"{name} at {now:%Y.%m.%d %H:%M:%S.%f}"
        with spool.open("wb", buffering=1 << 20) as output:
            _copy(db, query, output.write)
    if stamp is None:
        with spool.open("rb") as written:
            stamp = hashlib.file_digest(written, "sha256").hexdigest()
    return [PulledFile(LocalFileSystem(), str(spool), name, spool.stat().st_size, now, stamp)]


@contextmanager
def _reading(source: Source, root: Path) -> Iterator[sa.Connection]:
    url, what = expand(source.url), f"source {source.name}"
    parsed = database_url(url, root, what)
    # SQLite would make the file.
    if parsed.get_backend_name() == "sqlite" and "uri" not in parsed.query and not Path(str(parsed.database)).is_file():
        raise InputError(f"{what}: there is no SQLite file at its url")
    with connect(url, root, what) as db:
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("SET TRANSACTION READ ONLY; SET LOCAL TIME ZONE 'UTC'; SET LOCAL DateStyle = ISO")
        yield db


def _relation(db: sa.Connection, source: Source) -> sa.FromClause:
    if source.query:
        # A colon would start a parameter, and a comment may end the last line.
        return sa.text(source.query.rstrip("; \t\r\n").replace(":", r"\:") + "\n").columns().subquery("given")
    schema, _, name = source.table.rpartition(".")
    if schema and sa.inspect(db).has_table(source.table):
        schema, name = "", source.table
    return sa.table(name, schema=schema or None)


def _copy(db: sa.Connection, query: sa.Select[Any], write: Callable[[Any], object]) -> None:
    """Writes the query's rows as CSV, with a header."""
    if db.dialect.driver != "psycopg":
        with db.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
            for piece in as_csv(itertools.chain([list(result.keys())], result)):
                write(piece.encode(errors="replace"))
        return
    import psycopg

    driver: Any = db.connection.driver_connection
    compiled = query.compile(db)
    statement = psycopg.ClientCursor(driver).mogrify(
        f"COPY ({compiled}) TO STDOUT (FORMAT csv, HEADER)", compiled.params
    )
    # psycopg's own iterator takes several times as long for a row as the server does.
    result, read = driver.pgconn.exec_(statement.encode()), driver.pgconn.get_copy_data
    if result.status == psycopg.pq.ExecStatus.COPY_OUT:
        while (row := read(0))[0] > 0:
            write(row[1])
        result, *_ = iter(driver.pgconn.get_result, None)
    if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(result)


class _Cursor:
    def __init__(self, db: sa.Connection, rows: sa.FromClause, source: Source) -> None:
        self._db, self._rows = db, rows
        names = list(db.execute(sa.select(sa.text("*")).select_from(rows).where(sa.false())).keys())
        found = [name for name in names if name == source.cursor] or [
            name for name in names if name.casefold() == source.cursor.casefold()
        ]
        if not found:
            raise ConfigError(f"source {source.name} has no column {source.cursor!r} for its cursor")
        self._value = sa.column(found[0], sa.types.NullType())
        [self._ends] = db.execute(sa.select(sa.func.min(self._value), sa.func.max(self._value)).select_from(rows))
        greatest = self._ends[1]
        position: sa.ColumnElement[Any] = self._value
        self._is_time = isinstance(greatest, date) or bool(re.match(r"\d{4}-\d\d-\d\d", str(greatest)))
        if not self._is_time and not isinstance(greatest, int | float | Decimal | None):
            raise ConfigError(f"source {source.name}: the cursor must be a number, a time, or text in ISO 8601")
        if self._is_time and db.dialect.name in ("mysql", "mariadb"):
            position = sa.func.unix_timestamp(position)
        elif self._is_time:
            is_text = isinstance(greatest, str) and db.dialect.name != "sqlite"
            position = sa.extract("epoch", sa.cast(position, sa.DateTime) if is_text else position)
        self._position = sa.cast(sa.null() if greatest is None else position, sa.BigInteger)

    def news(self, stamps: Sequence[str]) -> tuple[sa.ColumnElement[bool], str] | None:
        """A condition for the rows to read and the stamp to give them, or None if nothing has changed.

        Whatever is committed from here on makes its stretch differ from the stamp, and is read next time.
        """
        earlier = [json.loads(stamp) for stamp in stamps if stamp.startswith("{")]
        width = self._width(earlier[-1]["width"] if earlier else 0)
        earlier = [state for state in earlier if state["width"] == width]
        known = {key: summary for state in earlier for key, summary in state["summaries"].items()}
        stretches = self._stretches(width)
        changed = {key: stretch.summary for key, stretch in stretches.items() if known.get(key) != stretch.summary}
        # A row can change and keep its cursor: within the clock's last tick, or if it has none.
        old_ties = earlier[-1]["ties"] if earlier else {}
        last = [key for key in stretches if key][-1:]
        watched = {*last, "", *(old_ties.keys() - changed.keys())} & stretches.keys()
        ties = {key: self._digest(key, stretches[key]) for key in watched}
        changed |= {key: stretches[key].summary for key in ties if old_ties.get(key, ties[key]) != ties[key]}
        if earlier and not changed:
            return None
        emptied = {key: None for key, summary in known.items() if summary and key not in stretches}
        ties = {key: digest for key, digest in ties.items() if key in ("", *last)}
        stamp = json.dumps({"width": width, "summaries": changed | emptied, "ties": ties}, separators=(",", ":"))
        return self._within(stretches, set(changed)) if earlier else sa.true(), stamp

    def _width(self, earlier: int) -> int:
        """A day of time; of other numbers, what gives a thousand stretches, kept until they are many times that."""
        if self._is_time:
            return _DAY_SECONDS
        least, greatest = (end or 0 for end in self._ends)
        for per_second in (1, 10**3, 10**6, 10**9):
            if 10**9 <= greatest / per_second < 4 * 10**9 and least / per_second >= 10**8:
                return _DAY_SECONDS * per_second
        fitting = int(greatest - least) // _NUMBER_STRETCHES + 1
        return earlier if fitting <= 16 * earlier else fitting

    def _stretches(self, width: int) -> dict[str, _Stretch]:
        """In order. Rows without a cursor are under the empty key."""
        rows = sa.select(
            (self._position // sa.literal_column(str(width), sa.BigInteger)).label("stretch"),
            (self._position % sa.literal_column(str(_MODULUS))).label("remainder"),
            self._value.label("place"),
        ).select_from(self._rows)
        of = rows.subquery("placed").c
        summaries = sa.select(
            of.stretch, sa.func.count(), sa.func.sum(of.remainder), sa.func.min(of.place), sa.func.max(of.place)
        ).group_by(of.stretch)
        return {
            "" if key is None else str(int(key)): _Stretch(
                hashlib.sha256(repr((n_rows, total, least, greatest)).encode()).hexdigest()[:12], least, greatest
            )
            for key, n_rows, total, least, greatest in self._db.execute(summaries.order_by(of.stretch))
        }

    def _digest(self, key: str, stretch: _Stretch) -> str:
        digest = hashlib.sha256()
        tied = self._value == stretch.greatest if key else self._position.is_(None)
        _copy(self._db, sa.select(sa.text("*")).select_from(self._rows).where(tied), digest.update)
        return digest.hexdigest()[:12]

    def _within(self, stretches: dict[str, _Stretch], changed: set[str]) -> sa.ColumnElement[bool]:
        """Ranges of the column itself, so that an index on it serves."""
        runs = itertools.groupby(filter(None, stretches), changed.__contains__)
        ranges = [[stretches[key] for key in keys] for is_changed, keys in runs if is_changed]
        if len(ranges) > _MOST_RANGES:
            ranges = [list(itertools.chain(*ranges))]
        conditions = [
            self._value.between(min(one.least for one in run), max(one.greatest for one in run)) for run in ranges
        ]
        return sa.or_(*conditions, self._position.is_(None) if "" in changed else sa.false())
