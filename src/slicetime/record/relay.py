"""Seeing a command through to its exit, whatever becomes of the tracing."""

import os
import subprocess
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import PurePath

from slicetime.record import launch
from slicetime.record.lines import CUT, now_us
from slicetime.record.observer import Observer
from slicetime.record.signals import Signals
from slicetime.record.sink import Sink
from slicetime.record.terminal import Terminal

# How often the pipe is emptied while the probe writes much to it.
DRAIN_S = 0.1


class Faults:
    """A fault of ours may cost the trace, but never the command or its exit status."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self.occurred = warn, False

    @contextmanager
    def contained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.occurred:
                place = traceback.extract_tb(error.__traceback__)[-1]
                self._warn(
                    f"tracing stopped by a fault in slicetime ({type(error).__name__} at "
                    f"{PurePath(place.filename).name}:{place.lineno}: {error}); please report it. "
                    "The command is unharmed, but the trace is not whole"
                )
            self.occurred = True


class Relay:
    def __init__(
        self, process: subprocess.Popen[bytes], probe: launch.Probe, signals: Signals
    ) -> None:
        self._process, self._probe, self._signals = process, probe, signals
        self._terminal = Terminal(process.pid)

    @property
    def status(self) -> int:
        """As a shell gives it: 128 plus the signal that ended the command, if one did."""
        code = self._process.wait()
        return code if code >= 0 else 128 - code

    def run(self, observe: Callable[[], Observer], sink: Sink, faults: Faults) -> Observer | None:
        """It returns once the command has ended. None means that the tracing failed."""
        with closing(self._terminal):
            with faults.contained():
                for text in self._texts(observer := observe()):
                    sink.write(text)
                    self._terminal.follow()
                    self._signals.pass_on(self._process)
                return observer
            with faults.contained():
                sink.write(CUT)
            self._wait_untraced(faults)
        return None

    def _texts(self, observer: Observer) -> Iterator[bytes]:
        """It polls, since waiting on the pipe would cost the encoder a wake-up for every event."""
        probe, ended, ended_us = self._probe, threading.Event(), list[int]()

        def wait() -> None:
            # It is left a zombie, whose CPU time can still be read.
            with suppress(ChildProcessError):
                os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
            ended_us.append(now_us())
            ended.set()

        def observed(text: bytes, *, last: bool = False) -> bytes:
            if label := self._signals.suspension():
                observer.note_suspension(label)
            return observer.observe(text, last=last, whole=not probe.gave_up)

        threading.Thread(target=wait, daemon=True).start()
        while not ended.is_set():
            yield observed(text := probe.read())
            ended.wait(pause_after(text, observer))
        yield observed(probe.read(), last=True)
        ending = {
            "ended_us": ended_us[0],
            "status": self.status,
            "interrupted": int(self._signals.received),
        }
        yield observer.close(whole=not probe.gave_up, ending=ending)

    def _wait_untraced(self, faults: Faults) -> None:
        """Each duty is done even if the others fail."""
        duties = self._probe.discard, self._terminal.follow, self._pass_on_signals
        while self._process.poll() is None:
            for duty in duties:
                with faults.contained():
                    duty()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(DRAIN_S)

    def _pass_on_signals(self) -> None:
        self._signals.pass_on(self._process)


def pause_after(text: bytes, observer: Observer) -> float:
    """The more the probe wrote, the sooner its pipe is emptied again."""
    if len(text) >= launch.PIPE_BYTES // 8:
        return 0
    is_filling = len(text) > launch.PIPE_BYTES // 32
    return min(DRAIN_S, observer.pause_s) if is_filling else observer.pause_s
