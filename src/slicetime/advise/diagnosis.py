"""The diagnosis of a run that the probe recorded."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from slicetime.advise import evidence
from slicetime.advise.case import Case, settled
from slicetime.advise.changes_of_cause import Period, changes_of
from slicetime.advise.culprits import Suspects
from slicetime.advise.ladder import is_mostly_in_calls, limiting_rung, others_top_fps
from slicetime.advise.latency_proposal import latency_proposal
from slicetime.advise.live import IN_X264, waits_for_source
from slicetime.advise.notes import FLUSH, notes_on
from slicetime.advise.speed_proposals import remedies_of_causes, speed_proposals
from slicetime.advise.verdict import judge
from slicetime.model.command import Cause
from slicetime.model.diagnosis import Diagnosis, Remedy
from slicetime.model.failures import CRASHED, has_crashed
from slicetime.model.live import Live
from slicetime.tracking.run import Run
from slicetime.words import counted
from slicetime.x264.measure.application_time import split_of
from slicetime.x264.measure.caller import Caller
from slicetime.x264.measure.critical_path import path_shares
from slicetime.x264.measure.delays import held_pictures, unflushed
from slicetime.x264.measure.thread_use import MIN_FRAMES
from slicetime.x264.measure.whole_run import MAX_RUNGS, Survey, survey_of
from slicetime.x264.pipeline import X264
from slicetime.x264.settings import SPARE, Setup
from slicetime.x264.simulate.bottleneck import Verdict
from slicetime.x264.simulate.replay import PLAUSIBLE, Model, model_of

DELAYS = {
    "lookahead": "lookahead",
    "b_frames": "B-frames",
    "lookahead_and_b_frames": "lookahead and B-frames",
    "frame_threads": "frame threads",
}


def diagnose(
    run: Run,
    others: Sequence[Run],
    options: Mapping[str, Any],
    live: Live | None,
    causes: Sequence[Cause],
) -> Diagnosis:
    if not (survey := survey_of(run, others, simulated=not options.get("watching"))):
        return _too_short(run)
    model = model_of(survey)
    verdict = judge(survey.steady, survey.setup, model)
    slowest_rung = limiting_rung(run, survey.first.siblings)
    case = settled(_case(survey, model, verdict, slowest_rung, live, causes))
    details: dict[str, object] = {"application": case.split and case.split.shares}
    if options.get("brief"):
        return Diagnosis(bottleneck=case.bottleneck, summary=case.summary, details=details)

    budget_us = (options.get("max_latency") or 0) * 1e6
    sooner = latency_proposal(live, survey.first, model, budget_us) if live else None
    changes, path = changes_of(survey), path_shares(run)
    held, fps = held_pictures(survey.first.caller), live.fps if live else survey.steady.fps
    tables = _tables(case, held, fps, path)
    return Diagnosis(
        bottleneck=case.bottleneck,
        summary=case.summary,
        shares=survey.steady.shares,
        evidence=_evidence(survey, model, changes),
        remedies=_remedies(survey, case, sooner),
        advice=[*_on_flushing(survey), *notes_on(case, is_late=sooner is not None)],
        top_fps=_top_fps(survey, live),
        limits_job=slowest_rung == run.number,
        tables=tables,
        only_in_details={*case.minor_sections, *tables},
        details={
            **details,
            "tied_with": verdict.tied_with,
            "critical_path": path,
            "ceilings_fps": survey.ceilings_fps,
            "changes": list(map(asdict, changes)),
            "latency": {cause: {"frames": n, "ms": n * 1000 / fps} for cause, n in held.items()},
        },
    )


def _case(
    survey: Survey,
    model: Model | None,
    verdict: Verdict,
    slowest_rung: int | None,
    live: Live | None,
    causes: Sequence[Cause],
) -> Case:
    steady, setup, bottleneck, held_by = survey.steady, survey.setup, verdict.bottleneck, None
    if bottleneck == "application":
        is_full = (steady.process_cpu or 0) >= (1 - SPARE) * (setup.machine.capacity or math.inf)
        if slowest_rung not in (None, survey.run.number):
            held_by = slowest_rung
        elif steady.other_encoders and is_full and not (live and live.paced):
            # Its application's time is largely the other encoders' calls.
            bottleneck = "cpu"
    split = split_of(setup, survey.application_us)
    summary = evidence.summary(bottleneck, steady, setup, model, split)
    if verdict.tied_with:
        summary += f"; a near tie with {verdict.tied_with}"
    waits_its_turn = bottleneck == "application" and _is_in_tall_ladder(survey)
    return Case(
        setup=setup,
        figures=steady,
        bottleneck=bottleneck,
        summary=summary,
        split=split,
        live=live,
        causes=causes,
        suspects=Suspects.of(survey.run),
        largest_size=max(
            (Setup.of(run.settings).x264.size for run in (survey.run, *survey.first.siblings)),
            key=math.prod,
        ),
        model=model if model and model.is_within(PLAUSIBLE) else None,
        held_by=held_by,
        waits_its_turn=waits_its_turn,
    )


def _is_in_tall_ladder(survey: Survey) -> bool:
    """With so many rungs, each waits for all the others and none holds the job back."""
    rungs = [survey.run, *survey.first.siblings]
    is_one_job = survey.setup.recording.program == "ffmpeg"
    return len(rungs) > MAX_RUNGS and is_one_job and is_mostly_in_calls(rungs)


def _remedies(survey: Survey, case: Case, sooner: Remedy | None) -> list[Remedy]:
    remedies = remedies_of_causes(case)
    if sooner:
        remedies.append(sooner)
    of_others = partial(others_top_fps, survey.run, survey.first.siblings)
    return remedies + speed_proposals(case, survey.run.fps or survey.steady.fps, of_others)


def _evidence(survey: Survey, model: Model | None, changes: Sequence[Period]) -> list[str]:
    facts = list(evidence.evidence(survey.steady, survey.setup, survey.ceilings_fps))
    if changes:
        parts = (f"{each.bottleneck} from {each.start_us / 1e6:.2f} s" for each in changes)
        facts.insert(1, f"The cause changes during the run: {', '.join(parts)}.")
    if model:
        facts.append(model.self_check)
    return facts


def _on_flushing(survey: Survey) -> list[str]:
    if survey.first.run is not survey.run or has_crashed(survey.run.settings):
        return []
    return [f"At the end {text}. {FLUSH}" for text in unflushed(survey.first.caller)]


def _tables(
    case: Case, held: Mapping[str, int], fps: float, path: Mapping[str, float]
) -> dict[str, list[list[str]]]:
    speed, split = f"{fps:.4g} fps" if case.live else "this speed", case.application_to_blame
    return {
        f"latency at {speed}": [
            [DELAYS[cause], counted(n, "frame"), f"{n * 1000 / fps:,.1f} ms"]
            for cause, n in held.items()
        ],
        "the application's time": split.rows if split else [],
        "critical path": [
            [phase, f"{share:.1%}", X264.looks[phase].meaning]
            for phase, share in path.items()
            if share >= 0.005
        ],
    }


def _top_fps(survey: Survey, live: Live | None) -> float | None:
    if not (live and live.paced):
        # A source that pauses and catches up sets a speed that says nothing of x264's.
        is_catching_up = live and waits_for_source(live) and survey.steady.fps > live.fps
        return None if is_catching_up else survey.steady.fps
    # The mean cost of a frame says nothing of the time when x264 was too slow.
    if live.causes.intersection(IN_X264):
        return live.slowest_fps if live.cause in IN_X264 else None
    return min(survey.ceilings_fps.values(), default=None)


def _too_short(run: Run) -> Diagnosis:
    found = Diagnosis(
        bottleneck="unknown",
        summary="the trace is too short to judge",
        shares={"unknown": 1.0},
        evidence=[f"A verdict needs {MIN_FRAMES} frames after x264 has filled, and it gave fewer."],
        only_in_details={"shares"},
    )
    if has_crashed(run.settings):
        return replace(found, summary=f"{CRASHED} before x264's speed could be judged")
    if held := list(unflushed(Caller(next(run.parts())))):
        return replace(found, summary=held[0], advice=[FLUSH], failures=held)
    return replace(found, advice=["Trace a longer encode, of at least a few hundred frames."])
