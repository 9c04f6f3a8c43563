"""Every frame is read of a file that holds many, at its own rate, a given one or an assumed one."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from footage import texture
from numbered import number_of, numbered, write
from PIL import Image

from reelfind import Library
from reelfind.channels.keyframes import KeyframeExtractor
from reelfind.indexing.joining import sources_of
from reelfind.indexing.walk import passed_over_sentence, walk
from reelfind.media.reader import probe, read_frames
from reelfind.types import Interval, Source


def encoded(number, format, **options):
    Image.fromarray(numbered(number)).save(data := io.BytesIO(), format, **options)
    return data.getvalue()


def stack(path, pictures, **options):
    first, *rest = (Image.fromarray(numbered(one) if isinstance(one, int) else one) for one in pictures)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def film_frame(path, rgb, codec, pix_fmt, rate=25):
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = rgb.shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.framerate = pix_fmt, 1 / Fraction(rate), Fraction(rate)
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24" if rgb.dtype == np.uint8 else pix_fmt)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(map(bytes, encoder.encode(frame.reformat(format=pix_fmt)) + encoder.encode())))
    return path


def scan(folder, name="scan_{:04}.dpx", count=12):
    return [film_frame(folder / name.format(n + 1), numbered(n), "dpx", "gbrp10le") for n in range(count)]


def shown(path, info, *interval):
    return [(number_of(it), round(it.time, 3)) for it in read_frames(Source(path), info, *interval)]


def assert_paced(path, own_rate, origin):
    for given, rate, said in ((None, own_rate, origin), (5, 5, "given")):
        info = probe(Source(path), frame_rate=given)
        assert (info.rate, info.rate_origin, info.duration) == (rate, said, pytest.approx(10 / rate))
        assert shown(path, info) == [(n, round(n / rate, 3)) for n in range(10)]
        assert [number for number, _ in shown(path, info, 6.5 / rate, 8.5 / rate)] == [6, 7, 8]


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.mjpeg", "JPEG"), ("a.jpg", "JPEG"), ("a.dat", "JPEG"), ("a.png", "PNG"), ("a.ppm", "PPM")],
)
def test_pictures_end_to_end(tmp_path, name, format):
    (path := tmp_path / name).write_bytes(b"".join(encoded(n, format) for n in range(10)))
    assert_paced(path, 25, "assumed")


@pytest.mark.parametrize("name", ["a.tif", "a.heic"])
def test_stacks(tmp_path, name):
    assert_paced(stack(tmp_path / name, range(10)), 1, "assumed")


def test_imagej_states_its_rate(tmp_path):
    assert_paced(stack(tmp_path / "a.tif", range(10), description="ImageJ=1.54\nfinterval=0.5\n"), 2, "file")


def test_bare_streams(tmp_path):
    assert_paced(write(tmp_path / "a.h264", range(10), rate=10), 10, "file")
    silent = {"x265-params": "log-level=none:vui-timing-info=0", "preset": "ultrafast"}
    assert_paced(write(tmp_path / "a.hevc", range(10), "libx265", rate=10, **silent), 25, "assumed")


def test_a_file_with_a_clock_keeps_it(tmp_path):
    info = probe(Source(write(tmp_path / "a.mp4", range(10))), frame_rate=5)
    assert (info.rate, info.rate_origin, info.duration) == (25, "file", 0.4)


@pytest.mark.parametrize("name", ["a.webp", "a.avif", "a.png", "a.gif"])
def test_animations_keep_their_own_times(tmp_path, name):
    path = stack(tmp_path / name, range(4), duration=[100, 500, 200, 100])
    info = probe(Source(path), frame_rate=5)
    assert (info.rate_origin, info.duration) == ("file", pytest.approx(0.9, abs=0.01))
    assert shown(path, info) == [(0, 0), (1, 0.1), (2, 0.6), (3, 0.8)]
    assert shown(path, info, 0.3, 0.7) == [(1, 0.1), (2, 0.6)]


def test_a_photograph_with_previews_stays_a_still(tmp_path):
    stack(tmp_path / "stereo.jpg", range(2), format="MPO")
    stack(tmp_path / "stereo.mpo", range(4), format="MPO")
    (tmp_path / "portrait.jpg").write_bytes(encoded(0, "JPEG") + encoded(1, "JPEG"))
    thumbnail = Image.fromarray(numbered(1)).reduce(4)
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(numbered(0)).save(tmp_path / "scan.tif", save_all=True, append_images=[thumbnail])
    assert [probe(Source(path)).still for path in tmp_path.iterdir()] == [True] * 4


def test_a_truncated_stack_keeps_its_pages(tmp_path):
    path = stack(tmp_path / "a.tif", range(10))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    with pytest.warns(UserWarning):
        assert [number for number, _ in shown(path, probe(Source(path)))] == list(range(5))


def test_each_page_that_differs_gets_a_keyframe(tmp_path):
    path = stack(tmp_path / "a.tif", [texture(seed, (160, 96)) for seed in (0, 1, 2, 2, 2, 3, 4, 5)])
    chooser = KeyframeExtractor(Interval(0, 8), {}, None)
    for frame in read_frames(Source(path), probe(Source(path))):
        chooser.feed(frame)
    keyframes = chooser.finish()
    assert keyframes["time"].tolist() == keyframes["start"].tolist() == [0, 1, 2, 5, 6, 7]


def test_adding_says_which_rate_it_assumed_and_takes_another(tmp_path):
    (folder := tmp_path / "lab").mkdir()
    (folder / "a.mjpeg").write_bytes(b"".join(encoded(n, "JPEG") for n in range(10)))
    stack(folder / "well_1.tif", range(5))
    stack(folder / "well_2.tif", range(5, 10))
    library = Library(tmp_path / "library")
    notes = library.add(folder, channels="keyframes", jobs=1).notes
    assert len(notes) == 3 and "25 a second" in "".join(notes)
    assert library.status().seconds == pytest.approx(10.4)
    assert library.add(folder, frame_rate=2, jobs=1).notes == []
    assert (library.status().files, library.status().seconds) == (3, 10)


def test_film_scans_are_one_recording_each(tmp_path):
    scan(tmp_path / "reel")
    scan(tmp_path / "both", "a.{:06}.dpx", 6)
    scan(tmp_path / "both", "b.{:06}.dpx", 18)
    library = Library(tmp_path / "library")
    notes = library.add(tmp_path / "reel", tmp_path / "both", channels="keyframes", jobs=1).notes
    assert len(notes) == 3 and all("24 a second was assumed" in note for note in notes)
    assert library.add(tmp_path / "reel", tmp_path / "both", jobs=1).unchanged == 3
    assert library.relink(tmp_path / "both", (tmp_path / "both").rename(tmp_path / "moved")).count == 2
    for name, count in (("reel", 12), ("moved/a.000001.dpx", 6), ("moved/b.000001.dpx", 18)):
        recording = library.snapshot().resolve(tmp_path / name)
        frames = read_frames(recording.sources[0], recording.info)
        assert [(number_of(it), it.time) for it in frames] == [(n, n / 24) for n in range(count)]
    library.add(tmp_path / "reel", frame_rate=12, jobs=1)
    library.add(tmp_path / "reel", jobs=1)
    assert library.snapshot().resolve(tmp_path / "reel").info.duration == 1


def test_film_frames_state_their_rate(tmp_path):
    frames = scan(tmp_path / "dpx", count=3)
    data = bytearray(frames[0].read_bytes())
    # The header grows by its film section, in which the rate lies at byte 1724.
    order, size = "<" if data[:4] == b"XPDS" else ">", 1664
    data[size:size] = bytes(2048 - size)
    struct.pack_into(f"{order}I", data, 4, 2048)
    struct.pack_into(f"{order}f", data, 1724, 18)
    frames[0].write_bytes(data)
    light = np.full((16, 16, 3), (0.216, 0.0, 4.0), np.float32)
    renders = [film_frame(tmp_path / f"exr/a.{n:04}.exr", light, "exr", "gbrpf32le", 30) for n in range(3)]
    sources, _ = sources_of(frames + renders, False, None, [])
    assert [source.frame_rate for source in sources] == [18, 30]
    assert next(read_frames(sources[1], probe(sources[1]))).rgb()[0, 0].tolist() == [128, 0, 255]


@pytest.mark.parametrize(
    "name", ["IMG_{:04}.JPG", "{:04}.png", "scan_{:04}.tif", "IMG_{:04}.exr", "wall{}.tga"]
)
def test_numbered_photographs_are_never_joined_unasked(tmp_path, name):
    files = [tmp_path / name.format(n) for n in range(9)]
    assert [source.path for source in sources_of(files, False, None, [])[0]] == files


def test_video_is_taken_whatever_it_is_called_and_the_rest_is_listed_by_suffix(tmp_path):
    taken = [
        write(tmp_path / name, range(5), codec, format=format)
        for name, codec, format in (
            ("AVSEQ01.DAT", "mpeg1video", "mpeg"),
            ("VID_001.insv", "libx264", "mp4"),
            ("capture", "libx264", "mpegts"),
            ("tape.bin", "mpeg4", "avi"),
        )
    ]
    write(tmp_path / "unfinished.mp4.part", range(5), format="mp4")
    for name in ("a.srt", "b.SRT", "settings.dat", "README"):
        (tmp_path / name).write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    found = walk([tmp_path])
    assert found.files == taken and all(probe(Source(path)).duration == 0.2 for path in taken)
    assert passed_over_sentence(found.passed_over) == (
        "Passed over: .srt files (2), files without a suffix (1), .dat files (1), .part files (1)."
    )


def test_named_subtitles_and_excluded_files_are_not_skipped_footage(tmp_path):
    names = [write(tmp_path / name, range(5)) for name in ("a.mov", "a_proxy.mov")]
    (subtitles := tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:00,100\nHello\n")
    library = Library(tmp_path / "library")
    (notes := tmp_path / "README").write_text("Shot on the first day.")
    report = library.add(names, subtitles, notes, exclude="*_proxy.mov", channels="keypoints", jobs=1)
    assert (report.indexed, report.passed_over) == (
        1,
        {".srt files": 1, "files without a suffix": 1, "excluded": 1},
    )
    assert library.find(texture(0, (160, 96))).notes == library.status().skipped == []


def test_a_missing_part_is_named_and_can_be_let_go(tmp_path):
    (card := tmp_path / "card").mkdir()
    first, second = (write(card / f"GH0{n}0042.MP4", range(25 * n)) for n in (1, 2))
    library = Library(tmp_path / "library")
    library.add(card, join_parts=True, channels="keyframes", jobs=1)
    second.unlink()
    (skipped,) = library.add(card, write(tmp_path / "other.mp4", range(25)), jobs=1).skipped
    assert skipped.reason.startswith("its part GH020042.MP4")
    library.add(card, join_parts=True, jobs=1)
    assert library.snapshot().resolve(first).info.duration == 1
