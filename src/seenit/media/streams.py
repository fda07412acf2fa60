"""Opens a stream's URL, and checks the certificate of every host that it leads to."""

import contextlib
import errno
import io
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from urllib.parse import urljoin, urlsplit
from urllib.request import proxy_bypass

import av
import certifi
import httpx
from av.container import InputContainer

from seenit.errors import InputError, RemoteError
from seenit.media.containers import open_container

_SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "srt", "tcp", "udp", "rtp")
_PROTOCOLS = ",".join([*_SCHEMES, "tls", "httpproxy"])  # no files
# FFmpeg does not pass the options of TLS on to the connections that these formats open.
_PLAYLISTS = {"hls", "dash", "imf", "concat"}
_SILENCE_S = 10.0
_MAX_SEGMENT_BYTES = 500_000_000
_LINK = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"]+', re.MULTILINE)  # in a playlist
_UNTRUSTED = "certificate is not trusted for that name (name a private one's file in SSL_CERT_FILE)"


def stream_name(url: str) -> str:
    """Return a URL without its password or token."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


@contextlib.contextmanager
def open_stream(url: str) -> Iterator[InputContainer]:
    """Yield the open stream. A failure to read it, also within the block, becomes a `RemoteError`."""
    name, scheme = stream_name(url), url.partition("://")[0].lower()
    if scheme not in _SCHEMES:
        raise InputError(f"{name} is not a stream that seenit reads: use one of {', '.join(_SCHEMES)}.")
    # The FFmpeg in PyAV's wheels looks for authorities where the machine that built it kept them.
    authorities = os.environ.get("SSL_CERT_FILE") or certifi.where()
    options = {
        "protocol_whitelist": _PROTOCOLS,
        "format_whitelist": ",".join(av.formats_available - _PLAYLISTS),
        "tls_verify": "1",
        "ca_file": authorities,
    }
    container = None
    try:
        with contextlib.ExitStack() as stack:
            try:
                container = stack.enter_context(open_container(url, options=options, timeout=_SILENCE_S))
            except av.FFmpegError as error:
                is_off_the_list = error.errno == errno.EINVAL
                if not (is_off_the_list and scheme.startswith("http")):
                    raise
                container = stack.enter_context(_open_hls(url, authorities))
            yield container
    except (av.FFmpegError, OSError) as error:
        cause = (error.strerror or "timed out").lower()
        if container is None and cause == "input/output error" and scheme in ("https", "rtsps", "rtmps"):
            cause = f"the connection broke, or its {_UNTRUSTED}"  # FFmpeg does not say which
        raise RemoteError(f"{name} cannot be read: {cause}.") from None


@contextlib.contextmanager
def _open_hls(url: str, authorities: str) -> Iterator[InputContainer]:
    trust = ssl.create_default_context(cafile=authorities)
    options = {"protocol_whitelist": "none", "http_persistent": "0", "http_multiple": "0"}
    with httpx.Client(
        verify=trust, proxy=_ffmpeg_proxy(url), trust_env=False, follow_redirects=True, timeout=_SILENCE_S
    ) as client:
        fetch = _Fetcher(client)
        try:
            with open_container(url, format="hls", options=options, io_open=fetch, timeout=_SILENCE_S) as hls:
                yield hls
        except av.FFmpegError:
            if fetch.failure is None:
                raise
        if fetch.failure is not None:
            raise RemoteError(fetch.failure)


def _ffmpeg_proxy(url: str) -> str | None:
    """Take the route by which FFmpeg has just reached the playlist. It heeds only `http_proxy`."""
    proxy = os.environ.get("http_proxy", "")
    is_used = proxy.startswith("http://") and not proxy_bypass(urlsplit(url).hostname or "")
    return proxy if is_used else None


class _Fetcher:
    """Fetches the playlists, keys and segments that FFmpeg asks for. No error can pass through FFmpeg."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self.failure: str | None = None  # once set, all is empty, which ends the stream

    def __call__(self, url: str, flags: int, options: Mapping[str, str]) -> io.BytesIO:
        plain = re.sub(r"^crypto[+:]", "", url)
        try:
            content = b"" if self.failure else self._content(plain, options)
            return io.BytesIO(_decrypted(content, options) if content and plain != url else content)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            cause = f"its {_UNTRUSTED}" if untrusted else str(error).rstrip(".").lower() or "timed out"
            self.failure = f"{stream_name(plain)} cannot be read: {cause}."
            return io.BytesIO()

    def _content(self, url: str, options: Mapping[str, str]) -> bytes:
        start, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        headers = {"Range": f"bytes={start}-{end - 1}"} if end else {}
        with self._client.stream("GET", url, headers=headers) as response:
            if response.is_error:  # a live segment that has expired is passed over
                return b""
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _MAX_SEGMENT_BYTES:
                    raise ValueError(f"it is a segment of over {_MAX_SEGMENT_BYTES // 10**6} megabytes")
        if content.startswith(b"#EXTM3U"):  # FFmpeg cannot know where a redirect has led
            return _LINK.sub(lambda link: urljoin(str(response.url), link[0]), content.decode()).encode()
        return bytes(content[start:end] if end and response.status_code != 206 else content)


def _decrypted(content: bytes, options: Mapping[str, str]) -> bytes:
    """Undo HLS's AES-128."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    key, iv = bytes.fromhex(options["key"]), bytes.fromhex(options["iv"])
    padded = Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor().update(content)
    return padded[: -padded[-1]] if padded else b""
