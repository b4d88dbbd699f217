"""The first look at a command: what it encodes, how fast, and what the search must keep to."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slicetime.experiment.trials import Clock
from slicetime.experiment.tune.ffmpeg_job import FfmpegJob
from slicetime.experiment.tune.job import Footage, Job, refusal
from slicetime.experiment.tune.latency import options_of
from slicetime.experiment.tune.plan import Pace
from slicetime.experiment.tune.reel import SSIM, VMAF, Metric, Reel
from slicetime.experiment.tune.x264_job import X264Job
from slicetime.record import proc
from slicetime.record.recorder import check_recordable
from slicetime_plugins.x264.hosts.programs import program_of
from slicetime_plugins.x264.trace.options import Options

LEAST_FRAMES = 24
# The pictures that wait between ffmpeg's threads.
QUEUED = 16


@dataclass(frozen=True)
class Survey:
    footage: Footage
    shown: dict[str, str]
    options: Options
    """The user's settings in effect, as text and as values."""
    metrics: list[Metric]
    """From the best."""
    cpus: int
    pace: Pace
    busy_cpus: float
    pixels: int

    @property
    def held(self) -> int:
        return self.options.pictures_held + QUEUED


def job_for(command: Sequence[str], scratch: Path) -> Job:
    check_recordable(command)
    if stray := [word for word in command if word in ("|", "&&", ";", "<", ">")]:
        raise refusal(
            f"a command with {stray[0]}", "give one ffmpeg or x264 command that reads a file"
        )
    match program_of(command):
        case "ffmpeg":
            return FfmpegJob(command, scratch)
        case "x264":
            return X264Job(command, scratch)
    raise refusal(
        f"{command[0]!r}, which is neither ffmpeg nor x264",
        "give the one ffmpeg or x264 command that does the encoding, and put any wrapper, such as "
        "nice or taskset, before slicetime",
    )


def survey_of(job: Job, clock: Clock, metric: str | None) -> Survey:
    footage = job.inspect(clock)
    if footage.frames < LEAST_FRAMES:
        raise refusal(f"an input of {footage.frames} frames", "give it a few seconds at least")
    metrics = _metrics(job, clock, metric)
    glimpse = Reel(job, clock, "glimpse", [range(2)], footage.fps)
    shown = glimpse.encode({}).settings
    options = options_of(shown, job.encoder)
    cpus, quota = len(proc.cpus_of(os.getpid())), proc.cpu_quota(os.getpid())
    cpus = min(cpus, math.ceil(quota[0])) if quota else cpus

    run_up = footage.queued + options.frame_threads

    def is_enough(marks_s: list[float]) -> bool:
        steady_s = marks_s[run_up:]
        return len(steady_s) > 8 and steady_s[-1] - steady_s[0] > clock.seconds / 100

    start = max(0, (footage.frames - footage.queued) // 2 - options.pictures_held)
    pilot = clock.timed(job.sample({}, start, footage.frames - start), job.frame_mark, is_enough)
    marks_s = pilot.marks_s[run_up:]
    frame_s = pilot.wall_s / max(1, len(pilot.marks_s))
    if is_enough(pilot.marks_s) and footage.frames > 2 * options.pictures_held:
        frame_s = (marks_s[-1] - marks_s[0]) / (len(marks_s) - 1)
    pace = Pace(
        frame_s,
        metrics[0].seconds_per_byte * glimpse.frame_bytes / min(cpus, 8),
        glimpse.frame_bytes,
    )
    return Survey(
        footage, shown, options, metrics, cpus, pace, pilot.cpu_s / pilot.wall_s, glimpse.pixels
    )


def _metrics(job: Job, clock: Clock, asked: str | None) -> list[Metric]:
    has_vmaf = " libvmaf " in clock.timed([job.ffmpeg, "-hide_banner", "-filters"]).text
    if asked == VMAF.name and not has_vmaf:
        raise refusal(
            "by VMAF, which this ffmpeg lacks", "use --metric ssim, or a build with libvmaf"
        )
    return [each for each in [VMAF] * has_vmaf + [SSIM] if asked in (None, each.name)]
