"""Many encodes side by side: each one's culprit in a few words, and what they have in common."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from slicetime.advise.account import Account, Results, main_result
from slicetime.advise.causes import causes_passed_over
from slicetime.advise.culprits import LEAST_PROFILED_US
from slicetime.advise.proposal import Proposal, subject_of
from slicetime.analysis.diagnosis import LEAST_US
from slicetime.command.edit import x264_options
from slicetime.model.command import Cause, job_length_us, own_uses
from slicetime.model.cpu_profile import Use, area_in, is_clear
from slicetime.model.diagnosis import Diagnosis, Remedy
from slicetime.tracking.run import Run, origin_of
from slicetime.words import counted, listed
from slicetime.x264.measure.application_time import PARTS
from slicetime.x264.settings import MachineLoad, Setup
from slicetime.x264.steady import steady_span

# Work outside x264 is a job's culprit from this share of the CPU time, or of x264's waiting.
LARGE_SHARE = 0.3
# A stray sample in a short job does not prove this share.
LEAST_PROVED = 0.05
UNKNOWN, NOT_ENCODING = "not known", "time without encoding"
WAITS = {"read": "a slow input", "write": "blocked output"}


@dataclass(frozen=True)
class Job:
    name: str
    """Its trace's path, or its run's number."""
    wall_us: int
    start: str = ""
    run: Run | None = None
    """The one that limits it. None if it was not looked at, or could not be read."""
    culprit: str = ""
    """Alike for jobs that are slow for one reason."""
    summary: str | None = None
    trouble: str | None = None
    """How it failed, or why its trace cannot be read."""
    is_unfinished: bool = False
    """Whether its trace lacks its exit status."""
    other_runs: Sequence[Run] = ()

    @property
    def load(self) -> MachineLoad:
        return Setup.of(self.run.settings if self.run else {}).machine

    @property
    def sizes(self) -> list[str]:
        """Of all its encoders' pictures, the largest first."""
        runs = filter(None, [self.run, *self.other_runs])
        sizes = {size for run in runs if (size := run.settings.get("resolution"))}
        return sorted(sorted(sizes), key=area_in, reverse=True)


def job_of_trace(
    name: str, start: str, took_us: int | None, results: Results, account: Account | None
) -> Job:
    run, diagnosis = main_result(results)
    wall_us = took_us or (account.command.wall_us if account else run.wall_us)
    is_profiled = account and account.command.wall_us >= LEAST_PROFILED_US
    culprit = _culprit(diagnosis, account.command.uses() if account and is_profiled else [])
    if account and (leading := [c for c in account.causes if c.summary == account.finding]):
        culprit = leading[0].name.replace("_", " ")
    elif account and _is_mostly_outside(wall_us, account.shares["encoding"].us):
        culprit = NOT_ENCODING
    summary = account.summary if account else diagnosis.summary
    ending, others = origin_of(run).ending, [e for e in origin_of(run).runs if e is not run]
    trouble = ending.trouble
    # A stream is meant to be stopped, so what happened before matters more.
    if not trouble or ending.was_stopped:
        trouble = next((fault for _, each in results for fault in each.failures or ()), trouble)
    return Job(name, wall_us, start, run, culprit, summary, trouble, ending.status is None, others)


def job_of_run(run: Run, diagnosis: Diagnosis, start: str) -> Job:
    command = origin_of(run).command
    length_us = job_length_us(command, run)
    encoding = run.start_us, run.start_us + run.wall_us
    steady_start_us, steady_end_us = steady_span(run, encoding)
    if causes := _causes_of_job(run):
        culprit = causes[0].name.replace("_", " ")
    elif _is_mostly_outside(length_us, run.wall_us):
        culprit = NOT_ENCODING
    elif (
        2 * (steady_end_us - steady_start_us) < run.wall_us
        and diagnosis.bottleneck != "application"
    ):
        culprit = "too short to fill x264"
    elif command and run.wall_us >= LEAST_PROFILED_US:
        culprit = _culprit(diagnosis, own_uses(command, run))
    else:
        culprit = _culprit(diagnosis, [])
    failure = next(iter(diagnosis.failures or ()), None)
    return Job(str(run.number), length_us, start, run, culprit, diagnosis.summary, failure)


def _is_mostly_outside(length_us: int, encoding_us: int) -> bool:
    return length_us - encoding_us >= max(LEAST_US, encoding_us)


def with_own_cause(run: Run, diagnosis: Diagnosis) -> Diagnosis:
    """For one run of several, where no account of the command tells what it wasted."""
    for cause in _causes_of_job(run):
        if cause.summary not in diagnosis.summary:
            summary = f"{diagnosis.summary}; above all, {cause.summary}"
            others = [each for each in diagnosis.remedies if not _replaces(cause, each)]
            return replace(diagnosis, summary=summary, remedies=[cause.remedy, *others])
    return diagnosis


def _replaces(cause: Cause, remedy: Remedy) -> bool:
    """No setting of x264's brings its pictures sooner."""
    edits = remedy.edits if isinstance(remedy, Proposal) else ()
    is_futile = "application" in cause.explains and bool(x264_options(edits))
    return is_futile or subject_of(remedy) == subject_of(cause.remedy)


def _causes_of_job(run: Run) -> list[Cause]:
    """Those that take much of its own time, if little of the command's. The costliest first."""
    origin = origin_of(run)
    own = [*(cause for cause in origin.causes if cause.run is run), *causes_passed_over(run)]
    least_us = max(LEAST_US, LARGE_SHARE * job_length_us(origin.command, run))
    return sorted((c for c in own if c.time_us >= least_us), key=lambda cause: -cause.time_us)


def in_common(jobs: Sequence[Job]) -> Iterator[str]:
    """Of those that were looked at."""
    seen, times_us = [each for each in jobs if each.run], Counter[str]()
    for each in seen:
        times_us[each.culprit] += each.wall_us
    for culprit, us in times_us.most_common(3):
        count = sum(each.culprit == culprit for each in seen)
        share = us / max(1, times_us.total())
        yield f"{culprit}: {count} of {counted(len(seen), 'job')}, with {share:.0%} of their time"
    if got := [load.cpu_used for job in seen if (load := job.load).is_starved and load.cpu_used]:
        usual = statistics.median(got)
        yield f"{len(got)} of them queued for CPUs behind other work, and typically got {usual:.1f}"
    if sampled := sum(job.run.settings.get("probe") == "samples" for job in seen if job.run):
        yield f"{sampled} of them had no probe and could only be sampled, which shows less"
    if failed := sum(bool(each.trouble) for each in seen):
        yield f"{failed} of them did not go well"
    if unseen := sum(each.is_unfinished for each in seen):
        yield f"the exit status of {unseen} was not seen, so they may still run, or have failed"


def _culprit(diagnosis: Diagnosis, uses: Sequence[Use]) -> str:
    live = diagnosis.details.get("live")
    if isinstance(live, dict) and live["paced"] and diagnosis.bottleneck == "application":
        return "a live or paced input"
    parts = cast(Mapping[str, float], diagnosis.details.get("application") or {"other": 1})
    part = max(parts, key=parts.__getitem__)
    if diagnosis.bottleneck == "application" and part in WAITS:
        return WAITS[part]
    if not is_clear(uses):
        # The time of x264's threads is counted, so it needs no samples.
        uses = [use for use in uses if use.is_x264 and use.share >= 0.5]
    outside, all_us = Counter[str](), sum(use.cpu_us for use in uses)
    proved = set()
    for use in uses:
        if not use.is_x264 and use.kind != "unknown":
            words = use.words.replace(use.name, use.plain_name)
            outside[words] += use.cpu_us
            if use.share_low >= LEAST_PROVED:
                proved.add(words)
    largest = outside.most_common(2)
    if largest and largest[0][1] >= LARGE_SHARE * all_us:
        return largest[0][0]
    if 2 * outside.total() > all_us:
        names = [words for words, _ in largest if words in proved]
        return listed([*names, "more"]) if names else "work outside x264"
    awaited = "waiting for pictures" if part == "other" else PARTS[part]
    x264_share = sum(use.share for use in uses if use.is_x264)
    if x264_share >= 0.5 and diagnosis.shares.get("application", 1) < LARGE_SHARE:
        awaited = f"x264 itself, then {awaited}"
    return {
        "application": awaited,
        "threads": "too few threads",
        "references": "waiting for reference frames",
        "serial": "x264's work on the calling thread",
        "unknown": UNKNOWN,
        "cpu": "x264 itself" if uses else "full CPUs",
    }.get(diagnosis.bottleneck, f"x264's {diagnosis.bottleneck}")
