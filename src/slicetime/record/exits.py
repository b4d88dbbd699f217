"""The exit status of a process that is not our child."""

import os
import struct
from contextlib import suppress

from slicetime import proc

# Linux 6.15 and later tell any holder of a pidfd how its process ended.
PIDFD_GET_INFO, PIDFD_INFO_EXIT, PIDFD_INFO = 0xC040FF0B, 8, struct.Struct("Q52xi")


def exit_status(pid: int, pidfd: int) -> int | None:
    """As a shell gives it. Older kernels tell it only until the process's parent has taken it."""
    import fcntl

    code = proc.exit_code(pid)
    with suppress(OSError):
        mask, known = PIDFD_INFO.unpack(
            fcntl.ioctl(pidfd, PIDFD_GET_INFO, PIDFD_INFO.pack(PIDFD_INFO_EXIT, 0))
        )
        code = known if mask & PIDFD_INFO_EXIT else code
    if code is None:
        return None
    return 128 + os.WTERMSIG(code) if os.WIFSIGNALED(code) else os.WEXITSTATUS(code)


class Exit:
    """Of a process that still runs when this is made."""

    def __init__(self, pid: int) -> None:
        self._pid, self._pidfd = pid, -1
        with suppress(OSError):
            self._pidfd = os.pidfd_open(pid)

    def close(self) -> int | None:
        """Gives the status, if there is one yet."""
        status = exit_status(self._pid, self._pidfd) if self._pidfd >= 0 else None
        with suppress(OSError):
            os.close(self._pidfd)
        return status
