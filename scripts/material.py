"""Pictures to train on: scikit-image's public-domain and CC0 photographs, and generated lettering."""

import string
from pathlib import Path

import matplotlib
import numpy as np
import skimage.data
from PIL import Image, ImageFont

FONTS = sorted((Path(matplotlib.get_data_path()) / "fonts/ttf").glob("DejaVuS*[dsfe].ttf"))
SCENES = ("astronaut", "camera", "chelsea", "coffee", "rocket")
TEXTURES = ("coins", "brick", "grass", "gravel", "text")


def photograph(name, mode):
    return np.asarray(Image.fromarray(getattr(skimage.data, name)()).convert(mode))


def lettering(random, sizes):
    """A random word, and a font for it."""
    word = "".join(random.choice(list(string.ascii_letters), random.integers(3, 10)))
    return word, ImageFont.truetype(FONTS[random.integers(len(FONTS))], random.uniform(*sizes))
