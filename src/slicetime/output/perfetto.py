"""Runs in the Trace Event format, within what Perfetto's importer accepts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from slicetime.analysis.lanes import pack, thread_lanes
from slicetime.analysis.timeline import on_time_axis, select_frames
from slicetime.model import Track
from slicetime.output.files import replacing
from slicetime.output.stats_text import run_title
from slicetime.output.text import JSON_FORMAT, printable
from slicetime.timeline.run import Run
from slicetime.timeline.tables import lives

# Perfetto counts in nanoseconds. A flow's ends go this far inside their spans, to bind to them.
NUDGE_US = 0.002
# Thread and flow ids are unique across runs. None is 0, which Perfetto takes for the process.
IDS_PER_RUN = 100_000
ROWS_PER_WRITE = 100_000


def save_perfetto(
    path: Path, runs: Sequence[tuple[Run, Sequence[Track]]], frames: range | None
) -> None:
    if frames is not None:
        select_frames(pl.concat(run.spans.select("frame") for run, _ in runs), frames)
    # Perfetto drops negative times, and a run's first record is not always its earliest.
    origin_us = min(run.events.select(pl.min("t_us")).item() for run, _ in runs)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(f'{{"format": {JSON_FORMAT}, "displayTimeUnit": "ms", "traceEvents": [\n')
        separator = ""
        for run, tracks in runs:
            for events in _events(run, tracks, frames, origin_us):
                for part in events.with_columns(pid=run.number).iter_slices(ROWS_PER_WRITE):
                    file.write(separator + ",\n".join(part.to_struct().struct.json_encode()))
                    separator = ",\n"
        file.write("\n]}\n")


def _events(
    run: Run, tracks: Sequence[Track], frames: range | None, origin_us: int
) -> Iterator[pl.DataFrame]:
    wanted = pl.col("frame").is_between(frames.start, frames.stop - 1) if frames else pl.lit(True)
    spans, names = _on_threads(run, {name: run.phase(name).filter(wanted) for name in run.phases})
    first_tid = run.number * IDS_PER_RUN
    spans = spans.with_columns(
        pl.col("start_us", "end_us") - origin_us, thread=pl.col("thread") + first_tid
    )
    yield _metadata("process_name", first_tid, name=run_title(run))
    for tid, name in enumerate(names, first_tid):
        yield _metadata("thread_name", tid, name=printable(name))
        yield _metadata("thread_sort_index", tid, sort_index=tid)
    yield spans.select(
        ph=pl.lit("X"),
        cat=pl.lit("x264"),
        name="phase",
        tid="thread",
        ts="start_us",
        dur="duration_us",
        args=pl.struct("frame", *["cpu_us"] * ("cpu" in run.fields)),
    )
    yield from _flows(spans, run.number)

    every = lives(run)
    shown = spans.select(pl.min("start_us"), pl.max("end_us")).row(0)
    for track in tracks:
        time = pl.col("t_us") + (run.start_us - origin_us)
        points = on_time_axis(track, run, every).data.drop_nulls().filter(time >= 0)
        yield points.filter(time.is_between(*shown) if frames else True).select(
            ph=pl.lit("C"),
            name=pl.lit(printable(track.name)),
            ts=time,
            args=pl.struct(pl.col("value").alias(f"({printable(track.unit) or 'value'})")),
        )


def _metadata(kind: str, tid: int, **args: object) -> pl.DataFrame:
    return pl.DataFrame([{"ph": "M", "name": kind, "tid": tid, "args": args}])


def _on_threads(run: Run, tables: dict[str, pl.DataFrame]) -> tuple[pl.DataFrame, list[str]]:
    """Every span with its `thread`, a place in the list of names."""
    numbered = {name: table.with_row_index() for name, table in tables.items()}
    lanes = thread_lanes(run, numbered)
    inferred = " (inferred)" * lanes.inferred
    names = [name + inferred * name.startswith("worker ") for name in lanes.names]
    parts = list(lanes.spans.values())
    for name, table in numbered.items():
        rest = table.join(lanes.spans.get(name, table.clear()), "index", "anti")
        rows = pack(rest)
        parts.append(rest.with_columns(row=rows + len(names)))
        names += [f"{name} {place + 1}" for place in range(rows.n_unique())]

    spans = pl.concat(parts).sort("start_us", "duration_us", descending=[False, True])
    threads: dict[tuple[int, int], int] = {(row, 0): row for row in range(len(names))}
    placed = [threads.setdefault(key, len(threads)) for key in _nested(spans)]
    names = [names[row] + f" (overlap {level})" * bool(level) for row, level in threads]
    return spans.with_columns(thread=pl.Series(placed, dtype=pl.Int64)), names


def _nested(spans: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """Perfetto drops a span that partly overlaps another, so that one moves to a further level."""
    open_ends: dict[int, list[list[int]]] = {}
    for row, start, end in spans.select("row", "start_us", "end_us").iter_rows():
        levels = open_ends.setdefault(row, [[]])
        for level, ends in enumerate(levels):
            while ends and ends[-1] <= start:
                ends.pop()
            if not ends or end <= ends[-1]:
                ends.append(end)
                yield row, level
                break
        else:
            levels.append([end])
            yield row, len(levels) - 1


def _flows(spans: pl.DataFrame, run_number: int) -> Iterator[pl.DataFrame]:
    """From each dispatch to its slices, and from each slice to the join. None points backwards."""
    phase = pl.col("phase").cast(pl.String)
    lasting = spans.filter(pl.col("duration_us") > 0)
    slices = lasting.filter(phase == "slice")
    dispatches = lasting.filter(phase == "prolog").unique("frame", keep="last", maintain_order=True)
    # A join of no length cannot hold a flow's end; the epilog begins at the same moment.
    joins = (
        lasting.filter(phase.is_in(["join_wait", "epilog"]))
        .unique("frame", keep="first", maintain_order=True)
        .join(spans.filter(phase == "join_wait"), "frame", "semi")
    )
    sent = pl.min_horizontal("end_us", "end_us_to") - NUDGE_US
    links = {
        "dispatch": (dispatches, slices, pl.max_horizontal("start_us_to", sent)),
        "join": (slices, joins, pl.col("end_us_to") - NUDGE_US),
    }
    for kind, (name, (source, target, arrived)) in enumerate(links.items()):
        pairs = source.join(target, "frame", suffix="_to", maintain_order="left")
        pairs = pairs.filter(sent > pl.col("start_us"))
        flow_id = (pl.int_range(pl.len()) * len(links) + kind) * IDS_PER_RUN + run_number
        common = {"cat": pl.lit("flow"), "name": pl.lit(name), "id": flow_id}
        yield pairs.select(**common, ph=pl.lit("s"), tid="thread", ts=sent.round(3))
        inside = (arrived + NUDGE_US / 2).round(3)
        yield pairs.select(**common, ph=pl.lit("f"), bp=pl.lit("e"), tid="thread_to", ts=inside)
