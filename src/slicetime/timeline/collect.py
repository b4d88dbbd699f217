"""Keeping a tracker's steps, to make whole runs of them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.errors import SlicetimeError
from slicetime.reading.fields import OWN_COLUMNS, check_field_count
from slicetime.timeline.run import Run
from slicetime.timeline.tracker import RunState, Step, Tracker


class Store:
    def __init__(self) -> None:
        self.records: list[pl.DataFrame] = []
        self.samples: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def add(self, step: Step, first: int, end: int) -> None:
        """Keep the step's records from `first` to before `end`, and the samples they gave."""
        fields = [name for name in step.records.columns if not name.startswith("_")]
        self.records.append(_narrow(step.records[first:end].select(fields)))
        for name, samples in step.samples.items():
            low, high = np.searchsorted(samples.rows, [first, end])
            if high > low or not self.samples[name]:
                self.samples[name].append(_narrow(samples.table()[low:high]))

    def build(self, state: RunState, tracker: Tracker) -> Run:
        records = pl.concat(self.records, how="diagonal_relaxed")
        fields = sorted(name for name in records.columns if name not in OWN_COLUMNS)
        fields = [name for name in fields if records[name].count()]
        return Run(
            number=tracker.runs.index(state) + 1,
            encoder=state.encoder,
            settings=tracker.settings_of(state),
            warnings=tracker.warnings(state),
            phases=tuple(self.samples),
            fields=tuple(fields),
            start_us=state.start_us or 0,
            wall_us=state.wall_us,
            frame_count=state.frame_count,
            _records=records.select(*OWN_COLUMNS, *fields),
            _samples={
                name: pl.concat(parts, how="diagonal_relaxed")
                for name, parts in self.samples.items()
            },
        )


def _narrow(table: pl.DataFrame) -> pl.DataFrame:
    """Halve a table's memory. Times stay wide, because they are added to."""
    narrowed = []
    for column in table:
        if column.dtype == pl.Int64 and column.name not in ("t_us", "start_us"):
            small = column.cast(pl.Int32, strict=False)
            column = small if small.null_count() == column.null_count() else column
        elif column.name == "enc":
            continue
        narrowed.append(column)
    return pl.DataFrame(narrowed)


class Census:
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
        if self.held > limits.HELD_RECORDS:
            raise SlicetimeError(
                f"more than {limits.HELD_RECORDS:,} records are too many to hold; "
                "the summary and 'stats --every' read any length"
            )


def collect_runs(tracker: Tracker, batches: Iterable[list[Step]]) -> list[Run]:
    stores: dict[RunState, Store] = defaultdict(Store)
    census = Census()
    for steps in batches:
        for step in steps:
            census.count(step.records)
            stores[step.run].add(step, 0, step.records.height)
    return [stores.pop(state).build(state, tracker) for state in tracker.runs if state in stores]
