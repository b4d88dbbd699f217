"""Naming what limits a stretch of a run. Every threshold of the diagnosis is here."""

from typing import Literal

from slicetime_plugins.x264.measures import Measures
from slicetime_plugins.x264.setup import Setup

Bottleneck = Literal[
    "cpu", "application", "lookahead", "references", "threads", "serial", "workers", "unknown"
]

# Hand-overs between threads always leave some idle time, so this much of the CPUs is all of them.
SATURATED = 0.85
# Threads ready to run but not running, on average. Waking up alone accounts for far fewer.
STARVED_THREADS = 0.5
# A share that outweighs all the others together.
MAJORITY = 0.5
# Part of a run is noisier than the whole, so a change of cause needs a wider margin.
CLEAR_MAJORITY = 0.6
# A cause that holds for less of the run than this is a stall or the drain, and not a change.
LASTING = 0.1
# A source's clock and the trace's differ by less than this over a few seconds.
PACE_TOLERANCE = 0.04
# Time asleep between calls that shows the encoder to be ahead of its source.
SPARE = 0.1
# Healthy frame threads wait for references for about a tenth of their slice time.
REFERENCE_WAITS = 0.2
# With CPUs to spare, more threads still pay until the waits reach about a third.
HEAVY_REFERENCE_WAITS = 0.3
# x264 runs 1.5 threads per CPU. Beyond twice that, threads only add delay and memory.
OVERSUBSCRIBED = 3


def judge(m: Measures, setup: Setup) -> Bottleneck:
    if _application_has_the_cpus(m):
        return "application"
    if _lookahead_never_rests(m, setup):
        return "lookahead"
    if is_saturated(m, setup):
        return "cpu"
    if keeps_pace(m, setup.number("fps")):
        return "application"
    # Frames leave a slow lookahead in bursts, in which workers wait for each other's CPUs.
    if is_starved(m, setup) and m.shares["lookahead"] < MAJORITY:
        return "cpu"
    match largest_stage(m):
        case "application" | "unknown" as stage:
            return stage
        case _ if not m.has_workers and m.in_slices <= 1 and setup.threads in (None, 1):
            return "threads"
        case "lookahead" | "serial" as stage:
            return stage
    return _why_workers_are_slow(m, setup)


def largest_stage(m: Measures) -> str:
    return max(m.shares, key=m.shares.__getitem__)


def is_saturated(m: Measures, setup: Setup) -> bool:
    return bool(m.process_cpu and setup.capacity and m.process_cpu >= SATURATED * setup.capacity)


def is_starved(m: Measures, setup: Setup) -> bool:
    """Whether other processes take CPU time that this one's threads are waiting for."""
    waiting, blocked = m.waiting_for_cpu or 0, m.in_ref_waits or 0
    # When workers wait longer for a CPU than for references, that is why the references are late.
    demand = (m.process_cpu or 0) + waiting + (blocked if waiting > blocked else 0)
    return waiting >= STARVED_THREADS and demand >= (setup.capacity or 0)


def keeps_pace(m: Measures, source_fps: float | None) -> bool:
    asleep = m.shares["application"] - (m.application_on_cpu or 0)
    on_time = bool(source_fps and abs(m.fps / source_fps - 1) <= PACE_TOLERANCE)
    return on_time and asleep >= SPARE


def application_cpu(m: Measures) -> float | None:
    """CPUs used outside x264, unless other encoders are in that figure too."""
    if m.process_cpu is None or m.encoder_cpu is None or m.other_encoders:
        return m.application_on_cpu
    return max(m.application_on_cpu or 0, m.process_cpu - m.encoder_cpu)


def _application_has_the_cpus(m: Measures) -> bool:
    outside = application_cpu(m) or 0
    mostly_outside = outside >= MAJORITY * max(1, m.process_cpu or 0)
    return m.shares["application"] >= MAJORITY and mostly_outside


def _lookahead_never_rests(m: Measures, setup: Setup) -> bool:
    """And takes over a CPU's fair part of the work, so that more CPUs would not help."""
    fair_part = m.process_cpu / setup.capacity if m.process_cpu and setup.capacity else 1
    always_busy = (m.lookahead_busy or 0) >= SATURATED and m.shares["lookahead"] >= SPARE
    return always_busy and m.lookahead_cpu >= fair_part


def _why_workers_are_slow(m: Measures, setup: Setup) -> Bottleneck:
    waits, threads, capacity = m.ref_wait_share, setup.threads, setup.capacity
    if threads is None or capacity is None or waits is None:
        return "references" if (waits or 0) >= HEAVY_REFERENCE_WAITS else "workers"
    could_grow = threads < min(capacity, setup.most_threads)
    if waits >= (HEAVY_REFERENCE_WAITS if could_grow else REFERENCE_WAITS):
        return "references"
    # Slices start together, so a thread for each CPU is enough. Frames need some in reserve.
    enough = capacity * (1 if setup.sliced else OVERSUBSCRIBED)
    return "threads" if threads < enough else "cpu"
