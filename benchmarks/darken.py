"""A synthetic night-time copy of a set of actions: `python benchmarks/darken.py SET OUT`.

Each video keeps 10 to 30% of its light, and gets a sensor's noise. The labels stay as they are.
"""

import shutil
import sys
from pathlib import Path

import av
import numpy as np

NOISE = 3.0
"""Grey levels."""


def darken(folder, out):
    shutil.copytree(folder, out, ignore=shutil.ignore_patterns("*.mp4"), copy_function=shutil.copyfile)
    (out / "videos").chmod(0o755)
    random = np.random.default_rng(0)
    for video in sorted((folder / "videos").iterdir()):
        with av.open(video) as source, av.open(out / "videos" / video.name, "w") as target:
            old, gain = source.streams.video[0], random.uniform(0.1, 0.3)
            new = target.add_stream("libx264", old.average_rate, options={"crf": "23", "preset": "superfast"})
            new.width, new.height = old.width, old.height
            noise = random.normal(0, NOISE, (2 * old.height, old.width)).astype(np.float32)
            for frame in source.decode(old):
                grain = noise[random.permutation(len(noise))[: old.height]]
                grey = frame.to_ndarray(format="gray") * np.float32(gain) + grain
                target.mux(new.encode(av.VideoFrame.from_ndarray(grey.clip(0, 255).astype(np.uint8), "gray")))
            target.mux(new.encode())


if __name__ == "__main__":
    darken(*map(Path, sys.argv[1:3]))
