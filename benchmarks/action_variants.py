"""Make synthetic sets of actions from labelled ones: `python benchmarks/action_variants.py KIND SET... OUT`.

dark    Each video of a set keeps 10 to 30% of its light, and gets a sensor's noise.
among   A set, with the videos of a second one mixed in as footage in which nothing is to be found.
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
            width, height = old.codec_context.width, old.codec_context.height
            new = target.add_stream("libx264", old.average_rate, options={"crf": "23", "preset": "superfast"})
            new.codec_context.width, new.codec_context.height = width, height
            noise = random.normal(0, NOISE, (2 * height, width)).astype(np.float32)
            for frame in source.decode(old):
                grain = noise[random.permutation(len(noise))[:height]]
                grey = frame.to_ndarray(format="gray") * np.float32(gain) + grain
                target.mux(new.encode(av.VideoFrame.from_ndarray(grey.clip(0, 255).astype(np.uint8), "gray")))
            target.mux(new.encode())


def among(folder, other, out):
    shutil.copytree(folder, out, copy_function=shutil.copyfile)
    (out / "videos").chmod(0o755)
    for video in (other / "videos").iterdir():
        shutil.copyfile(video, out / "videos" / f"{other.name}-{video.name}")


if __name__ == "__main__":
    {"dark": darken, "among": among}[sys.argv[1]](*map(Path, sys.argv[2:]))
