"""Whose request it is, directly or through a reverse proxy."""

import functools
import ipaddress
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from starlette.requests import HTTPConnection

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_WITH_PORT = re.compile(r"\[([^\]]+)\](?::\d+)?|([\d.]+):\d+")
_LONGEST_ADDRESS = 64

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReverseProxy:
    url: str  # at which it serves us, such as https://shop.example/find
    trusted: Sequence[Network] = ()  # further proxies: those before it, or itself if its address is public


class Addresses:
    """Anyone can write `X-Forwarded-For`, so only the entries that a proxy appended are believed."""

    def __init__(self, proxy: ReverseProxy | None) -> None:
        self._proxy = proxy
        self._warned = False

    def of(self, connection: HTTPConnection) -> Address | None:
        address = _peer(connection)
        if self._proxy is None or not self._is_proxy(address):
            return address
        for hop in reversed(",".join(connection.headers.getlist("x-forwarded-for")).split(",")):
            if (forwarded := _parsed(hop.strip()[:_LONGEST_ADDRESS])) is None:
                break
            if not self._is_trusted(address := forwarded):
                break
        return address

    def warn_if_shared(self, connection: HTTPConnection) -> None:
        """Say once why all visitors seem to be one."""
        if self._warned:
            return
        forwarded = "x-forwarded-for" in connection.headers
        if self._proxy is None:
            cure = forwarded and "name it with --behind-proxy"
        elif not forwarded:
            cure = "have it set X-Forwarded-For"
        else:
            cure = not self._is_proxy(_peer(connection)) and "give its address with --trusted-proxy"
        if cure:
            self._warned = True
            _log.warning("If %s is a proxy, its visitors share one rate limit: %s.", _peer(connection), cure)

    def _is_proxy(self, peer: Address | None) -> bool:
        return peer is None or not peer.is_global or self._is_trusted(peer)

    def _is_trusted(self, address: Address) -> bool:
        return self._proxy is not None and any(address in network for network in self._proxy.trusted)


def _peer(connection: HTTPConnection) -> Address | None:
    return _parsed(connection.client.host) if connection.client else None


@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> Address | None:
    if parts := _WITH_PORT.fullmatch(text):
        text = parts[1] or parts[2]
    with suppress(ValueError):
        address = ipaddress.ip_address(text.partition("%")[0])  # a zone may be any text
        return getattr(address, "ipv4_mapped", None) or address
    return None
