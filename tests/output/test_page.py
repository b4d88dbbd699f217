"""The HTML report, in a real browser with no network."""

import os
import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import slicetime as library
from slicetime.analysis import overview
from slicetime.plugins.manager import Plugins
from slicetime.profiles import read_profiles, tracks_on
from support import CASES, PREDICTED, RECORDED, REPORTS, SAMPLES, TWO_FRAMES, program

STATUS = "article:not([hidden]) output"
SELECTION = "article:not([hidden]) .selection"
FROZEN, LADDER = CASES / "live_frozen_3s.log.xz", CASES / "ladder_ffmpeg5.log.xz"


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.long)]
)
def browser(request):
    with sync_playwright() as playwright:
        if request.param == "firefox":
            path = program("firefox-esr", "firefox")
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            path = program("chromium", "chromium-browser", "google-chrome")
            yield playwright.chromium.launch(executable_path=path, chromium_sandbox=False)


@pytest.fixture
def opened(slicetime, browser, monkeypatch):
    context, faults = browser.new_context(), []
    monkeypatch.setattr(overview, "PREDICTED_CPUS", (8,))

    def open_report(*arguments, width=1280, at=""):
        outcome = slicetime("report", *arguments, "-o", "report.html")
        assert outcome.status == 0, outcome.err
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on(
            "request", lambda request: request.url.startswith("http") and faults.append(request)
        )
        page.goto(Path("report.html").absolute().as_uri() + at)
        expect(page.locator(STATUS)).to_contain_text(" ms")
        return page

    yield open_report
    context.close()
    assert faults == []


def window(page):
    """The shown window's start and length in ms."""
    start, end = re.findall(r"[\d.]+", page.inner_text(STATUS).replace(",", ""))[:2]
    return float(start), float(end) - float(start)


def touch(page, *steps, y=240):
    """Each step is an event, a finger, and how far across the chart's middle it is."""
    box = page.locator(".chart").bounding_box()
    for event, finger, across in steps:
        place = {"clientX": box["x"] + box["width"] * across, "clientY": box["y"] + y}
        finger_at = {"pointerType": "touch", "pointerId": finger, **place}
        page.locator(".chart").dispatch_event(f"pointer{event}", finger_at)


def window_after(page, action):
    before = page.inner_text(STATUS)
    action()
    expect(page.locator(STATUS)).not_to_have_text(before)
    return window(page)


def test_zooming_and_panning_by_keyboard_and_mouse(opened):
    page = opened(RECORDED / "cpu.log")
    chart = page.locator(".chart")
    _, whole = window_after(page, lambda: chart.press("0"))
    assert whole == pytest.approx(library.load(RECORDED / "cpu.log").wall_us / 1000, abs=0.1)
    start, length = window_after(page, lambda: chart.press("+"))
    assert length == pytest.approx(whole / 1.6, abs=0.1)
    assert window_after(page, lambda: chart.press("ArrowRight"))[0] > start
    chart.hover()
    page.keyboard.down("Control")
    start, narrower = window_after(page, lambda: page.mouse.wheel(0, -240))
    page.keyboard.up("Control")
    assert narrower < length
    page.mouse.down()
    assert window_after(page, lambda: page.mouse.move(900, 400))[0] < start


def test_hovering_gives_a_spans_details_in_both_views(opened, two_frames):
    page = opened(two_frames)
    chart = page.locator(".chart")
    # Three quarters of the way along, the second frame's slice runs in the second row.
    on_slice = {"x": 84 + (chart.bounding_box()["width"] - 84) * 0.75, "y": 22 + 40 + 15}
    chart.hover(position=on_slice)
    expect(page.get_by_role("tooltip")).to_contain_text("slice: 701 us")
    page.get_by_text("By thread").click()
    expect(page.locator(STATUS)).to_contain_text("inferred")
    chart.hover(position=on_slice)
    expect(page.get_by_role("tooltip")).to_contain_text("frame 1\nworker 1")


def test_a_click_jumps_to_the_slowest_frame(opened):
    run = library.load(RECORDED / "cpu.log")
    slowest = max(run.frames.rows(named=True), key=lambda row: row["end_us"] - row["start_us"])
    page = opened(RECORDED / "cpu.log", "--with", REPORTS / "perf_stat_intervals.txt")
    expect(page.locator(".verdict h2")).to_contain_text("Bottleneck: cpu")
    start, length = window_after(page, page.locator(".slowest button").first.click)
    assert start < (slowest["start_us"] - run.start_us) / 1000 < start + length
    expect(page.locator(SELECTION)).to_contain_text(f"frame {slowest['frame']} (")
    page.keyboard.press("ArrowDown")
    expect(page.locator(SELECTION)).to_contain_text(f"frame {slowest['frame'] + 1} (")


def test_a_stall_is_at_the_top_and_the_view_opens_on_it(opened):
    page = opened(FROZEN)
    start, length = window(page)
    assert 2000 < start < 2560 < 5550 < start + length < 6000
    expect(page.locator("main")).to_contain_text("at p95, and up to 3.55 s")
    window_after(page, lambda: page.locator(".chart").press("0"))
    stall = page.locator(".verdict").get_by_text("At 2.6 s: stalled for 2.99 s")
    assert window_after(page, stall.click) == (start, length)


def test_a_frame_can_be_read_by_touch_and_a_pinch_zooms(opened):
    page = opened(RECORDED / "cpu.log")
    touch(page, ("down", 2, 0.5), ("up", 2, 0.5))
    expect(page.locator(SELECTION)).to_contain_text(re.compile(r"slice [\d.]+ ms.*fps: \d"))
    _, length = window(page)
    pinch = ("down", 2, 0.4), ("down", 3, 0.5), ("move", 3, 0.6), ("up", 3, 0.6), ("up", 2, 0.4)
    assert window_after(page, lambda: touch(page, *pinch))[1] == pytest.approx(length / 2, rel=0.02)


@pytest.mark.long
def test_a_selection_survives_zooming_and_panning_until_escape(opened):
    page = opened(RECORDED / "cpu.log")
    chart, selection = page.locator(".chart"), page.locator(SELECTION)
    chart.click(position={"x": 300, "y": 60})
    expect(selection).to_be_visible()
    frame = int(re.search(r"frame (\d+)", selection.inner_text())[1])
    run = library.load(RECORDED / "cpu.log")
    began = (run.frames.filter(frame=frame)["start_us"][0] - run.start_us) / 1000
    for key in "0++++":
        start, length = window_after(page, lambda key=key: chart.press(key))
    assert start < began < start + length
    for _ in range(6):
        panned = window_after(page, lambda: chart.press("ArrowRight"))
    chart.press("ArrowDown")
    expect(selection).not_to_contain_text(f"frame {frame} ")
    assert window(page) == panned
    chart.press("Escape")
    expect(selection).to_be_hidden()


@pytest.mark.long
def test_the_wheel_scrolls_the_page(opened):
    page = opened(RECORDED / "cpu.log")
    page.locator(".chart").hover()
    before, top = window(page), page.evaluate("scrollY")
    page.mouse.wheel(0, 200)
    page.wait_for_function(f"scrollY > {top}")
    assert window(page) == before


@pytest.mark.long
def test_the_place_is_kept_between_runs_and_over_a_reload(opened):
    page = opened(LADDER)
    page.select_option("#run", index=0)
    expect(page.locator("article").first.locator("output")).to_contain_text(" ms")
    expect(page.locator("option").nth(2)).to_contain_text("threads, holds the job back")
    expect(page.locator(".job")).to_contain_text("held back by run 3")
    page.locator(".chart").first.press("t")
    _, length = window_after(page, lambda: page.locator(".chart").first.press("+"))
    page.select_option("#run", index=2)
    page.locator(".chart").nth(2).press("ArrowDown")
    page.wait_for_function("location.hash.includes('frame=')")
    place, selection = window(page), page.inner_text(SELECTION)
    assert place[1] == pytest.approx(length, abs=0.05)
    page.reload()
    expect(page.locator(SELECTION)).to_have_text(selection, use_inner_text=True)
    expect(page.locator("[data-view=thread]").nth(2)).to_have_attribute("aria-pressed", "true")
    assert window(page) == pytest.approx(place, abs=0.05)


@pytest.mark.long
def test_overlapping_spans_get_lanes_of_their_own(opened):
    page = opened(RECORDED / "cpu.log", "--phase", "turnaround=thread_create..join.")
    chart = page.locator(".chart")
    chart.press("t")
    expect(page.locator("[data-view=thread]")).to_have_attribute("aria-pressed", "true")
    tips = chart.evaluate("""chart => Array.from({length: 440}, (_, y) => {
        const place = {clientX: 700, clientY: chart.getBoundingClientRect().top + y};
        chart.dispatchEvent(new PointerEvent("pointermove", place));
        return document.querySelector(".tooltip").textContent;
    })""")
    assert len({tip for tip in tips if tip.startswith("turnaround:")}) >= 2


@pytest.mark.parametrize("width", [400, 800])
@pytest.mark.long(keep=1)
def test_a_narrow_page_is_legible(opened, width):
    profile = "--with", REPORTS / "opreport.txt"
    page = opened(PREDICTED / "veryfast_8_on_8.log.xz", *profile, width=width)
    wider = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    assert page.locator("html, section").evaluate_all(wider) == 0
    broken = "all => all.filter(each => each.getClientRects().length > 1).length"
    assert page.locator("code .whole").count() > 2
    assert page.locator("code .whole").evaluate_all(broken) == 0
    expect(page.locator(".profile .bars").first).to_contain_text("analysis31.0%")
    labels = page.evaluate("""() => new Promise(done => {
        const seen = [];
        CanvasRenderingContext2D.prototype.fillText = (text, x, y) => y === 8 && seen.push(text);
        document.querySelector("[data-key='+']").click();
        requestAnimationFrame(() => done(seen.filter(text => /^\\d/.test(text))));
    })""")
    assert len(labels) >= 3


def test_remedies_can_be_copied_and_the_scaling_is_predicted(opened):
    page = opened(PREDICTED / "veryfast_8_on_8.log.xz")
    expect(page.locator(".remedy").first).to_contain_text(re.compile(r"\+\d+%, to about \d+ fps"))
    expect(page.locator(".scaling")).to_contain_text(
        re.compile(r"8 CPUs, \d+ threads, \d lookahead threads4\d\d")
    )
    expect(page.locator(".scaling")).to_contain_text("A remedy's speed above can differ")
    page.locator("[data-copy]").first.click()
    selected = page.evaluate("getSelection().toString()")
    assert selected.split() == ["--threads", "12", "--lookahead-threads", "4"]


def test_the_chart_and_the_tables_round_alike(opened, write):
    page = opened(write(TWO_FRAMES.replace("t=2742", "t=40971")))
    page.locator(".slowest button").first.click()
    expect(page.locator(".slowest")).to_contain_text("39.12 ms")
    expect(page.locator(SELECTION)).to_contain_text("39.12 ms from")


@pytest.mark.long
def test_zooming_leaves_a_selected_frame_that_is_out_of_sight(opened):
    page = opened(RECORDED / "cpu.log")
    chart = page.locator(".chart")
    chart.press("ArrowDown")
    for key in ["+"] * 3 + ["ArrowRight"] * 12:
        start, length = window_after(page, lambda key=key: chart.press(key))
    after, shorter = window_after(page, lambda: chart.press("+"))
    assert after + shorter / 2 == pytest.approx(start + length / 2, abs=0.05)


@pytest.mark.parametrize("width", [400, 1280])
def test_a_selected_frames_values_are_in_sight(opened, width):
    page = opened(RECORDED / "cpu.log", width=width)
    page.locator(".chart").evaluate(
        "chart => { chart.scrollIntoView(); chart.focus({preventScroll: true}); scrollBy(0, -200) }"
    )
    page.keyboard.press("ArrowDown")
    expect(page.locator(SELECTION)).to_be_visible()
    box = page.locator(SELECTION).bounding_box()
    assert 0 < box["y"] < box["y"] + box["height"] <= 720


@pytest.mark.long
def test_the_lookaheads_lane_can_be_read_by_key_and_by_tap(opened):
    page = opened(RECORDED / "lookahead.log")
    chart, selection = page.locator(".chart"), page.locator(SELECTION)
    values = re.compile(r"^lookahead, from.*lookahead [\d.]+ ms")
    chart.press("L")
    expect(selection).to_contain_text(values)
    chart.press("ArrowDown")
    expect(selection).to_contain_text(re.compile(r"^frame.*meanwhile lookahead \d"))
    touch(page, ("down", 2, 0.5), ("up", 2, 0.5), y=22 + 4.5 * 40)
    expect(selection).to_contain_text(values)


@pytest.mark.long
def test_a_ladder_opens_on_the_rung_that_limits_it_and_has_one_prediction(opened):
    page = opened(LADDER)
    expect(page.locator("#run")).to_have_value("3")
    expect(page.locator("article:not([hidden]) .remedy").first).to_be_visible()
    assert len(set(page.locator(".scaling .bars").all_text_contents())) == 1


@pytest.mark.long
def test_falling_behind_is_marked_as_a_stall_is(opened):
    page = opened(CASES / "live_3s_behind.log.xz")
    window_after(page, lambda: page.locator(".chart").press("+"))
    window_after(page, page.locator(".incidents").get_by_text("behind").first.click)
    expect(page.locator(".timeline .legend")).to_contain_text("incident")
    red, green, blue, alpha = page.locator(".chart").evaluate("""chart => [
        ...chart.getContext("2d").getImageData(chart.width / 2 + 3, chart.height - 2, 1, 1).data
    ]""")
    assert (blue > red > green, alpha > 0) == (True, True)


def test_a_programs_own_trace_shows_only_what_applies(opened):
    page = opened(SAMPLES / "own/transcoder.log", "--phase", "encode=encode_begin..encode_end")
    assert "unknown" not in page.inner_text("main")
    assert "-" not in page.locator(".slowest td").all_inner_texts()
    assert page.locator(".scale").all_inner_texts() != []


@pytest.fixture
def text_of_page(slicetime, monkeypatch):
    monkeypatch.setattr(overview, "PREDICTED_RUNS", 0)

    def report(*arguments):
        assert slicetime("report", *arguments, "-o", "report.html").status == 0
        return " ".join(BeautifulSoup(Path("report.html").read_text(), "html.parser").text.split())

    return report


def test_a_heading_names_the_range_that_it_covers(text_of_page):
    assert "Slowest of frames 100 to 150" in text_of_page(FROZEN, "--frames", "100:150")


@pytest.mark.parametrize(
    ("trace", "phase", "meanwhile"),
    [
        (SAMPLES / "single_thread.log", "thread_create", "prolog_rc"),
        (RECORDED / "lookahead.log", "idle", "lookahead_wait"),
        (FROZEN, "idle", "between_frames (the application)"),
    ],
)
def test_the_longest_phase_is_a_bar_that_the_frame_has(opened, trace, phase, meanwhile):
    page = opened(trace)
    cell = page.locator(".slowest .wrapped").first
    expect(cell).to_have_text(phase + f", with the caller in {meanwhile}" * bool(meanwhile))
    cell.click()
    expect(page.locator(SELECTION)).to_contain_text(re.compile(rf"{phase} \d"))


def test_zooming_at_the_end_of_a_long_frame_stays_there(opened):
    page = opened(FROZEN, at="#frame=61&from=5300000&to=5700000")
    expect(page.locator(SELECTION)).to_contain_text("frame 61")
    start, length = window_after(page, lambda: page.locator(".chart").press("+"))
    assert start + length / 2 == pytest.approx(5500, abs=1)


def test_a_frame_that_waits_while_x264_fills_names_the_application(text_of_page):
    text = text_of_page(SAMPLES / "commands/python_draws_frames.log.xz")
    assert (
        "with the caller in filling (the application)" in text.partition("Slowest frames")[2][:110]
    )


def test_the_longest_phase_is_the_longest_bar():
    run = library.load(PREDICTED / "veryfast_8_on_8.log.xz")
    (shown,) = overview.overviews([run], None, [], 0)
    timeline = shown.details[0].timelines["frame"]
    for slow in shown.slowest:
        row = timeline.rows.index_of(slow.frame)
        _, start_us, end_us = timeline.lives.select("frame", "start_us", "end_us").row(row)
        lengths = {
            name: (
                own["end_us"].clip(start_us, end_us) - own["start_us"].clip(start_us, end_us)
            ).max()
            for name, bars in timeline.bars.items()
            if (own := bars.filter(row=row)).height
        }
        assert lengths[slow.longest] == max(lengths.values())


def test_a_frames_own_times_are_within_its_life(opened):
    page = opened(PREDICTED / "veryfast_8_on_8.log.xz", at="#frame=0")
    expect(page.locator(SELECTION)).to_contain_text("before it prolog_cp")
    life, own = (
        [float(ms) for ms in re.findall(r"(?<!up to )\b([\d.]+) ms", text)]
        for text in page.locator(f"{SELECTION} p").all_inner_texts()[:2]
    )
    assert max(own) <= life[0]


def test_a_rung_that_waits_for_another_has_no_stall(text_of_page):
    text = text_of_page(CASES / "ladder_filter_complex.log.xz", "--run", 3)
    assert ("Nothing here needs to change" in text, "stalled" in text) == (True, False)


def test_events_that_no_phase_has_are_named(text_of_page):
    own = SAMPLES / "own/transcoder.log"
    text = text_of_page(own, "--phase", "encode=encode_begin..encode_end")
    left_out = re.search(r"looks idle here: (.*?)\. Add", text)[1].split(", ")
    assert ("decode_begin" in left_out, "encode_begin" in left_out) == (True, False)
    assert "looks idle" not in text_of_page(SAMPLES / "single_thread.log")


def test_a_narrow_page_has_the_percentiles_and_keeps_the_selected_row_in_sight(opened):
    page = opened(RECORDED / "cpu.log", width=400)
    expect(page.locator(".phases").get_by_text("p99")).to_be_visible()
    page.locator(".chart").evaluate(
        "chart => { chart.scrollIntoView(); chart.focus({preventScroll: true}); scrollBy(0, -300) }"
    )
    for _ in range(8):
        page.keyboard.press("ArrowDown")
    page.wait_for_function(
        """() => {
        const [chart, panel] = [".chart", ".selection"].map(name => document.querySelector(name));
        const { data } = chart.getContext("2d").getImageData(1, 0, 1, chart.height);
        const row = data.findLastIndex((value, at) => at % 4 === 3 && value) >> 2;
        const top = (element) => element.getBoundingClientRect().top;
        return row > 0 && top(chart) + row <= top(panel);
    }""",
        timeout=5000,
    )


def test_the_recorders_notes_stand_apart_from_the_users_settings(text_of_page):
    text = text_of_page(SAMPLES / "profiled/yadif_1080i.log.xz").rpartition(" Settings ")[2]
    own, notes = text.split("The recorder's own notes")
    assert ("subme" in own, "command " in own, "cpu_idle" in notes) == (True, True, True)
    assert not re.search("cpu_|app_|given_", own)


def test_a_live_page_has_one_backlog_and_one_p95(text_of_page):
    text = text_of_page(CASES / "live_3s_behind.log.xz")
    assert set(re.findall(r"(?:fell|backlog|at the end) ?([\d.]+) s", text)) == {"3.35"}
    assert (text.count("at p95"), text.count("p95 latency")) == (1, 0)


def test_tiles_are_in_plain_words_and_say_only_what_is_known(text_of_page):
    assert re.search(
        r"frames in flight0\.\d\d workers1 thread ", text_of_page(RECORDED / "threads.log")
    )
    empty = text_of_page(CASES / "input_stops_before_first_frame.log")
    assert ("Slowest" in empty, "per second" in empty) == (False, False)


def test_a_profile_has_one_time_axis_for_the_whole_trace(slicetime):
    trace, report = SAMPLES / "two_pass.log", REPORTS / "perf_stat_intervals.txt"
    profiles = read_profiles([report], Plugins())
    first, second = (tracks_on(run, profiles, 0)[0].data for run in library.load_runs(trace))
    assert first.equals(second)
    outcome = slicetime("report", trace, "--with", report, "--offset", "100", "-o", "report.html")
    assert outcome.err.count("nothing overlaps") == 1


def test_text_from_a_trace_stays_text(opened, write):
    attack = "</script><img src=x onerror=console.log(1)>{{7*7}}"
    trace = write(f'# slicetime note="{attack}"\n{TWO_FRAMES}', "<b>.log")
    page = opened(trace, "--phase", "</script><img>=join?..join.")
    expect(page.locator(".settings")).to_contain_text(attack)
    expect(page.locator(".timeline .legend")).to_contain_text("</script><img>")
    assert (page.locator("img").count(), page.inner_text("h1")) == (0, "<b>.log")


def test_a_run_that_is_too_long_says_which_part_is_held(slicetime, monkeypatch):
    monkeypatch.setattr(overview, "MAX_FRAMES", 20)
    slicetime("report", RECORDED / "cpu.log", "-o", "report.html")
    page = Path("report.html").read_text()
    assert re.search(r"holds \d+ of 150 frames", page)
    assert not re.search(r"https?://", page)
    assert os.fspath(RECORDED) not in page
