"""The one parser of `key=value` text, for records and for settings."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from slicetime import limits
from slicetime.arrays import Ints
from slicetime.errors import SlicetimeError
from slicetime.reading.layouts import Layouts
from slicetime.reading.ranges import MAX_DIGITS

# Mail turns spaces into no-break spaces, which in Latin-1 decode to U+FFFD.
BLANK = r"[ \t\xa0\ufffd]"
WORD = r"""[^\s"'`\x00-\x1f\x7f\ufffd]+"""
# A record's fields end at the first text that is not one of these.
FIELD = rf"""[A-Za-z][\w.-]*=(?:"[^"]*"|{WORD})"""
PAIR = r'(?:^|[\s\ufffd])[\w.-]+=(?:"[^"]*"|[^\s"\x01\ufffd]*)'
NUMERIC_FIELDS = ("cpu", "process_cpu", "pts", "bytes")
OWN_COLUMNS = ("frame", "t_us", "event")


def key_values(texts: pl.Series) -> pl.DataFrame:
    """A row of `index`, `key` and `value` for each pair in each text."""
    pair = pl.col("pair").str.strip_chars_start(" \t\xa0\ufffd").str.splitn("=", 2)
    return (
        pl.DataFrame({"pair": texts.str.extract_all(PAIR)})
        .with_row_index()
        .explode("pair")
        .drop_nulls()
        .select("index", pair.struct.rename_fields(["key", "value"]).struct.unnest())
        .with_columns(pl.col("value").str.strip_chars('"'))
    )


def field_columns(texts: pl.Series, only: Collection[str] | None = None) -> list[pl.Series]:
    """A column for each key, or for `only` some."""
    pairs = key_values(texts).with_columns(pl.col("key").str.to_lowercase())
    if only is not None:
        pairs = pairs.filter(pl.col("key").is_in(only))
    columns = []
    for key, group in _by_key(pairs):
        values = typed(key, group["value"])
        columns.append(_column(key, values, group["index"].to_numpy(), len(texts)))
    return columns


def simple_field_columns(texts: Layouts) -> list[pl.Series]:
    """The same, where each pair is a space, a key without digits, `=` and a bare value."""
    key_bytes, value_bytes = (pl.col(name).str.len_bytes() for name in ("key", "value"))
    ends = (key_bytes + value_bytes + len(" =")).cum_sum().over("index")
    columns = []
    for key, group in _by_key(
        key_values(texts.examples).with_columns(offset=ends - value_bytes, length=value_bytes)
    ):
        layouts, offsets, lengths = (
            group["index"].to_numpy(),
            texts.offsets.copy(),
            np.zeros_like(texts.lengths),
        )
        offsets[layouts] += group["offset"].to_numpy()
        lengths[layouts] = group["length"].to_numpy()
        found, rows = replace(texts, offsets=offsets, lengths=lengths).only(lengths > 0)
        if (
            key in NUMERIC_FIELDS
            and group["value"].str.contains(f"^[0-9]{{1,{MAX_DIGITS - 1}}}$").all()
        ):
            values = pl.Series(found.ranges().numbers())
        else:
            distinct, which = found.ranges().distinct()
            values = typed(key, distinct.texts())[which]
        columns.append(_column(key, values, rows, len(texts.of_line)))
    return columns


def _by_key(pairs: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    check_field_count(pairs["key"].n_unique())
    return [(str(key), group) for (key,), group in pairs.group_by("key", maintain_order=True)]


def _column(key: str, values: pl.Series, rows: Ints, height: int) -> pl.Series:
    """Null but in these `rows`. Of two values for a row, the later counts."""
    which = np.full(height, len(values), np.uint32)
    which[rows] = np.arange(len(values))
    column = values.extend_constant(None, 1).rechunk()[pl.Series(which)]
    return column.alias(f"{key}_field" if key in OWN_COLUMNS else key)


def check_field_count(count: int) -> None:
    if count > limits.FIELD_NAMES:
        raise SlicetimeError(
            f"the trace has more than {limits.FIELD_NAMES} different field names; "
            "put what varies in a field's value"
        )


def typed(key: str, values: pl.Series) -> pl.Series:
    if key != "tid" and key not in NUMERIC_FIELDS:
        return values.str.strip_chars_end(",;)]}") if key == "enc" else values
    numbers = values.cast(pl.Int64, strict=False)
    if numbers.count() == values.count():
        return numbers
    hexadecimal = values.str.extract(r"(?i)^0x([0-9a-f]+)").str.to_integer(base=16, strict=False)
    leading = values.str.extract(r"^(-?[0-9]+)(?:$|[^0-9.])").cast(pl.Int64, strict=False)
    numbers = hexadecimal.fill_null(leading)
    if key == "tid":
        # A thread may go by a name, and needs only to be told from the others.
        named = -2 - (values.hash() % (1 << 40)).cast(pl.Int64)
        numbers = numbers.fill_null(named.set(values.is_null(), None))
    return numbers
