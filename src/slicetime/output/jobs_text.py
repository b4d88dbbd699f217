"""Many jobs as one table, and as JSON."""

from collections.abc import Sequence

from slicetime.advise.jobs import UNKNOWN, Job, in_common
from slicetime.output.diagnosis_text import bullets, sections
from slicetime.output.text import MISSING, duration, number, printable, table
from slicetime.words import counted

SCREEN_ROWS, LONGEST_CULPRIT = 20, 70


def folder_text(jobs: Sequence[Job], *, details: bool) -> str:
    """`jobs` come slowest first."""
    without_run = [each for each in jobs if each.trouble and not each.run]
    unread = [f"{job.name}: {job.trouble}" for job in without_run if not job.wall_us]
    unseen = [f"{job.name}: {job.trouble}" for job in without_run if job.wall_us]
    seen = [each for each in jobs if each.run]
    shown = [
        each for place, each in enumerate(seen) if details or place < SCREEN_ROWS or each.trouble
    ]
    title = f"the {len(seen)} slowest" if len(seen) + len(without_run) < len(jobs) else "they"
    bodies = {
        f"what {title} have in common": bullets(in_common(jobs)),
        f"{len(unseen):,} without an encode": bullets(unseen[: None if details else SCREEN_ROWS]),
        "could not be read": bullets(unread),
    }
    closing = [
        f"For one job in full: slicetime diagnose {printable(each.name)}" for each in seen[:1]
    ]
    if len(shown) + len(without_run) < len(jobs):
        closing.append("--details lists them all.")
    heading = f"{counted(len(jobs) - len(unread), 'job')}, slowest first:"
    return "\n\n".join([f"{heading}\n{jobs_table(shown)}", *sections(bodies), "\n".join(closing)])


def jobs_table(jobs: Sequence[Job], *, numbered: bool = False) -> str:
    rows = [["start", "pid", "length", "size", "fps", "CPUs", "culprit"], *map(_row, jobs)]
    if numbered:
        names = ["run", *(job.name for job in jobs)]
        rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
    return table(rows, left=(len(rows[0]) - 1,))


def _row(job: Job) -> list[str]:
    assert job.run
    culprit = "" if job.trouble and job.culprit == UNKNOWN else job.culprit
    largest, *smaller = job.sizes or [MISSING]
    return [
        job.start or MISSING,
        job.run.settings.get("pid", MISSING),
        duration(job.wall_us),
        f"{largest} +{len(smaller)}" if smaller else largest,
        number(job.run.fps),
        MISSING if job.load.cpu_used is None else f"{job.load.cpu_used:.1f}",
        printable("; ".join(filter(None, [culprit, job.trouble])), LONGEST_CULPRIT),
    ]


def job_entry(job: Job) -> dict[str, object]:
    return {
        "path": job.name,
        "start": job.start or None,
        "pid": job.run and job.run.settings.get("pid"),
        "wall_us": job.wall_us or None,
        "fps": job.run and job.run.fps,
        "cpus_used": job.load.cpu_used,
        "culprit": job.culprit or None,
        "summary": job.summary,
        "trouble": job.trouble,
    }
