"""Check that reelfind installs without a compiler wherever the README says: `python scripts/check_wheels.py`.

It resolves the dependencies for each platform and Python, and installs nothing.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
PYTHONS = "3.11", "3.12", "3.13", "3.14"
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
)
OLDEST_MACOS = "14.0"


def failure(platform, python, extra):
    command = [sys.executable, "-m", "uv", "pip", "compile", PROJECT, "--extra", extra, "--quiet"]
    command += ["--only-binary", ":all:", "--python-platform", platform, "--python-version", python]
    command += ["--python", sys.executable]  # or uv would fetch the Python that it resolves for
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.stderr.strip() or "uv failed" if done.returncode else None


def main():
    # Users need every platform. The tools of development are needed where the tests run.
    cases = [*product(PLATFORMS, PYTHONS, ["cluster"]), *product(PLATFORMS[:1], PYTHONS, ["dev"])]
    failed = False
    for platform, python, extra in cases:
        reason = failure(platform, python, extra)
        print(f"{platform:24} Python {python}  [{extra}]  {reason or 'resolves to wheels'}", flush=True)
        failed |= bool(reason)
    sys.exit(failed)


if __name__ == "__main__":
    main()
