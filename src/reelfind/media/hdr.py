"""High dynamic range as an ordinary screen shows it, by look-up tables that need no setting up."""

from functools import cache

import cv2
import numpy as np

from reelfind.types import Array

PQ, HLG = 16, 18
"""FFmpeg's numbers for the two transfer functions."""

_WHITE_NITS = 203  # ITU-R BT.2408
_WHITE = 8192  # in 16-bit linear light, which leaves three stops for highlights
_KNEE = 0.75
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def _light(signal: Array, transfer: int) -> Array:
    """The curves of ITU-R BT.2100, HLG's for a display of 1,000 nits."""
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    light: Array = np.minimum(np.rint(nits / _WHITE_NITS * _WHITE), 65535).astype(np.uint16)
    return light


@cache
def _levels() -> Array:
    """From linear light to 8 bits, with highlights rolled off instead of clipped."""
    light = np.arange(65536) / _WHITE
    excess = np.maximum(light - _KNEE, 0)
    rolled = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (excess + 1 - _KNEE)
    levels: Array = np.rint(255 * rolled ** (1 / 2.4)).astype(np.uint8)
    return levels


@cache
def _light_table(transfer: int, studio_range: bool) -> Array:
    codes = np.arange(256)
    return _light(np.clip((codes - 16) / 219, 0, 1) if studio_range else codes / 255, transfer)


def standard_rgb(rgb: Array, transfer: int) -> Array:
    light: Array = cv2.transform(cv2.LUT(rgb, _light_table(transfer, False)), _BT2020_TO_BT709)
    return _levels().take(light)


def standard_grey(luma: Array, transfer: int, studio_range: bool) -> Array:
    """In full range."""
    return cv2.LUT(luma, _levels()[_light_table(transfer, studio_range)])
