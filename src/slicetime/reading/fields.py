"""Turning a record's `key=value` text into typed columns."""

import polars as pl

from slicetime import limits
from slicetime.errors import SlicetimeError

# Mail turns spaces into no-break spaces, which in Latin-1 decode to U+FFFD.
BLANK = r"[ \t\xa0\ufffd]"
WORD = r"""[^\s"'`\x00-\x1f\x7f\ufffd]+"""
FIELD = rf"""[A-Za-z][\w.-]*=(?:"[^"]*"|{WORD})"""
NUMERIC_FIELDS = ("cpu", "process_cpu", "pts", "bytes")
COUNTERS = ("process_cpu", "pts", "type", "bytes")
OWN_COLUMNS = ("frame", "t_us", "event")


def field_columns(fields: pl.Series, *, all_fields: bool) -> list[pl.Series]:
    """Pairing needs only `tid` and `enc`."""
    if not all_fields:
        found = {key: fields.str.extract(rf"(?i)\s{key}=(\S+)") for key in ("tid", "enc")}
    else:
        pairs = (
            pl.DataFrame({"pair": fields.str.extract_all(FIELD)})
            .with_row_index()
            .explode("pair")
            .drop_nulls()
            .select("index", pl.col("pair").str.splitn("=", 2).struct.unnest())
            .with_columns(pl.col("field_0").str.to_lowercase())
        )
        check_field_count(pairs["field_0"].n_unique())
        nothing = pl.Series(dtype=pl.String).extend_constant(None, len(fields))
        found = {
            key: nothing.clone().scatter(group["index"], group["field_1"])
            for (key,), group in pairs.group_by("field_0", maintain_order=True)
        }
    return [
        _typed(key, values.str.strip_chars('"')).alias(
            f"{key}_field" if key in OWN_COLUMNS else key
        )
        for key, values in found.items()
        if values.count()
    ]


def counter_columns(counters: pl.Series) -> list[pl.Series]:
    """From text like `120 pts=3`, whose first number is `cpu`."""
    cpu, more = counters.str.splitn(" ", 2).struct.unnest()
    found = {"cpu": cpu} | {key: more.str.extract(rf"(?:^| ){key}=([^ ]+)") for key in COUNTERS}
    return [_typed(key, values).alias(key) for key, values in found.items() if values.count()]


def check_field_count(count: int) -> None:
    if count > limits.FIELD_NAMES:
        raise SlicetimeError(
            f"the trace has more than {limits.FIELD_NAMES} different field names; "
            "put what varies in a field's value"
        )


def _typed(key: str, values: pl.Series) -> pl.Series:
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
