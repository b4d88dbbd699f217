"""All that would make one run faster, best first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from slicetime.advise.application_proposals import application_remedy
from slicetime.advise.case import Case
from slicetime.advise.culprit_proposals import culprit_remedies
from slicetime.advise.latency_proposal import RESERVE
from slicetime.advise.lighter_settings import HELPED_BY_PRESET, lighter_settings, preset_to_reach
from slicetime.advise.proposal import Proposal, ranked, subject_of, x264_proposal
from slicetime.advise.simulated_proposals import gain_without_application, simulated_proposals
from slicetime.model.command import PAUSED
from slicetime.model.diagnosis import Remedy
from slicetime.x264.simulate.thread_counts import AUTO


def remedies_of_causes(case: Case) -> list[Remedy]:
    """For the known cause of this run's wait for pictures, with its gain for the run alone."""
    cause = case.cause_of("application")
    if not (cause and cause.run):
        return []
    left_us = cause.run.wall_us - cause.time_us
    return [replace(cause.remedy, gain_at_most=cause.time_us / left_us if left_us > 0 else None)]


def speed_proposals(
    case: Case, fps: float | None, others_top_fps: Callable[[], float | None] = lambda: None
) -> list[Remedy]:
    """`fps` is the run's speed. No gain takes it beyond that of its job's other encoders."""
    # A pause spoils the costs that gains are worked out from.
    is_paused = any(cause.name == PAUSED for cause in case.causes)
    if case.idles or case.waits_for_others or is_paused:
        return [replace(case.copy, gain_at_most=None)] if case.copy else []
    if case.model:
        found = simulated_proposals(case.model, case.bottleneck, others_top_fps())
    else:
        found = list(_unsimulated(case))
    if not (case.cause_of("application") or case.suspects.is_too_short):
        found += _outside_x264(case)
    if case.copy:
        found.append(case.copy)
    live_fps = case.setup.x264.fps if case.setup.given.has_live_input else None
    found = ranked(found)
    if not any(remedy.gain for remedy in found):
        found = [*ranked(_usual_threads(case)), *found]
    if case.live and case.live.failures and fps and case.bottleneck in HELPED_BY_PRESET:
        found = _to_keep_up(case, found, case.live.fps / fps)
    if live_fps and fps:
        return [_within(live_fps / fps - 1, remedy) for remedy in found]
    return found


def _to_keep_up(case: Case, remedies: list[Remedy], needed: float) -> list[Remedy]:
    """Changes that reach this speed-up come first, and then the preset that is likely to."""
    figures = case.figures
    timed = (
        figures.encoder_cpu and figures.process_cpu and figures.encoder_cpu / figures.process_cpu
    )
    x264_part = min(1, case.suspects.x264_part or timed or 1)
    if needed <= 1 or not (preset := preset_to_reach(RESERVE * needed, x264_part, case.setup)):
        return remedies
    others = [each for each in remedies if subject_of(each) != subject_of(preset)]
    enough = [each for each in others if 1 + (each.gain or 0) >= needed]
    return [*enough, preset, *(each for each in others if each not in enough)]


def _usual_threads(case: Case) -> Iterator[Remedy]:
    """A thread for each CPU only nearly fills them, which is within the simulator's error."""
    x264, machine = case.setup.x264, case.setup.machine
    is_alone = not (machine.is_crowded or machine.under_quota or case.figures.other_encoders)
    is_short = 1 < x264.threads <= machine.cpus and not x264.sliced_threads
    if case.model and case.bottleneck in ("cpu", "threads") and is_alone and is_short:
        idle = min(machine.cpu_idle or 0, machine.cpus - (case.figures.process_cpu or 0))
        yield replace(_own_threads(case), gain_at_most=idle / (machine.cpus - idle))


def _own_threads(case: Case) -> Proposal:
    change, cost = "Let x264 choose its threads", "Each adds a frame of latency."
    return x264_proposal(case.setup, change, cost, {"threads": AUTO})


def _outside_x264(case: Case) -> Iterator[Remedy]:
    bound = gain_without_application(case.model) if case.model else None
    if case.culprits:
        yield from culprit_remedies(case, None if case.setup.machine.is_crowded else bound)
    elif (split := case.application_to_blame) and (remedy := application_remedy(split, case.setup)):
        yield replace(remedy, gain_at_most=bound)


def _unsimulated(case: Case) -> Iterator[Remedy]:
    setup, machine = case.setup, case.setup.machine
    if not setup.x264.are_known or (case.bottleneck == "cpu" and machine.is_crowded):
        return
    if case.bottleneck == "threads" and (machine.capacity or 0) > 1 and not machine.under_quota:
        yield _own_threads(case)
    for lighter in lighter_settings(case.bottleneck, setup):
        yield lighter.proposal


def _within(most: float, remedy: Remedy) -> Remedy:
    """No change makes a live input come faster. Beyond its rate, the gain is only headroom."""
    gain, bound = (
        min(each, most) if each and most >= Remedy.WORTHWHILE else None
        for each in (remedy.gain, remedy.gain_at_most)
    )
    return replace(remedy, gain=gain, gain_at_most=bound)
