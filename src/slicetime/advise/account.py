"""The account of a whole command: where its time went, and every remedy ranked by what it saves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from slicetime.advise.proposal import subject_of
from slicetime.analysis.diagnosis import LEAST_US, limiting_run, notable_causes, time_of_all
from slicetime.model.activity import activity_of
from slicetime.model.command import (
    STRETCHES,
    Cause,
    Command,
    examined_in,
    job_length_us,
    job_span,
    united,
)
from slicetime.model.diagnosis import Diagnosis, Remedy
from slicetime.model.many_runs import LONGEST
from slicetime.tracking.run import Run, origin_of
from slicetime.words import counted, lasting
from slicetime.x264.steady import steady_share

Results = Sequence[tuple[Run, Diagnosis]]

# A stretch without encoding is worth a remedy of its own from this share of the time, and length.
LARGE_SHARE, LONG_US = 0.25, 1_000_000
# A diagnosed run stands for the others that have these settings in common with it.
ALIKE_IN = ("program", "resolution", "threads", "sliced_threads", "subme", "ref", "rc_lookahead")
# What is just worthwhile for a run stays so for a command that is mostly that run.
LEAST_GAIN = 0.8 * Remedy.WORTHWHILE
# The order of remedies. A run's own stay in the order that its diagnosis gave them.
CAUSE, SYMPTOM, AS_LISTED, MINOR = range(4)


@dataclass(frozen=True)
class Portion:
    us: int
    activity: str
    """Of its longest stretch."""
    is_notable: bool
    """Whether it is long enough for the samples to tell."""


@dataclass(frozen=True)
class ProcessUse:
    """Of all the processes with one name."""

    name: str
    count: int
    cpu_us: int
    activity: str


@dataclass(frozen=True)
class Account:
    command: Command
    finding: str | None
    """What takes the time, if that is not simply the encoding."""
    bottleneck: str
    shares: dict[str, Portion]
    usages: list[ProcessUse]
    causes: list[Cause]
    remedies: list[Remedy]
    """With gains for the whole command."""
    leads: bool
    """Whether it tells more than the verdicts on the runs do."""

    @property
    def summary(self) -> str:
        return self.finding or self.bottleneck


@dataclass(frozen=True)
class _Saving:
    remedy: Remedy
    us: float
    saves: str
    rank: int


def account_of(results: Results) -> Account | None:
    """`results` may be of some runs only, which then stand for the rest."""
    origin = origin_of(results[0][0])
    if not (command := origin.command):
        return None
    causes, shares = _merged(notable_causes(origin), command), shares_of(command)
    idle = max((kind for kind in shares if kind != "encoding"), key=lambda kind: shares[kind].us)
    is_steady = 2 * steady_share(command) * shares["encoding"].us > command.wall_us
    unexplained_us = _unexplained_us(causes, idle, shares[idle], command)

    savings = _savings(results, command, causes)
    if unexplained_us:
        change = f"Shorten the time {STRETCHES[idle]}, in which {shares[idle].activity}"
        rank = MINOR if is_steady else SYMPTOM
        savings.append(_Saving(Remedy(change=change), shares[idle].us, "at_most", rank))
    savings.sort(key=lambda each: (each.rank, -each.us * (each.rank != AS_LISTED)))

    finding = None
    major = [cause for cause in causes if not _is_minor(cause, results, command)]
    if major and major[0].time_us >= unexplained_us:
        finding = major[0].summary
    elif not is_steady and shares[idle].us >= max(LEAST_US, LARGE_SHARE * command.wall_us):
        finding = (
            f"{lasting(shares[idle].us)} ({shares[idle].us / command.wall_us:.0%}) pass "
            f"{STRETCHES[idle]}, while {shares[idle].activity}"
        )
    remedies = [_with_gain(each, command) for each in savings]
    return Account(
        command=command,
        finding=finding,
        bottleneck=_bottleneck(results),
        shares=shares,
        usages=_usages(command),
        causes=causes,
        remedies=[r for r in remedies if (r.gain or r.gain_at_most or 1) >= LEAST_GAIN],
        leads=bool(causes or finding or unexplained_us)
        or (not is_steady and command.wall_us >= LONG_US),
    )


def longest(runs: Sequence[Run]) -> list[Run]:
    """As many as are worth diagnosing for one verdict, in their order."""
    slowest = sorted(runs, key=lambda run: -job_length_us(origin_of(run).command, run))
    return sorted(slowest[:LONGEST], key=lambda run: run.number)


def shares_of(command: Command) -> dict[str, Portion]:
    shares = {}
    for kind in STRETCHES:
        own = [(end - start, start, end) for each, start, end in command.stretches if each == kind]
        activity = command.describe(*max(own)[1:]) if own else None
        total_us = sum(us for us, *_ in own)
        shares[kind] = Portion(total_us, activity or "no process was seen", total_us >= LEAST_US)
    return shares


def main_result(results: Results) -> tuple[Run, Diagnosis]:
    """The run that holds the others back, or else the longest. One that failed comes first."""
    return limiting_run(results) or max(results, key=lambda r: (bool(r[1].failures), r[0].wall_us))


def adds_news(diagnosis: Diagnosis, account: Account) -> bool:
    """Whether a run's verdict says more than the command's causes do."""
    if any(cause.summary in diagnosis.summary or cause.name == "stuck" for cause in account.causes):
        return False
    left_us = account.shares["encoding"].us - sum(
        cause.time_us for cause in account.causes if set(cause.explains) - set(STRETCHES)
    )
    return bool(diagnosis.failures) or left_us >= LARGE_SHARE * account.command.wall_us


def _bottleneck(results: Results) -> str:
    run, diagnosis = main_result(results)
    which = f" of run {run.number}" if len(origin_of(run).runs) > 1 else ""
    return f"the bottleneck{which} is {diagnosis.bottleneck} ({diagnosis.summary})"


def _savings(results: Results, command: Command, causes: Sequence[Cause]) -> list[_Saving]:
    savings = [
        _Saving(c.remedy, c.time_us, c.saves, MINOR if _is_minor(c, results, command) else CAUSE)
        for c in causes
    ]
    taken = {subject_of(each.remedy) for each in causes}
    savings += (s for s in _savings_in_runs(results, command) if subject_of(s.remedy) not in taken)
    return savings


def _is_minor(cause: Cause, results: Results, command: Command) -> bool:
    """A short pause, where most of the command's time is x264's wait for pictures."""
    run, diagnosis = main_result(results)
    is_pause = bool(cause.explains) and set(cause.explains) <= set(STRETCHES)
    is_short = cause.saves != "nothing" and cause.time_us < LARGE_SHARE * command.wall_us
    waiting_us = run.wall_us * diagnosis.shares.get("application", 0)
    return is_pause and is_short and bool(diagnosis.remedies) and 2 * waiting_us > command.wall_us


def _unexplained_us(
    causes: Sequence[Cause], idle: str, portion: Portion, command: Command
) -> float:
    """Of that portion, if it is large."""
    # A plugin's cause need not say which time it explains.
    rest_us = portion.us - sum(c.time_us for c in causes if idle in c.explains or not c.explains)
    return rest_us if rest_us >= max(LONG_US, LARGE_SHARE * command.wall_us) else 0


def _part_saved(runs: Sequence[Run], command: Command) -> float:
    """Of the time that these runs save between them, the part that the command saves.

    That is a third for three rungs of a ladder, and half where jobs run two at a time.
    """
    spans = [job_span(command, run) for run in command.runs]
    in_turn = _length_us(spans) / max(1, _process_time_us(command.runs, command))
    apart_us = sum(job_length_us(command, run) for run in runs)
    return in_turn * _process_time_us(runs, command) / apart_us if apart_us else 1


def _process_time_us(runs: Sequence[Run], command: Command) -> int:
    by_pid = defaultdict(list)
    for run in runs:
        by_pid[run.settings.get("pid")].append(job_span(command, run))
    return sum(map(_length_us, by_pid.values()))


def _length_us(spans: Iterable[tuple[int, int]]) -> int:
    return sum(end_us - start_us for start_us, end_us in united(spans))


def _merged(causes: Sequence[Cause], command: Command) -> list[Cause]:
    """One of each name, the costliest first."""
    by_name = defaultdict(list)
    for cause in causes:
        by_name[cause.name].append(cause)
    merged = []
    for alike in by_name.values():
        first, runs = max(alike, key=lambda c: c.time_us), [c.run for c in alike if c.run]
        summary, examined = first.summary, examined_in(command)
        if len(examined) < len(command.runs) and runs and all(run in examined for run in runs):
            summary += f", in {len(runs)} of the {len(examined)} runs that were looked at"
        elif len(runs) > 1:
            summary += f", in each of {counted(len(runs), 'run')}"
        time_us = time_of_all(alike, command) * _part_saved(runs, command)
        merged.append(replace(first, summary=summary, time_us=time_us))
    return sorted(merged, key=lambda cause: -cause.time_us)


def _savings_in_runs(results: Results, command: Command) -> Iterable[_Saving]:
    by_change, main_pid = defaultdict(list), main_result(results)[0].settings.get("pid")
    for run, diagnosis in sorted(results, key=lambda result: -result[0].wall_us):
        for remedy in diagnosis.remedies:
            by_change[remedy.change].append((run, remedy))
    diagnosed_us, all_us = (_time_by_kind(runs) for runs in ([r for r, _ in results], command.runs))
    for alike in by_change.values():
        saved_us = 0.0
        for run, remedy in alike:
            gain, kind = remedy.gain or remedy.gain_at_most or 0, _kind_of(run)
            stands_for = max(1, all_us[kind] / max(1, diagnosed_us[kind]))
            saved_us += run.wall_us * gain / (1 + gain) * stands_for
        saved_us *= _part_saved([run for run, _ in alike], command)
        run, remedy = max(alike, key=lambda pair: pair[0].wall_us)
        # They are listed under the main run's verdict, and would be taken for its own.
        if all(each.settings.get("pid") != main_pid for each, _ in alike):
            remedy = replace(remedy, change=f"{remedy.change} (run {run.number})")
        saves = "about" if remedy.gain else "at_most" if remedy.gain_at_most else "nothing"
        # What a few of many jobs need, such as less latency, is no advice on the whole command.
        is_rare = sum(run.wall_us for run, _ in alike) < LARGE_SHARE * command.wall_us
        if saves != "nothing" or not (is_rare and len(command.runs) > LONGEST):
            yield _Saving(remedy, saved_us, saves, AS_LISTED)


def _kind_of(run: Run) -> tuple[str | None, ...]:
    return tuple(map(run.settings.get, ALIKE_IN))


def _time_by_kind(runs: Iterable[Run]) -> Counter[tuple[str | None, ...]]:
    times_us = Counter[tuple[str | None, ...]]()
    for run in runs:
        times_us[_kind_of(run)] += run.wall_us
    return times_us


def _with_gain(saving: _Saving, command: Command) -> Remedy:
    left_us = command.wall_us - saving.us
    gain = command.wall_us / left_us - 1 if left_us > 0 else None
    return replace(
        saving.remedy,
        gain=gain if saving.saves == "about" else None,
        gain_at_most=gain if saving.saves == "at_most" else None,
    )


def _usages(command: Command) -> list[ProcessUse]:
    every = command.processes(command.start_us, command.end_us)
    counts, cpu_us = Counter(each.name for each in every), Counter[str]()
    for each in every:
        cpu_us[each.name] += round(each.cpus * command.wall_us)
    _, *span = max(command.stretches[1::2], key=lambda each: each.end_us - each.start_us)
    encoding = command.processes(*span)
    activities = {
        each.name: activity_of(each, encoding)
        for each in reversed(encoding)
        if each.doing["alive"] > 0.2
    }
    return [
        ProcessUse(name, counts[name], us, activities.get(name, ""))
        for name, us in cpu_us.most_common()
    ]
