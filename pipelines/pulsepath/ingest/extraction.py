"""SQL that picks each column's text out of a reader's rows. A field is looked up once, however often it is used."""

from dataclasses import dataclass, field

import pyarrow as pa

from pulsepath.ingest.mapping import FILE_NAME, Field, Location, ResolvedSource, locate
from pulsepath.ingest.spelling import Spelling
from pulsepath.sqltext import literal


@dataclass(frozen=True)
class Layout:
    """All that the SQL depends on in a file. Files of one layout are converted together."""

    names: tuple[str, ...]
    schema: pa.Schema
    is_json: bool
    spelling: Spelling
    trimmed: frozenset[str] = frozenset()
    """The columns that have no blanks around any value."""


@dataclass
class Extraction:
    resolved: ResolvedSource
    layout: Layout
    _wanted: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    """For the route to each nested document, the names that are looked up in it."""
    _values: dict[str, str] = field(default_factory=dict)

    def text(self, column: str) -> str:
        """The name that `query` gives a column's text. They go by position, since SQL names ignore case."""
        fields = list(self.resolved.fields)
        return f"text_{fields.index(column)}" if column in fields else "NULL::VARCHAR"

    def typed(self, column: str) -> tuple[str, pa.DataType] | None:
        """The file's own column, where one feeds this column directly."""
        fed_by = self.resolved.fields.get(column)
        location = locate(fed_by.paths[0], self.layout.names) if fed_by and fed_by.is_direct else None
        if self.layout.is_json or location is None or location.keys:
            return None
        return self._column(location), self.layout.schema.field(self._column(location)).type

    def query(self, relation: str) -> str:
        """The rows that are not blank, with each column's text, `fault` for a row that has none, and `rest`."""
        texts = ", ".join(f"{self._field(fed)} AS {self.text(name)}" for name, fed in self.resolved.fields.items())
        rows = relation if self.layout.is_json else f"(FROM {relation} WHERE NOT ({self._is_blank()}))"
        for depth in range(max(map(len, self._wanted), default=-1) + 1):
            rows = self._step_into(rows, [route for route in self._wanted if len(route) == depth])
        rows = with_columns(rows, {f"value_{n}": sql for n, sql in enumerate(self._values.values())})
        fault = "problem"
        if self.layout.is_json:
            fault = f"coalesce(problem, CASE WHEN {self._members(())} IS NULL THEN 'not a JSON object' END)"
        return f"(SELECT *, {fault} AS fault, {texts}, {self._rest()} AS rest FROM {rows})"

    def _column(self, location: Location) -> str:
        return f"c{self.layout.names.index(location.name)}"

    def _field(self, fed_by: Field) -> str:
        values = [self._value(path) for path in fed_by.paths]
        return fed_by.between[0] + "".join(value + sql for value, sql in zip(values, fed_by.between[1:], strict=True))

    def _value(self, path: str) -> str:
        if path == FILE_NAME:
            return "file_name"
        top, *keys = path.split(".")
        location = locate(path, self.layout.names) or (Location(top, tuple(keys)) if self.layout.is_json else None)
        if location is None:
            return "NULL::VARCHAR"
        if not (location.keys or self.layout.is_json) and self._column(location) in self.layout.trimmed:
            return f"nullif({self._column(location)}::VARCHAR, '')"
        # A key may itself contain dots.
        routes = dict.fromkeys([location.keys, (".".join(location.keys),)] if location.keys else [()])
        found = ", ".join(f"tidy({self._document((location.name, *keys))})" for keys in routes)
        self._values[path] = f"coalesce({found})"
        return f"value_{list(self._values).index(path)}"

    def _document(self, route: tuple[str, ...]) -> str:
        """SQL for the text at the end of a route."""
        if not route:
            return "c0"
        if len(route) == 1 and not self.layout.is_json:
            return _as_text(self.layout.names.index(route[0]), self.layout)
        self._document(route[:-1])
        names = self._wanted.setdefault(route[:-1], [])
        if route[-1] not in names:
            names.append(route[-1])
        return f"{self._members(route[:-1])}_{names.index(route[-1])}"

    def _members(self, route: tuple[str, ...]) -> str:
        return f"members_{list(self._wanted).index(route)}"

    def _step_into(self, rows: str, routes: list[tuple[str, ...]]) -> str:
        """Parses each of these documents once, for all that is wanted from it."""
        documents, parsed, found = {}, {}, {}
        for route in routes:
            members, names = self._members(route), self._wanted[route]
            document = f"{members}_text"
            pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
            documents[document] = self._document(route)
            parsed[members] = f"json_members({document}, {literal(pointers)})"
            parsed[f"{members}_pairs"] = f"json_pairs({document})"
            for position, name in enumerate(names):
                member = f"{members}[{position + 1}]"
                in_list = f"list_member({document}, {members}_pairs, {literal(name)})"
                either = f"CASE WHEN starts_with({document}, '[') THEN {in_list} ELSE {member} END"
                found[f"{members}_{position}"] = either if route else member
        return with_columns(with_columns(with_columns(rows, documents), parsed), found)

    def _is_blank(self) -> str:
        columns = [f"c{i}" for i in range(len(self.layout.names))]
        first = "c0 >= '!'" if pa.types.is_string(self.layout.schema.field("c0").type) else "c0 IS NOT NULL"
        return (
            f"CASE WHEN {first} OR problem IS NOT NULL THEN false ELSE tidy(concat({', '.join(columns)})) IS NULL END"
        )

    def _rest(self) -> str:
        """A hash of what else the row holds. It is compared within one file only, so any hash will do."""
        if self.layout.is_json:
            # A vendor writes equal records alike. Putting keys in order would cost as much as all the rest.
            return "hash(c0)" if self.resolved.source.preset else "hash(try(json_normalize(c0)))"
        compared = [column.name for column in self.resolved.kind.columns if column.identifies and column.type]
        used = {found[0] for found in map(self.typed, compared) if found}
        others = [name for i in range(len(self.layout.names)) if (name := f"c{i}") not in used]
        return f"hash({', '.join(others)})" if others else "0"


def with_columns(rows: str, columns: dict[str, str]) -> str:
    added = "".join(f', {sql} AS "{name}"' for name, sql in columns.items())
    return f"(SELECT *{added} FROM {rows})" if columns else rows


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
