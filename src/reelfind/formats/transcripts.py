"""A transcript as WebVTT, SubRip or plain text. No word of it is ever taken for markup."""

import re
from collections.abc import Iterable
from html import escape

from reelfind.formats.text import one_line
from reelfind.formats.times import clock

SUFFIXES = {"txt": (".txt",), "vtt": (".vtt",), "srt": (".srt",)}


def transcript_text(lines: Iterable[tuple[float, float, str]], name: str) -> str:
    blocks = ["WEBVTT\n\n"] if name == "vtt" else []
    for number, (start, end, text) in enumerate(lines, 1):
        times, text = f"{clock(start)} --> {clock(max(end, start + 0.001))}", one_line(text)
        if name == "vtt":
            blocks.append(f"{times}\n{escape(text, quote=False)}\n\n")
        elif name == "srt":
            # SubRip has no escapes. An unseen word joiner keeps players from finding a tag or a time.
            plain = re.sub(r"(?<=[<{])(?=[\w/\\])|(?<=--)(?=>)", "\u2060", text)
            blocks.append(f"{number}\n{times.replace('.', ',')}\n{plain}\n\n")
        else:
            blocks.append(f"{clock(start, 0)}  {text}\n")
    return "".join(blocks)
