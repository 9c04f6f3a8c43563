import json
import subprocess
import sys

import pytest
from care.rig import ENVIRONMENT


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize(
    ("mishap", "count"),
    [("kill", 16), ("full disk", 8), ("read-only", 3), pytest.param("kill", 200, marks=pytest.mark.slow)],
)
def test_the_library_stays_whole_and_a_rerun_gives_the_same_hits(tmp_path, mishap, count):
    command = [sys.executable, "-m", "care.mishaps", tmp_path, mishap, str(count)]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    struck = json.loads(done.stdout)
    assert sum(struck.values()) == count and min(struck.values()) > 0
