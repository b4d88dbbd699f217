"""Keeping a tracker's steps, to make whole runs of them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.errors import SlicetimeError
from slicetime.plugins.manager import Plugins
from slicetime.reading.fields import OWN_COLUMNS, check_field_count
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.run import Origin, Run
from slicetime.tracking.tables import Tables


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

    def build(self, run: Follower, origin: Origin) -> Run:
        records = pl.concat(self.records, how="diagonal_relaxed")
        fields = sorted(name for name in records.columns if name not in OWN_COLUMNS)
        fields = [name for name in fields if records[name].count()]
        own = run.catalogue.phases_in(run.pipeline)
        samples = {name: pl.concat(self.samples[name], how="diagonal_relaxed") for name in own}
        # The first pipeline's phases are columns of every run's tables, as they have always been.
        always = run.catalogue.phases_in(run.catalogue.pipelines[0])
        samples |= {name: self.samples[name][0].clear() for name in always if name not in own}
        foreign = frozenset(self.samples.keys() - samples.keys())
        return Run(
            number=run.number,
            encoder=run.encoder,
            settings=run.settings,
            warnings=run.warnings,
            phases=tuple(samples),
            fields=tuple(fields),
            start_us=run.start_us or 0,
            wall_us=run.wall_us,
            frame_count=run.frame_count,
            _tables=Tables(run.pipeline, records.select(*OWN_COLUMNS, *fields), samples, foreign),
            _origin=origin,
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
        if self.held > limits.HELD_RECORDS:
            raise SlicetimeError(
                f"more than {limits.HELD_RECORDS:,} records are too many to hold; "
                "the summary and 'stats --every' read any length"
            )


def collect_runs(batches: Iterable[list[Step]], title: str, plugins: Plugins) -> list[Run]:
    stores: dict[Follower, Store] = defaultdict(Store)
    check = LimitCheck()
    for steps in batches:
        for step in steps:
            check.count(step.records)
            stores[step.run].add(step, 0, step.records.height)
    runs: list[Run] = []
    origin = Origin(title, plugins, runs)
    runs += (stores.pop(run).build(run, origin) for run in sorted(stores, key=lambda r: r.number))
    return list(runs)
