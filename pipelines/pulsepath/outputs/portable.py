"""SQL for a column's values in a form that other tools take."""

import duckdb

from pulsepath.sqltext import identifier

_NESTED = ("list", "array", "struct", "map")


def is_nested(kind: str) -> bool:
    return duckdb.sqltype(kind).id in _NESTED


def as_json(value: str, kind: str) -> str:
    return f"CAST(to_json({json_safe(value, duckdb.sqltype(kind))}) AS VARCHAR)"


def json_safe(value: str, kind: duckdb.sqltypes.DuckDBPyType, depth: int = 0) -> str:
    """JSON has no NaN or infinity, and PostgreSQL no NUL character."""
    if kind.id in ("float", "double"):
        return f"CASE WHEN isfinite({value}) THEN {value} END"
    if kind.id == "varchar":
        return without_nul(value)
    if kind.id not in _NESTED:
        return value
    item = f"item_{depth}"
    inner = {name: child for name, child in kind.children if isinstance(child, duckdb.sqltypes.DuckDBPyType)}
    if kind.id == "struct":
        names = {identifier(name): child for name, child in inner.items()}
        fields = (f"{name} := {json_safe(f'({value}).{name}', child, depth)}" for name, child in names.items())
        return f"CASE WHEN {value} IS NOT NULL THEN struct_pack({', '.join(fields)}) END"
    if kind.id == "map":
        values = f"list_transform(map_values({value}), lambda {item}: {json_safe(item, inner['value'], depth + 1)})"
        return f"CASE WHEN {value} IS NOT NULL THEN map(map_keys({value}), {values}) END"
    return f"list_transform({value}, lambda {item}: {json_safe(item, inner['child'], depth + 1)})"


def without_nul(text: str) -> str:
    return f"replace({text}, chr(0), chr(65533))"
