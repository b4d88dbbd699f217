"""Output files: checked before any work, then written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from slicetime.errors import SlicetimeError
from slicetime.reading.source import STDIN, Source


def check_destination(path: Path, extensions: Sequence[str], inputs: Iterable[Source]) -> None:
    if extensions and path.suffix.lower() not in extensions:
        raise SlicetimeError(f"cannot write {path}: its name must end in {', '.join(extensions)}")
    if any(_same_file(path, source) for source in inputs):
        raise SlicetimeError(f"cannot write {path}: it is an input; choose another name")
    with _reporting(path):
        if path.is_dir():
            raise SlicetimeError(f"cannot write {path}: it is a directory; name a file")
        if path.exists() and not os.access(path, os.W_OK):
            raise SlicetimeError(f"cannot write {path}: it is read-only; choose another name")
        if not is_stream(path):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()


def check_folder(path: Path) -> None:
    with _reporting(path):
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which must be written to and never replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds."""
    with _reporting(path):
        if is_stream(path):
            yield path
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".slicetime-") as folder:
            draft = Path(folder, path.name)
            yield draft
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise SlicetimeError(f"cannot write {path}: {reason}; choose another place") from error


def _same_file(path: Path, source: Source) -> bool:
    try:
        return os.path.samestat(
            path.stat(), os.fstat(0) if source == STDIN else Path(source).stat()
        )
    except (OSError, ValueError):
        return False
