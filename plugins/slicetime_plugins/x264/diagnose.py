"""A run's whole diagnosis."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from slicetime import Diagnosis, Run
from slicetime_plugins.x264 import evidence, timing, verdict
from slicetime_plugins.x264.advice import advice
from slicetime_plugins.x264.measures import MIN_FRAMES, Measures, Meter

# A run is searched for changes of cause in this many parts, each long enough to be judged.
MAX_PARTS, FRAMES_PER_PART = 12, 2 * MIN_FRAMES


@dataclass(frozen=True)
class Stretch:
    start_us: int
    end_us: int
    bottleneck: verdict.Bottleneck


def diagnose(run: Run, others: Sequence[Run] = (), live_fps: float | None = None) -> Diagnosis:
    meter = Meter(run, others)
    if not (steady_us := meter.steady_state()):
        return Diagnosis(
            bottleneck="unknown",
            summary="the trace is too short to judge",
            shares={"unknown": 1.0},
            evidence=[f"A steady state needs over {MIN_FRAMES} frames; it has {run.frame_count}."],
            advice=["Trace a longer encode, of at least a few hundred frames."],
        )
    steady, setup, ceilings = meter.measure(*steady_us), meter.setup, meter.ceilings_fps()
    bottleneck, changes = verdict.judge(steady, setup), _changes(meter, steady)
    facts = list(evidence.evidence(steady, setup, ceilings))
    if changes:
        parts = (f"{each.bottleneck} from {each.start_us / 1e6:.2f} s" for each in changes)
        facts.insert(1, f"The cause changes during the run: {', '.join(parts)}.")
    latency = timing.delays(meter, live_fps or steady.fps)
    live = timing.live(meter, steady, ceilings, live_fps) if live_fps else None
    speed = f"{live_fps:g} fps" if live_fps else "this speed"
    return Diagnosis(
        bottleneck=bottleneck,
        summary=evidence.summary(bottleneck, steady, setup),
        shares=steady.shares,
        evidence=facts,
        advice=list(advice(bottleneck, steady, setup)),
        tables={
            f"latency at {speed}": timing.delay_rows(latency),
            f"live at {speed}": timing.live_rows(live) if live else [],
        },
        details={
            "ceilings_fps": ceilings,
            "changes": list(map(asdict, changes)),
            "latency": {cause: asdict(delay) for cause, delay in latency.items()},
            "live": live and asdict(live),
        },
    )


def _changes(meter: Meter, steady: Measures) -> list[Stretch]:
    """Only a change of the stage that takes most of the time counts, or noise would too."""
    count = min(MAX_PARTS, steady.frames // FRAMES_PER_PART)
    inside = meter.outputs_us[: steady.frames + 1]
    edges = np.unique(inside[np.linspace(0, len(inside) - 1, count + 1).astype(int)]).tolist()
    parts = [meter.measure(start, end) for start, end in itertools.pairwise(edges)]
    clear = [part for part in parts if max(part.shares.values()) >= verdict.CLEAR_MAJORITY]
    stretches: list[Stretch] = []
    for _, group in itertools.groupby(clear, verdict.largest_stage):
        alike = list(group)
        start_us, end_us = alike[0].start_us, alike[-1].end_us
        if end_us - start_us < verdict.LASTING * (steady.end_us - steady.start_us):
            continue
        bottleneck = verdict.judge(meter.measure(start_us, end_us), meter.setup)
        if stretches and stretches[-1].bottleneck == bottleneck:
            start_us = stretches.pop().start_us
        stretches.append(Stretch(start_us, end_us, bottleneck))
    return stretches if len(stretches) > 1 else []
