"""The proxy that the environment names for a server. Requests and streams take the same one."""

import urllib.request

import httpx

from seenit.errors import InputError

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")  # which no proxy can reach
# Desktops write "socks". With "socks5h" the proxy looks the server's name up, as httpx has it do anyway.
_SCHEMES = {"http": "http", "https": "https", "socks": "socks5h", "socks5": "socks5h", "socks5h": "socks5h"}


def proxy_for(address: httpx.URL) -> str | None:
    proxies = urllib.request.getproxies()
    named = proxies.get(address.scheme) or proxies.get("all")
    if not named or address.host in _THIS_MACHINE or urllib.request.proxy_bypass(address.netloc.decode()):
        return None
    try:
        proxy = httpx.URL(named if "://" in named else f"http://{named}")
        return str(proxy.copy_with(scheme=_SCHEMES[proxy.scheme]))
    except (httpx.InvalidURL, KeyError):  # its address may hold a password, so it is not repeated
        raise InputError(
            f"The proxy in {address.scheme.upper()}_PROXY or ALL_PROXY is not an HTTP or SOCKS5 address: "
            f"correct it, or add {address.host} to NO_PROXY."
        ) from None
