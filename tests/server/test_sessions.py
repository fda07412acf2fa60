"""Signing the page in and out."""

import httpx
import pytest
from playwright.sync_api import expect

from seenit.server import sessions
from seenit.server.keys import Keys
from tests.pictures import jpeg, save
from tests.video import clips

KEYS = Keys("s" * 16, "m" * 16)


def sign_in(url, key, **headers):
    """Return the token, the cookie's value and the cookie as it was set."""
    reply = httpx.post(f"{url}/v1/session", json={"key": key}, headers=headers, trust_env=False)
    return reply.json()["token"], next(iter(reply.cookies.values())), reply.headers["set-cookie"]


def ask(url, token, cookie, method="GET", **headers):
    headers["Cookie"] = f"seenit-session-{httpx.URL(url).port}={cookie}"
    params = {"session": token}
    return httpx.request(method, f"{url}/v1/session", params=params, headers=headers, trust_env=False)


def test_neither_half_of_a_session_is_a_key_or_works_alone(serve):
    url = serve(keys=KEYS)
    token, cookie, header = sign_in(url, KEYS.manage)
    visitors_token, visitors_cookie, _ = sign_in(url, KEYS.search)

    assert ask(url, token, cookie).json()["role"] == "manage"
    assert ask(url, visitors_token, visitors_cookie).json()["role"] == "search"
    assert KEYS.manage not in token + header
    assert {"HttpOnly", "SameSite=strict", "Max-Age=43200"} == set(header.split("; ")[1:])
    promoted = visitors_token.replace("search", "manage")
    for halves in (
        (token, ""),
        ("", cookie),
        (visitors_token, cookie),
        (promoted, visitors_cookie),
        ("é", "x"),
    ):
        assert ask(url, *halves).status_code == 401
    for half in token, cookie:
        assert ask(url, "", "", Authorization=f"Bearer {half}").status_code == 401


def test_behind_a_tls_proxy_the_cookie_is_secure(serve):
    proxied = {"Host": "shop.example", "Origin": "https://shop.example"}

    assert "Secure" in sign_in(serve(keys=KEYS), KEYS.search, **proxied)[2]


def test_a_session_outlasts_a_restart_but_not_a_sign_out_a_new_key_or_its_time(serve, monkeypatch):
    url = serve(keys=KEYS)
    ended, kept = (sign_in(url, KEYS.manage)[:2] for _ in range(2))

    assert "Max-Age=0" in ask(url, *ended, "DELETE").headers["set-cookie"]
    assert [ask(url, *each).status_code for each in (ended, kept)] == [401, 200]
    for restarted in (serve(keys=KEYS), serve(keys=KEYS)):
        assert [ask(restarted, *each).status_code for each in (ended, kept)] == [401, 200]
    assert ask(serve(keys=Keys(KEYS.search, "n" * 16)), *kept).status_code == 401
    monkeypatch.setattr(sessions, "LIFE_S", 0)
    assert ask(url, *sign_in(url, KEYS.manage)[:2]).status_code == 401


def test_a_restart_ends_all_sessions_where_sign_outs_cannot_be_kept(local, serve):
    url = serve(keys=KEYS)
    ended = sign_in(url, KEYS.manage)[:2]
    (file := local.database.folder / "server/signed-out").unlink()
    assert ask(url, *ended, "DELETE").status_code == 204
    assert ask(serve(keys=KEYS), *ended).status_code == 401

    file.unlink()
    file.mkdir()  # even root cannot write that
    session = sign_in(url := serve(keys=KEYS), KEYS.manage)[:2]
    assert [ask(each, *session).status_code for each in (url, serve(keys=KEYS))] == [200, 401]


def enter(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def test_the_page_names_its_key_changes_it_and_signs_out(page, local, serve):
    local.add(jpeg(0), position=(47.5, 8.5))
    page.goto(f"{serve(keys=KEYS)}/#key={KEYS.search}")
    page.get_by_role("button", name="Signed in: Visitor").click()
    expect(page.get_by_role("link", name="Map")).to_have_count(0)
    page.get_by_role("button", name="Use another key").click()
    enter(page, KEYS.manage)

    page.get_by_role("button", name="Signed in: Owner").click()
    expect(page.get_by_role("link", name="Map")).to_have_count(1)
    assert KEYS.manage not in str(page.context.storage_state())
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("This collection needs a key")).to_be_visible()
    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)


@pytest.mark.parametrize("lost", ["cookie", "token"])
def test_a_lost_session_leads_back_to_the_same_view(page, local, serve, lost):
    local.add(jpeg(0))
    page.goto(f"{serve(keys=KEYS)}/#key={KEYS.search}")
    expect(page.get_by_role("button", name="Visitor")).to_be_visible()

    page.context.clear_cookies() if lost == "cookie" else page.evaluate("localStorage.clear()")
    page.get_by_role("link", name="Collection").click()
    expect(page.get_by_role("dialog")).to_contain_text("You have been signed out")
    enter(page, KEYS.search)

    expect(page.locator(".tile img")).to_have_js_property("naturalWidth", 256)


def test_a_visitor_searches_by_a_chooser_that_is_in_the_document(page, local, serve, tmp_path):
    local.add(save(tmp_path / "secret.jpg", 0), metadata={"shelf": "A7"}, position=(47.5, 8.5))
    page.goto(f"{serve(keys=KEYS)}/#key={KEYS.search}")

    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Choose a photo").first.click()
    assert choosing.value.element.evaluate("input => input.isConnected")
    choosing.value.set_files(save(tmp_path / "query.jpg", 0))

    expect(page.locator(".hit")).to_contain_text("Item 1")
    expect(page.locator(".hit .facts")).to_have_text("shelfA7")
    expect(page.locator(".hit img")).to_have_js_property("naturalWidth", 256)


def test_a_visitor_sees_keyframes_until_the_footage_is_published(page, local, serve, tmp_path):
    local.add(clips.write(tmp_path / "tour.mp4", clips.pan(1, 12)))

    for published in False, True:
        page.goto(f"{serve(keys=KEYS, publish_footage=published)}/#key={KEYS.search}")
        page.get_by_role("link", name="Video").click()
        shown = ("video", "videoWidth", 320) if published else ("img", "complete", True)
        expect(page.locator(f".player {shown[0]}")).to_have_js_property(*shown[1:])
        expect(page.get_by_text("has not published the footage")).to_have_count(int(not published))


def test_the_api_can_be_tried_with_the_pages_session(page, serve):
    page.goto(f"{serve(keys=KEYS)}/#key={KEYS.search}")
    expect(page.get_by_role("button", name="Visitor")).to_be_visible()
    page.get_by_role("link", name="API").click()
    page.get_by_text("/v1/info", exact=True).click()

    with page.expect_response(lambda reply: "/v1/info" in reply.url) as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200
