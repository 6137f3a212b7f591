"""SQL that picks each column's text out of a reader's rows."""

from dataclasses import dataclass

import pyarrow as pa

from pulsepath.ingest.mapping import PROPERTY, Field, Location, ResolvedSource, locate
from pulsepath.sqltext import identifier, literal

_NAME_NOISE = " _-"


@dataclass(frozen=True)
class Layout:
    """All that the SQL depends on in a file. Files of one layout are converted together."""

    names: tuple[str, ...]
    schema: pa.Schema
    is_json: bool
    has_decimal_commas: bool


def extraction(reading: ResolvedSource, layout: Layout, relation: str) -> str:
    """A query for `part_id`, `line`, `problem`, `path_user`, the text of each column, and `rest`: all other values."""
    fields = {column: _field(field, layout) for column, field in reading.fields.items()}
    if layout.has_decimal_commas:
        for column in fields:
            if column.startswith(PROPERTY):
                fields[column] = rf"regexp_replace({fields[column]}, '^(-?\d+),(\d+)$', '\1.\2')"
    texts = dict.fromkeys(reading.columns, "NULL::VARCHAR") | fields
    used = {
        location.name
        for column, field in reading.fields.items()
        if field.is_direct and column != "received_at"
        if (location := _locate(field.paths[0], layout)) and not location.keys
    }
    if layout.is_json:
        relation = f"(SELECT *, try_cast(c0::JSON AS MAP(VARCHAR, VARCHAR)) AS fields FROM {_valid_json(relation)})"
        problem, rest, is_blank = "CASE WHEN fields IS NULL THEN 'not a JSON object' END", _json_rest(used), "false"
    else:
        problem, rest = "problem", _table_rest(layout, used)
        values = ", ".join(f"c{i}" for i in range(len(layout.names)))
        is_blank = (
            f"CASE WHEN c0::VARCHAR >= '!' OR problem IS NOT NULL THEN false ELSE tidy(concat({values})) IS NULL END"
        )
    columns = ", ".join(f"{text} AS {text_of(column, reading)}" for column, text in texts.items())
    return f"""SELECT part_id, line, {problem} AS problem, path_user::VARCHAR AS path_user, {columns}, {rest} AS rest
        FROM {relation} WHERE NOT ({is_blank})"""


def text_of(column: str, reading: ResolvedSource) -> str:
    """The name that `extraction` gives a column's text. Properties go by position, since SQL names ignore case."""
    return f"text_{list(reading.fields).index(column)}" if column.startswith(PROPERTY) else identifier(f"text_{column}")


def _valid_json(relation: str) -> str:
    return f"(SELECT * REPLACE (CASE WHEN starts_with(c0, '{{') THEN try_cast(c0 AS JSON) END AS c0) FROM {relation})"


def _field(field: Field, layout: Layout) -> str:
    values = [_value(path, layout) for path in field.paths]
    return field.between[0] + "".join(value + sql for value, sql in zip(values, field.between[1:], strict=True))


def _locate(path: str, layout: Layout) -> Location | None:
    location = locate(path, layout.names)
    if location or not layout.is_json:
        return location
    top, *keys = path.split(".")
    return Location(top, tuple(keys))


def _value(path: str, layout: Layout) -> str:
    location = _locate(path, layout)
    if location is None:
        return "NULL::VARCHAR"
    top = f"fields[{literal(location.name)}]" if layout.is_json else _as_text(layout.names.index(location.name), layout)
    if not location.keys:
        return f"tidy({top})"
    # A key may itself contain dots.
    routes = dict.fromkeys([location.keys, (".".join(location.keys),)])
    found = f"coalesce({', '.join(f'nested({top}, {literal(route)})' for route in routes)})"
    return f"list_transform([{found}], lambda found: tidy(found))[1]"


def _as_text(position: int, layout: Layout) -> str:
    column = f"c{position}"
    kind = layout.schema.field(column).type
    if pa.types.is_nested(kind):
        return f"to_json({column})::VARCHAR"
    if pa.types.is_floating(kind):
        # Whole numbers become floats when a column has gaps. Beyond 2^53 they have lost digits, and keep the exponent.
        whole = f"{column} = trunc({column}) AND abs({column}) < 2 ** 53"
        return f"CASE WHEN {whole} THEN {column}::BIGINT::VARCHAR WHEN NOT isnan({column}) THEN {column}::VARCHAR END"
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return f"coalesce(try(decode({column})), {column}::VARCHAR)"
    return f"{column}::VARCHAR"


def _table_rest(layout: Layout, used: set[str]) -> str:
    """The unmapped values, labelled and in a fixed order, so that neither column order nor format changes them."""
    labelled = sorted(
        (name.lower().translate(dict.fromkeys(map(ord, _NAME_NOISE))) + "=", position)
        for position, name in enumerate(layout.names)
        if name not in used
    )
    pairs = [f"{literal(label)} || tidy({_as_text(position, layout)})" for label, position in labelled]
    return f"concat_ws(chr(31), {', '.join(pairs)})" if pairs else "''"


def _json_rest(used: set[str]) -> str:
    value = (
        "CASE WHEN e.value[1] IN ('{', '[') THEN coalesce(try(json_normalize(e.value)), e.value) ELSE tidy(e.value) END"
    )
    return f"""array_to_string(list_sort(list_transform(
        list_filter(map_entries(fields), lambda e: NOT list_contains({literal(sorted(used))}::VARCHAR[], e.key)),
        lambda e: translate(lower(e.key), {literal(_NAME_NOISE)}, '') || '=' || {value}
    )), chr(31))"""
