import gzip
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from fixbase.api.http.limits import MAX_SEARCH_BODY_BYTES, SMALL_BYTES
from fixbase.ingest.limits import MIB
from tests.examples import QUOTA_ERROR, fill
from tests.serving import bearer, client_for


def test_what_is_too_large_gets_413(kb):
    client = client_for(kb, max_upload_mib=1)
    replies = [
        client.post("/v1/search", content=b"x" * (32 * MIB + 1)),
        client.post("/v1/search", content=b"x", headers={"Content-Length": str(MAX_SEARCH_BODY_BYTES + 1)}),
        client.post("/v1/search", content=gzip.compress(b"x" * MIB) * 200),
        client.post("/v1/uploads", files={"file": ("big.txt", b"x" * (MIB + 1))}),
        client.post("/v1/feedback", content=iter([b" " * MIB] * 9), headers={"Content-Type": "application/json"}),
    ]
    assert [reply.status_code for reply in replies] == [413] * len(replies)
    assert all("MiB" in reply.json()["detail"] for reply in replies)


def test_a_long_json_query_is_read_but_a_heap_of_values_is_not(kb):
    client = client_for(fill(kb))
    log = 'compiling "a\\b" [ok], {done}\n' * 20_000 + QUOTA_ERROR
    assert client.post("/v1/search", json={"query": log}).json()["errors"][0]["line"] == 20_001
    assert client.post("/v1/search", json={"query": "x", "padding": [[]] * 200_000}).status_code == 400


def test_each_key_has_its_own_rate(kb):
    first, second = (bearer(kb.keys.create(name, "reader")) for name in ("first", "second"))
    client = client_for(kb, rate_limit=2)
    replies = [client.get("/v1/me", headers=first) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 1 <= int(replies[-1].headers["retry-after"]) <= 30
    assert client.get("/v1/me", headers=second).status_code == client.get("/healthz").status_code == 200


def test_overload_is_shed_and_long_logs_do_not_hold_up_short_ones(kb, monkeypatch):
    search, running, release = fill(kb).search, [], threading.Event()

    def held_search(text, *arguments, **options):
        if text.startswith("hold"):
            running.append(text)
            release.wait(60)
        return search(text, *arguments, **options)

    def occupy(lane_size, text):
        wanted = len(running) + lane_size
        started = [pool.submit(client.post, "/v1/search", content=text) for _ in range(lane_size)]
        while len(running) < wanted and not any(each.done() for each in started):
            time.sleep(0.01)
        return started

    monkeypatch.setattr(kb, "search", held_search)
    cores, long_log = 2, "hold\n" + "building\n" * (SMALL_BYTES // 8)
    with client_for(kb, search_queue=0, search_processes=cores) as client, ThreadPoolExecutor(cores + 1) as pool:
        try:
            held = occupy(1, long_log)
            assert client.post("/v1/search", content=long_log).status_code == 503
            assert client.post("/v1/search", content=QUOTA_ERROR).status_code == 200
            held += occupy(cores, "hold")
            shed = client.post("/v1/search", content=QUOTA_ERROR)
            assert (shed.status_code, shed.headers["retry-after"]) == (503, "2")
            assert client.get("/healthz").status_code == 200
        finally:
            release.set()
        assert {each.result().status_code for each in held} == {200}
