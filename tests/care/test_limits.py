"""Input past a stated limit is refused before it is held in memory."""

import struct
import subprocess
import sys
import zlib

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The memory cap is Linux's.")

CAPPED = """
import resource, sys, psutil
from pathlib import Path
from reelfind import ReelfindError
from reelfind.formats.examples import read_examples
from reelfind.media.reader import probe
from reelfind.types import Source

cap = psutil.Process().memory_info().vms + (500 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
path = Path(sys.argv[1])
try:
    read_examples(path) if path.suffix == ".csv" else probe(Source(path))
except ReelfindError as error:
    print(error)
"""


def png(side):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(bytes(99))
    framed = (struct.pack(">I", len(it) - 4) + it + struct.pack(">I", zlib.crc32(it)) for it in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("poster.png", lambda: png(40_000), "120 million"),
        ("wall.y4m", lambda: b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420\nFRAME\n" + bytes(9999), "million"),
        ("examples.csv", lambda: b"file,start,end,label\n" + b"a.mp4,1,2,walk\n" * 4_000_000, "200,000"),
    ],
)
def test_the_message_names_the_limit_under_a_memory_cap(tmp_path, name, content, limit):
    (tmp_path / name).write_bytes(content())
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path / name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert limit in done.stdout
