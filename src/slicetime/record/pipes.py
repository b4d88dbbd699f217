"""What a process's descriptors lead to, and who holds the other end."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from slicetime import proc

STDIN, STDOUT, STDERR = range(3)
KINDS = {
    stat.S_IFIFO: "pipe",
    stat.S_IFSOCK: "socket",
    stat.S_IFREG: "file",
    stat.S_IFBLK: "file",
    stat.S_IFCHR: "device",
}


def status_of(pid: int, fd: int) -> os.stat_result | None:
    try:
        return Path(f"/proc/{pid}/fd/{fd}").stat()
    except OSError:
        return None


def kind_of(status: os.stat_result) -> str | None:
    """None for a timer or an event, on which a thread only idles."""
    return KINDS.get(stat.S_IFMT(status.st_mode))


def holders(file: os.stat_result, pids: Iterable[int], *, writing: bool) -> Iterator[int]:
    """Those that have the file open for writing, or else for reading."""
    for pid in pids:
        with suppress(OSError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                # The link's own mode says how the file was opened.
                wanted = stat.S_IWUSR if writing else stat.S_IRUSR
                if (
                    link.exists()
                    and os.path.samestat(link.stat(), file)
                    and link.lstat().st_mode & wanted
                ):
                    yield pid
                    break


def pipeline_around(pid: int) -> set[int]:
    """The other stages of the shell pipeline that it is in. Jobs that only write to the same pipe
    as it does, as a service's do, are none."""
    return (_stages(pid, STDIN, STDOUT) | _stages(pid, STDOUT, STDIN)) - {pid, os.getpid()}


def _stages(pid: int, own_fd: int, other_fd: int) -> set[int]:
    """In one direction."""
    found, unvisited = {pid}, [pid]
    while unvisited:
        if (pipe := status_of(unvisited.pop(), own_fd)) and kind_of(pipe) == "pipe":
            for other in proc.all_processes() - found:
                if (end := status_of(other, other_fd)) and os.path.samestat(pipe, end):
                    found.add(other)
                    unvisited.append(other)
    return found
