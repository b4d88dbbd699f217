"""Which thread each span ran on."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from slicetime.analysis.styles import declared_looks
from slicetime.model.phase import spellings
from slicetime.model.pipeline import Look
from slicetime.tracking.run import Run

# More thread ids than this mean that the program starts a thread for every frame.
MAX_LANES = 128


@dataclass(frozen=True)
class Lanes:
    names: list[str]
    spans: dict[str, pl.DataFrame]
    """Each phase's spans, with the `row` of their lane."""
    inferred: bool


def thread_lanes(run: Run, spans: dict[str, pl.DataFrame]) -> Lanes:
    """Lay out `spans`, which may be a part of the run's, leaving out the delays."""
    looks = declared_looks(run)
    layout = _Layout(looks)
    has_pool = run.pipeline.work and any(look.thread for look in looks.values())
    inferred = bool(has_pool) and layout.add_pool(run, spans)
    delays = [name for name, look in looks.items() if look.kind == "delay"]
    rest = {n: t for n, t in spans.items() if t.height and n not in (*layout.rows, *delays)}
    layout.add_threads({name: table for name, table in rest.items() if _keeps_to_threads(table)})
    for name, table in rest.items():
        if name not in layout.rows:
            layout.add_packed(name, table)
    placed = {
        name: table.with_columns(row=layout.rows[name].cast(pl.Int32)).drop_nulls("row")
        for name, table in spans.items()
        if name in layout.rows and table.height
    }
    return Lanes(layout.names, placed, inferred)


class _Layout:
    def __init__(self, looks: Mapping[str, Look]) -> None:
        self._looks = looks
        self.names: list[str] = []
        self.rows: dict[str, pl.Expr | pl.Series] = {}
        self._row_of_tid: dict[int, int] = {}

    def add_pool(self, run: Run, spans: dict[str, pl.DataFrame]) -> bool:
        """A lane for the caller and each worker. True if the workers' had to be inferred."""
        pipeline, work = run.pipeline, spellings(run.pipeline.work)[0]
        on_caller, on_workers = (
            [name for name, look in self._looks.items() if look.thread == thread]
            for thread in ("caller", "worker")
        )
        tids = run.phase(work)["tid"]
        workers = tids.drop_nulls().unique().sort().to_list()
        callers = {tid for name in on_caller for tid in run.phase(name)["tid"].unique()}
        hand_overs = filter(None, (pipeline.hands_over, *pipeline.collects[:1]))
        alone = bool(callers) and not any(run.phase(name).height for name in hand_overs)
        self.names.append("caller")
        self._row_of_tid = dict.fromkeys(callers - {None}, 0)
        self.rows |= dict.fromkeys(on_caller, pl.lit(0))
        if set(workers) <= callers if workers else alone:
            self.rows |= dict.fromkeys(on_workers, pl.lit(0))
            return False
        if inferred := tids.has_nulls() or len(workers) > MAX_LANES:
            packed = pack(spans[work]) + 1
            row_of_frame = spans[work].select("frame", row=packed).unique("frame", keep="first")
            by_frame = pl.col("frame").replace_strict(*row_of_frame.get_columns(), default=None)
            self.rows |= dict.fromkeys(on_workers, by_frame) | {work: packed}
        else:
            self._row_of_tid |= {tid: row for row, tid in enumerate(workers, 1)}
            self.rows |= dict.fromkeys(on_workers, self._by_tid())
        count = packed.n_unique() if inferred else len(workers)
        self.names += [f"worker {number}" for number in range(1, count + 1)]
        return inferred

    def add_threads(self, spans: dict[str, pl.DataFrame]) -> None:
        phases_on: dict[int, list[str]] = defaultdict(list)
        for name, table in spans.items():
            for tid in sorted(set(table["tid"].unique()) - self._row_of_tid.keys()):
                phases_on[tid].append(name)
        labels = list(map(self._label, phases_on.values()))
        self._row_of_tid |= {tid: row for row, tid in enumerate(phases_on, len(self.names))}
        self._add_lanes(labels)
        self.rows |= dict.fromkeys(spans, self._by_tid())

    def add_packed(self, name: str, spans: pl.DataFrame) -> None:
        packed = pack(spans)
        self.rows[name] = packed + len(self.names)
        self._add_lanes([name] * packed.n_unique())

    def _add_lanes(self, labels: list[str]) -> None:
        numbers: Counter[str] = Counter()
        for label in labels:
            numbers[label] += 1
            self.names.append(f"{label} {numbers[label]}" if labels.count(label) > 1 else label)

    def _label(self, phases: list[str]) -> str:
        """A thread is named for its role, or for its only phase."""
        prefixes = {name.partition("_")[0] + "_" for name in self._looks}
        shared = prefixes.pop() if len(prefixes) == 1 else ""
        roles = (self._looks.get(name, Look()).thread for name in phases)
        return next(
            filter(None, roles),
            phases[0].removeprefix(shared) if len(phases) == 1 else "thread",
        )

    def _by_tid(self) -> pl.Expr:
        return pl.col("tid").replace_strict(self._row_of_tid, default=None)


def _keeps_to_threads(spans: pl.DataFrame) -> bool:
    """Spans that cross threads can overlap on the thread that ends them."""
    if spans["tid"].has_nulls() or spans["tid"].n_unique() > MAX_LANES:
        return False
    return not overlap(spans, "tid")


def overlap(spans: pl.DataFrame, key: str) -> bool:
    """Whether any two spans with the same `key` overlap."""
    ordered = spans.select(key, "start_us", "end_us").sort(key, "start_us", "end_us")
    follows = pl.col(key) == pl.col(key).shift()
    return bool(
        ordered.select((follows & (pl.col("end_us").shift() > pl.col("start_us"))).any()).item()
    )


def pack(spans: pl.DataFrame) -> pl.Series:
    """Lane numbers under which spans do not overlap, using as few lanes as can be."""
    order = spans["start_us"].arg_sort()
    starts, ends = (spans[column][order].to_list() for column in ("start_us", "end_us"))
    busy_until: list[tuple[int, int]] = []
    lanes = []
    for start, end in zip(starts, ends, strict=True):
        if busy_until and (busy_until[0][0] <= start or len(busy_until) == MAX_LANES):
            lane = busy_until[0][1]
            heapq.heapreplace(busy_until, (end, lane))
        else:
            lane = len(busy_until)
            heapq.heappush(busy_until, (end, lane))
        lanes.append(lane)
    return pl.Series(lanes, dtype=pl.Int32)[order.arg_sort()]
