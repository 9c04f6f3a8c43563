"""Generated pictures and clips that several test modules share."""

from fractions import Fraction

import av
import cv2
import numpy as np


def texture(seed, size=(320, 240)):
    """A busy RGB picture of overlapping shapes; each seed gives an unrelated one."""
    random = np.random.default_rng(seed)
    width, height = size
    picture = np.full((height, width, 3), random.integers(60, 200, 3), np.uint8)
    for _ in range(width * height // 350):
        centre = random.uniform((0, 0), size)
        corners = centre + random.normal(0, random.uniform(3, 16), (random.integers(3, 6), 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], random.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return picture


def pasted(background, thing, corner):
    picture = background.copy()
    picture[corner[1] : corner[1] + thing.shape[0], corner[0] : corner[0] + thing.shape[1]] = thing
    return picture


def write_video(path, frames, rate=25, codec="libx264", **container_options):
    """`frames` is an iterable of RGB arrays of one even size."""
    with av.open(str(path), "w", **container_options) as container:
        options = {"crf": "20", "preset": "ultrafast", "g": "25"} if codec == "libx264" else {}
        stream = container.add_stream(codec, Fraction(rate), options=options)
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path
