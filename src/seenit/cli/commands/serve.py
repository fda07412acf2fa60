"""`seenit serve`."""

import contextlib
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote, urlsplit

import typer

import seenit
from seenit.cli import output
from seenit.cli.arguments import Cluster, Commands, Json, ModelPath
from seenit.errors import InputError

if TYPE_CHECKING:
    from seenit.server.keys import Keys
    from seenit.server.service import ServerSettings

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="P", help="By default the first free one from 8000; 0 takes any."),
]

commands = Commands()


@commands.add("serve", "shop", "shop --phone", "shop --host 0.0.0.0 --port 9000")
def serve(
    db: Annotated[str, typer.Argument(metavar="DB", help="The collection's folder, made if it is missing.")],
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
    as_json: Json = False,
) -> None:
    """Serve a collection: a web page, and an HTTP API.

    The folder stays open to other commands meanwhile.
    """
    from seenit.server import app, certificates, guard, running, service, workers
    from seenit.server.keys import Keys

    if "://" in db:
        raise InputError(f"`serve` takes a collection's folder, and {db} is an address.")
    if private_key and not certificate:
        raise InputError("--private-key belongs to a certificate: give --certificate too.")
    origins = tuple(map(_origin, allow_origin or ()))
    public = [] if behind_proxy is None else [_proxy_address(behind_proxy)]
    folder, host = Path(db).expanduser().resolve(), host or ("0.0.0.0" if phone else "127.0.0.1")
    hosts = running.reachable_hosts(host)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(running.listen(host, port))
        with output.progress("Opening") as advance:
            count: Any = shards or ("auto" if cluster else None)
            collection = seenit.open(
                folder, create=True, model=model, cluster=cluster, shards=count, progress=advance
            )
            stack.enter_context(collection)
        private = folder / "server"
        exposed = phone or not guard.is_loopback(host)
        required = Keys.kept_in(private) if keys or exposed or public else None
        tls = running.Tls(certificate, private_key) if certificate else None
        if tls is None and (https or (exposed and not public)):
            tls = running.Tls(*certificates.self_signed(private, [*hosts, "localhost"]))
        settings = service.ServerSettings(
            folder.name,
            required,
            origins,
            tiles,
            tiles_credit,
            jobs=jobs,
            publish_positions=publish_positions,
            publish_footage=publish_footage,
        )
        collection.warm()  # first, so that kernels are compiled once and not by every worker
        run_search = None
        if jobs != 1 and cluster is None:
            run_search = stack.enter_context(
                contextlib.closing(workers.SearchWorkers(folder, jobs))
            ).run_search
        server = running.server_for(app.create_app(collection, settings, run_search), tls)
        urls = [running.url_of(each, listener, tls is not None) for each in hosts]
        if as_json:
            output.print_json({"url": urls[0], "keys": required})
        else:
            output.say(f"Serving {db}, {output.count(len(collection), 'item')}, at ", (urls[0], "bold"))
            _explain(urls, (public or urls)[0], settings, tls is not None and not certificate and not public)
        gc.freeze()
        gc.set_threshold(700)  # Python's own, which `main` raises: garbage here may hold whole uploads
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])


def _origin(url: str) -> str:
    parts = urlsplit(url.lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or "*" in url:
        raise InputError(f"--allow-origin takes one site, such as https://shop.example, not {url!r}.")
    return f"{parts.scheme}://{parts.netloc}"


def _proxy_address(url: str) -> str:
    if not re.fullmatch(r"https://[^\s/?#]+(/[^\s?#]*)?", url):
        raise InputError(f"--behind-proxy takes an HTTPS address, such as https://shop.example, not {url!r}.")
    return url.rstrip("/")


def _explain(urls: Sequence[str], public: str, settings: "ServerSettings", self_signed: bool) -> None:
    for url in urls[1:]:
        output.say(f"  also at {url}")
    if public not in urls:
        output.say("  and through your proxy at ", (public, "bold"))
    if settings.keys is not None:
        _show_keys(public, settings.keys)
        shown = ["labels", "metadata", *["positions"] * settings.publish_positions]
        shown += ["footage"] * settings.publish_footage
        output.note(f"The key to search shows {', '.join(shown)} and thumbnails.")
    if self_signed:
        output.note("The certificate is self-signed, so each browser asks once whether to go on.")
    output.note(f"The API is described at {public}/docs. Press Ctrl+C to stop.")


def _show_keys(url: str, keys: "Keys") -> None:
    import segno

    for role in ("search", "manage"):
        variable = f"SEENIT_{role.upper()}_KEY"  # a key from the environment is not for the log
        output.say(
            f"  Key to {role}: ",
            (f"${variable}" if os.environ.get(variable) else getattr(keys, role), "bold"),
        )
    if sys.stdout.isatty() or not os.environ.get("SEENIT_SEARCH_KEY"):
        output.say("Scan this to open the page with the key to search:")
        code = io.StringIO()
        segno.make_qr(f"{url}/#key={quote(keys.search, safe='')}").terminal(code, border=2, compact=True)
        for line in code.getvalue().splitlines():  # on a light terminal it would otherwise be a negative
            typer.secho(line, fg="bright_white", bg="black")
