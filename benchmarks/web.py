"""What the app adds to a search, and how soon a transcoded hit shows its first frame.

python -m benchmarks.web LIBRARY PICTURE [--repeats N]

The library is only read: the app's searches go to a temporary store. The videos to transcode are synthetic.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import av
import httpx
import numpy as np
from playwright.sync_api import Browser

from reelfind import Library
from reelfind.library.saved import Saved
from tests.browser import TOKEN, served, started
from tests.footage import texture
from tests.numbered import write

SECONDS = 12
VIDEOS = {
    "sd.dv": ((720, 576), {"codec": "dvvideo"}),
    "sd.mpg": ((720, 576), {"codec": "mpeg2video", "sound": "mp2", "format": "vob", "b": "6M", "g": "12"}),
    "hd.mxf": ((1920, 1080), {"codec": "mpeg2video", "b": "35M", "g": "12"}),
    "hd.mkv": (
        (1920, 1080),
        {"codec": "libx265", "preset": "ultrafast", "g": "50", "x265-params": "log-level=0"},
    ),
}

# From a click in the middle of a file that is not open until the browser presents a frame from there.
FIRST_FRAME = """async ([name, moment]) => {
    const { Player } = await import("/js/player.js");
    const { call } = await import("/js/api.js");
    const { files } = await call("get", "/files", { containing: name });
    const lifetime = new AbortController();
    const player = new Player(lifetime.signal, { hint: "" });
    document.getElementById("view").replaceChildren(player.element);
    const began = performance.now();
    player.open(files[0], { time: moment, play: true });
    const next = (shown) => player.video.requestVideoFrameCallback((_, frame) => shown(frame.mediaTime));
    while ((await new Promise(next)) < moment - 0.1);
    lifetime.abort();
    return performance.now() - began;
}"""
# From asking for a run until its cards have been painted.
SEARCH = """async () => {
    const began = performance.now();
    const results = document.querySelector(".results");
    const replaced = new Promise((done) => new MutationObserver(done).observe(results, { childList: true }));
    document.querySelector("button[aria-label=Refine]").click();
    await replaced;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - began;
}"""


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def searching(browser: Browser, library: Library, picture: Path, repeats: int) -> dict[str, float]:
    hits = library.find(picture, save="benchmark")
    search, times = library.saved["benchmark"], []
    with served(library) as address, httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"

        def through_http() -> None:
            body = {"name": "again", "query": search.query.model_dump()}
            made = client.post("api/searches", json=body).raise_for_status().json()
            client.post(f"api/searches/{made['id']}/run").raise_for_status().json()

        page = browser.new_page()
        page.goto(f"{address}?token={TOKEN}#/search/{search.id}")
        for _ in range(repeats + 1):
            page.wait_for_timeout(3000)  # the player and the thumbnails finish first
            direct, http = milliseconds(lambda: library.find(picture)), milliseconds(through_http)
            times.append((direct, http - direct, page.evaluate(SEARCH) - direct))
        page.close()
    names = ("python_ms", "new_search_over_http_extra_ms", "until_painted_extra_ms")
    return {"hits": len(hits)} | dict(zip(names, np.median(times[1:], axis=0).round().tolist(), strict=True))


def playing(browser: Browser, folder: Path, repeats: int) -> dict[str, float]:
    library, times = Library(folder / "library"), {}
    for name, (size, options) in VIDEOS.items():
        wide = texture(0, (size[0] + 100, size[1]))
        pan = [av.VideoFrame.from_ndarray(wide[:, left : left + size[0]].copy()) for left in range(0, 100, 4)]
        frames = (pan + pan[::-1]) * (SECONDS // 2)
        library.add(write(folder / name, frames, **options), channels="motion")
    with served(library) as address:
        for name in VIDEOS:
            each = []
            for moment in np.linspace(2.3, SECONDS - 3.3, repeats):
                with browser.new_page() as page:  # with an empty cache
                    page.goto(f"{address}?token={TOKEN}#/find")
                    page.get_by_role("search").click()  # a gesture allows sound
                    each.append(page.evaluate(FIRST_FRAME, [name, moment]))
                time.sleep(1)  # the piece after it finishes first
            times[name] = round(median(each))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--repeats", type=int, default=7)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, started() as browser:
        library = Library(given.library)
        library.saved = Saved(library, Path(scratch, "saved.sqlite"))
        print(json.dumps({"search": searching(browser, library, given.picture, given.repeats)}), flush=True)
        print(json.dumps({"first_frame_ms": playing(browser, Path(scratch), given.repeats)}))


if __name__ == "__main__":
    main()
