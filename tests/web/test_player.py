"""The player shows the very frame that its clock names, whether a file is played as it is or transcoded."""

from fractions import Fraction

import pytest
from numbered import number_of, write
from playwright.sync_api import expect

from reelfind import Library
from reelfind.media.reader import frame_at

FILES = {
    "native.mp4": ("native", {"sound": "aac"}),
    "program.mpg": ("pieces", {"codec": "mpeg2video", "sound": "mp2", "format": "vob", "bf": "2"}),
    "ntsc.avi": ("pieces", {"codec": "mpeg4", "rate": Fraction(30000, 1001)}),
    "fast.ts": ("pieces", {"rate": Fraction(60000, 1001), "sound": "aac"}),
}


@pytest.fixture(scope="module")
def formats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    library = Library(folder / "library")
    paths = [write(folder / name, range(200), **options) for name, (_, options) in FILES.items()]
    library.add(paths, channels="motion", jobs=1)
    return library


def named(page, recording):
    """The frame that the index has at the time on the player's clock, which is rounded to 0.01 s."""
    seconds = float(page.locator("output.time").inner_text().removeprefix("0:"))
    return number_of(frame_at(recording.sources[0], recording.info, seconds + 0.006))


@pytest.mark.parametrize("name", FILES)
def test_stepping_and_playing_keep_to_the_frame(open_app, formats, shown_frame, name):
    route, recording = FILES[name][0], formats.snapshot().resolve(name)
    page = open_app(formats, "#/library")
    page.get_by_role("option", name=name).click()
    expect(page.locator(".player")).to_have_attribute("data-route", route)
    assert shown_frame(page) == 0

    # Over the joint between two pieces, and back.
    numbers = []
    for key in (">", ">", ".", ",", ",", ",", ".", "."):
        page.keyboard.press(key)
        numbers.append(shown_frame(page))
        assert numbers[-1] == named(page, recording)
    assert [number - numbers[1] for number in numbers[2:]] == [1, 0, -1, -2, -1, 0]

    for key in ("s", "s", "Space"):
        page.keyboard.press(key)
    expect(page.locator("video")).to_have_js_property("paused", True)
    page.wait_for_timeout(100)
    assert shown_frame(page) == 199
