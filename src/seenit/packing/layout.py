"""The names in a packed folder. server/static/scanner/files.js reads them."""

import hashlib
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

PACK_FORMAT = 1  # as in files.js
MANIFEST = "seenit.json"  # it names every other file, and is written last
DATA = "seenit-data"  # a folder that holds this is a pack
PAGES = ("index.html", "app.css", "app.webmanifest", "icon.png")  # which their owner may edit

DATA_PATH = re.compile(rf"{DATA}/[0-9a-f]{{16}}\.bin")
TOP_PATH = re.compile(r"[a-z][a-z.-]{0,40}\.(js|json|ts|html|css|webmanifest|png)")


def digest_of_file(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class PackedFile:
    path: str
    content: Callable[[], bytes]  # not called if a file of data is there already

    @classmethod
    def plain(cls, path: str, content: bytes) -> Self:
        return cls(path, lambda: content)

    @classmethod
    def of_data(cls, data: bytes, pixels: bool = False) -> Self:
        """Name it by its content, and gzip it here, since few hosts would compress an unknown type.

        Differences of `pixels` repeat only in runs, so looking for nothing else loses no bytes.
        """
        strategy = zlib.Z_RLE if pixels else zlib.Z_DEFAULT_STRATEGY
        return cls(data_path(digest_of_file(data)), lambda: _gzipped(data, strategy))

    @property
    def digest(self) -> str:
        """That of a file of data."""
        return self.path.removeprefix(f"{DATA}/").removesuffix(".bin")


def data_path(digest: str) -> str:
    return f"{DATA}/{digest}.bin"


def _gzipped(data: bytes, strategy: int) -> bytes:
    packer = zlib.compressobj(wbits=16 + zlib.MAX_WBITS, memLevel=7, strategy=strategy)
    return packer.compress(data) + packer.flush()
