"""The order of the work: look, search on some samples, and check on others until the time is up."""

import itertools
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from slicetime.experiment.trials import Clock, FailedError
from slicetime.experiment.tune import plan
from slicetime.experiment.tune.ffmpeg_job import FfmpegJob
from slicetime.experiment.tune.goal import Goal
from slicetime.experiment.tune.job import Job, refusal
from slicetime.experiment.tune.latency import Limits, latency_s, limits_for
from slicetime.experiment.tune.quality import Curve, Match, Point, curve_of
from slicetime.experiment.tune.reel import Reel
from slicetime.experiment.tune.search import FRONTIER_ROWS, SURE_TURNS, Candidate, Search
from slicetime.experiment.tune.shares import Shares, shares_of
from slicetime.experiment.tune.space import Setting, Space
from slicetime.experiment.tune.stopwatch import Stopwatch
from slicetime.experiment.tune.survey import Survey
from slicetime.experiment.tune.threads import better_threads

# The parts of the time by which the search has its first timings, and by which it ends.
FIRST_TIMINGS, SEARCH_ENDS = 0.33, 0.48
MOST_TRIALS, MOST_TURNS, NARROW = 30, 20, 0.03
# With more of the CPUs busy than this, other thread counts cannot gain much.
FULL = 0.75


class Tuner:
    """It may be stopped at any moment, and what it has found by then stays valid."""

    def __init__(self, job: Job, goal: Goal, clock: Clock, survey: Survey) -> None:
        self.job, self.goal, self.survey, self._clock = job, goal, survey, clock
        finalists = 2 if goal.is_given else FRONTIER_ROWS
        frames, queued = survey.footage.frames, survey.footage.queued
        self.plan = plan.plan_for(
            frames, clock.seconds, survey.pace, survey.held, survey.cpus, finalists, queued
        )
        self.stopwatch = Stopwatch(job, clock, survey.footage, self.plan)
        self.search = Search(Space(job.encoder, survey.shown, {}), self.stopwatch.speedup)
        self.limits, self.threads = Limits(), dict[str, object]()
        self.why_no_threads = ""
        self.shares: Shares | None = None
        self.curve: Curve | None = None
        self.own_is_late = False
        self.finalists: list[Candidate] = []
        self._turn_s = 0.0

    @property
    def own_fps(self) -> float:
        if seconds := self.stopwatch.seconds():
            return self.survey.footage.frames / statistics.mean(seconds)
        return 1 / self.survey.pace.command_s

    @property
    def target(self) -> float:
        return self.goal.target(self.own_fps)

    @property
    def eligible(self) -> list[Candidate]:
        return [each for each in self.search.tried if not (each.is_own and self.own_is_late)]

    def changes(self, setting: Setting, match: Match | None = None) -> dict[str, object]:
        changes: dict[str, object] = (
            {"preset": setting.preset} if setting.preset != self.search.space.own.preset else {}
        )
        changes |= self.curve.for_command(match) if self.curve and match else {}
        switches = {name: True for name, _ in setting.options if name in ("cabac", "8x8dct")}
        return changes | dict(setting.options) | switches | self.threads | self.limits.changes

    def run(self) -> None:
        self._set_limits()
        self._search()
        self._check()

    def _set_limits(self) -> None:
        survey, encoder, fps = self.survey, self.job.encoder, float(self.survey.footage.fps)
        budget_s, options = self.goal.max_latency_s, survey.options
        if budget_s:
            limits_for(budget_s, options, encoder, fps, survey.cpus)
            self.own_is_late = latency_s(options, encoder, fps) > budget_s
        if survey.cpus > 1 and survey.busy_cpus < FULL * survey.cpus:
            self._choose_threads()
        if budget_s:
            threads = int(str(self.threads.get("threads", options.threads)))
            options = replace(
                options,
                threads=threads,
                lookahead_thread=1 if threads > options.threads else options.lookahead_thread,
            )
            self.limits = limits_for(budget_s, options, encoder, fps, survey.cpus)
            self.search = Search(
                Space(encoder, survey.shown, self.limits.caps), self.stopwatch.speedup
            )

    def _choose_threads(self) -> None:
        self._clock.doing, survey = "simulating threads", self.survey
        setting = (
            self.search.untried_mix(min(4, max(1.5, self.target)), None) or self.search.space.own
        )
        frames = min(survey.footage.frames, survey.held + 2 * self.plan.run_up + 40)
        # A recording cannot be cut short, so it must be sure to fit.
        if (
            frames * survey.pace.command_s * self.search.cpu_ratio(setting) ** 0.5 + 1
            > self._clock.seconds / 6
        ):
            self.why_no_threads = "there was no time to record a sample"
            return
        sample = self.job.sample(
            self.changes(setting), (survey.footage.frames - frames) // 2, frames
        )
        try:
            self.threads = better_threads(sample, self.job.scratch / "trace.log")
        except FailedError as error:
            self.why_no_threads = f"a sample could not be simulated ({error})"

    def _search(self) -> None:
        clock, search, footage = self._clock, self.search, self.survey.footage
        clock.doing = "cutting samples"
        reel = Reel(self.job, clock, "search", self.plan.search, footage.fps)
        clock.doing = "encoding with your settings"
        curves = (
            curve_of(reel, self.survey.shown, each, self.survey.cpus)
            for each in self.survey.metrics
        )
        if not (found := next(filter(None, curves), None)):
            raise refusal(
                "this command, as its samples score the same with fewer bits",
                "they may be blank or still; give a longer --for, another --metric, or a "
                "higher CRF",
            )
        self.curve, own = found
        search.add(Candidate(search.space.own, Match(0, 0, own), is_own=True))
        self._reel, self._own = reel, own
        if isinstance(self.job, FfmpegJob):
            clock.doing, x264_s = "timing the filters", own.encoded.cpu_s / reel.frames
            with suppress(FailedError):
                self.shares = shares_of(self.job, footage, clock, x264_s)
                search.x264_share = self.shares.x264
        # The two ends of the range tie x264's CPU time to the whole command's speed.
        stock = search.space.stock
        ends = dict.fromkeys([stock[0], *stock[-1:] * bool(self.threads or self.own_is_late)])
        self._take_turn([self._try(each) for each in ends if self.changes(each)])
        self._try_more(FIRST_TIMINGS, MOST_TRIALS // 2, least=2)
        if self.goal.is_given:
            self._take_turn(search.finalists(self.eligible, self.target, self.goal.max_bits)[:1])
        self._try_more(SEARCH_ENDS, MOST_TRIALS // 2)

    def _try_more(self, until: float, most: int, least: int = 0) -> None:
        for count, setting in enumerate(itertools.islice(self._proposals(), most)):
            if count >= least and self._clock.used_s > until * self._clock.seconds:
                return
            self._try(setting)

    def _proposals(self) -> Iterator[Setting]:
        search, max_bits, idle = self.search, self.goal.max_bits, 0
        # Without a goal, each part of the range gets its turn.
        for part in itertools.cycle((0.4, 0.7, 0.2, 0.55, 0.85)):
            target = self.target if self.goal.is_given else search.top_speedup**part
            idle += 1
            for propose in (search.untried_mix, search.untried_stock):
                if (setting := propose(target, max_bits)) and self.changes(setting):
                    idle = 0
                    yield setting
            if idle > 5:
                return

    def _try(self, setting: Setting) -> Candidate:
        assert self.curve
        self._clock.doing = f"trying {setting.label}"
        boost = self.search.boost_near(setting)
        match = self.curve.match(self._reel, self.changes(setting), self._own, boost, spare=0)
        self.search.add(candidate := Candidate(setting, match))
        return candidate

    def _take_turn(self, candidates: Sequence[Candidate]) -> None:
        self._clock.doing, start_s = "timing whole commands", self._clock.used_s
        self.stopwatch.take_turn(
            {
                each.setting: self.changes(each.setting, each.match)
                for each in candidates
                if not each.is_own
            }
        )
        self._turn_s = max(self._turn_s, self._clock.used_s - start_s)

    def _check(self) -> None:
        assert self.curve
        clock, search, goal = self._clock, self.search, self.goal
        clock.doing = "cutting other samples"
        reel = Reel(self.job, clock, "check", self.plan.check, self.survey.footage.fps)
        clock.doing, start_s = "checking your settings", clock.used_s
        own = self.curve.point(reel, {})
        search.tried[0].checked = Match(0, 0, own)
        scoring_s = clock.used_s - start_s - own.encoded.wall_s

        def check_s(candidate: Candidate) -> float:
            return own.encoded.wall_s * search.cpu_ratio(candidate.setting) + scoring_s

        self.finalists = search.frontier()
        while True:
            if goal.is_given:
                # New settings come into question only while there is time to time and check them.
                among = [
                    c
                    for c in self.eligible
                    if c.checked
                    or c in self.finalists[:2]
                    or clock.left_s > 3 * check_s(c) + 1.5 * self._turn_s
                ]
                self.finalists = search.finalists(
                    among or self.eligible, self.target, goal.max_bits
                )
            unchecked = [each for each in self.finalists if not each.checked]
            timings = [search.timing(each) for each in self.finalists]
            turns = min((each.turns if each else 0 for each in timings), default=MOST_TURNS)
            # Two encodes of each, as the first seldom hits the user's quality.
            spare_s = clock.left_s - 2 * sum(map(check_s, unchecked)) - clock.seconds / 20
            is_due = turns >= SURE_TURNS or spare_s < 1.5 * self._turn_s
            if unchecked and (is_due or not (goal.speedup or goal.fps)):
                # At a kept bitrate, the first is not even aimed at it.
                has_second = spare_s > 0 or self.curve.keeps_bitrate
                has_third = spare_s > sum(map(check_s, unchecked))
                self._check_quality(unchecked[0], reel, own, spare=has_second + has_third)
            elif self.stopwatch.turns >= MOST_TURNS or (
                turns >= 2 * SURE_TURNS and all(each and each.doubt < NARROW for each in timings)
            ):
                if not unchecked:
                    return
                self._check_quality(unchecked[0], reel, own, spare=2)
            else:
                self._take_turn(self.finalists)

    def _check_quality(self, candidate: Candidate, reel: Reel, own: Point, spare: int) -> None:
        assert self.curve
        self._clock.doing, changes = (
            f"checking {candidate.setting.label}",
            self.changes(candidate.setting),
        )
        boost = 0 if self.curve.keeps_bitrate else candidate.searched.boost
        candidate.checked = self.curve.match(reel, changes, own, boost, spare)
