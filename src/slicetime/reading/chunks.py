"""Cutting a source into chunks that no record straddles."""

import queue
import re
import threading
import time
from collections.abc import Iterator

from slicetime.reading.escapes import is_escaped
from slicetime.reading.source import BLOCK_BYTES, Source, text_blocks

# Each chunk has a fixed cost in time, and each of its lines or records a cost in memory.
CHUNK_BYTES, CHUNK_ROWS = 10 << 20, 150_000
# Escaped and odd lines are copied several times on their way.
ODD_CHUNK_BYTES = 2 << 20
# How long a slow pipe's text may wait for more before it is handed on.
PATIENCE_S = 0.2
# An encoder that got the same Ctrl-C still has lines to write, and would die of a closed pipe.
GRACE_S = 0.5
# A line is cut only when it is longer than this, and no record is.
LONG_LINE_BYTES = 1 << 16

# Put where bytes were lost. A control character ends a record, so two halves never join.
HOLE = b"\x01"
LAST_RECORD = re.compile(rb".*(?<!cr)(?=f=\d+\s+t=)", re.DOTALL | re.IGNORECASE)


class _Blocks(queue.Queue[bytes | Exception | None]):
    """Its size is in bytes, as a live pipe gives many small blocks while the reader is busy."""

    _bytes = 0

    def _qsize(self) -> int:
        return self._bytes + len(self.queue)

    def _put(self, item: bytes | Exception | None) -> None:
        self._bytes += len(item) if isinstance(item, bytes) else 0
        super()._put(item)

    def _get(self) -> bytes | Exception | None:
        item = super()._get()
        self._bytes -= len(item) if isinstance(item, bytes) else 0
        return item


def read_chunks(source: Source, stop: threading.Event, limit: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Chunks of up to about `limit` bytes. An empty one says that the source is quiet for now."""
    blocks = _Blocks(maxsize=8 * BLOCK_BYTES)
    abandoned = threading.Event()
    threading.Thread(target=_pump, args=(source, blocks, abandoned), daemon=True).start()
    pending, size = [b""], limit
    due = time.monotonic() + PATIENCE_S
    give_up = float("inf")
    try:
        while time.monotonic() < give_up:
            try:
                block = blocks.get(timeout=max(0, due - time.monotonic()))
            except queue.Empty:
                block = b""
            if not isinstance(block, bytes):
                yield b"".join(pending)
                if block is not None:
                    raise block
                return
            pending.append(block)
            size = min(limit, _affordable_bytes(block)) if block else size
            while sum(map(len, pending)) >= size and (chunk := _take_chunk(pending, size)):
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


def _pump(source: Source, blocks: _Blocks, abandoned: threading.Event) -> None:
    """Read on a thread, because there is no portable way to wait on a pipe with a timeout."""
    try:
        for block in _with_newlines(map(_without_nuls, text_blocks(source))):
            if abandoned.is_set():
                return
            blocks.put(block)
        blocks.put(None)
    except Exception as error:
        blocks.put(error)


def _without_nuls(block: bytes) -> bytes:
    """A long run of NULs is a crash's hole. Short ones are UTF-16 or UTF-32 without a BOM."""
    if b"\0" not in block:
        return block
    return re.sub(rb"\0\0\0\0+", HOLE, block).replace(b"\0", b"")


def _with_newlines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Progress text ends in a CR alone, and lines are cut at newlines."""
    after_cr = False
    for block in filter(None, blocks):
        text, after_cr = block.removeprefix(b"\n") if after_cr else block, block.endswith(b"\r")
        # Going from CR to CR is ten times as fast as searching for the pair.
        at = text.find(b"\r")
        while at >= 0 and not text.startswith(b"\n", at + 1):
            at = text.find(b"\r", at + 1)
        yield (text.replace(b"\r\n", b"\n") if at >= 0 else text).replace(b"\r", b"\n")


def _affordable_bytes(block: bytes) -> int:
    """How much text like this a chunk may hold."""
    sample = block[:4096]
    lines, records = sample.count(b"\n"), sample.count(b" t=")
    size = CHUNK_ROWS * (1 + len(sample) // max(1, lines, records))
    plain = 0 < records < 2 * lines and not is_escaped(block)
    return size if plain else min(size // 2, ODD_CHUNK_BYTES)


def _take_chunk(pending: list[bytes], size: int) -> bytes:
    """Remove the whole lines from these blocks."""
    if b"\n" not in pending[-1]:
        pending[:] = [b"".join(pending)]
    *earlier, last = pending
    room = max(1, size - sum(map(len, earlier)))
    end = last.rfind(b"\n", 0, room) + 1 or last.rfind(b"\n") + 1
    if not end and len(last) > 2 * LONG_LINE_BYTES:
        found = LAST_RECORD.match(last, len(last) - LONG_LINE_BYTES)
        end = found.end() if found else len(last) - LONG_LINE_BYTES // 2
    pending[:] = [last[end:]]
    # `join` releases the interpreter's lock for bytes, but not for a memoryview.
    return b"".join([*earlier, last[:end]])
