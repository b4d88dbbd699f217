"""The tables of `likwid-perfctr`, drawn or as CSV."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from slicetime import Bars, Metric, Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._reading import (
    CUT_SHORT,
    Number,
    bars,
    loose,
    measured,
    number,
    ratio,
    table,
    without_unfinished_line,
)

# likwid-mpirun names a thread by its host, rank and CPU.
THREAD = r"(?:(?i:Core|HWThread|GPU) \d|[\w.-]{1,255}:\d+:\d)"
DRAWN = loose(rf"\| (?:Event \| Counter|Metric|Region Info) \| {THREAD}")
CSV = re.compile(r"TABLE,(?:Region ([^,\n]{1,200}),)?Group (\d+) ([\w ]{1,20}),([^,\n]*)")
RULE = re.compile(r"\+-[-+]*+")
HEADING = loose(r"(?:Region ([^,|]{1,200}), )?Group (\d{1,4}): (\S+)")
MPI_HEADING = loose(r"(?:Region[:,]\s*+([^\s,|]{1,200}),* )?Group[:,]\s*+(\d{1,4})()(?!\S*\w)")
MPI_CSV = re.compile(r"Event,Counter,[\w.-]{1,255}:\d+:\d")
KINDS = {"Event": "events", "Metric": "metrics", "Region Info": "region"}

INSTRUCTIONS = r"INSTR?_RETIRED(_ANY)?|RETIRED_INSTRUCTIONS|PM_RUN_INST_CMPL"
CYCLES = r"CPU_CLK_UNHALTED_CORE|CPU_CLOCKS_UNHALTED|CPU_CYCLES|PM_RUN_CYC"
# Each count of stalled cycles, with the count of cycles that it is a part of.
STALLS = {
    r"UOPS_\w+_STALL_CYCLES": r"CPU_CLOCK_UNHALTED_TOTAL_CYCLES",
    r"CYCLE_ACTIVITY_(STALLS_TOTAL|CYCLES_NO_EXECUTE)": CYCLES,
}

Cells = list[str]
PerCore = dict[str, float]


@dataclass
class Block:
    """One group in one region. Each table is a heading and its rows."""

    title: str
    tables: dict[str, list[Cells]] = field(default_factory=dict)
    damaged: bool = False
    _open: list[Cells] = field(default_factory=list)

    def add(self, cells: Cells) -> None:
        if cells[0] in KINDS and len(set(cells)) == len(cells):
            kind = KINDS[cells[0]] + (" (STAT)" if "Sum" in cells else "")
            self._open = self.tables[kind] = [cells]
        elif self._open and len(cells) == len(self._open[0]):
            self._open.append(cells)
        else:
            self.damaged = True

    def counts(self, event: str) -> PerCore:
        heading, *rows = self.tables.get("events", [[]])
        # With EDGEDETECT, a counter counts stalls and not their cycles.
        found = (
            r for r in rows if re.fullmatch(event, r[0]) and "EDGEDETECT" not in "".join(r[1:2])
        )
        cells = zip(heading[2:], map(number, next(found, [])[2:]), strict=False)
        return {core: count for core, count in cells if count is not None}


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """LIKWID tables and CSV"""
    if DRAWN.search(head):
        blocks = _drawn_blocks(read_text(path))
    elif CSV.search(head):
        blocks = _csv_blocks(read_text(path))
    elif MPI_CSV.search(head):
        blocks = _mpi_csv_blocks(read_text(path))
    else:
        return None
    damaged = any(block.damaged for block in blocks)
    blocks = [block for block in blocks if any(len(rows) > 1 for rows in block.tables.values())]
    if not blocks:
        raise SlicetimeError("this LIKWID report has no whole row; copy it with its line breaks")

    tables: dict[str, pl.DataFrame] = {}
    metrics: list[Metric] = []
    charts: list[Bars] = []
    prefixes = set()
    for place, block in enumerate(blocks, 1):
        prefix = f"{block.title}, " if len(blocks) > 1 else ""
        prefix = f"{block.title} #{place}, " if prefix in prefixes else prefix
        prefixes.add(prefix)
        tables |= {prefix + kind: _table(rows) for kind, rows in block.tables.items()}
        metrics += _metrics(block, prefix)
        charts += _charts(block)
    notes = [block.title for block in blocks if len(blocks) == 1]
    if any("metrics (STAT)" in block.tables for block in blocks):
        notes.append(
            "CPI is pooled from the counts. LIKWID's Avg weighs idle and busy cores alike."
        )
    return Report(
        format="LIKWID report",
        tables=tables,
        metrics=metrics,
        bars=charts,
        notes=notes,
        warnings=[CUT_SHORT] if damaged else [],
    )


def _drawn_blocks(text: str) -> list[Block]:
    blocks = [Block("LIKWID")]
    segments = [" ".join(segment.split()) for segment in RULE.split(text)]
    for segment in segments:
        if not segment.startswith("|"):
            blocks += [
                Block(_title(*found))
                for found in HEADING.findall(segment) or MPI_HEADING.findall(segment)
            ]
            continue
        for row in segment.replace("| |", "|\n|").split("\n"):
            # The text after the last bar is empty, or a cell that was cut.
            if cells := [cell.strip() for cell in row.split("|")[1:-1]]:
                blocks[-1].add(cells)
    last = blocks[-1].tables.values()
    blocks[-1].damaged |= segments[-1].startswith("|") or (text.endswith("-") and not segments[-1])
    blocks[-1].damaged |= min(map(len, last), default=0) < 2
    return blocks


def _csv_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    inside, announced = False, 0
    *lines, unfinished = text.split("\n")
    for line in [*lines, unfinished] if unfinished.endswith(",") else lines:
        cells = line.strip().rstrip(",").split(",")
        if found := CSV.match(line.strip()):
            title = _title(found[1], found[2], found[4])
            if not blocks or title != blocks[-1].title or found[3] == "Raw":
                blocks.append(Block(title))
            inside, announced = True, int(number(cells[-1]) or 0)
        elif cells[0] == "STRUCT" or len(cells) < 2:
            inside = False
        elif inside:
            blocks[-1].add(cells)
    if blocks:
        rows = [*blocks[-1].tables.values()][-1][1:] if blocks[-1].tables else []
        blocks[-1].damaged |= len(rows) < announced or unfinished.strip()[-1:] not in ("", ",")
    return blocks


def _mpi_csv_blocks(text: str) -> list[Block]:
    blocks = []
    pieces = MPI_HEADING.split(text)
    for region, group, body in zip(
        [None, *pieces[1::4]], ["1", *pieces[2::4]], pieces[::4], strict=True
    ):
        blocks.append(Block(_title(region, group, "")))
        finished, blocks[-1].damaged = without_unfinished_line(body)
        for tables in re.split(r"(?m)^(?=Event,)", finished, maxsplit=1)[1:]:
            for cells in (row.strip().rstrip(",").split(",") for row in tables.splitlines()):
                if len(cells) > 1:
                    blocks[-1].add(cells)
    return blocks


def _title(region: str | None, group: str, name: str) -> str:
    if not name:
        return f"{region}: group {group}" if region else f"group {group}"
    return f"{region}: {name}" if region else f"group {group}: {name}"


def _table(rows: list[Cells]) -> pl.DataFrame:
    heading, texts = rows[0], 2 if rows[0][0] == "Event" else 1
    names = [name.lower() for name in heading[:texts]] + heading[texts:]
    values: list[list[str | Number]] = [[*r[:texts], *map(number, r[texts:])] for r in rows[1:]]
    return table([dict(zip(names, row, strict=True)) for row in values])


def _pooled(part: PerCore, whole: PerCore, scale: int = 1) -> float | None:
    cores = [core for core in part if core in whole]
    return ratio(sum(part[core] for core in cores), sum(whole[core] for core in cores), scale)


def _stalls(block: Block) -> tuple[PerCore, PerCore]:
    pairs = ((block.counts(stalls), block.counts(cycles)) for stalls, cycles in STALLS.items())
    return next((pair for pair in pairs if all(pair)), ({}, {}))


def _metrics(block: Block, prefix: str) -> list[Metric]:
    instructions, cycles = block.counts(INSTRUCTIONS), block.counts(CYCLES)
    busiest = max(instructions.values()) if len(instructions) > 1 else None
    total = sum(instructions.values()) if instructions else None
    values = {
        "cores": (len(instructions) or None, ""),
        "instructions": (total, ""),
        "cycles": (sum(cycles.values()) if cycles else None, ""),
        "cpi": (_pooled(cycles, instructions), "cycles per instruction"),
        "stall_share": (_pooled(*_stalls(block), scale=100), "% of cycles"),
        "imbalance": (ratio(busiest, total, len(instructions)), "x the mean, on the busiest core"),
    }
    return measured({prefix + name: value for name, value in values.items()})


def _charts(block: Block) -> Iterator[Bars]:
    instructions, (stalls, all_cycles) = block.counts(INSTRUCTIONS), _stalls(block)
    cpi = {core: ratio(n, instructions.get(core)) for core, n in block.counts(CYCLES).items()}
    stalled = {core: ratio(n, all_cycles.get(core), 100) for core, n in stalls.items()}
    yield bars(f"{block.title}: instructions", "instructions", instructions.items())
    yield bars(f"{block.title}: CPI", "cycles per instruction", cpi.items())
    yield bars(f"{block.title}: stalls", "% of cycles", stalled.items())
    if not instructions:
        heading, *rows = block.tables.get("events", [[]])
        for row in rows:
            yield bars(row[0], "events", zip(heading[2:], map(number, row[2:]), strict=True))
