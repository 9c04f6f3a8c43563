"""CMX 3600 edit decision lists. One holds no frame rate, so there is one for each."""

import re
from fractions import Fraction
from pathlib import Path

from reelfind.formats.cuts import Cut, cuts_of
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.formats.times import frames_to_timecode
from reelfind.store.paths import pure

MOST_EVENTS = 999


def write_edl(job: Job) -> Documents:
    by_rate: dict[Fraction, list[Cut]] = {}
    reels: dict[Path, str] = {}
    for cut in cuts_of(job):
        by_rate.setdefault(cut.reel.rate, []).append(cut)
        # Reel names have eight characters, so a number keeps them apart.
        letters, number = re.sub("[^A-Z0-9]", "", pure(cut.reel.path).stem.upper()), f"_{len(reels) + 1}"
        reels.setdefault(cut.reel.path, (letters or "REEL")[: 8 - len(number)] + number)
    documents: Documents = {}
    for rate, cuts in by_rate.items():
        for page, first in enumerate(range(0, len(cuts), MOST_EVENTS), 1):
            name = f"{float(rate):.5g}fps" + f"-{page}" * (len(cuts) > MOST_EVENTS)
            documents[name] = _events(name, cuts[first : first + MOST_EVENTS], reels)
    return documents or {"": "TITLE: reelfind\nFCM: NON-DROP FRAME\n"}


def _events(title: str, cuts: list[Cut], reels: dict[Path, str]) -> str:
    lines, rate = [f"TITLE: reelfind {title}"], cuts[0].reel.rate
    record, mode = 0, None
    for number, cut in enumerate(cuts, 1):
        reel, length = cut.reel, cut.last - cut.first
        if reel.drop != mode:
            mode = reel.drop
            lines.append(f"FCM: {'' if mode else 'NON-'}DROP FRAME")
        times = [frames_to_timecode(reel.origin + frame, rate, reel.drop) for frame in (cut.first, cut.last)]
        times += [frames_to_timecode(frame, rate, cuts[0].reel.drop) for frame in (record, record + length)]
        tracks = "AA/V" if reel.info.has_sound else "V"
        lines += [
            "",
            f"{number:03}  {reels[reel.path]:8} {tracks:5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {one_line(pure(reel.path).name)}",
            f"* FROM FILE: {one_line(str(reel.path))}",
            f"* COMMENT: {cut.name}, {cut.remark}",
        ]
        record += length
    return "\n".join(lines) + "\n"
