"""Fonts that every installation has."""

from importlib.util import find_spec
from pathlib import Path


def font_folder() -> Path:
    """Matplotlib's DejaVu, which has far more letters than Pillow's own font."""
    return Path(str(getattr(find_spec("matplotlib"), "origin", ""))).parent / "mpl-data" / "fonts" / "ttf"
