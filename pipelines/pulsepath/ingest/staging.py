"""Converting a source's files into typed rows in scratch Parquet, many small files to a statement.

Nothing reaches the lake from here until its whole file has been read and judged.
"""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from zoneinfo import available_timezones

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.errors import InputError
from pulsepath.ingest.conversion import SHORT_YEAR_CLUE, conversion
from pulsepath.ingest.extraction import Layout
from pulsepath.ingest.files import RawFile
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.reader import read_member
from pulsepath.ingest.unpack import Member, members
from pulsepath.ingest.verdicts import DateOrder, PartCounts, check_readable, date_order
from pulsepath.sqltext import literal

_PILE_BYTES = 16 << 20
_ROWS_A_TASK = 1 << 15
_PILES_AT_ONCE = 2  # a statement's planning and last flush use one core; another statement fills the rest


@dataclass
class StagedFile:
    """A file to read, and then what came of it."""

    file: RawFile
    after_line: int = 0
    date_order: DateOrder | None = None
    parts: dict[int, PartCounts] = field(default_factory=dict)
    waits_because: str | None = None


class Stage:
    def __init__(self, db: duckdb.DuckDBPyConnection, folder: Path, reading: ResolvedSource) -> None:
        self._db, self._folder, self._reading = db, folder, reading
        [(self._database,)] = db.execute("SELECT current_database()").fetchall()
        self._part_ids = itertools.count()
        self._piles: dict[tuple[Layout, bool], list[pa.Table]] = {}
        self._piled_bytes = 0
        self._outputs: list[str] = []
        self._converting: deque[Future[None]] = deque()
        self._workers = ThreadPoolExecutor(_PILES_AT_ONCE)
        db.execute(resources.files(__package__).joinpath("values.sql").read_text(encoding="utf-8"))
        if reading.source.kind == "users":
            _create_zone_names(db)

    @property
    def rows(self) -> str | None:
        """A relation of all converted rows. Only those of the intakes' `parts` count."""
        return f"read_parquet({literal(self._outputs)})" if self._outputs else None

    def take(self, intakes: Sequence[StagedFile], first_rows_only: bool = False) -> None:
        """Fills in each intake, or raises InputError for the first file that must stop the run."""
        with self._workers:
            for intake in intakes:
                intake.date_order = self._reading.date_order or intake.date_order
            self._read(intakes, first_rows_only)
            # Dates were read month-first where the order was open; a file that proves otherwise is read again.
            undecided = [intake for intake in intakes if intake.date_order is None]
            for intake in undecided:
                intake.date_order = date_order(list(intake.parts.values()), self._reading.name_of(intake.file))
            self._read([intake for intake in undecided if intake.date_order == "day_first"], first_rows_only)
        pa.default_memory_pool().release_unused()
        for intake in intakes:
            for part_id, tally in intake.parts.items():
                if SHORT_YEAR_CLUE in tally.first_lines:
                    self._check_year_is_last(part_id, tally)
                check_readable(tally, self._reading)

    def _check_year_is_last(self, part_id: int, tally: PartCounts) -> None:
        """Dates like 24/03/01 that run over many years but few days of the month were written year first."""
        source = self._reading.source
        if source.kind == "users" or source.date_order:
            return
        day = "week_start" if source.kind == "goals_given" else "day"
        [(n_years, n_days)] = self._db.execute(
            f"SELECT count(DISTINCT year({day})), count(DISTINCT day({day})) FROM {self.rows} WHERE part_id = {part_id}"
        ).fetchall()
        if n_days < min(n_years, 16):
            raise InputError(f"{tally.name}: its dates may start with the year; set timestamp_format or date_order")

    def _read(self, intakes: Sequence[StagedFile], first_rows_only: bool) -> None:
        n_earlier = len(self._outputs)
        for intake in intakes:
            intake.parts = {}
            for layout, table in itertools.islice(self._tables(intake), 1 if first_rows_only else None):
                self._piles.setdefault((layout, intake.date_order == "day_first"), []).append(table)
                self._piled_bytes += table.nbytes
                if self._piled_bytes > _PILE_BYTES:
                    self._convert_piles()
        self._convert_piles()
        self._wait()
        if outputs := self._outputs[n_earlier:]:
            tallies = {part_id: tally for intake in intakes for part_id, tally in intake.parts.items()}
            counts = self._db.execute(f"""
                SELECT part_id, reason, flaw, clue, count(*), min(line), max(line), bit_or(present)
                FROM read_parquet({literal(outputs)}) GROUP BY ALL ORDER BY ALL""")
            for part_id, *count in counts.fetchall():
                if part_id in tallies:
                    tallies[part_id].add(*count)

    def _tables(self, intake: StagedFile) -> Iterator[tuple[Layout, pa.Table]]:
        name = self._reading.name_of(intake.file)
        try:
            for member in members(intake.file, self._reading.limits.max_expansion):
                name = self._reading.name_of(intake.file, member.name)
                yield from self._member_tables(intake, member, name)
        except EOFError as error:
            intake.waits_because = "its compressed data stops short" if "ompressed" in str(error) else str(error)
        except (InputError, OSError) as error:
            if not intake.file.has_changed():
                raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
        if intake.file.has_changed():
            intake.waits_because = "it changed while it was being read"
        if intake.waits_because:
            intake.parts = {}

    def _member_tables(self, intake: StagedFile, member: Member, name: str) -> Iterator[tuple[Layout, pa.Table]]:
        reading, source = self._reading, self._reading.source
        rows = read_member(member, intake.file.path, reading, reading.score)
        if rows is None:
            return
        path = "/".join(filter(None, [intake.file.path, member.name]))
        user = source.user_in_path(path)
        if source.user_id_pattern and user is None:
            raise InputError("user_id_pattern finds no id in its path")
        if rows.names or not rows.is_json:
            reading.check_present(rows.names, rows.is_json)
        part_id = next(self._part_ids)
        intake.parts[part_id] = PartCounts(
            name,
            file=reading.masked(path),
            found=set() if rows.is_json else reading.found_in(rows.names),
            unproven=reading.unproven(rows.names, rows.is_json),
        )
        names = reading.among(rows.names) if rows.is_json else rows.names
        for table in rows.tables:
            if intake.after_line:
                table = table.filter(pc.field("line") > intake.after_line)
            if len(table):
                table = table.append_column("part_id", pa.repeat(pa.scalar(part_id, pa.int32()), len(table)))
                table = table.append_column("path_user", pa.repeat(pa.scalar(user, pa.string()), len(table)))
                yield Layout(names, table.schema, rows.is_json, rows.has_decimal_commas), table

    def _convert_piles(self) -> None:
        for (layout, day_first), tables in self._piles.items():
            query = conversion(self._reading, layout, "pile", day_first)
            pile = pa.concat_tables(tables)
            if len(tables) > 32:
                pile = pile.combine_chunks()
            self._outputs.append(str(self._folder / f"{len(self._outputs)}.parquet"))
            self._wait(leaving=_PILES_AT_ONCE - 1)
            self._converting.append(self._workers.submit(self._convert, pile, query, self._outputs[-1]))
        self._piles, self._piled_bytes = {}, 0

    def _convert(self, pile: pa.Table, query: str, output: str) -> None:
        with self._db.cursor() as cursor:
            cursor.execute(f"USE {self._database}; SET enable_progress_bar = false")
            cursor.register("pile", pa.Table.from_batches(pile.to_batches(_ROWS_A_TASK)))
            cursor.execute(f"COPY ({query}) TO {literal(output)} (COMPRESSION uncompressed, PRESERVE_ORDER false)")

    def _wait(self, leaving: int = 0) -> None:
        while len(self._converting) > leaving:
            self._converting.popleft().result()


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


Intake = StagedFile
