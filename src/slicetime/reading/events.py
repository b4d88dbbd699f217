"""Reading the text after a record's time: the event's name and its fields."""

from collections.abc import Iterable

import polars as pl

from slicetime.reading.fields import BLANK, FIELD, WORD, field_columns, simple_field_columns
from slicetime.reading.layouts import SIZES, Layouts
from slicetime.reading.memo import Memo

# The summary needs only the fields that tell threads and encoders apart.
PAIRING_FIELDS = ("tid", "enc")
# Up to a control character or a closing quote, after which a log's wrapper may go on.
OWN_TEXT = r'^(?:="[^"]*"|[^"\x01])*["\x01]?'
# The name and the pairing fields repeat. The other fields hold counters, so they are always new.
VALUE = r"=[A-Za-z0-9_.-]+"
PAIRING = f" (?:{'|'.join(PAIRING_FIELDS)}){VALUE}"
HEAD, COUNTERS = f"^ [a-z_.?]+(?:{PAIRING})*", f"^(?: [a-z][a-z_]*{VALUE})+$"
_OWN, _HEAD, _COUNTERS = pl.col("own"), pl.col("head"), pl.col("counters")
_SIMPLE = _COUNTERS.str.contains(COUNTERS) & ~_COUNTERS.str.contains(PAIRING)
CHECKS = ("_whole", "_unmistakable")
OWN = ("event", "_code", "_mark", *CHECKS)


class Vocabulary:
    """Each name has a code, whatever its case. All other names share the last code."""

    def __init__(self, names: Iterable[str]) -> None:
        spelled = {name.lower(): name for name in reversed(list(names))}
        self.names = sorted(spelled.values(), key=lambda name: (-len(name), name))
        self.other = len(self.names)
        self.code_of = {name.lower(): code for code, name in enumerate(self.names)}
        self.pattern = "|".join(pl.escape_regex(name) for name in self.names)
        # `scale_sta` is `scale_start` cut short, but `scale` could be an event of its own.
        self.cut_names = [
            name[:end].lower()
            for name in self.names
            for end in range(1, len(name))
            if name[end] != "_" and name[:end].lower() not in self.code_of
        ]

    def codes(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(self.code_of[name.lower()] for name in names)


class EventReader:
    def __init__(self, vocabulary: Vocabulary, *, all_fields: bool) -> None:
        self.vocabulary, self._all_fields = vocabulary, all_fields
        self._recalled, self._pieces = Memo(self._meanings), Memo(_head_and_counters)

    def read(self, texts: Layouts, *, with_counters: bool = True) -> pl.DataFrame:
        """A row for each text: `_code`, `_mark`, the fields and the `CHECKS`."""
        heads, counters = texts.split(self._pieces(texts.examples)).values()
        examples, which = heads.ranges().distinct()
        rows = pl.Series(which.astype("uint32"))
        # Some columns agree for all texts, and repeating a value is quicker than gathering it.
        columns = {
            c.name: c.new_from_index(0, len(rows)) if c.n_unique() == 1 else c[rows]
            for c in self._needed(self._recalled(examples.texts()))
        }
        if counters.lengths.any():
            columns["_mark"] = pl.Series(columns["_mark"].to_numpy() ^ counters.ranges().hashes())
            for c in simple_field_columns(counters) if self._all_fields and with_counters else ():
                columns[c.name] = c.fill_null(columns[c.name]) if c.name in columns else c
        return pl.DataFrame(columns)

    def _needed(self, meanings: pl.DataFrame) -> list[pl.Series]:
        # The summary needs a name only to tell the user of an event that no phase has.
        unknown = meanings["_whole"] & (meanings["_code"] == self.vocabulary.other)
        if not (self._all_fields or unknown.any()):
            meanings.drop_in_place("event")
        return [c for c in meanings if c.name in OWN or c.count()]

    def _meanings(self, texts: pl.Series) -> pl.DataFrame:
        meanings = _interpret(texts, self.vocabulary)
        only = None if self._all_fields else PAIRING_FIELDS
        meanings = meanings.hstack(field_columns(meanings.drop_in_place("_fields"), only))
        return meanings.cast(
            {name: pl.Categorical for name in ("event", "enc") if name in meanings}
        )


def _head_and_counters(texts: pl.Series) -> pl.DataFrame:
    """A text whose fields are not simple is all head."""
    return (
        texts.to_frame()
        .lazy()
        .select(own=pl.first().str.extract(OWN_TEXT, 0), head=pl.first().str.extract(HEAD, 0))
        .with_columns(counters=_OWN.str.strip_prefix(_HEAD).str.strip_chars_end('"\x01'))
        .with_columns(counters=pl.when(_SIMPLE).then(_COUNTERS))
        .select(pl.when(_COUNTERS.is_null()).then(_OWN).otherwise(_HEAD).alias("head"), _COUNTERS)
        .with_columns(SIZES)
        .collect(engine="in-memory")
    )


def _interpret(texts: pl.Series, vocabulary: Vocabulary) -> pl.DataFrame:
    parts = texts.str.extract_groups(
        rf"^{BLANK}+(?<word>{WORD})(?<_fields>(?:{BLANK}+{FIELD})*)(?<more>{BLANK}+\S)?"
    )
    word = pl.col("word")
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
        .with_columns(word.str.to_lowercase(), spelled=word)
        .with_columns(_code=name.replace_strict(vocabulary.code_of, default=vocabulary.other))
        .with_columns(
            event=code.replace_strict(dict(enumerate(vocabulary.names)), default=pl.col("spelled"))
        )
        .select(
            "event",
            code.cast(pl.Int16),
            "_fields",
            _mark=pl.concat_str(event, "_fields").hash(),
            _whole=~(
                word.is_null() | word.is_in(vocabulary.cut_names) | word.str.contains(r"^\d+$")
            ),
            # `crf=23 t=60 start` is not a record, but no other text ends in `scale_start`.
            _unmistakable=(code != vocabulary.other) & event.str.contains(r"[_.?]"),
        )
        .collect(engine="in-memory")
    )
