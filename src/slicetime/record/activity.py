"""What each of the command's processes does, as lines of the trace. Only their names are kept."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from urllib.parse import quote

from slicetime import proc
from slicetime.model.activity import BY_TERMINAL, STOPPED
from slicetime.record.names import UNNAMED, name_of
from slicetime.record.sampler import Sampler
from slicetime.record.waits import Waits

UNSEEN = "short-lived processes"
# A suspension is the news of a reading from this length on.
LONG_US = 500_000
AT_A_TERMINAL = {"read/device", "write/device", "write/stderr"}


@dataclass
class _Tally:
    """Of one process, since the last lines."""

    inner_pid: int
    usage: proc.Usage
    name: str | None = None
    samples: int = 0
    doing: Counter[str] = field(default_factory=Counter)


class Activity:
    def __init__(self, since_us: int, older: Iterable[int]) -> None:
        """The `older` processes ran before the recording did."""
        self._since_us = since_us
        self._tallies: dict[int, _Tally] = {}
        self._resting: dict[int, _Tally] = {}
        self._waits = Waits()
        self._older = {pid: usage for pid in older if (usage := proc.usage_of(pid))}
        self._unclaimed_us = 0
        """What parents have reported of their children, less what those were seen to use."""
        self._last_ended = 0, UNSEEN
        self.cpu_us = 0
        self.suspension: str | None = None
        """How the whole job was stopped since the last lines."""

    def note(self, sampler: Sampler) -> None:
        if (pid := sampler.pid) in self._resting:
            self._tallies[pid] = self._resting.pop(pid)
        if not (tally := self._tallies.get(pid)):
            usage = self._older.get(pid, proc.Usage("", False, False, 0, 0))
            tally = self._tallies[pid] = _Tally(proc.inner_id(pid), usage)
        if sampler.states:
            tally.samples += 1
            tally.doing.update(set(self._doing(sampler)))

    def lines(self, now_us: int, alive: Collection[int], resting: Set[int]) -> str:
        """A line for each process but those at rest, for the time since the last call."""
        rows, ended = [], []
        for pid in self._resting.keys() - resting:
            self._tallies[pid] = self._resting.pop(pid)
        for pid, tally in list(self._tallies.items()):
            before, current = tally.usage, proc.usage_of(pid)
            now = current or before
            doing = self._doing_since(tally, now, now_us - self._since_us)
            name = tally.name if tally.name == now.name else name_of(pid, now.name) or tally.name
            shown = name or (UNNAMED if pid in alive else UNSEEN)
            rows.append((tally.inner_pid, shown, now.own_us - before.own_us, tally.samples, doing))
            self._unclaimed_us += now.children_us - before.children_us
            self._tallies[pid] = _Tally(tally.inner_pid, now, name)
            if pid in resting and current:
                self._resting[pid] = self._tallies.pop(pid)
            elif pid not in alive or not current:
                # Its parent may have reported it already, so it must be set off in this reading.
                del self._tallies[pid]
                if pid not in self._older:
                    self._unclaimed_us -= now.own_us + now.children_us
                    ended.append((now.own_us, tally.inner_pid, shown))
        if ended:
            # Of several, the one that has worked most is the likeliest to have gone on with it.
            worked_us, inner_pid, shown = max(ended)
            self._last_ended = (inner_pid, shown) if worked_us else (0, UNSEEN)
        if self._unclaimed_us > 0:
            # A process's last moments are known only from its parent.
            rows.append((*self._last_ended, self._unclaimed_us, 0, {}))
            self._unclaimed_us, self._last_ended = 0, (0, UNSEEN)
        since_us, self._since_us = self._since_us, now_us
        self.cpu_us += sum(row[2] for row in rows)
        self._waits.forget(alive)
        self.suspension = None
        return "".join(
            f"# slicetime enc=command from_us={since_us} to_us={now_us} pid={pid} "
            f"name={quote(name, errors='replace')} cpu_us={cpu_us} samples={samples} "
            f"doing={','.join(f'{what}:{count}' for what, count in doing.items())}\n"
            for pid, name, cpu_us, samples, doing in rows
        )

    def _doing_since(self, tally: _Tally, now: proc.Usage, length_us: int) -> Mapping[str, int]:
        is_idle = now.own_us - tally.usage.own_us < length_us / 2
        if self.suspension and is_idle and length_us > LONG_US:
            tally.samples = max(1, tally.samples)
            return {self.suspension: tally.samples}
        if not now.is_stopped:
            return tally.doing
        by_terminal = now.is_in_background and not AT_A_TERMINAL.isdisjoint(tally.doing)
        return {BY_TERMINAL if by_terminal else STOPPED: tally.samples}

    def _doing(self, sampler: Sampler) -> Iterator[str]:
        """Each thread's activity, as `computing`, `write/stderr` or `read/pipe/PEER`."""
        for tid, state in sampler.states.items():
            if state == "running":
                yield from ("computing", *sampler.work_of(tid))
            elif state in ("open", "read", "write", "poll"):
                yield from self._waits.labels(sampler, tid, self._tallies.keys())
