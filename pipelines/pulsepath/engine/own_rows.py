"""What the engine enforces on the rows of a project's own table, whose query it cannot vouch for."""

from pulsepath.lake.erasure import without_people
from pulsepath.lake.manifest import TableState
from pulsepath.sqltext import identifier, literal
from pulsepath.tables.people import WHOLE_NUMBER


def guarded(query: str, state: TableState) -> str:
    """The rows in their declared types, with no fraction rounded away and no erased person."""
    typed = f"SELECT {exact_columns(state)} FROM (\n{query}\n)"
    return without_people(typed, state, lambda value: f"is_erased({value})")


def exact_columns(state: TableState) -> str:
    return ", ".join(f"{_exact(name, kind)} AS {identifier(name)}" for name, kind in state.types.items())


def _exact(name: str, kind: str) -> str:
    value, cast = identifier(name), f"CAST({identifier(name)} AS {kind})"
    if not WHOLE_NUMBER.fullmatch(kind.upper()):
        return cast
    double = "DOUBLE[]" if kind.endswith("[]") else "DOUBLE"
    refusal = literal(f"column {name} is declared {kind}, but gets a fraction; round it, or declare it DOUBLE")
    return f"CASE WHEN CAST({value} AS {double}) <> CAST({cast} AS {double}) THEN error({refusal}) ELSE {cast} END"
