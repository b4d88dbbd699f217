"""What to change in a live encode."""

from collections.abc import Iterator

from slicetime import Live, Remedy
from slicetime_plugins.x264.explain.latency_remedy import latency_remedy
from slicetime_plugins.x264.measure.delays import held_pictures
from slicetime_plugins.x264.measure.thread_use import Measurer
from slicetime_plugins.x264.simulate.replay import Model

# A live encode that holds its pictures for longer than the first is shown how to reach the second.
LONG_DELAY_US, USUAL_BUDGET_US = 1_000_000, 250_000


def live_remedies(
    live: Live, first: Measurer, model: Model | None, budget_us: float
) -> list[Remedy]:
    if live.paced and sum(held_pictures(first.caller).values()) * 1e6 / live.fps > LONG_DELAY_US:
        budget_us = budget_us or USUAL_BUDGET_US
    if not (live.p95_latency_us and 0 < budget_us < live.p95_latency_us):
        return []
    now_us = live.p50_latency_us or live.p95_latency_us
    return list(filter(None, [latency_remedy(first, model, live.fps, now_us, budget_us)]))


def live_advice(live: Live) -> Iterator[str]:
    if live.causes & {"application", "stopped"}:
        yield (
            "At those times the source, the output or the whole process paused, and x264 had "
            "nothing to do. Look at the network, the disk, and whatever may stop the process."
        )
    if live.causes & {"lookahead", "serial", "workers"}:
        yield (
            "At those times x264 was too slow. Leave it more headroom: a faster preset, or CPUs "
            "that nothing else uses."
        )
    if live.dropped_frames:
        yield "The pictures were lost before x264 got them: look at the source and leaky queues."
