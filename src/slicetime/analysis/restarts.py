"""Noticing that a stream's encoder is gone, or was started again."""

from collections.abc import Sequence
from dataclasses import replace

from slicetime.analysis.monitor import Status
from slicetime.model.diagnosis import Incident
from slicetime.tracking.follower import Follower


class Restarts:
    """A restart is an encoder that begins when all before it have ended. Those that begin beside
    another, as a ladder's rungs do, are none."""

    def __init__(self) -> None:
        self._gaps_us: dict[int, int | None] = {}
        """By run: how long no encoder ran before it, or None if it was no restart."""
        self._count = 0

    def added_to(self, statuses: Sequence[Status], runs: Sequence[Follower]) -> list[Status]:
        pairs = list(zip(statuses, runs, strict=True))
        for _, run in pairs:
            if run.number not in self._gaps_us:
                self._judge(run, [pair for pair in pairs if pair[1].number < run.number])
        self._gaps_us = {
            r.number: self._gaps_us[r.number] for r in runs if r.number in self._gaps_us
        }
        return [
            replace(each, restarts=self._count, incidents=[*self._incidents(run), *each.incidents])
            for each, run in pairs
        ]

    def _judge(self, run: Follower, earlier: Sequence[tuple[Status, Follower]]) -> None:
        gap_us = min(((run.start_us or 0) - each.end_us for _, each in earlier), default=0)
        if gap_us <= 0:
            self._gaps_us[run.number] = None
        # The lines of one that still runs may only be late.
        elif not any(status.state == "running" for status, _ in earlier):
            self._gaps_us[run.number] = gap_us
            self._count += 1

    def _incidents(self, run: Follower) -> list[Incident]:
        if not (gap_us := self._gaps_us.get(run.number)):
            return []
        text = f"restarted, after {gap_us / 1e6:.1f} s without a frame"
        return [Incident(t_us=0, duration_us=gap_us, text=text)]


def with_absence(statuses: Sequence[Status]) -> list[Status]:
    """A stream that never comes back has no restart to tell of it."""
    if not (gone_us := min((each.gone_us for each in statuses), default=0)):
        return list(statuses)
    last = max(statuses, key=lambda each: each.began_us + each.length_us)
    text = f"no encoder for {gone_us / 1e6:.1f} s so far"
    absence = Incident(t_us=last.length_us, duration_us=gone_us, text=text)
    return [replace(s, incidents=[*s.incidents, absence]) if s is last else s for s in statuses]
