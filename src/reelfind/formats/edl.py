"""CMX 3600 edit decision lists. One holds no frame rate, so there is one for each."""

import hashlib
import re
from base64 import b32encode
from fractions import Fraction
from pathlib import Path

from reelfind.formats.cuts import Cut, Reel, cuts_of
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.media.smpte import edit_rate, frames_in_a_day, frames_to_timecode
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
    record, mode = 0, None
    for number, cut in enumerate(cuts, 1):
        reel, length = cut.reel, cut.last - cut.first
        if reel.drop != mode:
            mode = reel.drop
            lines.append(f"FCM: {'' if mode else 'NON-'}DROP FRAME")
        # An out point past midnight reads 24:00:..., as one before its in point would be refused.
        first = (reel.origin + cut.first) % frames_in_a_day(rate, reel.drop)
        times = [
            frames_to_timecode(frame, rate, drop, wrap=False)
            for start, drop in ((first, reel.drop), (record, cuts[0].reel.drop))
            for frame in (start, start + length)
        ]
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
