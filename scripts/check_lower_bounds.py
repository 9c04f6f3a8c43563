"""Run the tests with each dependency at exactly its lower bound: `python scripts/check_lower_bounds.py`.

Run it on the oldest Python that reelfind supports, for which the old releases have wheels. Arguments go to
pytest. The environment is kept in build/lower-bounds. What the dependencies need in turn, and the tools of
development, are at their newest.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
ENVIRONMENT = ROOT / "build/lower-bounds"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def pinned(dependency):
    requirement = Requirement(dependency)
    bounds = [limit.version for limit in requirement.specifier if limit.operator in (">=", "==", "~=")]
    if len(bounds) != 1:
        sys.exit(f"{dependency} needs one lower bound.")
    return f"{requirement.name}=={bounds[0]}" + (f"; {requirement.marker}" if requirement.marker else "")


def run(*command):
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = map(pinned, project["dependencies"] + project["optional-dependencies"]["cluster"])
    uv = sys.executable, "-m", "uv"
    run(*uv, "venv", "--quiet", "--clear", "--python", sys.executable, ENVIRONMENT)
    run(*uv, "pip", "install", "--python", PYTHON, "--compile-bytecode", "--editable", ".[dev]", *pins)
    run(PYTHON, "-m", "pytest", *sys.argv[1:])


if __name__ == "__main__":
    main()
