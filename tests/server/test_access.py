"""What each key may read. One collection holds every kind of secret, and every route is asked for them."""

import dataclasses
import re
from pathlib import Path

import av
import httpx
import numpy as np
import pytest
from fastapi import WebSocket
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import seenit
from benchmarks import made_up_footage
from seenit.cli.app import run
from seenit.errors import CollectionError, InputError, NotFoundError, RemoteError
from seenit.packing.site import engine_files
from seenit.records.results import Hit, Result
from seenit.server import access
from seenit.server.app import _api, create_app
from seenit.server.keys import Keys
from seenit.server.routes import search as search_routes
from seenit.server.routing import Routes, Served
from seenit.server.service import ServerSettings
from seenit.tracks.records import Selection, TrackQuery
from seenit.wire.landmarks import encode_position
from seenit.wire.queries import encode
from tests.landmarks.town import at, put_up, street
from tests.pictures import jpeg, picture, save
from tests.served import running_app
from tests.video import clips

KEYS = Keys("s" * 16, "m" * 16)
HOME = (47.123456, 8.654321)
NEAR = "47.123,8.654"
POSITION = re.compile(r"(?<!\d)(47\.1234[56]|8\.6543[12])")
PHOTO, UNLABELLED, VIDEO, TAGGED_VIDEO = 1, 2, 3, 4
PLANAR, ON_THE_GLOBE, FILMED = 1, 2, 3
CALLERS = {  # the columns of the table in the docs: a key, and what the server publishes
    "No key": (None, {}),
    "To search": (KEYS.search, {}),
    "With `--publish-positions`": (KEYS.search, {"publish_positions": True}),
    "With `--publish-footage`": (KEYS.search, {"publish_footage": True}),
    "To manage": (KEYS.manage, {}),
}


def write_tagged_video(path):
    with av.open(str(path), "w") as container:
        container.metadata["location"] = "+47.1234+008.6543/"
        stream = container.add_stream("mpeg4", rate=10, width=320, height=240)
        for frame in clips.pan(9, 6):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def owned(tmp_path_factory):
    """All its paths hold the word "private", and the names of its items' files the word "secret"."""
    folder = tmp_path_factory.mktemp("private")
    rows = [f"7,{time},{HOME[0] + time / 1e5},{HOME[1]}" for time in range(9)]
    (folder / "run.csv").write_text("\n".join(["id,time,lat,lon", *rows]))
    (folder / "hall.csv").write_text("\n".join(["id,time,x,y", *(f"1,{n},{n},{n}" for n in range(9))]))
    with seenit.open(folder / "shop", create=True) as db:
        db.add(save(folder / "secret-a.jpg", 100), label="Dune", metadata={"shelf": "A"}, position=HOME)
        db.add(save(folder / "secret-b.jpg", 101), position=at(500, origin=HOME))
        db.add(clips.write(folder / "secret-c.mp4", clips.pan(7, 12)), label="Tour", position=HOME)
        db.add(write_tagged_video(folder / "secret-d.mp4"), label="Garden")
        put_up(db, street(range(3), origin=HOME))
        db.landmarks.build()
        for seed in range(4):
            save(folder / "rooms" / f"room {seed % 2}" / f"secret-{seed}.jpg", 110 + seed)
        db.places.learn(folder / "rooms")
        walker = made_up_footage.Figure([(0, 10, 50), (1.5, 86, 50)], (190, 30, 30), height=20)
        frames = made_up_footage.acted([walker], made_up_footage.ground((96, 64)), np.arange(15) / 10)
        db.tracks.add(
            [
                folder / "hall.csv",
                folder / "run.csv",
                made_up_footage.write_video(folder / "yard.avi", frames),
            ]
        )
        db.vectors.add(np.random.default_rng(0).normal(size=(200, 8)), bits=8)
        yield db


@pytest.fixture(scope="module")
def servers(owned):
    """The address for each of `CALLERS`."""
    with (
        running_app(create_app(owned, ServerSettings(keys=KEYS))) as closed,
        running_app(create_app(owned, ServerSettings(keys=KEYS, publish_positions=True))) as positions,
        running_app(create_app(owned, ServerSettings(keys=KEYS, publish_footage=True))) as footage,
    ):
        yield dict(zip(CALLERS, [closed, closed, positions, footage, closed], strict=True))


@pytest.fixture
def visitor(servers):
    with seenit.open(servers["To search"], key=KEYS.search) as db:
        yield db


def client_of(url, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=f"{url}/v1", headers=headers, trust_env=False, timeout=120)


def documented_table():
    """Return {route: {caller: whether it is allowed}}."""
    page = (Path(__file__).parents[2] / "docs" / "server.md").read_text(encoding="utf-8")
    section = page.partition("## What each key may read")[2].partition("\n#")[0]
    head, _, *rows = [
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in section.splitlines()
        if line[:1] == "|"
    ]
    assert head[2:] == list(CALLERS)
    return {
        route: {caller: {"yes": True, "no": False}[cell] for caller, cell in zip(CALLERS, cells, strict=True)}
        for _, routes, *cells in rows
        for route in re.findall(r"`(.+?)`", routes)
    }


def routes_of(app):
    """Return {route as the docs write it: its name}."""
    return {
        f"{method} {re.sub(r'{.*?}', 'ID', route.path).removeprefix('/v1')}": route.name
        for route in iter_route_contexts(app.routes)
        if route.path.startswith("/v1")
        for method in route.methods or ["WS"]
    }


def questions(db):
    """For each route that reads, a request that the owner gets an answer to."""
    photo, sketch = {"content": jpeg(100)}, [{"object": "1", "samples": [[0, 0, 0], [8, 8, 8]]}]
    tag = db.landmarks.exchange(position := encode_position(HOME, db.model)).tags[0]
    vectors = {"data": {"vectors": str([[1] * 8])}}
    plain = """
        health session info model metrics items landmarks/regions landmarks/spots landmarks/tiles places
        places/tuning places/settings tracks vectors facets scanner
    """
    return {f"GET /{path}": {} for path in plain.split()} | {
        "POST /session": {"json": {"key": KEYS.search}},
        "GET /scanner/ID": {"id": engine_files(db.model)["model"].digest},
        "DELETE /session": {},
        "POST /search": photo | {"params": {"points": True, "unverified": True}},
        "POST /preview": photo,
        "POST /packets": {"content": encode(jpeg(100), 2000, model=db.model)},
        "POST /lookup": {"json": {"ids": [PHOTO, UNLABELLED, VIDEO]}},
        "GET /items/ID": {"id": PHOTO},
        "GET /items/ID/thumbnail": {"id": PHOTO},
        "GET /items/ID/timeline": {"id": VIDEO},
        "POST /items/ID/search": {"id": VIDEO, "params": {"time_s": 0.5}},
        "GET /items/ID/video": {"id": VIDEO},
        "GET /items/ID/frame": {"id": VIDEO, "params": {"time_s": 0.5}},
        "GET /items/ID/footage": {"id": VIDEO},
        "GET /items/ID/part": {"id": TAGGED_VIDEO, "params": {"index": 0}},
        "GET /items/ID/clip": {"id": TAGGED_VIDEO, "params": {"start_s": 0, "end_s": 0.2}},
        "POST /items/ID/outlines": {
            "id": TAGGED_VIDEO,
            "json": {
                "best_s": 0,
                "start_s": 0,
                "end_s": 0.2,
                "outline": [[0, 0], [99, 0], [99, 99], [0, 99]],
            },
        },
        "POST /footage/export/ID": {"id": "otio", "json": [{"id": VIDEO, "start_s": 0, "end_s": 0.5}]},
        "POST /landmarks/messages": {"content": position},
        "GET /landmarks/codebooks/ID": {"id": tag},
        "POST /landmarks/search": photo | {"params": {"near": NEAR}},
        "POST /places/locate": {"content": jpeg(110)},
        "POST /places/locate-group": {"files": [("photos", jpeg(110)), ("photos", jpeg(112))]},
        "GET /places/pictures/ID/thumbnail": {"id": 1},
        "GET /tracks/recording": {"params": {"id": PLANAR}},
        "GET /tracks/ID/videos/ID/video": {"id": FILMED},
        "GET /tracks/ID/videos/ID/frame": {"id": FILMED, "params": {"time_s": 0.5}},
        "GET /tracks/ID/videos/ID/footage": {"id": FILMED},
        "GET /tracks/ID/videos/ID/part": {"id": FILMED, "params": {"index": 0}},
        "GET /tracks/ID/videos/ID/clip": {"id": FILMED, "params": {"start_s": 0, "end_s": 0.2}},
        "POST /tracks/samples": {"json": {"selection": {"recording": PLANAR}}},
        "POST /tracks/search": {"json": {"tracks": sketch}},
        "POST /tracks/search/files": {"files": {"files": ("q.csv", b"id,time,x,y\n1,0,0,0\n1,8,8,8\n")}},
        "POST /vectors/search": vectors,
        "POST /vectors/codes": vectors,
    }


def stream_status(url, key, path="stream"):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        with connect(f"ws{url[4:]}/v1/{path}", additional_headers=headers, proxy=None):
            return 200
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.mark.parametrize("caller", CALLERS)
def test_every_route_answers_as_the_table_in_the_docs_says(owned, servers, caller):
    table, asked, (key, published) = documented_table(), questions(owned), CALLERS[caller]
    routes, said = routes_of(create_app(owned)), []
    assert table.keys() - {"*"} <= routes.keys()

    with client_of(servers[caller], key) as client:
        for route in routes:
            (method, path), question = route.split(), dict(asked.get(route, {}))
            allowed, refusal = table.get(route, table["*"])[caller], 403 if key else 401
            if method == "WS":
                assert stream_status(servers[caller], key, path[1:]) == (200 if allowed else refusal)
                continue
            path = path.replace("ID", str(question.pop("id", 999)), 1).replace("ID", "0")
            reply = client.request(method, path, **question)
            if not allowed:
                assert reply.status_code == refusal, route
            elif route in asked:
                assert reply.is_success, (route, reply.text)
            else:
                assert (caller, reply.status_code in (401, 403)) == ("To manage", False), route
            said.append(reply.content.decode("latin-1"))

    everything = "\n".join(said)
    secrets = ["private", "secret", owned.get(PHOTO).digest]
    assert [word in everything for word in secrets] == [key == KEYS.manage] * 3
    assert bool(POSITION.search(everything)) == (key == KEYS.manage or "publish_positions" in published)


def test_the_lists_name_only_what_exists(owned):
    assert access.OPERATIONS.keys() <= set(routes_of(create_app(owned)).values())
    for name, needs in access.FIELDS.items():
        module, _, record = name.rpartition(".")
        kind = getattr(__import__(f"seenit.{module}", fromlist=[record]), record)
        assert needs.keys() <= {field.name for field in dataclasses.fields(kind)}, name


def test_each_parameter_of_an_open_route_has_been_decided_on(owned):
    operations = [each for path in create_app(owned).openapi()["paths"].values() for each in path.values()]
    opened = [each for each in operations if each["operationId"] in access.OPERATIONS]
    parameters = [parameter for each in opened for parameter in each.get("parameters", ())]

    assert {each["name"] for each in parameters if each["in"] == "query"} <= access.PARAMETERS.keys()


def test_no_view_of_the_page_is_refused_anything_with_a_visitors_key(page, servers):
    refused = []
    page.on("response", lambda reply: reply.status >= 400 and refused.append(reply.url))
    views = {
        "Video": page.locator(".player img"),
        "Places": page.locator(".view-places").get_by_text("room 1"),
        "Motion": page.get_by_text("Sketch a path"),
        "Vectors": page.get_by_text("200 codes"),
        "Collection": page.get_by_text("Item 2"),
    }

    for caller, more in (
        ("To search", {}),
        ("With `--publish-positions`", {"Map": page.get_by_text("geotagged item")}),
    ):
        page.goto(f"{servers[caller]}/#key={KEYS.search}")
        for name, content in (views | more).items():
            page.get_by_role("link", name=name, exact=True).click()
            expect(content.first).to_be_visible()
    assert not refused


def test_a_visitor_gets_what_a_hit_needs_and_no_more(owned, visitor):
    whole, result = owned.search(jpeg(100), points=True), visitor.search(jpeg(100), points=True)

    assert whole.position is not None
    assert (result.verdict, result.position, result.position_spread_m) == ("match", None, None)
    assert result.hits == (dataclasses.replace(whole.hits[0], source=None, position=None),)
    assert visitor.thumbnail(PHOTO) == owned.thumbnail(PHOTO)
    assert visitor.search(jpeg(100), budget=2000).hits[0].metadata == {"shelf": "A"}
    assert visitor.get(UNLABELLED).name == "item 2"
    assert visitor.timeline(VIDEO) == dataclasses.replace(owned.timeline(VIDEO), playable=False)
    assert visitor.places.locate(jpeg(110)).best == "room 0"


@pytest.mark.parametrize("caller", ["To search", "With `--publish-positions`", "To manage"])
def test_a_stream_tells_no_more_than_a_search(servers, caller):
    with seenit.open(servers[caller], key=CALLERS[caller][0]) as db:
        expected = db.search(jpeg(100)).hits[0]
        hit = list(db.watch([picture(100)] * 8))[-1].hits[0]

    assert (hit.label, hit.source, hit.position) == ("Dune", expected.source, expected.position)
    assert (hit.source is None, hit.position is None) == (caller != "To manage", caller == "To search")


def test_positions_cannot_be_found_out_by_asking(servers, visitor):
    sketch = TrackQuery.sketch([HOME[::-1], (HOME[1], HOME[0] + 8e-5)], geographic=True)
    for ask in (
        lambda db: db.search(jpeg(100), near=HOME, radius=5),
        lambda db: db.search(jpeg(100), near=HOME, budget=2000),
        lambda db: db.list(near=HOME, radius=5),
        lambda db: list(db.watch([picture(100)], near=HOME)),
        lambda db: db.landmarks.search(jpeg(100), HOME).step,
        lambda db: db.tracks.search(sketch),
    ):
        with pytest.raises(RemoteError, match="--publish-positions"):
            ask(visitor)
        with seenit.open(servers["With `--publish-positions`"], key=KEYS.search) as tourist:
            assert ask(tourist)


def test_tracks_on_the_globe_are_positions(servers, visitor):
    assert [(each.name, each.sources, each.videos) for each in visitor.tracks.list()] == [
        (name, (name,), ()) for name in ("hall.csv", "yard.avi")
    ]
    assert len(visitor.tracks.read(Selection("hall.csv"))[0].samples) == 9
    for name in (ON_THE_GLOBE, "run.csv"):
        with pytest.raises(NotFoundError):
            visitor.tracks.read(Selection(name))
        with client_of(servers["To search"], KEYS.search) as client:
            assert client.post("tracks/search", json={"selection": {"recording": name}}).status_code == 404
    with seenit.open(servers["With `--publish-positions`"], key=KEYS.search) as tourist:
        assert tourist.tracks.read(Selection("run.csv"))[0].samples[0, 2] == HOME[0]


def test_paths_cannot_be_found_out_by_asking(owned, visitor):
    item = owned.get(PHOTO)

    assert [len(db.list(text="secret-a")) for db in (owned, visitor)] == [1, 0]
    assert [each.id for each in visitor.list(text="dune")] == [PHOTO]
    assert visitor.lookup(sources=[item.source], digests=[item.digest]) == []
    with pytest.raises(NotFoundError):
        visitor.tracks.find(owned.tracks.get(PLANAR).sources[0])


def test_footage_with_a_gps_tag_needs_positions_too(owned, servers):
    both = ServerSettings(keys=KEYS, publish_positions=True, publish_footage=True)
    with client_of(servers["With `--publish-footage`"], KEYS.search) as client:
        assert "--publish-positions" in client.get(f"items/{TAGGED_VIDEO}/video").json()["error"]
        assert client.get(f"items/{TAGGED_VIDEO}/frame", params={"time_s": 0}).is_success
    with running_app(create_app(owned, both)) as url, client_of(url, KEYS.search) as client:
        assert client.get(f"items/{TAGGED_VIDEO}/video").is_success


def test_errors_name_no_file_but_still_explain_bad_input(owned, servers, visitor, monkeypatch, caplog):
    def fail(*arguments):
        raise CollectionError(f"The collection {owned.database.folder} is damaged.")

    with pytest.raises(InputError, match=r"^That item is not a video"):
        visitor.timeline(UNLABELLED)
    with client_of(servers["With `--publish-footage`"], KEYS.search) as client:
        assert "X,Y,W,H" in client.post("search", params={"box": "1"}, content=jpeg(0)).json()["error"]
        late = client.get(f"items/{VIDEO}/frame", params={"time_s": 500})
        assert (late.status_code, re.search("private|secret", late.text)) == (400, None)
    monkeypatch.setattr(owned, "snapshot", fail)
    monkeypatch.setattr(owned, "timeline", fail)
    for ask in (lambda: visitor.timeline(VIDEO), lambda: list(visitor.watch([picture(100)]))):
        with pytest.raises(CollectionError, match=r"^The server could not answer that"):
            ask()
    assert f"{owned.database.folder} is damaged" in caplog.text


def test_another_site_is_a_visitor_even_without_keys(owned):
    site = "https://shop.example"
    with (
        running_app(create_app(owned, ServerSettings(origins=(site,)))) as url,
        client_of(url, None) as client,
    ):
        item = client.get(f"items/{PHOTO}", headers={"Origin": site}).json()

    assert (item["label"], item["source"], item["position"]) == ("Dune", None, None)


def test_a_new_route_or_parameter_is_closed(owned, monkeypatch):
    monkeypatch.setattr(search_routes, "routes", routes := Routes("new"))
    monkeypatch.setattr("seenit.server.app._api", _api.__wrapped__)  # or it would serve those it has built

    @routes.search.get("/new")
    def new() -> str:
        return "secret"

    @routes.search.websocket("/news")
    async def news(socket: WebSocket, service: Served) -> None:
        await socket.accept()

    with running_app(create_app(owned, ServerSettings(keys=KEYS))) as url:
        for key, status in (KEYS.search, 403), (KEYS.manage, 200):
            with client_of(url, key) as client:
                assert client.get("new").status_code == stream_status(url, key, "news") == status
                assert client.get("items", params={"folder": "secret"}).status_code == status


def test_a_new_field_is_closed_and_the_hits_in_it_are_screened_once_it_is_opened(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Richer(Result):
        cousins: tuple[Hit, ...] = ()

    name, visiting = f"{__name__}.Richer", access.Access.of("search", False, False)
    result = Richer("match", 1.0, cousins=(Hit(1, "Dune", "/private/a.jpg", position=HOME),))
    monkeypatch.setitem(access.FIELDS, name, dict(access.FIELDS["records.results.Result"]))

    assert visiting.shown(result) == Richer("match", 1.0)
    access.FIELDS[name]["cousins"] = "search"
    assert visiting.shown(result).cousins == (Hit(1, "Dune", None),)


def test_the_commands_that_read_work_with_a_visitors_key(servers, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SEENIT_KEY", KEYS.search)
    url, query = servers["To search"], str(save(tmp_path / "query.jpg", 100))

    for command, expected in [
        (["search", url, query, "--draw", str(tmp_path / "drawn.png")], "Dune"),
        (["list", url], "Tour"),
        (["info", url], "Items"),
        (["shots", url, "Tour"], "0:00"),
        (["tracks", "list", url], "hall.csv"),
    ]:
        assert run(command) == 0, capsys.readouterr().err
        printed = capsys.readouterr().out
        assert expected in printed
        assert not re.search("private|secret|None", printed)
