import json
import shutil
import threading

import pytest

from fixbase.ingest.sync import add_source, sync_source
from fixbase.kb.knowledge_base import KnowledgeBase
from tests.ingest.connectors.stand_ins import Discourse, GitHub, StackExchange


class Waits(threading.Event):
    """A stop signal that notes how long a sync would wait, and returns at once."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return self.is_set()


class Synced:
    """A knowledge base with one source, named `it`."""

    def __init__(self, kb):
        self.kb, self.waits = kb, Waits()

    def add(self, service, every_seconds=None, **options):
        target, usual = service.source()
        add_source(self.kb, service.kind, target, name="it", options=usual | options, every_seconds=every_seconds)

    def sync(self, expect="done", **how):
        result = sync_source(self.kb, "it", stop=self.waits, **how)
        assert result.outcome == expect, result.message
        return result

    def threads(self):
        """By the number in their ids."""
        stored = [json.loads(thread.json) for page in self.kb.threads.pages() for thread in page]
        return {int(thread["id"].rpartition(":")[2]): thread for thread in stored}

    def replies(self):
        return {number: len(thread.get("answers", [])) for number, thread in self.threads().items()}

    def matches(self, service):
        return self.replies() == {number: topic.replies for number, topic in service.topics.items()}


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Copying it is quicker than running the migrations for each test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIXBASE_MODEL", "none")
        with KnowledgeBase.open(tmp_path_factory.mktemp("empty")) as opened:
            return opened.folder / "fixbase.db"


@pytest.fixture
def kb(tmp_path, monkeypatch, empty_database):
    monkeypatch.setenv("FIXBASE_MODEL", "none")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # loopback needs no certificates, and they take 50 ms to load
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    (tmp_path / "kb").mkdir()
    shutil.copy(empty_database, tmp_path / "kb")
    with KnowledgeBase.open(tmp_path / "kb") as opened:
        yield opened


@pytest.fixture
def synced(kb):
    return Synced(kb)


@pytest.fixture(params=[Discourse, StackExchange, GitHub])
def service(request):
    with request.param() as running:
        yield running


@pytest.fixture
def forum():
    with Discourse() as running:
        yield running


@pytest.fixture
def site():
    with StackExchange() as running:
        yield running


@pytest.fixture
def github():
    with GitHub() as running:
        yield running


@pytest.fixture
def token(monkeypatch):
    value = "-".join(["garden", "gate", "0042"])
    monkeypatch.setenv("GARDEN_TOKEN", value)
    return value
