"""Several processes on one PostgreSQL, each with indexes of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.kill_points import SMALL_MODEL, error_of, thread_of, write_threads
from fixbase.ingest.sync import add_source, run_due_syncs
from tests.durability.material import eventually, first_hit, opened, put
from tests.serving import serving


@pytest.fixture
def replicas(postgres, tmp_path):
    url = postgres.new_database()
    with ThreadPoolExecutor() as pool:  # both find the database empty
        opening = [pool.submit(opened, tmp_path / name, SMALL_MODEL, database_url=url) for name in "ab"]
    with opening[0].result() as one, opening[1].result() as other:
        yield one, other


def finds(server, number):
    reply = server.client.post("/v1/search", json={"query": error_of(number)})
    return reply.is_success and [hit["id"] for hit in reply.json()["results"][:1]] == [f"plant:{number}"]


def test_servers_see_each_others_writes_and_ride_out_a_restart(postgres, tmp_path):
    url = postgres.new_database()
    with serving(tmp_path / "a", database_url=url) as one, serving(tmp_path / "b", database_url=url) as other:
        assert one.client.post("/v1/records", json=thread_of(1)).is_success
        eventually(lambda: finds(other, 1))
        postgres.stop()
        try:
            assert one.client.post("/v1/records", json=thread_of(2)).status_code == 503
            assert one.client.get("/healthz").status_code == 200
        finally:
            postgres.start()
        assert other.client.post("/v1/records", json=thread_of(2)).is_success
        eventually(lambda: finds(one, 2) and finds(one, 1))


def test_no_write_is_missed_when_writers_overlap(replicas):
    def write(kb, numbers):
        for number in numbers:
            put(kb, number)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, [*replicas, *replicas], [range(start, 16, 4) for start in range(4)]))
    for kb in replicas:
        assert (kb.stats().records, kb.check(), first_hit(kb, 15)) == (16, [], "plant:15")


def test_each_record_is_embedded_once(replicas):
    put(replicas[0], *range(20))
    for kb in replicas:
        kb._indexer.embedder.model()
    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(lambda kb: kb.embed(), replicas)) == 20
    assert replicas[1]._database.position().vectors == 20
    assert all(kb.search(error_of(3)).results[0].id == "plant:3" and kb.check() == [] for kb in replicas)


def test_a_scheduled_sync_runs_once(replicas, tmp_path):
    (tmp_path / "notes").mkdir()
    write_threads(tmp_path / "notes" / "threads.jsonl", [thread_of(number) for number in range(5)])
    add_source(replicas[0], "folder", str(tmp_path / "notes"), every_seconds=3600)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda kb: run_due_syncs(kb, threading.Event()), [*replicas, *replicas]))
    assert replicas[1].sources.get("notes").counts["added"] == 5  # a second run would have recorded none


def test_a_lease_has_one_holder_and_ends_with_its_connection(replicas, postgres):
    one, other = replicas
    with one.leases.hold("work") as held, other.leases.hold("work") as also_held:
        assert (held, also_held) == (True, False)
        postgres.stop()
        postgres.start()
        with other.leases.hold("work") as taken_over:
            assert taken_over
    assert [one.leases.first_time("event"), other.leases.first_time("event")] == [True, False]
