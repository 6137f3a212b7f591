"""Bringing one database up to the published version, in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine.reflection import ObjectKind

from pulsepath.config.destinations import RAW_SIZED, Destination
from pulsepath.config.environment import expand
from pulsepath.config.strict import suggestion
from pulsepath.database import connect, database_url
from pulsepath.engine.staging import digest
from pulsepath.errors import ConfigError
from pulsepath.outputs.destinations.changes import Held, changes, rows_query
from pulsepath.outputs.destinations.shape import fitted
from pulsepath.outputs.destinations.tables import Target
from pulsepath.outputs.published import Published
from pulsepath.outputs.table_file import public_tables

LOADS = "_pulsepath_loads"
_LOCK_SECONDS = 60


def load(lake: Published, destination: Destination, what: str) -> list[str]:
    with _transaction(lake, destination, what) as db:
        copy = _Copy(lake, db, _schema(db, destination, what), what)
        wanted = _chosen(lake, destination)
        foreign = [name for name in wanted if copy.is_foreign(name)]
        sent = {name: copy.update(name) for name in wanted if name not in foreign}
        # Left as it was, a table that is no longer chosen would go on holding people who are erased later.
        sent |= {name: copy.empty(name) for name in copy.held if name not in wanted and not copy.is_foreign(name)}
        copy.note_version()
    if foreign:
        raise ConfigError(
            f"{what}: already has a table '{foreign[0]}' that pulsepath did not make, and left it alone; "
            "set `schema`, or leave it out of `tables`"
        )
    public = [name for name, table in lake.catalog.tables.items() if not table.internal]
    if unknown := [name for name in destination.tables or [] if name not in public]:
        raise ConfigError(f"{what}: there is no public table '{unknown[0]}'{suggestion(unknown[0], public)}")
    changed = [rows for rows in sent.values() if rows is not None]
    return [f"{what}: sent {sum(changed):,} rows, to {len(changed)} of {len(wanted)} tables"] if changed else []


def _chosen(lake: Published, destination: Destination) -> list[str]:
    public = public_tables(lake.manifest)
    chosen = set(public) - RAW_SIZED if destination.tables is None else destination.tables
    return [name for name in public if name in chosen]


class _Copy:
    """The tables that pulsepath has made in one schema. Each method returns the rows sent, or None if none changed."""

    def __init__(self, lake: Published, db: sa.Connection, schema: str | None, what: str) -> None:
        self.lake, self.db, self.schema, self.loads = lake, db, schema, _loads_table(schema)
        # Either will do: a lake that is moved keeps the first, and one that is built anew in its place, the second.
        self.identity = [digest(lake.manifest.salt)[:16], digest(lake.store.location)[:16]]
        self.loads.create(db, checkfirst=True)
        if db.dialect.name == "postgresql":  # one load at a time, each seeing what the last one left
            name = db.dialect.identifier_preparer.format_table(self.loads)
            db.exec_driver_sql(f"LOCK TABLE {name} IN EXCLUSIVE MODE")
        rows = db.execute(self.loads.select()).all()
        if any(set(row.lake.split()).isdisjoint(self.identity) for row in rows):
            raise ConfigError(f"{what}: another lake's tables are there; give this one a `schema` of its own")
        self.held = {row.table_name: Held.model_validate_json(row.held) for row in rows}
        inspector, names = sa.inspect(db), [fitted(name) for name in {*self.held, *public_tables(lake.manifest)}]
        found = inspector.get_multi_columns(schema, names, ObjectKind.ANY)
        self.columns = {name: {column["name"] for column in columns} for (_, name), columns in found.items()}
        self.keys = {name: key for (_, name), key in inspector.get_multi_pk_constraint(schema, names).items()}

    def is_foreign(self, name: str) -> bool:
        """Also true of a table that someone has put in the place of one of ours."""
        if fitted(name) not in self.columns:
            return False
        if name not in self.held or fitted(name) not in self.keys:
            return True
        shape, key = self.held[name].shape, self.keys[fitted(name)]["constrained_columns"]
        return not (set(map(fitted, shape.types)) <= self.columns[fitted(name)] and key == list(map(fitted, shape.key)))

    def update(self, name: str) -> int | None:
        held = self.held.get(name) if fitted(name) in self.columns else None
        if held and held.sums and Target(self.db, self.schema, name, held.shape).is_empty():
            held = Held(shape=held.shape, has_long_keys=held.has_long_keys)
        due = changes(self.lake, name, held)
        target, rows = Target(self.db, self.schema, name, due.after.shape), None
        if due.days != []:
            if held is None:
                target.create()
            elif held.shape != target.shape:
                target.alter(held.shape, self.columns[fitted(name)], self.keys[fitted(name)]["name"])
            else:
                target.delete(due.days)
            rows = target.insert(self.lake, rows_query(name, target.shape, due.days)) if due.after.sums else 0
            if held is None or held.shape != target.shape:
                target.add_indexes()
        self._save(name, due.after)
        return rows

    def empty(self, name: str) -> int | None:
        held = self.held[name]
        if not (held.sums and fitted(name) in self.columns):
            return None
        Target(self.db, self.schema, name, held.shape).delete(None)
        self._save(name, Held(shape=held.shape, has_long_keys=held.has_long_keys))
        return 0

    def note_version(self) -> None:
        manifest, loads = self.lake.manifest, self.loads
        night = {"lake": " ".join(self.identity), "version": manifest.version, "day": manifest.day}
        behind = sa.or_(loads.c.version != manifest.version, loads.c.lake != night["lake"])
        self.db.execute(loads.update().where(behind).values(**night, loaded_at=datetime.now(UTC).replace(tzinfo=None)))

    def _save(self, name: str, held: Held) -> None:
        if held != self.held.get(name):
            self.db.execute(self.loads.delete().where(self.loads.c.table_name == name))
            self.db.execute(
                self.loads.insert().values(table_name=name, lake="", version=0, held=held.model_dump_json())
            )


@contextmanager
def _transaction(lake: Published, destination: Destination, what: str) -> Iterator[sa.Connection]:
    try:
        written = expand(destination.url)
    except ConfigError as error:
        raise ConfigError(f"{what}: {error}") from None
    url = database_url(written, lake.config.root, what)
    if url.get_backend_name() == "postgresql":  # whichever driver it names, as the loading is psycopg's COPY
        written = url.set(drivername="postgresql").render_as_string(hide_password=False)
    file = Path(str(url.database))
    is_new_file = url.get_backend_name() == "sqlite" and "uri" not in url.query and not file.exists()
    if is_new_file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
    with connect(written, lake.config.root, what) as db, db.begin():
        if is_new_file:
            db.exec_driver_sql("PRAGMA journal_mode = WAL")  # so that readers and a load never wait for each other
        for statement in {
            "postgresql": [f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'"],
            # Python's driver would leave CREATE and DROP outside the transaction.
            "sqlite": [f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}", "PRAGMA secure_delete = ON", "BEGIN IMMEDIATE"],
        }.get(db.dialect.name, []):
            db.exec_driver_sql(statement)
        yield db


def _schema(db: sa.Connection, destination: Destination, what: str) -> str | None:
    name = destination.schema_name
    if db.dialect.name == "sqlite":
        if name:
            raise ConfigError(f"{what}: SQLite has no schemas; use a file of its own")
        return None
    if name and not sa.inspect(db).has_schema(name):
        db.execute(sa.schema.CreateSchema(name))
    return name or db.dialect.default_schema_name


def _loads_table(schema: str | None) -> sa.Table:
    return sa.Table(
        LOADS,
        sa.MetaData(),
        sa.Column("table_name", sa.String(255), primary_key=True),
        sa.Column("version", sa.Integer, comment="The version of the lake that the table shows."),
        sa.Column("day", sa.Date, comment="That version's day."),
        sa.Column("loaded_at", sa.DateTime, comment="In UTC."),
        sa.Column("lake", sa.Text),
        sa.Column("held", sa.Text),
        schema=schema,
        comment="The tables that pulsepath has made here, and how far each is loaded.",
    )
