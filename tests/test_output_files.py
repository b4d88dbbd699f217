from pathlib import Path

import pytest

from slicetime import SlicetimeError
from slicetime.output.files import replacing

COMMANDS = [("plot", ".png"), ("report", ".html"), ("export", ".csv"), ("export", ".json")]


@pytest.mark.parametrize(("command", "suffix"), COMMANDS)
def test_a_bad_destination_is_refused_before_reading(slicetime, command, suffix):
    assert "must end in" in slicetime(command, "missing.log", "-o", "out.xyz").refusal
    assert "cannot write" in slicetime(command, "missing.log", "-o", f"no/out{suffix}").refusal


@pytest.mark.parametrize(("command", "suffix"), COMMANDS)
def test_an_input_is_never_overwritten(slicetime, two_frames, command, suffix):
    Path(f"link{suffix}").symlink_to(two_frames)
    assert "it is an input" in slicetime(command, two_frames, "-o", f"link{suffix}").refusal


@pytest.mark.parametrize(("command", "suffix"), COMMANDS)
def test_an_empty_range_is_refused_and_the_old_file_stays(
    slicetime, write, two_frames, command, suffix
):
    old = write("old", f"out{suffix}")
    refusal = slicetime(command, two_frames, "-o", old, "--frames", "5:9").refusal
    assert "the run has frames 0 to 1" in refusal
    assert old.read_text() == "old"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write):
    old = write("old", "out.csv")
    with pytest.raises(SlicetimeError, match="No space"), replacing(old) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out.csv", "old")]
