import json
import re

import pytest

from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError
from tests.examples import LOCK, LOCK_ERROR, PRIVATE, PRIVATE_ERROR, QUOTA, UNKNOWN_ERROR, fill
from tests.serving import bearer, client_for

SEARCH = {"query": LOCK_ERROR}
PAGES = [
    "/",
    "/browse",
    f"/records/{LOCK['id']}",
    f"/edit/{LOCK['id']}",
    "/new",
    "/upload",
    "/history",
    "/gaps",
    "/failures",
]
FORMS = [
    "/feedback",
    "/new",
    f"/edit/{LOCK['id']}",
    "/upload",
    "/history/1/undo",
    "/gaps/dismiss",
    "/failures/1",
    "/logout",
]


def operations(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method.upper(), re.sub(r"{\w+}", "1", path)


def signed_in(kb, role="editor", **settings):
    client = client_for(kb, **settings)
    assert client.post("/login", data={"key": kb.keys.create("ada", role)}).status_code == 303
    return client


def test_with_no_key_only_this_machine_and_its_own_pages_are_served(kb):
    client = client_for(kb)
    for headers, status in [
        ({}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"X-Forwarded-For": "203.0.113.9"}, 403),
    ]:
        assert client.post("/v1/search", json=SEARCH, headers=headers).status_code == status, headers
    assert "fixbase key create" in client_for(kb, peer="203.0.113.9").get("/v1/stats").json()["detail"]


def test_once_a_key_exists_every_route_needs_one(kb):
    client = client_for(fill(kb))
    assert client.get("/v1/stats").status_code == 200
    key = kb.keys.create("ada", "admin")
    routes = [*operations(client), *(("GET", page) for page in PAGES), *(("POST", form) for form in FORMS)]
    for method, path in [*routes, ("POST", "/"), ("POST", "/widget"), ("POST", "/mcp"), ("GET", "/static")]:
        if path not in ("/healthz", "/readyz"):
            assert client.request(method, path).status_code == 401, path
    assert [client.get(page, headers=bearer(key)).status_code for page in PAGES] == [200] * len(PAGES)
    kb.keys.revoke("ada")
    assert client.get("/v1/stats", headers=bearer(key)).status_code == client.get("/v1/stats").status_code == 401


def test_each_role_may_do_only_its_part(kb):
    reader, editor, admin = (bearer(kb.keys.create(role, role)) for role in ("reader", "editor", "admin"))
    client = client_for(fill(kb))
    for method, path in [*operations(client), *(("POST", form) for form in FORMS)]:
        if method != "GET" and not path.endswith(("/search", "/feedback", "/logout", "/runs", "/alerts")):
            assert client.request(method, path, headers=reader).status_code == 403, path
    assert client.get("/v1/gaps", headers=reader).status_code == 403
    assert client.post("/v1/keys", json={"name": "more"}, headers=editor).status_code == 403
    assert client.delete(f"/v1/records/{QUOTA['id']}?permanent=true", headers=editor).status_code == 403
    assert client.delete(f"/v1/records/{QUOTA['id']}?permanent=true", headers=admin).status_code == 204

    made = bearer(client.post("/v1/keys", json={"name": "bot", "collections": ["a"]}, headers=admin).json()["key"])
    assert client.get("/v1/me", headers=made).json() == {"name": "bot", "role": "reader", "collections": ["a"]}
    assert "digest" not in client.get("/v1/keys", headers=admin).text
    client.delete("/v1/keys/bot", headers=admin)
    assert client.get("/v1/me", headers=made).status_code == 401


def test_a_limited_key_sees_nothing_of_other_collections(kb):
    client, everything = client_for(fill(kb)), bearer(kb.keys.create("all", "admin"))
    limited = bearer(kb.keys.create("some", "admin", ["default"]))
    kb.curation.edit(PRIVATE["id"], RecordEdit(pinned=True), actor="ada")
    client.post("/v1/search", json={"query": f"{UNKNOWN_ERROR} zeppelin"}, headers=everything)
    paths = ["/v1/records", "/v1/records?collection=internal", "/v1/stats", "/v1/facets/tags", "/v1/facets/sources"]
    paths += ["/v1/gaps", "/v1/history", "/v1/feeds/backstage", f"/v1/related/{LOCK['id']}", f"/records/{LOCK['id']}"]
    for path in [*paths, "/browse", "/browse?collection=internal", "/gaps", "/history", f"/?q={LOCK_ERROR}"]:
        assert "zeppelin" in client.get(path, headers=everything).text, path
        assert "zeppelin" not in client.get(path, headers=limited).raise_for_status().text, path
    for path in ("/new", "/upload", "/v1/facets/collections", "/v1/stats"):
        assert "internal" not in client.get(path, headers=limited).text, path
    assert "2 known problems" in client.get("/", headers=limited).text
    search = {"query": PRIVATE_ERROR, "collections": ["internal"]}
    assert client.post("/v1/search", json=search, headers=limited).json()["results"] == []
    for method, path, status in [
        ("GET", f"/v1/records/{PRIVATE['id']}?collection=internal", 404),
        ("DELETE", f"/v1/records/{PRIVATE['id']}", 404),
        ("GET", f"/v1/history?record_id={PRIVATE['id']}", 404),
        ("POST", f"/v1/history/{kb.curation.history()[0].id}/undo", 404),
        ("GET", "/metrics", 403),
        ("GET", "/v1/keys", 403),
    ]:
        assert client.request(method, path, headers=limited).status_code == status, path


def test_a_limited_key_writes_only_to_its_collections(kb):
    client, limited = client_for(fill(kb)), bearer(kb.keys.create("some", "editor", ["team"]))
    assert client.post("/v1/records?collection=internal", json=QUOTA, headers=limited).status_code == 403
    assert client.post("/v1/records", json=QUOTA, headers=limited).json()["collection"] == "team"
    [exported] = kb.records.export(["internal"])
    upload = json.dumps(exported | {"edits": {"title": "Overwritten"}}) + "\n" + json.dumps(LOCK)
    report = client.post("/v1/uploads", files={"file": ("export.jsonl", upload)}, headers=limited).json()
    assert (report["added"], report["failed"]) == (1, 1)
    assert kb.get(PRIVATE["id"]).title == PRIVATE["title"]
    assert kb.stats().collections == {"default": 2, "team": 2, "internal": 1}


def test_anonymous_callers_read_the_default_collection_and_change_nothing(kb):
    kb.keys.create("ada", "admin")
    client = client_for(fill(kb), anonymous_read=True)
    assert client.post("/v1/search", json=SEARCH).json()["results"][0]["id"] == LOCK["id"]
    assert client.get(f"/records/{PRIVATE['id']}").status_code == 404
    for method, path in [("POST", "/v1/feedback"), ("POST", "/v1/records"), ("GET", "/gaps"), ("GET", "/metrics")]:
        assert client.request(method, path).status_code == 401, path
    assert client.get("/v1/stats", headers=bearer("fxb_wrong")).status_code == 401


def test_a_session_ends_with_its_key_and_cannot_be_forged(kb):
    client = signed_in(kb)
    assert client.get("/v1/me").json()["name"] == "ada"
    digest, expiry, rest = client.cookies["fixbase_session"].split(".", 2)
    forged = {"Cookie": f"fixbase_session={digest}.{int(expiry) + 1}.{rest}"}
    assert client_for(kb).get("/v1/me", headers=forged).status_code == 401
    kb.keys.revoke("ada")
    assert client.get("/v1/me").status_code == 401


@pytest.mark.parametrize("elsewhere", ["//other.example", "/\\other.example", "https://other.example", "/\t/x"])
def test_signing_in_leads_only_to_the_portal(kb, elsewhere):
    form = {"key": kb.keys.create("ada", "reader"), "next": elsewhere}
    reply = client_for(kb, public_url="https://fixes.example").post("/login", data=form)
    assert reply.headers["location"] == "/"
    assert all(flag in reply.headers["set-cookie"] for flag in ("HttpOnly", "Secure", "SameSite=lax"))


def test_another_site_cannot_use_a_session(kb):
    client = signed_in(fill(kb), cors_origins="https://wiki.example")
    for form in FORMS:
        assert client.post(form, data={"token": "wrong"}).status_code == 403, form
    deletion = {"action": "delete", "token": re.search(r'name="token" value="(\w+)"', client.get("/new").text)[1]}
    path = f"/edit/{LOCK['id']}"
    assert client.post(path, data=deletion, headers={"Origin": "https://other.example"}).status_code == 403
    assert client.post(path, data=deletion, headers={"Origin": "https://wiki.example"}).status_code == 401
    assert client.delete(f"/v1/records/{LOCK['id']}").status_code == 401
    assert client.post(path, data=deletion, headers={"Origin": "http://localhost"}).status_code == 303


def test_listed_origins_get_cors_headers_and_without_a_key_only_read(kb):
    client, wiki = client_for(kb, cors_origins="https://Wiki.example:443/"), {"Origin": "https://wiki.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert client.options("/v1/search", headers=wiki | asking).status_code == 200
    reply = client.post("/v1/search", json=SEARCH, headers=wiki).raise_for_status()
    assert reply.headers["access-control-allow-origin"] == wiki["Origin"]
    assert "access-control-allow-credentials" not in reply.headers
    assert client.post("/v1/records", json=QUOTA, headers=wiki).status_code == 403


def test_the_sign_on_header_counts_only_from_the_proxy(kb):
    sso = {"sso_header": "X-Email", "trusted_proxies": "10.0.0.0/24", "sso_editors": "Ada@example.com"}
    proxy = client_for(kb, peer="10.0.0.7", **sso)
    assert proxy.get("/v1/me", headers={"X-Email": "ada@example.com"}).json()["role"] == "editor"
    assert proxy.get("/v1/me", headers={"X-Email": "bob@example.com"}).json()["role"] == "reader"
    assert proxy.get("/v1/me", headers=[("X-Email", "ada@example.com"), ("X-Email", "bob")]).status_code == 401
    spoofed = {"X-Email": "ada@example.com", "X-Forwarded-For": "10.0.0.7"}
    assert client_for(kb, **sso).get("/v1/me", headers=spoofed).status_code == 401
    with pytest.raises(InputError, match="FIXBASE_TRUSTED_PROXIES"):
        client_for(kb, sso_header="X-Email")


def test_signing_out_ends_that_session_on_every_replica(kb):
    key = kb.keys.create("ada", "editor")
    laptop, phone, replica = client_for(kb), client_for(kb), client_for(kb)
    for client in (laptop, phone):
        client.post("/login", data={"key": key})
    copied = {"Cookie": "; ".join(f"{name}={value}" for name, value in laptop.cookies.items())}
    assert replica.get("/v1/me", headers=copied).status_code == 200
    page = laptop.get("/browse")
    assert "no-store" in page.headers["cache-control"]
    assert laptop.post("/logout", data={"token": re.search(r'name="token" value="(\w+)"', page.text)[1]}).is_redirect
    kb.leases.first_time("something that tidies the table")
    assert replica.get("/v1/me", headers=copied).status_code == 401
    assert phone.get("/v1/me").status_code == 200


def test_backstages_proxy_needs_no_listed_origin(kb):
    passed_on = {"Host": "fixes.example.com", "Accept": "*/*", "User-Agent": "Mozilla/5.0"}
    key = bearer(kb.keys.create("backstage", "reader"))
    assert client_for(kb, peer="10.0.0.7").post("/v1/search", json=SEARCH, headers=passed_on | key).status_code == 200
