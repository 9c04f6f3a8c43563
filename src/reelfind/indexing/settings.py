"""Which channels an `add` indexes, and with what settings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reelfind.channels import DEFAULT, KEYFRAMES, channel_class
from reelfind.channels.base import PictureChannel
from reelfind.errors import InputError, LibraryError
from reelfind.store.writer import Writer
from reelfind.types import Settings

_ALWAYS_ALLOWED = {"models"}
"""Says where things lie on this machine, so scripts pass it whatever the channels."""


class _Options(Mapping[str, Any]):
    """Remembers which names the channels ask for, so that the others can be refused."""

    def __init__(self, values: Settings) -> None:
        self._values, self.asked = values, set[str]()

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def requested(channels: Sequence[str], preset: str | None) -> tuple[list[str], Settings]:
    """The channels that were asked for, and the preset's options."""
    names = [name.strip().lower() for name in channels if name.strip()]
    if not preset:
        return names, {}
    from reelfind.channels import presets

    more, values = presets.preset(preset)
    return [*names, *more], values


def forget_unused_channels(writer: Writer) -> None:
    """Until something is indexed nothing is fixed, so an `add` with the wrong channels can be broken off."""
    for channel in () if writer.indexed_channels() else writer.channels():
        writer.drop_channel(channel)


def names_in_use(writer: Writer, wanted: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*writer.channels(), *wanted] or DEFAULT))


def settle_channels(
    writer: Writer, wanted: Sequence[str], options: Settings, defaults: Settings
) -> tuple[dict[str, Settings], bool]:
    """The library's channels with the wanted ones among them, and whether any is new."""
    stored, names = writer.channels(), names_in_use(writer, wanted)
    if any(issubclass(channel_class(name), PictureChannel) for name in names):
        names.append(KEYFRAMES)
    given = _Options({**defaults, **options})
    # By way of JSON, so that a tuple equals the list that was stored for it.
    channels = json.loads(json.dumps({it: channel_class(it).prepare(given, stored.get(it)) for it in names}))
    if unknown := sorted(set(options) - given.asked - _ALWAYS_ALLOWED):
        known = f"Theirs are {', '.join(sorted(given.asked))}." if given.asked else "They have none."
        raise InputError(f"The channels {', '.join(channels)} have no option {unknown[0]!r}. {known}")
    for name in stored:
        if channels[name] != stored[name]:
            raise LibraryError(
                f"The library's {name} channel was made with {stored[name]}, and cannot be mixed with "
                f"{channels[name]}. To index it anew, first run `reelfind remove --channel {name}`."
            )
    new = {name: settings for name, settings in channels.items() if name not in stored}
    writer.add_channels(new)
    return channels, bool(new)
