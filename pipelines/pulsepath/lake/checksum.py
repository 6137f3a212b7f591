"""Checksums against accidents. They are read at the speed of memory, so every run can afford them."""

import hashlib
from typing import Any

import xxhash

_SEAL = b',"checksum":"%s"}'
_SEAL_LENGTH = len(_SEAL % (b"0" * 16))


def checksum(file: Any) -> str:
    """Of an open binary file."""
    return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def sealed(json_object: bytes) -> bytes:
    """The same object, with the checksum of its text as a last field."""
    return json_object[:-1] + _SEAL % xxhash.xxh3_64_hexdigest(json_object).encode()


def is_sealed(content: bytes) -> bool:
    return content == sealed(content[:-_SEAL_LENGTH] + b"}")
