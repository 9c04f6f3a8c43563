"""The catalogue's side of `add`: what is known of each file, what is left to do, and what has been done."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from reelfind.channels import KEYFRAMES, channel_class
from reelfind.errors import MediaError
from reelfind.indexing.shelves import Shelves
from reelfind.indexing.spans import area_of, span_intervals
from reelfind.indexing.tasks import Inspection, SpanResult, SpanTask, View
from reelfind.intervals import Intervals
from reelfind.media.identity import SMALL, Look, sample_of
from reelfind.media.sidecars import SidecarFinder
from reelfind.store.contents import Areas
from reelfind.store.files import FileRecord
from reelfind.store.paths import folded, same_file
from reelfind.store.segment import Piece
from reelfind.store.writer import Writer
from reelfind.types import WHOLE, Box, Columns, Interval, MediaInfo, Settings, Source


class Ledger:
    """Nothing lasts, and no reader sees it, until `commit`."""

    def __init__(
        self, writer: Writer, channels: Mapping[str, Settings], shelves: Shelves | None = None
    ) -> None:
        self.writer, self.files, self.contents, self.channels = (
            writer,
            writer.files,
            writer.contents,
            channels,
        )
        self.shelves = shelves or Shelves(writer.files)
        self.sidecars = SidecarFinder()
        self.done = {
            name: {span for segment in writer.segments(name) for span in segment.spans.tolist()}
            for name in channels
        }
        self.pending_bytes = 0
        self.replaced: dict[int, Path] = {}
        """The contents whose place others have taken in this `add`."""
        self._pieces: dict[str, list[Piece]] = defaultdict(list)
        self._copies: dict[int, dict[str, list[FileRecord]]] = {}
        """A content's files by where they lead: another case or a link may lead to the very same file."""

    def unfinished(self) -> set[int]:
        """The contents that some channel has yet to index in full."""
        whole = set.intersection(*self.done.values())
        return {content for span, content in self.contents.span_contents().items() if span not in whole}

    def _is_begun(self, content: int) -> bool:
        return any(span.id in done for span in self.contents.spans(content) for done in self.done.values())

    def refresh(self, file: FileRecord, source: Source, look: Look) -> None:
        """For an unchanged file, record a new name of its volume, and what format 1 did not."""
        if file.touched is None and file.content is not None:
            self.files.restamp(file.id, look.stamp, look.touched)
            self.contents.keep_sample(
                file.content, sample_of(source, look.size) if look.size > SMALL else None
            )
        if file.whereabouts != (found := self.shelves.whereabouts(source.folder)):
            self.files.locate(file.id, found)

    def admit(self, source: Source, inspection: Inspection, regions: Mapping[str, Box] | None = None) -> int:
        """Record a new or changed file. Other paths of its content that are gone count as moved here."""
        identity, before = inspection.identity, self.files.at(source.path)
        given = _areas(regions or {}, inspection.info)
        areas = self.contents.areas_of_file(before.id) if before else {}
        if (content := self._known_content(inspection)) is None:
            content = self.contents.create(identity.fingerprint, inspection.info)
        else:
            moved = self._forget_old_paths(source, content)
            areas = areas or moved
        self.contents.keep_sample(content, identity.sample)
        if before and before.content != content and not inspection.continues:
            self._keep_replaced(before)
        self.files.forget_at(part for part in source.parts if part != source.path)
        file = self.files.record(source, identity.stamp, identity.touched, content, None)
        self.files.locate(file, self.shelves.whereabouts(source.folder))
        self.files.describe(file, inspection.provenance, inspection.sidecars.stamp)
        self.contents.mark_replaced(content, None)
        self._view(file, content, areas, given)
        return content

    def _known_content(self, inspection: Inspection) -> int | None:
        fingerprint, info = inspection.identity.fingerprint, inspection.info
        given = self.contents.find(f"{fingerprint}@", prefix=True) if info.rate_origin == "assumed" else None
        content = given or self.contents.find(fingerprint)
        if content is not None and self.contents.info(content).still != info.still:
            self.contents.retire(content)  # format 1 took it for its first frame
            return None
        return content

    def _forget_old_paths(self, source: Source, content: int) -> Areas:
        """Returns the regions that the content had where it came from."""
        gone: list[FileRecord] = []
        areas: Areas = {}
        if content not in self._copies:  # once, for there may be thousands
            copies = self._copies.setdefault(content, defaultdict(list))
            for file in (files := self.files.of_content(content)):
                if self.shelves.has_moved(file, source.folder):
                    gone.append(file)
                elif not file.home:
                    copies[folded(os.path.realpath(file.path))].append(file)
            areas = {} if files else self.contents.areas(content)
        alike = self._copies[content].get(folded(str(source.path)), [])
        gone += [it for it in alike if it.path != str(source.path) and same_file(it.path, source.path)]
        areas = self.contents.areas_of_file(gone[0].id) if gone else areas
        self.files.forget(file.id for file in gone)
        return areas

    def _keep_replaced(self, file: FileRecord) -> None:
        """It may have been on a card that cannot be told from the one that is there now."""
        if file.content is not None and self._is_begun(file.content):
            self.contents.mark_replaced(file.content, file.path)
            self.replaced[file.content] = Path(file.path)

    def skip(self, source: Source, stamp: str, reason: str, admitted: bool) -> None:
        """Remember a damaged file until it changes."""
        if not admitted and (before := self.files.at(source.path)):
            self._keep_replaced(before)
        self.files.record(source, stamp, None, None, reason)
        if namesakes := self._skipped_before.get((source.path.name, stamp.partition(":")[0])):
            self.files.forget(file.id for file in namesakes if not os.path.lexists(file.path))

    @cached_property
    def _skipped_before(self) -> dict[tuple[str, str], list[FileRecord]]:
        """By name and size, which is all that can tell that a damaged file has moved."""
        found = defaultdict(list)
        for file in self.files.unread():
            found[file.source.path.name, file.stamp.partition(":")[0]].append(file)
        return found

    def postpone(self, source: Source, reason: str) -> None:
        """Keep what the file has in the index, and look at it again next time."""
        file = self.files.at(source.path)
        if file and file.content is not None and self._is_begun(file.content):
            self.files.doubt(file.id, reason)
        else:
            self.files.record(source, "", None, None, reason)

    def forget_skipped(self, roots: Iterable[Path], still_skipped: set[Path]) -> None:
        """Drop what was skipped under these folders and is there no more, or no longer in the way."""
        paths, tops = [Path(file.path) for file in self.files.unread()], set(roots)
        self.files.forget_at(
            it for it in paths if it not in still_skipped and not tops.isdisjoint((it, *it.parents))
        )

    def divide(self, source: Source, content: int, regions: Mapping[str, Box]) -> None:
        """Give a file of the library these regions too."""
        given = _areas(regions, self.contents.info(content))
        if file := self.files.at(source.path):
            self._view(file.id, content, self.contents.areas_of_file(file.id), given)

    def _view(self, file: int, content: int, present: Areas, given: Areas) -> None:
        """Named regions take the place of the whole picture."""
        named: Areas = {name: area for name, area in {**present, **given}.items() if name is not None}
        intervals = self.contents.intervals(content) or span_intervals(self.contents.info(content))
        self.contents.view(file, content, named or {None: WHOLE}, intervals)

    def tasks(self, source: Source, content: int) -> list[SpanTask]:
        """One for each stretch of the file that some channel has yet to index."""
        views: dict[float, list[View]] = {}
        for span, start, area in self.contents.spans(content):
            here = views.setdefault(start, [])
            if missing := {name: it for name, it in self.channels.items() if span not in self.done[name]}:
                here.append(View(span, area, missing, self._keyframes(span)))
        info, ends = self.contents.info(content), [*list(views)[1:], math.inf]
        known = self.files.at(source.path)
        assert known
        return [
            SpanTask(known.source, info, Interval(start, end), tuple(here))
            for (start, here), end in zip(views.items(), ends, strict=True)
            if here
        ]

    def _keyframes(self, span: int) -> Columns | None:
        for segment in self.writer.segments(KEYFRAMES) if span in self.done.get(KEYFRAMES, ()) else []:
            piece = segment.spans.searchsorted(span)
            if piece < len(segment.spans) and segment.spans[piece] == span:
                rows = slice(*segment.bounds("time")[piece : piece + 2])
                return {name: segment[name][rows].copy() for name in ("time", "crop")}
        return None

    def keep(self, content: int, task: SpanTask, result: SpanResult) -> None:
        for (span, channel), columns in result.columns.items():
            self._pieces[channel].append(Piece(span, columns))
            self.done[channel].add(span)
            self.pending_bytes += sum(array.nbytes for array in columns.values())
        self.contents.add_gaps(content, result.gaps)
        if result.reached < task.interval.end - 1e-3 and not task.info.still:
            for view in task.views:
                self.contents.end_span(view.span, result.reached)
        if result.grew:  # the index may hold more than its fingerprint stands for
            self.contents.retire(content)
            for file in self.files.of_content(content):
                self.files.doubt(file.id, None)

    def finish(self, content: int, info: MediaInfo) -> str | None:
        """Headers lie about durations, so the frames that were read decide. Returns what they lacked."""
        if info.still:
            return None
        read = [interval for interval in self.contents.intervals(content) if interval.end > interval.start]
        if not read:
            raise MediaError("none of its pictures can be decoded")
        length = read[-1].end
        between = (Interval(a.end, b.start) for a, b in pairwise([Interval(0, info.picture_start), *read]))
        self.contents.add_gaps(content, (gap for gap in between if gap.length > 0))
        lacks = _lacks(self.contents.gaps(content).within(Interval(0, length)))
        if info.duration - length > min(max(0.5, 0.02 * info.duration), 5.0):
            self.contents.add_gaps(content, [Interval(length, info.duration)])
            lacks.append(f"its pictures end early, at {length:.1f} s of {info.duration:.1f} s")
        note = ", and ".join(lacks) or None
        self.contents.describe(content, replace(info, duration=length), note)
        return note

    def commit(self) -> None:
        pieces, self._pieces, self.pending_bytes = self._pieces, defaultdict(list), 0
        self.writer.publish([self.writer.write(it, pieces[it], channel_class(it).pack) for it in pieces])
        self.writer.commit()


def _areas(regions: Mapping[str, Box], info: MediaInfo) -> Areas:
    return {name: area_of(name, box, info) for name, box in regions.items()}


def _lacks(gaps: Intervals) -> list[str]:
    more = f" (and in more places, {gaps.total:.1f} s in all)" * (len(gaps) > 1)
    return [f"it has no readable pictures from {start:.1f} to {end:.1f} s{more}" for start, end in gaps][:1]
