"""Erased people are remembered only as salted hashes: enough to keep them out, not enough to list them."""

import hashlib
from collections.abc import Callable, Sequence

from pulsepath.lake.manifest import TableState
from pulsepath.sqltext import identifier, literal

JOURNAL = "erasing.json"
"""Exists from before an erasure changes anything until it is complete."""


def salted_hash(salt: str, user_id: str) -> str:
    return hashlib.sha256((salt + user_id).encode()).hexdigest()


def erased_condition(column: str, salt: str, erased: Sequence[str]) -> str:
    if not erased:
        return "false"
    return f"coalesce(sha256({literal(salt)} || {column}) IN ({', '.join(map(literal, erased))}), false)"


def is_theirs(state: TableState, is_person: Callable[[str], str]) -> str:
    """SQL for whether a row belongs to one of some people, given SQL that tells their ids from other text."""
    owners = [_holds(name, state, is_person) for name in state.id_columns if name not in state.mentions]
    return f"coalesce({' OR '.join(['false', *owners, *map(is_person, state.erased_by)])}, false)"


def mentions_them(state: TableState, is_person: Callable[[str], str]) -> str:
    return f"coalesce({' OR '.join(['false', *(_holds(name, state, is_person) for name in state.mentions)])}, false)"


def without_people(rows: str, state: TableState, is_person: Callable[[str], str]) -> str:
    """Their rows are left out. Another person's row that mentions them loses only the mention."""
    columns = []
    for name, kind in state.types.items():
        value = column = identifier(name)
        if name in state.mentions and kind.endswith("[]"):
            value = f"list_filter({column}, lambda item: {is_person('CAST(item AS VARCHAR)')} IS NOT TRUE)"
        elif name in state.mentions:
            value = f"CASE WHEN {_holds(name, state, is_person)} IS NOT TRUE THEN {column} END"
        columns.append(f"{value} AS {column}")
    return f"SELECT {', '.join(columns)} FROM (FROM ({rows}) WHERE NOT {is_theirs(state, is_person)})"


def _holds(name: str, state: TableState, is_person: Callable[[str], str]) -> str:
    if state.types[name].endswith("[]"):
        return f"len(list_filter({identifier(name)}, lambda item: {is_person('CAST(item AS VARCHAR)')})) > 0"
    return is_person(f"CAST({identifier(name)} AS VARCHAR)")
