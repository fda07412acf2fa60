"""Opens a file or a stream with FFmpeg, in the same way on every version of PyAV."""

from typing import Any, BinaryIO

import av
from av.container import InputContainer

# Old cameras write tags that are not UTF-8. Before version 19, PyAV refuses such a file unless told not to.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(source: str | BinaryIO, **arguments: Any) -> InputContainer:
    """Open for reading. The arguments are those of `av.open`."""
    return av.open(source, "r", **arguments, **_ANY_TAGS)
