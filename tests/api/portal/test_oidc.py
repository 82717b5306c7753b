"""Signing in against a real provider."""

import asyncio
import json
import re
import subprocess
import sys
import time
from html import unescape
from unittest.mock import patch
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from playwright.sync_api import expect

from fixbase.api.http.oidc.provider import Provider, ProviderError
from fixbase.api.http.settings import ServerSettings
from tests.browsing import chromium, chromium_path
from tests.durability.material import fixbase
from tests.examples import LOCK, LOCK_ERROR, PRIVATE, fill
from tests.oidc.running import ACCOUNTS, SECRET, running_provider
from tests.serving import bearer, client_for, free_port, serving

HOME = "http://localhost"


@pytest.fixture(scope="module")
def provider():
    with running_provider() as running:
        yield running


def begin(client, **query):
    reply = client.get("/login/start", params=query)
    assert reply.status_code == 303, reply.text
    return reply.headers["location"]


def sign_in(client, provider, account, **query):
    client.cookies.clear()
    return client.get(provider.visit(begin(client, **query), account))


def me(client, **request):
    reply = client.get("/v1/me", **request)
    return tuple(reply.json().values()) if reply.is_success else reply.status_code


def cookies_of(client):
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in client.cookies.items())}


def token_of(client):
    return re.search(r'name="token" value="(\w+)"', client.get("/browse").text)[1]


def test_groups_give_the_role_and_the_collections(words_kb, provider):
    collections = "staff=default, Support Team=internal"
    client = client_for(fill(words_kb), **provider.configure(HOME), oidc_collections=collections)
    assert me(client) == 401, "the server is closed although it has no key"
    assert sign_in(client, provider, "bob").headers["location"] == "/"
    name, *access = me(client)
    assert re.fullmatch(r"bob #\w{6}", name) and access == ["reader", ["default"]]
    assert [client.get(path).status_code for path in (f"/records/{PRIVATE['id']}", "/new")] == [404, 403]
    sign_in(client, provider, "ada")
    assert me(client) == ("ada@example.com", "editor", ["default", "internal"])
    deletion = {"action": "delete", "token": "wrong"}
    assert client.post(f"/edit/{LOCK['id']}", data=deletion).status_code == 403
    assert client.delete(f"/v1/records/{LOCK['id']}").status_code == 401
    assert client.post(f"/edit/{LOCK['id']}", data=deletion | {"token": token_of(client)}).status_code == 303
    assert words_kb.curation.history()[0].actor == "ada@example.com"


def test_a_person_is_their_subject_whatever_their_address(words_kb, provider):
    client = client_for(fill(words_kb), **provider.configure(HOME))
    vote = {"record_id": LOCK["id"], "solution_id": words_kb.get(LOCK["id"]).solutions[0].id, "helped": True}
    counts = []
    for subject, email in [("ada", "ada@example.com"), ("ada", "lovelace@example.com"), ("heir", "ada@example.com")]:
        provider.configure(HOME, accounts={subject: ACCOUNTS["ada"] | {"email": email}})
        sign_in(client, provider, subject)
        client.post("/v1/feedback", json=vote, headers={"Origin": HOME}).raise_for_status()
        counts.append(words_kb.get(LOCK["id"]).solutions[0].helped)
    assert counts == [1, 1, 2]


def test_whoever_has_no_role_is_told_why(words_kb, provider):
    client = client_for(words_kb, **provider.configure(HOME))
    refusal = sign_in(client, provider, "eve")
    assert (refusal.status_code, me(client)) == (403, 401)
    assert "eve@other.example" in refusal.text and "Its groups are: guests, &lt;b&gt;bold" in refusal.text
    assert "prompt=login" in begin(client, again=1) and "/login/start?again=1" in refusal.text
    cancelled = sign_in(client, provider, "nobody")
    assert (cancelled.status_code, "was cancelled" in cancelled.text) == (403, True)


def test_nested_groups_that_only_userinfo_gives(words_kb, provider):
    accounts = {"kim": {"name": "Kim Lee", "realm_access": {"roles": ["staff"]}}}
    settings = provider.configure(HOME, accounts=accounts, userinfoOnly=True)
    client = client_for(words_kb, **settings, oidc_groups_claim="realm_access.roles")
    sign_in(client, provider, "kim")
    assert me(client)[0].startswith("Kim Lee #")
    provider.configure(HOME, accounts=accounts, userinfoOnly=True, failing=["/me"])
    assert "/me answered with status 503" in sign_in(client, provider, "kim").text
    provider.configure(HOME, accounts=accounts, failing=["/me"])
    assert sign_in(client, provider, "kim").status_code == 303


@pytest.mark.parametrize("method", ["client_secret_post", "none"])
def test_other_ways_for_the_client_to_prove_itself(words_kb, provider, method):
    settings = provider.configure(HOME, client={"token_endpoint_auth_method": method}, authMethods=[method])
    client = client_for(words_kb, **settings | ({"oidc_client_secret": None} if method == "none" else {}))
    assert sign_in(client, provider, "ada").status_code == 303


def test_it_returns_to_the_page_asked_for_and_to_no_other_site(words_kb, provider):
    client = client_for(words_kb, **provider.configure(HOME))
    asked = "/?q=" + quote("ошибка " * 50)
    tabs = [begin(client, next=path) for path in (asked, "/browse")]
    assert "%D0" not in tabs[0], "the provider does not see the search"
    assert [client.get(provider.visit(url, "ada")).headers["location"] for url in tabs] == [asked, "/browse"]
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example"):
        assert sign_in(client, provider, "ada", next=elsewhere).headers["location"] == "/"
    too_long = "/new?error=" + "".join(f"{number**7 % 99991:x}" for number in range(1700))
    assert sign_in(client, provider, "ada", next=too_long).headers["location"] == "/new"
    for _ in range(30):
        begin(client)
    assert len(cookies_of(client)["Cookie"]) < 4500


def test_a_sign_in_ends_only_in_the_browser_that_began_it(words_kb, provider):
    client = client_for(words_kb, **provider.configure(HOME))
    back = provider.visit(begin(client), "ada")
    began = cookies_of(client)
    client.cookies.clear()
    assert "began in another browser" in client.get(back).text
    state = parse_qs(urlsplit(back).query)["state"][0]
    assert client.get(back.replace(state, state[:-1]), headers=began).status_code == 400
    assert client.get(back, headers=began).status_code == 303
    assert client.get(back).headers["location"] == "/", "the Back button shows no error"
    assert "invalid_grant" in client.get(back, headers=began).text
    for name, cause in [("nonce", "nonce"), ("code_challenge", "invalid_grant")]:
        client.cookies.clear()
        changed = re.sub(f"&{name}=[^&]+", f"&{name}={'A' * 43}", begin(client))
        assert (cause in client.get(provider.visit(changed, "ada")).text, me(client)) == (True, 401)


def test_replicas_share_a_sign_in_and_its_end(words_kb, provider):
    settings = provider.configure(HOME)
    first, second = client_for(words_kb, **settings), client_for(words_kb, **settings)
    second.get(provider.visit(begin(first), "ada"), headers=cookies_of(first))
    session = cookies_of(second)
    assert me(first, headers=session)[1] == "editor"
    with patch("time.time", return_value=time.time() + 12 * 3600 + 1):
        assert me(first, headers=session) == 401
    assert me(client_for(words_kb, **settings | {"oidc_roles": "staff=reader"}), headers=session) == 401
    assert second.post("/logout", data={"token": token_of(second)}).headers["location"] == "/login/ended"
    assert me(first, headers=session) == 401


def test_the_providers_keys_may_change_at_any_time(words_kb, provider):
    client = client_for(words_kb, **provider.configure(HOME))
    for kid in ("one", "two", "one"):
        provider.configure(HOME, kid=kid)
        assert sign_in(client, provider, "ada").status_code == 303
    provider.configure(HOME, kid="one", publishes="two")
    assert ("bad_signature" in sign_in(client, provider, "ada").text, me(client)) == (True, 401)


def test_keys_and_the_proxys_header_work_while_the_provider_is_down(words_kb, provider):
    settings = provider.configure(HOME) | {"oidc_issuer": f"http://127.0.0.1:{free_port()}"}
    client = client_for(words_kb, **settings, sso_header="X-Email", trusted_proxies="127.0.0.1")
    down = client.get("/login/start")
    assert (down.status_code, "cannot be reached" in down.text, 'name="key"' in down.text) == (502, True, True)
    assert client.get("/login/ended").status_code == 200
    key = words_kb.keys.create("ci", "reader")
    assert [me(client, headers=each)[0] for each in (bearer(key), {"X-Email": "bob"})] == ["ci", "bob"]
    client.post("/login", data={"key": key})
    assert me(client)[0] == "ci"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("oidc_client_secret", "wrong", "Check FIXBASE_OIDC_CLIENT_ID and FIXBASE_OIDC_CLIENT_SECRET"),
        ("oidc_issuer", "http://127.0.0.1:{port}/realms/none", "answered with status 404"),
        ("oidc_issuer", "http://localhost:{port}", "The issuer 'http://127.0.0.1:{port}'"),
    ],
)
def test_the_page_and_doctor_name_a_wrong_setting(words_kb, provider, monkeypatch, name, value, cause):
    def findings(settings):
        for setting, given in settings.items():
            monkeypatch.setenv(f"FIXBASE_{setting.upper()}", given)
        found = json.loads(fixbase("doctor", "--json", "--kb", words_kb.folder).out)
        return [(each["level"], each["message"]) for each in found if each["topic"] == "sign-in"]

    port, settings = urlsplit(provider.issuer).port, provider.configure(HOME) | {"model": "none"}
    [(level, message)] = findings(settings)
    assert (level, f"{HOME}/login/callback" in message) == ("ok", True)
    [(level, message)] = findings(settings | {name: value.format(port=port)})
    assert (level, cause.format(port=port) in message) == ("problem", True)
    client = client_for(words_kb)
    reply = client.get("/login/start")
    reply = client.get(provider.visit(reply.headers["location"], "ada")) if reply.is_redirect else reply
    assert (reply.status_code, message in unescape(reply.text), SECRET in reply.text) == (502, True, False)


def test_doctor_tells_a_refused_client_from_any_word_for_its_made_up_code(provider):
    checked = Provider(ServerSettings.load(**provider.configure(HOME, tokenError="invalid_code")))
    asyncio.run(checked.check())
    provider.configure(HOME, tokenError="access_denied")
    with pytest.raises(ProviderError, match="FIXBASE_OIDC_CLIENT_SECRET"):
        asyncio.run(checked.check())


def test_a_server_without_a_provider_does_not_load_authlib(words_kb):
    program = (
        "import sys; from tests.durability.material import opened; from fixbase.api.server import *; "
        "create_app(opened(sys.argv[1]), ServerSettings()); sys.exit('authlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, words_kb.folder]).returncode == 0
    assert client_for(words_kb).get("/login/start").status_code == 404


@pytest.mark.skipif(not chromium_path(), reason="Chromium is not installed")
def test_in_a_browser_under_a_prefix(words_kb, provider):
    port = free_port()
    home = f"http://localhost:{port}/kb"  # another site than the provider's, so that SameSite counts
    settings = provider.configure(home) | {"search_processes": 0}
    with serving(fill(words_kb).folder, port=port, **settings) as server, chromium() as browser:
        page = browser.new_page()
        page.goto(f"{home}/?q={quote(LOCK_ERROR)}")
        for account in ("eve", "ada"):
            page.locator("a.provider").click()
            page.get_by_label("Account").fill(account)
            page.keyboard.press("Enter")
        expect(page.locator("#results")).to_contain_text(LOCK["title"], timeout=30_000)
        expect(page.locator(".who")).to_have_text("ada@example.com")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("link", name="sign out there too").click()
        page.get_by_role("button", name="Leave").click()
        page.get_by_role("heading", name="Left").wait_for()
        assert page.goto(f"{home}/browse").status == 401
        page.locator("a.provider").click()
        page.get_by_label("Account").wait_for()
        assert "ada@example.com signed in as editor" in server.log() and SECRET not in server.log()
