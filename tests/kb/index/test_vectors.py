import pytest

from fixbase.ingest.starter import PACK, load_starter
from fixbase.kb.index import neighbours, vectors
from fixbase.kb.knowledge_base import KnowledgeBase

QUERY = "the server won't let me in with my key"


@pytest.fixture
def large(kb, monkeypatch, tmp_path):
    """A knowledge base that has outgrown the exact index."""
    for module in (neighbours, vectors):
        monkeypatch.setattr(module, "EXACT_UP_TO", 5)
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack" / "ssh").symlink_to(PACK / "ssh")
    load_starter(kb, tmp_path / "pack")
    kb.embed()
    return kb


def found(kb):
    return [result.id for result in kb.search(QUERY).results]


def test_one_change_does_not_rewrite_the_snapshot(large):
    snapshot = large.folder / "indexes" / "vectors.faiss"
    written, best = snapshot.stat().st_mtime_ns, found(large)[0]
    large.remove(best)
    with KnowledgeBase.open(large.folder) as again:
        assert best not in found(again)
        assert again.check() == []
    assert snapshot.stat().st_mtime_ns == written


def test_a_damaged_snapshot_is_rebuilt(large):
    before = found(large)
    snapshot = large.folder / "indexes" / "vectors.faiss"
    snapshot.write_bytes(snapshot.read_bytes()[:-500] + bytes(500))
    with KnowledgeBase.open(large.folder) as again:
        assert found(again) == before
        assert again.check() == []
