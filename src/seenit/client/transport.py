"""Requests to a server: time-outs, safe retries, and its errors raised again as ours."""

import functools
import json
import os
import random
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
import socksio
from pydantic import TypeAdapter, ValidationError

from seenit.client.proxies import proxy_for
from seenit.errors import KINDS, CollectionError, InputError, LimitError, RemoteError, SeenitError

Answer = TypeVar("Answer")

CONNECT_S = 5.0
ANSWER_S = 60.0  # read time-out
SLOW_ANSWER = httpx.Timeout(3600.0, connect=CONNECT_S)  # the `timeout` of work that grows with the collection
PAUSES_S = (0.1, 0.4, 1.5)  # before each retry
PATIENCE_S = 60.0  # the most that one request waits, in all, for a server that asks it to

_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_BROKEN_OFF = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)
_GATEWAY_FAILED = (502, 503, 504)

_adapter: Callable[[Any], TypeAdapter] = functools.cache(TypeAdapter)


@dataclass(frozen=True)
class _Session:
    machine: str


class Transport:
    """Talks to the API of one server. Threads may share it."""

    def __init__(self, url: str, key: str | None = None) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"{url} is not a valid address: {error}.") from None
        if not address.host:
            raise InputError(f"{url} is not a valid address: it names no host.")
        # The address that `seenit serve` prints for browsers works here too.
        key = key or httpx.QueryParams(address.fragment).get("key") or os.environ.get("SEENIT_KEY")
        if key and not (key.isascii() and key.isprintable()):
            raise InputError("That key holds characters that no key has.")
        self.url = str(address.copy_with(query=None, fragment=None)).rstrip("/")
        self.headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self.proxy = proxy_for(address)
        # Loading the certificates is slow, and plain HTTP needs none. An empty context trusts nobody.
        verify = address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers=self.headers,
            timeout=httpx.Timeout(ANSWER_S, connect=CONNECT_S),
            # Left to itself, httpx sets up every proxy variable, and fails on one that it would never use.
            transport=httpx.HTTPTransport(proxy=self.proxy, verify=verify),
        )

    @functools.cached_property
    def source_prefix(self) -> str:
        """This machine's name, put before its paths so that they cannot collide with the server's own."""
        from seenit.ingest.disks import machine_name

        own, session = machine_name(), self.call(_Session, "GET", "session")
        return "" if session.machine == own else f"{own}:"

    def call(self, answer: type[Answer], method: str, path: str, **options: Any) -> Answer:
        """Like `send`, but read the reply as an `answer`: any dataclass, or a list of them."""
        try:
            return _adapter(answer).validate_json(self.send(method, path, **options))
        except ValidationError:
            raise RemoteError(f"{self.url} does not answer as this version of seenit expects.") from None

    def ask(self, answer: type[Answer], path: str, **options: Any) -> Answer:
        """POST a request that does no harm if it arrives twice."""
        return self.call(answer, "POST", path, repeatable=True, **options)

    def order(self, answer: type[Answer], path: str, **options: Any) -> Answer:
        """POST work that grows with the collection, and wait long for it."""
        return self.call(answer, "POST", path, timeout=SLOW_ANSWER, **options)

    def send(self, method: str, path: str, **options: Any) -> bytes:
        """Like `stream`, but return the whole reply."""
        with self.stream(method, path, **options) as response:
            return response.read()

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        repeatable: bool = False,
        **content: Any,
    ) -> Iterator[httpx.Response]:
        """Yield the unread, successful reply to a request for a path below /v1.

        `params` that are None are left out, and `content` goes to httpx: content, json, data, files or
        timeout. A request that the server never started is retried. One that may have been carried out is
        retried only if it is a GET or `repeatable`.
        """
        repeatable = repeatable or method == "GET"
        given = {name: value for name, value in (params or {}).items() if value is not None}
        if self._http.is_closed:
            raise CollectionError(f"The collection {self.url} has been closed.")
        try:
            request = self._http.build_request(method, path, params=given, **content)
            with closing(self._persist(request, repeatable)) as response:
                if not response.is_success:
                    raise error_in(response.read()) or self._foreign(response)
                yield response
        except httpx.InvalidURL:
            raise LimitError("The filter is too long to send to a server: split it.") from None
        except socksio.SOCKSError:  # httpx lets these through
            raise RemoteError(f"The proxy for {self.url} does not answer as a SOCKS5 proxy.") from None
        except httpx.HTTPError as error:
            raise self._lost(error, repeatable) from error

    def close(self) -> None:
        self._http.close()

    def _persist(self, request: httpx.Request, repeatable: bool) -> httpx.Response:
        harmless = _NOT_SENT + _BROKEN_OFF if repeatable else _NOT_SENT
        for pause_s in PAUSES_S:
            try:
                response = self._send_patiently(request)
            except harmless:
                pass
            else:
                passing = (
                    repeatable and response.status_code in _GATEWAY_FAILED and not error_in(response.read())
                )
                if not passing and (response.status_code != 429 or _asked_wait_s(response)):
                    return response
                response.close()
            time.sleep(pause_s * random.uniform(0.7, 1.3))  # jitter, so that clients do not retry together
        return self._send_patiently(request)

    def _send_patiently(self, request: httpx.Request) -> httpx.Response:
        left_s = PATIENCE_S
        while 0 < (wait_s := _asked_wait_s(response := self._http.send(request, stream=True))) <= left_s:
            response.close()
            left_s -= wait_s
            time.sleep(wait_s + random.uniform(0, 0.3))
        return response

    def _foreign(self, response: httpx.Response) -> RemoteError:
        said = f"{response.status_code} {response.reason_phrase}"
        return RemoteError(f"{self.url} answered {said}: check that it is the address of a seenit server.")

    def _lost(self, error: httpx.HTTPError, repeatable: bool) -> RemoteError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return RemoteError(f"{self.url} has an untrusted certificate: name its file in SSL_CERT_FILE.")
        cause = str(error).rstrip(".") or "timed out"
        if isinstance(error, _NOT_SENT):
            way = " through the proxy" if self.proxy else ""
            return RemoteError(
                f"{self.url} cannot be reached{way} ({cause}): is `seenit serve` running there?"
            )
        doubt = "" if repeatable else ", so the change may or may not have been made"
        hung_up = isinstance(error, _BROKEN_OFF) and self.url.startswith("http:")
        advice = ": if it serves HTTPS, write https://" if hung_up and repeatable else ""
        return RemoteError(f"{self.url} did not answer ({cause}){doubt}{advice}.")


class RemoteCapability:
    """What the clients of capabilities, such as `RemoteTracks`, have in common."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    @property
    def source_prefix(self) -> str:
        return self._transport.source_prefix


def _asked_wait_s(response: httpx.Response) -> int:
    """Return the seconds of a 429's `Retry-After`, or else 0."""
    seconds = response.headers.get("retry-after", "")
    return int(seconds[:9]) if response.status_code == 429 and seconds.isdecimal() else 0


def error_in(reply: bytes | str) -> SeenitError | None:
    """Return the error that a seenit server reported, or None if something else answered."""
    try:
        problem = json.loads(reply)
        return KINDS[problem["kind"]](problem["error"])
    except (ValueError, LookupError, TypeError):
        return None
