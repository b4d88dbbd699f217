"""Real commands, recorded and diagnosed, whose advice is followed in the real ffmpeg.

The usual remedy for each cause ruins the output of some commands. For those, `diagnose` must name
the cause and withhold the edit; what it does offer must leave the output whole.
"""

import re
import shlex
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from following import Contents, followed, run
from recording import RECORD, needs_linux, recorded
from slicetime import load_runs
from slicetime.command.ffmpeg import Ffmpeg
from slicetime.command.ffmpeg_edits import edited
from slicetime.tracking.run import origin_of
from support import ffmpeg, running, wait_until

pytestmark = needs_linux
UNEVEN = "settb=1/1000,setpts='N*33+floor(random(0)*19)'"
SOURCES = {
    "piece.mp4": "-f lavfi -i testsrc2=s=480x270:d=10,noise=alls=9:allf=t -f lavfi -i sine=d=10 "
    "-g 250 -preset superfast -crf 26",
    "long.mp4": "-stream_loop 6 -i piece.mp4 -c copy",
    "long.ts": "-i long.mp4 -c copy",
    "short.mp4": "-f lavfi -i testsrc2=s=96x64:d=3",
    "still.png": "-f lavfi -i testsrc2=s=1280x720,noise=alls=20 -frames:v 1",
    "%02d.png": "-f lavfi -i testsrc2=s=1280x720,noise=alls=20 -frames:v 4",
    "even.nut": "-f lavfi -i testsrc=s=64x36:d=2 -c:v rawvideo",
    "odd.nut": "-f lavfi -i testsrc=s=65x37:d=2 -c:v rawvideo",
    "uneven.webm": f"-f lavfi -i testsrc2=s=320x180:r=30:d=1.3 -vf {UNEVEN} -fps_mode passthrough "
    "-enc_time_base 1:1000 -r 1000 -c:v libvpx -deadline realtime",
    "camera.ts": "-f lavfi -i testsrc2=s=160x120:d=8 -g 25",
}
CUT = "-ss 63 -t 2 -preset ultrafast"
LONG_SOUND = "-i short.mp4 -f lavfi -i anoisesrc=d=150:seed=1"
STILL = "-t 2 -vf scale=96:64,format=yuv420p"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for name, words in SOURCES.items():
        command = [ffmpeg("shared"), "-v", "error", *words.split(" "), name]
        subprocess.run(command, cwd=folder, check=True)
    (folder / "early.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    return folder


@pytest.fixture(autouse=True)
def linked(sources, in_empty_folder):
    for path in sources.iterdir():
        Path(path.name).symlink_to(path)


@pytest.fixture
def advice(slicetime):
    def advice(words, cause):
        """The command, and the remedies that `diagnose` prints for it, the cause's first."""
        command = [ffmpeg("shared"), "-y", "-v", "error", *shlex.split(words)]
        assert recorded(*command, stdin=subprocess.DEVNULL).returncode == 0
        found = slicetime("diagnose", "--json", "run.log").json["command"]
        own = proposal_for(cause)
        return command, sorted(found["remedies"], key=lambda each: each["change"] != own.change)

    return advice


def proposal_for(cause):
    causes = origin_of(load_runs("run.log")[0]).causes
    return next(each.remedy for each in causes if each.name == cause)


def changes_by(command, output=None):
    before = Contents.of(output or command[-1])
    run(command)
    return before.differences(Contents.of(output or command[-1]))


def as_told(command, remedy):
    return followed(command, remedy["ffmpeg"], remedy["where"]["ffmpeg"])


def check_the_others(command, remedies):
    """They change how x264 codes the pictures, and nothing else."""
    for remedy in remedies:
        if remedy["ffmpeg"] and len(Ffmpeg.of(command).outputs) == 1:
            assert changes_by(as_told(command, remedy)) <= {"pictures", "sync"}


@pytest.mark.parametrize(
    ("cause", "words", "doubt", "harm"),
    [
        ("late_seek", f"-i long.ts {CUT} out.mp4", "reads ts", "pictures"),
        ("late_seek", f"-i long.mp4 {CUT} -af afade=t=in:st=63:d=1 out.mp4", "afade", "sound"),
        ("late_seek", f"-i long.mp4 {CUT} -c:a copy out.mkv", "-c:a copy", "sync"),
        (
            "audio_outlasts_video",
            f"{LONG_SOUND} -i early.srt -c:s mov_text out.mp4",
            "-c:s mov_text",
            "length",
        ),
    ],
)
@pytest.mark.long(keep=2)
def test_an_edit_that_would_ruin_the_output_is_withheld(advice, cause, words, doubt, harm):
    command, (remedy, *others) = advice(words, cause)
    assert (remedy["ffmpeg"], remedy["where"], doubt in remedy["cost"]) == (None, {}, True)
    check_the_others(command, others)
    assert harm in changes_by(edited(Ffmpeg.of(command), proposal_for(cause).edits).words)


def test_a_second_output_keeps_its_beginning(advice):
    command, (remedy, *_) = advice(f"-i long.mp4 {CUT} cut.mp4 -vn -c copy all.m4a", "late_seek")
    assert (remedy["ffmpeg"], "several outputs" in remedy["cost"]) == (None, True)
    size = Path("all.m4a").stat().st_size
    run(edited(Ffmpeg.of(command), proposal_for("late_seek").edits).words)
    assert Path("all.m4a").stat().st_size < size / 5


@pytest.mark.parametrize(
    ("cause", "words", "doubt"),
    [
        ("unasked_444", "-i odd.nut out.mp4", "65x37"),
        ("duplicated_pictures", "-i uneven.webm -fpsmax 900 out.mp4", "-fpsmax"),
    ],
)
@pytest.mark.long(keep=1)
def test_an_edit_that_ffmpeg_would_refuse_is_withheld(advice, cause, words, doubt):
    command, (remedy, *others) = advice(words, cause)
    assert (remedy["ffmpeg"], doubt in remedy["cost"]) == (None, True)
    check_the_others(command, others)
    _, *forced = edited(Ffmpeg.of(command), proposal_for(cause).edits).words
    assert subprocess.run([ffmpeg("0.8.2"), *forced], capture_output=True).returncode


def test_an_animation_is_no_still(slicetime):
    command = [ffmpeg("shared"), "-y", *f"-loop 1 -i %02d.png {STILL} out.mp4".split()]
    recorded(*command, stdin=subprocess.DEVNULL)
    found = slicetime("diagnose", "--json", "run.log").json["command"]
    assert (found["causes"], "framerate" in str(found)) == ([], False)
    check_the_others(command, found["remedies"])


@pytest.mark.long
def test_a_ladder_keeps_its_audio_and_counts_as_tunable(slicetime):
    words = (
        "-i short.mp4 -f lavfi -i anoisesrc=d=3:r=192000 -map 0:v -map 1:a -map 0:v -map 1:a "
        "-af afftdn,afftdn,afftdn,loudnorm -s:v:1 48x32 "
        "-var_stream_map 'v:0,a:0 v:1,a:1' out%v.m3u8"
    )
    assert recorded(ffmpeg("shared"), "-nostdin", *shlex.split(words)).returncode == 0
    found = slicetime("diagnose", "--json", "run.log").json
    remedies = [each for part in (found["command"], *found["runs"]) for each in part["remedies"]]
    assert {
        each["ffmpeg"] for each in remedies if re.search("audio|sample rate", each["change"])
    } == {None}
    assert " given_tunable=1 " in Path("run.log").read_text()


@pytest.mark.parametrize(
    ("cause", "words", "arguments", "changes"),
    [
        ("late_seek", f"-i long.mp4 {CUT} out.mp4", "-ss 63", set()),
        ("looped_still", f"-loop 1 -i still.png {STILL} out.mp4", "-framerate 1", set()),
        ("unasked_444", "-i even.nut out.mp4", "-pix_fmt yuv420p", {"pictures"}),
        ("audio_outlasts_video", f"{LONG_SOUND} out.mp4", "-shortest", {"sound"}),
    ],
)
@pytest.mark.long(keep=1)
def test_a_known_shape_gets_its_arguments(advice, cause, words, arguments, changes):
    command, (remedy, *_) = advice(words, cause)
    assert " ".join(remedy["ffmpeg"]) == arguments
    assert changes_by(as_told(command, remedy)) == changes


def test_a_variable_rate_keeps_each_of_the_sources_pictures(advice):
    command, (remedy, *_) = advice("-i uneven.webm out.mp4", "duplicated_pictures")
    run(as_told(command, remedy))
    assert len(Contents.of("out.mp4").pictures) == len(Contents.of("uneven.webm").pictures)


class Camera(socket.socket):
    """Sends each client a few seconds of MPEG-TS, and then goes silent."""

    def __init__(self, protocol):
        super().__init__()
        self.bind(("127.0.0.1", 0))
        self.listen()
        self.url = f"{protocol}://127.0.0.1:{self.getsockname()[1]}"
        self._send, self._clients = getattr(self, f"_by_{protocol}"), []
        self._video = Path("camera.ts").read_bytes()

    def serve_one(self):
        def serve():
            self._clients.append(client := self.accept()[0])
            self._send(client)

        threading.Thread(target=serve, daemon=True).start()

    def __exit__(self, *_):
        for each in (*self._clients, self):
            each.close()

    def _by_tcp(self, client):
        client.sendall(self._video)

    def _by_http(self, client):
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + self._video)

    def _by_rtsp(self, client):
        description, request = "v=0\r\nm=video 0 RTP/AVP 33\r\n", ""
        while not request.startswith("PLAY"):
            request = client.recv(4096).decode()
            body = description if request.startswith("DESCRIBE") else ""
            number = next(line for line in request.splitlines() if line.startswith("CSeq"))
            client.sendall(
                f"RTSP/1.0 200 OK\r\n{number}\r\nSession: 1\r\nContent-Length: {len(body)}\r\n"
                f"Transport: RTP/AVP/TCP;interleaved=0-1\r\n\r\n{body}".encode()
            )
        for number, at in enumerate(range(0, len(self._video), 188)):
            packet = b"\x80\x21" + number.to_bytes(2) + bytes(8) + self._video[at : at + 188]
            client.sendall(b"$\0" + len(packet).to_bytes(2) + packet)


def silent_us():
    """For how long the trace has shown ffmpeg idle."""
    ticks = [line for line in Path("run.log").read_text().splitlines() if " doing=" in line]
    total_us = 0
    for tick in (dict(pair.split("=") for pair in line.split()[2:]) for line in reversed(ticks)):
        if int(tick["cpu_us"]) > 20_000:
            break
        total_us += int(tick["to_us"]) - int(tick["from_us"])
    return total_us


@pytest.mark.parametrize(
    ("protocol", "options", "timeout"),
    [
        ("rtsp", "-rtsp_transport tcp", "-timeout"),
        ("tcp", "", "-rw_timeout"),
        ("http", "", "-rw_timeout"),
    ],
)
@pytest.mark.long
def test_a_silent_camera_gets_the_timeout_of_its_protocol(slicetime, protocol, options, timeout):
    with Camera(protocol) as camera:
        words = f"-y -nostdin -v quiet {options} -i {camera.url} -tune zerolatency out.mkv"
        command = [ffmpeg("shared"), *words.split()]
        camera.serve_one()
        with running([*RECORD, *command]) as recorder:
            wait_until(lambda: Path("run.log").exists() and silent_us() > 2_000_000)
            subprocess.run(["pkill", "-KILL", "-P", str(recorder.pid)], check=True)
            recorder.wait()
        remedy = slicetime("diagnose", "--json", "run.log").json["command"]["remedies"][0]
        assert remedy["ffmpeg"] == [timeout, "5000000"]
        camera.serve_one()
        # A shorter wait shows the same.
        subprocess.run(followed(command, [timeout, "200000"], remedy["where"]["ffmpeg"]))
    assert len(Contents.of("out.mkv").pictures) >= 195
