"""Opening an input and undoing its compression and encoding."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from slicetime.errors import SlicetimeError

Source = str | os.PathLike[str]

STDIN = "-"
BLOCK_BYTES = 1 << 20
MAGIC_BYTES = 6
UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip", b"7z\xbc\xaf\x27\x1c": "7z"}


class CutShortError(Exception):
    """Compressed data ended early or is damaged. What came before it has been given."""


def name_of(source: Source) -> str:
    return "stdin" if source == STDIN else os.fspath(source)


def check_readable(source: Source) -> None:
    if source == STDIN:
        if sys.stdin is None:
            raise SlicetimeError("stdin is closed; name a file to read")
    elif os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
        raise SlicetimeError(f"{source} is a directory; name a file in it")
    elif not os.access(source, os.F_OK):
        raise SlicetimeError(f"{source}: no such file; check the path")


def text_blocks(source: Source) -> Iterator[bytes]:
    """The source's text as it arrives, in an encoding that keeps ASCII as it is."""
    try:
        with _open(source) as stream:
            yield from _transcoded(_decompressed(stream, name_of(source)))
    except OSError as error:
        raise SlicetimeError(f"cannot read {name_of(source)}: {error.strerror}") from error


def _open(source: Source) -> io.FileIO:
    stream = io.FileIO(0, closefd=False) if source == STDIN else io.FileIO(Path(source))
    if sys.platform == "linux":
        import fcntl

        # A pipe's default 64 KiB would make a fast writer wait for us.
        with suppress(OSError):
            fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, BLOCK_BYTES)
    return stream


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: io.FileIO) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int = -1) -> bytes:
        given, self._head = self._head[:size], self._head[size:]
        return given or self._rest.read(size)


def _decompressed(stream: io.FileIO, name: str) -> Iterator[bytes]:
    head = b""
    while len(head) < MAGIC_BYTES and (more := stream.read(BLOCK_BYTES)):
        head += more
    for magic, kind in UNSUPPORTED.items():
        if head.startswith(magic):
            raise SlicetimeError(f"{name} is a {kind} file; unpack it first")

    unpacked: io.BufferedIOBase
    if head.startswith(b"\x1f\x8b\x08"):
        unpacked = gzip.open(_Rewound(head, stream))  # noqa: SIM115
    elif re.match(rb"BZh[1-9]", head):
        unpacked = bz2.open(_Rewound(head, stream))  # noqa: SIM115
    elif head.startswith(b"\xfd7zXZ\0"):
        unpacked = lzma.open(_Rewound(head, stream))  # type: ignore[call-overload]  # noqa: SIM115
    else:
        yield head
        yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
        return
    try:
        with unpacked:
            yield from iter(lambda: unpacked.read1(BLOCK_BYTES), b"")
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise CutShortError from error


def _transcoded(blocks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(blocks, b"")
    if first.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    else:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from blocks
        return
    for text in codecs.iterdecode(itertools.chain([first], blocks), encoding, errors="replace"):
        yield text.encode()
