"""A toy transcoder that prints its own trace: a decoder, a scaler and two encoders."""

import lzma
import random
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

FRAMES, IN_FLIGHT = 40, 5
SOURCE = lzma.compress(bytes(random.choices(range(16), k=60_000)))
PRINTING = threading.Lock()


def trace(frame: int, event: str) -> None:
    with PRINTING:
        now_us = time.monotonic_ns() // 1000
        sys.stdout.write(f"f={frame} t={now_us} {event} tid={threading.get_native_id()}\n")


@contextmanager
def stage(frame: int, name: str) -> Iterator[None]:
    trace(frame, f"{name}_begin")
    yield
    trace(frame, f"{name}_end")


def scale(frame: int, picture: bytes) -> bytes:
    with stage(frame, "scale"):
        return bytes((a + b) // 2 for a, b in zip(picture[::2], picture[1::2], strict=True))


def encode(frame: int, scaled: Future[bytes]) -> bytes:
    picture = scaled.result()
    with stage(frame, "encode"):
        return lzma.compress(picture)


with ThreadPoolExecutor(1) as scaler, ThreadPoolExecutor(2) as encoders:
    jobs: list[Future[bytes]] = []
    for frame in range(FRAMES):
        if frame >= IN_FLIGHT:
            jobs[frame - IN_FLIGHT].result()
        with stage(frame, "decode"):
            picture = lzma.decompress(SOURCE)
        jobs.append(encoders.submit(encode, frame, scaler.submit(scale, frame, picture)))
