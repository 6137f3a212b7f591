"""Apple Health's export.xml, streamed.

Real exports are often not well-formed: iOS 16 wrote a broken DTD, repeated attributes and control characters. So only
the heart-rate records' own tags go to the XML parser, one at a time and with no DTD that could define an entity.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO
from xml.parsers import expat

from pulsepath.errors import InputError
from pulsepath.ingest.wearables.documents import ENTITIES_REFUSED, Sample

BLOCK_BYTES = 1 << 20
_HEART_RATE = re.compile(rb"""HKQuantityTypeIdentifierHeartRate["'][^<]*""")
_COMMENT = re.compile(rb"<!--.*?(-->|\Z)", re.DOTALL)
_PROLOG_ONLY = re.compile(rb"(<\?xml[^>]*>\s*)?(<!DOCTYPE HealthData|<[^>]*\Z|\Z)")
_APPLE_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) ([+-]\d\d)(\d\d)")


def samples(stream: BinaryIO) -> Iterator[Sample]:
    line = 1
    for block in _blocks(stream):
        counted = 0
        for found in _HEART_RATE.finditer(block):
            start = block.rfind(b"<", 0, found.start())
            if not block.startswith(b"<Record", start):
                continue
            line += block.count(b"\n", counted, start)
            counted = start
            record = _attributes(block[start : found.end()])
            time = record.get("startDate")
            if parts := _APPLE_TIME.fullmatch(time or ""):
                time = "{}T{}{}:{}".format(*parts.groups())
            yield time, record.get("value"), record.get("sourceName"), line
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
        raise EOFError
    yield pending


def _check_start(head: bytes) -> None:
    if b"<!ENTITY" in head:
        raise InputError(ENTITIES_REFUSED)
    if b"<HealthData" not in head:
        if len(head) < BLOCK_BYTES and _PROLOG_ONLY.match(head):
            raise EOFError
        raise InputError("is not an Apple Health export in UTF-8: it has no HealthData element")


def _without_comments(block: bytes) -> bytes:
    """An unclosed comment stays, to be completed by the next block."""
    return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n") if comment[1] else comment[0], block)


def _attributes(tag: bytes) -> dict[str, str]:
    """A start tag's attributes, or none if it is damaged."""
    found: dict[str, str] = {}
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda _, attributes: found.update(attributes)
    with suppress(expat.ExpatError):
        parser.Parse(tag.replace(b"\v", b" "))
    return found
