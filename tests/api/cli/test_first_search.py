"""The first search answers by words, and leaves the model to a process of its own."""

import subprocess
import sys
import time

from filelock import FileLock

from fixbase.api.embedding_later import embed_later
from tests.durability.material import put


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_missing_vectors_are_made_in_the_background(kb):
    put(kb, 1)
    assert "in the background" in embed_later(kb)
    wait_for(lambda: kb.stats().embedded == 1)
    with FileLock(kb.folder / "embedding.lock"):
        assert embed_later(kb) is None


def test_a_later_search_says_why_the_model_could_not_be_prepared(kb, monkeypatch, tmp_path):
    monkeypatch.setenv("FIXBASE_MODEL", str(tmp_path / "absent"))
    put(kb, 1)
    embed_later(kb)
    wait_for((kb.folder / "embedding.problem").exists)
    wait_for(lambda: "There is no model folder" in embed_later(kb))


def test_nothing_is_started_without_a_model(words_kb):
    put(words_kb, 1)
    assert embed_later(words_kb) is None


def test_a_plain_paste_and_a_look_at_the_pack_import_nothing_heavy():
    script = (
        "import sys, fixbase.api.opening; from fixbase.api.common.pastes import log_text;"
        "from fixbase.ingest.packs.bundled import stamp; stamp(); log_text(b'\\x1b[31mfatal\\x1b[0m: no remote\\n');"
        "print(*{'faiss', 'fixbase.ingest.normalise', 'httpx'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split() == []
