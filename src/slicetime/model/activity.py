"""What a command's processes were doing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

# A process that wants this much of a CPU is computing, whatever else it waits for.
BUSY = 0.25
MUCH_OF_LIFE = 0.4
# A sample or two of a short life would stand for all the time between two readings.
LEAST_SAMPLES = 5
STOPPED, BY_TERMINAL = "stopped", "stopped/terminal"
WAITS = {
    "write/stderr": "writing to stderr",
    "write/pipe": "writing to a pipe",
    "write/socket": "writing to a socket",
    "write/file": "writing a file",
    "write/device": "writing to a terminal or a device",
    BY_TERMINAL: "stopped by the terminal",
    STOPPED: "stopped",
    "read/socket": "reading a socket",
    "read/file": "reading a file",
    "open": "opening a file or a named pipe",
    "read/pipe": "reading a pipe",
    "read/device": "reading a terminal or a device",
}
WORK = {"decode": "decoding", "video_filters": "filtering video", "audio": "working on audio"}


class Tick(NamedTuple):
    """One process, between two of the recorder's readings."""

    from_us: int
    to_us: int
    pid: int
    name: str
    cpu_us: int
    samples: int
    doing: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Process:
    """Over some stretch of time."""

    pid: int
    name: str
    cpus: float
    doing: Mapping[str, float]
    """The share of the stretch in which it was `alive`, and in which a thread did each thing."""
    peers: Mapping[str, int]
    """For a wait on a pipe, the `pid` at its other end."""
    waiting_filter: str | None = None
    """The filter in which it waited for much of the time."""
    running_samples: int = 0

    @property
    def demand(self) -> float:
        """The CPUs that it used or queued for. On a busy machine, low use is no sign of a wait."""
        return demand_of([self])


def demand_of(processes: Sequence[Process]) -> float:
    is_well_seen = sum(each.running_samples for each in processes) >= LEAST_SAMPLES
    running = sum(each.doing.get("computing", 0) for each in processes) if is_well_seen else 0
    return max(running, sum(each.cpus for each in processes))


def processes_in(ticks: Sequence[Tick], start_us: int, end_us: int) -> list[Process]:
    """The busiest first."""
    cpu_us, doing = Counter[int](), defaultdict[int, Counter[str]](Counter)
    names, peers = dict[int, str](), defaultdict[int, dict[str, int]](dict)
    filters, running = defaultdict[int, Counter[str]](Counter), Counter[int]()
    for tick in ticks:
        inside_us = min(end_us, tick.to_us) - max(start_us, tick.from_us)
        if inside_us <= 0:
            continue
        names[tick.pid] = tick.name
        cpu_us[tick.pid] += tick.cpu_us * inside_us // (tick.to_us - tick.from_us)
        doing[tick.pid]["alive"] += inside_us if tick.samples else 0
        running[tick.pid] += tick.doing.get("computing", 0)
        for label, count in tick.doing.items():
            what, peer = "/".join(label.split("/")[:2]), label.split("/")[2:]
            doing[tick.pid][what] += count * inside_us // max(count, tick.samples, 1)
            if what == "in/filter":
                filters[tick.pid][unquote(label.rpartition("/")[2])] += count
            elif peer and peer[0].isdecimal():
                peers[tick.pid][what] = int(peer[0])
    length_us = max(1, end_us - start_us)
    return [
        Process(
            pid=pid,
            name=names[pid],
            cpus=used_us / length_us,
            doing={what: min(1, us / length_us) for what, us in doing[pid].items()},
            peers=peers[pid],
            waiting_filter=filters[pid].most_common(1)[0][0]
            if doing[pid]["in/filter"] > MUCH_OF_LIFE * doing[pid]["alive"]
            else None,
            running_samples=running[pid],
        )
        for pid, used_us in cpu_us.most_common()
    ]


def activity_of(process: Process, others: Iterable[Process]) -> str:
    """Such as `computing` or `reading a pipe from curl`."""
    if is_computing(process):
        part = max(WORK, key=lambda each: process.doing.get(each, 0))
        return WORK[part] if process.doing.get(part, 0) > 0.5 else "computing"
    if (wait := main_wait(process)) is None:
        return "asleep"
    if process.waiting_filter:
        return f"{WAITS[wait]} in its {process.waiting_filter} filter"
    peer = next((each.name for each in others if each.pid == process.peers.get(wait)), None)
    if not peer:
        return WAITS[wait]
    peer = f"another {peer}" if peer == process.name else peer
    return (
        WAITS[wait] + {"read/pipe": " from ", "write/pipe": " to "}.get(wait, ", a pipe to ") + peer
    )


def is_computing(process: Process) -> bool:
    return process.demand >= BUSY * (2 if main_wait(process) else 1)


def main_wait(process: Process) -> str | None:
    """Threads idle in a read, but never in a write, so the order of `WAITS` decides."""
    least = MUCH_OF_LIFE * process.doing["alive"]
    return next((what for what in WAITS if process.doing.get(what, 0) > least), None)
