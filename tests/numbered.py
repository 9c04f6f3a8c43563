"""Clips whose frames show their own numbers, so that a test can tell which one it was given."""

from fractions import Fraction

import av
import numpy as np

SIZE = (160, 96)
BEEP = (1.0, 1.2)


def numbered(number):
    """Eight bars for the bits across the top; below, a red block on the left and a moving line."""
    picture = np.full((SIZE[1], SIZE[0], 3), 110, np.uint8)
    picture[:32] = np.repeat([30 + 190 * (number >> bit & 1) for bit in range(8)], 20)[:, None]
    picture[48:, :48] = (200, 60, 50)
    picture[40:, 60 + number % 90] = 240
    return picture


def number_of(frame):
    return sum(int(level > 125) << bit for bit, level in enumerate(frame.grey(SIZE)[12, 10::20]))


def write(
    path,
    pictures,
    codec="libx264",
    rate=25,
    ticks=None,
    sound=None,
    sound_seconds=None,
    format=None,
    muxer=None,
    metadata=None,
    prepare=None,
    pix_fmt="yuv420p",
    **encoder,
):
    """`pictures` are numbers, arrays or frames, and `ticks` their times in frames. The sound has one beep."""
    pictures = [numbered(one) if isinstance(one, int) else one for one in pictures]
    frames = [av.VideoFrame.from_ndarray(one) if isinstance(one, np.ndarray) else one for one in pictures]
    ticks = list(ticks or range(len(frames)))
    usual = {"preset": "ultrafast", "crf": "14", "bf": "2"} if codec == "libx264" else {"b": "1500k"}
    with av.open(str(path), "w", format, muxer or {}) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, Fraction(rate), options={"g": "20"} | usual | encoder)
        coder = stream.codec_context
        coder.width, coder.height, coder.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        if prepare:
            prepare(stream)
        audio = container.add_stream(sound, 48_000, layout="mono") if sound else None
        packets = []
        for tick, frame in zip(ticks, frames, strict=True):
            frame.pts, frame.time_base = tick, 1 / Fraction(rate)
            packets += stream.encode(frame)
        packets += stream.encode()
        if audio:
            packets += audio.encode(_beep(sound_seconds or (ticks[-1] + 1) / rate)) + audio.encode()
            packets.sort(key=lambda packet: (packet.dts or 0) * packet.time_base)
        container.mux(packets)
    return path


def _beep(seconds):
    time = np.arange(round(seconds * 48_000)) / 48_000
    wave = 0.6 * np.sin(2 * np.pi * 880 * time) * ((time >= BEEP[0]) & (time < BEEP[1]))
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.pts, frame.time_base = 48_000, 0, Fraction(1, 48_000)
    return frame
