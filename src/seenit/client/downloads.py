"""A disk cache of downloaded models and codebooks, which evicts the least recently used.

A name must stand for one content for ever. Losing an entry costs a download, so no failure here is an error.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

MAX_BYTES = 100 * 2**20
_SUFFIX = ".download"
_CHECKSUM_BYTES = 32


def recall(name: str) -> bytes | None:
    """Return what was kept under a name, unless it was evicted or is damaged."""
    try:
        entry = (path := _path_of(name)).read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return content if checksum == _checksum_of(name, content) else None


def keep(name: str, content: bytes) -> None:
    """Keep `content`, if the disk allows. A partial or racing write fails its checksum in `recall`."""
    path = _path_of(name)
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # codebooks show where their user has been
        path.write_bytes(_checksum_of(name, content) + content)
        others = {other: other.stat() for other in path.parent.glob(f"*{_SUFFIX}") if other != path}
        total = len(content)
        for other in sorted(others, key=lambda other: -others[other].st_mtime_ns):
            if (total := total + others[other].st_size) > MAX_BYTES:
                other.unlink()


def _path_of(name: str) -> Path:
    folder = os.environ.get("SEENIT_CACHE") or user_cache_path("seenit", appauthor=False)
    return Path(folder).expanduser() / (hashlib.sha256(name.encode()).hexdigest() + _SUFFIX)


def _checksum_of(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()
