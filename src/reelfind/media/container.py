"""Open one video file, and nothing besides it."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition, Stream
from av.video import VideoStream

from reelfind.errors import MediaError, UnreachableError
from reelfind.media.files import open_file

Packet: TypeAlias = "av.Packet[Any]"
MOST_FRAME_PIXELS = 8192 * 8192

# Playlists and scripts are left out, because they name other files, and so are demuxers that draw any text.
_DEMUXERS = (
    "mov,matroska,avi,mxf,dv,flv,live_flv,asf,nut,mpegts,mpeg,ogg,ivf,yuv4mpegpipe,rm,ivr,wtv,gxf,lxf,nsv,nuv,"
    "ty,pva,swf,gif,apng,dhav,ifv,hxvs,cine,ser,r3d,mv,mtv,vivo,flic,bink,smk,roq,mpjpeg,mxg,mjpeg,"
    "h261,h263,h264,hevc,vvc,evc,av1,obu,apv,m4v,mpegvideo,vc1,vc1test,dirac,dnxhd,cavsvideo,avs2,avs3"
)
_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
# PyAV 19 tolerates tags that are not UTF-8 by itself, and no longer has the argument. Python 3.11 gets 18.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class _Bytes:
    """Reads for FFmpeg, which takes a failing drive for the end of a file and damage for a failing drive."""

    def __init__(self, file: io.FileIO, suffix: str) -> None:
        self._file, self.tell = file, file.tell
        self.name = f"media{suffix if suffix.isascii() else ''}"
        self._failure: OSError | None = None

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except OSError as error:
            self._failure = error
            return b""

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # a damaged header points outside the file
            return -1

    def check(self) -> None:
        if self._failure:
            raise UnreachableError(self._failure.strerror) from self._failure


class Video:
    """An open file and its main video stream."""

    def __init__(self, container: InputContainer, source: _Bytes) -> None:
        self.container, self._source = container, source
        self.stream = _main_stream(container)
        self.format = container.format.name.partition(",")[0]
        self.origin = (container.start_time or 0) / av.time_base
        """What the file's own clock reads when a player's reads 0."""
        self.rate = self.stream.guessed_rate or self.stream.average_rate or Fraction(25)
        self.step = float(1 / self.rate)
        flags = [flag for flag in Flags if container.format.flags & cast(int, flag.value)]
        self.timed = Flags.no_timestamps not in flags
        self._leaps = Flags.ts_discont in flags
        self.may_be_spliced = self._leaps or self.format.endswith("flv")
        self.spliced = False
        """Whether `packets` has met a break in the clock."""

    def packets(self, stream: Stream) -> Iterator[Packet]:
        """From the current position until the end or until damage, on a clock without breaks."""
        packets = self._intact_packets(stream)
        return self._mended(packets, stream) if self.may_be_spliced else packets

    def _intact_packets(self, stream: Stream) -> Iterator[Packet]:
        failures = 0
        while failures < 100:
            try:
                for packet in self.container.demux(stream):
                    self._source.check()
                    if packet.size:
                        failures = 0
                        yield packet
                break
            except av.FFmpegError:  # most demuxers find their feet again
                failures += 1
            except IndexError:  # PyAV, at the end of a file in which a further stream turned up
                break
        self._source.check()

    def _mended(self, packets: Iterator[Packet], stream: Stream) -> Iterator[Packet]:
        """Recordings that were joined byte by byte play on: a step back, or far on, counts as one packet."""
        tick = float(stream.time_base or 1)
        leap = max(10, 3 * self.step) / tick if self._leaps else math.inf
        shift, last, length = 0, None, 0
        for packet in packets:
            if (stamp := packet.dts) is not None:
                if last is not None and not -0.1 / tick <= stamp + shift - last <= leap:
                    shift, self.spliced = last + length - stamp, True
                last, length = stamp + shift, packet.duration or round(self.step / tick)
                packet.dts = last
            if packet.pts is not None:
                packet.pts += shift
                if packet.dts is not None and abs(packet.pts - packet.dts) * tick > max(10, 20 * self.step):
                    packet.pts = None  # garbled in transmission
            yield packet

    def seek(self, stream: Stream, time: float) -> bool:
        """Where it lands is for the caller to check."""
        try:
            self.container.seek(math.floor((time + self.origin) / (stream.time_base or 1)), stream=stream)
        except av.FFmpegError:
            return False
        return True


def _pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _main_stream(container: InputContainer) -> VideoStream:
    pictures = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & pictures]
    if not streams:
        raise MediaError("it has sound but no video" if container.streams.audio else "it has no video")
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        raise MediaError("there is no decoder for its video")
    stream = max(decodable, key=lambda one: (bool(one.disposition & Disposition.default), _pixels(one)))
    coder = stream.codec_context
    if _pixels(stream) > MOST_FRAME_PIXELS:
        raise MediaError(
            f"its frames of {coder.width}x{coder.height} are over the limit of "
            f"{MOST_FRAME_PIXELS // 10**6} million pixels"
        )
    coder.thread_count = 1
    coder.options = {"max_pixels": str(MOST_FRAME_PIXELS)}  # the header may understate
    return stream


@contextmanager
def opened(path: Path) -> Iterator[Video]:
    with open_file(path) as file:
        source = _Bytes(file, path.suffix.lower())
        try:
            container = av.open(
                source, "r", container_options=dict(_OPTIONS), buffer_size=1 << 16, **_LENIENT_TAGS
            )
        except av.FFmpegError as error:
            source.check()
            raise MediaError("not a video, or a damaged or unfinished one") from error
        with container:
            source.check()
            yield Video(container, source)
