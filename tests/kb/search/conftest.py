import pytest

from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.starter import load_starter
from fixbase.ingest.threads import Thread
from fixbase.kb.knowledge_base import KnowledgeBase


def thread(name, title, error, fix="Restart it with a clean configuration.", **fields):
    body = f"{fields.pop('story', 'This is what I get:')}\n\n```\n{error}\n```" if error else fields.pop("story")
    answers = [{"body": fix, "score": fields.pop("votes", None)}] if fix else []
    return Thread(id=f"t:{name}", title=title, body=body, format="markdown", kind="qa", answers=answers, **fields)


THREADS = [
    thread(
        "cv2",
        "The camera script stops at its first import",
        'Traceback (most recent call last):\n  File "/srv/cam/grab.py", line 1, in <module>\n    import cv2\n'
        "ModuleNotFoundError: No module named 'cv2'",
        "Run `pip install opencv-python`.",
        tags=["python"],
        site="wiki",
    ),
    thread(
        "port",
        "The dev server will not start twice",
        "Error: listen EADDRINUSE: address already in use 127.0.0.1:3000",
        "Stop the first server, or pick another port.",
        tags=["node"],
        site="forum",
    ),
    thread(
        "oracle",
        "The report query fails for the new account",
        "java.sql.SQLSyntaxErrorException: ORA-00942: table or view does not exist",
        "Grant SELECT on the table to the account.",
        tags=["java", "oracle"],
        site="wiki",
    ),
    thread(
        "disk",
        "Nightly archive job fails",
        "tar: backup.tar: Cannot write: No space left on device",
        "Delete old archives to free the volume.",
        story="The volume that holds our backups is full, so the archive cannot be written.",
    ),
]
MORE_THREADS = [
    thread("block", "Tags are refused", 'Error: Unsupported block type\nBlocks of type "tags" are not expected here.'),
    thread(
        "argument",
        "Ingress rule is refused",
        'Error: Unsupported argument\nAn argument named "rule" is not expected here.',
    ),
    thread("oom", "The worker is killed at night", "worker-1 exited with code 137", "Raise the memory limit."),
    thread("segv", "The worker crashes at start", "worker-1 exited with code 139", "Rebuild the native extension."),
    thread("unsolved", "Lock trouble", "fatal: the ledger lock is held by another writer", None),
    thread("solved", "Lock trouble again", "fatal: the ledger lock is held by another writer", votes=1),
    thread("voted", "Lock trouble once more", "fatal: the ledger lock is held by another writer", votes=400),
    thread(
        "zh",
        "连接池耗尽",
        None,
        "调大 max_pool_size。",
        story="高峰期运行时出现PoolTimeoutError错误，无法连接到数据库服务器。",
        lang="zh",
    ),
    thread(
        "de",
        "Skript startet nicht",
        "bash: ./start.sh: Keine Berechtigung",
        "chmod +x start.sh",
        story="Ich bekomme nur diese Meldung:",
        lang="de",
    ),
    thread(
        "quoted",
        "Uploads do nothing",
        None,
        "Look in the proxy's log for this:\n\n"
        "```\n[error] client intended to send too large body: 9000 bytes\n```\n\nThen raise the limit.",
        story="Big files never arrive.",
    ),
]


def _filled(folder, threads, *, embed=True):
    kb = KnowledgeBase.open(folder)
    ingest_threads(kb, threads)
    if embed:
        assert kb.embed() == len(threads)
    return kb


@pytest.fixture(scope="session")
def four_records(tmp_path_factory):
    with _filled(tmp_path_factory.mktemp("four"), THREADS) as kb:
        yield kb


@pytest.fixture(scope="session")
def known(tmp_path_factory):
    with _filled(tmp_path_factory.mktemp("known"), THREADS + MORE_THREADS) as kb:
        yield kb


@pytest.fixture
def words_only(tmp_path):
    with _filled(tmp_path, THREADS + MORE_THREADS, embed=False) as kb:
        yield kb


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    with KnowledgeBase.open(tmp_path_factory.mktemp("starter")) as kb:
        load_starter(kb)
        yield kb
