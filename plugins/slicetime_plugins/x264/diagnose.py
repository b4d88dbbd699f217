"""A run's whole diagnosis."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from slicetime import Diagnosis, Remedy, Run
from slicetime_plugins.x264 import evidence, timing
from slicetime_plugins.x264.advice import advice
from slicetime_plugins.x264.application import Split, application_remedies, split_of
from slicetime_plugins.x264.critical_path import path_shares
from slicetime_plugins.x264.figures import MIN_FRAMES, Figures, Measurer
from slicetime_plugins.x264.job import job_of, others_top_fps
from slicetime_plugins.x264.model import PLAUSIBLE, Model, has_model, keeps_pace
from slicetime_plugins.x264.pipeline import X264
from slicetime_plugins.x264.remedies import gain_without_application, ranked, remedies
from slicetime_plugins.x264.verdict import judge

# A run is searched for changes of cause in this many parts, each long enough to be judged.
MAX_PARTS, FRAMES_PER_PART = 12, 2 * MIN_FRAMES
# A part is noisier than the whole, so it counts only if one stage has this much of its time.
CLEAR_MAJORITY = 0.6
# A cause that holds for less of the run than this is a stall or the drain, and not a change.
LASTING = 0.1
LARGE_SHARE = 0.25


@dataclass(frozen=True)
class Stretch:
    start_us: int
    end_us: int
    bottleneck: str


def diagnose(run: Run, others: Sequence[Run], live_fps: float | None, *, brief: bool) -> Diagnosis:
    measurer = Measurer(run, others)
    if not (steady_us := measurer.steady_state()):
        return Diagnosis(
            bottleneck="unknown",
            summary="the trace is too short to judge",
            shares={"unknown": 1.0},
            evidence=[f"A steady state needs over {MIN_FRAMES} frames; it has {run.frame_count}."],
            advice=["Trace a longer encode, of at least a few hundred frames."],
        )
    steady, setup = measurer.measure(*steady_us), measurer.setup
    model = Model(measurer, steady) if has_model(measurer) else None
    verdict, job = judge(steady, setup, model), job_of(measurer)
    bottleneck = verdict.bottleneck
    paced = model.is_paced if model else keeps_pace(steady, setup.number("fps"))
    split = split_of(
        setup, lambda t_us: measurer.caller.elapsed_us(0, t_us - run.start_us)["application"]
    )
    summary = evidence.summary(bottleneck, steady, setup, model, split, paced=paced)
    if verdict.tied_with:
        summary += f"; a near tie with {verdict.tied_with}"
    is_held = (
        job is not None and job.limited_by not in (None, run.number) and bottleneck == "application"
    )
    if job and is_held:
        summary = f"it waits for run {job.limited_by}, which holds the job back"
    if brief:
        return Diagnosis(bottleneck=bottleneck, summary=summary)

    ceilings, changes, path = measurer.ceilings_fps(), _changes(measurer, steady), path_shares(run)
    facts = list(evidence.evidence(steady, setup, ceilings))
    if changes:
        parts = (f"{each.bottleneck} from {each.start_us / 1e6:.2f} s" for each in changes)
        facts.insert(1, f"The cause changes during the run: {', '.join(parts)}.")
    trusted = model if model and model.is_within(PLAUSIBLE) else None
    # On a full machine the application can take much of it, and still not be the bottleneck.
    waits_much = bottleneck == "cpu" and steady.shares["application"] >= LARGE_SHARE
    notable = split if (bottleneck == "application" or waits_much) and not is_held else None
    found = [] if paced or is_held else _remedies(measurer, trusted, bottleneck, notable)
    latency = timing.delays(measurer, live_fps or steady.fps)
    live = timing.live(measurer, steady, ceilings, live_fps) if live_fps else None
    speed = f"{live_fps:g} fps" if live_fps else "this speed"
    return Diagnosis(
        bottleneck=bottleneck,
        summary=summary,
        shares=steady.shares,
        evidence=facts + ([evidence.self_check(model)] if model else []),
        remedies=found,
        advice=[f"Speed up run {job.limited_by}. Nothing here needs to change."]
        if job and is_held
        else list(advice(bottleneck, steady, setup, trusted, split, paced=paced)),
        limits_job=job is not None and job.limited_by == run.number,
        tables={
            "the application's time": notable.rows if notable else [],
            "critical path": [
                [phase, f"{share:.1%}", X264.looks[phase].meaning]
                for phase, share in path.items()
                if share >= 0.005
            ],
            f"latency at {speed}": timing.delay_rows(latency),
            f"live at {speed}": timing.live_rows(live) if live else [],
        },
        details={
            "application": split and split.shares,
            "tied_with": verdict.tied_with,
            "critical_path": path,
            "ceilings_fps": ceilings,
            "changes": list(map(asdict, changes)),
            "latency": {cause: asdict(delay) for cause, delay in latency.items()},
            "live": live and asdict(live),
        },
    )


def _remedies(
    measurer: Measurer, model: Model | None, bottleneck: str, split: Split | None
) -> list[Remedy]:
    found = remedies(model, bottleneck, others_top_fps(measurer)) if model else []
    if split:
        found += application_remedies(
            split, measurer.setup, gain_without_application(model) if model else None
        )
    return ranked(found)


def _changes(measurer: Measurer, steady: Figures) -> list[Stretch]:
    """Only a change of the stage that takes most of the time counts, or noise would too."""
    count = min(MAX_PARTS, steady.frames // FRAMES_PER_PART)
    inside = measurer.outputs_us[: steady.frames + 1]
    edges = np.unique(inside[np.linspace(0, len(inside) - 1, count + 1).astype(int)]).tolist()
    parts = [measurer.measure(start, end) for start, end in itertools.pairwise(edges)]
    clear = [part for part in parts if max(part.shares.values()) >= CLEAR_MAJORITY]
    if len({part.largest_stage for part in clear}) < 2:
        return []
    stretches: list[Stretch] = []
    for _, group in itertools.groupby(clear, lambda part: part.largest_stage):
        alike = list(group)
        start_us, end_us = alike[0].start_us, alike[-1].end_us
        if end_us - start_us < LASTING * (steady.end_us - steady.start_us):
            continue
        figures, model = measurer.measure(start_us, end_us), None
        if has_model(measurer):
            model = Model(measurer, figures, range(*np.searchsorted(inside, [start_us, end_us])))
        bottleneck = judge(figures, measurer.setup, model).bottleneck
        if stretches and stretches[-1].bottleneck == bottleneck:
            start_us = stretches.pop().start_us
        stretches.append(Stretch(start_us, end_us, bottleneck))
    return stretches if len(stretches) > 1 else []
