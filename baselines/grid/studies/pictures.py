"""Write a matplotlib figure to a file that the user has named."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assembly_suite.writing import atomic_file, check_destination

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
DOTS_PER_INCH, MOST_PIXELS = 100, 6000  # along either side


def check_picture(path: Path, overwrite: bool) -> None:
    """Refuse a picture that could not be written. Call it before the work that it shows."""
    require_extra("train", "matplotlib")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in {' or '.join(SUFFIXES)}.")
    check_destination(path, overwrite)


def save_picture(figure: "Figure", path: Path, overwrite: bool) -> str:
    """Write a figure in the format that its name gives. Returns a line that says so."""
    dots = min(DOTS_PER_INCH, MOST_PIXELS / max(figure.get_size_inches()))
    with atomic_file(path, overwrite) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure.savefig(file, format=path.suffix.lower()[1:], dpi=dots)
    return f"Wrote {path}."
