"""Opening gzip, zstd and zip, within a limit on how far they may expand."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, BinaryIO

import pyarrow as pa

from pulsepath.errors import InputError
from pulsepath.ingest.files import RawFile, is_litter

HEAD_BYTES = 1 << 16
_FREE_EXPANSION_BYTES = 16 << 20
_GZIP, _ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # The second starts what pzstd writes.
_UNREAD_FORMATS = {
    b"\xfd7zXZ": "xz",
    b"BZh91AY": "bzip2",
    b"7z\xbc\xaf": "7-Zip",
    b"\xd0\xcf\x11\xe0": "an Excel 97 workbook, or one with a password",
    b"Obj\x01": "Avro",
    _ZIP[0]: "a zip inside another archive",
}


@dataclass(frozen=True)
class Member:
    """A plain file, or one file of an archive."""

    name: str | None
    head: bytes
    stream: BinaryIO
    is_workbook: bool = False


class _Expanding(io.RawIOBase):
    """A decompressed stream that charges what it yields to the whole file's allowance."""

    def __init__(self, stream: io.BufferedIOBase | IO[bytes], allowance: _Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            block = self._stream.read(len(buffer))
        except (zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
            if "Truncated" in str(error):
                raise EOFError("its compressed data stops short") from None
            if getattr(error, "errno", None):  # The store failed, not the data.
                raise
            raise InputError("its compressed data is damaged") from None
        self._allowance.spend(len(block))
        buffer[: len(block)] = block
        return len(block)


class _Allowance:
    def __init__(self, packed_size: int, max_expansion: int) -> None:
        self._left, self._max_expansion = max(_FREE_EXPANSION_BYTES, packed_size * max_expansion), max_expansion

    def require(self, n_bytes: int) -> None:
        if n_bytes > self._left:
            raise InputError(f"it expands to over {self._max_expansion} times its size (ingest.max_expansion)")

    def spend(self, n_bytes: int) -> None:
        self.require(n_bytes)
        self._left -= n_bytes


def members(file: RawFile, max_expansion: int) -> Iterator[Member]:
    """Each stream of a file, known by its first bytes and not by its name. Raises EOFError if it is cut short."""
    allowance = _Allowance(file.size, max_expansion)
    with file.open() as stream:
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if not head.startswith(_ZIP):
            yield _decompressed(Member(None, head, stream), allowance)
            return
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            raise EOFError("the zip has no index") from None
        except NotImplementedError, ValueError:
            raise InputError("the zip's index is damaged") from None
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
        allowance.require(sum(entry.file_size for entry in entries))
        if "xl/workbook.xml" in archive.namelist():
            yield Member(None, head, stream, is_workbook=True)
            return
        entries = [entry for entry in entries if not is_litter(entry.filename)]
        for entry in sorted(entries, key=lambda entry: entry.filename):
            try:
                inner = archive.open(entry)
            except RuntimeError, ValueError, zipfile.BadZipFile:
                raise InputError("the zip is encrypted, damaged or compressed by an unknown method") from None
            yield _decompressed(_expanding(entry.filename, inner, allowance), allowance)


def refuse_unread_format(head: bytes) -> None:
    for magic, name in _UNREAD_FORMATS.items():
        if head.startswith(magic):
            raise InputError(f"it is {name}; save it as CSV, JSON, Parquet or .xlsx, plain or in one gzip, zstd or zip")


def _decompressed(member: Member, allowance: _Allowance) -> Member:
    if member.head.startswith(_ZSTD):
        return _expanding(member.name, pa.CompressedInputStream(pa.PythonFile(member.stream, "r"), "zstd"), allowance)
    if not member.head.startswith(_GZIP):
        return member
    return _expanding(member.name, gzip.GzipFile(fileobj=member.stream, mode="rb"), allowance)


def _expanding(name: str | None, stream: io.BufferedIOBase | IO[bytes], allowance: _Allowance) -> Member:
    buffered = io.BufferedReader(_Expanding(stream, allowance), HEAD_BYTES)
    return Member(name, buffered.peek(HEAD_BYTES), buffered)
