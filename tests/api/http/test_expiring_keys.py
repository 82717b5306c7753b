import json
import time
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from fixbase.kb.admin.keys import parse_expiry
from fixbase.kb.exceptions import InputError
from tests.durability.material import fixbase
from tests.serving import bearer, client_for


def days_later(days):
    return patch("time.time", return_value=time.time() + days * 86400)


def test_a_key_and_its_sessions_end_and_say_so(words_kb):
    client, admin = client_for(words_kb), bearer(words_kb.keys.create("root", "admin"))
    made = client.post("/v1/keys", json={"name": "ci", "expires": "2d"}, headers=admin).json()
    assert [each["expires"] for each in client.get("/v1/keys", headers=admin).json()["items"]] == [
        None,
        made["expires"],
    ]
    assert client.post("/v1/keys", json={"name": "old", "expires": "2001-01-01"}, headers=admin).status_code == 422
    client.post("/login", data={"key": made["key"]})
    assert client.get("/v1/me").json()["name"] == "ci"
    with days_later(3):
        for reply in (
            client.get("/v1/me", headers=bearer(made["key"])),
            client.get("/v1/me"),
            client.get("/browse", headers={"Accept": "text/html"}),
            client.post("/login", data={"key": made["key"]}),
        ):
            assert (reply.status_code, f"key expired on {made['expires'][:10]}" in reply.text) == (401, True)
        renewed = client.post("/v1/keys", json={"name": "ci"}, headers=admin).json()["key"]
        assert [client.get("/v1/me", headers=bearer(key)).status_code for key in (renewed, made["key"])] == [200, 401]


def test_the_command_line_shows_it_and_doctor_warns(words_kb, monkeypatch):
    def run(*command):
        return fixbase(*command, "--kb", words_kb.folder)

    def warnings():
        return [each["message"] for each in json.loads(run("doctor", "--json").out) if each["topic"] == "keys"]

    monkeypatch.setenv("FIXBASE_MODEL", "none")
    assert "It expires on" in run("key", "create", "ci", "--expires", "30d").err
    assert ("  expires 2" in run("key", "list").out, warnings()) == (True, [])
    assert json.loads(run("key", "list", "--json").out)[0]["expires"]
    with days_later(20):
        assert "The key ci expires on" in warnings()[0]
    with days_later(31):
        assert "  expired 2" in run("key", "list").out and "The key ci expired on" in warnings()[0]
        assert (run("key", "revoke", "ci").status, warnings()) == (0, [])


def test_ways_to_say_when():
    assert parse_expiry("2031-01-31") == parse_expiry("2031-01-31T02:00+02:00") == datetime(2031, 1, 31, tzinfo=UTC)
    assert abs(parse_expiry(" 12H") - datetime.now(UTC) - timedelta(hours=12)) < timedelta(minutes=1)


@pytest.mark.parametrize(
    "text", ["", "90", "-1d", "0d", "01/02/2031", "999999d", "9999-12-31T23:00-09:00", "0001-01-01"]
)
def test_other_times_are_refused(words_kb, text):
    with pytest.raises(InputError, match="expire"):
        words_kb.keys.create("ci", "reader", expires=parse_expiry(text))
    assert not words_kb.keys.exist()
