"""The footage of the kept libraries. It must not change, since they cannot."""

import numpy as np
from footage import pasted, texture, write_video
from PIL import Image

SIZE, RATE = (256, 192), 10
THING = texture(1, (128, 128))
"""Seen in things.mp4 from 2 to 4 s."""
SLIDES = [(1, 3), (6, 8), (11, 13)]
"""When a square moves in actions.mp4."""


def write(folder):
    folder.mkdir()
    shots = [texture(2, SIZE), pasted(texture(3, SIZE), THING, (60, 30)), texture(4, SIZE)]
    write_video(folder / "things.mp4", (shot for shot in shots for _ in range(2 * RATE)), RATE)
    room, square = texture(5, SIZE) // 2, texture(6, (48, 48))
    times = np.arange(15 * RATE) / RATE
    travel = sum(np.clip(times - start, 0, end - start) for start, end in SLIDES) * 32
    write_video(folder / "actions.mp4", (pasted(room, square, (8 + round(x), 70)) for x in travel), RATE)
    Image.fromarray(texture(7, SIZE)).save(folder / "still.png")
    (folder / "broken.mp4").write_text("no video")
    return folder
