"""Reading a record's tail: the event's name and its fields."""

from collections.abc import Iterable

import polars as pl

from slicetime import limits
from slicetime.errors import SlicetimeError

# Mail turns spaces into no-break spaces, which in Latin-1 decode to U+FFFD.
BLANK = r"[ \t\xa0\ufffd]"
WORD = r"""[^\s"'`\x00-\x1f\x7f\ufffd]+"""
FIELD = rf"""[A-Za-z][\w.-]*=(?:"[^"]*"|{WORD})"""
NUMERIC_FIELDS = ("cpu", "process_cpu", "pts", "bytes")
COUNTERS = ("process_cpu", "pts", "type", "bytes")
ENDS_IN_COUNTERS = (
    rf"^ [a-z_.?]+(?: (?:tid|enc)=[0-9]+)* cpu=[0-9]+(?: (?:{'|'.join(COUNTERS)})=[A-Za-z0-9-]+)*$"
)
# Another record or a settings line, an escape, or a record's stump.
TANGLED = r"(?i)f=[-+]?\d+\s+t=|slicetime\s|[\\\x1b]|#033|\^\[|\[[\d;]*m|f=\d*$"
OWN_COLUMNS = ("frame", "t_us", "event")
CHECKS = ("_whole", "_unmistakable", "_tangled")
MAX_KNOWN_TAILS = 20_000


class Vocabulary:
    """The event names that some phase uses. Each has a code; all other names share the last."""

    def __init__(self, names: Iterable[str]) -> None:
        spelled = {name.lower(): name for name in reversed(list(names))}
        self.names = sorted(spelled.values(), key=lambda name: (-len(name), name))
        self.other = len(self.names)
        self._codes = {name.lower(): code for code, name in enumerate(self.names)}
        self.pattern = "|".join(pl.escape_regex(name) for name in self.names)
        # `slice_st` is a cut name, but `slice` and `lookahead` could be somebody's events.
        self._stumps = [
            name[:end].lower()
            for name in self.names
            for end in range(1, len(name))
            if name[end] != "_" and name[:end].lower() not in self._codes
        ]
        self._known: dict[bool, tuple[pl.Enum, pl.DataFrame]] = {}

    def codes(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(self._codes[name.lower()] for name in names)

    def known_tails(self, *, all_fields: bool) -> pl.Enum:
        """`read` is quickest on tails that already have this type."""
        return self._known[all_fields][0] if all_fields in self._known else pl.Enum([])

    def read(self, tails: pl.Series, *, all_fields: bool) -> pl.DataFrame:
        """A row for each tail. Traces repeat a few tails endlessly, so each is read only once."""
        if (meanings := self._recalled(tails, all_fields)) is not None:
            return meanings
        tails = tails.cast(pl.String)
        if not (counted := tails.str.contains(ENDS_IN_COUNTERS).fill_null(False)).any():
            return self._learnt(tails, all_fields)

        # A recorded tail is always new, but only from `cpu=` on.
        before, after = tails.str.splitn(" cpu=", 2).struct.unnest()
        tails, counters = before.zip_with(counted, tails), after.set(~counted, None)
        if (meanings := self._recalled(tails, all_fields)) is None:
            meanings = self._learnt(tails, all_fields)
        mark = meanings["_mark"].zip_with(~counted, meanings["_mark"] ^ counters.hash())
        columns = _counter_columns(counters) if all_fields else []
        merged = (c.fill_null(meanings[c.name]) if c.name in meanings else c for c in columns)
        return meanings.with_columns(*merged, _mark=mark)

    def _recalled(self, tails: pl.Series, all_fields: bool) -> pl.DataFrame | None:
        if known := self._known.get(all_fields):
            which = tails.cast(known[0], strict=False)
            if which.null_count() == tails.null_count():
                return _looked_up(known[1], which)
        return None

    def _learnt(self, tails: pl.Series, all_fields: bool) -> pl.DataFrame:
        distinct = tails.unique().drop_nulls()
        if len(distinct) > MAX_KNOWN_TAILS:
            return self._meanings(tails, all_fields)
        kinds, meanings = pl.Enum(distinct), self._meanings(distinct, all_fields)
        self._known[all_fields] = kinds, meanings
        return _looked_up(meanings, tails.cast(kinds))

    def _meanings(self, tails: pl.Series, all_fields: bool) -> pl.DataFrame:
        meanings = self._interpret(tails)
        meanings = meanings.with_columns(_field_columns(meanings["_fields"], all_fields))
        if all_fields:
            return meanings.drop("_fields").cast({"event": pl.Categorical})
        return meanings.drop("_fields", "event")

    def _interpret(self, tails: pl.Series) -> pl.DataFrame:
        parts = tails.str.extract_groups(
            rf"^{BLANK}+(?<word>{WORD})(?<_fields>(?:{BLANK}+{FIELD})*)(?<more>{BLANK}+\S)?"
        )
        word, tail = pl.col("word"), pl.col("tail")
        # A known name may have closing quotes stuck to it or, if the newline is lost, more text.
        name = pl.coalesce(
            word.str.extract(rf"^({self.pattern})(?:$|[^\w.?:/-])"),
            word.str.extract(r"^(\w+[.?])").replace_strict(
                {name: name for name in self._codes}, default=None
            ),
            pl.when(pl.col("more").is_not_null()).then(
                word.str.extract(rf"^({self.pattern})(?:[^_a-z]|[a-z]+[^_a-z]|[a-z]{{3}})")
            ),
        )
        event, code = pl.col("event"), pl.col("_code")
        return (
            parts.struct.unnest()
            .lazy()
            .with_columns(word.str.to_lowercase(), tail=tails, spelled=word)
            .with_columns(_code=name.replace_strict(self._codes, default=self.other))
            .with_columns(
                event=code.replace_strict(dict(enumerate(self.names)), default=pl.col("spelled"))
            )
            .select(
                "event",
                code.cast(pl.Int16),
                "_fields",
                _mark=pl.concat_str(event, "_fields").hash(),
                _whole=~(word.is_null() | word.is_in(self._stumps) | word.str.contains(r"^\d+$")),
                # `crf=23 t=60 start` is not a record, but no other text ends in `slice_start`.
                _unmistakable=(code != self.other) & event.str.contains(r"[_.?]"),
                _tangled=tail.str.contains(TANGLED),
            )
            .collect(engine="in-memory")
        )


def _looked_up(meanings: pl.DataFrame, which: pl.Series) -> pl.DataFrame:
    rows = which.to_physical().cast(pl.UInt32).rechunk()
    if rows.has_nulls() or meanings.is_empty():
        return meanings[rows]
    # The checks usually agree for all tails, and repeating a value is quicker than gathering it.
    return pl.DataFrame(
        [c.new_from_index(0, len(rows)) if c.n_unique() == 1 else c[rows] for c in meanings]
    )


def _field_columns(fields: pl.Series, all_fields: bool) -> list[pl.Series]:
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


def _counter_columns(counters: pl.Series) -> list[pl.Series]:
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
