"""A run's settings, sorted by who wrote them and parsed into typed values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, get_args
from urllib.parse import unquote

from slicetime.words import counted
from slicetime.x264.given import Given
from slicetime.x264.options import Options
from slicetime.x264.presets import faster_than, in_effect, nearest_preset, preset_named
from slicetime.x264.totals import of_the_stretch

# What a core's second thread adds to it: usually, and the least and most that servers have shown.
SIBLING_GAIN, SIBLING_GAINS = 0.25, (0.11, 0.31)
APPLICATION_PARTS = ("decode", "video_filters", "audio", "read", "write", "other")
NUMBER = re.compile(r"([0-9]{1,18}(?:\.[0-9]+)?)(?:/([1-9][0-9]{0,11}))?")
# This many threads waiting for a CPU, on average, are more than waking up explains.
CROWD = 0.5
# With less than this part of the CPUs idle, a machine is full: hand-overs always leave some.
SPARE = 0.15
# A shared virtual machine loses up to this part of its CPUs' time as a matter of course.
USUAL_THEFT = 0.25
OTHERS, COMMAND, HYPERVISOR = (
    "other programs",
    "the command's other processes",
    "other virtual machines",
)
Values = TypeVar("Values")


def work_of(busy_cpus: float, cores: float) -> float:
    """What this many busy CPUs get done, in cores."""
    return min(busy_cpus, cores + SIBLING_GAIN * (busy_cpus - cores))


@dataclass(frozen=True)
class MachineLoad:
    """The CPUs that the process may run on, and their average use while it encoded."""

    cpus: int = 0
    cores: int = 0
    """Among those CPUs. 0 is not known."""
    mixed_cores: bool = False
    """Whether they are of two speeds."""
    cpu_quota: float | None = None
    cpu_used: float | None = None
    cpu_idle: float | None = None
    cpu_others: float = 0
    cpu_command: float = 0
    """By the command's other processes."""
    cpu_stage: float = 0
    """By the busiest thread of filters or audio, where the program names its threads."""
    cpu_stolen: float = 0
    cpu_waiting: float = 0
    cpu_throttled: float = 0

    @property
    def capacity(self) -> float | None:
        """How many CPUs' worth of time the process may use."""
        return min(filter(None, (self.cpus, self.cpu_quota)), default=None)

    @property
    def shares_cores(self) -> bool:
        return 0 < self.cores < self.cpus

    def work(self, busy_cpus: float) -> float:
        return work_of(busy_cpus, self.cores or busy_cpus)

    @property
    def under_quota(self) -> bool:
        return (self.capacity or 0) != self.cpus

    @property
    def is_starved(self) -> bool:
        """Whether other programs kept its threads queueing for a CPU."""
        return self.is_crowded and self.is_full and self.cpu_waiting >= CROWD

    @property
    def is_crowded(self) -> bool:
        """Whether others used a real part of the CPUs, and more than was idle."""
        return self.rival_cpus > max(self.cpu_idle or 0, 0.2 * (self.cpus or 1))

    @property
    def rival_cpus(self) -> float:
        return sum(self._rivals.values())

    @property
    def rival(self) -> str:
        """Who took most of them."""
        return max(self._rivals, key=self._rivals.__getitem__)

    @property
    def is_full(self) -> bool:
        return (self.cpu_idle or 0) < SPARE * self.cpus

    @property
    def _rivals(self) -> dict[str, float]:
        # A feeder on a CPU that would else be idle takes nothing from the encoder.
        return {
            OTHERS: self.cpu_others,
            COMMAND: self.cpu_command if self.is_full else 0,
            HYPERVISOR: self.cpu_stolen if self.cpu_stolen > USUAL_THEFT * self.cpus else 0,
        }


@dataclass(frozen=True)
class Provenance:
    probe: str = ""
    program: str = ""
    pid: str = ""
    pid_namespace: str = ""
    whole: bool = True
    app_pictures: int = 0
    app_repeats: int = 0
    """How many pictures looked the same as the one before."""
    app_decoded: int = 0
    app_since_us: int = 0
    app_until_us: int = 0
    """The time in which the probe timed the application's parts. 0 is from the start."""
    attached: bool = False
    """Whether the process was running already."""


@dataclass(frozen=True)
class Setup:
    x264: Options
    machine: MachineLoad
    given: Given
    recording: Provenance
    application_us: Mapping[str, float]
    application_samples: Mapping[str, float]
    preset: str
    """The one that was given, or else the nearest to the options in effect."""

    @staticmethod
    def of(settings: Mapping[str, str]) -> "Setup":
        settings = of_the_stretch(settings)

        def by_part(unit: str) -> dict[str, float]:
            texts = {part: settings.get(f"app_{part}_{unit}", "") for part in APPLICATION_PARTS}
            return {part: _number(text) or 0 for part, text in texts.items()}

        x264, given = _parsed(Options, settings), Given.of(settings)
        inferred = nearest_preset(in_effect(settings)) if x264.are_known else "medium"
        return Setup(
            x264,
            _parsed(MachineLoad, settings),
            given,
            _parsed(Provenance, settings),
            by_part("us"),
            by_part("samples"),
            preset_named(given.encoder.flags["preset"]) or inferred,
        )

    def in_ladder(self) -> "Setup":
        """Where the recorder did not tell the rungs apart, their strings are not known."""
        encoder = self.given.encoder
        if encoder.outputs or encoder.streams or self.recording.program not in ("ffmpeg", ""):
            return self
        unplaced = replace(encoder, hides_params=True, may_be_a_rung=True)
        return replace(self, given=replace(self.given, encoder=unplaced))

    @property
    def title(self) -> str:
        threads, cpus = self.x264.threads, self.machine.cpus
        kind = "" if threads == 1 else "sliced " if self.x264.sliced_threads else "frame "
        counts = [counted(n, noun) for n, noun in ((threads, f"{kind}thread"), (cpus, "CPU")) if n]
        return ", ".join(filter(None, [self.x264.resolution, *counts]))

    @property
    def only_converts(self) -> bool:
        """Whether ffmpeg was given no filter, so that any that runs is its own conversion."""
        knows_filters = self.recording.program == "ffmpeg" and self.x264.simd is not None
        has_filters = self.given.filter_names - {"format"} or self.given.output_has("s")
        return knows_filters and not has_filters

    @property
    def seems_live(self) -> bool:
        """Files are encoded with sliced threads too, so a tuning alone proves nothing."""
        program, given = self.recording.program, self.given
        may_be_live = {"": True, "ffmpeg": given.relays, "gstreamer": not given.reads_files}
        return given.has_live_input or (
            self.x264.is_tuned_for_live and may_be_live.get(program, False)
        )

    @property
    def wants_slices(self) -> bool:
        """With one thread x264 turns slices off, so only the command shows the wish."""
        return self.x264.sliced_threads or (self.x264.threads == 1 and self.given.asks_for_slices)

    @property
    def has_two_passes(self) -> bool:
        """A first pass shows in the command, or in analysis too plain for its lookahead."""
        is_plain = (self.x264.ref, self.x264.me, self.x264.subme) == (1, "dia", 2)
        return self.x264.is_second_pass or is_plain or self.given.sets("pass")

    @property
    def faster_preset(self) -> str | None:
        return next(reversed(faster_than(self.preset)), None)


def _parsed(kind: type[Values], settings: Mapping[str, str]) -> Values:
    """Each field takes the setting of its name, if that fits its type."""
    values: dict[str, Any] = {}
    for field in fields(kind):  # type: ignore[arg-type]
        text = settings.get(field.name, "")
        convert: Any = (get_args(field.type) or [field.type])[0]
        if convert is str and text:
            values[field.name] = unquote(text)
        elif (number := _number(text)) is not None:
            values[field.name] = convert(number)
    return kind(**values)


def _number(text: str) -> float | None:
    """Such as `3`, `1.50` or `30000/1001`."""
    return float(found[1]) / int(found[2] or 1) if (found := NUMBER.fullmatch(text)) else None
