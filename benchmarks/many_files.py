"""What the library itself costs for each file, on tiny generated stills that are quickly described.

    python benchmarks/many_files.py FOLDER [--files 100000]

It fails if a file costs the client more than 1.5 times as much as in a library a tenth the size.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from reelfind import Library
from reelfind.store.snapshot import Snapshot


def stills(folder: Path, count: int) -> list[Path]:
    """Folders of a thousand each, kept between runs."""
    folders = [folder / f"{first:06}" for first in range(0, count, 1000)]
    for seed, path in enumerate(folders):
        if not (path / "999.png").exists():
            path.mkdir(parents=True, exist_ok=True)
            pictures = np.random.default_rng(seed).integers(0, 256, (1000, 16, 16, 3), np.uint8)
            for index, picture in enumerate(pictures):
                Image.fromarray(picture).save(path / f"{index:03}.png")
    return folders


def measure(folder: Path, count: int, jobs: int | None) -> dict[str, float]:
    """The client's processor time for each file, by step."""
    media = stills(folder / "stills", count)
    shutil.rmtree(folder / "library", ignore_errors=True)
    library, costs = Library(folder / "library"), {}
    steps = {
        "add": lambda: library.add(media, channels="keyframes", jobs=jobs),
        "add again": lambda: library.add(media),
        "open": lambda: Snapshot(library.path),
        "status": library.status,
        "verify": library.verify,
        "remove one": lambda: library.remove(media[0] / "000.png"),
    }
    for name, step in steps.items():
        wall, processor = time.perf_counter(), time.process_time()
        step()
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        costs[name] = processor / (1000 * len(media))
        print(f"{count:>7} files  {name:<10} {wall:7.2f} s, of which the client worked {processor:6.2f} s")
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    small, large = (measure(given.folder, count, given.jobs) for count in (given.files // 10, given.files))
    ratios = {name: large[name] / small[name] for name in large}
    print("Cost of a file, large to small:", ", ".join(f"{name} {it:.2f}" for name, it in ratios.items()))
    sys.exit(max(ratios.values()) > 1.5)


if __name__ == "__main__":
    main()
