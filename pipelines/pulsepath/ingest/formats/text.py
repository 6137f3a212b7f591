"""Decoded text in blocks of whole lines."""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np

from pulsepath.errors import InputError

_BLOCK_CHARACTERS = 1 << 22


def decoded(stream: IO[bytes], encoding: str) -> Iterator[str]:
    """The stream's text in pieces, with every line end as a line feed and no byte-order mark."""
    wrong_encoding = InputError(f'it is not {encoding} text; set the source\'s encoding, such as "cp1252" or "utf-16"')
    text = io.TextIOWrapper(stream, encoding=encoding)
    try:
        piece = text.read(_BLOCK_CHARACTERS).removeprefix("\ufeff")
        # UTF-16 without a byte-order mark is valid UTF-8, with a NUL beside every letter.
        if piece[:8].count("\0") > 1:
            raise wrong_encoding
        while piece:
            yield piece
            piece = text.read(_BLOCK_CHARACTERS)
    except UnicodeError as error:
        if getattr(error, "reason", None) in ("unexpected end of data", "truncated data"):
            raise EOFError("it stops in the middle of a character") from None
        raise wrong_encoding from None


def whole_lines(pieces: Iterator[str], max_line_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Blocks of UTF-8, each with its first line's number. Only a file's last line can lack its line feed."""
    line, unfinished = 1, b""
    for piece in pieces:
        block = unfinished + piece.encode()
        start = 0
        while len(block) - start > max_line_bytes:
            end = block.rfind(b"\n", start, start + max_line_bytes + 1)
            if end < 0:
                raise too_long(line + block.count(b"\n", 0, start), max_line_bytes)
            start = end + 1
        cut = block.rfind(b"\n") + 1
        block, unfinished = block[:cut], block[cut:]
        if block:
            yield line, block
            line += line_feeds(block)
    if unfinished:
        yield line, unfinished


def line_feeds(block: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def too_long(line: int, max_line_bytes: int) -> InputError:
    return InputError(f"the row at line {line} is longer than {max_line_bytes:,} bytes (ingest.max_line_bytes)")


def cut_short(line: int) -> EOFError:
    return EOFError(f"it stops in the middle of line {line}")
