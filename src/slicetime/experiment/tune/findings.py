"""What a tuning found, as plain values."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from slicetime.errors import SlicetimeError
from slicetime.experiment.trials import Clock, FailedError, OutOfTimeError
from slicetime.experiment.tune.ffmpeg_job import FfmpegJob
from slicetime.experiment.tune.goal import Goal, best, frontier
from slicetime.experiment.tune.latency import latency_s, options_of
from slicetime.experiment.tune.search import Candidate
from slicetime.experiment.tune.survey import job_for, survey_of
from slicetime.experiment.tune.tuner import Tuner
from slicetime.words import counted

# A wider interval than this, on either side, gets a warning.
WIDE = 0.12
FEW_SAMPLES = 5
# The frames that a tuning needs, counted at the speed of the user's own command.
FRAMES_NEEDED = 1200
SATURATED_VMAF, LEAST_SUBME_WITH_PSY, SLOW_FILTER = 97, 6, 0.15


@dataclass(frozen=True)
class Result:
    settings: str
    command: list[str]
    speedup: float
    speedup_low: float | None
    speedup_high: float | None
    fps: float
    bits: float
    quality: float | None
    """The score of the command as it is given, where that differs from the user's by design."""
    crf: float | None
    latency_us: float
    stock: bool
    checked: bool
    """Whether it was timed, and scored on samples that the search did not use."""


@dataclass(frozen=True)
class Findings:
    metric: str
    frames: int
    keeps_bitrate: bool
    target: float | None
    results: list[Result]
    """The user's own command first."""
    recommended: int | None
    reached: bool | None
    tried: list[Result]
    """The others, as the search estimates them."""
    shares: dict[str, float]
    filters: list[tuple[str, float]]
    notes: list[str]
    interrupted: bool


def tune(
    command: Sequence[str], goal: Goal, metric: str | None, clock: Clock, scratch: Path
) -> Findings:
    job, tuner, interrupted = job_for(command, scratch), None, False
    try:
        with suppress(OutOfTimeError):
            clock.doing = "looking at the command"
            tuner = Tuner(job, goal, clock, survey_of(job, clock, metric))
            tuner.run()
    except KeyboardInterrupt:
        if not tuner:
            raise
        interrupted = True
    except FailedError as error:
        raise SlicetimeError(
            f"a trial failed while {clock.doing} ({error}); check that the command works by itself"
        ) from error
    if tuner and (interrupted or tuner.stopwatch.seconds()):
        return _findings(tuner, interrupted=interrupted)
    needed_s = FRAMES_NEEDED * tuner.survey.pace.command_s if tuner else 0
    raise SlicetimeError(
        f"the time ran out while {clock.doing}; give it more, such as "
        f"--for {round(max(needed_s, 3 * clock.seconds) / 60 + 0.5)}m"
    )


def _findings(tuner: Tuner, *, interrupted: bool) -> Findings:
    search, goal = tuner.search, tuner.goal
    results = {each: _result(tuner, each) for each in search.tried}
    others = [each for each in search.tried if not each.is_own]
    shown = [
        c for c in others if results[c].checked and (search.is_sure(c) or c in tuner.finalists)
    ]
    if not goal.is_given:
        shown = tuner.finalists or search.frontier()
        shown = [
            shown[n]
            for n in frontier([results[c].speedup for c in shown], [results[c].bits for c in shown])
        ]
    elif not shown and tuner.eligible and not (tuner.finalists and tuner.finalists[0].is_own):
        shown = [
            c for c in search.finalists(tuner.eligible, tuner.target, goal.max_bits) if not c.is_own
        ]
    rows = [_own(tuner), *sorted((results[each] for each in shown), key=lambda r: r.speedup)]
    choices = rows[tuner.own_is_late :]
    recommended = reached = None
    if goal.is_given and choices and others:
        figures = [each.speedup for each in choices], [each.bits for each in choices]
        choice = choices[best(*figures, tuner.target, goal.max_bits)]
        is_fast = not (goal.speedup or goal.fps) or choice.speedup >= tuner.target
        is_small = goal.max_bits is None or choice.bits <= goal.max_bits
        recommended, reached = rows.index(choice), is_fast and is_small
    shares, filters = _shares(tuner)
    findings = Findings(
        metric=(tuner.curve.metric if tuner.curve else tuner.survey.metrics[0]).name,
        frames=tuner.survey.footage.frames,
        keeps_bitrate=bool(tuner.curve and tuner.curve.keeps_bitrate),
        target=tuner.target if goal.speedup or goal.fps else None,
        results=rows,
        recommended=recommended,
        reached=reached,
        tried=[results[each] for each in others if each not in shown],
        shares=shares,
        filters=filters,
        notes=[],
        interrupted=interrupted,
    )
    choice_made = next((c for c in shown if recommended and results[c] is rows[recommended]), None)
    return replace(findings, notes=list(_notes(tuner, findings, choice_made)))


def _own(tuner: Tuner) -> Result:
    survey, own = tuner.survey, tuner.search.tried[:1]
    return Result(
        settings=tuner.search.space.own.preset,
        command=tuner.job.command,
        speedup=1,
        speedup_low=1,
        speedup_high=1,
        fps=tuner.own_fps,
        bits=0,
        quality=own[0].match.first.score if own else None,
        crf=float(survey.shown["crf"]) if "crf" in survey.shown else None,
        latency_us=1e6 * latency_s(survey.options, tuner.job.encoder, float(survey.footage.fps)),
        stock=False,
        checked=bool(own and own[0].checked),
    )


def _result(tuner: Tuner, candidate: Candidate) -> Result:
    assert tuner.curve
    search, match, encoder = tuner.search, candidate.match, tuner.job.encoder
    timing, changes = search.timing(candidate), tuner.changes(candidate.setting, match)
    low, high = timing.interval if timing and timing.interval else (None, None)
    speedup = timing.ratio if timing and timing.interval else search.speedup(candidate)
    encoder = replace(encoder, flags={**encoder.flags, **{n: str(v) for n, v in changes.items()}})
    crf = changes.get("crf", tuner.survey.shown.get("crf"))
    return Result(
        settings=candidate.setting.label
        + "".join(
            f" {n}={int(str(v).replace('True', '1'))}"
            for n, v in (tuner.threads | tuner.limits.changes).items()
        ),
        command=tuner.job.changed(changes),
        speedup=speedup,
        speedup_low=low,
        speedup_high=high,
        fps=speedup * tuner.own_fps,
        bits=search.bits(candidate),
        quality=match.first.score if tuner.curve.keeps_bitrate and candidate.checked else None,
        crf=None if crf is None else float(str(crf)),
        latency_us=1e6
        * latency_s(
            options_of(match.first.encoded.settings, encoder),
            encoder,
            float(tuner.survey.footage.fps),
        ),
        stock=candidate.setting.is_stock,
        checked=bool(candidate.checked and timing and timing.interval),
    )


def _shares(tuner: Tuner) -> tuple[dict[str, float], list[tuple[str, float]]]:
    if not (shares := tuner.shares):
        return {}, []
    return {
        "x264": shares.x264,
        "decoding": shares.decoding,
        "audio_and_conversions": shares.rest,
    }, shares.filters


def _notes(tuner: Tuner, findings: Findings, choice: Candidate | None) -> Iterator[str]:
    plan, own, shown = tuner.plan, findings.results[0], findings.results[1:]
    rows = [findings.results[findings.recommended]] if findings.recommended else shown
    if not all(each.checked for each in rows) or not own.checked:
        why = "It was stopped" if findings.interrupted else "The time ran out"
        yield f"{why} before the check was done. Figures marked ~ are only the search's estimates."
    else:
        samples = (
            f"{counted(len(plan.check), 'sample')} of {len(plan.check[0])} frames that the "
            "search did not use"
        )
        timed = f"stretches of {plan.stretch} frames" if plan.stretch else "the whole command"
        yield (
            "Quality was checked on "
            f"{'the whole input' if len(plan.check[0]) == plan.frames else samples}. "
            f"Speed was timed on {timed}, in turns with yours, on "
            f"{counted(tuner.survey.cpus, 'CPU')}."
        )
    if len(plan.check) < FEW_SAMPLES and sum(map(len, plan.check)) < plan.frames / 4:
        yield (
            "Few samples fit in the time, so the whole video's bits and CRF may differ by several "
            "points. A longer --for takes more."
        )
    if any(each.speedup_high and each.speedup_high > (1 + WIDE) * each.speedup for each in rows):
        yield "The timings varied much. A longer --for, or a quiet machine, narrows the interval."
    yield from _filter_notes(tuner, findings)
    if tuner.threads:
        yield "The thread counts are the simulator's, and use CPUs that your command leaves idle."
    if tuner.why_no_threads:
        yield (
            "Your command leaves CPUs idle, but its threads were left alone: "
            f"{tuner.why_no_threads}."
        )
    if isinstance(tuner.job, FfmpegJob) and tuner.job.is_paced:
        yield "The speeds are without -re, which the new command keeps."
    if (
        choice
        and tuner.goal.fps
        and plan.stretch
        and (seconds := tuner.stopwatch.seconds(choice.setting))
    ):
        yield f"The hardest stretch that was timed ran at {plan.frames / max(seconds):,.1f} fps."
    if findings.metric == "vmaf" and (own.quality or 0) > SATURATED_VMAF:
        yield "VMAF is near its ceiling here, where it tells settings apart less well than SSIM."
    subme = int(choice.setting.values[0]) if choice else LEAST_SUBME_WITH_PSY
    if findings.metric == "ssim" and subme < LEAST_SUBME_WITH_PSY <= (
        tuner.survey.options.subme or 0
    ):
        yield (
            "Under subme 6, x264 has no psy-RD, which keeps grain and texture. SSIM does not "
            "count that loss."
        )


def _filter_notes(tuner: Tuner, findings: Findings) -> Iterator[str]:
    job = tuner.job
    if not isinstance(job, FfmpegJob):
        if job.encoder.flags.keys() & {"vf", "video-filter"}:
            yield "x264's own filters are in the speeds, but were not timed one by one."
        return
    if not findings.shares and job.filters:
        yield "The filters are in the speeds, but could not be timed one by one."
    names, shares = [name for name, _ in findings.filters], [share for _, share in findings.filters]
    scales = [n for n, name in enumerate(names) if name.startswith("scale=")]
    shrinks = tuner.survey.pixels < 0.7 * job.input_pixels
    if scales and shrinks and sum(shares[: scales[-1]]) > SLOW_FILTER:
        yield (
            f"The filters before {names[scales[-1]]} take {sum(shares[: scales[-1]]):.0%} of "
            "the CPU "
            "time, on larger pictures than the output needs. Scale first, unless they need the "
            "full size, as a crop or a deinterlacer does. That changes the picture slightly."
        )
