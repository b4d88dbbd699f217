"""A run's whole diagnosis."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from slicetime import Diagnosis, Remedy, Run
from slicetime_plugins.x264 import evidence
from slicetime_plugins.x264.advice import FLUSH, advice
from slicetime_plugins.x264.application import Split, application_remedies, split_of
from slicetime_plugins.x264.caller import Caller
from slicetime_plugins.x264.changes import changes_of
from slicetime_plugins.x264.critical_path import path_shares
from slicetime_plugins.x264.diagnose_live import diagnose_live, unflushed
from slicetime_plugins.x264.figures import MIN_FRAMES
from slicetime_plugins.x264.job import job_of, others_top_fps
from slicetime_plugins.x264.latency import delay_rows, delays
from slicetime_plugins.x264.model import PLAUSIBLE, Model, model_of
from slicetime_plugins.x264.pipeline import X264
from slicetime_plugins.x264.remedies import gain_without_application, ranked, remedies
from slicetime_plugins.x264.survey import Survey, survey_of
from slicetime_plugins.x264.verdict import judge

# On a full machine the application can take this much of the time, and not be the bottleneck.
LARGE_SHARE = 0.25


def diagnose(run: Run, others: Sequence[Run], options: Mapping[str, Any]) -> Diagnosis:
    """With `memory`, the run is the latest stretch of one that is being watched."""
    if (memory := options.get("memory")) is not None:
        memory.setdefault("start_us", run.start_us)
    if not (survey := survey_of(run, others, simulated=memory is None)):
        return _too_short(run)
    steady, setup, model = survey.steady, survey.setup, model_of(survey)
    verdict, job = judge(steady, setup, model), job_of(run, survey.first.siblings)
    bottleneck, split = verdict.bottleneck, split_of(setup, survey.application_us)
    live = diagnose_live(survey, model, options)
    # A blocked output can hold an encode to the stream's rate by chance.
    paced = live is not None and live.paced and not (split and split.largest == "write")
    held_by = (
        job.limited_by
        if job and job.limited_by != run.number and bottleneck == "application"
        else None
    )

    summary = evidence.summary(bottleneck, steady, setup, model, split)
    if verdict.tied_with:
        summary += f"; a near tie with {verdict.tied_with}"
    if held_by:
        summary = f"it waits for run {held_by}, which holds the job back"
    elif live and paced and bottleneck == "application":
        outcome = f"but {live.failures[0]}" if live.failures else "and the encoder keeps up"
        summary = f"the input is paced at {live.fps:.4g} fps, {outcome}"
    elif live and live.failures:
        summary += f"; live at {live.fps:.4g} fps, {live.failures[0]}"
    details: dict[str, object] = {"live": live and live.json}
    incidents = live.incidents if live else []
    if options.get("brief") or memory is not None:
        return Diagnosis(
            bottleneck=bottleneck, summary=summary, incidents=incidents, details=details
        )

    changes, path = changes_of(survey), path_shares(run)
    facts = list(evidence.evidence(steady, setup, survey.ceilings_fps))
    if changes:
        parts = (f"{each.bottleneck} from {each.start_us / 1e6:.2f} s" for each in changes)
        facts.insert(1, f"The cause changes during the run: {', '.join(parts)}.")
    trusted = model if model and model.is_within(PLAUSIBLE) else None
    waits_much = bottleneck == "cpu" and steady.shares["application"] >= LARGE_SHARE
    notable = (
        split if (bottleneck == "application" or waits_much) and not (held_by or paced) else None
    )
    advised = list(advice(bottleneck, steady, setup, trusted, split, paced=paced))
    if held_by:
        advised = [f"Speed up run {held_by}. Nothing here needs to change."]
    elif paced and live and (live.failures or live.remedies):
        advised = live.advice
    if survey.first.run is run:
        advised[:0] = (
            f"At the end {text}. {FLUSH}" for text in unflushed(run, survey.first.caller)
        )
    faster = [] if paced or held_by else _remedies(survey, trusted, bottleneck, notable)
    latency = delays(survey.first, live.fps if live else steady.fps)
    speed = f"{live.fps:.4g} fps" if live else "this speed"
    return Diagnosis(
        bottleneck=bottleneck,
        summary=summary,
        shares=steady.shares,
        evidence=facts + ([evidence.self_check(model)] if model else []),
        remedies=[*(live.remedies if live else []), *faster],
        advice=advised,
        incidents=incidents,
        failures=live.failures if live else None,
        limits_job=job is not None and job.limited_by == run.number,
        tables={
            f"live at {speed}": live.rows if live else [],
            f"latency at {speed}": delay_rows(latency),
            "the application's time": notable.rows if notable else [],
            "critical path": [
                [phase, f"{share:.1%}", X264.looks[phase].meaning]
                for phase, share in path.items()
                if share >= 0.005
            ],
        },
        details={
            **details,
            "application": split and split.shares,
            "tied_with": verdict.tied_with,
            "critical_path": path,
            "ceilings_fps": survey.ceilings_fps,
            "changes": list(map(asdict, changes)),
            "latency": {cause: asdict(delay) for cause, delay in latency.items()},
        },
    )


def _too_short(run: Run) -> Diagnosis:
    held = list(unflushed(run, Caller(next(run.parts()))))
    return Diagnosis(
        bottleneck="unknown",
        summary=held[0] if held else "the trace is too short to judge",
        shares={"unknown": 1.0},
        evidence=[f"A steady state needs over {MIN_FRAMES} frames; it has {run.frame_count}."],
        advice=[FLUSH if held else "Trace a longer encode, of at least a few hundred frames."],
        failures=held or None,
    )


def _remedies(
    survey: Survey, model: Model | None, bottleneck: str, split: Split | None
) -> list[Remedy]:
    found = []
    if model:
        found += remedies(model, bottleneck, others_top_fps(survey.run, survey.first.siblings))
    if split:
        found += application_remedies(
            split, survey.setup, gain_without_application(model) if model else None
        )
    return ranked(found)
