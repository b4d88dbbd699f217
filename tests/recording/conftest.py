import subprocess

import pytest

from support import program


@pytest.fixture
def clip():
    source = ["-f", "lavfi", "-i", "testsrc2=s=320x240", "-frames:v", "30", "-pix_fmt", "yuv420p"]
    subprocess.run([program("ffmpeg"), "-v", "error", *source, "in.y4m"], check=True)
