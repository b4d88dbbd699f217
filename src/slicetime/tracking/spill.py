"""Tables on disk, in a file without a name, so that it goes even if the process is killed."""

import mmap
import tempfile
import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import polars as pl

from slicetime.errors import SlicetimeError


@dataclass(frozen=True)
class Spilled:
    spill: "Spill"
    place: slice

    def read(self, columns: list[str] | None = None) -> pl.DataFrame:
        # Unlike a seek, a map is safe beside other threads and forked children.
        with mmap.mmap(self.spill.file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return pl.read_ipc_stream(content[self.place], columns=columns)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the table itself."""
        return pl.DataFrame, (self.read(),)


class Spill:
    """It lasts as long as any table in it."""

    @cached_property
    def file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, table: pl.DataFrame) -> Spilled:
        try:
            start = self.file.tell()
            table.write_ipc_stream(self.file, compression="lz4")
        except (OSError, pl.exceptions.PolarsError) as error:
            raise SlicetimeError(
                f"a long trace needs room for a temporary file ({error}); set TMPDIR"
            ) from error
        return Spilled(self, slice(start, self.file.tell()))
