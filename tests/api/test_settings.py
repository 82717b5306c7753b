"""No message, and no traceback behind one, quotes a setting that may hold a secret."""

import traceback

import pytest

from fixbase.api.chat.settings import ChatSettings
from fixbase.api.client.server import Server
from fixbase.api.http.settings import ServerSettings
from fixbase.kb.exceptions import FixbaseError
from fixbase.kb.store.database import Database
from tests.durability.material import fixbase
from tests.serving import free_port

SECRET = "tr0ub4dor" + "zq9x"


def told_by(attempt):
    with pytest.raises(FixbaseError) as raised:
        attempt()
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (ServerSettings, "PUBLIC_URL"),
        (ServerSettings, "CORS_ORIGINS"),
        (ChatSettings, "SLACK_API_URL"),
        (ChatSettings, "MATTERMOST_URL"),
        (ChatSettings, "TEAMS_SECRET"),
    ],
)
def test_a_refused_setting(kind, name, monkeypatch):
    monkeypatch.setenv(f"FIXBASE_{name}", f"https://a:{SECRET}@b.example/c")
    told = told_by(kind.load)
    assert f"FIXBASE_{name}" in told and SECRET not in told


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:p@{secret}@127.0.0.1:{port}/fixes",
        "postgresql://app:{secret}/fixes",
        "postgresql://app@127.0.0.1:{port}/fixes?password={secret}",
        "mysql://app:{secret}@127.0.0.1:{port}/fixes",
        "host=127.0.0.1 password={secret}",
    ],
)
def test_the_databases_address(url):
    told = told_by(lambda: Database.at_url(url.format(secret=SECRET, port=free_port())))
    assert "FIXBASE_DATABASE_URL" in told and SECRET not in told


@pytest.mark.parametrize("key", [SECRET, f"{SECRET}\N{HORIZONTAL ELLIPSIS}"])
def test_the_servers_address_and_key(key, monkeypatch):
    monkeypatch.setenv("FIXBASE_KEY", key)
    address = f"http://app:{SECRET}@127.0.0.1:{free_port()}/?token={SECRET}"
    assert SECRET not in told_by(lambda: Server(address).show("any", [], None))


@pytest.mark.parametrize(
    ("value", "port"), [("tcp://10.96.0.12:80", 8080), ("9000", 9000), ("70000", None), ("x", None)]
)
def test_the_port_that_kubernetes_injects_is_ignored(kb, monkeypatch, value, port):
    ports = [None]
    monkeypatch.setenv("FIXBASE_PORT", value)
    monkeypatch.setattr("fixbase.api.server.run_server", lambda kb, settings, host, port: ports.append(port))
    assert (fixbase("serve", "--kb", kb.folder).status, ports[-1]) == (0 if port else 2, port)
