"""Write the small library of the current format that the tests keep, and that every later version must open.

    python scripts/keep_library.py

It has the default channels and a saved search, on generated footage. Once a format is released, its kept
library is never written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from reelfind import Library
from reelfind.store.catalogue import DERIVED
from reelfind.store.schema import FORMAT
from reelfind.store.volumes import Whereabouts
from reelfind.store.writer import writing

TESTS = Path(__file__).resolve().parents[1] / "tests"


def main() -> None:
    sys.path.insert(0, str(TESTS))
    from care import kept_footage

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        footage, library = kept_footage.write(root / "footage"), Library(root / "library")
        library.add(footage, jobs=1)
        # The library is to hold nothing of the machine that made it.
        with writing(library.path) as writer:
            for file in writer.files.all():
                writer.files.move({file.id: Path("/footage", Path(file.path).name)})
                writer.files.locate(file.id, Whereabouts())
        (hit,) = library.find(kept_footage.THING, method="keypoints", top=1, save="thing")
        library.saved.judge("thing", right=[hit])
        shutil.rmtree(library.path / DERIVED, ignore_errors=True)
        print(shutil.make_archive(str(TESTS / "care" / "kept" / f"format-{FORMAT}"), "zip", library.path))


if __name__ == "__main__":
    main()
