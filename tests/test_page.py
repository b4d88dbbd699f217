"""The HTML report, in a real browser with no network."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import slicetime as library
from slicetime.analysis import overview
from support import RECORDED, REPORTS, SAMPLES, TWO_FRAMES, program

STATUS = "article:not([hidden]) output"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, chromium_sandbox=False)


@pytest.fixture
def opened(slicetime, browser):
    context, faults = browser.new_context(offline=True), []

    def open_report(*arguments):
        outcome = slicetime("report", *arguments, "-o", "report.html")
        assert outcome.status == 0, outcome.err
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("requestfailed", faults.append)
        page.goto(Path("report.html").absolute().as_uri())
        expect(page.locator(STATUS)).to_contain_text(" ms")
        return page

    yield open_report
    context.close()
    assert faults == []


def window_after(page, action):
    """The shown window's start and length in ms, once `action` has changed it."""
    before = page.inner_text(STATUS)
    action()
    expect(page.locator(STATUS)).not_to_have_text(before)
    start, end = re.findall(r"[\d.]+", page.inner_text(STATUS).replace(",", ""))[:2]
    return float(start), float(end) - float(start)


def test_zooming_and_panning_by_keyboard_and_mouse(opened):
    page = opened(RECORDED / "cpu.log")
    chart = page.locator(".chart")
    _, whole = window_after(page, lambda: chart.press("0"))
    assert whole == pytest.approx(library.load(RECORDED / "cpu.log").wall_us / 1000, abs=0.1)
    start, length = window_after(page, lambda: chart.press("+"))
    assert length == pytest.approx(whole / 1.6, abs=0.1)
    assert window_after(page, lambda: chart.press("ArrowRight"))[0] > start
    chart.hover()
    start, narrower = window_after(page, lambda: page.mouse.wheel(0, -240))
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
    expect(page.locator(STATUS)).to_contain_text(f"frame {slowest['frame']} (")
    page.keyboard.press("ArrowDown")
    expect(page.locator(STATUS)).to_contain_text(f"frame {slowest['frame'] + 1} (")


def test_choosing_a_run(opened):
    page = opened(SAMPLES / "two_pass.log")
    page.select_option("#run", index=1)
    expect(page.locator("article").nth(1).locator("output")).to_contain_text(" ms")
    expect(page.locator("article").first).to_be_hidden()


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
    assert re.search(r"holds frames \d+ to \d+: 20 of 150", page)
    assert not re.search(r"https?://", page)
    assert os.fspath(RECORDED) not in page
