"""Reading sources as one stream of records."""

import bisect
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.damage import Damage, Flaw
from slicetime.errors import NoRecordsError
from slicetime.reading.chunks import CHUNK_BYTES, read_chunks
from slicetime.reading.events import Vocabulary
from slicetime.reading.parser import Parsed, Parser, TimeUnit
from slicetime.reading.settings import Settings
from slicetime.reading.source import CutShortError, Source, check_readable, name_of

PARSERS = 2


@dataclass(frozen=True)
class Batch:
    """Records with `_line` and `_order` counted through the stream; None while a pipe is quiet."""

    records: pl.DataFrame | None
    settings: Sequence[Settings] = ()


class Reader:
    def __init__(
        self,
        sources: Sequence[Source],
        vocabulary: Vocabulary,
        *,
        time_unit: TimeUnit = "us",
        all_fields: bool = False,
        chunk_bytes: int = CHUNK_BYTES,
        focus: range | None = None,
    ) -> None:
        for source in sources:
            check_readable(source)
        self.vocabulary = vocabulary
        self.damage = Damage()
        self.stop = threading.Event()
        self.bytes_read = 0
        self._sources, self._chunk_bytes = sources, chunk_bytes
        self._parser = Parser(vocabulary, time_unit, all_fields=all_fields)
        self._first_lines: list[int] = []
        self._line, self._focus = 1, focus
        self._record_count = 0

    def __iter__(self) -> Iterator[Batch]:
        with ThreadPoolExecutor(PARSERS) as pool:
            for source in self._sources:
                if not self.stop.is_set():
                    self._first_lines.append(self._line)
                    yield from self._read(source, pool)
                    self._line += 1
        if not self._record_count:
            raise NoRecordsError(self._why_empty())

    def place(self, line: int) -> str:
        """A line of the stream, as the user would look it up."""
        which = bisect.bisect_right(self._first_lines, line) - 1
        place = f"line {line - self._first_lines[which] + 1}"
        return f"{place} of {name_of(self._sources[which])}" if len(self._sources) > 1 else place

    def _read(self, source: Source, pool: ThreadPoolExecutor) -> Iterator[Batch]:
        parsing: deque[Future[Parsed]] = deque()
        cut_short = False
        try:
            for chunk in read_chunks(source, self.stop, self._chunk_bytes):
                if chunk:
                    self.bytes_read += len(chunk)
                    focus = self._focus if self._record_count > limits.RECORDS_IN_MEMORY else None
                    parsing.append(pool.submit(self._parser.parse, chunk, focus))
                while len(parsing) > (PARSERS if chunk else 0):
                    yield self._batch(parsing.popleft().result())
                if not chunk:
                    yield Batch(None)
        except CutShortError:
            cut_short = True
        while parsing:
            yield self._batch(parsing.popleft().result())
        if cut_short:
            self.damage.add(Flaw.CUT_SHORT, [self._line])

    def _batch(self, parsed: Parsed) -> Batch:
        line, first = self._line, self._record_count
        self._line += parsed.finished_lines
        self._record_count += parsed.records.height
        self.damage.merge(parsed.damage, line)
        # An expression would wait for polars' threads, which the parsers keep busy.
        lines = pl.Series("_line", parsed.records.drop_in_place("_line").to_numpy() + line)
        order = pl.Series("_order", np.arange(first, self._record_count))
        settings = [each._replace(lines=each.lines + line) for each in parsed.settings]
        return Batch(parsed.records.hstack([lines, order]), settings)

    def _why_empty(self) -> str:
        names = ", ".join(map(name_of, self._sources))
        found = "; ".join(self.damage.describe(self.place))
        if Flaw.DECIMAL in self.damage:
            return (
                f"no records in {names}, only {found}; "
                "print t= as a whole number, and name its unit with --time-unit"
            )
        return (
            f"no records in {names}{found and ', only '}{found}; "
            "a record looks like 'f=0 t=1500 encode_start', "
            "and 'slicetime record -o run.log -- COMMAND' makes a trace"
        )
