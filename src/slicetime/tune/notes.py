"""What the figures of a tuning rest on, and what they leave out."""

from collections.abc import Iterator

from slicetime.trial.contents import Likeness
from slicetime.trial.ffmpeg_job import FfmpegJob
from slicetime.trial.x264_job import X264Job
from slicetime.tune.findings import Findings
from slicetime.tune.goal import SOUND
from slicetime.tune.progress import Progress
from slicetime.tune.search import Candidate
from slicetime.tune.space import keyframe_floors
from slicetime.tune.tuner import Tuner
from slicetime.words import counted
from slicetime.x264.costs import STEPS

SATURATED_VMAF, LEAST_SUBME_WITH_PSY = 97, 6
DIFFERENCES = {
    Likeness.OTHER_CODING: "x264 gets the same pictures, but with its assembly it may not write "
    "the same bits.",
    Likeness.OTHER_SOUND: "The edited command's sound is the same to the ear, but not bit for bit.",
    Likeness.FEWER_REPEATS: "The edited command shows the same pictures at the same times, in "
    "fewer frames and with a variable rate.",
    Likeness.OTHER_PICTURES: "Where the pictures change, no CRF brings back the old ones. The "
    "score is then against your command's pictures, and the bits are for encoding the new ones as "
    "well as those were. Look at them.",
}


def notes_on(progress: Progress, findings: Findings, choice: Candidate | None) -> Iterator[str]:
    shown = findings.results[1:]
    rows = [findings.results[findings.recommended]] if findings.recommended else shown
    if not all(each.checked for each in (findings.results[0], *rows)):
        why = "It was stopped" if findings.interrupted else "The time ran out"
        yield f"{why} before the check was done. Figures marked ~ are only estimates."
    elif progress.tuner:
        yield _method(progress.tuner)
    yield from _on_edits(progress, findings)
    yield from _on_the_job(progress)
    if any(each.speedup_high and each.speedup_high > (1 + SOUND) * each.speedup for each in rows):
        yield "The timings varied much. A longer --for, or a quiet machine, narrows the interval."
    if progress.why_no_search:
        yield f"x264's settings were left alone: {progress.why_no_search}."
    if progress.tuner:
        yield from _on_settings(progress.tuner, findings, choice)


def _method(tuner: Tuner) -> str:
    plan, checks = tuner.plans[0], [each for plan in tuner.plans for each in plan.check]
    scored = f"{counted(len(checks), 'sample')} of {len(checks[0])} frames"
    scored += " that the search did not use" * tuner.goal.wants_settings
    timed = f"stretches of {plan.stretch} frames" if plan.stretch else "the whole command"
    if tuner.plans[1:]:
        scored = f"{sum(map(len, checks)):,} frames of {len(tuner.plans)} files"
        timed = "stretches of those files" if any(p.stretch for p in tuner.plans) else "those files"
    elif len(checks[0]) == plan.frames:
        scored = f"the first {plan.frames:,} frames" if plan.is_partial else "the whole input"
    both = ", with both passes" * (tuner.looks[0].job.passes > 1)
    return (
        f"Quality was checked on {scored}. Speed was timed on {timed}{both}, in turns with yours, "
        f"on {counted(tuner.looks[0].cpus, 'CPU')}."
    )


def _on_the_job(progress: Progress) -> Iterator[str]:
    job, folder = progress.job, progress.folder
    if isinstance(job, X264Job) and job.rungs[0].encoder.flags.keys() & {"vf", "video-filter"}:
        yield "x264's own filters are in the speeds, but have no shares of their own."
    if isinstance(job, FfmpegJob) and job.is_paced:
        yield "The speeds are without -re, which the new command keeps."
    if isinstance(job, FfmpegJob) and job.other_encodes:
        others = counted(job.other_encodes, "encode")
        yield f"x264's settings were left alone in {others} of another length."
    if not job.footage.is_counted:
        yield "Its length shows only when it has run, so no edits outside x264 were tried."
    if folder and isinstance(job, FfmpegJob):
        yield "Edits outside x264 are tried only without --inputs, on one file."
    if folder and folder.opened < len(folder.paths):
        yield f"{folder.opened} of the files were opened, chosen by size. They stand for the rest."
    if job.passes > 1 and progress.shares:
        yield "The shares of the CPU time are those of a single pass."


def _on_edits(progress: Progress, findings: Findings) -> Iterator[str]:
    if not (rewriter := progress.rewriter):
        return
    if versions := rewriter.versions:
        yield f"Each edit's output was compared with your command's {rewriter.inspector.extent}."
    yield from filter(None, (DIFFERENCES.get(each.likeness) for each in versions))
    if not findings.shares:
        yield "No sample gave a clear profile, so the edits were chosen from the command alone."


def _on_settings(tuner: Tuner, findings: Findings, choice: Candidate | None) -> Iterator[str]:
    plan, look, setup = tuner.plans[0], tuner.looks[0], tuner.setup
    asked = {n: v for rung in look.job.rungs for n, v in rung.encoder.options.items()}
    if any(each.is_partial for each in tuner.plans):
        yield (
            "After a seek this command gives other pictures, as when a filter cuts or counts "
            "frames. So all samples are from its beginning, and the figures are rough."
        )
    elif findings.few_samples:
        yield (
            "Few samples fit in the time, so the bits and the CRF are rough: the whole video's "
            "change in size may be half or twice as much. A longer --for takes more."
        )
    if look.rungs[1:] and any(keyframe_floors(each.shown) for each in look.rungs):
        yield (
            "Scene cuts make keyframes here, so the rungs may not have them in the same places. "
            "The options that find them were left alone. With -sc_threshold 0, more can change."
        )
    if not tuner.goal.wants_settings:
        return
    if kept := [f"{name}={asked[name]}" for name in STEPS if name in asked]:
        yield f"Whatever the preset, your own {', '.join(kept)} will stay, unless a row names it."
    if setup.threads:
        yield "The thread counts are the simulator's, and use CPUs that your command leaves idle."
    if why := setup.why_no_threads:
        yield f"Your command leaves CPUs idle, but its threads were left alone: {why}."
    seconds = tuner.stopwatch.slowest_s(choice)
    if seconds and tuner.goal.fps and plan.stretch and not findings.folder:
        yield f"The hardest timed stretch ran at {look.job.footage.frames / seconds:,.1f} fps."
    if findings.metric == "vmaf" and (findings.results[0].quality or 0) > SATURATED_VMAF:
        yield "VMAF is near its ceiling here, where it tells settings apart less well than SSIM."
    pairs = zip(choice.settings, look.rungs, strict=True) if choice else ()
    if findings.metric == "ssim" and any(
        int(new.values[0]) < LEAST_SUBME_WITH_PSY <= (own.options.subme or 0) for new, own in pairs
    ):
        yield (
            "Under subme 6, x264 has no psy-RD, which keeps grain and texture. SSIM does not "
            "count that loss."
        )
