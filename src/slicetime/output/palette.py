"""The colours that charts share, besides those of the phases."""

from slicetime.analysis.styles import COLOURS

INK, MUTED, GRID = "#222222", "#6b6b6b", "#e6e6e6"
PATH = "#D7191C"
SERIES = COLOURS


def ink_on(colour: str) -> str:
    """Black or white, whichever can be read on it."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 140 else "white"


STRETCH_COLOURS = {
    "before_first_picture": "#DDCC77",
    "encoding": "#4A5A6A",
    "between_encodes": "#88CCBB",
    "after_last_frame": "#AA88CC",
}
