"""The settings that would meet a recorded stream's latency budget."""

from dataclasses import replace

from slicetime.advise.proposal import Proposal, x264_proposal
from slicetime.model.live import Live
from slicetime.words import lasting, listed
from slicetime.x264.latency import Tempo, changes_to, latency_us, within_budget
from slicetime.x264.measure.delays import held_pictures
from slicetime.x264.measure.thread_use import Measurer
from slicetime.x264.settings import Setup
from slicetime.x264.simulate.replay import Model, Scenario
from slicetime.x264.simulate.thread_counts import AUTO, Threading

# An encode needs this much more speed than its stream, to ride out hard scenes.
RESERVE = 1.25
# A live encode that holds its pictures for longer than the first is shown how to reach the second.
LONG_DELAY_US, USUAL_BUDGET_US = 300_000, 100_000
# Segments delay a stream by seconds anyway.
LONG_BESIDE_SEGMENTS_US = 1_000_000


def latency_proposal(
    live: Live, measurer: Measurer, model: Model | None, budget_us: float
) -> Proposal | None:
    """The options that cost the fewest bits within the budget, or else the quickest."""
    setup, x264 = measurer.setup, measurer.setup.x264
    held_us = sum(held_pictures(measurer.caller).values()) * 1e6 / live.fps
    is_long = held_us > (LONG_BESIDE_SEGMENTS_US if setup.given.segment_s else LONG_DELAY_US)
    # A stream that fails has worse trouble, unless a budget was asked for.
    if live.paced and is_long and not live.failures:
        budget_us = budget_us or USUAL_BUDGET_US
    if not (live.p95_latency_us and 0 < budget_us < live.p95_latency_us):
        return None
    if not (x264.threads and x264.are_known):
        return None
    tempo, now_us = _tempo_of(measurer, live.fps), live.p50_latency_us or live.p95_latency_us
    threadings = [(each.threads, each.sliced) for each in _keeping_up(setup, model, live.fps)]
    plan = within_budget(budget_us, x264, tempo, threadings)
    options, then_us = changes_to(plan, x264), latency_us(plan, tempo)
    if not options or then_us >= now_us:
        return None
    change = f"Cut the latency to about {lasting(then_us)}"
    if then_us > budget_us:
        change += ", the least that these CPUs allow"
    return x264_proposal(setup, change, _cost_of(options), options)


def _cost_of(options: dict[str, object]) -> str:
    costs = []
    if "rc-lookahead" in options:
        costs.append("a shorter lookahead")
    if "bframes" in options:
        costs.append("fewer B-frames")
    if options.get("sliced-threads"):
        costs.append("slices")
    if not costs:
        return "It costs some speed, and no quality."
    return f"With {listed(costs)}, it compresses less well. The tune zerolatency goes furthest."


def _tempo_of(measurer: Measurer, fps: float) -> Tempo:
    x264, held = measurer.setup.x264, measurer.caller.pictures_buffered
    holds_one_more = held is None or held > x264.depth + x264.usual_sync or held == x264.depth + 1
    frame_us, decide_us = (
        measurer.run.phase(name)["duration_us"].quantile(0.95) or 0
        for name in ("slice", "lookahead")
    )
    return Tempo(
        fps, holds_one_more, decide_us, frame_us, x264.threads if x264.sliced_threads else 1
    )


def _keeping_up(setup: Setup, model: Model | None, fps: float) -> list[Threading]:
    recorded = Threading(
        setup.x264.threads, setup.x264.lookahead_threads, setup.x264.sliced_threads
    )
    if model is None:
        return [recorded]
    cpus = setup.machine.capacity or 1
    fewer = [
        model.threading(cpus, n, sliced=False)
        for n in (1, 2, 3, 4, 6, 8, 12, 16)
        if n < recorded.frame_threads
    ]
    machine = model.recorded.machine

    def keeps_up(threading: Threading) -> bool:
        scenario = replace(Scenario(threading, machine), sync_lookahead=0)
        return model.outcome(scenario).steady_fps >= RESERVE * fps

    candidates = [recorded, *fewer, model.threading(cpus, AUTO, AUTO, sliced=True)]
    return list(filter(keeps_up, candidates)) or [recorded]
