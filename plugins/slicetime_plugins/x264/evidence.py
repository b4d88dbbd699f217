"""The figures behind a verdict, as sentences."""

from collections.abc import Iterator

from slicetime_plugins.x264 import verdict
from slicetime_plugins.x264.measures import Measures
from slicetime_plugins.x264.setup import Setup

CEILINGS = {
    "application": "The application's work between calls",
    "lookahead": "The lookahead",
    "serial": "The caller's own work in the encoder",
}
# A ceiling this many times the actual speed is no news.
DISTANT = 10


def summary(bottleneck: verdict.Bottleneck, m: Measures, setup: Setup) -> str:
    """The verdict in one line."""
    share = {stage: f"{part:.0%}" for stage, part in m.shares.items()}
    match bottleneck:
        case "cpu" if verdict.is_saturated(m, setup):
            return f"the process uses {_cpu_use(m, setup)}"
        case "cpu" if verdict.is_starved(m, setup):
            return "threads wait for CPU time that goes elsewhere"
        case "cpu":
            return f"there are threads for every CPU, and they work {share['workers']} of the time"
        case "application" if verdict.keeps_pace(m, setup.number("fps")):
            return f"the input is paced at {m.fps:.1f} fps, and the encoder keeps up"
        case "application":
            return f"x264 waits for its next picture {share['application']} of the time"
        case "lookahead":
            return f"frames wait for the lookahead {share['lookahead']} of the time"
        case "references":
            return f"workers wait for reference frames {m.ref_wait_share:.0%} of their time"
        case "threads" if not m.has_workers:
            return "one thread does all the work"
        case "threads":
            return f"{setup.threads} threads use only {_cpu_use(m, setup)}"
        case "serial":
            return f"the caller's own work in the encoder takes {share['serial']} of the time"
        case "workers":
            return f"the caller waits for the workers {share['workers']} of the time"
    return f"the trace does not show where {share['unknown']} of the time goes"


def evidence(m: Measures, setup: Setup, ceilings_fps: dict[str, float]) -> Iterator[str]:
    yield (
        f"The steady state, from {m.start_us / 1e6:.2f} s to {m.end_us / 1e6:.2f} s, "
        f"has {m.frames:,} frames at {m.fps:.1f} fps."
    )
    if m.process_cpu is not None:
        yield f"The process uses {_cpu_use(m, setup)}."
    if m.other_encoders:
        yield (
            f"It runs {m.other_encoders + 1} encoders. The others' calls may count as "
            "application time here."
        )
    if m.shares["application"] >= verdict.SPARE and m.application_on_cpu is not None:
        running = min(1, m.application_on_cpu / m.shares["application"])
        yield f"Between calls, the calling thread is on a CPU {running:.0%} of the time."
    if m.has_workers and m.in_slices:
        yield _workers(m)
    if m.lookahead_busy is not None:
        yield f"The lookahead thread is busy {m.lookahead_busy:.0%} of the time."
    elif m.in_ref_waits is None and m.shares["lookahead"] >= verdict.SPARE:
        yield "In this trace, the lookahead's share includes rate control."
    for stage, fps in sorted(ceilings_fps.items(), key=lambda ceiling: ceiling[1]):
        if stage == "cpu":
            yield f"With every CPU busy, this work would run at {fps:,.0f} fps."
        elif fps < DISTANT * m.fps:
            yield f"{CEILINGS[stage]} alone caps this encode at {fps:,.0f} fps, however many cores."


def _cpu_use(m: Measures, setup: Setup) -> str:
    if m.process_cpu is None:
        return "part of the CPUs"
    if setup.capacity is None:
        return f"{m.process_cpu:.2f} CPUs"
    whose = "its quota of" if setup.under_quota else "its"
    return f"{m.process_cpu:.2f} of {whose} {cpus(setup.capacity)}"


def cpus(count: float) -> str:
    return f"{count:g} CPU{'' if count == 1 else 's'}"


def _workers(m: Measures) -> str:
    sentence = f"On average {m.in_slices:.1f} workers are in a slice"
    if m.ref_wait_share is None or m.waiting_for_cpu is None:
        return f"{sentence}."
    return (
        f"{sentence}. Of that time, {m.ref_wait_share:.0%} is waiting for references "
        f"and {m.waiting_for_cpu / m.in_slices:.0%} waiting for a CPU."
    )
