"""Known causes: the command's other processes, and its other encodes."""

from collections.abc import Sequence

from slicetime.advise.application_proposals import FREE
from slicetime.advise.causes.scene import Scene, of_a_run, of_the_command
from slicetime.advise.lighter_settings import PRESET_COST
from slicetime.advise.proposal import x264_proposal
from slicetime.live.stalls import stalls_of
from slicetime.model.activity import Process
from slicetime.model.command import Cause, Command
from slicetime.model.diagnosis import Remedy
from slicetime.tracking.run import Run
from slicetime.words import listed
from slicetime.x264.costs import cpu_ratio
from slicetime.x264.presets import faster_than
from slicetime.x264.settings import SPARE, Setup
from slicetime.x264.steady import steady_share

# A pipe matters once both its reader and x264 wait for it this much of the time.
MUCH = 0.25
MANY_ENCODES, MOST_MEASURED = 4, 500
BLOCKED_OUTPUTS = {
    "write/socket": ("a socket", "the server or the network is too slow for this bitrate"),
    "write/stderr": ("stderr", "log less, or send stderr to a file"),
}
# They cost too many bits to suggest unasked.
TOO_FAST = ("ultrafast", "superfast")


@of_a_run
def slow_feeder(scene: Scene) -> Cause | None:
    if shared_cpus(scene):
        return None
    if not (found := _across_pipe(scene, "read/pipe")):
        return None
    (own, feeder, _), capacity = found, scene.setup.machine.capacity or 1
    summary = f"{feeder.name} feeds the pipe, and {_use(feeder, scene)}; {_x264_waits(scene)}"
    if feeder.doing.get("write/pipe", 0) >= MUCH:
        summary += f", and {feeder.name} often waits for {own.name} in turn"
    uses = scene.command.uses(*scene.command.span_of(scene.run))
    named = [u.words for u in uses if u.process == feeder.name and u.kind in ("filter", "decoder")]
    above_all = f", above all {listed(named[:2])}" if named and feeder.name != own.name else ""
    change = f"Speed up {feeder.name}{above_all}, or run several on parts of the video"
    if feeder.demand < MUCH:
        change = f"Find what {feeder.name} waits for, such as a sleep, a disk or the network"
    return Cause(
        name="slow_feeder",
        summary=summary,
        remedy=Remedy(
            change=change, cost="More threads or a faster preset in x264 will gain little."
        ),
        explains=("application",),
        time_us=scene.run.wall_us * min(scene.figures.application_share, _unused(own, capacity)),
        run=scene.run,
    )


@of_a_run
def shared_cpus(scene: Scene) -> Cause | None:
    """The feeder would be faster if x264 left it a CPU."""
    own, every = scene.process, scene.processes.values()
    capacity = scene.setup.machine.capacity or 1
    if not own or own.cpus < MUCH * capacity or scene.is_paced:
        return None
    feeders = (
        p
        for p in every
        if own.peers.get("read/pipe") == p.pid or p.peers.get("write/pipe") == own.pid
    )
    if not (feeder := next(feeders, None)) or feeder.cpus < MUCH:
        return None
    # A feeder that mostly waits for x264 is fast enough.
    if feeder.doing.get("write/pipe", 0) > max(0.5, own.doing.get("read/pipe", 0)):
        return None
    if sum(each.cpus for each in every) < (1 - 2 * SPARE) * capacity:
        return None
    now = scene.setup.preset
    faster = [name for name in reversed(faster_than(now)) if name not in TOO_FAST]
    if not faster or scene.setup.has_two_passes:
        return None
    # x264 works in bursts, so it must need well under the CPU time that the feeder leaves.
    room = feeder.cpus * max(1, capacity - 1) / 2
    preset = next((name for name in faster if own.cpus * cpu_ratio(name, now) <= room), faster[-1])
    return Cause(
        name="shared_cpus",
        summary=f"{feeder.name} feeds the pipe and shares full CPUs with x264: it gets "
        f"{feeder.cpus:.2f}, and {own.name} {own.cpus:.2f}",
        remedy=x264_proposal(
            scene.setup,
            f"Use a faster preset, so that {feeder.name} gets a whole CPU, or add CPUs",
            PRESET_COST,
            {"preset": preset},
        ),
        time_us=scene.run.wall_us * _unused(feeder, 1 if feeder.cpus <= 1 else capacity),
        explains=("application", "cpu"),
        run=scene.run,
    )


@of_a_run
def slow_reader(scene: Scene) -> Cause | None:
    if not (found := _across_pipe(scene, "write/pipe")):
        return None
    _, reader, waiting = found
    return Cause(
        name="slow_reader",
        summary=f"{reader.name} reads the output, and {_use(reader, scene)}; {_x264_waits(scene)}",
        remedy=Remedy(
            change=f"Unblock the output: speed up {reader.name}, or write to a file", cost=FREE
        ),
        explains=("application",),
        time_us=scene.run.wall_us * min(waiting, scene.figures.application_share),
        run=scene.run,
    )


@of_a_run
def blocked_output(scene: Scene) -> Cause | None:
    if not (own := scene.process) or _is_hang(scene):
        return None
    wait = max(BLOCKED_OUTPUTS, key=lambda each: own.doing.get(each, 0))
    if (waiting := own.doing.get(wait, 0)) < MUCH or scene.figures.application_share < MUCH:
        return None
    what, change = BLOCKED_OUTPUTS[wait]
    return Cause(
        name="blocked_output",
        summary=f"{own.name} is held up in writing to {what}; {_x264_waits(scene)}",
        remedy=Remedy(change=f"Unblock the output: {change}"),
        explains=("application",),
        time_us=scene.run.wall_us * min(waiting, scene.figures.application_share),
        run=scene.run,
    )


@of_the_command
def short_encodes(command: Command, runs: Sequence[Run]) -> Cause | None:
    encoding = [each for each in command.stretches if each.kind == "encoding"]
    if len(encoding) < MANY_ENCODES:
        return None
    steady = steady_share(command)
    encoding_us = sum(each.end_us - each.start_us for each in encoding)
    if steady * encoding_us / command.wall_us > 0.5:
        return None
    # Other programs' work between the encodes is not theirs to save.
    processes = command.processes(command.start_us, command.end_us)
    pids = {run.settings.get("pid") for run in runs}
    names = {each.name for each in processes if str(each.pid) in pids}
    others = sum(each.demand for each in processes if each.name not in names)
    some = encoding[:: 1 + len(encoding) // MOST_MEASURED]
    used = sum(p.cpus * (e.end_us - e.start_us) for e in some for p in command.processes(*e[1:]))
    used *= encoding_us / max(1, sum(each.end_us - each.start_us for each in some))
    capacity = Setup.of(runs[0].settings).machine.capacity or 1
    if others > MUCH:
        return None
    return Cause(
        name="short_encodes",
        summary=f"{len(encoding):,} short encodes run in turn: "
        f"{1 - encoding_us / command.wall_us:.0%} of the time goes to starting them, and in "
        f"{'most' if steady < 0.5 else 'much'} of the rest x264 is only filling or draining",
        remedy=Remedy(
            change=f"Join the inputs in one encode, or run {max(2, round(capacity))} encodes at "
            "once (xargs -P)",
            cost="One encode gives one file, which must be cut again. Several at once need more "
            "memory.",
        ),
        time_us=max(0, command.wall_us - used / capacity),
        explains=("between_encodes", "encoder"),
    )


def _across_pipe(scene: Scene, wait: str) -> tuple[Process, Process, float] | None:
    """The encoder's process, the one that it waits for, and its share of the time."""
    own = scene.process
    peer = scene.processes.get(own.peers.get(wait, -1)) if own else None
    if not (own and peer) or own.doing[wait] < MUCH or scene.is_paced:
        return None
    if _is_hang(scene) or scene.figures.application_share < MUCH:
        return None
    # A stage that only passes data on, such as cat, is not the one to speed up.
    for _ in scene.processes:
        if peer.cpus < MUCH and peer.doing.get(wait, 0) > max(MUCH, (1 - peer.demand) / 2):
            peer = scene.processes.get(peer.peers.get(wait, -1), peer)
    return own, peer, own.doing[wait]


def _is_hang(scene: Scene) -> bool:
    longest_us = (
        stalls_of(scene.run)["duration_us"].top_k(1).sum() if scene.command.was_killed else 0
    )
    return 2 * longest_us > scene.run.wall_us


def _unused(process: Process, cpus: float) -> float:
    """A short burst can exceed a quota."""
    return max(0, 1 - process.cpus / cpus)


def _x264_waits(scene: Scene) -> str:
    return f"x264 waits {scene.steady.application_share:.0%} of the time"


def _work_of(process: Process, scene: Scene) -> str:
    use = scene.command.main_use(process, *scene.command.span_of(scene.run))
    return f" with {use.words}" if use and process.demand >= MUCH else ""


def _use(process: Process, scene: Scene) -> str:
    if 0.85 <= process.cpus <= 1.1:
        return f"fills one CPU ({process.cpus:.2f}){_work_of(process, scene)}"
    is_remote = (
        process.demand < MUCH
        and process.doing.get("read/socket", 0) + process.doing.get("write/socket", 0) > 0.5
    )
    if is_remote:
        return "waits for the network"
    return f"uses {process.cpus:.2f} CPUs{_work_of(process, scene)}"
