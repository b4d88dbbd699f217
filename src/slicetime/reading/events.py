"""Reading the text after a record's time: the event's name and its fields."""

from collections.abc import Iterable

import polars as pl

from slicetime.reading.fields import BLANK, FIELD, WORD, field_columns

# The summary needs only the fields that tell threads and encoders apart.
PAIRING_FIELDS = ("tid", "enc")
# As the recorder writes them. No key after `cpu` ends like `enc`, `tid`, `f` or `t`.
BEFORE_CPU = r"^ [a-z_.?]+(?: (?:tid|enc)=[0-9]+)*$"
FROM_CPU = r"^[0-9]+(?: (?:[a-z]+_cpu|[a-z]+(?:[esu]|ed))=[A-Za-z0-9-]+)*$"
# The text holds more than one event: a second record, settings, an escape or a cut record.
CROWDED = r"(?i)f=[-+]?\d+\s+t=|slicetime\s|[\\\x1b]|#033|\^\[|\[[\d;]*m|f=\d*$"
# Up to a control character or a closing quote, after which a log's wrapper may go on.
OWN_TEXT = r'^(?:="[^"]*"|[^"\x01])*["\x01]?'
CHECKS = ("_whole", "_unmistakable", "_crowded")
MAX_KNOWN_TEXTS = 20_000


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
    """A trace repeats the same few texts, so each is read once and then looked up."""

    def __init__(self, vocabulary: Vocabulary, *, all_fields: bool) -> None:
        self.vocabulary, self._all_fields = vocabulary, all_fields
        # One attribute for both, so that the parsing threads never see half an update.
        self._known = pl.Enum([]), pl.DataFrame()

    @property
    def known(self) -> pl.Enum:
        """`read` is quickest on texts that already have this type."""
        return self._known[0]

    def read(self, texts: pl.Series) -> pl.DataFrame:
        """A row for each text: `_code`, `_mark`, the fields and the `CHECKS`."""
        if texts.dtype == pl.String and (meanings := self._read_recorded(texts)) is not None:
            return meanings
        if (meanings := self._recalled(texts)) is None:
            texts = texts.cast(pl.String)
            meanings = self._read_repetitive(texts.str.extract(OWN_TEXT, 0))
            meanings = meanings.with_columns(_crowded=texts.str.contains(CROWDED))
        return meanings.drop("_before_cpu")

    def _read_recorded(self, texts: pl.Series) -> pl.DataFrame | None:
        """The recorder's texts repeat up to `cpu=`, and are always new from there on."""
        if not (at := texts.str.find(" cpu=", literal=True)).count():
            return None
        before, counters = texts.str.head(at), texts.str.slice(at + len(" cpu="))
        # Most end after one number, and a cast finds that much sooner than a regex.
        cpu = counters.cast(pl.Int64, strict=False)
        longer = cpu.is_null().arg_true()
        more = counters[longer]
        counted = (cpu >= 0).scatter(longer, more.str.contains(FROM_CPU).fill_null(False))
        meanings = self._read_repetitive(
            before if counted.all() else before.zip_with(counted, texts)
        )
        if not (counted.all() and meanings["_before_cpu"].all()):
            if not (counted := counted & meanings["_before_cpu"].fill_null(False)).any():
                return None
            meanings = self._read_repetitive(before.zip_with(counted, texts))
            counters, cpu = counters.set(~counted, None), cpu.set(~counted, None)
            more = counters[longer]
        mark = meanings["_mark"].zip_with(~counted, meanings["_mark"] ^ counters.hash())
        columns = []
        if self._all_fields:
            number, fields = more.str.splitn(" ", 2).struct.unnest()
            columns = [
                cpu.scatter(longer, number.cast(pl.Int64, strict=False)).alias("cpu"),
                *(c.clear(len(texts)).scatter(longer, c) for c in field_columns(fields)),
            ]
        merged = (c.fill_null(meanings[c.name]) if c.name in meanings else c for c in columns)
        return meanings.with_columns(*merged, _mark=mark).drop("_before_cpu")

    def _read_repetitive(self, texts: pl.Series) -> pl.DataFrame:
        if (meanings := self._recalled(texts)) is not None:
            return meanings
        distinct = texts.unique().drop_nulls()
        if len(distinct) > MAX_KNOWN_TEXTS:
            return self._meanings(texts)
        self._known = kinds, meanings = pl.Enum(distinct), self._meanings(distinct)
        return _looked_up(meanings, texts.cast(kinds))

    def _recalled(self, texts: pl.Series) -> pl.DataFrame | None:
        kinds, meanings = self._known
        which = texts.cast(kinds, strict=False)
        all_known = meanings.height and which.null_count() == texts.null_count()
        return _looked_up(meanings, which) if all_known else None

    def _meanings(self, texts: pl.Series) -> pl.DataFrame:
        meanings = _interpret(texts, self.vocabulary)
        only = None if self._all_fields else PAIRING_FIELDS
        meanings = meanings.hstack(field_columns(meanings.drop_in_place("_fields"), only))
        # The summary needs a name only to tell the user of an event that no phase has.
        if (
            self._all_fields
            or (meanings["_whole"] & (meanings["_code"] == self.vocabulary.other)).any()
        ):
            return meanings.with_columns(pl.col("event").cast(pl.Categorical))
        return meanings.drop("event")


def _looked_up(meanings: pl.DataFrame, which: pl.Series) -> pl.DataFrame:
    rows = which.to_physical().cast(pl.UInt32).rechunk()
    if rows.has_nulls() or meanings.is_empty():
        return meanings[rows]
    # The checks usually agree for all texts, and repeating a value is quicker than gathering it.
    return pl.DataFrame(
        [c.new_from_index(0, len(rows)) if c.n_unique() == 1 else c[rows] for c in meanings]
    )


def _interpret(texts: pl.Series, vocabulary: Vocabulary) -> pl.DataFrame:
    parts = texts.str.extract_groups(
        rf"^{BLANK}+(?<word>{WORD})(?<_fields>(?:{BLANK}+{FIELD})*)(?<more>{BLANK}+\S)?"
    )
    word, text = pl.col("word"), pl.col("text")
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
        .with_columns(word.str.to_lowercase(), text=texts, spelled=word)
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
            _crowded=text.str.contains(CROWDED),
            _before_cpu=text.str.contains(BEFORE_CPU),
        )
        .collect(engine="in-memory")
    )
