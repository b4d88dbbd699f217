"""The manual says what the product does."""

import doctest
import re
import subprocess

import pytest

import manual
from slicetime import load
from support import ROOT, program

EXAMPLES = [pair for page in manual.PAGES for pair in manual.EXAMPLE.findall(page.read_text())]


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    manual.set_up_folder()


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[pair[0] for pair in EXAMPLES])
def test_an_example_prints_what_is_shown(command, output):
    assert manual.run(command) == output != ""


@pytest.mark.parametrize(
    "page", [page for page in manual.PAGES if manual.blocks(page, "sh")], ids=lambda page: page.name
)
@pytest.mark.long
def test_a_pages_commands_write_their_files(page, tmp_path):
    script = "".join(manual.blocks(page, "sh"))
    if " -- " in script:
        program("x264"), program("cc")
        manual.make_clips("320x180", 40)
    manual.run(f"set -e\n{script}")
    assert all((tmp_path / name).exists() for name in re.findall(r" -o (\S+)", script))


def test_the_librarys_example():
    outcome = doctest.testfile(str(ROOT / "docs/reference.md"), module_relative=False)
    assert (outcome.failed, outcome.attempted) == (0, 5)


def test_the_plugin_guide_shows_the_example_package():
    modules = (ROOT / "plugins/example/slicetime_example").glob("[a-z]*.py")
    shown = manual.blocks(ROOT / "docs/plugins.md", "python")
    page = (ROOT / "docs/plugins.md").read_text()
    assert sorted(shown) == sorted(m.read_text() for m in modules if f"/{m.name})" not in page)


def test_the_c_example_prints_a_trace(write):
    (source,) = manual.blocks(ROOT / "docs/instrumenting.md", "c")
    main = 'int main(void) { trace(4, "encode_start"); trace(4, "start"); trace(4, "stop"); }'
    subprocess.run([program("cc"), "-Wall", "-Werror", write(source + main, "a.c")], check=True)
    run = load(write(subprocess.run("./a.out", capture_output=True).stderr))
    assert (run.frames["frame"].to_list(), run.fields) == ([4], ("cpu", "tid"))


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if anchor:
            heading = f"# {anchor.replace('-', ' ')}\n"
            assert heading in (page.parent / target).read_text().lower()
