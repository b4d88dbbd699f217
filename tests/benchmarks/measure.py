"""Timing commands."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

SLICETIME = [sys.executable, "-m", "slicetime"]
MISSED = []


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(command, stdin=os.devnull):
    with open(stdin, "rb") as source:  # noqa: PTH123
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def in_turns(commands, rounds, stdin=os.devnull):
    """Each command's median times and its greatest memory. Taking turns evens out the noise."""
    costs = [[cost(command, stdin) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(each.seconds for each in own),
            statistics.median(each.cpu_seconds for each in own),
            max(each.megabytes for each in own),
        )
        for own in zip(*costs, strict=True)
    ]


def make_input(*arguments):
    """In a process of its own, as a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, "-m", "benchmarks.inputs", *map(str, arguments)], check=True)


def report(label, value, unit="", *, at_least=None, at_most=None):
    target = ""
    if at_least is not None:
        target = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if "MISSED" in target:
        MISSED.append(label.strip())
    print(f"  {label:<52}{value:9.2f} {unit:<3} {target}".rstrip(), flush=True)
