"""What each thread of a process is doing at this moment. Reading it stops nothing."""

import os
import platform
from contextlib import suppress
from typing import Literal

from slicetime.record import proc

# A number is the address of the futex that the thread sleeps on.
State = Literal["running", "read", "write", "poll", "asleep"] | int

CALLS = {
    "x86_64": {
        "futex": [202],
        "read": [0, 17, 19, 45, 47],
        "write": [1, 18, 20, 44, 46, 74],
        "poll": [7, 271],
    },
    "aarch64": {
        "futex": [98],
        "read": [63, 65, 67, 207, 212],
        "write": [64, 66, 68, 82, 206, 211],
        "poll": [73],
    },
}
KIND_OF = {b"%d" % n: kind for kind, ns in CALLS.get(platform.machine(), {}).items() for n in ns}
# Asleep outside any system call: a page of a mapped file is being read.
KIND_OF[b"-1"] = "read"
POLLOUT = 4


class ThreadStates:
    """Without permission to trace the process, a thread is only running or asleep."""

    def __init__(self, pid: int) -> None:
        self._pid, self._memory = pid, -1
        with suppress(OSError):
            self._memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        self.permitted = self._memory >= 0
        self.names: dict[int, str] = {}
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
        states, parse = {}, self._from_call if self.permitted else _from_stat
        for tid, file in self._files.items():
            try:
                states[tid] = parse(os.pread(file, 96, 0))
            except (OSError, ValueError):
                continue
        return states

    def memory(self, address: int, size: int) -> bytes:
        """As much of it as is mapped."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""

    def close(self) -> None:
        for file in (*self._files.values(), *[self._memory] * self.permitted):
            os.close(file)

    def _from_call(self, line: bytes) -> State:
        if line.startswith(b"r"):
            return "running"
        number, first_argument, _ = line.split(b" ", 2)
        match KIND_OF.get(number):
            case "futex":
                return int(first_argument, 16)
            case "poll":
                events = self.memory(int(first_argument, 16) + 4, 1)
                return "write" if events and events[0] & POLLOUT else "poll"
            case "read":
                return "read"
            case "write":
                return "write"
        return "asleep"


def _from_stat(line: bytes) -> State:
    return "running" if line.rpartition(b")")[2].startswith(b" R") else "asleep"
