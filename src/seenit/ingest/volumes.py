"""Telling apart the disks that may take turns at one mount point."""

import hashlib
import os
import plistlib
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_BY_UUID = Path("/dev/disk/by-uuid")
_MOUNTS = Path("/proc/self/mountinfo")


def volume_id(mount: Path) -> str | None:
    """Return eight hex digits that stay with what is mounted here, or None if it cannot be read."""
    try:
        status = mount.stat()
        # The inode tells apart the folders of one disk, which a container may be given in turn.
        name = f"{_volume_name(mount, status)} {status.st_ino}"
    except OSError:
        return None
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]


def _volume_name(mount: Path, status: os.stat_result) -> object:
    if sys.platform == "win32":
        return status.st_dev & 0xFFFFFFFF  # the serial number, of which Python 3.12 gives 32 more bits
    if sys.platform == "darwin":
        return _uuid_on_mac(mount) or status.st_birthtime
    # For FAT and XFS, `f_fsid` is only the device's number, which the next card in a reader gets too
    return _uuid(status.st_dev) or _share(status.st_dev) or os.statvfs(mount).f_fsid


def _uuid(device: int) -> str | None:
    with suppress(OSError):
        for link in sorted(_BY_UUID.iterdir()):
            with suppress(OSError):
                if link.stat().st_rdev == device:
                    return link.name
    return None


def _share(device: int) -> str | None:
    """Return the address of a network file system."""
    with suppress(OSError):
        for line in _MOUNTS.read_text(errors="replace").splitlines():
            mount, _, system = line.partition(" - ")
            if mount.split(" ")[2] == f"{os.major(device)}:{os.minor(device)}":
                address = system.split(" ")[1]
                return address if ":" in address or address.startswith("//") else None
    return None


def _uuid_on_mac(mount: Path) -> str | None:
    with suppress(OSError, subprocess.CalledProcessError, plistlib.InvalidFileException):
        command = ["/usr/sbin/diskutil", "info", "-plist", str(mount)]
        uuid = plistlib.loads(subprocess.run(command, capture_output=True, check=True).stdout).get(
            "VolumeUUID"
        )
        return uuid and str(uuid)
    return None
