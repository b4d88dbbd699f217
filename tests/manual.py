"""The manual's examples. Run as a script, it reruns them and redraws the pictures."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import ROOT, program

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
IMAGES = ROOT / "docs" / "images"
EXAMPLE = re.compile(r"(?<=```console\n)\$ (.*)\n((?s:.*?))(?=```)")
PICTURES = {
    "threads.png": "sample_logs/recorded/references.log --by thread",
    "phases.png": "sample_logs/frame_threads_2006.log --frames 100:105",
    "inside.png": "sample_logs/own/x264_with_own_events.log --frames 16:23 "
    "--plugin plugins/example/slicetime_example/inside_slices.py",
    "cpu_use.png": "sample_logs/profiled/yadif_1080i.log.xz --frames 250:257",
    "profile.png": "sample_logs/recorded/cpu.log --with sample_logs/reports/opreport.txt",
}


def blocks(page, language):
    """A script that the reader is to save has a test of its own."""
    return re.findall(rf"```{language}\n(?!#!)(.*?)```", page.read_text(), re.DOTALL)


def set_up_folder():
    for name in ("sample_logs", "plugins"):
        Path(name).symlink_to(ROOT / name)


def make_clips(size, frames):
    source = f"testsrc2=s={size}:r=30,noise=alls=12:allf=t"
    for name in ("in.y4m", "in.mp4"):
        options = "-f", "lavfi", "-i", source, "-frames:v", str(frames), "-pix_fmt", "yuv420p"
        subprocess.run([program("ffmpeg"), "-v", "error", *options, name], check=True)


def run(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "88"}
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], env=environment, **streams)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def photograph(page_path, image_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1500})
        page.goto(page_path.absolute().as_uri())
        page.get_by_text("By thread").click()
        page.get_by_text("Zoom out").click(click_count=2)
        page.locator(".chart").hover(position={"x": 700, "y": 200})
        page.screenshot(path=image_path)


def refresh():
    set_up_folder()
    for page in PAGES:
        page.write_text(
            EXAMPLE.sub(lambda found: f"$ {found[1]}\n{run(found[1])}", page.read_text())
        )
    for name, arguments in PICTURES.items():
        run(f"slicetime plot {arguments} -o {name}")
    run(blocks(ROOT / "docs/predicting.md", "sh")[0])
    run("slicetime report sample_logs/predicted/veryfast_8_on_8.log.xz -o report.html")
    photograph(Path("report.html"), "report.png")
    make_clips("640x360", 150)
    run(
        next(
            b for b in blocks(ROOT / "docs/diagnosing.md", "sh") if b.startswith("slicetime sweep")
        )
    )
    for picture in [*Path().glob("*.png"), Path("sweep/scaling.png")]:
        shutil.copy(picture, IMAGES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        refresh()
