"""One run's verdict, with all that its proposals and notes rest on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from slicetime.advise import copying
from slicetime.advise.culprits import Culprit, Suspects, notable, shares_in_words
from slicetime.advise.live import live_verdict, waits_for_source
from slicetime.model.command import Cause
from slicetime.model.diagnosis import Remedy
from slicetime.model.live import Live
from slicetime.x264.measure.application_time import Split
from slicetime.x264.measure.thread_use import Figures
from slicetime.x264.settings import Setup
from slicetime.x264.simulate.replay import Model

# On a full machine the application can take this much of the time, and not be the bottleneck.
LARGE_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class Case:
    setup: Setup
    figures: Figures
    bottleneck: str
    summary: str
    split: Split | None
    live: Live | None
    causes: Sequence[Cause]
    suspects: Suspects
    largest_size: tuple[int, int]
    """Among the pictures of the encoders in its process."""
    model: Model | None = None
    """Only one that agrees with the recording."""
    held_by: int | None = None
    """The run of the same job that this one waits for."""
    waits_its_turn: bool = False
    """Whether its wait for the application is really one for very many other encoders."""
    idles: bool = False
    """Whether it waits for a live source, so that more speed would gain nothing."""

    @property
    def is_paced(self) -> bool:
        return self.live is not None and self.live.paced

    @property
    def waits_for_others(self) -> bool:
        return bool(self.held_by or self.waits_its_turn)

    @property
    def application_to_blame(self) -> Split | None:
        """The parts of the wait for the application, where that wait is worth shortening."""
        waiting = self.figures.application_share
        is_large = self._others_fill_the_cpus and waiting >= LARGE_SHARE
        if self.waits_for_others or self.is_paced:
            return None
        return self.split if self.bottleneck == "application" or is_large else None

    @property
    def culprits(self) -> list[Culprit]:
        """The named work outside x264 that holds this run back."""
        if self.waits_for_others or self.idles:
            return []
        if self.bottleneck == "application":
            return self.work_waited_for
        return notable(self.suspects.outside) if self._others_fill_the_cpus else []

    @property
    def _others_fill_the_cpus(self) -> bool:
        """On full CPUs even light work is waited for, so a profile has the last word on that."""
        return self.bottleneck == "cpu" and (self.suspects.x264_part or 0) <= 1 - LARGE_SHARE

    @property
    def work_waited_for(self) -> list[Culprit]:
        return self.suspects.behind_wait(self.figures.application_share, self.split)

    @property
    def copy(self) -> Remedy | None:
        return None if self.causes else copying.copy_instead(self.setup, self.suspects)

    @property
    def minor_sections(self) -> set[str]:
        """Those of the text that do not answer the question."""
        is_in_threads = self.bottleneck not in ("application", "cpu") and not self.live
        shown = {"incidents": self.live, "shares": is_in_threads or not self.suspects.every}
        return {"evidence", *(name for name, is_shown in shown.items() if not is_shown)}

    def cause_of(self, time: str) -> Cause | None:
        """A known cause that explains this time, and so replaces the general advice on it."""
        return next((cause for cause in self.causes if time in cause.explains), None)


def settled(case: Case) -> Case:
    """The threads' verdict, in the light of the profile, causes, the job and a live stream."""
    live, bottleneck, summary = case.live, case.bottleneck, _with_names(case)
    idles = case.is_paced or bool(live and bottleneck == "cpu" and waits_for_source(live))
    if cause := case.cause_of("cpu"):
        bottleneck, summary = "cpu", cause.summary
    elif bottleneck == "application" and (cause := case.cause_of("application")):
        summary = cause.summary
    if case.held_by:
        summary = f"it waits for run {case.held_by}, which holds the job back"
    elif case.waits_its_turn and not live:
        summary = (
            f"it waits its turn among {case.figures.other_encoders + 1} encoders of one ffmpeg"
        )
    elif live:
        bottleneck, summary = live_verdict(live, bottleneck, summary, _waited_for(case))
    if case.copy and not idles:
        summary += f"; {copying.FINDING}"
    return replace(case, bottleneck=bottleneck, summary=summary, idles=idles)


def _with_names(case: Case) -> str:
    if case.bottleneck == "application" and (culprits := case.work_waited_for):
        waits = f"x264 waits for its next picture {case.figures.application_share:.0%}"
        return f"{shares_in_words(culprits)}; {waits} of the time"
    named = [each for each in case.suspects.every if each.uses[0].kind != "unknown"]
    if case.bottleneck != "cpu" or not (culprits := notable(named)):
        return case.summary
    # Where others take the CPUs, that is the news.
    parts = [shares_in_words(culprits), case.summary]
    return "; ".join(reversed(parts) if case.setup.machine.is_crowded else parts)


def _waited_for(case: Case) -> str:
    if culprits := case.work_waited_for:
        return culprits[0].words
    split = case.split
    return split.names[split.largest] if split and split.largest not in ("read", "other") else ""
