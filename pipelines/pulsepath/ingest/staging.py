"""Converting a source's files into typed rows in scratch Parquet, many small files to a statement.

Nothing reaches the lake from here until its whole file has been read and judged.
"""

import itertools
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from zoneinfo import available_timezones

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pulsepath.config.sources import IngestSettings, Source
from pulsepath.errors import InputError
from pulsepath.ingest.conversion import Conversion, Fault
from pulsepath.ingest.extraction import Layout
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.reader import read_member
from pulsepath.ingest.spelling import needs_no_trimming, spelling_of
from pulsepath.ingest.times import SHORT_YEAR_CLUE
from pulsepath.ingest.unpack import Member, members
from pulsepath.ingest.verdicts import DateOrder, PartCounts, borrowed_order, check_readable, proven_order
from pulsepath.lake.views import open_duckdb
from pulsepath.sqltext import identifier, literal

_PILE_BYTES = 48 << 20
_ROWS_A_TASK = 1 << 16
_MANY_VALUES = ("line", "ts", "id_hash", "variant")
_PILES_AT_ONCE = 2  # a statement's planning and last flush use one core; another statement fills the rest
_OF_WHOLE_FILES = ("file_id", "part", "file_order", "as_of", "stated_on")
_UNSPLIT_ADVICE = "check the header, and that values with a delimiter in them are quoted"


@dataclass
class StagedFile:
    """A file to read, and then what came of it."""

    file: RawFile
    after_line: int = 0
    date_order: DateOrder | None = None
    read_day_first: bool = False
    parts: dict[int, PartCounts] = field(default_factory=dict)
    waits_because: str | None = None


class Stage:
    def __init__(self, db: duckdb.DuckDBPyConnection, folder: Path, resolved: ResolvedSource) -> None:
        self._db, self._folder, self._resolved = db, folder, resolved
        [(self._database,)] = db.execute("SELECT current_database()").fetchall()
        self._part_ids = itertools.count()
        self._piles: dict[tuple[Layout, bool], list[pa.Table]] = {}
        self._piled_bytes = 0
        self._faults: dict[str, Fault] = {}
        self._outputs: list[str] = []
        self._columns: dict[str, list[str]] = {}
        self._converting: deque[Future[None]] = deque()
        self._workers = ThreadPoolExecutor(_PILES_AT_ONCE)
        db.execute(resources.files(__package__).joinpath("values.sql").read_text(encoding="utf-8"))
        if "timezone" in resolved.kind.stored:
            _create_zone_names(db)

    @property
    def rows(self) -> str | None:
        """A relation of all converted rows. Only those of the files' `parts` count."""
        return self._relation(self._outputs) if self._outputs else None

    def _relation(self, outputs: list[str]) -> str:
        kind, files = self._resolved.kind, f"read_parquet({literal(outputs)}, union_by_name = true)"
        given = {name for output in outputs for name in self._columns[output]}
        columns = ["part_id, reason, flaw, clue, present"]
        for name, stored in kind.stored.items():
            if name not in _OF_WHOLE_FILES:
                value = identifier(name) if name in (*given, "line") else f"NULL::{stored.type}"
                columns.append(
                    f"{f'coalesce({value}, MAP {{}})' if name in kind.maps else value} AS {identifier(name)}"
                )
        return f"(SELECT {', '.join(columns)} FROM {files})"

    def take(
        self, files: Sequence[StagedFile], first_rows_only: bool = False, earlier_orders: Iterable[DateOrder] = ()
    ) -> None:
        """Fills in each file, or raises InputError for the first that must stop the run."""
        orders = set(earlier_orders)
        for staged in files:
            staged.date_order = self._resolved.date_order or staged.date_order
            staged.read_day_first = (
                {staged.date_order} == {"day_first"} if staged.date_order else orders == {"day_first"}
            )
        with self._workers:
            self._read(files, first_rows_only)
            undecided = [(staged, self._resolved.name_of(staged.file)) for staged in files if not staged.date_order]
            for staged, name in undecided:
                staged.date_order = proven_order(list(staged.parts.values()), name)
            orders |= {staged.date_order for staged in files if staged.date_order}
            for staged, name in undecided:
                staged.date_order = staged.date_order or borrowed_order(list(staged.parts.values()), name, orders)
            misread = [
                file for file in files if file.date_order and file.read_day_first != (file.date_order == "day_first")
            ]
            for staged in misread:
                staged.read_day_first = not staged.read_day_first
            self._read(misread, first_rows_only)
        pa.default_memory_pool().release_unused()
        for staged in files:
            for part_id, part in staged.parts.items():
                if SHORT_YEAR_CLUE in part.first_lines:
                    self._check_year_is_last(part_id, part)
                check_readable(part, self._resolved)

    def _check_year_is_last(self, part_id: int, part: PartCounts) -> None:
        """Dates like 24/03/01 that run over many years but few days of the month were written year first."""
        day = self._resolved.kind.day_column
        if day is None or self._resolved.source.date_order:
            return
        [(n_years, n_days)] = self._db.execute(
            f"SELECT count(DISTINCT year({day})), count(DISTINCT day({day})) FROM {self.rows} WHERE part_id = {part_id}"
        ).fetchall()
        if n_days < min(n_years, 16):
            raise InputError(f"{part.name}: its dates may start with the year; set timestamp_format or date_order")

    def _read(self, files: Sequence[StagedFile], first_rows_only: bool) -> None:
        n_earlier = len(self._outputs)
        for staged in files:
            staged.parts = {}
            for layout, table in itertools.islice(self._tables(staged), 1 if first_rows_only else None):
                self._piles.setdefault((layout, staged.read_day_first), []).append(table)
                self._piled_bytes += table.nbytes
                if self._piled_bytes > _PILE_BYTES:
                    self._convert_piles()
        self._convert_piles()
        self._wait()
        if outputs := self._outputs[n_earlier:]:
            parts = {part_id: part for staged in files for part_id, part in staged.parts.items()}
            self._count(self._relation(outputs), parts)
            if self._resolved.kind.is_timed:
                self._find_order(self._relation(outputs), parts)

    def _count(self, rows: str, parts: dict[int, PartCounts]) -> None:
        kind = self._resolved.kind
        time = "ts" if kind.is_timed else f"{kind.day_column or 'NULL'}::TIMESTAMP"
        counts = self._db.execute(f"""
            SELECT part_id, reason, flaw, bit_or(present), min({time}), max({time}),
                clue, count(*), min(line), max(line)
            FROM {rows} GROUP BY ALL ORDER BY ALL""")
        for part_id, reason, flaw, present, first, last, *count in counts.fetchall():
            if part := parts.get(part_id):
                part.add(self._fault(reason), self._fault(flaw), *count)
                part.filled |= {column.name for bit, column in enumerate(kind.columns) if present >> bit & 1}
                if first and not reason:
                    part.span = [min([first, *part.span]), max([last, *part.span])]

    def _fault(self, reason: str | None) -> Fault | None:
        """A fault that the conversion does not know is the reader's: the row could not be split."""
        return self._faults.get(reason, Fault(reason, _UNSPLIT_ADVICE)) if reason else None

    def _find_order(self, rows: str, parts: dict[int, PartCounts]) -> None:
        """A file is in time order if all of it is, or if it has one user after another and each one's rows are."""
        user = "coalesce(user_id, device_id, '')" if "device_id" in self._resolved.kind.stored else "user_id"
        kept = f"(SELECT part_id, line, ts, {user} AS person FROM {rows} WHERE reason IS NULL)"
        steps = self._db.execute(f"""
            SELECT part_id, (ts > last_ts)::INTEGER - (ts < last_ts)::INTEGER, person = last_person, count(*)
            FROM (
                SELECT *, lag(part_id) OVER () AS last_part, lag(line) OVER () AS last_line, lag(ts) OVER () AS last_ts,
                    lag(person) OVER () AS last_person
                FROM {kept})
            WHERE part_id = last_part AND line > last_line GROUP BY ALL""")
        seen: dict[int, dict[tuple[int, bool], int]] = {}
        for part_id, direction, is_same_person, n in steps.fetchall():
            seen.setdefault(part_id, {})[direction, is_same_person] = n
        by_user = {}
        for part_id, part in parts.items():
            steps_of = seen.get(part_id, {})
            overall, own = ({way for way, same in steps_of if way and (same or not only)} for only in (False, True))
            if len(overall) < 2:
                part.file_order = min(overall, default=1)
            elif len(own) == 1:
                by_user[part_id] = own.pop(), 1 + sum(n for (_, same), n in steps_of.items() if not same)
        if by_user:
            users = f"SELECT part_id, count(DISTINCT person) FROM {kept} WHERE part_id IN {list(by_user)} GROUP BY ALL"
            for part_id, n_users in self._db.execute(users).fetchall():
                direction, n_stretches = by_user[part_id]
                parts[part_id].file_order = direction if n_users == n_stretches else 0

    def _tables(self, staged: StagedFile) -> Iterator[tuple[Layout, pa.Table]]:
        name = self._resolved.name_of(staged.file)
        try:
            for member in members(staged.file, self._resolved.limits.max_expansion):
                name = self._resolved.name_of(staged.file, member.name)
                yield from self._member_tables(staged, member, name)
        except EOFError as error:
            staged.waits_because = str(error)
        except (InputError, OSError) as error:
            if not staged.file.has_changed():
                raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
        if staged.file.has_changed():
            staged.waits_because = "it changed while it was being read"
        if staged.waits_because:
            staged.parts = {}

    def _member_tables(self, staged: StagedFile, member: Member, name: str) -> Iterator[tuple[Layout, pa.Table]]:
        resolved, source = self._resolved, self._resolved.source
        rows = read_member(member, staged.file.path, resolved, resolved.score)
        if rows is None:
            return
        path = "/".join(filter(None, [staged.file.path, member.name]))
        user = source.user_in_path(path)
        if source.user_id_pattern and user is None:
            raise InputError("user_id_pattern finds no id in its path")
        if rows.names or not rows.is_json:
            resolved.check_present(rows.names, rows.is_json)
        part_id, is_first_part = next(self._part_ids), not staged.parts
        staged.parts[part_id] = PartCounts(
            name,
            file=resolved.masked(path),
            found={name.partition(".")[0] for name in resolved.found_in(rows.names)},
            unproven=resolved.unproven(rows.names, rows.is_json),
        )
        names, spelling = resolved.among(rows.names) if rows.is_json else rows.names, None
        constants = {"part_id": pa.scalar(part_id, pa.int32()), "path_user": pa.scalar(user, pa.string())}
        if resolved.reads_file_name:
            constants["file_name"] = pa.scalar(resolved.masked(f"{path}/{source.table}"))
        for table in rows.tables:
            if staged.after_line:
                table = table.filter(pc.field("line") > staged.after_line)
            if not len(table):
                continue
            if spelling is None:
                spelling, seems_day_first = spelling_of(resolved, rows, table)
                staged.read_day_first |= seems_day_first and is_first_part and not staged.date_order
            for column, value in constants.items():
                table = table.append_column(column, pa.repeat(value, len(table)))
            yield Layout(names, table.schema, rows.is_json, spelling), table

    def _convert_piles(self) -> None:
        for (layout, day_first), tables in self._piles.items():
            pile = pa.concat_tables(tables)
            if len(tables) > 32:
                pile = pile.combine_chunks()
            trimmed = frozenset(name for name in pile.column_names if name[0] == "c" and needs_no_trimming(pile[name]))
            conversion = Conversion(self._resolved, replace(layout, trimmed=trimmed), day_first)
            self._faults |= conversion.faults
            self._outputs.append(str(self._folder / f"{len(self._outputs)}.parquet"))
            self._columns[self._outputs[-1]] = conversion.columns
            self._wait(leaving=_PILES_AT_ONCE - 1)
            self._converting.append(self._workers.submit(self._convert, pile, conversion, self._outputs[-1]))
        self._piles, self._piled_bytes = {}, 0

    def _convert(self, pile: pa.Table, conversion: Conversion, output: str) -> None:
        with self._db.cursor() as cursor:
            cursor.execute(f"USE {self._database}; SET enable_progress_bar = false")
            cursor.register("pile", pa.Table.from_batches(pile.to_batches(_ROWS_A_TASK)))
            rows = cursor.sql(conversion.query("pile")).to_arrow_table()
        few_values = [name for name in rows.column_names if name not in _MANY_VALUES]
        pq.write_table(rows, output, 1 << 18, compression="none", use_dictionary=few_values, write_statistics=False)

    def _wait(self, leaving: int = 0) -> None:
        while len(self._converting) > leaving:
            self._converting.popleft().result()


@dataclass(frozen=True)
class Preview:
    rows: list[dict[str, object]]
    n_rows: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    waits_because: str | None = None


def preview(source: Source, file: RawFile, first_rows_only: bool, n_shown: int = 5) -> Preview:
    """A file's first rows as a run would read them, in the columns that have something to show."""
    resolved, staged = ResolvedSource(source, IngestSettings(), "UTC"), StagedFile(file)
    with tempfile.TemporaryDirectory() as folder, open_duckdb(temp_directory=folder) as db:
        stage = Stage(db, Path(folder), resolved)
        stage.take([staged], first_rows_only)
        part_id = next((part_id for part_id, part in staged.parts.items() if part.rows), None)
        if part_id is None:
            return Preview([], waits_because=staged.waits_because)
        own = [column.stored_name for column in resolved.kind.columns if column.type and column.read_as != "event id"]
        shown = db.sql(f"FROM {stage.rows} WHERE part_id = {part_id} ORDER BY line LIMIT {n_shown}").to_arrow_table()
    filled = [name for name in ("line", *own, "reason", "flaw") if shown[name].null_count < len(shown)]
    part = staged.parts[part_id]
    faults = {fault.reason: n for fault, n in (part.rejected + part.flawed).items()}
    return Preview(shown.select(filled).to_pylist(), part.rows, faults)


def _create_zone_names(db: duckdb.DuckDBPyConnection) -> None:
    """Each spelling of a zone. Abbreviations such as IST name several, and are left out; offsets are whole hours."""
    names = {zone.lower(): zone for zone in available_timezones()} | {"z": "UTC"}
    for hours in range(-12, 15):
        for offset in (f"{hours:+}", f"{hours:+03}", f"{hours:+03}00", f"{hours:+03}:00", f"{hours:+}:00"):
            names |= {prefix + offset: f"Etc/GMT{-hours:+}" for prefix in ("", "utc", "gmt")}
    db.register("spellings", pa.table({"spelling": list(names), "zone": list(names.values())}))
    db.execute("""
        CREATE OR REPLACE TABLE zone_names AS
        FROM spellings WHERE zone IN (SELECT name FROM pg_timezone_names())""")
