"""Generated clips of a textured puppet that slides, shakes, hops, rests or is away."""

import cv2
import numpy as np
from footage import texture, write_video

SIZE, SIDE = (160, 120), 36
_ROOM = cv2.GaussianBlur(texture(1, SIZE), (0, 0), 1) // 2 + 40
_PUPPET = cv2.resize(texture(2, (96, 96)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def picture(x, y, room=_ROOM):
    """The puppet with its corner at (x, y)."""
    move = np.array([[1, 0, x], [0, 1, y]], np.float32)
    return cv2.warpAffine(_PUPPET, move, SIZE, room.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def act(script, rate=10, seed=0):
    """The frames for a list of (action, seconds). The puppet's place carries over."""
    random, x, heading = np.random.default_rng(seed), 60.0, 1
    for action, seconds in script:
        pace = random.uniform(0.85, 1.15)
        for time in np.arange(round(seconds * rate)) / rate:
            if action == "slide":
                heading = heading if 10 < x + heading * 4 < 114 else -heading
                x += heading * 25 * pace / rate
            shake = 4 * np.sin(12 * pace * time) * (action == "shake")
            hop = 24 * abs(np.sin(np.pi * time / 0.6)) * (action == "hop")
            yield _ROOM if action == "away" else picture(x + shake, 60 - hop)


def film(path, script, seed=0):
    """Write the clip, and return its (action, start, end)."""
    write_video(path, act(script, seed=seed), rate=10)
    ends = np.cumsum([seconds for _, seconds in script]).round(3).tolist()
    return [(action, end - seconds, end) for (action, seconds), end in zip(script, ends, strict=True)]
