"""What a known cause is given to look at, and how it makes itself known."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from slicetime.model.activity import Process
from slicetime.model.command import Cause, Command, job_span
from slicetime.tracking.run import Run
from slicetime.x264.measure.application_time import is_blocked, split_of
from slicetime.x264.measure.samples import sampled_figures
from slicetime.x264.measure.thread_use import Figures, Measurer
from slicetime.x264.measure.timing import is_paced
from slicetime.x264.measure.whole_run import survey_of
from slicetime.x264.settings import Setup


@dataclass(frozen=True)
class Scene:
    """One run in its command. Each piece of evidence is measured when first asked for."""

    command: Command
    run: Run
    setup: Setup

    @cached_property
    def first(self) -> Measurer | None:
        """Of the run's first part. None if it was sampled."""
        return Measurer(next(self.run.parts())) if self.run.pipeline.work else None

    @cached_property
    def figures(self) -> Figures:
        if self.first is None:
            return sampled_figures(self.run, self.setup)
        return self.first.measure(0, max(1, self.first.run.wall_us))

    @cached_property
    def steady(self) -> Figures:
        """The figures that the run's own verdict shows."""
        survey = survey_of(self.run, simulated=False) if self.first else None
        return survey.steady if survey else self.figures

    @cached_property
    def is_paced(self) -> bool:
        first = self.first
        return first is not None and is_paced(first.run, first.caller, self.setup.x264.fps)

    @cached_property
    def processes(self) -> dict[int, Process]:
        """By pid, while it encoded."""
        return {each.pid: each for each in self.command.processes(*self.command.span_of(self.run))}

    @property
    def process(self) -> Process | None:
        pid = self.setup.recording.pid
        return self.processes.get(int(pid)) if pid.isdecimal() else None

    @property
    def before_first_picture(self) -> tuple[int, int]:
        """Beside other jobs, which leave no pause, that is from its own process's start."""
        start_us, end_us = self.command.pause_before(self.run)
        born_us = job_span(self.command, self.run)[0]
        if start_us <= born_us <= end_us:
            return start_us, end_us
        return born_us, self.command.span_of(self.run)[0]

    @property
    def last_file(self) -> int:
        """The place of ffmpeg's output, in a command that has one."""
        return len(self.setup.given.ffmpeg.files) - 1

    @property
    def is_only_encoder(self) -> bool:
        pid = self.setup.recording.pid
        return sum(run.settings.get("pid") == pid for run in self.command.runs) == 1

    @property
    def x264_us(self) -> float:
        """The wall time that x264's own work accounts for. A live source leaves none to save."""
        if self.is_paced:
            return 0
        figures = self.figures
        share = 1 - figures.application_share
        if self.setup.machine.is_full and not is_blocked(self.setup, 1 - share):
            # Its work then delays all the rest too.
            share = max(
                share, min(1, (figures.encoder_cpu or 0) / (figures.process_cpu or math.inf))
            )
        return self.run.wall_us * share

    @property
    def outside_cpu_us(self) -> float:
        """The wall time that other work accounts for, where it takes CPUs from x264."""
        share = (self.figures.application_cpu or 0) / max(1, self.figures.process_cpu or 0)
        return 0 if self.is_paced else share * self.run.wall_us

    def application_us(self, *parts: str) -> float:
        """The wall time in which x264 waited for these parts of the application."""
        share = self.figures.application_share
        split = split_of(self.setup, lambda until_us: share * (until_us - self.run.start_us))
        if split is None or self.is_paced:
            return 0
        return self.run.wall_us * share * sum(split.shares[part] for part in parts)


RunRule = Callable[[Scene], Cause | None]
CommandRule = Callable[[Command, Sequence[Run]], Cause | None]
OF_A_RUN: list[RunRule] = []
OF_THE_COMMAND: list[CommandRule] = []


def of_a_run(rule: RunRule) -> RunRule:
    """Marks a cause that is looked for in each of x264's runs."""
    OF_A_RUN.append(rule)
    return rule


def of_the_command(rule: CommandRule) -> CommandRule:
    """Marks a cause that is looked for once, in the command and all of x264's runs."""
    OF_THE_COMMAND.append(rule)
    return rule
