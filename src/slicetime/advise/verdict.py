"""Naming what limits an encode: from its simulation if there is one, or else from the caller."""

from slicetime.x264.measure.application_time import is_blocked
from slicetime.x264.measure.thread_use import Figures
from slicetime.x264.settings import CROWD, SPARE, Setup
from slicetime.x264.simulate.bottleneck import Verdict, simulated_verdict
from slicetime.x264.simulate.replay import PLAUSIBLE, Model

# Without a simulation: the share of the workers' time beyond which references are to blame.
REFERENCE_WAITS = 0.3


def judge(figures: Figures, setup: Setup, model: Model | None) -> Verdict:
    if model is None or not model.is_within(PLAUSIBLE):
        return Verdict(_from_shares(figures, setup))
    return simulated_verdict(model, model.recorded)


def _from_shares(figures: Figures, setup: Setup) -> str:
    stage, capacity, used = figures.largest_stage, setup.machine.capacity, figures.process_cpu or 0
    if is_blocked(setup, figures.application_share):
        return "application"
    if setup.machine.is_starved:
        return "cpu"
    if stage == "application" and (figures.application_cpu or 0) >= max(1, used) / 2:
        return stage
    idle = setup.machine.cpu_idle
    is_short = (
        (setup.machine.cpu_waiting) >= CROWD
        and idle is not None
        and idle < 2 * SPARE * (idle + used)
    )
    never_rests = stage == "lookahead" and not setup.machine.is_crowded
    if (is_short or (capacity and used >= (1 - SPARE) * capacity)) and not never_rests:
        return "cpu"
    if stage in ("application", "unknown"):
        return stage
    if not figures.has_workers and figures.in_slices <= 1 and setup.x264.threads <= 1:
        return "threads"
    if stage == "workers" and (figures.ref_wait_share or 0) >= REFERENCE_WAITS:
        return "references"
    most = min(
        capacity or 0, setup.x264.rows // 4 if setup.x264.sliced_threads else setup.x264.rows // 2
    )
    return "threads" if stage == "workers" and (setup.x264.threads or most) < most else stage
