"""What the readers share. Every format but Apple Health's comes as a file per day or workout, and is read whole."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from pulsepath.errors import InputError

Sample = tuple[str | None, str | None, str | None, int]  # timestamp, bpm, device_id, line

MAX_DOCUMENT_BYTES = 256 << 20
ENTITIES_REFUSED = "declares XML entities, which are not expanded"

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_NOT_SPACE = re.compile(r"\S")


def read_whole(stream: BinaryIO) -> bytes:
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(f"is over {MAX_DOCUMENT_BYTES >> 20} MiB, the limit for this format; export shorter periods")
    if not content.strip():
        raise EOFError
    return content


def json_records(stream: BinaryIO) -> Iterator[Any]:
    """The values of a file of one JSON document or several, with top-level arrays opened. Numbers stay text."""
    content = read_whole(stream)
    source, position = content.decode(json.detect_encoding(content), errors="replace"), 0
    while start := _NOT_SPACE.search(source, position):
        try:
            document, position = _DECODER.raw_decode(source, start.start())
        except RecursionError:
            raise InputError("is nested too deeply to be a heart-rate export") from None
        except json.JSONDecodeError as error:
            stops_in_a_value = error.msg.startswith("Unterminated") or not re.search(r"[,\]}]", source[error.pos :])
            if start[0] in "[{" and stops_in_a_value:
                raise EOFError from None
            raise InputError(f"is not valid JSON at line {error.lineno}: {error.msg}") from None
        yield from document if isinstance(document, list) else [document]


def reach(value: Any, *path: str | int) -> Any:
    """The value down a path of keys and positions, or None where the JSON has another shape."""
    try:
        for step in path:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value


def text(value: Any, *path: str | int) -> str | None:
    found = reach(value, *path)
    # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
    return None if found is None else str(found).encode(errors="replace").decode()
