"""Compiling the probe, once, into a private cache."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from slicetime.errors import SlicetimeError

SOURCES = Path(__file__).with_name("probe")
FLAGS = ("-O2", "-std=gnu11", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
LIBRARIES = ("-ldl",)


def probe_library(scratch: Path) -> Path:
    """The compiled probe. It goes into `scratch` if there is no cache that is safe to use."""
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not (program := shutil.which(compiler[0])):
        raise SlicetimeError(f"there is no C compiler {compiler[0]!r}; install gcc or set CC")
    built_by = compiler, os.path.realpath(program), Path(program).stat().st_mtime_ns
    digest = hashlib.sha256(
        repr((built_by, FLAGS, platform.machine(), platform.libc_ver())).encode()
    )
    for source in sorted(SOURCES.iterdir()):
        digest.update(source.read_bytes())
    library = (_private_cache() or scratch) / f"probe-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            # Renamed into place, so that a recorder started at the same time sees all or nothing.
            _compile(compiler, Path(folder, library.name)).replace(library)
    return library


def _private_cache() -> Path | None:
    with suppress(OSError, RuntimeError):
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slicetime")
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = cache.stat()
        private = status.st_uid == os.getuid() and not status.st_mode & 0o022
        loadable = not os.statvfs(cache).f_flag & (os.ST_NOEXEC | os.ST_RDONLY)
        # LD_PRELOAD has no way to quote its separators.
        if private and loadable and not set(str(cache.absolute())) & set(" :"):
            return cache.absolute()
    return None


def _compile(compiler: list[str], library: Path) -> Path:
    sources = sorted(map(str, SOURCES.glob("*.c")))
    command = [*compiler, *FLAGS, "-o", str(library), *sources, *LIBRARIES]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode or not library.exists():
        lines = done.stderr.splitlines() or ["no message"]
        reason = next((line for line in lines if "error" in line), lines[0])
        raise SlicetimeError(
            f"{compiler[0]} could not compile the recorder ({reason}); "
            "check that the C library's headers are installed"
        )
    return library
