"""Reading events that are in a polars frame already."""

import threading
from collections.abc import Iterator

import polars as pl

from slicetime.damage import Damage
from slicetime.errors import SlicetimeError
from slicetime.reading.events import Vocabulary
from slicetime.reading.fields import NUMERIC_FIELDS, OWN_COLUMNS, typed
from slicetime.reading.parser import TimeUnit, in_microseconds
from slicetime.reading.reader import Batch


class TableReader:
    """Rows are taken in order of time. A `run` column, as exports have, keeps runs apart."""

    def __init__(self, events: pl.DataFrame, vocabulary: Vocabulary, unit: TimeUnit) -> None:
        if missing := [name for name in OWN_COLUMNS if name not in events]:
            raise SlicetimeError(
                f"the table has no column {missing[0]!r}; it needs {', '.join(OWN_COLUMNS)}"
            )
        if events.is_empty():
            raise SlicetimeError("the table has no rows; give it a row for each event")
        self.vocabulary, self.damage = vocabulary, Damage()
        self.stop, self.bytes_read = threading.Event(), 0
        self._events, self._unit = events, unit

    def __iter__(self) -> Iterator[Batch]:
        vocabulary, events = self.vocabulary, self._events
        if "enc" not in events:
            events = events.rename({"run": "enc"}, strict=False)
        events = pl.DataFrame([_checked(c) for c in events if not c.name.startswith("_")])
        name = pl.col("event").str.to_lowercase()
        code = name.replace_strict(vocabulary.code_of, default=vocabulary.other)
        spelled = code.replace_strict(dict(enumerate(vocabulary.names)), default=pl.col("event"))
        records = events.with_columns(
            spelled.cast(pl.Categorical).alias("event"),
            _code=code.cast(pl.Int16),
            _mark=events.hash_rows(),
            _line=pl.int_range(pl.len()),
        )
        records = in_microseconds(records, self._unit, self.damage)
        if records.is_empty():
            raise SlicetimeError("every row's frame or t_us is out of range; count both from 0")
        records = records.sort("t_us", maintain_order=True)
        yield Batch(records.with_columns(_order=pl.int_range(pl.len())).rechunk())

    def place(self, line: int) -> str:
        return f"row {line}"


def _checked(column: pl.Series) -> pl.Series:
    name = column.name
    if name in OWN_COLUMNS and column.has_nulls():
        raise SlicetimeError(f"the table's {name} is null in row {column.is_null().arg_max()}")
    if name in ("event", "enc", "type"):
        return column.cast(pl.String)
    if name not in (*OWN_COLUMNS, *NUMERIC_FIELDS, "tid"):
        return column
    if column.dtype.is_temporal() and name == "t_us":
        return column.dt.total_microseconds() if column.dtype == pl.Duration else column.dt.epoch()
    if column.dtype.is_float():
        column = column.round().cast(pl.Int64, strict=False)
    if name in OWN_COLUMNS and not column.dtype.is_integer():
        raise SlicetimeError(f"the table's {name} is {column.dtype}; cast it to whole numbers")
    if name in OWN_COLUMNS:
        return column.cast(pl.Int64, strict=False).fill_null(-1)
    return typed(name, column.cast(pl.String)).alias(name)
