"""What the recorder's tests share."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import SLICETIME, program

HERE = Path(__file__).parent
ENCODE = [sys.executable, str(HERE / "encode.py")]
RECORD = [*SLICETIME, "record", "-o", "run.log", "--"]
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="recording needs Linux")


def recorded(*command, recorder=RECORD, **options):
    program("cc")
    return subprocess.run([*recorder, *command], capture_output=True, text=True, **options)


def compiled(source, output, *flags):
    subprocess.run([program("cc"), "-o", output, source, *flags], check=True)
    return str(Path(output).absolute())
