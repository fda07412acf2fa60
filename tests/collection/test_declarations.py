"""Search options and capabilities are declared once, and each way in follows."""

import json
from typing import get_type_hints

import pytest
import typer

from seenit.cli.app import build_app
from seenit.client.remote import search_parameters
from seenit.collection.base import CAPABILITIES
from seenit.errors import InputError
from seenit.records.options import SEARCH_OPTIONS, SearchKeywords, SearchRequest
from seenit.server.access import PARAMETERS
from seenit.server.app import create_app
from seenit.wire.queries import encode
from tests.pictures import jpeg, save


def test_type_checkers_see_every_option():
    assert get_type_hints(SearchKeywords) == {name: kind for name, (kind, _, _) in SEARCH_OPTIONS.items()}


def test_each_option_has_a_flag_a_parameter_and_a_right(local):
    flags = {each.name: each for each in typer.main.get_command(build_app()).commands["search"].params}
    paths = create_app(local).openapi()["paths"]
    for name, (_, default, option) in SEARCH_OPTIONS.items():
        assert (flags[name].default, flags[name].help) == (default, option.help)
        assert PARAMETERS[name] == option.needs
        for path in ("/v1/search", "/v1/packets", "/v1/items/{item_id}/search"):
            parameters = {each["name"]: each for each in paths[path]["post"]["parameters"]}
            assert parameters[name]["schema"]["default"] == default


def test_the_client_names_only_the_options_that_were_changed():
    sent = search_parameters(SearchRequest(top=3, points=True))
    assert {name: value for name, value in sent.items() if value is not None} == {"top": 3, "points": True}


def test_an_option_reaches_the_engine_from_the_command_line(cli, local, location, tmp_path):
    local.add(photo := save(tmp_path / "1.jpg", 1))
    plain, asked = (cli("search", location, photo, "--json", *more) for more in ([], ["--points"]))
    assert not json.loads(plain.out)["hits"][0]["points"]
    hit = json.loads(asked.out)["hits"][0]
    assert len(hit["points"]) == hit["inliers"] > 0


def test_options_that_do_not_apply_are_refused(db):
    db.add(photo := jpeg(1))
    with pytest.raises(TypeError, match="tops"):
        db.search(photo, tops=3)
    with pytest.raises(InputError, match="needs the photo itself"):
        db.search_packet(encode(photo, 512), similar=True)


@pytest.mark.parametrize("name", CAPABILITIES)
def test_a_capability_is_opened_once_and_has_commands_and_routes(db, local, name):
    assert getattr(db, name) is getattr(db, name)
    assert f"Base{name.title()}" in [kind.__name__ for kind in type(getattr(db, name)).__mro__]
    assert list(typer.main.get_command(build_app(name)).commands) == [name]
    assert any(path.startswith(f"/v1/{name}") for path in create_app(local).openapi()["paths"])
