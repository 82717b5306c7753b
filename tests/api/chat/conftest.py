import pytest

from tests.api.chat.requests import SETTINGS
from tests.serving import serving
from tests.team import LOCK, fill, standing_in


@pytest.fixture(scope="session")
def _platform():
    with standing_in() as platform:
        yield platform


@pytest.fixture
def platform(_platform):
    _platform.replies = {"/api/conversations.history": {"ok": True, "messages": []}}
    yield _platform
    assert _platform.calls.empty(), _platform.calls.get()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("chat")


@pytest.fixture(scope="session")
def server(folder, _platform):
    """It has a key, which the chat routes must not need."""
    key = fill(folder, reader=("reader", None))["reader"]
    with serving(folder, **SETTINGS, slack_api_url=f"{_platform.url}/api/") as running:
        running.client.post("/v1/search?format=text", content=LOCK, headers={"Authorization": f"Bearer {key}"})
        yield running
