"""Sharing the terminal with a command that makes a process group of its own, as `timeout` does.

A shell would have made it a group already, and put that in the foreground. Under the recorder it
leaves the foreground instead, and is stopped when it touches the terminal.
"""

import os
import signal
from contextlib import suppress


class Terminal:
    def __init__(self, pid: int) -> None:
        self._pid, self._fd, self._lent = pid, -1, False
        with suppress(OSError):
            self._fd = os.open("/dev/tty", os.O_RDWR)

    def follow(self) -> None:
        with suppress(OSError):
            if os.getpgid(self._pid) != self._pid or os.getsid(self._pid) != os.getsid(0):
                return
            if self._lent and os.waitid(os.P_PID, self._pid, os.WSTOPPED | os.WNOHANG):
                # Ctrl-Z stopped the command, and the shell is waiting for us to stop too.
                self._take_back()
                os.kill(os.getpid(), signal.SIGTSTP)
                os.killpg(self._pid, signal.SIGCONT)
            if os.tcgetpgrp(self._fd) == os.getpgrp() == os.getpid():
                os.tcsetpgrp(self._fd, self._pid)
                self._lent = True
                os.killpg(self._pid, signal.SIGCONT)

    def close(self) -> None:
        with suppress(OSError):
            if self._lent:
                self._take_back()
        with suppress(OSError):
            os.close(self._fd)

    def _take_back(self) -> None:
        self._lent = False
        # From the background, the request would otherwise stop us.
        previous = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        try:
            os.tcsetpgrp(self._fd, os.getpgrp())
        finally:
            signal.signal(signal.SIGTTOU, previous)
