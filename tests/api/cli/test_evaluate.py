import gzip
import json
import subprocess
import sys

from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.threads import Thread

ERROR = "fatal: the ledger lock is held by another writer"


def evaluate(kb, path):
    command = [sys.executable, "-m", "fixbase.api.cli", "eval", path, "--json", "--kb", kb.folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_figures_misses_and_unknown_ids(kb, tmp_path):
    add_thread(kb, Thread(id="wiki:1", title="Locked", body=f"```\n{ERROR}\n```"))
    queries = [
        {"text": ERROR, "relevant": ["wiki:1"], "bucket": "locks"},
        {"id": "lost", "query": "panic: no route to the moon", "relevant": ["wiki:2"]},
        {"text": "panic: out of cheese", "relevant": []},
    ]
    (tmp_path / "q.jsonl.gz").write_bytes(gzip.compress("\r\n".join(map(json.dumps, queries)).encode("utf-8-sig")))
    result = json.loads(evaluate(kb, tmp_path / "q.jsonl.gz").stdout)
    assert result["figures"]["hit@1"] == {"value": 0.5, "n": 2}
    assert (
        result["figures"]["locks hit@1"]
        == result["figures"]["no match claimed on unanswerable"]
        == {"value": 1, "n": 1}
    )
    assert [miss.partition(":")[0] for miss in result["misses"]] == ["lost"]
    assert result["unknown_ids"] == ["wiki:2"]


def test_a_bad_line_is_named(kb, tmp_path):
    (tmp_path / "q.jsonl").write_text('{"text": "a", "relevant": []}\n{"text": "b"}\n')
    run = evaluate(kb, tmp_path / "q.jsonl")
    assert run.returncode == 2
    assert "line 2: relevant" in run.stderr
