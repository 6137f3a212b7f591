"""JSON Lines, JSON arrays, and arrays inside an envelope such as {"events": [...]}, all streamed."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.config.sources import IngestSettings
from pulsepath.errors import InputError
from pulsepath.ingest.formats.rows import Rows, numbered
from pulsepath.ingest.formats.text import cut_short, too_long, whole_lines

_BATCH_CHARACTERS = 1 << 22
_KEY_SAMPLE_RECORDS = 64
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_LIST_OF_OBJECTS = re.compile(r'"((?:[^"\\\n]|\\.){1,100})"\s*:\s*\[\s*(?=[{\]])')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"\n'))
_DECODER = json.JSONDecoder(parse_int=str)


def looks_like_json(start: str) -> bool:
    """Also true where the first line is a comment or a damaged record."""
    return bool(re.match(r'\s*(\{\s*("|\}|$)|\[\s*([{\[\]]|$))|[^\n"]*\n\{\s*"', start))


def read_json(pieces: Iterator[str], score: Callable[[Sequence[str]], int], limits: IngestSettings) -> Rows:
    """`score` counts the wanted fields among some keys."""
    start = next(pieces)
    pieces = itertools.chain([start], pieces)
    envelope = _envelope_key(start[: 1 << 16], score)
    if envelope is None and _has_a_record_per_line(start):
        tables = _lines(pieces, limits)
    else:
        tables = _batched(_Document(pieces, limits).records(envelope), limits)
    first = next(tables, None)
    if first is None:
        return Rows((), tables, is_json=True)
    sample = first["c0"].take(np.arange(0, len(first), len(first) // _KEY_SAMPLE_RECORDS + 1)).to_pylist()
    keys = dict.fromkeys(key for text in sample for key in _object_at(text) or ())
    return Rows(tuple(keys), itertools.chain([first], tables), is_json=True)


def _object_at(text: str, position: int = 0) -> dict[str, Any] | None:
    try:
        value = _DECODER.raw_decode(text, position)[0]
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _envelope_key(start: str, score: Callable[[Sequence[str]], int]) -> str | None:
    """The key of a list whose items have more of the wanted fields than the object around it."""
    start = start.lstrip()
    if not start.startswith("{"):
        return None
    outer = _object_at(start)
    for found in itertools.islice(_LIST_OF_OBJECTS.finditer(start), 8):
        before = _object_at(start[: found.end()] + "]}")
        if before is None or found[1] not in before:
            continue
        inner, around = _object_at(start, found.end()), score(list(outer or before))
        if (inner is None and around == 0 and len(outer or ()) == 1) or score(list(inner or ())) > around:
            return found[1]
    return None


def _has_a_record_per_line(start: str) -> bool:
    lines = [line.strip() for line in start.lstrip().split("\n", 3)[:3]]
    if lines[0].startswith("["):
        return False
    # Objects printed over several lines open with a brace alone, or at least close none on their first line.
    is_whole = [_object_at(line) is not None and line.count("}{") + line.count("} {") == 0 for line in lines]
    return is_whole[0] or (not lines[0].endswith(("{", "[", ",", "}")) and any(is_whole))


def _lines(pieces: Iterator[str], limits: IngestSettings) -> Iterator[pa.Table]:
    for line, block in whole_lines(pieces, limits.max_line_bytes):
        if not block.endswith(b"\n") and block.strip() and _object_at(block.decode().strip()) is None:
            _refuse_deep_nesting(block, [line], limits.max_nesting)
            raise cut_short(line)
        texts = pc.split_pattern(pa.array([block], pa.string()), "\n").flatten()
        lines = np.arange(line, line + len(texts))
        _refuse_deep_nesting(block, lines, limits.max_nesting)
        texts = pc.utf8_trim(texts, " \t,\ufeff")
        table = numbered(lines, [texts]).filter(pc.not_equal(texts, ""))
        if len(table):
            yield table


def _batched(records: Iterator[tuple[int, str]], limits: IngestSettings) -> Iterator[pa.Table]:
    last_line = 0
    while True:
        lines, texts, size = [], [], 0
        for line, text in records:
            # Records that share a line are numbered on from it, so that each has a number of its own.
            lines.append(last_line := max(line, last_line + 1))
            texts.append(text.replace("\n", " "))
            if (size := size + len(text)) > _BATCH_CHARACTERS:
                break
        if not lines:
            return
        _refuse_deep_nesting("\n".join(texts).encode(), lines, limits.max_nesting)
        yield numbered(lines, [pa.array(texts, pa.string())])


def _refuse_deep_nesting(block: bytes, lines: Sequence[int] | np.ndarray, max_nesting: int) -> None:
    """Measures every record of a block, one to a line, without parsing any."""
    structure = block.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    marks = np.frombuffer(b"\n" + re.sub(rb'"[^"\n]*"?', b"", structure), np.uint8)
    depth = np.cumsum(np.isin(marks, list(b"[{")).astype(np.int32) - np.isin(marks, list(b"]}")), dtype=np.int32)
    starts = np.flatnonzero(marks == ord("\n"))
    too_deep = np.flatnonzero(np.maximum.reduceat(depth, starts) - depth[starts] > max_nesting)
    if len(too_deep):
        raise _too_deep(lines[too_deep[0]], max_nesting)


def _too_deep(line: int, max_nesting: int) -> InputError:
    return InputError(f"the record at line {line} is nested more than {max_nesting} deep (ingest.max_nesting)")


class _Document:
    """Walks JSON text of any length, holding little more than one record."""

    def __init__(self, pieces: Iterator[str], limits: IngestSettings) -> None:
        self._pieces, self._limits = pieces, limits
        self._text, self._position, self._line, self._has_more = "", 0, 1, True

    def records(self, envelope: str | None) -> Iterator[tuple[int, str]]:
        while mark := self._peek():
            if mark == "[":
                yield from self._items()
            elif mark == "{" and envelope is not None:
                yield from self._enveloped(envelope)
            else:
                yield self._value()

    def _enveloped(self, key: str) -> Iterator[tuple[int, str]]:
        self._position += 1
        while self._peek() != "}":
            is_wanted = self._value()[1] == f'"{key}"'
            if self._peek() == "[" and is_wanted:
                yield from self._items()
            else:
                self._value()
        self._position += 1

    def _items(self) -> Iterator[tuple[int, str]]:
        self._position += 1
        while self._peek() != "]":
            yield self._value()
        self._position += 1

    def _peek(self) -> str:
        """The next character that starts or ends a value, with a whole record's worth of text behind it."""
        while True:
            self._advance(_BETWEEN_VALUES.match(self._text, self._position).end())  # type: ignore[union-attr]
            if not self._has_more or len(self._text) - self._position > self._limits.max_line_bytes:
                return self._text[self._position : self._position + 1]
            piece = next(self._pieces, "")
            self._text, self._position, self._has_more = self._text[self._position :] + piece, 0, bool(piece)

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _value(self) -> tuple[int, str]:
        line, start, limit = self._line, self._position, self._limits.max_line_bytes
        try:
            end = _DECODER.raw_decode(self._text, start)[1]
        except RecursionError:
            raise _too_deep(line, self._limits.max_nesting) from None
        except json.JSONDecodeError as error:
            self._advance(error.pos)
            if error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]*\s*", self._text[error.pos :]):
                raise too_long(line, limit) if self._has_more else cut_short(self._line) from None
            raise InputError(f"line {self._line} is not valid JSON ({error.msg.lower()})") from None
        if end - start > limit:
            raise too_long(line, limit)
        self._advance(end)
        return line, self._text[start:end]
