"""Apple Health's export.xml, streamed.

Real exports are often not well-formed: iOS 16 wrote a broken DTD, repeated attributes and control characters. So only
the wanted records' own tags go to the XML parser, with no DTD that could define an entity.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO
from xml.parsers import expat

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import ENTITIES_REFUSED, Record

BLOCK_BYTES = 1 << 20
_CUT_SHORT = "it stops before the end of its XML"
_COMMENT = re.compile(rb"<!--.*?(-->|\Z)", re.DOTALL)
_PROLOG_ONLY = re.compile(rb"(<\?xml[^>]*>\s*)?(<!DOCTYPE HealthData|<[^>]*\Z|\Z)")


def records(stream: BinaryIO, wanted: set[str]) -> Iterator[Record]:
    """The attributes of the records of the wanted types, and of the other elements that are wanted by name."""
    # Each search starts with a fixed text, which is far quicker than one search for them all.
    searches = {
        mark: re.compile((f"""{mark}["'][^<]*""" if mark.startswith("HK") else rf"<{mark}\s[^<]*").encode())
        for mark in sorted(wanted)
    }
    line = 1
    for block in _blocks(stream):
        counted, tags, found_at = 0, [], []
        places = [(*found.span(), mark) for mark, search in searches.items() for found in search.finditer(block)]
        for position, end, mark in sorted(places):
            start = block.rfind(b"<", 0, position + 1)
            if start == position or block.startswith(b"<Record", start):
                line += block.count(b"\n", counted, start)
                counted = start
                tags.append(block[start:end])
                found_at.append((line, mark))
        for (tag_line, mark), attributes in zip(found_at, _attributes(tags), strict=True):
            attributes[mark] = ""
            yield tag_line, attributes
        line += block.count(b"\n", counted)


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """The file in pieces that split no tag, with comments reduced to their line breaks."""
    pending = stream.read(BLOCK_BYTES)
    _check_start(pending)
    while more := stream.read(BLOCK_BYTES):
        pending = _without_comments(pending)
        cut = pending.find(b"<!--") if b"<!--" in pending else max(pending.rfind(b"<"), 0)
        if len(pending) - cut > BLOCK_BYTES:
            raise InputError(f"has a tag or comment of over {BLOCK_BYTES:,} bytes")
        yield pending[:cut]
        pending = pending[cut:] + more
    pending = _without_comments(pending)
    if not re.search(rb"</HealthData\s*>|<HealthData[^<>]*/>", pending):
        raise EOFError(_CUT_SHORT)
    yield pending


def _check_start(head: bytes) -> None:
    if b"<!ENTITY" in head:
        raise InputError(ENTITIES_REFUSED)
    if b"<HealthData" not in head:
        if len(head) < BLOCK_BYTES and _PROLOG_ONLY.match(head):
            raise EOFError(_CUT_SHORT)
        raise InputError("is not an Apple Health export in UTF-8: it has no HealthData element")


def _without_comments(block: bytes) -> bytes:
    """An unclosed comment stays, to be completed by the next block."""
    return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n") if comment[1] else comment[0], block)


def _attributes(tags: list[bytes]) -> list[dict[str, str]]:
    """Each start tag's attributes, or none if it is damaged. A tag that is left open merely holds those after it."""
    found: list[dict[str, str]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda _, attributes: found.append(attributes)
    with suppress(expat.ExpatError):
        parser.Parse(b"".join([b"<tags>", *tags]).replace(b"\v", b" "))
    if len(found) == len(tags) + 1:
        return found[1:]
    return [one for tag in tags for one in _attributes([tag])] if len(tags) > 1 else [{}]
