"""SIFT and colour SIFT of elliptical regions, each warped to a square patch and turned to its main gradient.

Colour SIFT is SIFT (4x4 cells of 8 directions) followed by 2x2 cells of 8 directions for each of the two
opponent colours.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from reelfind.compiled import kernel
from reelfind.types import Array

SIFT, COLOUR_SIFT = 128, 192

_SIDE = 22
"""Gradients across a patch. Its samples have a rim of one more."""
_STRIDE = _SIDE + 2
_DIRECTIONS, _FINE_DIRECTIONS = 8, 36
_CLIP, _GAIN = 0.2, 512.0
_BLUR = 0.9
"""The sigma of a pyramid level, in its own pixels."""
_OPPONENT = np.array([[0.299, 0.587, 0.114], [0.5, -0.5, 0.0], [0.25, 0.25, -0.5]], np.float32)

_AXIS = (np.arange(_SIDE) + 0.5) / _SIDE * 2 - 1
_SQUARED_RADIUS = _AXIS[:, None] ** 2 + _AXIS**2
_WINDOW = np.exp(-_SQUARED_RADIUS / 2).astype(np.float32)
_ORIENTATION_WINDOW = (np.exp(-_SQUARED_RADIUS / (2 * 0.4**2)) * (_SQUARED_RADIUS < 1)).astype(np.float32)


def _cell_weights(cells: int) -> Array:
    """[cells, side]: each row or column is shared between the two nearest cells."""
    position = (_AXIS + 1) / 2 * cells - 0.5
    weights: Array = np.maximum(1 - np.abs(position - np.arange(cells)[:, None]), 0).astype(np.float32)
    return weights


_FOUR_CELLS, _TWO_CELLS = _cell_weights(4), _cell_weights(2)


class Pyramid(NamedTuple):
    """Brightness and two opponent colours at every half octave, end to end in one array."""

    pixels: Array
    """float32 [all levels' pixels, 3]."""
    levels: Array
    """[levels, 3]: first pixel, width and height."""

    @classmethod
    def of(cls, rgb: Array) -> Pyramid:
        sharp = cv2.transform(rgb.astype(np.float32), _OPPONENT)
        sharp = cv2.resize(sharp, (max(sharp.shape[1], 2), max(sharp.shape[0], 2)))
        levels = [cv2.GaussianBlur(sharp, (5, 5), np.sqrt(_BLUR**2 - 0.5**2))]
        while min(levels[-1].shape[:2]) >= 8:
            smaller = [round(side / np.sqrt(2)) for side in levels[-1].shape[1::-1]]
            # Interpolation blurs by about 0.4 pixels itself.
            levels.append(
                cv2.resize(cv2.GaussianBlur(levels[-1], (5, 5), np.sqrt(_BLUR**2 - 0.4**2)), smaller)
            )
        heights, widths = np.array([level.shape[:2] for level in levels]).T
        first = np.cumsum(widths * heights) - widths * heights
        return cls(np.concatenate([level.reshape(-1, 3) for level in levels]), np.c_[first, widths, heights])


def colour_sift(pyramid: Pyramid, regions: Array) -> Array:
    """uint8 [n, 192], whose first 128 columns are SIFT. `regions` are affine maps from the unit disc."""
    return _describe(pyramid.pixels, pyramid.levels, regions)


@kernel
def _describe(pixels: Array, levels: Array, regions: Array) -> Array:
    descriptors = np.empty((len(regions), COLOUR_SIFT), np.uint8)
    patch = np.zeros((3, _STRIDE * _STRIDE + 2), np.float32)
    strength, angle = np.empty(_SIDE * _STRIDE, np.float32), np.empty(_SIDE * _STRIDE, np.float32)
    values = np.empty(COLOUR_SIFT, np.float32)
    for index in range(len(regions)):
        _warp(pixels, levels, regions[index], 0.0, 1, patch)
        _gradients(patch[0], strength, angle)
        _warp(pixels, levels, regions[index], _main_direction(strength, angle), 3, patch)
        _gradients(patch[0], strength, angle)
        _pool(strength, angle, _FOUR_CELLS, values[:SIFT])
        for colour in range(2):
            _gradients(patch[1 + colour], strength, angle)
            _pool(strength, angle, _TWO_CELLS, values[SIFT + 32 * colour : SIFT + 32 * (colour + 1)])
        _normalise(values, descriptors[index])
    return descriptors


@kernel
def _warp(pixels: Array, levels: Array, region: Array, turn: float, planes: int, patch: Array) -> None:
    """Sample the region from the level whose pixels are about as far apart as the samples."""
    step = 2 / _SIDE
    spacing = step * np.sqrt(abs(region[0, 0] * region[1, 1] - region[0, 1] * region[1, 0]))
    level = min(max(round(2 * np.log2(spacing)), 0), len(levels) - 1)
    first, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
    x_scale, y_scale = width / levels[0, 1], height / levels[0, 2]
    cosine, sine = step * np.cos(turn), step * np.sin(turn)
    x_across = np.float32(x_scale * (region[0, 0] * cosine + region[0, 1] * sine))
    y_across = np.float32(y_scale * (region[1, 0] * cosine + region[1, 1] * sine))
    x_down = np.float32(x_scale * (region[0, 1] * cosine - region[0, 0] * sine))
    y_down = np.float32(y_scale * (region[1, 1] * cosine - region[1, 0] * sine))
    half = (_STRIDE - 1) / 2
    x_corner = np.float32((region[0, 2] + 0.5) * x_scale - 0.5 - half * (x_across + x_down))
    y_corner = np.float32((region[1, 2] + 0.5) * y_scale - 0.5 - half * (y_across + y_down))
    zero, x_most, y_most = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    # Where to read is worked out first, in a loop that vectorises. Unsigned indices need no wrap-around test.
    count = _STRIDE * _STRIDE
    corners, rights, downs = (
        np.empty(count, np.uint32),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
    )
    for sample in range(count):
        row = np.float32(np.int32((np.float32(sample) + np.float32(0.5)) * np.float32(1 / _STRIDE)))
        column = np.float32(sample) - row * np.float32(_STRIDE)
        x = min(max(x_corner + column * x_across + row * x_down, zero), x_most)
        y = min(max(y_corner + column * y_across + row * y_down, zero), y_most)
        corners[sample] = first + np.int32(y) * width + np.int32(x)
        rights[sample], downs[sample] = x - np.floor(x), y - np.floor(y)
    one, below = np.uint64(1), np.uint64(width)
    for plane in range(planes):
        for sample in range(count):
            top, right = np.uint64(corners[sample]), rights[sample]
            bottom = top + below
            upper = pixels[top, plane] + right * (pixels[top + one, plane] - pixels[top, plane])
            lower = pixels[bottom, plane] + right * (pixels[bottom + one, plane] - pixels[bottom, plane])
            patch[plane, sample] = upper + downs[sample] * (lower - upper)


@kernel
def _gradients(patch: Array, strength: Array, angle: Array) -> None:
    """Angles are in turns, from 0 to 1. The last two values of each row mean nothing."""
    for index in range(_SIDE * _STRIDE):
        dx = patch[index + _STRIDE + 2] - patch[index + _STRIDE]
        dy = patch[index + 2 * _STRIDE + 1] - patch[index + 1]
        strength[index] = np.sqrt(dx * dx + dy * dy)
        # An arctangent good to a quarter of a degree which, unlike the library's, vectorises.
        ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + np.float32(1e-12))
        turns = ratio * (np.float32(0.125) + np.float32(0.04345) * (np.float32(1) - ratio))
        turns = np.float32(0.25) - turns if abs(dy) > abs(dx) else turns
        turns = np.float32(0.5) - turns if dx < 0 else turns
        angle[index] = np.float32(1) - turns if dy < 0 else turns


@kernel
def _main_direction(strength: Array, angle: Array) -> float:
    """In radians: the peak of the smoothed histogram of gradient directions."""
    bins = _FINE_DIRECTIONS
    counts, smooth = np.zeros(bins + 1, np.float32), np.zeros(bins, np.float32)
    for row in range(_SIDE):
        for column in range(_SIDE):
            index = row * _STRIDE + column
            nearest = np.uint32(angle[index] * np.float32(bins) + np.float32(0.5))
            counts[nearest] += strength[index] * _ORIENTATION_WINDOW[row, column]
    counts[0] += counts[bins]
    for index in range(bins):
        for offset in range(-3, 4):
            smooth[index] += (4 - abs(offset)) * counts[(index + offset + bins) % bins]
    best = np.argmax(smooth)
    before, here, after = smooth[best - 1], smooth[best], smooth[(best + 1) % bins]
    return float((best + 0.5 * (after - before) / max(2 * here - before - after, 1e-9)) * 2 * np.pi / bins)


@kernel
def _pool(strength: Array, angle: Array, weights: Array, histogram: Array) -> None:
    """Trilinear binning, one axis at a time: directions, then rows, then columns."""
    cells = len(weights)
    spare = _DIRECTIONS + 2
    directions = np.zeros((_SIDE, _SIDE * spare), np.float32)
    for row in range(_SIDE):
        for column in range(_SIDE):
            position = angle[row * _STRIDE + column] * np.float32(_DIRECTIONS)
            weight = strength[row * _STRIDE + column] * _WINDOW[row, column]
            upper = weight * (position - np.floor(position))
            lower = np.uint64(column * spare) + np.uint64(np.uint32(position))
            directions[row, lower], directions[row, lower + np.uint64(1)] = weight - upper, upper
    bands = np.zeros((cells, _SIDE * spare), np.float32)
    for cell in range(cells):
        for row in range(_SIDE):
            weight = weights[cell, row]
            if weight > 0:
                for slot in range(_SIDE * spare):
                    bands[cell, slot] += weight * directions[row, slot]
    histogram[:] = 0
    for cell in range(cells * cells):
        for column in range(_SIDE):
            weight = weights[cell % cells, column]
            if weight > 0:
                for direction in range(spare):
                    value = weight * bands[cell // cells, column * spare + direction]
                    histogram[cell * _DIRECTIONS + direction % _DIRECTIONS] += value


@kernel
def _normalise(values: Array, descriptor: Array) -> None:
    """As SIFT does. Colour is measured against the whole patch's contrast, so grey footage has none."""
    grey = colour = clipped = 0.0
    for index in range(SIFT):
        grey += values[index] ** 2
    for index in range(SIFT, COLOUR_SIFT):
        colour += values[index] ** 2
    most = _CLIP * np.sqrt(grey)
    for index in range(SIFT):
        clipped += min(values[index], most) ** 2
    for index in range(SIFT):
        descriptor[index] = min(_GAIN * min(values[index], most) / np.sqrt(clipped + 1e-6) + 0.5, 255.0)
    for index in range(SIFT, COLOUR_SIFT):
        descriptor[index] = min(_GAIN * values[index] / np.sqrt(grey + colour + 1e-6) + 0.5, 255.0)
