"""Score `find --clip` on altered excerpts: `python benchmarks/excerpts.py VIDEOS WORK [--seed N]`.

It needs the ffmpeg command. A hit is right if it overlaps the excerpt's true place by an IoU of 0.5.
"""

import argparse
import random
import subprocess
from pathlib import Path
from statistics import fmean

from scoring import Targets

from reelfind import Library, Topic

SECONDS, ROUNDS = 4.0, 4
ALTERATIONS = {
    "small": "scale=-2:144",
    "zoomed": "crop=iw*0.65:ih*0.65:iw*0.1:ih*0.2",
    "mirrored": "hflip",
    "regraded": "hue=s=0,eq=contrast=1.3:gamma=1.3,noise=alls=12:allf=t",
    "captioned": "drawbox=0:ih*0.72:iw:ih*0.2:navy:fill,drawbox=iw*0.8:ih*0.05:iw*0.15:ih*0.15:red:fill",
    "upright": "crop=ih*9/16:ih",
    "inset": "pad=iw*1.8:ih*1.8:iw*0.35:ih*0.1:gray",
    "faster": "setpts=PTS/1.25",
}


def duration(path):
    command = "ffprobe -v error -show_entries format=duration -of csv=p=0"
    return float(subprocess.check_output([*command.split(), path]))


def make_excerpts(videos, folder, draw):
    """Returns the file and the start of each, by its path."""
    lengths, truth = {path: length for path in videos if (length := duration(path)) > 2 * SECONDS}, {}
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, filters) in enumerate(list(ALTERATIONS.items()) * ROUNDS):
        file, path = draw.choice(list(lengths)), folder / f"{name}-{number}.mp4"
        truth[path] = file, (start := round(draw.uniform(0, lengths[file] - SECONDS), 2))
        filters = f"scale=trunc(iw*sar/2)*2:ih,setsar=1,{filters},scale=trunc(iw/2)*2:trunc(ih/2)*2"
        reading = f"ffmpeg -v error -nostdin -ss {start} -t {SECONDS} -i".split()
        writing = f"-an -c:v libx264 -preset veryfast -crf 28 -pix_fmt yuv420p -vf {filters}".split()
        if not path.exists():
            subprocess.run([*reading, file, *writing, path], check=True)
    return truth


def is_right(hit, file, start):
    starts, ends = (hit.start, start), (hit.end, start + SECONDS)
    return hit.file == file and min(ends) - max(starts) >= (max(ends) - min(starts)) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--library", type=Path, help="One that holds the videos already.")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    library, videos = (
        Library(given.library or given.work / "library"),
        sorted(given.videos.resolve().iterdir()),
    )
    if not given.library:
        library.add(videos, channels="appearance")
    truth = make_excerpts(videos, given.work / f"excerpts-{given.seed}", random.Random(given.seed))
    hits = library.find(topics=[Topic(path.stem, clip=path) for path in truth], top=1000)
    firsts = [
        next((hit for hit in hits if hit.query == path.stem and is_right(hit, *place)), None)
        for path, place in truth.items()
    ]
    right, targets = sum(hit.verdict == "match" for hit in firsts if hit), Targets()
    targets.at_least("mAP", fmean(1 / hit.rank if hit else 0 for hit in firsts), 0.95)
    targets.at_least("precision", right / max(sum(hit.verdict == "match" for hit in hits), 1), 0.98)
    targets.at_least("recall", right / len(truth), 0.9)
    raise SystemExit(targets.status)


if __name__ == "__main__":
    main()
