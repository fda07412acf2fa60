"""`seenit serve` and `seenit keys`."""

import contextlib
import gc
import io
import ipaddress
import logging
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote

import typer

import seenit
from seenit.cli import output
from seenit.cli.arguments import Cluster, Commands, Json, ModelPath
from seenit.errors import InputError
from seenit.server.stopping import STOP_TIMEOUT_S, Shutdown

if TYPE_CHECKING:
    from seenit.server.addresses import ReverseProxy
    from seenit.server.keys import Keys
    from seenit.server.service import ServerSettings

Port = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=65535,
        metavar="P",
        help="By default the first free one from 8000, or behind a proxy 8000; 0 takes any.",
    ),
]

commands = Commands()

_log = logging.getLogger(__name__)


# Not plain SEENIT: Kubernetes sets SEENIT_PORT to a URL wherever a service is named seenit.
@commands.add("serve", "shop", "shop --phone", "shop --host 0.0.0.0 --port 9000", variables="SEENIT_SERVE")
def serve(
    db: Annotated[
        str,
        typer.Argument(
            metavar="DB", envvar="SEENIT_SERVE_DB", help="The collection's folder, made if it is missing."
        ),
    ],
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the page calls it; by default the folder's name.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="H", help="By default 127.0.0.1. Any other network gets keys and HTTPS."),
    ] = None,
    port: Port = None,
    phone: Annotated[
        bool, typer.Option("--phone", help="Serve your network over HTTPS, with keys and a QR code.")
    ] = False,
    https: Annotated[
        bool, typer.Option("--https", help="Use HTTPS on 127.0.0.1 too, with a self-signed certificate.")
    ] = False,
    certificate: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Use HTTPS with this certificate instead.")
    ] = None,
    private_key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Its key, if that has a file of its own.")
    ] = None,
    keys: Annotated[bool, typer.Option("--keys", help="Require keys on 127.0.0.1 too.")] = False,
    behind_proxy: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Your proxy serves this https:// address: require keys, and speak HTTP to it."
        ),
    ] = None,
    trusted_proxy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NETWORK", help="The addresses of proxies in front of that one, such as a CDN's."
        ),
    ] = None,
    rate_limit: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=10**9,
            metavar="N",
            help="Searches a minute for each visitor; by default 600, and 0 for any.",
        ),
    ] = None,
    publish_positions: Annotated[
        bool,
        typer.Option("--publish-positions", help="Let the key to search read positions, and use landmarks."),
    ] = False,
    publish_footage: Annotated[
        bool, typer.Option("--publish-footage", help="Let the key to search play and download the videos.")
    ] = False,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Let this site's pages call the API.")
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A background for the map, as https://HOST/{z}/{x}/{y}.png."),
    ] = None,
    tiles_credit: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The credit that those tiles' licence asks for.")
    ] = None,
    model: ModelPath = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Searches at once; by default one a core, up to 8.")
    ] = None,
    cluster: Cluster = None,
    shards: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Search this many shards on the cluster; by default one a worker."
        ),
    ] = None,
    log: Annotated[
        Literal["text", "json", "off"] | None,
        typer.Option(
            help="Log each request to standard error; by default as text, unless that is a terminal."
        ),
    ] = None,
    stop_timeout: Annotated[
        int,
        typer.Option(min=0, max=86400, metavar="S", help="Seconds that a stop waits for requests in flight."),
    ] = STOP_TIMEOUT_S,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json", envvar="SEENIT_SERVE_JSON", help="Print one JSON object, with the URL and the keys."
        ),
    ] = False,
) -> None:
    """Serve a collection: a web page, and an HTTP API.

    The folder stays open to other commands meanwhile. Each option can be set in the environment, as
    SEENIT_SERVE_PORT for --port.
    """
    with Shutdown(stop_timeout) as shutdown, contextlib.ExitStack() as stack:
        from seenit.server import app, certificates, guard, logs, rates, running, service, workers
        from seenit.server.keys import PRIVATE_FOLDER, ROLES, KeyFile

        if private_key and not certificate:
            raise InputError("--private-key belongs to a certificate: give --certificate too.")
        origins, proxy = (
            tuple(map(guard.origin_of, allow_origin or ())),
            _proxy(behind_proxy, trusted_proxy or ()),
        )
        folder, host = _folder(db), host or ("0.0.0.0" if phone else "127.0.0.1")
        hosts = running.reachable_hosts(host)
        handler = stack.enter_context(logs.logging_as(log or ("off" if sys.stderr.isatty() else "text")))
        shutdown.before_forced_exit(handler.close)
        if proxy and port is None:  # or the proxy would send visitors and their keys to whoever has that port
            port = running.DEFAULT_PORT
        listener = stack.enter_context(running.listen(host, port))
        with output.progress("Opening") as advance:
            count: Any = shards or ("auto" if cluster else None)
            collection = seenit.open(
                folder, create=True, model=model, cluster=cluster, shards=count, progress=advance
            )
            stack.enter_context(collection)
        exposed = phone or not guard.is_loopback(host)
        key_file = KeyFile.for_server(folder) if keys or exposed or proxy else None
        tls = running.Tls(certificate, private_key) if certificate else None
        if tls is None and (https or (exposed and not proxy)):
            tls = running.Tls(*certificates.self_signed(folder / PRIVATE_FOLDER, [*hosts, "localhost"]))
        settings = service.ServerSettings(
            name or folder.name,
            key_file,
            origins,
            tiles,
            tiles_credit,
            jobs=jobs,
            publish_positions=publish_positions,
            publish_footage=publish_footage,
            rate_limit=rates.SEARCHES_A_MINUTE if rate_limit is None else rate_limit,
            proxy=proxy,
        )
        collection.warm()  # first, so that kernels are compiled once and not by every worker
        run_search = None
        if jobs != 1 and cluster is None:
            searchers = stack.enter_context(contextlib.closing(workers.SearchWorkers(folder, jobs)))
            shutdown.before_forced_exit(searchers.kill)
            run_search = searchers.run_search
        application = app.create_app(collection, settings, run_search)
        server = running.server_for(application, tls, stop_timeout, shutdown.begin)
        urls = [running.url_of(each, listener, tls is not None) for each in hosts]
        serving = f"Serving {db}, {output.count(len(collection), 'item')}, at "
        if as_json:
            pair = key_file and {role: getattr(key_file.current(), role) for role in ROLES}
            output.print_json({"url": urls[0], "keys": pair})
        elif log == "json":
            _log.info("%s%s", serving, urls[0])
        else:
            output.say(serving, (urls[0], "bold"))
            _explain(db, urls, settings, phone, tls is not None and not certificate and not proxy)
        gc.freeze()
        gc.set_threshold(700)  # Python's own, which `main` raises: garbage here may hold whole uploads
        server.run([listener])


@commands.add("keys", "shop", "shop --replace manage", "shop --replace search --grace 86400")
def show_or_replace_keys(
    db: Annotated[
        str, typer.Argument(metavar="DB", envvar="SEENIT_SERVE_DB", help="The collection's folder.")
    ],
    replace: Annotated[
        Literal["search", "manage", "both"] | None,
        typer.Option(help="Make a new key. The old one ends, with its sessions and streams."),
    ] = None,
    grace: Annotated[
        int,
        typer.Option(min=0, max=10**9, metavar="S", help="Seconds for which the old key goes on working."),
    ] = 0,
    as_json: Json = False,
) -> None:
    """Show or replace the keys of a collection's server.

    A running server follows at once.
    """
    from seenit.server.keys import ROLES, KeyFile, variable_of

    if grace and not replace:
        raise InputError("--grace belongs to a new key: give --replace too.")
    file = KeyFile(_folder(db))
    if replace:
        file.replace(ROLES if replace == "both" else [replace], grace)
    stored = file.stored()
    if as_json:
        return output.print_json(stored)
    for role, key in stored.items():
        output.say(f"Key to {role}: ", (key or f"the server's ${variable_of(role)}", "bold"))
    if replace:
        output.note(
            f"What was replaced works for {grace:,} s more."
            if grace
            else "What was replaced no longer works."
        )
    return None


def _folder(db: str) -> Path:
    if "://" in db:
        raise InputError(f"This command takes a collection's folder, and {db} is an address.")
    return Path(db).expanduser().resolve()


def _proxy(url: str | None, trusted: Sequence[str]) -> "ReverseProxy | None":
    from seenit.server.addresses import ReverseProxy

    if url is None:
        if trusted:
            raise InputError("--trusted-proxy belongs to a proxy: give --behind-proxy too.")
        return None
    if not re.fullmatch(r"https://(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d+)?(/[^\s?#*]*)?", url):
        raise InputError(f"--behind-proxy takes an HTTPS address, such as https://shop.example, not {url!r}.")
    try:
        networks = [ipaddress.ip_network(each, strict=False) for each in trusted]
    except ValueError as error:
        raise InputError(f"--trusted-proxy takes addresses such as 192.0.2.0/24, and {error}.") from None
    if any(each.prefixlen == 0 for each in networks):
        raise InputError("--trusted-proxy must not hold every address, or visitors could choose their own.")
    return ReverseProxy(url.rstrip("/"), networks)


def _explain(
    db: str, urls: Sequence[str], settings: "ServerSettings", phone: bool, self_signed: bool
) -> None:
    public = settings.proxy.url if settings.proxy else urls[0]
    for url in urls[1:]:
        output.say(f"  also at {url}")
    if public not in urls:
        output.say("  and through your proxy at ", (public, "bold"))
    if settings.keys is not None:
        _show_keys(db, public, settings.keys.current(), phone)
        shown = ["labels", "metadata", *["positions"] * settings.publish_positions]
        shown += ["footage"] * settings.publish_footage
        output.note(f"The key to search shows {', '.join(shown)} and thumbnails.")
    if self_signed:
        output.note("The certificate is self-signed, so each browser asks once whether to go on.")
    output.note(f"The API is described at {public}/docs. Press Ctrl+C to stop.")


def _show_keys(db: str, url: str, keys: "Keys", phone: bool) -> None:
    """What is not a terminal is likely a log, which is kept and which others read."""
    import segno

    from seenit.server.keys import ROLES, variable_of

    if not sys.stdout.isatty():
        output.say(f"  `seenit keys {shlex.quote(db)}` shows the keys.")
    for role in ROLES if sys.stdout.isatty() else ():
        variable = variable_of(role)
        output.say(
            f"  Key to {role}: ",
            (f"${variable}" if os.environ.get(variable) else getattr(keys, role), "bold"),
        )
    if sys.stdout.isatty() or (phone and not os.environ.get(variable_of("search"))):
        output.say("Scan this to open the page with the key to search:")
        code = io.StringIO()
        segno.make_qr(f"{url}/#key={quote(keys.search, safe='')}").terminal(code, border=2, compact=True)
        for line in code.getvalue().splitlines():  # on a light terminal it would otherwise be a negative
            typer.secho(line, fg="bright_white", bg="black")
