"""Check the proposals: against the library's thumbnails first, and then frame by frame in the footage."""

import io
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from reelfind.channels.embedding import unit
from reelfind.channels.keypoints.sift import Points
from reelfind.errors import MediaError, UnreachableError
from reelfind.media.identity import reachable
from reelfind.reuse.alignment import REACH, Alignment, Line, align
from reelfind.reuse.clip import Clip
from reelfind.reuse.decision import Evidence, is_match
from reelfind.reuse.film import Film
from reelfind.reuse.registration import ClipPicture, Placement, points_of
from reelfind.reuse.retrieval import Proposal
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Interval, Scope

_WORTH_READING, _WORTH_READING_TOO = 0.25, 0.55
"""A thumbnail's similarity at which its footage is read: for a first source, and for a further one."""
_PATIENCE, _PATIENCE_FOR_MORE, _COST_OF_READING = 15, 4, 3
"""Failures after which a keyframe is given up, before and after it has a certain source. A thumbnail that
does not fit is one failure, and footage that was read in vain is several."""
_PINS = 12
"""Frames of a source to which a keyframe is registered, in each of two rounds."""
_SCANNED = 500
"""Keyframes on each side of one that shows the right scene, among which the right moment is sought."""
_SAME_SCENE = 0.15
"""Thumbnails this much less alike than the best still count towards the background."""
_FILMS_KEPT = 4


class AlignmentVerifier:
    def __init__(self, snapshot: Snapshot, scope: Scope) -> None:
        self._snapshot, self._table = snapshot, keyframe_table(snapshot)
        self._allowed = self._table.within(snapshot, scope)
        self._film, self._thumbnail = lru_cache(_FILMS_KEPT)(self._open), lru_cache(256)(self._decode)

    def verify(
        self, clips: Sequence[Clip], proposals: Mapping[str, Iterable[Iterator[Proposal]]]
    ) -> Iterator[Evidence]:
        (of_clips,) = proposals.values()
        for clip, own in zip(clips, of_clips, strict=True):
            evidence, film, tried = Evidence(), clip.film(), dict[int, float]()
            for proposal in own:
                if (grey := film.at(proposal.time)) is not None:
                    self._try(evidence, film, ClipPicture(grey, proposal.areas), proposal, tried)
            yield evidence

    def _open(self, recording: int) -> Film:
        found = self._snapshot.recording(recording)
        return Film(reachable(found), found.info, found.area)

    def _grey(self, keyframe: int) -> Array:
        return np.asarray(Image.open(io.BytesIO(self._table.thumbnail(keyframe))).convert("L"))

    def _decode(self, keyframe: int) -> tuple[Array, Box, Points]:
        grey = self._grey(keyframe)
        return grey, Box.of(self._table.crop[keyframe]), points_of(grey)

    def _try(
        self,
        evidence: Evidence,
        film: Film,
        picture: ClipPicture,
        proposal: Proposal,
        tried: dict[int, float],
    ) -> None:
        """Go on while candidates prove new sources. `tried` says up to when in the clip each is settled."""
        table, failures = self._table, 0
        sources = [it for it in evidence.alignments if _explains(it, proposal.time)]
        waiting, seen, scanned = deque(proposal.candidates), set[int](), set[int]()
        while waiting and failures < (_PATIENCE_FOR_MORE if _is_certain(sources) else _PATIENCE):
            if (keyframe := waiting.popleft()) in seen:
                continue
            seen.add(keyframe)
            recording, near = (
                int(table.recording[keyframe]),
                (table.start[keyframe] - 1, table.end[keyframe] + 1),
            )
            known = [it for it in sources if it.recording == recording]
            if any(it.in_source.within(Interval(*near)) for it in known):
                continue
            is_settled = sources and tried.get(keyframe, 0.0) > proposal.time
            placements = [] if is_settled else picture.placements(*self._thumbnail(keyframe))
            if not placements or placements[0][0] < (_WORTH_READING_TOO if sources else _WORTH_READING):
                failures += 1
                continue
            found = self._aligned(evidence, film, picture, proposal, keyframe, [it for _, it in placements])
            tried[keyframe] = min((it.in_clip.end for it in sources), default=0.0)
            if found:
                evidence.alignments.append(found)
                sources += [found] * is_match(found)
            is_new = (
                found and is_match(found) and not any(it.in_source.within(found.in_source) for it in known)
            )
            failures += 0 if found and is_new and (found.is_moving or not known) else _COST_OF_READING
            is_the_scene = placements[0][0] >= _WORTH_READING_TOO and not _is_certain(sources)
            if is_the_scene and recording not in scanned:
                scanned.add(recording)
                waiting.extendleft(self._moments_of_scene(film, proposal.time, keyframe, placements[0][1]))

    def _moments_of_scene(self, film: Film, time: float, keyframe: int, placement: Placement) -> list[int]:
        """The recording's keyframes that are most like the clip in their foreground, the best last.

        Before a fixed camera, all of them look alike to the retriever.
        """
        own = self._table.of_recording(int(self._table.recording[keyframe]))
        near = np.array(own[max(keyframe - own.start - _SCANNED, 0) : keyframe - own.start + _SCANNED])
        near = near[self._allowed[near]]
        thumbnails = placement.of_source([self._grey(it) for it in near])
        frames = placement.of_clip(film.between(time - 1, time + 1).greys)
        likeness = (thumbnails @ frames.T).max(axis=1)
        of_scene = likeness > likeness.max() - _SAME_SCENE
        near, background = near[of_scene], thumbnails[of_scene].mean(axis=0)
        likeness = (unit(thumbnails[of_scene] - background) @ unit(frames - background).T).max(axis=1)
        return [int(it) for it in near[np.argsort(likeness)[-2:]]]

    def _aligned(
        self,
        evidence: Evidence,
        film: Film,
        picture: ClipPicture,
        proposal: Proposal,
        keyframe: int,
        placements: Sequence[Placement],
    ) -> Alignment | None:
        recording = int(self._table.recording[keyframe])
        if not (self._snapshot.recording(recording).info.still or recording in evidence.unread):
            try:
                source = self._film(recording)
                pinned = self._pinned(source, picture.grey, keyframe, placements)
                return pinned and align(recording, film, source, pinned[1], Line(proposal.time, pinned[0]))
            except (UnreachableError, MediaError):
                evidence.unread.add(recording)
        return self._estimated(film, proposal, keyframe, placements[0])

    def _pinned(
        self, source: Film, grey: Array, keyframe: int, placements: Sequence[Placement]
    ) -> tuple[float, Placement] | None:
        """The source's frame that the clip's shows, and where. In a pan, each frame has its own place."""
        table, (placement, usual) = self._table, placements
        time = float(table.time[keyframe])
        start, end = max(table.start[keyframe] - 1, time - REACH), min(table.end[keyframe] + 1, time + REACH)
        frames = source.between(start, end)
        if not frames.greys:
            return None
        best, stride = int(frames.at(time + 1e-4)), len(frames.greys) // _PINS + 1
        tried = {best: placement.refined(frames.greys[best], grey)}
        for step, reach in ((stride, len(frames.greys)), (max(2 * stride // _PINS, 1), stride)):
            for direction in (-1, 1):
                last = tried[best][1]
                for index in range(best + direction * step, best + direction * reach, direction * step):
                    if 0 <= index < len(frames.greys):
                        tried[index] = last.refined(frames.greys[index], grey)
                        last = tried[index][1] if tried[index][0] > _WORTH_READING else last
            best = max(tried, key=lambda index: tried[index][0])
        similarity, placement = tried[best][1].refined(frames.greys[best], grey)
        if usual.is_plausible:
            plain = usual.of_source(frames.greys) @ usual.of_clip([grey])[0]
            if plain.max() > similarity - 0.02:
                best, placement = int(plain.argmax()), usual
        return float(frames.middles[best]), placement

    def _estimated(self, film: Film, proposal: Proposal, keyframe: int, placement: Placement) -> Alignment:
        """The clip's stretch, moved so that the frame which is most like the thumbnail falls on it."""
        recording = self._snapshot.recording(int(self._table.recording[keyframe]))
        reach = 0.0 if recording.info.still else REACH
        frames = film.between(proposal.time - reach, proposal.time + reach)
        likeness = placement.of_clip(frames.greys) @ placement.of_source([self._thumbnail(keyframe)[0]])[0]
        stretch = np.array([proposal.stretch])
        source = stretch + self._table.time[keyframe] - frames.starts[likeness.argmax()]
        return Alignment(
            recording.id,
            stretch,
            source.clip(0, recording.info.duration),
            likeness.max(keepdims=True),
            np.zeros(1),
            np.array([recording.info.still]),
            placement,
            from_index=True,
        )


def _is_certain(sources: Iterable[Alignment]) -> bool:
    return any(it.is_moving for it in sources)


def _explains(alignment: Alignment, time: float) -> bool:
    """Past a jump cut in a still scene, a line goes on for a while with frames that are less alike."""
    if alignment.from_index or not (
        alignment.in_clip.start <= time < alignment.in_clip.end and is_match(alignment)
    ):
        return False
    row = alignment.row_at(time)
    is_less_alike = alignment.similarity[row] < np.nanquantile(alignment.similarity, 0.9) - 0.03
    return bool(alignment.confirmed[row] or not is_less_alike)
