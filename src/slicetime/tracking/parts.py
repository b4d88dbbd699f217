"""A stretch of a run's records and samples, in memory or on disk."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from slicetime.errors import SlicetimeError
from slicetime.tracking.spill import Spill, Spilled

# No phase has this name.
RECORDS = ""
# A row takes about this much while tables are built from it.
ROW_BYTES = 250
# Unpacking a table keeps one CPU busy.
READERS = 2


@dataclass(frozen=True)
class Part:
    tables: Mapping[str, pl.DataFrame | Spilled]
    """The samples by phase, and the `RECORDS`, in the narrowest types that fit."""
    heights: Mapping[str, int]
    filled: frozenset[str]
    """The columns of the records that have a value."""
    start_us: int
    end_us: int
    frames: range
    frame_count: int
    earlier: pl.DataFrame
    """The last records before it with which a frame went in."""

    def table(self, name: str) -> pl.DataFrame:
        found = self.tables[name]
        return found.read() if isinstance(found, Spilled) else found

    def column(self, table: str, name: str) -> pl.Series:
        """Unpacking one column takes a fifth of the time of its table."""
        found = self.tables[table]
        return (found.read([name]) if isinstance(found, Spilled) else found)[name]

    def spilled(self, spill: Spill) -> Self:
        tables = {
            n: spill.keep(self.table(n)) if h else self.table(n) for n, h in self.heights.items()
        }
        return replace(self, tables=tables)


def filled_in(records: pl.DataFrame) -> frozenset[str]:
    return frozenset(column.name for column in records if column.count())


def table_of(parts: Sequence[Part], name: str, wanted: pl.Expr | None = None) -> pl.DataFrame:
    """One table of them all, or the `wanted` rows of it."""
    if wanted is None and len(parts) > 1:
        check_room(sum(part.heights[name] for part in parts))
    tables = (part.table(name) for part in parts)
    return pl.concat(
        (t if wanted is None else t.filter(wanted) for t in tables), how="diagonal_relaxed"
    )


def joined(parts: Sequence[Part], frames: range | None = None) -> Part:
    """As one part in memory, perhaps with only the rows of these frames."""
    wanted = None if frames is None else pl.col("frame").is_between(frames.start, frames.stop - 1)
    inside = [part for part in parts if frames is None or part.frames.start in frames]
    check_room(sum(sum(part.heights.values()) for part in inside) // 2)
    with ThreadPoolExecutor(READERS) as pool:
        reading = {name: pool.submit(table_of, parts, name, wanted) for name in parts[0].tables}
    tables = {name: each.result() for name, each in reading.items()}
    return Part(
        tables=tables,
        heights={name: table.height for name, table in tables.items()},
        filled=filled_in(tables[RECORDS]),
        start_us=parts[0].start_us,
        end_us=parts[-1].end_us,
        frames=range(min(p.frames.start for p in parts), max(p.frames.stop for p in parts)),
        frame_count=sum(part.frame_count for part in parts),
        earlier=parts[0].earlier,
    )


def grouped(parts: Iterable[Part], records: int) -> list[list[Part]]:
    """Neighbours, so that each group has about this many records or more."""
    groups: list[list[Part]] = []
    for part in parts:
        if not groups or sum(each.heights[RECORDS] for each in groups[-1]) >= records:
            groups.append([])
        groups[-1].append(part)
    if len(groups) > 1 and sum(each.heights[RECORDS] for each in groups[-1]) < records / 4:
        groups[-2:] = [groups[-2] + groups[-1]]
    return groups


def check_room(rows: int) -> None:
    if (needed := rows * ROW_BYTES) > 1 << 28 and needed > (free := _free_bytes()):
        raise SlicetimeError(
            f"holding this trace whole needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB "
            "are free; choose a part with --frames, or use run.parts()"
        )


def _free_bytes() -> int:
    import psutil

    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        # A container's limit, which the machine's figure does not show.
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free
