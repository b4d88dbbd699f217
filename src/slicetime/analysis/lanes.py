"""Which thread each span ran on."""

import heapq
from dataclasses import dataclass

import polars as pl

from slicetime.timeline.run import Run

CALLER_PHASES = (
    "between_frames",
    "prolog",
    "prolog_cp",
    "prolog_rc",
    "prolog_etc",
    "lookahead_wait",
    "filter_wait",
    "join_wait",
    "epilog",
)
WORKER_PHASES = ("slice", "ref_wait", "peer_wait")
# A frame waits through these; no thread is in them.
DELAY_PHASES = ("thread_create", "idle", "join_first", "stop_first")
# More thread ids than x264 ever runs at once: it is starting a thread for every frame.
MAX_WORKERS = 128


@dataclass(frozen=True)
class Lanes:
    names: list[str]
    spans: dict[str, pl.DataFrame]
    """Each phase's spans, with the `row` of their lane."""
    inferred: bool


def thread_lanes(run: Run, spans: dict[str, pl.DataFrame]) -> Lanes:
    """Lay out `spans`, which may be a part of the run's, leaving out the delays."""
    tids = run.phase("slice")["tid"]
    workers = tids.drop_nulls().unique().sort().to_list()
    callers = set(pl.concat(run.phase(name)["tid"].unique() for name in CALLER_PHASES).drop_nulls())
    dispatched = any(run.phase(name).height for name in ("prolog", "join_wait"))
    on_caller = set(workers) <= callers if workers else not dispatched
    on_caller = on_caller and bool(workers or run.phase("between_frames").height)
    inferred = not on_caller and (tids.has_nulls() or len(workers) > MAX_WORKERS)

    names = ["caller"]
    row_of_tid = dict.fromkeys(callers, 0)
    rows: dict[str, pl.Expr | pl.Series] = dict.fromkeys(CALLER_PHASES, pl.lit(0))
    if on_caller:
        rows |= dict.fromkeys(WORKER_PHASES, pl.lit(0))
    elif inferred:
        rows["slice"] = packed = pack(spans["slice"]) + 1
        names += [f"worker {row}" for row in range(1, packed.n_unique() + 1)]
        row_of_frame = spans["slice"].select("frame", row=packed).unique("frame", keep="first")
        by_frame = pl.col("frame").replace_strict(*row_of_frame.get_columns(), default=None)
        rows |= {"ref_wait": by_frame, "peer_wait": by_frame}
    else:
        row_of_tid |= {tid: row for row, tid in enumerate(workers, 1)}
        names += [f"worker {row}" for row in range(1, len(workers) + 1)]
        rows |= dict.fromkeys(WORKER_PHASES, pl.col("tid").replace_strict(row_of_tid, default=None))

    for name, table in spans.items():
        if name in rows or name in DELAY_PHASES or table.is_empty():
            continue
        if set(table["tid"].unique()) <= row_of_tid.keys():
            rows[name] = pl.col("tid").replace_strict(row_of_tid)
        else:
            rows[name] = (packed := pack(table)) + len(names)
            count = packed.n_unique()
            names += [name] if count == 1 else [f"{name} {n + 1}" for n in range(count)]
    placed = {
        name: table.with_columns(row=rows[name].cast(pl.Int32)).drop_nulls("row")
        for name, table in spans.items()
        if name in rows and table.height
    }
    return Lanes(names, placed, inferred)


def pack(spans: pl.DataFrame) -> pl.Series:
    """Lane numbers under which spans do not overlap, using as few lanes as can be."""
    order = spans["start_us"].arg_sort()
    starts, ends = (spans[column][order].to_list() for column in ("start_us", "end_us"))
    busy_until: list[tuple[int, int]] = []
    lanes = []
    for start, end in zip(starts, ends, strict=True):
        if busy_until and (busy_until[0][0] <= start or len(busy_until) == MAX_WORKERS):
            lane = busy_until[0][1]
            heapq.heapreplace(busy_until, (end, lane))
        else:
            lane = len(busy_until)
            heapq.heappush(busy_until, (end, lane))
        lanes.append(lane)
    return pl.Series(lanes, dtype=pl.Int32)[order.arg_sort()]
