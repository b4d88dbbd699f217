"""Pairing one run's events into samples of its phases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.arrays import Ints, Mask
from slicetime.damage import Damage, Flaw
from slicetime.model.phase import Event, Match, Phase, spellings
from slicetime.reading.events import Vocabulary
from slicetime.tracking import search
from slicetime.tracking.search import NOWHERE

ABSENT = -1
COLUMNS = ("frame", "t_us", "_code", "_epoch", "tid", "cpu")


@dataclass(frozen=True)
class Samples:
    """One phase's samples in a batch, as positions in `columns`."""

    columns: dict[str, Ints]
    starts: Ints
    stops: Ints
    rows: Ints
    """Which record of the batch gave each sample."""
    duration_us: Ints

    @property
    def frames(self) -> Ints:
        return self.columns["frame"].take(self.stops)

    def none(self) -> "Samples":
        return Samples(self.columns, *[self.rows[:0]] * 4)

    def table(self) -> pl.DataFrame:
        starts, stops = self.starts, self.stops
        table = {
            "frame": pl.Series(self.frames),
            "start_us": pl.Series(self.columns["t_us"][starts]),
            "duration_us": pl.Series(self.duration_us),
        }
        tid, cpu = self.columns.get("tid"), self.columns.get("cpu")
        if tid is not None:
            table["tid"] = _null_unless(tid[stops] != ABSENT, tid[stops])
        if cpu is not None:
            known = (cpu[starts] >= 0) & (cpu[stops] >= cpu[starts])
            if tid is not None:
                known &= tid[starts] == tid[stops]
            table["cpu_us"] = _null_unless(known, cpu[stops] - cpu[starts])
        return pl.DataFrame(table)


def _null_unless(known: Mask, values: Ints) -> pl.Series:
    return pl.Series(values) if known.all() else pl.Series(values).set(pl.Series(~known), None)


class Pairer:
    """Carries the records that a later end may still need from each batch to the next."""

    def __init__(
        self, phases: Sequence[Phase], vocabulary: Vocabulary, damage: Mapping[str, Damage]
    ) -> None:
        """Phases that share a `damage` count a record once between them."""
        self._phases, self._vocabulary, self._damage = phases, vocabulary, damage
        self._carried: dict[str, Ints] = {"frame": np.empty(0, np.int64)}
        self._open: dict[str, Ints] = {}
        self.seen: set[str] = set()

    def pair(self, records: pl.DataFrame) -> dict[str, Samples]:
        window = _Window(self._after_carried(records), records.height, self._vocabulary, self._open)
        samples = {phase.name: window.sample(phase) for phase in self._phases}
        flawed = defaultdict(list)
        for name, flaw, ends in window.flawed:
            flawed[self._damage[name], flaw].append(ends - window.first_new)
        for (damage, flaw), rows in flawed.items():
            damage.add(flaw, records["_line"][np.unique(np.concatenate(rows))].to_list())

        self.seen.update(self._vocabulary.names[code] for code in window.codes_seen())
        kept = window.worth_carrying()
        self._carried = {name: column[kept] for name, column in window.columns.items()}
        self._open = {name: np.searchsorted(kept, open_) for name, open_ in window.open.items()}
        return samples

    def _after_carried(self, records: pl.DataFrame) -> dict[str, Ints]:
        columns = {}
        for name in COLUMNS:
            if name in records or name in self._carried:
                old, new = self._carried.get(name), records.get_column(name, default=None)
                if old is None:
                    old = np.full(len(self._carried["frame"]), ABSENT, np.int8)
                if new is None:
                    new = pl.repeat(ABSENT, records.height, eager=True)
                new = new.fill_null(ABSENT) if new.has_nulls() else new
                columns[name] = np.concatenate([old, new.to_numpy()])
        return columns


class _Window:
    """The carried records followed by one batch."""

    def __init__(
        self, columns: dict[str, Ints], new: int, vocabulary: Vocabulary, open_: dict[str, Ints]
    ) -> None:
        self.columns, self._vocabulary = columns, vocabulary
        self.first_new = len(columns["frame"]) - new
        self.open = dict(open_)
        self.flawed: list[tuple[str, Flaw, Ints]] = []
        # numpy sorts 16-bit numbers by radix, in linear time.
        order = np.argsort(columns["_code"], kind="stable")
        codes = np.arange(1, vocabulary.other + 1, dtype=np.int16)
        bounds = np.searchsorted(columns["_code"], codes, sorter=order)
        self._by_code = np.split(order, bounds)[:-1]
        self._queues: dict[str, tuple[Ints, Ints]] = {}
        self._found: dict[tuple[Event, Event, Match], Ints] = {}
        self._closed: dict[tuple[str, Event], Mask] = {}

    def sample(self, phase: Phase) -> Samples:
        time, epoch = self.columns["t_us"], self.columns["_epoch"]
        trigger = phase.at or phase.stop
        ends = self._new(trigger)
        if not len(ends) and phase.match != "queue":
            return Samples(self.columns, ends, ends, ends, ends)

        def find(event: Event) -> Ints:
            return self._find(event, trigger, phase.match)

        starts = self._dequeue(phase, ends) if phase.match == "queue" else find(phase.start)
        if phase.match == "frame" and "tid" in self.columns and not (phase.at or phase.only_if):
            starts = self._on_own_thread(phase, starts, ends)
        if phase.fallback and (starts == NOWHERE).any():
            starts = np.where(starts == NOWHERE, find(phase.fallback), starts)
        stops = find(phase.stop) if phase.at else ends
        wanted = np.ones(len(ends), bool)
        if phase.unless_open:
            wanted &= self._outside(phase.unless_open, trigger)
        found = (starts != NOWHERE) & (stops != NOWHERE)
        self._note(phase, Flaw.NO_START, ends[wanted & ~found & (not phase.optional)])

        wanted &= found
        if epoch[0] != epoch[-1]:
            wanted &= epoch[starts] == epoch[ends]
        if phase.only_if:
            left, right = find(phase.only_if[0]), find(phase.only_if[2])
            compare = np.less if phase.only_if[1] == "<" else np.less_equal
            wanted &= (
                (left != NOWHERE) & (right != NOWHERE) & compare(*map(time.take, (left, right)))
            )
        duration = time.take(stops) - time.take(starts)
        self._note(phase, Flaw.BACKWARDS, ends[wanted & (duration < 0)])
        wanted &= duration >= 0
        good = slice(None) if wanted.all() else np.flatnonzero(wanted)
        rows = ends[good] - self.first_new
        return Samples(self.columns, starts[good], stops[good], rows, duration[good])

    def codes_seen(self) -> list[int]:
        return [code for code, positions in enumerate(self._by_code) if len(positions)]

    def worth_carrying(self) -> Ints:
        recent = [positions[-limits.REMEMBERED :] for positions in self._by_code]
        keep = np.zeros(len(self.columns["frame"]), bool)
        keep[np.concatenate([*recent, *self.open.values()])] = True
        return np.flatnonzero(keep)

    @cached_property
    def _frame_keys(self) -> Ints:
        return search.as_keys(self.columns["frame"])

    @cached_property
    def _thread_keys(self) -> Ints:
        return search.as_keys(self.columns["tid"].astype(np.int64, copy=False))

    def _frame_and_thread_keys(self, starts: Ints, ends: Ints) -> Ints:
        """Only at these positions, as the pairs of a whole batch are slow to number."""
        if "tid" not in self.columns or not len(both := np.concatenate([starts, ends])):
            return self._frame_keys
        threads, keys = self._thread_keys.take(both), np.zeros_like(self._frame_keys)
        keys[both] = search.as_keys(self._frame_keys.take(both) * (threads.max() + 1) + threads)
        return keys

    def _note(self, phase: Phase, flaw: Flaw, ends: Ints) -> None:
        if len(ends):
            self.flawed.append((phase.name, flaw, ends))

    def _on_own_thread(self, phase: Phase, latest: Ints, ends: Ints) -> Ints:
        """Each end's start on its own thread, unless it has none or another thread has ended it."""
        tid, starts = self.columns["tid"], self._all(phase.start)
        crossing = tid[ends][tid[latest] != tid[ends]]
        if not len(crossing) or not np.isin(crossing, tid[starts]).any():
            return latest
        every_end = self._all(phase.stop)
        own = search.latest_with_key(
            starts, every_end, self._frame_and_thread_keys(starts, every_end)
        )
        own[tid[every_end] == ABSENT] = NOWHERE
        strangers = every_end[own == NOWHERE][::-1]
        taken_at = np.full(len(tid) + 1, len(tid))
        taken_at[search.latest_with_key(starts, strangers[::-1], self._frame_keys)[::-1]] = (
            strangers
        )
        own = _unforgotten(own[len(own) - len(ends) :], starts, ends)
        return np.where((own != NOWHERE) & (taken_at[own] > ends), own, latest)

    def _all(self, event: Event) -> Ints:
        groups = [self._by_code[code] for code in set(self._vocabulary.codes(spellings(event)))]
        present = [group for group in groups if len(group)] or groups[:1]
        return present[0] if len(present) == 1 else np.sort(np.concatenate(present))

    def _new(self, event: Event) -> Ints:
        positions = self._all(event)
        return positions[np.searchsorted(positions, self.first_new) :]

    def _find(self, event: Event, trigger: Event, match: Match) -> Ints:
        """For each new `trigger`, the position of the `event` that it goes with."""
        if (event, trigger, match) not in self._found:
            starts, ends = self._all(event), self._new(trigger)
            if match == "latest" or (match == "thread" and "tid" not in self.columns):
                found = search.latest(starts, ends)
            else:
                keys = self._frame_keys if match == "frame" else self._thread_keys
                found = _unforgotten(search.latest_with_key(starts, ends, keys), starts, ends)
            self._found[event, trigger, match] = found
        return self._found[event, trigger, match]

    def _dequeue(self, phase: Phase, ends: Ints) -> Ints:
        every_start = self._all(phase.start)
        waiting = np.concatenate([self.open.get(phase.name, ends[:0]), self._new(phase.start)])
        starts = search.oldest_open(waiting, ends, self._frame_and_thread_keys(waiting, ends))
        self._queues[phase.name] = waiting, ends[starts != NOWHERE]
        still_open = waiting[np.isin(waiting, starts, invert=True, kind="table")]
        self.open[phase.name] = still_open[-limits.REMEMBERED :]
        return _unforgotten(starts, every_start, ends)

    def _outside(self, queue: str, trigger: Event) -> Mask:
        """For each new `trigger`, whether its frame has nothing open in the `queue` phase."""
        if (queue, trigger) not in self._closed:
            ends, keys = self._new(trigger), self._frame_keys
            self._closed[queue, trigger] = search.all_closed(*self._queues[queue], ends, keys)
        return self._closed[queue, trigger]


def _unforgotten(found: Ints, starts: Ints, ends: Ints) -> Ints:
    """Drop starts too old to be carried, so that a result never depends on where a batch ends."""
    far = np.flatnonzero(ends - found > limits.REMEMBERED)
    age = np.searchsorted(starts, ends[far]) - np.searchsorted(starts, found[far])
    found[far[age > limits.REMEMBERED]] = NOWHERE
    return found
