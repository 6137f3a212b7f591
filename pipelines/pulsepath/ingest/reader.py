"""The one reader: any file of a source, as numbered rows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow.compute as pc

from pulsepath.config.kinds import KINDS
from pulsepath.errors import InputError
from pulsepath.ingest import wearables
from pulsepath.ingest.formats import parquet, tables
from pulsepath.ingest.formats.delimited import read_delimited
from pulsepath.ingest.formats.json_records import Wanted, looks_like_json, read_json
from pulsepath.ingest.formats.rows import Rows
from pulsepath.ingest.formats.shapes import JOIN, reshaped
from pulsepath.ingest.formats.text import decoded
from pulsepath.ingest.mapping import ResolvedSource, locate, plain
from pulsepath.ingest.unpack import Member, refuse_unread_format

Score = Callable[[Sequence[str]], int]
"""Counts the wanted columns among some names."""


def read_member(member: Member, name: str, resolved: ResolvedSource, score: Score) -> Rows | None:
    """None for a file with nothing in it, and for what a wearable's export holds besides the source's kind."""
    source = resolved.source
    if wearables.is_wearable(source.preset):
        from pulsepath.ingest.wearables.layouts import read_export

        return read_export(member, member.name or name, source, resolved.limits)
    paths = {column: field.paths[0] for column, field in resolved.fields.items() if field.paths}
    # A file can hold the parts of a joined column, but not the sum.
    joined = [part for path in paths.values() if JOIN in path for part in path.split(JOIN)]
    parts = {plain(name) for part in joined for name in (part, part.partition(".")[0])}

    def with_parts(names: Sequence[str]) -> int:
        return score(names) + len(parts & set(map(plain, names)))

    try:
        rows = _one_table(tables_in(member, resolved, with_parts), resolved, with_parts)
    except InputError:
        _refuse_wearable(member, name, resolved)
        raise
    if rows and not source.preset:
        rows = reshaped(rows, paths, source)
        if not all(locate(paths[column], rows.names) for column in _needed(resolved) if column != "user_id"):
            _refuse_wearable(member, name, resolved)
    return rows


def tables_in(member: Member, resolved: ResolvedSource, score: Score) -> dict[str, Rows | None]:
    """The rows as the file has them, by the name of their table. A file that is one table gives it no name."""
    if member.head.startswith(parquet.MAGIC):
        return {"": parquet.read_parquet(member.stream)}
    if member.is_workbook or member.head.startswith(tables.SQLITE):
        held = (tables.sheets if member.is_workbook else tables.sqlite_tables)(member.stream)
        return {name: _delimited(text(), resolved, score) for name, text in held.items()}
    refuse_unread_format(member.head)
    pieces = decoded(member.stream, resolved.source.encoding)
    start = next(pieces, "")
    if looks_like_json(start):
        return {"": read_json(itertools.chain([start], pieces), _wanted(resolved, score), resolved.limits)}
    following = next(pieces, None)
    if following is None and (sections := tables.sections(start)):
        return {title: _section(*section, resolved, score) for title, section in sections.items()}
    return {"": _delimited(itertools.chain([start, following or ""], pieces), resolved, score)}


def _delimited(pieces: Iterator[str], resolved: ResolvedSource, score: Score) -> Rows | None:
    start = next(pieces, "")
    if not start or start.isspace():
        return None
    header = resolved.source.header or resolved.preset.header
    pieces = itertools.chain([start], pieces)
    return read_delimited(pieces, score, header, resolved.limits.max_line_bytes, not resolved.preset.header)


def _section(lines_before: int, text: str, resolved: ResolvedSource, score: Score) -> Rows | None:
    rows = _delimited(iter([text]), resolved, score)
    return rows and replace(
        rows, tables=(t.set_column(0, "line", pc.add(t["line"], lines_before)) for t in rows.tables)
    )


def _one_table(found: dict[str, Rows | None], resolved: ResolvedSource, score: Score) -> Rows | None:
    """The table that the source names, else the one that has most of its columns. A name may be a person's."""
    if (wanted := resolved.source.table) and "" not in found:
        named = [name for name in found if name == wanted] or [name for name in found if plain(name) == plain(wanted)]
        if not named:
            raise InputError(f"it has no sheet or table called {wanted!r}")
        return found[named[0]]
    ranked = sorted(filter(None, found.values()), key=lambda rows: -score(rows.names))
    if len(ranked) > 1 and score(ranked[0].names) == score(ranked[1].names):
        raise InputError("several of its sheets or tables fit equally well; set table, with a source for each to read")
    return ranked[0] if ranked else None


def _needed(resolved: ResolvedSource) -> list[str]:
    return [column for column in KINDS[resolved.source.kind].required if column in resolved.fields]


def _wanted(resolved: ResolvedSource, score: Score) -> Wanted:
    def tops(columns: Sequence[str]) -> set[str]:
        fields = (resolved.fields[column] for column in columns if column in resolved.fields)
        return {plain(path.partition(".")[0]) for field in fields for path in field.paths}

    if resolved.source.preset:
        return Wanted(score, is_handed_down=lambda _: False)
    needed, ids = tops(_needed(resolved)), tops(["event_id"])
    return Wanted(
        # Whatever else an envelope holds, the records are where the required fields are.
        lambda names: score(names) + 10 * len(needed & set(map(plain, names))),
        is_handed_down=lambda key: plain(key) not in ids,
    )


def _refuse_wearable(member: Member, name: str, resolved: ResolvedSource) -> None:
    is_unmapped = KINDS[resolved.source.kind].feed == "exercise" and not resolved.source.columns
    if is_unmapped and (preset := wearables.detect(member.name or name, member.head)):
        raise InputError(f'it is a wearable\'s export; set preset = "{preset}" and user_id_pattern') from None
