import os
import shutil
import signal
from pathlib import Path

import pytest

from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.settings import Settings

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure():
    # A background job starts with these ignored, and would pass that on to the commands that the tests signal.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else lambda *_: None)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared samples are not here")
    return SHARED


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    """No test may touch the user's knowledge base or inherit their settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FIXBASE_")]:
            patch.delenv(name)
        patch.setenv("FIXBASE_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def kb(tmp_path):
    """An empty knowledge base. It loads the real model only once `embed` or `follow` is called."""
    with KnowledgeBase.open(tmp_path / "kb") as opened:
        yield opened


@pytest.fixture(scope="session")
def empty_folder(tmp_path_factory):
    """Copying it is quicker than running the migrations for each test."""
    with KnowledgeBase.open(tmp_path_factory.mktemp("empty")) as opened:
        return opened.folder


@pytest.fixture
def words_kb(tmp_path, empty_folder):
    """An empty knowledge base that searches by words alone."""
    with KnowledgeBase.open(shutil.copytree(empty_folder, tmp_path / "kb"), settings=Settings.load(model="none")) as kb:
        yield kb
