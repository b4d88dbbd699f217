"""The figures behind a verdict, as sentences."""

from collections.abc import Iterator

from slicetime.words import counted
from slicetime.x264.measure.application_time import Split
from slicetime.x264.measure.thread_use import ASLEEP, Figures
from slicetime.x264.settings import COMMAND, HYPERVISOR, OTHERS, SIBLING_GAIN, Setup
from slicetime.x264.simulate.machine import MIXED_CORES
from slicetime.x264.simulate.replay import Model

CEILINGS = {
    "application": "The application's work between calls",
    "lookahead": "The lookahead thread's work",
    "serial": "The caller's own work in the encoder",
}
# A ceiling this many times the actual speed is no news.
DISTANT = 10


def summary(
    bottleneck: str, m: Figures, setup: Setup, model: Model | None, split: Split | None
) -> str:
    """The verdict in one line."""
    share = {stage: f"{part:.0%}" for stage, part in m.shares.items()}
    match bottleneck:
        case "cpu" if model.recorded.machine.rivals if model else setup.machine.is_crowded:
            return f"{setup.machine.rival} take the CPUs; this one gets {_cpu_use(m, setup)}"
        case "cpu":
            return f"the process uses {_cpu_use(m, setup)}"
        case "application":
            detail = split.words if split else ""
            return f"x264 waits for its next picture {share['application']} of the time{detail}"
        case "lookahead":
            return f"frames wait for the lookahead {share['lookahead']} of the time"
        case "references" if m.ref_wait_share is not None:
            return f"workers wait for reference frames {m.ref_wait_share:.0%} of their time"
        case "threads" if not m.has_workers:
            return "one thread does all the work"
        case "threads":
            return f"{setup.x264.threads} threads use only {_cpu_use(m, setup)}"
        case "serial":
            return f"the caller's own work in the encoder takes {share['serial']} of the time"
        case "workers" if setup.x264.sliced_threads and model:
            return f"x264 allows no more than {setup.x264.threads} slices at this height"
        case "workers":
            return f"the caller waits for the workers {share['workers']} of the time"
    return f"the trace does not show where {share['unknown']} of the time goes"


def evidence(m: Figures, setup: Setup, ceilings_fps: dict[str, float]) -> Iterator[str]:
    if m.frames:
        yield (
            f"The steady state, from {m.start_us / 1e6:.2f} s to {m.end_us / 1e6:.2f} s, "
            f"has {m.frames:,} frames at {m.fps:.1f} fps."
        )
    if m.process_cpu is not None:
        yield f"{'In that time the' if m.frames else 'The'} process uses {_cpu_use(m, setup)}."
    yield from _machine(setup)
    if m.other_encoders:
        yield (
            f"It runs {m.other_encoders + 1} encoders. The others' calls may count as "
            "application time here."
        )
    if m.application_share >= ASLEEP and m.application_on_cpu is not None:
        running = min(1, m.application_on_cpu / m.application_share)
        yield f"Between calls, the calling thread is on a CPU {running:.0%} of the time."
    if m.has_workers and m.in_slices:
        yield _workers(m)
    if m.lookahead_busy is not None:
        yield f"The lookahead thread is busy {m.lookahead_busy:.0%} of the time."
    elif m.in_ref_waits is None and m.shares.get("lookahead", 0) >= ASLEEP:
        yield "In this trace, the lookahead's share includes rate control."
    for stage, fps in sorted(ceilings_fps.items(), key=lambda ceiling: ceiling[1]):
        if stage == "cpu":
            yield f"With every CPU busy, this work would run at {fps:,.0f} fps."
        elif fps < DISTANT * m.fps:
            yield f"{CEILINGS[stage]} can do {fps:,.0f} fps at most, as it runs on one thread."


def _cpu_use(m: Figures, setup: Setup) -> str:
    if m.process_cpu is None:
        return "part of the CPUs"
    if setup.machine.capacity is None:
        return f"{m.process_cpu:.2f} CPUs"
    whose = "its quota of" if setup.machine.under_quota else "its"
    return f"{m.process_cpu:.2f} of {whose} {counted(setup.machine.capacity, 'CPU')}"


def _machine(setup: Setup) -> Iterator[str]:
    load = setup.machine
    if load.shares_cores:
        yield (
            f"Its {load.cpus} CPUs are {counted(load.cores, 'core')}. An idle CPU beside a busy "
            f"one would add only about {SIBLING_GAIN:.0%} to that core."
        )
    if load.mixed_cores:
        yield MIXED_CORES
    if load.cpu_idle is not None:
        users = {
            "this process": load.cpu_used,
            COMMAND: load.cpu_command or None,
            OTHERS: load.cpu_others,
            HYPERVISOR: load.cpu_stolen or None,
        }
        uses = ", ".join(f"{who} {cpus:.2f}" for who, cpus in users.items() if cpus is not None)
        yield f"CPUs in use over the whole encode: {uses}; {load.cpu_idle:.2f} are idle."
    if (waiting := setup.machine.cpu_waiting) >= 0.1:
        yield f"On average {waiting:.1f} of its threads wait for a CPU."
    if (throttled := setup.machine.cpu_throttled) >= 0.01:
        yield f"Its cgroup is throttled in {throttled:.0%} of the quota's periods."


def _workers(m: Figures) -> str:
    sentence = f"On average {m.in_slices:.1f} workers are in a slice"
    if m.ref_wait_share is None or m.waiting_for_cpu is None:
        return f"{sentence}."
    return (
        f"{sentence}. Of that time, {m.ref_wait_share:.0%} is waiting for references "
        f"and {min(1, m.waiting_for_cpu / m.in_slices):.0%} waiting for a CPU."
    )
