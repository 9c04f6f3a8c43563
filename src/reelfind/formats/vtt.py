"""WebVTT: subtitles that name the hits as a video plays. There is a file for each video."""

from html import escape

from reelfind.formats.job import Documents, Job, by_video, label_of
from reelfind.formats.times import clock


def write_vtt(job: Job) -> Documents:
    documents = {}
    for file, hits in job.by_part().items():
        blocks = ["WEBVTT"]
        for number, ((start, end), hit) in enumerate(hits, 1):
            text = escape(label_of(hit), quote=False)
            cue = f"{number} {hit.judged or ''}".strip()
            blocks.append(f"{cue}\n{clock(start)} --> {clock(max(end, round(start, 3) + 0.001))}\n{text}")
        documents[file] = "\n\n".join(blocks) + "\n"
    return by_video(documents) or {"": "WEBVTT\n"}
