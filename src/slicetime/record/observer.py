"""Watching the recorded processes from outside, and adding what is seen to their settings."""

import os
import re
import time
from collections.abc import Mapping, Sequence

from slicetime.record import proc
from slicetime.record.command import command_settings
from slicetime.record.load import Load

OPENED = re.compile(rb"(?m)^# slicetime enc=(\d+) .*? pid=(\d+)(?: cpus=(\d+))?")
CALLED = re.compile(rb" encode_start tid=\d+ enc=(\d+)")
# Often at first, for short encodes, and then seldom.
FIRST_S, LONGEST_S = 0.1, 2


class Observer:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._loads: dict[int, Load] = {}
        self._pid_of: dict[bytes, int] = {}
        self._calling: set[bytes] = set()
        self._since_s = self._due_s = 0.0

    def observe(self, text: bytes) -> bytes:
        """The lines to write after these of the probe's."""
        lines = [self._opened(*found) for found in OPENED.findall(text)]
        self._calling.update(CALLED.findall(text))
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + min(LONGEST_S, max(FIRST_S / 2, (now_s - self._since_s) / 10))
            calling = {enc: self._pid_of[enc] for enc in self._calling & self._pid_of.keys()}
            for pid, load in self._loads.items():
                load.sample(counts=pid in calling.values())
            lines += (
                settings_line(enc.decode(), self._loads[pid].settings())
                for enc, pid in calling.items()
            )
            self._calling.clear()
        return b"".join(lines)

    def _opened(self, encoder: bytes, pid_text: bytes, cpus: bytes) -> bytes:
        pid = int(pid_text)
        # A process that has ended already was most likely in our own cgroup.
        load = self._loads.get(pid) or Load(pid if proc.cpus_of(pid) else os.getpid())
        # Under an emulator, the process sees other CPUs than the kernel does.
        if len(proc.cpus_of(pid)) == int(cpus or 0):
            self._loads[pid], self._pid_of[encoder] = load, pid
            self._since_s = self._due_s = time.monotonic()
        settings = command_settings(proc.command_of(pid) or self._command)
        return settings_line(encoder.decode(), {"cpu_quota": load.quota, **settings})


def settings_line(encoder: str, settings: Mapping[str, object]) -> bytes:
    pairs = " ".join(f"{key}={value}" for key, value in settings.items())
    return f"# slicetime enc={encoder} {pairs}\n".encode() if settings else b""
