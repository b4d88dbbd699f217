"""Keeping a tracker's steps, to make whole runs of them."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from operator import attrgetter
from typing import cast

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.errors import SlicetimeError
from slicetime.model.phase import spellings
from slicetime.model.pipeline import events_around
from slicetime.reading.fields import OWN_COLUMNS, check_field_count
from slicetime.reading.plain_lines import touches
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.parts import RECORDS, Part, check_room, filled_in
from slicetime.tracking.run import Contents, Origin, Run
from slicetime.tracking.spill import Spill
from slicetime.tracking.tables import Tables

# More than any encoder holds between taking a picture and giving its frame.
HELD_PICTURES = 1024
# Narrowing a shorter table costs more time than its memory is worth.
NARROW_ROWS = 1000


class Store:
    """One run's steps since it was last cut."""

    def __init__(self, run: Follower) -> None:
        self.run, self.held = run, 0
        self._tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._fields: set[str] = set()
        self._cut_us, self._cut_frames = run.start_us or 0, 0
        self._earlier: pl.DataFrame | None = None

    def add(self, step: Step, first: int = 0, end: int = sys.maxsize) -> None:
        """Keep the step's records from `first` to before `end`, and the samples they gave."""
        fields = [name for name in step.records.columns if not name.startswith("_")]
        self._tables[RECORDS].append(_narrow(records := step.records[first:end].select(fields)))
        self.held += records.height
        for name, samples in step.samples.items():
            low, high = np.searchsorted(samples.rows, [first, end])
            if high > low or not self._tables[name]:
                self._tables[name].append(_narrow(samples.table()[low:high]))

    def cut(self) -> Part:
        tables = {n: pl.concat(each, how="diagonal_relaxed") for n, each in self._tables.items()}
        records, run = tables[RECORDS], self.run
        self._fields |= (filled := filled_in(records))
        low, high = (
            cast(int, end or 0) for end in (records["frame"].min(), records["frame"].max())
        )
        earlier = records.clear() if self._earlier is None else self._earlier
        part = Part(
            tables=tables,
            heights={name: table.height for name, table in tables.items()},
            filled=filled,
            start_us=self._cut_us,
            end_us=run.end_us,
            frames=range(low, high + 1),
            frame_count=run.frame_count - self._cut_frames,
            earlier=earlier,
        )
        entered = records.filter(pl.col("event").is_in(spellings(run.pipeline.enters)))
        entered = pl.concat([earlier, entered], how="diagonal_relaxed").tail(HELD_PICTURES)
        # A copy, or the few rows would keep the whole table in memory.
        self._earlier = entered.select(
            pl.selectors.by_name(*OWN_COLUMNS, "pts", require_all=False)
        )[np.arange(entered.height)]
        self._tables = defaultdict(list, {name: [table.clear()] for name, table in tables.items()})
        self.held, self._cut_us, self._cut_frames = 0, run.end_us, run.frame_count
        return part

    def build(self, parts: Sequence[Part], origin: Origin) -> Run:
        return Run(
            number=self.run.number,
            encoder=self.run.encoder,
            settings=self.run.settings,
            start_us=parts[0].start_us,
            wall_us=max(0, parts[-1].end_us - parts[0].start_us),
            pipeline=self.run.pipeline,
            _contents=self.contents(parts),
            _origin=origin,
        )

    def contents(self, parts: Sequence[Part]) -> Contents:
        run, catalogue = self.run, self.run.catalogue
        own = run.phases
        # The first pipeline's phases are columns of every run's tables.
        phases = tuple(dict.fromkeys([*own, *catalogue.phases_in(catalogue.pipelines[0])]))
        foreign = frozenset(catalogue.phases.keys() - set(own))
        return Contents(
            tables=Tables(run.pipeline, run.guests, parts, phases, foreign),
            warnings=run.warnings,
            fields=tuple(sorted(self._fields - set(OWN_COLUMNS))),
            frame_count=sum(part.frame_count for part in parts),
        )


def _narrow(table: pl.DataFrame) -> pl.DataFrame:
    """Halve a table's memory. Times stay wide, because they are added to."""
    if table.height < NARROW_ROWS:
        return table.drop("enc") if "enc" in table else table
    narrowed = []
    for column in table:
        if column.dtype == pl.Int64 and column.name not in ("t_us", "start_us"):
            # Checking the extremes is much quicker than a cast that checks every value.
            if all(-(2**31) <= cast(int, end or 0) < 2**31 for end in (column.min(), column.max())):
                column = column.cast(pl.Int32, wrap_numerical=True)
        elif column.name == "enc":
            continue
        narrowed.append(column)
    return pl.DataFrame(narrowed)


class LimitCheck:
    """Refuses a trace before it outgrows the limits."""

    def __init__(self) -> None:
        self._events: set[str] = set()
        self._fields: set[str] = set()
        self.held = 0

    def count(self, records: pl.DataFrame) -> None:
        self._events.update(records["event"].unique())
        self._fields.update(name for name in records.columns if not name.startswith("_"))
        self.held += records.height
        check_field_count(len(self._fields) - len(OWN_COLUMNS))
        if len(self._events) > limits.EVENT_NAMES:
            raise SlicetimeError(
                f"the trace has more than {limits.EVENT_NAMES:,} different event names; "
                "put what varies in a key=value field"
            )
        check_room(self.held)


class Shelf:
    """Each run's parts: in memory while they are few, and after that on disk."""

    def __init__(self, writer: Executor) -> None:
        self._writer, self._spill, self._records = writer, Spill(), 0
        self._parts: dict[Follower, list[Part]] = defaultdict(list)
        self._in_memory: list[tuple[list[Part], int]] = []
        self._writing: Future[None] | None = None

    def put(self, run: Follower, part: Part) -> None:
        # Waiting here keeps parts from piling up before a slow disk, or a full one.
        parts = self.parts_of(run)
        self._in_memory.append((parts, len(parts)))
        parts.append(part)
        self._records += part.heights[RECORDS]
        if self._records > limits.RECORDS_IN_MEMORY:
            self._writing = self._writer.submit(self._write)

    def parts_of(self, run: Follower) -> list[Part]:
        if self._writing:
            self._writing.result()
        return self._parts[run]

    def _write(self) -> None:
        while self._in_memory:
            parts, at = self._in_memory.pop()
            parts[at] = parts[at].spilled(self._spill)


def _in_outline(step: Step) -> Step:
    pipeline, vocabulary = step.run.pipeline, step.run.catalogue.vocabulary
    if not pipeline.life:
        return step
    lived = {*pipeline.life, *spellings(pipeline.work)}
    is_call = np.isin(step.records["_code"], vocabulary.codes(events_around(pipeline)))
    calls = step.records.filter(is_call)[OWN_COLUMNS]
    return Step(
        step.run, calls, {n: s if n in lived else s.none() for n, s in step.samples.items()}
    )


def collect_runs(batches: Iterable[list[Step]], origin: Origin, focus: range | None) -> list[Run]:
    """Of a long trace's frames outside `focus`, only the lives and the calls are kept."""
    stores: dict[Follower, Store] = {}
    with ThreadPoolExecutor(1) as writer:
        check, shelf = LimitCheck(), Shelf(writer)
        for steps in batches:
            for step in steps:
                is_long = step.records["_order"][0] > limits.RECORDS_IN_MEMORY
                if is_long and not touches(step.records["frame"].to_numpy(), focus):
                    step = _in_outline(step)
                check.count(step.records)
                if step.run not in stores:
                    stores[step.run] = Store(step.run)
                stores[step.run].add(step)
            while check.held > limits.PART_RECORDS:
                fullest = max(stores.values(), key=attrgetter("held"))
                check.held -= fullest.held
                shelf.put(fullest.run, fullest.cut())
    runs = []
    for store in sorted(stores.values(), key=lambda store: store.run.number):
        last = [store.cut()] if store.held else []
        runs.append(store.build(shelf.parts_of(store.run) + last, origin))
    return runs
