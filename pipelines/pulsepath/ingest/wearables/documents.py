"""Exports that come as a file per day or workout, and are read whole; and the records in those that are JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from pulsepath.errors import InputError
from pulsepath.ingest.formats.paths import DECODER
from pulsepath.ingest.wearables import PLACEHOLDER, VendorLayout
from pulsepath.ingest.wearables.fitbit import date_readings

Record = tuple[int, dict[str, Any]]
"""Its line in an XML file, else its number; and its fields."""

MAX_DOCUMENT_BYTES = 256 << 20
MAX_DEPTH = 100
ENTITIES_REFUSED = "declares XML entities, which are not expanded"
TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"

_NOT_SPACE = re.compile(r"\S")


def read_whole(stream: BinaryIO) -> bytes:
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(f"is over {MAX_DOCUMENT_BYTES >> 20} MiB, the limit for this format; export shorter periods")
    if not content.strip():
        raise EOFError("it is empty")
    return content


def json_text(stream: BinaryIO) -> str:
    content = read_whole(stream)
    text = content.decode(json.detect_encoding(content), errors="replace")
    if not text.rstrip().endswith(("]", "}")):
        raise EOFError("it stops in the middle of a record")
    return text


def records(text: str, layouts: Sequence[VendorLayout]) -> Iterator[Record]:
    """The objects that have a layout's mark, however they are wrapped. Whose they are may be said further out."""
    marks = {layout.has.partition(".")[0] for layout in layouts}
    whose = " ".join(layout.columns.get(column, "") for layout in layouts for column in ("user_id", "device_id"))
    handed_down = {path.partition(".")[0] for path in PLACEHOLDER.findall(whose)}

    def within(value: Any, outer: dict[str, Any], depth: int) -> Iterator[dict[str, Any]]:
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if isinstance(value, dict):
            if not marks.isdisjoint(value):
                yield outer | value if outer else value
            outer = outer | {key: value[key] for key in handed_down if key in value}
            # A mark may also name a wrapper, as `steps` does around a list of them.
            value = [inner for key, inner in value.items() if key not in marks or isinstance(inner, list)]
        for inner in value:
            if isinstance(inner, dict | list):
                yield from within(inner, outer, depth + 1)

    return enumerate(within(map(date_readings, _documents(text)), {}, 0), 1)


def _documents(text: str) -> Iterator[Any]:
    """The values of a text of one JSON document or several, with top-level arrays opened."""
    position = 0
    while start := _NOT_SPACE.search(text, position):
        try:
            document, position = DECODER.raw_decode(text, start.start())
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            stops_in_a_value = error.msg.startswith("Unterminated") or not re.search(r"[,\]}]", text[error.pos :])
            if start[0] in "[{" and stops_in_a_value:
                raise EOFError("it stops in the middle of a record") from None
            raise InputError(f"is not valid JSON at line {error.lineno}: {error.msg}") from None
        yield from document if isinstance(document, list) else [document]
