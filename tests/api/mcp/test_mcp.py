import asyncio
import sys

import httpx2
import pytest
from fastapi.testclient import TestClient
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from fixbase.api.http.settings import ServerSettings
from fixbase.api.server import create_app
from tests.serving import serving
from tests.team import FIXBASE, LOCK, LOCK_FIX, PASSWORD, PAYROLL, UNKNOWN, UNSOLVED, fill


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    keys = fill(folder, reader=("reader", ["default"]), clerk=("editor", ["finance"]), editor=("editor", None))
    with serving(folder) as server:
        yield server, keys


def call(team, key, tool, mode="auto", **arguments):
    server, keys = team

    async def session():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {keys[key]}"}, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
        ):
            return await client.call_tool(tool, arguments)

    result = asyncio.run(session())
    return result.content[0].text if result.is_error else result.structured_content


def test_it_needs_a_key(team):
    assert team[0].client.post("/mcp", json={}).status_code == 401


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_search_then_read(team, mode):
    found = call(team, "reader", "search", mode, query=f"$ ledgerctl sync\n{LOCK}")
    hit = found["results"][0]
    assert (found["verdict"], hit["id"], hit["page"]) == ("match", "team:lock", f"{team[0].url}/records/team:lock")
    assert LOCK_FIX in hit["fix"]["text"] and hit["fix"]["destructive_commands"] == ["rm -rf /var/ledger/locks"]
    assert LOCK in call(team, "reader", "read_record", mode, id=hit["id"])["problem"]


def test_search_takes_a_baseline(team):
    noise = "TimeoutError: the cache is cold"
    [error] = call(team, "reader", "search", query=f"{noise}\n{LOCK}", baseline=noise)["errors"]
    assert error["line"] == 2 and error["fingerprint"].startswith("v1-")


def test_its_searches_are_counted(team):
    call(team, "reader", "search", query=LOCK)
    metrics = team[0].client.get("/metrics", headers={"Authorization": f"Bearer {team[1]['editor']}"})
    assert 'fixbase_searches_total{verdict="match"}' in metrics.text


def test_a_key_keeps_its_role_and_collections(team):
    assert call(team, "clerk", "search", query=PAYROLL)["verdict"] == "match"
    assert "payctl" not in str(call(team, "reader", "search", query=PAYROLL))
    assert call(team, "reader", "search", query=PAYROLL, collection="finance")["results"] == []
    assert isinstance(call(team, "reader", "read_record", id="team:payroll"), str)
    assert "editor role" in call(team, "reader", "add_fix", error=UNKNOWN, fix="Restart it.")
    assert "only to: finance" in call(team, "clerk", "add_fix", error=UNKNOWN, fix="Restart it.", collection="default")
    assert isinstance(call(team, "clerk", "add_fix", record_id="team:lock", fix="Restart it."), str)


def test_an_added_fix_is_found_at_once(team):
    added = call(team, "editor", "add_fix", error=UNKNOWN, fix=f"Run `zoo align --password={PASSWORD}`.")
    hit = call(team, "reader", "search", query=UNKNOWN)["results"][0]
    assert (hit["id"], hit["fix"]["author"]) == (added["id"], "editor")
    assert "zoo align" in hit["fix"]["text"] and PASSWORD not in str(hit)
    call(team, "editor", "add_fix", record_id="team:table", fix="Run `recalibrate`.")
    assert call(team, "reader", "search", query=UNSOLVED)["results"][0]["fix"]["text"] == "Run `recalibrate`."
    assert "Give the error" in call(team, "editor", "add_fix", fix="Restart it.")


def test_stdio(tmp_path):
    fill(tmp_path)
    arguments = [*FIXBASE[1:], "mcp", "--kb", str(tmp_path), "--read-only", "--collection", "finance"]

    async def session():
        async with Client(
            StdioServerParameters(command=FIXBASE[0], args=arguments, env={"FIXBASE_MODEL": "none"})
        ) as c:
            assert {tool.name for tool in (await c.list_tools()).tools} == {"search", "read_record", "add_fix"}
            assert (await c.call_tool("search", {"query": PAYROLL})).structured_content["verdict"] == "match"
            assert (await c.call_tool("read_record", {"id": "team:lock"})).is_error
            assert "read-only" in (await c.call_tool("add_fix", {"error": UNKNOWN, "fix": "Retry."})).content[0].text

    asyncio.run(session())


def test_without_the_extra_the_server_says_what_to_install(kb, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    key = kb.keys.create("agent", "reader", None)
    client = TestClient(create_app(kb, ServerSettings.load()), headers={"Authorization": f"Bearer {key}"})
    assert "fixbase[mcp]" in client.post("/mcp", json={}).json()["detail"]
