"""JSON Lines, JSON arrays, and arrays inside an envelope such as {"events": [...]}, all streamed."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.config.sources import IngestSettings
from pulsepath.errors import InputError
from pulsepath.ingest.formats.rows import Numbering, Rows, numbered
from pulsepath.ingest.formats.text import cut_short, too_long, whole_lines
from pulsepath.ingest.mapping import plain

_BATCH_CHARACTERS = 1 << 22
_HELD_CHARACTERS = 1 << 25
_MAX_SHARED_CHARACTERS = 1 << 10
_KEY_SAMPLE_RECORDS = 64
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_LIST_OF_OBJECTS = re.compile(r'"((?:[^"\\\n]|\\.){1,100})"\s*:\s*\[\s*(?=[{\]])')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"\n'))
_DEEPER = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_DECODER = json.JSONDecoder(parse_int=str)


@dataclass(frozen=True)
class Wanted:
    score: Callable[[Sequence[str]], int]
    """Counts the wanted fields among some keys."""
    is_handed_down: Callable[[str], bool]
    """Whether an envelope's value of this name applies to each record in it."""


def looks_like_json(start: str) -> bool:
    """Also true where the first line is a comment or a damaged record."""
    return bool(re.match(r'\s*(\{\s*("|\}|$)|\[\s*([{\[\]]|$))|[^\n"]*\n\{\s*"', start))


def read_json(pieces: Iterator[str], wanted: Wanted, limits: IngestSettings) -> Rows:
    start = next(pieces)
    pieces = itertools.chain([start], pieces)
    is_too_long = len(start) > limits.max_line_bytes and _object_at(start[: limits.max_line_bytes].lstrip()) is None
    envelope = _envelope_key(start[: 1 << 16], wanted.score, is_too_long)
    if envelope is None and _has_a_record_per_line(start):
        tables = _lines(pieces, limits)
    else:
        tables = _batched(_Document(pieces, wanted, limits).records(envelope), limits)
    first = next(tables, None)
    if first is None:
        return Rows((), tables, is_json=True)
    sample = first["c0"].take(np.arange(0, len(first), len(first) // _KEY_SAMPLE_RECORDS + 1)).to_pylist()
    keys = dict.fromkeys(key for text in sample for key in _object_at(text) or ())
    return Rows(tuple(keys), itertools.chain([first], tables), is_json=True)


def _object_at(text: str, position: int = 0) -> dict[str, Any] | None:
    try:
        value = _DECODER.raw_decode(text, position)[0]
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _envelope_key(start: str, score: Callable[[Sequence[str]], int], is_too_long: bool) -> str | None:
    """The key of a list whose items have more of the wanted fields than the object around it.

    An object that is too long to be one record is also taken apart at a list that is itself wanted.
    """
    start = start.lstrip()
    if not start.startswith("{"):
        return None
    outer, empty = _object_at(start), None
    for found in itertools.islice(_LIST_OF_OBJECTS.finditer(start), 8):
        before = _object_at(start[: found.end()] + "]}")
        if before is None or found[1] not in before:
            continue
        inner, around = _object_at(start, found.end()), score(list(outer or before))
        if (inner is None and around == 0 and len(outer or ()) == 1) or score(list(inner or ())) > around:
            return found[1]
        if is_too_long and score([found[1]]):
            return found[1]
        if outer and not around and outer[found[1]] == []:  # An API's last page.
            empty = found[1]
    return empty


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
        ends = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) + 1
        offsets = pa.py_buffer(np.r_[0, ends, len(block)].astype(np.int32))
        texts = pc.utf8_trim(pa.StringArray.from_buffers(len(ends) + 1, offsets, pa.py_buffer(block)), "\n \t,\ufeff")
        lines = np.arange(line, line + len(texts))
        _refuse_deep_nesting(block, lines, limits.max_nesting)
        table, is_filled = numbered(lines, [texts]), pc.not_equal(texts, "")
        if is_filled.true_count:
            yield table.filter(is_filled) if is_filled.false_count else table


def _batched(records: Iterator[tuple[int, str]], limits: IngestSettings) -> Iterator[pa.Table]:
    own_lines = Numbering()
    while True:
        lines, texts, size = [], [], 0
        for line, text in records:
            lines.append(line)
            texts.append(text.replace("\n", " "))
            if (size := size + len(text)) > _BATCH_CHARACTERS:
                break
        if not lines:
            return
        _refuse_deep_nesting("\n".join(texts).encode(), lines, limits.max_nesting)
        yield numbered(own_lines(lines), [pa.array(texts, pa.string())])


def _refuse_deep_nesting(block: bytes, lines: Sequence[int] | np.ndarray, max_nesting: int) -> None:
    """Measures every record of a block, one to a line, without parsing any."""
    unescaped = block.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in block else block
    marks = np.frombuffer(b"\n" + unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    others = np.flatnonzero(~is_quote)
    marks, is_in_text = marks[others], np.logical_xor.accumulate(is_quote)[others]
    starts = np.flatnonzero(marks == ord("\n"))
    # A quote that is left open ends with its line.
    is_in_text ^= np.repeat(is_in_text[starts], np.diff(starts, append=len(marks)))
    depth = np.cumsum(_DEEPER[marks] * ~is_in_text, dtype=np.int32)
    too_deep = np.flatnonzero(np.maximum.reduceat(depth, starts) - depth[starts] > max_nesting)
    if len(too_deep):
        raise _too_deep(lines[too_deep[0]], max_nesting)


def _too_deep(line: int, max_nesting: int) -> InputError:
    return InputError(f"the record at line {line} is nested more than {max_nesting} deep (ingest.max_nesting)")


class _Document:
    """Walks JSON text of any length, holding little more than one record."""

    def __init__(self, pieces: Iterator[str], wanted: Wanted, limits: IngestSettings) -> None:
        self._pieces, self._wanted, self._limits = pieces, wanted, limits
        self._last_value: Any = None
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
        """The items of one list, each with the envelope's other values. Items wait for values that follow the list."""
        shared: dict[str, str] = {}
        held: list[tuple[int, str]] = []
        own_keys: set[str] = set()
        size, is_flowing, keeps_key = 0, False, self._wanted.score([key]) > 0

        def completed() -> Iterator[tuple[int, str]]:
            taken = set(map(plain, own_keys))
            extra = "".join(f",{json.dumps(name)}:{text}" for name, text in shared.items() if plain(name) not in taken)
            for line, text in held:
                is_filled = text.startswith("{") and not text[1:].lstrip().startswith("}")
                yield line, f"{text[:-1]}{extra}}}" if is_filled else text
            held.clear()

        self._position += 1
        while self._peek() != "}":
            self._value()
            name = str(self._last_value)
            if self._peek() == "[" and name == key:
                for line, text in self._items():
                    held.append((line, f"{{{json.dumps(key)}:[{text}]}}" if keeps_key else text))
                    own_keys.update(self._last_value if isinstance(self._last_value, dict) and not keeps_key else ())
                    if (size := size + len(text)) > _HELD_CHARACTERS:
                        yield from completed()
                        size, is_flowing = 0, True
                continue
            text = self._value()[1]
            is_wanted = self._wanted.score([name]) > 0
            is_small = sum(map(len, [text, name, *shared, *shared.values()])) < _MAX_SHARED_CHARACTERS * (
                1 + 7 * is_wanted
            )
            if self._wanted.is_handed_down(name) and not text.startswith("[") and is_small:
                if is_flowing and is_wanted and name not in own_keys:
                    raise InputError(f"{name!r} comes after over {_HELD_CHARACTERS >> 20} MiB of records; put it first")
                shared[name] = text
        self._position += 1
        yield from completed()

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
            self._last_value, end = _DECODER.raw_decode(self._text, start)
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
