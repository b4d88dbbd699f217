"""Compiling the probe, once, into a private cache."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from slicetime.errors import SlicetimeError
from slicetime.files import replacing

SOURCES = Path(__file__).with_name("probe")
FLAGS = ("-O2", "-std=gnu11", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
LIBRARIES = ("-ldl",)


def probe_library(scratch: Path) -> Path:
    """The compiled probe. It stays in `scratch` if there is no safe cache with room for it."""
    cached = place_in_cache()
    if cached and cached.exists():
        return cached
    library = _compile(scratch / "compiled.so")
    if cached:
        # In one step, so that a recorder started at the same time sees all or nothing.
        with suppress(SlicetimeError):
            with replacing(cached) as draft:
                shutil.copy(library, draft)
            return cached
    if not is_loadable(scratch):
        raise SlicetimeError(f"no library can be loaded from {scratch.parents[1]}; set TMPDIR")
    return library


def is_loadable(folder: Path) -> bool:
    # LD_PRELOAD has no way to quote its separators.
    return not os.statvfs(folder).f_flag & os.ST_NOEXEC and not set(str(folder)) & set(" :")


def place_in_cache() -> Path | None:
    """Of the probe from these sources and this compiler, whether or not it is there yet."""
    compiler = _compiler()
    if not ((program := shutil.which(compiler[0])) and (cache := _private_cache())):
        return None
    built_by = compiler, os.path.realpath(program), Path(program).stat().st_mtime_ns
    digest = hashlib.sha256(
        repr((built_by, FLAGS, platform.machine(), platform.libc_ver())).encode()
    )
    for source in sorted(SOURCES.iterdir()):
        digest.update(source.read_bytes())
    return cache / f"probe-{digest.hexdigest()[:16]}.so"


def _private_cache() -> Path | None:
    """A service's user may have no home to write in."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "slicetime")
    spare = Path(os.environ.get("TMPDIR") or "/tmp", f"slicetime-cache-{os.getuid()}")
    for place in (usual, spare):
        with suppress(OSError, RuntimeError):
            (cache := place.expanduser()).mkdir(mode=0o700, parents=True, exist_ok=True)
            # Whoever owns a link could point it elsewhere later.
            status = cache.lstat()
            private = status.st_uid == os.getuid() and not status.st_mode & 0o022
            if private and is_loadable(cache.absolute()):
                return cache.absolute()
    return None


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "")) or ["cc"]


def _compile(library: Path) -> Path:
    if not shutil.which((compiler := _compiler())[0]):
        raise SlicetimeError(f"there is no C compiler {compiler[0]!r}; install gcc or set CC")
    sources = sorted(map(str, SOURCES.glob("*.c")))
    command = [*compiler, *FLAGS, "-o", str(library), *sources, *LIBRARIES]
    done = subprocess.run(
        command,
        env=os.environ | {"TMPDIR": str(library.parent)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode or not library.exists():
        lines = done.stderr.splitlines() or ["no message"]
        reason = next((line for line in lines if "error" in line), lines[0])
        raise SlicetimeError(
            f"{compiler[0]} could not compile the recorder ({reason}); "
            "check that the C library's headers are installed"
        )
    return library
