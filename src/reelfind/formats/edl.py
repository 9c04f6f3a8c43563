"""CMX 3600 edit decision lists. One holds no frame rate, so there is one for each."""

import hashlib
import re
from base64 import b32encode
from fractions import Fraction
from pathlib import Path

from reelfind.formats.cuts import Cut, Reel, cuts_of, record_ranges
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.media.smpte import edit_rate, frames_to_timecode
from reelfind.store.paths import pure

MOST_EVENTS = 999
_TIMECODE_RATES = (24, 25, 30, 48, 50, 60)
"""Those of SMPTE 12."""


def timecode_rate(rate: Fraction) -> Fraction:
    """The nearest multiple or fraction of a file's rate that timecode can count: 60 for 120, 30 for 15."""
    rate = edit_rate(rate)
    whole = round(rate)
    multiples = [one for one in _TIMECODE_RATES if one % whole == 0]
    fractions = [one for one in _TIMECODE_RATES if whole % one == 0]
    counted = min(multiples, default=max(fractions, default=min(whole, _TIMECODE_RATES[-1])))
    return rate / whole * counted if counted % 6 == 0 else Fraction(counted)


def _reel_name(reel: Reel, taken: set[str]) -> str:
    """Eight characters are too few for a file's name. Most come from its content, so no EDL differs."""
    letters = re.sub("[^A-Z0-9]", "", pure(reel.path).stem.upper())[:3]
    digest = reel.content.encode(errors="replace")
    while True:
        digest = hashlib.sha256(digest).digest()
        if (name := (letters + b32encode(digest).decode())[:8]) not in taken:
            taken.add(name)
            return name


def write_edl(job: Job) -> Documents:
    by_rate: dict[Fraction, list[Cut]] = {}
    reels: dict[Path, str] = {}
    taken: set[str] = set()
    for cut in cuts_of(job, timecode_rate):
        by_rate.setdefault(cut.reel.rate, []).append(cut)
        if cut.reel.path not in reels:
            reels[cut.reel.path] = _reel_name(cut.reel, taken)
    documents: Documents = {}
    for rate, cuts in by_rate.items():
        for page, first in enumerate(range(0, len(cuts), MOST_EVENTS), 1):
            name = f"{float(rate):.5g}fps" + f"-{page}" * (len(cuts) > MOST_EVENTS)
            documents[name] = _events(name, cuts[first : first + MOST_EVENTS], reels)
    return documents or {"": "TITLE: reelfind\nFCM: NON-DROP FRAME\n"}


def _events(title: str, cuts: list[Cut], reels: dict[Path, str]) -> str:
    lines, rate = [f"TITLE: reelfind {title}"], cuts[0].reel.rate
    mode = None
    for number, (cut, record) in enumerate(zip(cuts, record_ranges(cuts, rate), strict=True), 1):
        reel = cut.reel
        if reel.drop != mode:
            mode = reel.drop
            lines.append(f"FCM: {'' if mode else 'NON-'}DROP FRAME")
        if cut.speed == 1:  # an event without a motion effect is as long on both sides
            cut = cut._replace(last=cut.first + len(record), record=None)
        ends = [
            frames_to_timecode(it, rate, cuts[0].reel.drop, wrap=False) for it in (record.start, record.stop)
        ]
        tracks, name = "AA/V" if reel.info.has_sound else "V", reels[reel.path]
        lines += ["", f"{number:03}  {name:8} {tracks:5} C        {' '.join([*cut.timecodes, *ends])}"]
        if cut.speed != 1:
            lines.append(
                f"M2   {name:8}       {cut.speed * float(rate):05.1f}                {cut.timecodes[0]}"
            )
        lines += [
            f"* FROM CLIP NAME: {one_line(pure(reel.path).name)}",
            f"* FROM FILE: {one_line(str(reel.path))}",
            f"* COMMENT: {cut.name}, {cut.remark}",
        ]
    return "\n".join(lines) + "\n"
