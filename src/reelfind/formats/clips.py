"""A folder with a playable clip of each hit."""

from pathlib import Path

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.formats.job import Job, label_of
from reelfind.formats.names import distinct
from reelfind.formats.text import counted, file_name
from reelfind.formats.times import clock
from reelfind.media.clips import write_clip
from reelfind.types import Hit, Interval


def write_clips(job: Job) -> list[Path]:
    """A source that is offline or damaged costs only its own clips, and is reported at the end."""
    folder = job.output or Path()
    written, failed = [], []
    paths = [folder / f"{name}.mp4" for name in distinct(map(_name, job.hits))]
    job.protect(paths)
    for hit, path in zip(job.hits, paths, strict=True):
        recording = job.recording(hit)
        try:
            interval, padding = Interval(hit.start, hit.end), job.options.get("padding", 0.0)
            write_clip(job.source(hit), recording.info, interval, path, padding, area=recording.area)
            written.append(path)
        except (MediaError, UnreachableError) as error:
            failed.append(f"{hit.file}: {error}")
    if failed:
        raise InputError(
            f"Wrote {counted(len(written), 'clip')} in {folder}, but not {len(failed):,} more. {failed[0]}."
        )
    return written


def _name(hit: Hit) -> str:
    start = clock(hit.start, 0).replace(":", "-")
    return f"{file_name(label_of(hit))}_{hit.rank:03}_{file_name(hit.file.stem)}_{start}"
