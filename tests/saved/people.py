"""People's work on the kept library of format 1, and ways to read it back and to damage it."""

import io
import random
from dataclasses import replace
from pathlib import Path

from footage import texture
from PIL import Image

from reelfind.store.saved.records import Mark, Picture, Query, Thing

THINGS, ACTIONS = Path("/footage/things.mp4"), Path("/footage/actions.mp4")


def picture(seed):
    data = io.BytesIO()
    Image.fromarray(texture(seed, (48, 48))).save(data, "PNG")
    return data.getvalue()


def thing(saved, name, seed):
    pictures = (Picture(image=saved.put_picture(picture(seed))),)
    return Query(kind="things", things=(Thing(name=name, pictures=pictures),))


def example(start, label="slide"):
    return Mark(role="example", query=label, file=ACTIONS, start=start, end=start + 0.25)


def work(library):
    """Besides the kept search "thing": a detector whose marks fill several pages, and a second thing."""
    saved = library.saved
    saved.mark(saved.create("slides", Query(kind="actions")), [example(step / 4) for step in range(40)])
    wrong = Mark(role="wrong", query="logo", file=THINGS, start=4, end=6)
    saved.mark(saved.create("logo", thing(saved, "logo", 1)), [wrong])
    return library


def everything(saved):
    """All of the kept searches that cannot be made again, by name."""
    return {
        summary.name: (
            replace(summary, last_run=None),
            search := saved[summary.name],
            {digest: saved.picture(digest) for digest in search.query.digests()},
        )
        for summary in saved
        if summary.kept
    }


def verdicts(saved, name="thing"):
    return [(judgement.start, judgement.right) for judgement in saved[name].judgements]


def flipped(content, at, bit=0):
    return content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]


def flip(path, at, bit=0):
    """`at` is a position, or bytes whose middle is meant."""
    content = path.read_bytes()
    path.write_bytes(flipped(content, at if isinstance(at, int) else content.index(at) + len(at) // 2, bit))


def seeded_flips(content, count, seed):
    """A third each: anywhere, where the file is not blank, and in the headers of the file and its pages."""
    chance = random.Random(seed)
    filled = [at for at, byte in enumerate(content) if byte]
    headers = [*range(120), *(page + at for page in range(4096, len(content), 4096) for at in range(12))]
    for step in range(count):
        at, bit = chance.choice((range(len(content)), filled, headers)[step % 3]), chance.randrange(8)
        yield f"bit {bit} of byte {at}", flipped(content, at, bit)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put_back(folder, files):
    now = files_in(folder)
    for path in now.keys() - files.keys():
        path.unlink()
    for path, content in files.items():
        if now.get(path) != content:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
