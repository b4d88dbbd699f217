"""The functions that a Python process's threads are in, from py-spy, which never stops it."""

import linecache
import os
import re
import shutil
import signal
import subprocess
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from slicetime.model.cpu_profile import TOP_LEVEL, Work

STACK = re.compile(r"(?m)^thread \((\w+)\)[^;]*;(.*) (\d+)$")
FRAME = re.compile(r"(.*?) \((.*?)(?::(\d+))?\)")
# Code that the user did not write, and the path of its module.
INSTALLED = re.compile(
    r".*/(?:(?:site|dist)-packages|lib(?:64)?/python3[\d.]*)/(.*)\.py|<frozen (.*)>"
)
# PyAV is compiled, so py-spy sees only the line that calls it. Others have such methods too.
PYAV_METHOD = re.compile(r"\.((de|en)code|(de)?mux(_one)?|reformat|resample|v?push|v?pull)\(")
PYAV = re.compile(r"\bav\b")
NAME = re.compile(r"[\w.]{1,80}")
PATIENCE_S = 0.5


class Call(NamedTuple):
    work: Work
    may_be_ffmpeg: bool


class PythonCalls:
    """One stretch of sampling. py-spy gives its counts only at the end."""

    def __init__(self, pid: int, seconds: int, per_second: int) -> None:
        self._pid, self._folder = pid, os.path.realpath(f"/proc/{pid}/cwd")
        self._counts = os.memfd_create("counts")
        options = f"--nonblocking --threads --full-filenames --format raw --pid {pid}"
        options += f" --duration {seconds} --rate {per_second} --output /dev/fd/{self._counts}"
        program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or "py-spy"
        self._spy = subprocess.Popen(
            [program, "record", *options.split()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[self._counts],
            start_new_session=True,
        )

    @property
    def is_over(self) -> bool:
        return self._spy.poll() is not None

    @property
    def has_failed(self) -> bool:
        """As it does without permission, or on a Python that it does not know."""
        return self._spy.returncode > 0

    def finish(self) -> dict[int, Counter[Call]]:
        """By thread. Before Python 3.11 a thread's id is not known, and the main one has all."""
        self._spy.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._spy.wait(PATIENCE_S)
        self._spy.kill()
        self._spy.wait()
        with os.fdopen(self._counts, errors="replace") as counts:
            return calls_in(counts.read(), self._pid, Path(self._folder))


def calls_in(text: str, pid: int, folder: Path) -> dict[int, Counter[Call]]:
    calls = defaultdict[int, Counter[Call]](Counter)
    for thread, stack, count in STACK.findall(text):
        frames = [found.groups() for found in map(FRAME.fullmatch, stack.split(";")) if found]
        if frames:
            calls[int(thread) if thread.isdecimal() else pid][_call(frames, folder)] += int(count)
    return calls


def with_python(samples: Mapping[Work, float], calls: Counter[Call]) -> dict[Work, float]:
    """FFmpeg's objects keep their part of a thread's stacks, and its functions divide the rest."""
    in_ffmpeg = {work: n for work, n in samples.items() if work.kind not in ("library", "unknown")}
    ffmpeg_part = sum(in_ffmpeg.values()) / sum(samples.values()) if in_ffmpeg else 0
    suspects = sum(count for call, count in calls.items() if call.may_be_ffmpeg)
    # Lines that look like PyAV's give up only as much as the stacks show FFmpeg to have taken.
    kept = max(0, 1 - ffmpeg_part * calls.total() / suspects) if suspects else 1
    functions = defaultdict[Work, float](float)
    for call, count in calls.items():
        functions[call.work] += kept * count if call.may_be_ffmpeg else count
    if not (total := sum(functions.values())):
        return dict(samples)
    rest = sum(samples.values()) - sum(in_ffmpeg.values()) if samples else total
    return in_ffmpeg | {work: rest * count / total for work, count in functions.items()}


def _call(frames: list[tuple[str, ...]], folder: Path) -> Call:
    """The user's innermost function, and the library's function that it calls or else its line."""
    own = [at for at, (_, path, _) in enumerate(frames) if not INSTALLED.fullmatch(path)]
    _, path, line = frames[-1]
    may_be_ffmpeg = path.endswith(".py") and _may_call_pyav(str(folder / path), int(line or 0))
    if not own:
        return Call(Work("python", _installed_name(frames[-1])), may_be_ffmpeg)
    named = [frames[at][0] for at in own if NAME.fullmatch(frames[at][0])]
    called = _installed_name(frames[own[-1] + 1]) if own[-1] + 1 < len(frames) else ""
    called = called or (f"line {line}" if line else "")
    return Call(Work("python", named[-1] if named else TOP_LEVEL, 0, called), may_be_ffmpeg)


def _may_call_pyav(path: str, line: int) -> bool:
    """The user's code may be handed a stream, but a library that uses PyAV names it."""
    if not PYAV_METHOD.search(linecache.getline(path, line)):
        return False
    return not INSTALLED.fullmatch(path) or any(map(PYAV.search, linecache.getlines(path)))


def _installed_name(frame: tuple[str, ...]) -> str:
    function, path, _ = frame
    found = INSTALLED.fullmatch(path)
    module = (found[1] or found[2] if found else "").replace("/", ".").removesuffix(".__init__")
    if module.startswith("importlib"):
        return "import"
    return next(filter(NAME.fullmatch, (f"{module}.{function}", module)), TOP_LEVEL)
