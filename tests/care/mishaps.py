"""Breaks off `add`, `remove` and merging at seeded points, and checks the library each time.

Run as `python -m care.mishaps FOLDER MISHAP COUNT`. Each victim is a fork, which costs no start-up. This
is a process of its own so that no other test's threads are about when it forks.
"""

import json
import os
import random
import resource
import shutil
import signal
import sys
import traceback
from collections import Counter
from pathlib import Path

from care.rig import InlinePool, clip, contents, obey_permissions
from footage import texture

from reelfind import Library
from reelfind.errors import LibraryError
from reelfind.indexing import add, ledger, merging, run
from reelfind.store.writer import lingering, writing

SIZE = (160, 120)
WATCHED = tuple(f"{name}.py" for name in ("writer", "segment", "backup", "ledger", "merging", "care"))
REFUSED = 3


class RememberingPool(InlinePool):
    """Describes each span once, for hundreds of runs. Only the ids of the spans differ between them."""

    def __init__(self):
        super().__init__()
        self.results = {}

    def submit(self, task, argument, media=None, watch=None):
        return super().submit(self.remembered(task) if hasattr(argument, "views") else task, argument)

    def remembered(self, task):
        def call(argument):
            (view,) = argument.views
            key = (argument.source, argument.interval, tuple(view.channels))
            if key not in self.results:
                self.results[key] = task(argument)
            result = self.results[key]
            return result._replace(
                columns={(view.span, name): it for (_, name), it in result.columns.items()}
            )

        return call


def merge_all(library, media):
    with writing(library.path) as writer:
        merging.merge(writer, final=True)


def remove_one(library, media):
    if media / "old" / "b.mp4" in [it.sources[0].path for it in library.snapshot().recordings()]:
        library.remove(media / "old" / "b.mp4")
    else:
        library.add()


OPERATIONS = {
    "first add": lambda library, media: library.add(media / "new", channels="keypoints"),
    "add": lambda library, media: library.add(media / "new"),
    "remove": remove_one,
    "merge": merge_all,
}


def hits(library):
    found = library.find(texture(3001, SIZE), method="keypoints", top=5)
    return [(hit.file.name, hit.start, hit.end, round(hit.score, 4), hit.verdict) for hit in found]


def in_fork(action):
    """The exit status, or minus the signal."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        action()
        os._exit(0)
    except LibraryError as error:
        os._exit(REFUSED if "What it held is safe" in str(error) else 1)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def count_lines(limit):
    """Dies at that line of those that change a library. Returns a list that grows with every line."""
    lines = []

    def on_line(frame, event, argument):
        lines.append(None)
        if len(lines) == limit:
            os.kill(os.getpid(), signal.SIGKILL)
        return on_line

    def on_call(frame, event, argument):
        code = frame.f_code
        plain = not code.co_name.startswith(("<", "_mapped", "_blocks"))  # loops that touch no file
        return (
            on_line
            if plain and "reelfind" in code.co_filename and code.co_filename.endswith(WATCHED)
            else None
        )

    sys.settrace(on_call)
    return lines


def limit_files(size, die):
    """No write gets past this offset of any file, which also strikes in the middle of SQLite's commits."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if die else signal.SIG_IGN)


def forbid_writing(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    obey_permissions()


class Trial:
    def __init__(self, root, name):
        self.root, self.name, self.media = root, name, root / "media"
        library = self.fresh()
        self.before = contents(library.path) if library.path.exists() else {}
        lines = count_lines(0)
        self.operate(library)
        sys.settrace(None)
        self.lines, self.after, self.hits = len(lines), contents(library.path), hits(library)
        # Also loads all that a victim needs, which may be unable to read another account's checkout.
        assert library.verify().whole and library.status().files
        self.largest = max(path.stat().st_size for path in library.path.rglob("*"))
        assert self.hits[0][0::4] == ("c.mp4", "match") or name == "first add"

    def fresh(self):
        shutil.rmtree(self.root / "victim", ignore_errors=True)
        (self.root / "committed").write_text("[]")
        if self.name != "first add":
            shutil.copytree(self.root / "base", self.root / "victim")
        return Library(self.root / "victim")

    def operate(self, library):
        OPERATIONS[self.name](library, self.media)

    def suffer(self, mishap, chance):
        library = self.fresh()
        line, size = chance.randint(1, self.lines), chance.randrange(1000, min(self.largest, 120_000))
        by_line = chance.random() < 0.75

        def victim():
            if mishap == "read-only":
                forbid_writing(library.path)
                assert library.verify().whole and library.status().files == 3
                assert contents(library.path) == self.before and hits(library)
            elif mishap == "kill" and by_line:
                count_lines(line)
            else:
                limit_files(size, die=mishap == "kill")
            self.operate(library)

        status = in_fork(victim)
        assert status in ((0, -signal.SIGKILL, -signal.SIGXFSZ) if mishap == "kill" else (0, REFUSED)), status
        if mishap == "read-only":
            for path in [library.path, *library.path.rglob("*")]:
                path.chmod(0o700)
        self.check(library)
        return status != 0

    def check(self, library):
        committed = set(map(tuple, json.loads((self.root / "committed").read_text())))
        try:
            held = contents(library.path)
        except LibraryError as error:
            assert self.name == "first add" and "no library" in str(error) and not committed
        else:
            assert library.verify().whole
            assert committed <= held.keys()
            assert self.before.items() & self.after.items() <= held.items()
            assert held.items() <= self.before.items() | self.after.items()
        self.operate(library)
        assert (contents(library.path), hits(library)) == (self.after, self.hits)
        assert library.verify().whole and not lingering(library.path)


def main(root, mishap, count):
    add.workers, run.COMMIT_SECONDS = RememberingPool().workers, 0
    for seed, name in enumerate(["old/a.mp4", "old/b.mp4", "old/c.mp4", "new/d.mp4"], 1):
        clip(root / "media" / name, seed, size=SIZE)
    clip(root / "media/new/long.mp4", 5, seconds=42, rate=1, size=SIZE, shot=21)
    bound, merging.SEGMENT_BYTES = merging.SEGMENT_BYTES, 0
    Library(root / "base").add(root / "media/old", channels="keypoints")
    merging.SEGMENT_BYTES = bound

    commit, parent = ledger.Ledger.commit, os.getpid()

    def recording_commit(self):
        commit(self)
        if os.getpid() != parent:
            tracer = sys.gettrace()
            sys.settrace(None)
            (root / "committed").write_text(json.dumps(list(contents(self.writer.folder))))
            sys.settrace(tracer)

    ledger.Ledger.commit = recording_commit
    trials = [Trial(root, name) for name in OPERATIONS if (name, mishap) != ("first add", "read-only")]
    struck = Counter()
    for seed in range(2 * count):
        trial = trials[seed % len(trials)]
        print(f"seed {seed}: {trial.name}", file=sys.stderr)
        struck[trial.name] += trial.suffer(mishap, random.Random(seed))
        if struck.total() == count:
            break
    print(json.dumps(struck))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
