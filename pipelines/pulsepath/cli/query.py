"""`pulsepath query`."""

import shutil
import sys

import duckdb

from pulsepath.errors import ConfigError
from pulsepath.lake.damage import refuse_damage
from pulsepath.lake.manifest import published
from pulsepath.lake.reader import UNREADABLE, open_published
from pulsepath.lake.store import Store
from pulsepath.spreadsheet import write_csv

_TABLE_ROWS = 1000
_NUMBERS = {"float", "double", "decimal", "tinyint", "smallint", "integer", "bigint", "hugeint"}


def print_query(store: Store, sql: str, form: str) -> None:
    with open_published(store) as db:
        try:
            # A read-only database would still let COPY overwrite files.
            if [statement.type for statement in db.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise ConfigError("query takes one SELECT statement; the tables are read-only")
            result = db.sql(sql)
            if form == "table":
                result.show(max_rows=_TABLE_ROWS, max_width=_width(), max_col_width=200)
            elif form == "csv":
                cells = (
                    f"#{number}" if kind.id in _NUMBERS else f"CAST(#{number} AS VARCHAR)"
                    for number, kind in enumerate(result.types, start=1)
                )
                write_csv(sys.stdout, result.columns, result.project(", ".join(cells)).iter_rows())
            else:
                _print_json(result)
        except UNREADABLE as error:
            if not isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException):
                refuse_damage(store, published(store))
            raise ConfigError(" ".join(str(error).split("\n\nLINE")[0].split())) from None


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    print("[", end="")
    objects = result.query("result_row", "SELECT to_json(result_row) FROM result_row")
    assert objects is not None
    for number, (row,) in enumerate(objects.iter_rows()):
        print("," * bool(number), row, sep="\n  ", end="")
    print("\n]")
