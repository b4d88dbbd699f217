"""Cutting a source into chunks that no record straddles."""

import queue
import re
import threading
import time
from collections.abc import Iterator

from slicetime.reading.source import Source, text_blocks

CHUNK_BYTES = 4 << 20
# How long a slow pipe's text may wait for more before it is handed on.
PATIENCE_S = 0.2
# An encoder that got the same Ctrl-C still has lines to write, and would die of a closed pipe.
GRACE_S = 0.5
# A line is cut only when it is longer than this, and no record is.
LONG_LINE_BYTES = 1 << 16

# Stands for lost bytes: a control character, so it ends a record and never joins two halves.
HOLE = b"\x01"
LAST_RECORD = re.compile(rb".*(?<!cr)(?=f=\d+\s+t=)", re.DOTALL | re.IGNORECASE)


def read_chunks(source: Source, stop: threading.Event, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Chunks of about `size` bytes. An empty one says that the source has nothing more for now."""
    blocks: queue.Queue[bytes | Exception | None] = queue.Queue(maxsize=4)
    abandoned = threading.Event()
    threading.Thread(target=_pump, args=(source, blocks, abandoned), daemon=True).start()
    pending = bytearray()
    due = time.monotonic() + PATIENCE_S
    give_up = float("inf")
    try:
        while time.monotonic() < give_up:
            try:
                block = blocks.get(timeout=max(0, due - time.monotonic()))
            except queue.Empty:
                block = b""
            if not isinstance(block, bytes):
                yield bytes(pending)
                if block is not None:
                    raise block
                return
            pending += block
            while len(pending) >= size and (chunk := _take_chunk(pending, size)):
                yield chunk
                due = time.monotonic() + PATIENCE_S
            if time.monotonic() >= due:
                yield _take_chunk(pending, size)
                yield b""
                due = time.monotonic() + PATIENCE_S
            if stop.is_set():
                give_up = min(give_up, time.monotonic() + GRACE_S)
        yield _take_chunk(pending, size)
    finally:
        abandoned.set()
        while not blocks.empty():
            blocks.get()


def _pump(
    source: Source, blocks: queue.Queue[bytes | Exception | None], abandoned: threading.Event
) -> None:
    """Read on a thread, because there is no portable way to wait on a pipe with a timeout."""
    try:
        for block in text_blocks(source):
            if abandoned.is_set():
                return
            blocks.put(_without_nuls(block))
        blocks.put(None)
    except Exception as error:
        blocks.put(error)


def _without_nuls(block: bytes) -> bytes:
    """A long run of NULs is a crash's hole. Short ones are UTF-16 or UTF-32 without a BOM."""
    if b"\0" not in block:
        return block
    return re.sub(rb"\0\0\0\0+", HOLE, block).replace(b"\0", b"")


def _take_chunk(pending: bytearray, size: int) -> bytes:
    end = _after_last_line(pending, size) or _after_last_line(pending, len(pending))
    if not end and len(pending) > 2 * LONG_LINE_BYTES:
        found = LAST_RECORD.match(pending, len(pending) - LONG_LINE_BYTES)
        end = found.end() if found else len(pending) - LONG_LINE_BYTES // 2
    with memoryview(pending) as view:
        chunk = view[:end].tobytes()
    del pending[:end]
    return chunk


def _after_last_line(text: bytearray, limit: int) -> int:
    # A CR at the very end may be half of a CRLF.
    newline = text.rfind(b"\n", 0, limit)
    return max(newline, text.rfind(b"\r", newline + 1, limit - 1)) + 1
