import gzip
import json

import pytest

from fixbase.kb.failures import fingerprint
from tests.examples import LOCK, LOCK_ERROR, QUOTA, QUOTA_ERROR, UNKNOWN_ERROR, fake_token, fill
from tests.serving import client_for

LOG = f"building\n{QUOTA_ERROR}\n"


@pytest.fixture
def client(kb):
    return client_for(fill(kb))


def ids_in(reply):
    return [result["id"] for result in reply.raise_for_status().json()["results"]]


def every_item(client, path):
    items, cursor = [], ""
    while cursor is not None:
        page = client.get(path, params={"limit": 1, "cursor": cursor}).raise_for_status().json()
        items, cursor = items + page["items"], page["next_cursor"]
    return items


def test_search_takes_a_log_however_it_is_sent(client):
    as_json = json.dumps({"query": LOG})
    for content, content_type in [
        (as_json, "application/json"),
        (as_json, "application/x-www-form-urlencoded"),
        ('{"query": "' + LOG + '"}', "application/json"),
        (LOG, "text/plain"),
        (LOG, "application/x-www-form-urlencoded"),
        (LOG.replace("\n", "\r\n").encode("utf-16"), "application/octet-stream"),
        (gzip.compress(LOG.encode()), "application/gzip"),
    ]:
        reply = client.post("/v1/search", content=content, headers={"Content-Type": content_type})
        assert ids_in(reply)[0] == QUOTA["id"], content_type
        assert (reply.json()["verdict"], reply.json()["errors"]) == (
            "match",
            [{"text": QUOTA_ERROR, "line": 2, "fingerprint": fingerprint(QUOTA_ERROR)}],
        )


def test_filters_come_as_fields_or_as_parameters(client):
    assert ids_in(client.post("/v1/search", json={"query": LOCK_ERROR, "tags": ["deploy"]})) == [LOCK["id"]]
    assert ids_in(client.post("/v1/search?source=zeppelin-notes", content=LOCK_ERROR)) == ["zeppelin:vault"]
    assert ids_in(client.post("/v1/search?tag=deploy&tag=gizmo", content=LOCK_ERROR)) == []
    assert len(ids_in(client.post("/v1/search?limit=1", content=LOCK_ERROR))) == 1


@pytest.mark.parametrize("form", ["markdown", "text", "github"])
def test_search_gives_a_ready_reply(client, form):
    reply = client.post(f"/v1/search?format={form}&max_length=900", content=LOG)
    assert reply.headers["content-type"].startswith("text/")
    assert "gizmo quota set 20" in reply.text and len(reply.text) <= 900


def test_odd_input_is_answered_or_refused_in_words(client):
    bodies = [b"", b"\0" * 99, bytes(range(256)), b"\x1f\x8bjunk", b"[" * 100_000, b"null", b'{"query": 5}']
    bodies += [rb'{"query": "a\ud800\u0000", "title": "\ud800", "tags": ["\udfff"], "source": "\ud800"}']
    bodies += [b'{"query": "x", "limit": 1' + b"0" * 5000 + b"}", b'{"query": "x", "tags": [{}]}']
    routes = [("POST", path) for path in ("/v1/search", "/v1/records", "/v1/feedback", "/v1/uploads", "/", "/widget")]
    for method, path in [*routes, ("PATCH", f"/v1/records/{LOCK['id']}"), ("POST", "/login"), ("POST", "/new")]:
        for content_type in ("application/json", "text/plain", "multipart/form-data; boundary=x"):
            for body in bodies:
                reply = client.request(method, path, content=body, headers={"Content-Type": content_type})
                assert reply.status_code < 500, (path, content_type, body[:40])
    for path in ("/v1/records/%00", "/v1/records?tag=%00&source=%ff", "/static/%00", "/browse?cursor=x", "/?q=%00"):
        assert client.get(path).status_code < 500, path


def test_a_refusal_is_a_problem_document_that_quotes_no_secret(client):
    for reply, status in [
        (client.post("/v1/search", json={"query": "x", "limit": fake_token()}), 422),
        (client.post("/v1/records", json={"tags": [fake_token()]}), 422),
        (client.get(f"/v1/records/{fake_token()}"), 404),
        (client.put("/v1/search"), 405),
    ]:
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.status_code == reply.json()["status"] == status
        assert reply.json()["request_id"] == reply.headers["x-request-id"]
        assert fake_token() not in reply.text


def test_a_wrong_method_is_told_the_right_ones(client):
    assert client.put("/v1/records/a:1").headers["allow"] == "GET, PATCH, DELETE"
    assert client.head("/healthz").status_code == 200


def test_a_record_is_added_edited_merged_deleted_and_brought_back(client):
    thread = {"title": "The flange", "errors": [UNKNOWN_ERROR], "answers": [{"body": "Oil the pinion."}], "kind": "qa"}
    record = client.post("/v1/records", json=thread).json()
    path = f"/v1/records/{record['id']}"
    assert ids_in(client.post("/v1/search", json={"query": UNKNOWN_ERROR}))[0] == record["id"]
    assert client.patch(path, json={"pinned": True}).json()["pinned"]
    vote = {"record_id": record["id"], "solution_id": record["solutions"][0]["id"], "helped": True}
    assert [client.post("/v1/feedback", json=vote).json()["solutions"][0]["helped"] for _ in range(2)] == [1, 1]
    assert client.post("/v1/merges", json={"record_id": QUOTA["id"], "into": record["id"]}).json()["aliases"]
    assert (client.delete(path).status_code, client.get(path).status_code) == (204, 404)

    changes = every_item(client, "/v1/history")
    assert [change["action"].split()[0] for change in changes] == ["deleted", "merged", "pinned", "added"]
    client.post(f"/v1/history/{changes[0]['id']}/undo").raise_for_status()
    assert client.get(f"/v1/records/{QUOTA['id']}").json()["id"] == record["id"]


def test_listings_are_paged_by_cursor(client):
    for query in (UNKNOWN_ERROR, UNKNOWN_ERROR, "OSError: cannot whittle the plank"):
        client.post("/v1/search", json={"query": query})
    assert [record["id"] for record in every_item(client, "/v1/records")] == ["zeppelin:vault", QUOTA["id"], LOCK["id"]]
    assert [tag["name"] for tag in every_item(client, "/v1/facets/tags")] == ["deploy", "gizmo", "zeppelin"]
    assert [gap["searches"] for gap in every_item(client, "/v1/gaps")] == [2, 1]
    document = every_item(client, "/v1/feeds/backstage")[-1]
    assert document["location"] == f"http://localhost/records/{LOCK['id']}"
    assert document["title"] == LOCK["title"] and "sprocket unlock" in document["text"]


def test_an_upload_is_ingested_and_its_bad_line_reported(client):
    lines = json.dumps({"id": "up:1", "title": "The flange", "body": UNKNOWN_ERROR}) + "\n{broken\n"
    report = client.post("/v1/uploads?collection=notes", files={"file": ("t.jsonl.gz", gzip.compress(lines.encode()))})
    assert (report.json()["added"], report.json()["failed"]) == (1, 1)
    assert client.get("/v1/records/up:1").json()["collection"] == "notes"


def test_an_upload_takes_a_map_and_a_log_an_encoding(client):
    table = "Ref,Headline,Steps\nup:2,Сбой,Oil the pinion.\n".encode("cp1251")
    client.post(
        "/v1/uploads?map=id=Ref&map=title=Headline&map=fix=Steps&encoding=cp1251", files={"file": ("t.csv", table)}
    )
    assert client.get("/v1/records/up:2").json()["title"] == "Сбой"
    reply = client.post("/v1/search?encoding=cp1251", content="error: Сбой".encode("cp1251"))
    assert reply.json()["errors"][0]["text"] == "error: Сбой"
    assert "no encoding named" in client.post("/v1/search?encoding=x", content=b"error: a").text


def test_the_openapi_document_is_typed(client):
    document = client.get("/openapi.json").json()
    search = document["paths"]["/v1/search"]["post"]
    assert search["requestBody"]["content"]["application/json"]["schema"]["required"] == ["query"]
    assert search["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].endswith("/SearchReply")
    assert "/browse" not in document["paths"]


def test_metrics_count_by_route_and_not_by_path(client):
    client.post("/v1/search", content=QUOTA_ERROR)
    client.get(f"/v1/records/{QUOTA['id']}")
    lines = client.get("/metrics").text.splitlines()
    assert 'fixbase_requests_total{method="GET",route="/v1/records/{id}",status="200"} 1.0' in lines
    assert {'fixbase_searches_total{verdict="match"} 1.0', "fixbase_records 3.0"} <= set(lines)
