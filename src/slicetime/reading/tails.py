"""Reading a record's tail: the event's name and its fields."""

import polars as pl

from slicetime.reading.fields import BLANK, COUNTERS, FIELD, WORD, counter_columns, field_columns
from slicetime.reading.vocabulary import Vocabulary

ENDS_IN_COUNTERS = (
    rf"^ [a-z_.?]+(?: (?:tid|enc)=[0-9]+)* cpu=[0-9]+(?: (?:{'|'.join(COUNTERS)})=[A-Za-z0-9-]+)*$"
)
# Another record or a settings line, an escape, or a record's stump.
TANGLED = r"(?i)f=[-+]?\d+\s+t=|slicetime\s|[\\\x1b]|#033|\^\[|\[[\d;]*m|f=\d*$"
# Up to a control character or a closing quote, after which a log's wrapper may go on.
OWN_TEXT = r'^(?:="[^"]*"|[^"\x01])*["\x01]?'
CHECKS = ("_whole", "_unmistakable", "_tangled")
MAX_KNOWN_TAILS = 20_000


class TailReader:
    """Traces repeat a few tails endlessly, so each is read only once."""

    def __init__(self, vocabulary: Vocabulary, *, all_fields: bool) -> None:
        self.vocabulary, self._all_fields = vocabulary, all_fields
        # One value, as threads share it.
        self._known = pl.Enum([]), pl.DataFrame()

    @property
    def known(self) -> pl.Enum:
        """`read` is quickest on tails that already have this type."""
        return self._known[0]

    def read(self, tails: pl.Series) -> pl.DataFrame:
        """A row for each tail: `_code`, `_mark`, the fields and the `CHECKS`."""
        if (meanings := self._recalled(tails)) is not None:
            return meanings
        tails = tails.cast(pl.String)
        if (counted := tails.str.contains(ENDS_IN_COUNTERS).fill_null(False)).any():
            return self._read_recorded(tails, counted)
        meanings = self._read_repetitive(tails.str.extract(OWN_TEXT, 0))
        return meanings.with_columns(_tangled=tails.str.contains(TANGLED))

    def _read_recorded(self, tails: pl.Series, counted: pl.Series) -> pl.DataFrame:
        """A recorded tail is always new, but only from `cpu=` on."""
        before, after = tails.str.splitn(" cpu=", 2).struct.unnest()
        meanings = self._read_repetitive(before.zip_with(counted, tails))
        counters = after.set(~counted, None)
        mark = meanings["_mark"].zip_with(~counted, meanings["_mark"] ^ counters.hash())
        columns = counter_columns(counters) if self._all_fields else []
        merged = (c.fill_null(meanings[c.name]) if c.name in meanings else c for c in columns)
        return meanings.with_columns(*merged, _mark=mark)

    def _read_repetitive(self, tails: pl.Series) -> pl.DataFrame:
        if (meanings := self._recalled(tails)) is not None:
            return meanings
        distinct = tails.unique().drop_nulls()
        if len(distinct) > MAX_KNOWN_TAILS:
            return self._meanings(tails)
        self._known = kinds, meanings = pl.Enum(distinct), self._meanings(distinct)
        return _looked_up(meanings, tails.cast(kinds))

    def _recalled(self, tails: pl.Series) -> pl.DataFrame | None:
        kinds, meanings = self._known
        which = tails.cast(kinds, strict=False)
        all_known = meanings.height and which.null_count() == tails.null_count()
        return _looked_up(meanings, which) if all_known else None

    def _meanings(self, tails: pl.Series) -> pl.DataFrame:
        meanings = _interpret(tails, self.vocabulary)
        fields = field_columns(meanings.drop_in_place("_fields"), all_fields=self._all_fields)
        if self._all_fields:
            return meanings.with_columns(*fields, pl.col("event").cast(pl.Categorical))
        return meanings.with_columns(fields).drop("event")


def _looked_up(meanings: pl.DataFrame, which: pl.Series) -> pl.DataFrame:
    rows = which.to_physical().cast(pl.UInt32).rechunk()
    if rows.has_nulls() or meanings.is_empty():
        return meanings[rows]
    # The checks usually agree for all tails, and repeating a value is quicker than gathering it.
    return pl.DataFrame(
        [c.new_from_index(0, len(rows)) if c.n_unique() == 1 else c[rows] for c in meanings]
    )


def _interpret(tails: pl.Series, vocabulary: Vocabulary) -> pl.DataFrame:
    parts = tails.str.extract_groups(
        rf"^{BLANK}+(?<word>{WORD})(?<_fields>(?:{BLANK}+{FIELD})*)(?<more>{BLANK}+\S)?"
    )
    word, tail = pl.col("word"), pl.col("tail")
    # A known name may have closing quotes stuck to it or, if the newline is lost, more text.
    name = pl.coalesce(
        word.str.extract(rf"^({vocabulary.pattern})(?:$|[^\w.?:/-])"),
        word.str.extract(r"^(\w+[.?])").replace_strict(
            {name: name for name in vocabulary.code_of}, default=None
        ),
        pl.when(pl.col("more").is_not_null()).then(
            word.str.extract(rf"^({vocabulary.pattern})(?:[^_a-z]|[a-z]+[^_a-z]|[a-z]{{3}})")
        ),
    )
    event, code = pl.col("event"), pl.col("_code")
    return (
        parts.struct.unnest()
        .lazy()
        .with_columns(word.str.to_lowercase(), tail=tails, spelled=word)
        .with_columns(_code=name.replace_strict(vocabulary.code_of, default=vocabulary.other))
        .with_columns(
            event=code.replace_strict(dict(enumerate(vocabulary.names)), default=pl.col("spelled"))
        )
        .select(
            "event",
            code.cast(pl.Int16),
            "_fields",
            _mark=pl.concat_str(event, "_fields").hash(),
            _whole=~(word.is_null() | word.is_in(vocabulary.stumps) | word.str.contains(r"^\d+$")),
            # `crf=23 t=60 start` is not a record, but no other text ends in `slice_start`.
            _unmistakable=(code != vocabulary.other) & event.str.contains(r"[_.?]"),
            _tangled=tail.str.contains(TANGLED),
        )
        .collect(engine="in-memory")
    )
