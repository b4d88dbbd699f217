"""The simulator, set up for one recording and checked against it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from slicetime.x264.measure.application_time import is_blocked, scaling_spread
from slicetime.x264.measure.frame_costs import Workload
from slicetime.x264.measure.shared_costs import as_one_job
from slicetime.x264.measure.thread_use import ASLEEP, Figures
from slicetime.x264.measure.timing import is_paced
from slicetime.x264.measure.whole_run import Survey
from slicetime.x264.settings import CROWD, SPARE, Setup
from slicetime.x264.simulate.job import Outcome, simulate
from slicetime.x264.simulate.machine import Machine
from slicetime.x264.simulate.schedule import References, Rung
from slicetime.x264.simulate.thread_counts import AUTO, Threading, row_lag, threading_for

# Simulated over measured speed. Within the first they agree. Real schedulers leave up to a quarter
# of the CPUs idle while threads wait, so only beyond the second has the model missed a cause.
AGREES, PLAUSIBLE = 1.15, 1.4
# Real schedulers keep about this much of the CPUs busy, at best.
USABLE = 0.9


@dataclass(frozen=True)
class Scenario:
    threading: Threading
    machine: Machine
    faster: tuple[tuple[str, float], ...] = ()
    """A factor for the cost of each of these phases."""
    sync_lookahead: int | None = None
    waits_for_references: bool = True
    recorded_input: bool = False
    """Whether pictures come no sooner than they did."""
    input_fps: float | None = None
    others: tuple[Threading, ...] = ()
    """For each of the model's."""


@dataclass(frozen=True)
class Model:
    survey: Survey
    workload: Workload
    steady_only: bool = False
    """Whether the workload is a stretch from the middle of the run, with no start-up."""
    others: tuple["Model", ...] = ()
    """The other rungs, if a ladder is simulated as one job."""
    _outcomes: dict[Scenario, Outcome] = field(default_factory=dict)

    @property
    def setup(self) -> Setup:
        return self.survey.setup

    @property
    def steady(self) -> Figures:
        return self.survey.steady

    def outcome(self, scenario: Scenario) -> Outcome:
        if scenario not in self._outcomes:
            self._outcomes[scenario] = self._simulate(scenario, self._swelling)
        return self._outcomes[scenario]

    def threading(
        self,
        cpus: float,
        threads: int,
        lookahead_threads: int | None = None,
        sliced: bool | None = None,
    ) -> Threading:
        """What the recorded command would use with these options added."""
        setup = self.setup
        if lookahead_threads is None:
            recorded = self.recorded_threading
            automatic = threading_for(setup, cpus, recorded.threads, AUTO, sliced=recorded.sliced)
            was_set = setup.given.sets("lookahead-threads") or automatic != recorded
            lookahead_threads = recorded.lookahead_threads if was_set else AUTO
        sliced = setup.wants_slices if sliced is None else sliced
        return threading_for(setup, cpus, threads, lookahead_threads, sliced=sliced)

    @property
    def commanded_threads(self) -> int:
        """The count that the recorded command asks for, which may be `AUTO`."""
        recorded = self.recorded_threading.threads
        automatic = self.threading(self.setup.machine.cpus, AUTO).threads
        is_set = self.setup.given.sets("threads") or recorded != automatic
        return recorded if is_set else AUTO

    @property
    def rungs(self) -> tuple["Model", ...]:
        return self, *self.others

    @property
    def recorded_threading(self) -> Threading:
        setup = self.setup
        threads, helpers = setup.x264.threads or 1, setup.x264.lookahead_threads
        return threading_for(setup, 1, threads, helpers, sliced=setup.x264.sliced_threads)

    @cached_property
    def recorded(self) -> Scenario:
        """The recorded encode, with whatever held it back from outside."""
        setup, alone = self.setup, self._alone
        is_held_up = setup.machine.is_crowded and setup.machine.cpu_waiting >= CROWD / 2
        # To a caller, a decoder that gets no CPU looks like a slow input.
        is_sure = not is_held_up or is_blocked(setup, self.steady.application_share)
        if self._waited_for_input(alone) and (is_sure or self.is_paced):
            return replace(alone, recorded_input=True)
        return replace(alone, machine=replace(alone.machine, rivals=self._rivals(alone)))

    @cached_property
    def is_paced(self) -> bool:
        return is_paced(self.survey.first.run, self.survey.first.caller, self.setup.x264.fps)

    @property
    def simulated_fps(self) -> float:
        return self._fps(self.recorded)

    @property
    def measured_fps(self) -> float:
        if self.others:
            # An application may drain its rungs one after another.
            runs = [each.survey.run for each in self.rungs]
            span_us = max(r.start_us + r.wall_us for r in runs) - min(r.start_us for r in runs)
            return 1e6 * self.survey.run.frame_count / span_us
        return self.steady.fps if self.steady_only else self.survey.run.fps or self.steady.fps

    def is_within(self, tolerance: float) -> bool:
        return 1 / tolerance <= self.simulated_fps / self.measured_fps <= tolerance

    @property
    def self_check(self) -> str:
        subject = "the whole ladder" if self.others else "this run"
        both = (
            f"{self.simulated_fps:,.1f} fps for {subject}, which measured {self.measured_fps:,.1f}"
        )
        if self.recorded.recorded_input:
            return f"With pictures coming as they did, the simulation gives {both}."
        if self.recorded.machine.rivals:
            return f"With {self.setup.machine.rival} beside it, the simulation is fitted to {both}."
        if self.is_within(AGREES):
            return f"The simulation gives {both}."
        if self.is_within(PLAUSIBLE):
            return f"The simulation gives {both}. They disagree, so its figures are rough."
        return f"The simulation gives {both}. They disagree: something outside it slowed this run."

    @property
    def machine_is_full(self) -> bool:
        setup = self.setup
        idle, cpus = setup.machine.cpu_idle, setup.machine.cpus or 1
        used = self.survey.used_cpus
        if used >= (1 - SPARE) * (setup.machine.capacity or cpus):
            return True
        return self.recorded.machine.rivals > 0 if idle is None else idle < SPARE * (idle + used)

    @property
    def _alone(self) -> Scenario:
        others = tuple(each.recorded_threading for each in self.others)
        return Scenario(
            self.recorded_threading, Machine.recorded(self.setup.machine), others=others
        )

    @cached_property
    def _swelling(self) -> float:
        """How much longer the recorded CPU times are than their work, as threads shared cores."""
        machine = replace(self._alone.machine, rivals=self.setup.machine.rival_cpus)
        as_it_ran, swelling = replace(self._alone, machine=machine, recorded_input=True), 1.0
        for _ in range(3 if machine.cpus_per_core > 1 else 0):
            outcome = self._simulate(as_it_ran, swelling)
            swelling = outcome.busy_cpus / outcome.work if outcome.work else 1
        return swelling

    @cached_property
    def _has_one_caller(self) -> bool:
        return len({each.survey.first.caller.events["tid"].mode()[0] for each in self.rungs}) == 1

    @cached_property
    def _workloads(self) -> list[Workload]:
        if not self.others:
            return [self.workload]
        workloads, options = (
            [each.workload for each in self.rungs],
            [each.setup.x264 for each in self.rungs],
        )
        return as_one_job(workloads, options, one_caller=self._has_one_caller)

    def _fps(self, scenario: Scenario) -> float:
        outcome = self.outcome(scenario)
        return outcome.steady_fps if self.steady_only else outcome.fps

    def _waited_for_input(self, alone: Scenario) -> bool:
        """Whether the application's sleep explains the time that the simulation lacks."""
        if self.others and sum(1 - each.steady.application_share for each in self.rungs) > 0.5:
            return False  # It slept in the other rungs' calls.
        lost, asleep = 1 - self.measured_fps / self._fps(alone), self.steady.application_asleep
        return lost > 1 - 1 / AGREES and asleep >= max(ASLEEP, min(0.5, lost - 0.2))

    def _rivals(self, alone: Scenario) -> float:
        """How many threads of other programs would slow the simulation to the measured speed."""
        setup, ratio = self.setup, self._fps(alone) / self.measured_fps
        idle, others = setup.machine.cpu_idle, setup.machine.rival_cpus
        if idle is not None:
            cpus = setup.machine.cpus or 1
            if idle >= SPARE * cpus or others < SPARE * cpus:
                return 0
            if ratio <= AGREES:
                return others
        elif ratio <= PLAUSIBLE or not self._threads_waited_for_cpus():
            return 0
        low, high = 0.0, alone.machine.cpus * ratio
        for _ in range(6):
            middle = (low + high) / 2
            crowded = replace(alone, machine=replace(alone.machine, rivals=middle))
            low, high = (middle, high) if self._fps(crowded) > self.measured_fps else (low, middle)
        return (low + high) / 2

    def _threads_waited_for_cpus(self) -> bool:
        """In a trace without the machine's load, that is the only sign of other programs."""
        steady = self.steady
        if self.survey.lookahead_left_open:
            return False
        return (steady.waiting_for_cpu or 0) > 0.2 * (steady.in_slices - (steady.in_ref_waits or 0))

    def _simulate(self, scenario: Scenario, swelling: float) -> Outcome:
        rungs, threadings = [], (scenario.threading, *scenario.others)
        for model, recorded, threading in zip(self.rungs, self._workloads, threadings, strict=True):
            workload = recorded.less_swelling(swelling).scaled(dict(scenario.faster))
            workload = workload.less_on_the_caller(
                scaling_spread(self.setup, scenario.machine.cpus)
            )
            if scenario.sync_lookahead is not None:
                workload = replace(workload, sync_lookahead=scenario.sync_lookahead)
            lag = row_lag(model.setup, threading.threads) if scenario.waits_for_references else None
            rungs.append(Rung(workload, threading, References(model.setup.x264.ref, lag)))
        gaps_us, arrivals_us = rungs[0].workload.frames["gap_us"], None
        if scenario.input_fps:
            arrivals_us = (np.arange(len(gaps_us)) * 1e6 / scenario.input_fps).tolist()
        elif scenario.recorded_input:
            arrivals_us = (gaps_us.cum_sum() - gaps_us[0]).to_list()
        one_caller = not self.others or self._has_one_caller
        return simulate(rungs, scenario.machine, arrivals_us, one_caller=one_caller)


def model_of(survey: Survey) -> Model | None:
    return None if survey.workload is None else Model(survey, survey.workload)
