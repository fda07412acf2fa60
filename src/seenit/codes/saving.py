"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from seenit.folders import sync_folder
from seenit.media.files import writing


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole. Maps of the old file stay valid."""
    with writing(path) as target:
        scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
        try:
            with scratch.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
            sync_folder(target.parent)
        finally:
            scratch.unlink(missing_ok=True)
