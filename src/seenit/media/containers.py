"""Opens a file or a stream with FFmpeg, in the same way on every version of PyAV."""

from typing import Any, BinaryIO

import av
from av.container import InputContainer

# Old cameras write tags that are not UTF-8. Before version 19, PyAV refuses such a file unless told not to.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(source: str | BinaryIO, **arguments: Any) -> InputContainer:
    """Open for reading. The arguments are those of `av.open`."""
    return av.open(source, "r", **arguments, **_ANY_TAGS)


def open_video_file(file: BinaryIO) -> InputContainer:
    """Allow only containers that hold their own frames, and no protocol at all.

    FFmpeg then reads this file and nothing else, so a playlist cannot lead it to other files or hosts.
    """
    formats = "mov,matroska,avi,flv,ogg,asf,mpeg,mpegts,mpegvideo,mxf,yuv4mpegpipe,gif,apng"
    return open_container(file, container_options={"format_whitelist": formats, "protocol_whitelist": "none"})
