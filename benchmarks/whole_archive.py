"""A large library with every default channel: `python benchmarks/whole_archive.py DATA WORK`.

WORK is that of `make bench`. Its 188 synthetic hours of keyframes get synthetic motion, and the real videos
of actions/room, in WORK/whole. That is for `tour.py --large`.
"""

import sys
from pathlib import Path

from actions import real_motion
from actions_filler import write_motion
from things_at_scale import HOURS, grown

from reelfind import Library
from reelfind.store.writer import writing

if __name__ == "__main__":
    data, work = (Path(argument).resolve() for argument in sys.argv[1:3])

    def grow(path):
        library, stills = Library(path), [data / "objects" / it / "images" for it in ("logos", "distractors")]
        library.add([data / "actions/room/videos", *stills], channels="motion")
        snapshot = library.snapshot()
        spans, lacking = snapshot.spans, snapshot.unindexed("motion")
        with writing(path) as writer:
            columns = (it[lacking].tolist() for it in (spans.id, spans.start, spans.end))
            write_motion(writer, real_motion(data, work / "actions")[1], list(zip(*columns, strict=True)))

    grown(work / "whole", Library(work / "things" / str(HOURS[-1])), grow)
