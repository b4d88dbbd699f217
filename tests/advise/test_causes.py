"""The account of a whole command, on stored recordings."""

import re
from pathlib import Path

import pytest

import slicetime as library
from support import CASES, RECORDED, ROOT, SAMPLES, text_of

COMMANDS = SAMPLES / "commands"
STRETCHES = ("before_first_picture", "encoding", "between_encodes", "after_last_frame")


def trace(name):
    return COMMANDS / f"{name}.log.xz"


@pytest.fixture
def command(slicetime, write):
    def command(name, *changes, plugin=()):
        """`changes` are patterns, and what to put in their place."""
        text = text_of(trace(name))
        for pattern, replacement in zip(changes[::2], changes[1::2], strict=True):
            text, count = re.subn(pattern, replacement, text)
            assert count
        return slicetime("diagnose", "--json", write(text), *plugin).json["command"]

    return command


def names(found):
    return [cause["name"] for cause in found["causes"]]


@pytest.mark.parametrize(
    ("name", "cause", "words", "arguments"),
    [
        ("cut_seeks_late", "late_seek", "decodes 290 s", "-ss 290"),
        ("seek_after_input", "late_seek", "decodes 290 s", ""),
        ("seek_after_input_static", "late_seek", "before -i", ""),
        ("late_trim", "late_seek", "decodes 150 s", ""),
        ("input_probing", "input_analysis", "5.2 s pass", ""),
        ("duplicated_to_1000fps", "duplicated_pictures", "39 pictures became 1,297", ""),
        ("looped_still", "looped_still", "A low -framerate", ""),
        ("no_assembly", "no_simd", "asm=0", ""),
        ("rgb_gives_444", "unasked_444", "players refuse", ""),
        ("pixel_conversion", "pixel_conversion", "which ffmpeg inserted", ""),
        ("endless_audio", "audio_outlasts_video", "goes on with the audio", ""),
        ("hls_long_keyint", "distant_keyframes", "25 s apart", "-g 20"),
        ("python_draws_frames", "slow_feeder", "python3 feeds the pipe, and fills one CPU", ""),
        ("slow_reader", "slow_reader", "xz reads the output", ""),
        ("renderer_shares_cpus", "shared_cpus", "shares full CPUs", "-preset veryfast"),
        ("renderer_shares_cpus_ffmpeg6", "shared_cpus", "python3", "-preset veryfast"),
        ("slow_server", "blocked_output", "writing to a socket", ""),
        ("second_step_hangs", "stuck", "-y if it asks", ""),
        ("many_short_encodes", "short_encodes", "12 short encodes", ""),
        ("live_fast_crash_loop", "off_the_air", "killed 8 times and it was restarted 7 times", ""),
        ("live_crash_loop", "off_the_air", "off the air for 3.41 s (24%)", ""),
        ("live_source_gone", "off_the_air", "did not come back", ""),
        ("live_retries_at_once", "off_the_air", "69 starts failed and it did not come back", ""),
        ("live_source_late", "off_the_air", "not there at first", ""),
        ("playlist_with_dead_air", "off_the_air", "off the air for 4.16 s", ""),
        ("unread_stderr", "stuck", "killed or gave up, while ffmpeg is writing to stderr", ""),
        ("unread_stderr_static", "stuck", "hung for 3.", ""),
        ("input_never_closed", "stuck", "close its input after", ""),
        ("camera_goes_silent", "stuck", "reading a socket", ""),
        ("output_never_read", "stuck", "to python3, which is writing to a pipe to ffmpeg", ""),
    ],
)
def test_the_cause_and_its_remedy_come_first(slicetime, command, name, cause, words, arguments):
    found, text = command(name), slicetime("diagnose", trace(name)).out
    assert (names(found), found["summary"]) == ([cause], found["causes"][0]["summary"])
    assert " ".join(found["remedies"][0]["ffmpeg"] or ()) == arguments
    assert words in " ".join(" ".join(text.splitlines()[:10]).split())
    assert (tuple(found["time"]), sum(found["time"].values())) == (STRETCHES, pytest.approx(1))
    wrong = "only more CPUs|Nothing needs to change|Stop the other|in hardware|slow video filter"
    assert not re.search(wrong, text)


@pytest.mark.parametrize("path", sorted(COMMANDS.glob("healthy*")), ids=lambda path: path.name)
def test_a_healthy_command_gets_no_alarm(slicetime, path):
    found = slicetime("diagnose", "--json", path).json["command"]
    assert (found["causes"], found["time"]["encoding"] > 0.85) == ([], True)
    assert "Stop the other" not in str(found["remedies"])


@pytest.mark.parametrize("path", sorted(COMMANDS.glob("*.xz")), ids=lambda path: path.name)
@pytest.mark.long(keep=12)
def test_a_process_that_queues_for_a_cpu_is_not_taken_to_wait(slicetime, write, path):
    def told(text):
        found = slicetime("diagnose", "--json", write(text)).json["command"]
        # Shorter stretches, as those of a batch, have too few samples.
        least_us = 2e6 * len(set(re.findall(r"enc=(\d+) build=", text)))
        long = [kind for kind, part in found["time"].items() if part * found["wall_us"] > least_us]
        waits = [
            each for each in long if re.search("asleep|ing (to )?a", str(found["activity"][each]))
        ]
        # Who gets the CPUs is just what tells these two apart.
        return set(names(found)) - {"shared_cpus", "slow_feeder"}, waits

    text = text_of(path)
    assert told(text.replace("0000 samples", "000 samples")) == told(text)


def test_a_long_start_that_is_no_analysis_is_still_told(slicetime):
    text = slicetime("diagnose", trace("live_with_a_late_logo")).out
    assert "analyzeduration" not in text
    assert "Shorten the time before the first picture, in which ffmpeg is reading a socket" in text


def test_no_more_is_put_down_to_analysis_than_was_allowed(command):
    found = command("live_with_a_late_logo", "500k", "2M")
    assert re.fullmatch("2.0 s pass .*, while ffmpeg analyses its live input", found["summary"])


def test_unlimited_analysis_is_not_blamed_alone_beside_another_input(command):
    assert "and opens the others" in command("live_with_a_late_logo", "500k", "0")["summary"]


def test_a_sampled_hang_is_not_also_a_slow_output(command):
    (remedy,) = command("unread_stderr_static")["remedies"]
    assert "stderr while it runs" in remedy["change"]


def test_one_encodes_hang_is_not_the_reason_for_another(slicetime):
    path = trace("slow_filter_then_static_hang")
    first, second = slicetime("diagnose", "--json", path).json["runs"]
    assert first["summary"].startswith("nlmeans takes")
    assert second["summary"].startswith("it hung for 8.5 s")


def test_a_late_cut_on_a_busy_machine_is_no_live_input(command):
    assert names(command("cut_seeks_late", r"0000 samples", "000 samples")) == ["late_seek"]


def test_a_shell_is_not_called_asleep_while_its_children_fill_a_cpu(command):
    found = command("live_retries_at_once")
    assert found["activity"]["after_last_frame"] == "several processes each work a little"


def test_the_figures_of_a_late_cut(command):
    found = command("seek_after_input")
    assert found["wall_us"] == pytest.approx(5.89e6, rel=0.002)
    assert found["time"]["before_first_picture"] == pytest.approx(5.33 / 5.89, rel=0.005)
    assert found["processes"][0] == {"name": "ffmpeg", "cpu_us": pytest.approx(7.56e6, rel=0.002)}
    seek, preset = found["remedies"]
    assert found["wall_us"] / (1 + seek["gain"]) == pytest.approx(0.76e6, rel=0.03)
    # A faster preset can save only a part of the 9% that is encoding.
    assert 0.05 < preset["gain_at_most"] < 0.1


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("seek_after_input", ("given_seek=290", "")),
        ("seek_after_input", ("doing=computing", "doing=read/pipe:1,computing")),
        ("duplicated_to_1000fps", (r"app_decoded=\d+", "app_decoded=1297")),
        ("duplicated_to_1000fps", (r"app_repeats=\d+", "app_repeats=0")),
        ("looped_still", ("given_filters=", "given_filters=zoompan,")),
        ("rgb_gives_444", ("program=ffmpeg", "program=ffmpeg given_options=pix_fmt")),
        ("hls_long_keyint", ("given_segment=2", "given_segment=20")),
        ("hls_long_keyint", (r"(f=\d*[02468]0 .* type=)\w+", r"\1IDR")),
        ("pixel_conversion", ("program=ffmpeg", "program=ffmpeg given_filters=hqdn3d")),
        ("healthy_livepipe", (r"simd=\d+", "simd=0")),
        ("healthy_plain", ("status=0", "status=137")),
        ("late_source", ()),
    ],
)
def test_a_cause_needs_its_evidence_and_a_cost(command, name, changes):
    assert names(command(name, *changes)) == []


def test_a_trace_without_the_commands_outline_gets_the_cause_and_no_arguments(command):
    remedy = command("seek_after_input")["remedies"][0]
    assert (remedy["ffmpeg"], "lacks the command's outline" in remedy["cost"]) == (None, True)


def test_a_ladder_on_full_cpus_is_not_blamed_on_its_input(slicetime):
    text = slicetime("diagnose", trace("healthy_ladder")).out
    assert ("bottleneck: cpu" in text, "the disk" in text) == (True, False)


def test_scalers_that_take_little_are_not_blamed_for_a_ladders_wait(slicetime):
    text = slicetime("diagnose", trace("healthy_hls_ladder"), "--details").out
    assert "1. Use the next faster preset" in text
    assert ("bilinear" in text, "video filters" in text) == (False, False)


def test_a_long_rewrite_after_the_last_frame(command):
    text = text_of(trace("healthy_plain"))
    pid, end_us = re.search(r" pid=(\d+)", text)[1], int(re.search(r"ended_us=(\d+)", text)[1])
    tick = f"from_us={end_us} to_us={end_us + 10**6} pid={pid} name=ffmpeg cpu_us=9 samples=9"
    longer = f"{tick} doing=write/file:9\n# slicetime enc=command ended_us={end_us + 10**6}"
    found = command("healthy_plain", r"ended_us=\d+", longer)
    assert found["activity"]["after_last_frame"] == "ffmpeg is writing a file"
    assert names(found) == ["rewritten_file"]
    assert names(command("healthy_plain", r"ended_us=\d+", longer, "faststart", "x")) == []


def test_short_encodes_are_not_blamed_for_another_programs_work(command):
    busy = "name=tail cpu_us=0", "name=renderer cpu_us=100000"
    assert "short_encodes" not in names(command("many_short_encodes", *busy))


def test_time_that_no_cause_explains_is_still_told(command):
    found = command("late_source")
    assert found["summary"] == (
        "2.53 s (82%) pass before the first picture, while ffmpeg is reading a pipe from sleep, "
        "which is asleep"
    )
    assert found["remedies"][0]["change"].startswith("Shorten the time before the first picture")


def test_a_plugins_cause_is_ranked_with_the_others(command):
    plugin = "--plugin", ROOT / "plugins/example/slicetime_example/sleeps_first.py"
    found = command("late_source", plugin=plugin)
    assert found["remedies"][0]["change"] == "Take out the sleep"
    assert found["remedies"][0]["gain_at_most"] == pytest.approx(0.82 / 0.18, rel=0.05)


def test_a_cause_hides_only_the_advice_that_edits_the_same_options(command):
    shared = [
        " ".join(each["ffmpeg"] or ()) for each in command("renderer_shares_cpus")["remedies"]
    ]
    assert [words for words in shared if "-preset" in words] == ["-preset veryfast"]
    unrelated = [each["ffmpeg"] for each in command("cut_seeks_late")["remedies"]]
    assert unrelated == [["-ss", "290"], ["-preset", "fast"]]


def test_a_cause_accounts_only_for_the_time_that_it_says_it_explains(command, write):
    def changes(explains):
        plugin = write(
            "from slicetime import Cause, Remedy, hookimpl\n"
            "@hookimpl\n"
            "def slicetime_causes(command):\n"
            "    return [Cause(name='a', summary='b', time_us=2_500_000,\n"
            f"                  remedy=Remedy(change='Own'), explains=({explains!r},))]\n",
            f"{explains}.py",
        )
        found = command("late_source", plugin=("--plugin", plugin))
        return {each["change"].split()[0] for each in found["remedies"]} & {"Own", "Shorten"}

    assert changes("before_first_picture") == {"Own"}
    assert changes("after_last_frame") == {"Own", "Shorten"}


def test_many_encodes_get_one_verdict_and_a_table(slicetime):
    text = slicetime("diagnose", trace("many_short_encodes")).out
    assert (len(text.splitlines()) < 45, text.count("640x") + text.count("854x480")) == (True, 5)
    assert slicetime("diagnose", "--details", trace("many_short_encodes")).out.count("854x") == 12
    assert slicetime("diagnose", trace("many_short_encodes"), "--run", 3).out.startswith("run 3")
    old = slicetime("diagnose", CASES / "four_encodes_on_two_cpus.log.xz").out
    assert old.count("bottleneck: ") == 1


@pytest.mark.parametrize(
    ("load", "blamed"),
    [
        ("cpu_others=0.9", "other programs"),
        ("cpu_others=0 cpu_command=0.9", "the command's other processes"),
        ("cpu_others=0 cpu_stolen=0.9", "other virtual machines"),
    ],
)
def test_whoever_takes_the_cpus_is_named(write, load, blamed):
    text = text_of(CASES / "decoding_beside_busy_loops.log.xz")
    diagnosis = library.diagnose(write(re.sub(r"cpu_others=\S+", load, text)))
    assert diagnosis.summary.startswith(f"{blamed} take the CPUs")
    assert ("Stop the other" in str(diagnosis)) == (blamed == "other programs")


@pytest.mark.parametrize(
    ("name", "part"),
    [("slow_decoder_ffmpeg6", "decode"), ("complex_graph_ffmpeg7", "video_filters")],
)
def test_the_slow_part_is_named_in_later_ffmpegs(name, part):
    assert library.diagnose(trace(name)).details["application"][part] > 0.9


def test_a_pool_that_was_not_found_is_not_one_thread(write):
    text = re.sub(
        r" threads=\d+| \w*worker\w*[?.]", " x", text_of(trace("seek_after_input_static"))
    )
    text = str(library.diagnose(write(re.sub(r"(?m)^f=0 t=\d+ x.*\n", "", text)), details=True))
    assert ("1 thread" in text, "threads could not be found" in text) == (False, True)


def test_only_a_trace_of_one_new_recording_has_a_command(slicetime):
    for traces in ([RECORDED / "cpu.log"], [trace("late_trim"), trace("late_source")]):
        assert slicetime("diagnose", "--json", *traces).json["command"] is None


def test_the_page_and_the_charts_show_the_command(slicetime, write):
    path = write(text_of(trace("late_source")).replace("name=sleep", "name=%3Cb%3E%1B"))
    assert "2.53 s before the first picture" in slicetime("plot", path).out
    slicetime("plot", path, "-o", "chart.svg"), slicetime("report", path, "-o", "page.html")
    assert ">before the first picture 2.53 s<" in Path("chart.svg").read_text()
    page = Path("page.html").read_text()
    assert page.index("The command") < page.index("Bottleneck:")
    assert "&lt;b&gt;\\x1b" in page
    assert "\x1b" not in page + slicetime("diagnose", path).out


@pytest.mark.parametrize(
    ("filters", "change"), [("split,scale,format", "Scale the quick"), ("scale,spp", "Drop or")]
)
def test_a_graph_that_only_scales_is_not_told_to_drop_a_filter(slicetime, write, filters, change):
    text = text_of(trace("complex_graph_ffmpeg7")).replace("filters=spp", f"filters={filters}")
    (run,) = slicetime("diagnose", "--json", write(text)).json["runs"]
    assert change in run["remedies"][0]["change"]


def test_stopping_other_programs_gains_no_more_than_the_cpus_can_give(command):
    found = command("long_audio_beside_others")
    shortest, room, *_ = found["remedies"]
    assert (shortest["ffmpeg"], room["change"][:14]) == (["-shortest"], "Stop the other")
    assert found["wall_us"] / (1 + room["gain"]) >= found["processes"][0]["cpu_us"] / 2


@pytest.mark.parametrize(
    ("source", "output", "said"),
    [
        ("_.ts", "tee", "each of tee's outputs"),
        ("tcp://_", "flv", "closes early"),
        ("-", "flv", "closes early"),
        ("udp://_", "flv", "Nothing needs to change"),
    ],
)
def test_a_stream_that_could_fail_unseen_is_not_called_well(slicetime, write, source, output, said):
    text = text_of(trace("tee_loses_an_output")).replace("_.ts", source).replace("tee", output)
    out = " ".join(slicetime("diagnose", "--check", write(text)).out.split())
    assert re.findall("each of tee's outputs|closes early|Nothing needs to change", out) == [said]
