"""`find` in large synthetic libraries: `python benchmarks/things_at_scale.py DATA WORK`.

The logos set is hidden in 19 and in 188 hours of keyframes. These are perturbed copies of the other sets'
real features, written through the real store. WORK keeps the libraries, about 7 GB, for the next run.
The exit status is 1 where a figure misses its target.
"""

import json
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np
import psutil
from filler import Perturber, add_filler, real_keyframes
from scoring import Targets, accuracy
from sets import boxed_picture, paste, read_rows

from reelfind import Library, Topic
from reelfind.formats.topics import read_topics

CHANNELS = "keypoints,appearance,meaning"
HOURS = (19, 188)
APPEARANCES, DISTINCT = 2000, 250
BRAND = "bmw"
"""Its four examples show one design. Two are pasted, and the other two are the query."""


def indexed(path, *folders):
    library = Library(path)
    library.add(folders, channels=CHANNELS)
    return library


def grown(path, seed, grow):
    """A copy of the seed library with more in it, made once."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(seed.path, partial)
        (partial / "truth.json").write_text(json.dumps(grow(partial)))
        partial.rename(path)
    return Library(path)


def measure(library, logos):
    """In a process of its own, so that the memory is that of searching alone."""
    peak, topics = [0], read_topics(logos / "queries.csv")

    def watch():
        while True:
            memory = psutil.Process().memory_info()
            peak[0] = max(peak[0], memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    results = library.find(topics=topics, top=1000)
    single = library.find(topics=[Topic(topic.name, topic.samples[:1]) for topic in topics])
    several = library.find(topics=topics)
    seconds = {
        name: median(details["seconds"] for details in found.details.values())
        for name, found in (("one picture", single), ("four pictures", several))
    }
    pictures = [sample for topic in topics for sample in topic.samples][:50]
    many = library.find(topics=[Topic(str(index), sample) for index, sample in enumerate(pictures)])
    seconds["50 topics"] = sum(details["seconds"] for details in many.details.values())
    print(json.dumps(accuracy(results, logos) | seconds | {"gigabytes": peak[0] / 1e9}))


def cold_seconds(library, logos):
    """Of the whole command, in a new process, with the kernels compiled and the files in the page cache."""
    picture = read_topics(logos / "queries.csv")[0].samples[0].image
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "reelfind", "find", picture, "--library", library.path],
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - began


def often(data, work, filler):
    """The share of 2,000 appearances' time that the matches make up, and how much of that is right."""
    logos, random, folder = data / "objects/logos", np.random.default_rng(0), work / "pasted"
    rows = [row for row in read_rows(logos / "queries.csv") if row["topic"] == BRAND]
    if not folder.exists():
        folder.mkdir()
        for index, path in enumerate(sorted((data / "objects/distractors/images").iterdir())[:DISTINCT]):
            frame, logo = cv2.resize(cv2.imread(str(path)), (640, 360)), boxed_picture(logos, rows[index % 2])
            cv2.imwrite(
                str(folder / f"{path.stem}.jpg"), paste(frame, logo, random.uniform(0.12, 0.3), random)
            )
    pasted = indexed(work / "pasted.library", folder)

    def grow(path):
        with_logo, left = real_keyframes(pasted.snapshot()), [APPEARANCES]
        count = len(with_logo["keyframes"])

        def choose(shots):
            chosen = random.integers(count, count + len(filler["keyframes"]), shots)
            places = np.arange(1, shots - 1, 3)[: left[0]]
            chosen[places], left[0] = random.integers(count, size=len(places)), left[0] - len(places)
            return chosen

        perturber = Perturber({name: with_logo[name] + filler[name] for name in filler}, share=0.1)
        shots = add_filler(path, perturber, 7, "sponsored", choose)
        return [(file.name, start, end) for file, start, end, picture in shots if picture < count]

    library = grown(work / "often", indexed(work / "one", data / "objects/books/queries/query-001.jpg"), grow)
    truth = json.loads((library.path / "truth.json").read_text())
    (topic,) = [it for it in read_topics(logos / "queries.csv") if it.name == BRAND]
    results = library.find(topics=[Topic(topic.name, topic.samples[2:])])
    found = [hit for hit in results if hit.verdict == "match"]
    starts = {(name, round(start, 2)) for name, start, _ in truth}
    print(f"{len(truth)} appearances: {len(found)} matches in {results.details[topic.name]['seconds']:.1f} s")
    share = sum(hit.end - hit.start for hit in found) / sum(end - start for _, start, end in truth)
    return share, fmean((hit.file.name, round(hit.start, 2)) in starts for hit in found) if found else 0.0


def main(data, work):
    work.mkdir(parents=True, exist_ok=True)
    logos = data / "objects/logos"
    others = indexed(
        work / "others", *(path for path in data.glob("objects/*/images") if path.parent != logos)
    )
    seed, filler = (
        indexed(work / "0", logos / "images", data / "objects/distractors/images"),
        real_keyframes(others.snapshot()),
    )
    figures = {}
    for hours in (0, *HOURS):
        library = grown(
            work / str(hours),
            seed,
            lambda path, hours=hours: len(add_filler(path, Perturber(filler), hours, "filler")),
        )
        command = [sys.executable, __file__, "--measure", library.path, logos]
        figures[hours] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print(
            f"{hours} hours, {library.status().bytes / 1e9:.2f} GB:",
            {k: round(v, 3) for k, v in figures[hours].items()},
        )

    alone, large = figures[0], figures[HOURS[-1]]
    targets = Targets()
    targets.at_most("seconds to rank 188 hours for one picture", large["one picture"], 0.5)
    targets.at_most("50 topics over one", large["50 topics"] / large["one picture"], 10)
    targets.at_most("mAP lost in 188 hours", alone["map"] - large["map"], 0.05)
    targets.at_most("verdict precision lost in 188 hours", alone["precision"] - large["precision"], 0.01)
    targets.at_most("GB to search 188 hours, mapped pages aside", large["gigabytes"], 2)
    targets.at_most("seconds for a cold find in 188 hours", cold_seconds(library, logos), 1)
    share, precision = often(data, work, filler)
    targets.at_most("error in the total time of 2,000 appearances", abs(1 - share), 0.1)
    targets.at_least("precision of those matches", precision, 0.95)
    return targets.status


if __name__ == "__main__":
    if sys.argv[1] == "--measure":
        measure(Library(sys.argv[2]), Path(sys.argv[3]))
    else:
        sys.exit(main(*(Path(argument).resolve() for argument in sys.argv[1:3])))
