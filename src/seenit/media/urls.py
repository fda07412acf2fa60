"""Files at a URL, read through fsspec. One store reaches one host, which the user has named."""

import functools
import hashlib
import mimetypes
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from seenit.errors import InputError, SeenitError
from seenit.media.files import missing
from seenit.media.locating import is_archive_name
from seenit.media.virtual import FileStore, VirtualPath, cause_of
from seenit.media.walking import is_photo_name

_PARTS = re.compile(r"([^:]+)://([^/?#]*)/?(.*)", re.DOTALL)
# What each store calls the things that change with a file. HTTP's ETag is read first, as it is most exact.
_VERSIONS = ("ETag", "etag", "md5Hash", "generation", "sha", "blob_id")
_TIMES = ("Last-Modified", "LastModified", "last_modified", "updated", "mtime", "modify", "created")
_SIGNING = re.compile(
    r"x-(amz|goog)-.*|expires|policy|.*(sig|signature|secret|password|key_?id|key-pair-id)"
    r"|(api|access|auth)[_-]?(key|token)|auth",
    re.IGNORECASE,
)
_OF_AZURE = re.compile(r"s[eprstv]|spr|sk[a-z]+")  # which sign only beside `sig`
_DOUBTFUL = re.compile(r"[_-]?key|.*token", re.IGNORECASE)  # these may be secret, or say which file is meant
_DIGEST = re.compile(r"~[0-9a-f]{16}")
_WAIT_S = 60


def at_url(url: str) -> VirtualPath:
    """Return the file or folder at a URL that the user has named."""
    scheme, host, _ = _split(url)
    store = (WebStore if scheme in ("http", "https") else UrlStore)(scheme, host, url)
    return VirtualPath(store, store.key_of(url) or "")


def without_secrets(url: str) -> str:
    """Leave out of a URL its password, and the parameters that sign it. Two files never get one name."""
    scheme, host, rest = _split(url)
    is_web = scheme in ("http", "https")
    if is_web or ":" in host.rpartition("@")[0]:  # elsewhere, what stands before @ may name a container
        host = host.rpartition("@")[2]
    path, _, query = rest.partition("?") if is_web else (rest, "", "")
    kept = "&".join(_unsigned(query.split("&"), _names_a_file(path)))
    return f"{scheme}://{host}" + f"/{path}" * bool(path or kept) + f"?{kept}" * bool(kept)


def _names_a_file(path: str) -> bool:
    """Tell the path of a picture from that of a script, whose parameters say which picture it sends."""
    kind = mimetypes.guess_type(path)[0] or ""
    return (
        is_photo_name(path)
        or is_archive_name(path)
        or kind.startswith(("image/", "video/", "application/pdf"))
    )


def _unsigned(parameters: list[str], names_a_file: bool) -> Iterator[str]:
    is_azure = any(each.startswith("sig=") for each in parameters)
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        if _SIGNING.fullmatch(name) or (is_azure and _OF_AZURE.fullmatch(name)):
            continue
        if not _DOUBTFUL.fullmatch(name) or _DIGEST.fullmatch(value):
            yield parameter
        elif not names_a_file:
            yield f"{name}=~{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:16]}"


def _cause_without_secrets(error: BaseException) -> str:
    """A library may quote the URL that it was given."""
    return re.sub(r"\w+://\S+", lambda url: without_secrets(url[0]), cause_of(error))


def _split(url: str) -> tuple[str, str, str]:
    if (found := _PARTS.fullmatch(url)) is None:
        raise InputError(f"{url!r:.80} is not a URL.")
    return found[1].lower(), found[2], found[3]


class UrlStore(FileStore):
    """A bucket, a share or a server."""

    is_remote = True

    def __init__(self, scheme: str, host: str, url: str) -> None:
        self._origin = f"{scheme}://{host}"
        self._infos: dict[str, dict[str, Any] | None] = {}  # None for what does not exist
        if "::" in url.replace(host, "", 1) or ("::" in host and "[" not in host):
            raise InputError(f"{without_secrets(url)} has '::' in it, which would chain it to another URL.")
        try:
            self._files, self._top = self._connect(url)
        except ImportError as error:
            needs = "pip install 'seenit[urls]'" if error.name in ("fsspec", "aiohttp") else cause_of(error)
            raise InputError(f"Reading {scheme}:// needs another package: {needs}.") from error
        except Exception as error:
            raise InputError(
                f"{without_secrets(url)} cannot be opened ({_cause_without_secrets(error)})."
            ) from error

    def _connect(self, url: str) -> tuple[Any, str]:
        """Return the file system, and what its paths have before a key."""
        from fsspec.core import url_to_fs

        files, path = url_to_fs(url)
        files.invalidate_cache()  # it is shared with earlier calls, and would list what they saw
        return files, path.rstrip("/").removesuffix(self.key_of(url)).rstrip("/") + "/"

    def key_of(self, url: str) -> str | None:
        """Return the key of a URL, if that is on this store's host."""
        scheme, host, rest = _split(url)
        here = without_secrets(f"{scheme}://{host}").lower() == without_secrets(self._origin).lower()
        return self._key(rest) if here else None

    def _key(self, rest: str) -> str:
        return rest.strip("/")

    def shown(self, key: str) -> str:
        return without_secrets(f"{self._origin}/{key}")

    def children(self, key: str) -> list[str] | None:
        if not self._is_folder(key):
            return None
        with self._asking(key):
            listed = self._files.ls(self._top + key, detail=True)
        found = {info["name"].strip("/").removeprefix(self._top.lstrip("/")): info for info in listed}
        found = {each: info for each, info in found.items() if each and each.rpartition("/")[0] == key}
        self._infos |= found
        return list(found)

    def is_dir(self, key: str) -> bool:
        with suppress(InputError):
            return self._is_folder(key)
        return False

    def _is_folder(self, key: str) -> bool:
        if (info := self._info(key)) is None:
            raise missing(self.shown(key))
        return info["type"] == "directory"

    def lacks(self, key: str) -> bool:
        with suppress(InputError):
            return self._info(key) is None
        return False

    def stamp(self, key: str) -> str | None:
        with suppress(InputError):
            if info := self._info(key):
                marks = [str(info[name]) for name in (*_VERSIONS, *_TIMES) if info.get(name)]
                # Where the store tells of no change, the file is fetched and compared each time.
                version = zlib.crc32(marks[0].encode()) if marks else time.time_ns()
                return f"{info.get('size') or 0}:{version}~0"
        return None

    @contextmanager
    def stream(self, key: str) -> Iterator[IO[bytes]]:
        with self._asking(key), self._open(key) as stream:
            yield stream

    def _open(self, key: str) -> Any:
        return self._files.open(self._top + key, "rb")

    def _info(self, key: str) -> dict[str, Any] | None:
        if key not in self._infos:
            with self._asking(key):
                try:
                    self._infos[key] = self._files.info(self._top + key)
                except FileNotFoundError as error:
                    if not self._means_gone(error):
                        raise
                    self._infos[key] = None
        return self._infos[key]

    def _means_gone(self, error: FileNotFoundError) -> bool:
        return True

    @contextmanager
    def _asking(self, key: str) -> Iterator[None]:
        try:
            yield
        except SeenitError:
            raise
        except Exception as error:  # each store has errors of its own
            if isinstance(error, FileNotFoundError) and self._means_gone(error):
                raise missing(self.shown(key)) from None
            cause: Any = error.__cause__ if isinstance(error, FileNotFoundError) else error
            said = f"status {cause.status}" if hasattr(cause, "status") else _cause_without_secrets(cause)
            raise InputError(f"{self.shown(key)} cannot be read ({said}).") from None


class WebStore(UrlStore):
    """An HTTP server. A key that ends in "/" is a folder: a page that links to what lies below it."""

    def _connect(self, url: str) -> tuple[Any, str]:
        import aiohttp
        import fsspec

        session = {
            "middlewares": (_staying_on(urlsplit(url).hostname),),
            "timeout": aiohttp.ClientTimeout(sock_connect=_WAIT_S, sock_read=_WAIT_S),
            "trust_env": True,  # for proxies
        }
        return fsspec.filesystem("http", simple_links=False, client_kwargs=session), f"{self._origin}/"

    def _key(self, rest: str) -> str:
        """Give all spellings of a path one key, in which only what would change its meaning is escaped."""
        path, mark, query = rest.partition("?")
        with suppress(UnicodeError):
            path = unquote(re.sub(r"(?i)%(2f|3f|23|25)", r"%25\1", path), errors="strict")
        return path + mark + query

    def file_name(self, key: str) -> str:
        return unquote(key.partition("?")[0].removesuffix("/").rpartition("/")[2]) + "".join(
            key.partition("?")[2].partition("#")[1:]
        )

    def key_in(self, folder: str, relative: str) -> str:
        return self._key(f"{quote(folder.removesuffix('/'), '/%')}/{quote(relative)}".lstrip("/"))

    def children(self, key: str) -> list[str] | None:
        if not self._is_folder(key):
            return None
        with self._asking(key):
            links = self._files.ls(self._top + key, detail=False)
        keys = (self.key_of(link.replace("/./", "/")) for link in links if not re.search("[?#]", link))
        below = re.compile(re.escape(key) + "[^/:]+/?")
        return list({each for each in keys if each and below.fullmatch(each)})

    def lacks(self, key: str) -> bool:
        """The host knows no file by a source that has a digest in place of a parameter."""
        return not _DIGEST.search(key) and super().lacks(key)

    def _is_folder(self, key: str) -> bool:
        return "?" not in key and (not key or key.endswith("/"))

    def _open(self, key: str) -> Any:
        # One plain request. With a size, fsspec does not ask for that first.
        return self._files.open(self._top + key, "rb", block_size=0, size=1)

    def _means_gone(self, error: FileNotFoundError) -> bool:
        """fsspec raises this error for any failure, such as a lost connection."""
        cause = error.__cause__
        return (
            cause is None or isinstance(cause, FileNotFoundError) or getattr(cause, "status", 0) in (404, 410)
        )


@functools.cache  # fsspec shares a session between calls whose options are the same
def _staying_on(host: str | None) -> Callable[..., Any]:
    async def send(request: Any, handler: Any) -> Any:
        if host not in (request.url.host, request.url.raw_host):
            raise ConnectionError(f"it redirects to {request.url.host}, a host that you did not name")
        return await handler(request)

    return send
