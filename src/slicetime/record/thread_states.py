"""What each thread of a process is doing at this moment. Reading it stops nothing."""

import os
import platform
import re
import struct
from contextlib import suppress
from typing import Literal, cast

from slicetime import proc

# A number is the address of the futex that the thread sleeps on.
State = Literal["running", "read", "write", "poll", "open", "asleep"] | int

CALLS = {
    "x86_64": {
        "futex": [202],
        "read": [0, 16, 17, 19, 42, 43, 45, 47, 288],
        "open": [2, 257],
        "write": [1, 18, 20, 44, 46, 74],
        "poll": [7, 271],
    },
    "aarch64": {
        "futex": [98],
        "read": [29, 63, 65, 67, 202, 203, 207, 212, 242],
        "open": [56],
        "write": [64, 66, 68, 82, 206, 211],
        "poll": [73],
    },
}
KIND_OF = {b"%d" % n: kind for kind, ns in CALLS.get(platform.machine(), {}).items() for n in ns}
# Asleep outside any system call: a page of a mapped file is being read.
KIND_OF[b"-1"] = "read"
POLLOUT = 4
# Until its parent waits for it, a dead process has a call without a stack, and the state Z.
ENDED = re.compile(rb"^-1 0x0 |\) [ZX] [^)]*$")


class ThreadStates:
    """Without permission to trace the process, a thread is only running or asleep."""

    def __init__(self, pid: int) -> None:
        self._pid, self._memory = pid, -1
        with suppress(OSError):
            self._memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        self.permitted = self._memory >= 0
        self.is_refused = not self.permitted and proc.has_memory(pid)
        self.names: dict[int, str] = {}
        self.descriptors: dict[int, int] = {}
        """What each thread that last read, wrote or polled was waiting on."""
        self._files: dict[int, int] = {}

    def refresh(self) -> None:
        """Follow the threads that have begun, ended or changed their names."""
        threads = proc.threads_of(self._pid)
        self.names = {tid: proc.thread_name(self._pid, tid) for tid in threads}
        for tid in self._files.keys() - self.names.keys():
            os.close(self._files.pop(tid))
        for tid in self.names.keys() - self._files.keys():
            with suppress(OSError):
                name = "syscall" if self.permitted else "stat"
                self._files[tid] = os.open(f"/proc/{self._pid}/task/{tid}/{name}", os.O_RDONLY)

    def read(self) -> dict[int, State]:
        states: dict[int, State] = {}
        self.descriptors = {}
        for tid, file in self._files.items():
            try:
                line = os.pread(file, 96, 0)
                if not ENDED.search(line):
                    states[tid] = self._from_call(tid, line) if self.permitted else _from_stat(line)
            except (OSError, ValueError):
                continue
        return states

    def is_running(self, tid: int) -> bool:
        with suppress(KeyError, OSError):
            line = os.pread(self._files[tid], 96, 0)
            return line.startswith(b"r") if self.permitted else _from_stat(line) == "running"
        return False

    def memory(self, address: int, size: int) -> bytes:
        """As much of it as is mapped."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""

    def close(self) -> None:
        for file in self._files.values():
            os.close(file)
        if self.permitted:
            os.close(self._memory)

    def _from_call(self, tid: int, line: bytes) -> State:
        if line.startswith(b"r"):
            return "running"
        number, first_argument, _ = line.split(b" ", 2)
        argument, kind = int(first_argument, 16), KIND_OF.get(number)
        if kind == "futex":
            return argument
        if kind == "poll":
            argument, events = struct.unpack("ih", self.memory(argument, 6).ljust(6, b"\xff"))
            kind = "write" if events & POLLOUT and argument >= 0 else "poll"
        if kind in ("read", "write", "poll") and number != b"-1":
            self.descriptors[tid] = argument
        return cast(State, kind or "asleep")


def _from_stat(line: bytes) -> State:
    return "running" if line.rpartition(b")")[2].startswith(b" R") else "asleep"
