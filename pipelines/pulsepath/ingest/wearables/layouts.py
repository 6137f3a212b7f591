"""Reading a wearable's file through its vendor's layouts: records are found, spread into rows, and put through SQL."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module, resources

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.config.sources import IngestSettings, Source
from pulsepath.ingest.formats import units
from pulsepath.ingest.formats.delimited import read_delimited
from pulsepath.ingest.formats.paths import as_text, spread
from pulsepath.ingest.formats.rows import Numbering, Rows, numbered
from pulsepath.ingest.formats.tables import SQLITE, as_csv, sqlite_content, sqlite_rows
from pulsepath.ingest.formats.text import decoded
from pulsepath.ingest.unpack import Member
from pulsepath.ingest.wearables import PLACEHOLDER, Vendor, VendorLayout, documents, opening, vendor
from pulsepath.lake.views import open_duckdb
from pulsepath.sqltext import identifier, literal

_OWN_FORMATS = ("apple_health", "fit", "tcx")
_BATCH_RECORDS = 10_000
_DAILY_TOTALS = ("moderate_minutes", "vigorous_minutes", "steps")

Fields = tuple[VendorLayout, pa.Table]
"""A layout's rows before its SQL: `line`, `record`, `problem`, and the text of each of its paths."""


def read_export(member: Member, name: str, source: Source, limits: IngestSettings) -> Rows | None:
    """The rows of the source's kind, or None if the file has none."""
    maker, seen = vendor(source.preset), opening(name, member.head)
    layouts = maker.layouts.get(source.kind, [])
    names = tuple(dict.fromkeys(column for layout in layouts for column in layout.columns))
    fitting = [layout for layout in layouts if re.search(layout.file, seen)]
    if not fitting or not _may_be_from(maker, source.preset, seen):
        return None
    converted = (_converted(*fields, names) for fields in _fields(member, fitting, source, limits) if len(fields[1]))
    tables: Iterator[pa.Table] = filter(len, converted)
    if (first := next(tables, None)) is None:
        return None
    tables = itertools.chain([first], tables)
    if source.kind == "activity":
        whole = pa.concat_tables(tables)
        names = tuple(name for name in names if name != "device_id")
        tables = iter([_by_day(whole, names)])
    after = Numbering()
    return Rows(names, (numbered(after(t["line"]), [t[name] for name in names], t["problem"]) for t in tables))


def _may_be_from(maker: Vendor, preset: str | None, seen: str) -> bool:
    if preset in _OWN_FORMATS:
        return bool(maker.sign.search(seen))
    layouts = itertools.chain(*maker.layouts.values())
    return any(_is_named_in(layout, seen) and re.search(layout.file, seen) for layout in layouts) or bool(
        maker.sign.search(seen)
    )


def _is_named_in(layout: VendorLayout, text: str) -> bool:
    return all(key in text for key in layout.has.replace(".*", "").split("."))


def _fields(member: Member, layouts: list[VendorLayout], source: Source, limits: IngestSettings) -> Iterator[Fields]:
    if member.head.startswith(SQLITE):
        for layout in [layout for layout in layouts if layout.queries][:1]:
            pieces = as_csv(sqlite_rows(sqlite_content(member.stream), *layout.queries))
            yield from _from_text(pieces, [layout], limits)
        return
    layouts = [layout for layout in layouts if not layout.queries]
    start = member.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if source.preset in _OWN_FORMATS:
        reader = import_module(f"{__package__}.{source.preset}")
        yield from _from_records(reader.records(member.stream, {layout.has for layout in layouts}), layouts)
    elif start.startswith((b"[", b"{")):
        text = documents.json_text(member.stream)
        if layouts := [layout for layout in layouts if _is_named_in(layout, text)]:
            yield from _from_records(documents.records(text, layouts), layouts)
    else:
        top = b"".join(start.splitlines()[:3]).decode("latin-1")
        if layouts := [layout for layout in layouts if layout.has in top]:
            yield from _from_text(decoded(member.stream, source.encoding), layouts, limits)


def _from_records(records: Iterator[documents.Record], layouts: list[VendorLayout]) -> Iterator[Fields]:
    while batch := list(itertools.islice(records, _BATCH_RECORDS)):
        for layout in layouts:
            mark = layout.has.partition(".")[0]
            marked = [(line, record) for line, record in batch if mark in record]
            paths = {path: tuple(path.split(".")) for path in layout.paths}
            origins, values = spread([record for _, record in marked], paths)
            record = pa.array(origins, pa.int64())
            lines = pa.array([line for line, _ in marked], pa.int64()).take(record)
            table = numbered(Numbering()(lines), [as_text(values[path]) for path in paths])
            table = table.append_column("record", record)
            yield layout, table.filter(pc.is_in(record, record.filter(pc.is_valid(table["c0"]))))


def _from_text(pieces: Iterator[str], layouts: list[VendorLayout], limits: IngestSettings) -> Iterator[Fields]:
    def position(path: str, names: Sequence[str]) -> int | None:
        """Samsung puts its table's name before most columns' names."""
        found = [i for i, name in enumerate(names) if name.rpartition(".")[2] == path]
        return max(found, key=lambda i: len(names[i]), default=None)

    def score(names: Sequence[str]) -> int:
        return sum(position(path, names) is not None for path in {path for one in layouts for path in one.paths})

    if not (start := next(pieces, "")):
        return
    rows = read_delimited(itertools.chain([start], pieces), score, (), limits.max_line_bytes)
    for table in rows.tables:
        is_filled = pc.not_equal(pc.binary_join_element_wise(*table.columns[2:], ""), "")
        table = table.filter(pc.or_(is_filled, pc.is_valid(table["problem"]))).sort_by("line")
        for layout in layouts:
            places = [position(path, rows.names) for path in layout.paths]
            if places[0] is not None:
                columns = [pa.nulls(len(table), pa.string()) if i is None else table[f"c{i}"] for i in places]
                fields = numbered(table["line"], columns, table["problem"])
                yield layout, fields.append_column("record", table["line"])


def _converted(layout: VendorLayout, fields: pa.Table, names: Sequence[str]) -> pa.Table:
    def sql(expression: str) -> str:
        return PLACEHOLDER.sub(lambda path: f"c{layout.paths.index(path[1])}", expression)

    columns = ", ".join(f"({sql(layout.columns.get(name, 'NULL'))})::VARCHAR AS {identifier(name)}" for name in names)
    part = literal(layout.has) if layout.adds_up else f"{literal(layout.has)} || line"
    return _query(
        f"""SELECT line, problem, {part} AS part, {columns} FROM given
        WHERE ({sql(layout.where)}) OR problem IS NOT NULL ORDER BY line""",
        fields,
    )


def _by_day(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """One row a day, with the greatest total that any device or summary gives."""
    keys = ", ".join(["problem", *(name for name in names if name not in _DAILY_TOTALS)])
    totals = [name for name in names if name in _DAILY_TOTALS]
    device = ", device_id" if "device_id" in table.column_names else ""
    sums = ", ".join(f"sum(number({name})) AS {name}" for name in totals)
    greatest = ", ".join(f"max({name})::VARCHAR AS {name}" for name in totals)
    return _query(
        f"""SELECT min(line) AS line, {keys}, {greatest}
        FROM (SELECT min(line) AS line, {keys}, {sums} FROM given GROUP BY {keys}, part{device})
        GROUP BY {keys} ORDER BY line""",
        table,
    )


def _query(query: str, given: pa.Table) -> pa.Table:
    with _database().cursor() as cursor:
        return cursor.register("given", given).sql(query).to_arrow_table()


@cache
def _database() -> duckdb.DuckDBPyConnection:
    db = open_duckdb(threads="1")
    db.execute(f"CREATE MACRO rate_units() AS {literal(units.words('bpm'))}")
    db.execute(f"CREATE MACRO duration_units() AS {literal(units.words('minutes'))}")
    return db.execute(resources.files(__package__).joinpath("vendors", "macros.sql").read_text(encoding="utf-8"))
