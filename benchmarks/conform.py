"""Score `find --clip` on synthetic programmes: `python benchmarks/conform.py VIDEOS WORK [--seed N]`.

Each programme is cut at random from the videos, at 25 frames a second, and each of its cuts is altered in one
way. A second search leaves out the programme's sources, so that every match of it is false.
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

import av
import cv2
import numpy as np

from reelfind import Library, Scope
from reelfind.media.frame import cut
from reelfind.media.reader import probe, read_frames
from reelfind.types import Box, Source

RATE, SIZE = 25, (480, 270)


def fitted(picture):
    """With black bars."""
    scale = min(SIZE[0] / picture.shape[1], SIZE[1] / picture.shape[0])
    return on(np.zeros((*SIZE[::-1], 3), np.uint8), picture, scale, 0.5)


def on(ground, picture, scale, place):
    small, ground = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), ground.copy()
    top, left = (round(place * max(room, 0)) for room in np.subtract(ground.shape, small.shape)[:2])
    ground[top : top + small.shape[0], left : left + small.shape[1]] = small[: SIZE[1], : SIZE[0]]
    return ground


def captioned(picture):
    picture = fitted(picture)
    picture[195:245] = (20, 30, 110)
    return cv2.putText(picture, "THE WEEK IN REVIEW", (20, 230), cv2.FONT_HERSHEY_DUPLEX, 1, (255,) * 3, 2)


def regraded(picture):
    grey = 255 * (fitted(picture).mean(axis=2, keepdims=True) / 255) ** 0.7
    return (
        (grey * (1.1, 1, 0.8) + np.random.default_rng(0).normal(0, 5, grey.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )


def upright(picture):
    width = min(picture.shape[0] / picture.shape[1] * 9 / 16, 1)
    return fitted(cut(picture, Box((1 - width) / 2, 0, width, 1)))


_STUDIO = cv2.resize(np.random.default_rng(0).integers(0, 256, (18, 32, 3), np.uint8), SIZE)
ALTERATIONS = {
    "plain": (fitted, 1),
    "cropped": (lambda picture: fitted(cut(picture, Box(0.3, 0.1, 0.62, 0.62))), 1),
    "mirrored": (lambda picture: fitted(picture[:, ::-1]), 1),
    "regraded": (regraded, 1),
    "captioned": (captioned, 1),
    "upright": (upright, 1),
    "inset": (lambda picture: on(_STUDIO, picture, 0.5 * SIZE[1] / picture.shape[0], 0.85), 1),
    "faster": (fitted, 1.5),
    "slower": (fitted, 0.5),
    "several": (lambda picture: captioned(cut(picture, Box(0.1, 0.1, 0.8, 0.8))[:, ::-1]), 1.2),
}


def make_programme(path, videos, draw):
    """Returns its cuts: the alteration, the file, and the start and end in that and in the programme."""
    cuts, count = [], 0
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"crf": "26", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for name, (alter, speed) in draw.sample(list(ALTERATIONS.items()), len(ALTERATIONS)):
            file, frames = draw.choice(list(videos)), draw.randint(RATE, 4 * RATE)
            info, length = videos[file], frames * speed / RATE
            start = float(int(draw.uniform(0, info.duration - length - 0.2) * info.rate) / info.rate)
            reader = read_frames(Source(file), info, start)
            frame = next(reader)
            for index in range(frames):
                while frame.end <= start + (index + 0.5) * speed / RATE:
                    frame = next(reader)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(alter(frame.rgb()), format="rgb24")))
            cuts.append((name, file, start, start + length, count / RATE, (count + frames) / RATE))
            count += frames
        container.mux(stream.encode())
    return cuts


def shared(start, end, other_start, other_end):
    return max(min(end, other_end) - max(start, other_start), 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--library", type=Path, help="One that holds the videos already.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programmes", type=int, default=3)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    library, files = (
        Library(given.library or given.work / "library"),
        sorted(given.videos.resolve().iterdir()),
    )
    if not given.library:
        library.add(files, channels="appearance")
    videos = {file: info for file in files if (info := probe(Source(file))).duration > 6.5}
    draw, found, errors, matches, right, false, seconds, cpu = (
        random.Random(given.seed),
        defaultdict(list),
        [],
        0,
        0,
        0,
        0,
        0,
    )
    for number in range(given.programmes):
        path = given.work / f"programme-{given.seed}-{number}.mp4"
        cuts = make_programme(path, videos, draw)
        began = time.process_time()
        hits = [hit for hit in library.find(clip=path) if hit.verdict == "match"]
        cpu, seconds, matches = cpu + time.process_time() - began, seconds + cuts[-1][-1], matches + len(hits)
        for name, file, *truth in cuts:
            own = [
                hit
                for hit in hits
                if hit.file == file
                and shared(hit.start, hit.end, *truth[:2]) > max(truth[1] - truth[0], hit.end - hit.start) / 2
                and shared(*hit.in_clip, *truth[2:])
            ]
            found[name].append(bool(own))
            right += bool(own)
            for hit in own[:1]:
                rates = [min(videos[file].rate, RATE)] * 2 + [RATE] * 2
                errors.append(np.abs(np.subtract([hit.start, hit.end, *hit.in_clip], truth)) * rates)
        others = set(files) - {file for _, file, *_ in cuts}
        false += sum(hit.verdict == "match" for hit in library.find(clip=path, scope=Scope(others)))
    print(f"{len(errors)} of {sum(map(len, found.values()))} cuts found; {right} of {matches} matches right")
    print(", ".join(f"{name} {sum(own)}/{len(own)}" for name, own in found.items()))
    for side, ends in (("source", slice(2)), ("programme", slice(2, 4))):
        off = np.array(errors, float)[:, ends].ravel()
        print(f"Ends in the {side}: {fmean(off <= 1.001):.0%} within a frame, median {median(off):.1f} off")
    print(f"Without the sources: {false} matches. CPU: {cpu / seconds:.2f} s a second of programme")


if __name__ == "__main__":
    main()
