"""One web page that holds its own pictures, to keep or to send on."""

import base64
import io
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2

from reelfind.formats.job import Documents, Job, about
from reelfind.formats.plain import summary
from reelfind.formats.previews import preview, unread_notes
from reelfind.formats.text import valid
from reelfind.formats.times import clock
from reelfind.store.paths import file_url
from reelfind.store.snapshot import threads
from reelfind.types import Hit

PICTURED = 200
"""Of each query. Further hits are listed without pictures, so that the page stays small."""


def write_html(job: Job) -> Documents:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["clock"] = partial(clock, decimals=2)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    sections = [
        (query, summary(hits), list(threads().map(partial(_card, job), hits[:PICTURED])), hits[PICTURED:])
        for query, hits in job.by_query().items()
    ]
    notes = [*job.results.notes, *unread_notes(job, job.hits if job.results.kind == "actions" else ())]
    volumes = any(hit.volume for hit in job.hits)
    page = template.render(sections=sections, volumes=volumes, notes=notes, about=about(job.results))
    return {"": valid(page)}


def _card(job: Job, hit: Hit) -> dict[str, Any]:
    # A keyframe stands for a whole quiet stretch, and need not show an action in it.
    shown = preview(job, hit, 320, prefer_video=job.results.kind == "actions")
    card: dict[str, Any] = {"hit": hit, "link": file_url(hit.file)}
    if hit.end:
        card["link"] += f"#t={hit.start:.3f},{hit.end:.3f}"
    if shown:
        shown.image.save(data := io.BytesIO(), "WEBP", quality=75, method=2)
        card |= {
            "picture": base64.b64encode(data.getvalue()).decode(),
            "size": shown.image.size,
            "box": shown.box,
        }
    return card
