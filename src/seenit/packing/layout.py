"""The names in a packed folder. server/static/scanner/files.js reads them."""

import gzip
import hashlib
import re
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
    def of_data(cls, data: bytes) -> Self:
        """Name it by its content, and gzip it here, since few hosts would compress an unknown type."""
        return cls(data_path(digest_of_file(data)), lambda: gzip.compress(data, 6, mtime=0))

    @property
    def digest(self) -> str:
        """That of a file of data."""
        return self.path.removeprefix(f"{DATA}/").removesuffix(".bin")


def data_path(digest: str) -> str:
    return f"{DATA}/{digest}.bin"
