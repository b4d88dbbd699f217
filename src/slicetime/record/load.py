"""Who else wants the CPUs of a recorded process."""

import time
from collections import Counter

from slicetime.record import proc

# The kernel counts idle time in hundredths of a second, so a shorter stretch tells too little.
SHORTEST_US = 150_000


class Load:
    """Averages over the stretches in which the process was encoding."""

    def __init__(self, pid: int) -> None:
        self._pid, self.cpus = pid, proc.cpus_of(pid)
        self._quota = proc.cpu_quota(pid)
        self._totals: Counter[str] = Counter()
        self._threads = proc.thread_times(pid)
        self._last = self._counters()

    @property
    def quota(self) -> str:
        return f"{self._quota[0]:.2f}" if self._quota else "none"

    def sample(self, *, counts: bool) -> None:
        threads, now = proc.thread_times(self._pid), self._counters()
        if counts and now and self._last:
            self._totals.update({name: value - self._last[name] for name, value in now.items()})
            for tid in threads.keys() & self._threads.keys():
                self._totals["waiting"] += threads[tid].waiting_us - self._threads[tid].waiting_us
        self._threads, self._last = threads, now

    def settings(self) -> dict[str, str]:
        totals = self._totals
        if totals["wall"] < SHORTEST_US or not totals["machine"]:
            return {}
        idle = len(self.cpus) * totals["idle"] / totals["machine"]
        others = len(self.cpus) - idle - totals["own"] / totals["wall"]
        found = {
            "cpu_used": totals["own"] / totals["wall"],
            "cpu_idle": idle,
            "cpu_others": others,
            "cpu_waiting": totals["waiting"] / totals["wall"],
        }
        if totals["periods"]:
            found["cpu_throttled"] = totals["throttled"] / totals["periods"]
        return {name: f"{max(0, value):.2f}" for name, value in found.items()}

    def _counters(self) -> dict[str, int]:
        if (own_us := proc.process_cpu_us(self._pid)) is None:
            return {}
        idle_us, machine_us = proc.machine_times_us(self.cpus)
        throttled, periods = proc.throttled_periods(self._quota[1]) if self._quota else (0, 0)
        return {
            "wall": time.monotonic_ns() // 1000,
            "own": own_us,
            "idle": idle_us,
            "machine": machine_us,
            "throttled": throttled,
            "periods": periods,
        }
