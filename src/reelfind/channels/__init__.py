"""Frames to arrays. A channel is one module, named in the table below."""

from pkgutil import resolve_name

from reelfind.channels.base import Channel
from reelfind.errors import InputError

DEFAULT = ("keypoints", "appearance", "meaning", "motion")
KEYFRAMES = "keyframes"
"""Chooses the pictures that picture channels describe. It comes with them; nobody asks for it."""

# Imported on first use: a search by keypoints should not wait for ONNX Runtime.
_CHANNELS = {
    KEYFRAMES: "keyframes:Keyframes",
    "keypoints": "keypoints:Keypoints",
    "appearance": "appearance:Appearance",
    "meaning": "meaning:Meaning",
    "motion": "motion:Motion",
    "sh": "regions:SiftHessian",
    "sm": "regions:SiftMser",
    "ch": "regions:ColourHessian",
    "cm": "regions:ColourMser",
}


def channel_class(name: str) -> type[Channel]:
    if name not in _CHANNELS:
        known = ", ".join(known for known in _CHANNELS if known != KEYFRAMES)
        raise InputError(f"There is no channel {name!r}. The channels are {known}.")
    found: type[Channel] = resolve_name(f"{__name__}.{_CHANNELS[name]}")
    return found
