"""`fixbase serve` and `fixbase key` as processes."""

import json
import select
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.examples import QUOTA, QUOTA_ERROR, UNKNOWN_ERROR, fake_token, fill
from tests.serving import bearer, serving


def fixbase(kb, *arguments):
    command = [sys.executable, "-m", "fixbase.api.cli", *arguments, "--kb", kb.folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_with_the_real_model_a_new_record_is_embedded_and_found_by_meaning(kb):
    with serving(fill(kb).folder, model=True) as server:
        thread = {"title": "The disk is full and no space is left", "answers": ["Delete old images."], "kind": "qa"}
        record = server.client.post("/v1/records", json=thread).json()
        deadline = time.monotonic() + 120
        while server.client.get("/v1/stats").json()["embedded"] < 4 and time.monotonic() < deadline:
            time.sleep(0.1)
        reply = server.client.post("/v1/search", json={"query": "磁盘已满，没有剩余空间"}).json()
    assert (reply["results"][0]["id"], reply["notice"]) == (record["id"], None)


def test_keys_count_at_once_and_the_log_holds_no_paste_query_or_key(kb):
    with serving(fill(kb).folder) as server:
        key = fixbase(kb, "key", "create", "ci", "--role", "editor", "--collection", "default").stdout.removesuffix(
            "\n"
        )
        assert server.client.get("/v1/me").status_code == 401
        headers = bearer(key) | {"X-Request-Id": "trace-42"}
        assert server.client.post("/v1/search", content=QUOTA_ERROR, headers=headers).status_code == 200
        server.client.get("/", params={"q": f"gizmo {fake_token()}"}, headers=bearer(key) | {"X-Request-Id": key})
        server.client.get(f"/gizmo/{key}")
        assert fixbase(kb, "key", "list").stdout.split()[:2] == ["ci", "editor"]
        assert fixbase(kb, "key", "revoke", "ci").returncode == 0
        assert server.client.get("/v1/me", headers=bearer(key)).status_code == 401
        server.process.terminate()
        server.process.wait(60)
        log = server.log()
    assert not any(private in log for private in ("gizmo", key, fake_token()))
    [entry] = [entry for entry in map(json.loads, log.splitlines()) if entry.get("request_id") == "trace-42"]
    assert (entry["route"], entry["status"], entry["caller"]) == ("/v1/search", 200, "ci")


def test_sigterm_lets_a_request_finish_and_saves_the_gaps(kb):
    with serving(fill(kb).folder) as server:
        server.client.post("/v1/search", content=UNKNOWN_ERROR)
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
            head = f"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(QUOTA_ERROR)}\r\n"
            connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in connection.recv(100)
            server.process.terminate()
            time.sleep(0.5)
            connection.sendall(QUOTA_ERROR.encode())
            reply = connection.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 200") and QUOTA["id"].encode() in reply
        assert server.process.wait(60) == 0
    assert [gap.signature for gap in kb.gaps.open()] == [UNKNOWN_ERROR]


def test_healthz_answers_while_writes_hold_every_thread_and_uploads_are_shed(kb):
    def sent(path, body, content_type):
        connection = HTTPConnection("127.0.0.1", urlsplit(server.url).port, timeout=60)
        connection.request("POST", path, body, {"Content-Type": content_type})
        return connection

    upload = (
        '--b\r\nContent-Disposition: form-data; name="file"; filename="a.jsonl"\r\n\r\n{"title": "x%d"}\r\n--b--\r\n'
    )
    with serving(fill(kb).folder) as server:
        with kb._database.write():  # as a long restore would
            uploads = [sent("/v1/uploads", upload % number, "multipart/form-data; boundary=b") for number in range(8)]
            assert select.select([each.sock for each in uploads], [], [], 60)[0], "one is refused without waiting"
            writes = [sent("/v1/gaps/dismiss", '{"signature": "x"}', "application/json") for _ in range(60)]
            assert server.client.post("/v1/search", content=QUOTA_ERROR, timeout=30).json()["verdict"] == "match"
            assert [server.client.get(path, timeout=30).status_code for path in ("/healthz", "/readyz")] == [200, 200]
        assert {each.getresponse().status for each in uploads} == {200, 503}
        assert {each.getresponse().status for each in writes} == {204}
    for connection in uploads + writes:
        connection.close()


def test_it_says_why_it_will_not_listen(kb):
    refused = fixbase(kb, "serve", "--host", "0.0.0.0", "--port", "0")
    assert refused.returncode == 2 and "fixbase key create" in refused.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = fixbase(kb, "serve", "--port", str(taken.getsockname()[1]))
    assert refused.returncode == 2 and "is in use" in refused.stderr
