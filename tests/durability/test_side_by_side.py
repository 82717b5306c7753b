import subprocess

from bench.kill_points import SMALL_MODEL, error_of, thread_of, write_threads
from tests.durability.material import COMMAND, eventually, fixbase, opened
from tests.serving import serving


def test_two_ingests_at_once_into_a_new_knowledge_base(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBASE_MODEL", SMALL_MODEL)
    files = [write_threads(tmp_path / f"{n}.jsonl", list(map(thread_of, range(n, n + 40)))) for n in (0, 20)]
    running = [subprocess.Popen([*COMMAND, "ingest", file, "--kb", tmp_path / "kb"]) for file in files]
    assert [process.wait() for process in running] == [0, 0]
    with opened(tmp_path / "kb", SMALL_MODEL) as kb:
        assert (kb.stats().records, kb.stats().embedded, kb.check()) == (60, 60, [])
        assert kb._database.position().vectors == 60


def test_ingest_backup_and_restore_beside_a_server(tmp_path):
    def ingest(numbers):
        file = write_threads(tmp_path / "in.jsonl", list(map(thread_of, numbers)))
        assert fixbase("ingest", file, "--no-embed", "--kb", folder).status == 0

    def found(number):
        reply = server.client.post("/v1/search", json={"query": error_of(number)}).raise_for_status()
        return f"plant:{number}" in [result["id"] for result in reply.json()["results"]]

    folder = tmp_path / "kb"
    with serving(folder) as server:
        ingest(range(50))
        assert found(49)
        assert server.client.patch("/v1/records/plant:0", json={"title": "Edited"}).is_success
        assert fixbase("backup", tmp_path / "backup.db", "--kb", folder).status == 0
        ingest([60])
        assert server.client.delete("/v1/records/plant:0").is_success
        eventually(lambda: found(60) and not found(0))
        assert fixbase("restore", tmp_path / "backup.db", "--replace", "--kb", folder).status == 0
        assert found(0) and not found(60)
        assert server.client.get("/v1/records/plant:0").json()["title"] == "Edited"
