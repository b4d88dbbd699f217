"""The whole command and all of its runs, as text and as JSON."""

from dataclasses import replace

from slicetime.advise.account import Account, Results, adds_news, main_result
from slicetime.advise.jobs import in_common, job_of_run
from slicetime.analysis.diagnosis import limiting_run
from slicetime.model.command import STRETCHES, job_span
from slicetime.output import diagnosis_text as run_text
from slicetime.output.diagnosis_text import ON_ONE_SCREEN
from slicetime.output.jobs_text import jobs_table
from slicetime.output.stats_text import describe_encoder, frame_count, run_title
from slicetime.output.stats_text import headline as run_headline
from slicetime.output.text import clock_time, duration, number, percent, printable, table
from slicetime.output.uses_text import uses_json, uses_table
from slicetime.tracking.run import origin_of
from slicetime.words import counted, lasting

# Beyond this many runs, they get a table and only one is told in full.
MAX_IN_FULL, MAX_ROWS, SCREEN_ROWS = 3, 12, 6
# In CPUs, and as a part of the command's time.
IDLE, MOSTLY = 0.2, 0.9
REMEDIES, STRETCHES_TITLE = run_text.TITLES["remedies"], "the command's time"
MORE = "--details has the rest."


def headline(account: Account) -> str:
    command, encoding_us = account.command, account.shares["encoding"].us
    encodes = f" in {counted(len(command.runs), 'run')}" if len(command.runs) > 1 else ""
    what = "recorded for " if command.status is None else ""
    return (
        f"{what}{lasting(command.wall_us)}, {encoding_us / command.wall_us:.0%} of it "
        f"encoding{encodes}"
    )


def report_text(results: Results, account: Account | None, run_count: int, *, details: bool) -> str:
    """`results` may be of some runs only."""
    parts = (
        _in_full(results, account, run_count) if details else _screen(results, account, run_count)
    )
    return "\n\n".join(parts)


def _screen(results: Results, account: Account | None, run_count: int) -> list[str]:
    """The finding, what to change, and where the time went."""
    run, diagnosis = main_result(results)
    opening = [f"{run_title(run)}: {run_headline(run)}", run_text.verdict(diagnosis)]
    if diagnosis.limits_job:
        opening[0] = f"the job is held back by {opening[0]}"
    bodies = run_text.bodies_of(run, diagnosis, details=False)
    if account and (account.leads or run_count > MAX_IN_FULL):
        if account.finding and not adds_news(diagnosis, account):
            opening, bodies = [], {}
        causes = _causes(account, account.finding)
        findings = [*causes, *opening] if account.finding else [*opening, *causes]
        opening = [f"the command: {headline(account)}", *findings]
        bodies[REMEDIES] = run_text.remedies_text(account.remedies, account.command, details=False)
        if account.shares["encoding"].us < MOSTLY * account.command.wall_us:
            bodies[STRETCHES_TITLE] = table(stretch_rows(account, notable=True), left=(0, 3))
    if account:
        bodies |= _profile(account, SCREEN_ROWS)
    if run_count > 1:
        bodies |= _runs_table(results, run_count, SCREEN_ROWS - 1)
    has_more = account or diagnosis.only_in_details or run_count > 1
    has_more = has_more or max(len(diagnosis.remedies), len(diagnosis.advice)) > ON_ONE_SCREEN
    return ["\n".join(opening), *run_text.sections(bodies), *([MORE] if has_more else [])]


def _in_full(results: Results, account: Account | None, run_count: int) -> list[str]:
    many, job = run_count > MAX_IN_FULL, limiting_run(results)
    leads = account is not None and (account.leads or many)
    told = results
    if many:
        told = [] if account and account.causes else [main_result(results)]
    # The command's remedies include the runs'.
    runs = [
        run_text.diagnosis_text(run, replace(found, remedies=()) if leads else found, details=True)
        for run, found in told
    ]
    if many:
        runs = [*run_text.sections(_runs_table(results, run_count, MAX_ROWS)), *runs]
    if job:
        runs.insert(0, run_text.job_text(*job))
    if account is None:
        return runs
    tables = {
        STRETCHES_TITLE: table(stretch_rows(account), left=(0, 3)),
        "its processes": table(process_rows(account), left=(0, 3)),
        **_profile(account, None),
    }
    if not leads:
        return [*runs, f"the command: {headline(account)}", *run_text.sections(tables)]
    remedies = run_text.remedies_text(account.remedies, account.command, details=True)
    opening = [f"the command: {headline(account)}", *_causes(account, account.summary)]
    return ["\n".join(opening), *run_text.sections({REMEDIES: remedies, **tables}), *runs]


def _causes(account: Account, first: str | None) -> list[str]:
    summaries = dict.fromkeys(filter(None, [first, *(cause.summary for cause in account.causes)]))
    return [printable(f"{'cause' if text == first else 'also'}: {text}") for text in summaries]


def _profile(account: Account, most: int | None) -> dict[str, str]:
    title = f"where the {lasting(account.command.cpu_us)} of CPU time go"
    # The shares of a command that mostly sleeps say nothing of why it does.
    is_idle = most and account.command.cpu_us < IDLE * account.command.wall_us
    return {} if is_idle else {title: uses_table(account.command.uses(), most)}


def account_json(account: Account) -> dict[str, object]:
    wall_us = account.command.wall_us
    return {
        "wall_us": wall_us,
        "status": account.command.status,
        "summary": account.summary,
        "time": {kind: share.us / wall_us for kind, share in account.shares.items()},
        "activity": {
            k: share.activity if share.is_notable else None for k, share in account.shares.items()
        },
        "processes": [{"name": each.name, "cpu_us": each.cpu_us} for each in account.usages],
        "profile": uses_json(account.command.uses()),
        "causes": [
            {"name": each.name, "summary": each.summary, "time_us": round(each.time_us)}
            for each in account.causes
        ],
        "remedies": list(map(run_text.remedy_json, account.remedies)),
    }


def stretch_rows(account: Account, *, notable: bool = False) -> list[list[str]]:
    wall_us = account.command.wall_us
    return [
        [
            STRETCHES[kind],
            duration(share.us),
            percent(share.us / wall_us),
            share.activity if share.is_notable else "",
        ]
        for kind, share in account.shares.items()
        if share.us > (wall_us / 100 if notable else 0)
    ]


def process_rows(account: Account) -> list[list[str]]:
    """Those that used a CPU at all, or are to blame."""
    wall_us = account.command.wall_us
    rows = [
        [
            f"{each.name} ({each.count})" if each.count > 1 else each.name,
            duration(each.cpu_us),
            f"{each.cpu_us / wall_us:.2f}",
            each.activity,
        ]
        for each in account.usages[:MAX_ROWS]
        if each.cpu_us >= wall_us / 200 or each.name in account.summary.split()
    ]
    return [["process", "CPU time", "CPUs", "while encoding"], *rows] if rows else []


def _runs_table(results: Results, run_count: int, most: int) -> dict[str, str]:
    """Those that failed, and the longest."""
    if (
        run_count > MAX_IN_FULL
        and len({run.settings.get("pid") for run, _ in results}) > MAX_IN_FULL
    ):
        return _jobs_tables(results, run_count, most)
    longest = sorted(results, key=lambda each: (not each[1].failures, -each[0].wall_us))[:most]
    rows = [
        [
            str(run.number),
            describe_encoder(run),
            number(frame_count(run)),
            duration(run.wall_us),
            number(run.fps),
            "; ".join([diagnosis.bottleneck, *(diagnosis.failures or ())[:1]]),
        ]
        for run, diagnosis in sorted(longest, key=lambda result: result[0].number)
    ]
    title = f"the {len(rows)} longest of {run_count:,} runs" if len(rows) < run_count else "runs"
    body = table([["run", "encoder", "frames", "time", "fps", "bottleneck"], *rows], left=(1, 5))
    return {f"{title} (see one with --run N)": body}


def _jobs_tables(results: Results, run_count: int, most: int) -> dict[str, str]:
    """Of a service or a script, whose runs are separate jobs."""
    origin = origin_of(results[0][0])
    first_us = origin.command.start_us if origin.command else origin.runs[0].start_us
    jobs = [
        job_of_run(run, diagnosis, clock_time(job_span(origin.command, run)[0] - first_us))
        for run, diagnosis in results
    ]
    jobs.sort(key=lambda job: (not job.trouble, -job.wall_us))
    title = f"the {len(jobs[:most])} slowest of {run_count:,} runs" if most < run_count else "runs"
    some = f"the {len(jobs)} slowest" if len(jobs) < run_count else "they"
    return {
        f"{title} (see one with --run N)": jobs_table(jobs[:most], numbered=True),
        f"what {some} have in common": run_text.bullets(in_common(jobs)),
    }
