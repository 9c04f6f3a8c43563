"""Which card or drive, and which very folder, lies at a path just now."""

import ctypes
import hashlib
import os
import plistlib
import re
import struct
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

DISKS = Path("/dev/disk")
_FAT_SERIAL = re.compile(r"[0-9A-F]{4}-[0-9A-F]{4}")
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _STATX_BTIME_OFFSET = -100, 0x800, 256, 80


class Volume(NamedTuple):
    serial: str
    label: str


class Whereabouts(NamedTuple):
    """Where a file was found. A library of format 1 knows only the drive."""

    drive: str | None = None
    """The mount point."""
    serial: str | None = None
    volume: str | None = None
    """The name that people know it by. The computer's own disks have none, and no serial."""
    folders: str | None = None
    """The ids of the file's folder and of those above it, up to the drive, with spaces between."""


class Survey:
    """Asks the system once about each folder, so it lasts for one command."""

    def __init__(self) -> None:
        self.drive_of, self.id_of = cache(self._drive_of), cache(self._id_of)
        self._volume_at = cache(_outside_volume_at)

    def whereabouts(self, folder: Path) -> Whereabouts:
        drive, lineage = self.drive_of(folder), [folder, *folder.parents]
        ids = " ".join(self.id_of(it) or "?" for it in lineage[: lineage.index(drive) + 1])
        volume = self._volume_at(drive)
        return Whereabouts(
            str(drive), volume and volume.serial, volume and (volume.label or volume.serial), ids
        )

    def _drive_of(self, folder: Path) -> Path:
        return folder if folder == folder.parent or os.path.ismount(folder) else self.drive_of(folder.parent)

    def _id_of(self, folder: Path) -> str | None:
        """It stays when the folder is renamed, and differs for a copy. None where there is no folder."""
        try:
            status, volume = folder.stat(), self._volume_at(self.drive_of(folder))
            system = volume.serial if volume else _system_number(folder)
        except OSError:
            return None
        # Linux numbers the inodes of FAT anew at each mount.
        numbered_anew = sys.platform == "linux" and _FAT_SERIAL.fullmatch(system)
        facts = system, 0 if numbered_anew else status.st_ino, _birth_time(folder, status)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:10]


def _outside_volume_at(drive: Path) -> Volume | None:
    with suppress(OSError, ValueError, RuntimeError, subprocess.SubprocessError):
        home = Path.home()
        own = {it.stat().st_dev for it in (home, Path(home.anchor)) if it.exists()}
        return None if drive.stat().st_dev in own else volume_at(drive)
    return None


if sys.platform == "win32":

    def volume_at(drive: Path) -> Volume | None:
        label, serial = ctypes.create_unicode_buffer(261), ctypes.c_uint32()
        root = os.path.join(drive, "")  # noqa: PTH118 (it must end in a backslash)
        ask = ctypes.windll.kernel32.GetVolumeInformationW
        if not ask(root, label, len(label), ctypes.byref(serial), None, None, None, 0):
            return None
        return Volume(f"{serial.value >> 16:04X}-{serial.value & 0xFFFF:04X}", label.value)

    def _system_number(folder: Path) -> str:
        return str(folder.stat().st_dev)

else:

    def volume_at(drive: Path) -> Volume | None:
        """None for a file system without a serial, such as a network drive."""
        if sys.platform == "darwin":
            command = ["/usr/sbin/diskutil", "info", "-plist", str(drive)]
            facts = plistlib.loads(subprocess.run(command, capture_output=True, timeout=10).stdout)
            serial, label = facts.get("VolumeUUID"), facts.get("VolumeName", "")
        else:
            serial, label = (_device_name(kind, drive.stat().st_dev) for kind in ("by-uuid", "by-label"))
        return Volume(serial, label) if serial else None

    def _system_number(folder: Path) -> str:
        return str(os.statvfs(folder).f_fsid)


def _device_name(kind: str, device: int) -> str:
    """udev names a link after each device's serial and label, with odd bytes written as \\xNN."""
    for link in (DISKS / kind).glob("*"):
        if link.exists() and link.stat().st_rdev == device:
            name = re.sub(rb"\\x(\w\w)", lambda code: bytes([int(code[1], 16)]), os.fsencode(link.name))
            return name.decode(errors="replace")
    return ""


def _birth_time(folder: Path, status: os.stat_result) -> object:
    """A folder that is deleted and made again may get the same inode."""
    if sys.platform != "linux":
        return getattr(status, "st_birthtime", status.st_ctime)  # which on Windows is the birth
    # Python's stat does not give it on Linux.
    answer, statx = ctypes.create_string_buffer(_STATX_BYTES), getattr(ctypes.CDLL(None), "statx", None)
    if statx is None or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, answer):
        return None
    (known,) = struct.unpack_from("I", answer)
    return struct.unpack_from("qI", answer, _STATX_BTIME_OFFSET) if known & _STATX_BTIME else None
