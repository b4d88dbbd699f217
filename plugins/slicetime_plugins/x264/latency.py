"""How long x264 holds a picture, and the settings that would meet a budget."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from slicetime import Remedy
from slicetime_plugins.x264.arguments import arguments_for
from slicetime_plugins.x264.figures import Measurer
from slicetime_plugins.x264.model import Model, Scenario
from slicetime_plugins.x264.schedule import Machine
from slicetime_plugins.x264.setup import Setup
from slicetime_plugins.x264.threading_rules import AUTO, Threading
from slicetime_plugins.x264.words import counted, duration

DELAYS = {
    "lookahead": "lookahead",
    "b_frames": "B-frames",
    "lookahead_and_b_frames": "lookahead and B-frames",
    "frame_threads": "frame threads",
}


# An encode needs this much more speed than its stream, to ride out hard scenes.
RESERVE = 1.25
# A source delivers a picture up to this many frame times late.
JITTER = 0.5


@dataclass(frozen=True)
class Delay:
    frames: int
    ms: float


def delays(measurer: Measurer, fps: float) -> dict[str, Delay]:
    """Counted from the calls that fill the encoder, or without those from the settings."""
    caller, setup = measurer.caller, measurer.setup
    buffered = caller.pictures_held("thread_create", "start", "slice_start")
    total = caller.pictures_held("encode_stop")
    if buffered is None or total is None:
        if not setup.threads or setup.count("bframes") is None:
            return {}
        buffered, total = setup.pictures_held - (setup.frame_threads - 1), setup.pictures_held
    if setup.count("bframes") is None:
        frames = {"lookahead_and_b_frames": buffered}
    else:
        b_frames = setup.b_frame_depth
        frames = {"lookahead": max(0, buffered - b_frames), "b_frames": min(buffered, b_frames)}
    frames["frame_threads"] = max(0, total - buffered)
    return {cause: Delay(count, count * 1000 / fps) for cause, count in frames.items()}


def delay_rows(latency: dict[str, Delay]) -> list[list[str]]:
    return [
        [DELAYS[cause], counted(delay.frames, "frame"), f"{delay.ms:,.1f} ms"]
        for cause, delay in latency.items()
    ]


@dataclass(frozen=True)
class _Plan:
    threading: Threading
    depth: int
    b_frames: int

    def cost(self, setup: Setup) -> float:
        """Roughly the percent more bits that it needs. The first frames ahead are worth most."""
        lookahead = 20 / (2 + self.depth) if setup.count("rc_lookahead") else 0
        slices = self.threading.threads * (self.threading.sliced and not setup.sliced)
        return (
            lookahead
            + 8 / (1 + self.b_frames)
            + slices
            + 0.01 * (self.threading.threads != setup.threads)
        )


def latency_remedy(
    measurer: Measurer, model: Model | None, fps: float, now_us: float, budget_us: float
) -> Remedy | None:
    """The plan that costs the fewest bits within the budget, or else the quickest."""
    setup = measurer.setup
    if not setup.threads or setup.count("bframes") is None:
        return None
    plans = dict(_plans(measurer, model, fps))
    fitting = [plan for plan, latency_us in plans.items() if latency_us <= budget_us]
    plan = (
        min(fitting, key=lambda each: each.cost(setup))
        if fitting
        else min(plans, key=plans.__getitem__)
    )
    options, costs = dict[str, object](), []
    if plan.depth < (setup.count("rc_lookahead") or 0):
        options["rc-lookahead"] = plan.depth
        costs.append("a shorter lookahead")
    if setup.b_frame_depth > max(plan.depth, setup.count("bframes") or 0) and plan.b_frames:
        options["b-adapt"] = 1
    if plan.b_frames < (setup.count("bframes") or 0):
        options["bframes"] = plan.b_frames
        costs.append("fewer B-frames")
    if plan.threading.sliced != setup.sliced:
        options["sliced-threads"] = plan.threading.sliced
        costs.append("slices")
    if plan.threading.threads != setup.threads or "sliced-threads" in options:
        options["threads"] = plan.threading.threads
    if setup.count("lookahead_thread") == 1:
        options["sync-lookahead"] = 0
    if not options or plans[plan] >= now_us:
        return None
    least = "" if fitting else ", the least that these CPUs allow"
    return Remedy(
        change=f"Cut the latency from {duration(now_us)} to about {duration(plans[plan])}{least}",
        cost=f"With {' and '.join(costs)}, equal quality takes more bits."
        if costs
        else "It costs some speed, and no quality.",
        arguments=arguments_for(options, setup),
    )


def _plans(measurer: Measurer, model: Model | None, fps: float) -> Iterator[tuple[_Plan, float]]:
    """Each plan that keeps up, with its p95 latency."""
    setup, run, period_us = measurer.setup, measurer.run, 1e6 / fps
    b_frames, held = (
        setup.count("bframes") or 0,
        measurer.caller.pictures_held("thread_create", "start"),
    )
    sync = (b_frames + 1) * (setup.count("lookahead_thread") == 1)
    # With a variable frame rate x264 holds one more, to learn each picture's length.
    variable = 1 if held is None else int(held > setup.depth + sync or held == setup.depth + 1)
    slice_us, decide_us = (
        run.phase(name)["duration_us"].quantile(0.95) or 0 for name in ("slice", "lookahead")
    )
    for threading in _threadings(setup, model, fps):
        work_us = (
            slice_us * (setup.threads or 1 if setup.sliced and not threading.sliced else 1)
            + decide_us
        )
        in_flight_us = max((threading.frame_threads - 1) * period_us + decide_us, work_us)
        for depth, count in itertools.product(range(setup.depth + 1), range(b_frames + 1)):
            if count <= depth:
                # A B-frame waits for the later frame that it refers to.
                frames = depth + variable + bool(count) + JITTER
                yield _Plan(threading, depth, count), frames * period_us + in_flight_us


def _threadings(setup: Setup, model: Model | None, fps: float) -> list[Threading]:
    recorded = Threading(setup.threads or 1, setup.count("lookahead_threads") or 1, setup.sliced)
    if model is None:
        return [recorded]
    cpus = setup.capacity or 1
    fewer = [
        model.threading(cpus, n, sliced=False)
        for n in (1, 2, 3, 4, 6, 8, 12, 16)
        if n < recorded.frame_threads
    ]
    machine = Machine(cpus, model.recorded.machine.rivals)

    def keeps_up(threading: Threading) -> bool:
        scenario = replace(Scenario(threading, machine), sync_lookahead=0)
        return model.outcome(scenario).steady_fps >= RESERVE * fps

    candidates = [recorded, *fewer, model.threading(cpus, AUTO, AUTO, sliced=True)]
    return list(filter(keeps_up, candidates)) or [recorded]
