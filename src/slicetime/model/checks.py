"""The checks that the plugins' values share."""

from collections.abc import Sequence


def check_text(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")


def check_table(
    what: str, table: object, numbers: Sequence[str] = (), texts: Sequence[str] = ()
) -> None:
    import polars as pl

    if not isinstance(table, pl.DataFrame):
        raise TypeError(f"{what} needs a polars DataFrame, not {type(table).__name__}")
    for column in numbers:
        if not table.schema.get(column, pl.String()).is_numeric():
            raise TypeError(f"{what} needs a numeric column {column!r}")
    for column in texts:
        if table.schema.get(column) != pl.String:
            raise TypeError(f"{what} needs a text column {column!r}")


def check_lists(owner: object, **kinds: type) -> None:
    for name, kind in kinds.items():
        items = getattr(owner, name)
        if not isinstance(items, list | tuple) or not all(isinstance(i, kind) for i in items):
            raise TypeError(f"{name} must be a list of {kind.__name__}")
