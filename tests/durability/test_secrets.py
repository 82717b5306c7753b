"""Secrets go in by every door of a real server and of the command line, and are looked for in all that comes out."""

import hashlib
import json
import zlib
from contextlib import suppress

import pytest
from sqlalchemy import select

from bench.kill_points import error_of, thread_of, write_threads
from fixbase.kb.store.tables import Table
from tests.api.chat.requests import SETTINGS, slash, to_mattermost, to_teams
from tests.durability.material import fixbase, opened, put
from tests.serving import bearer, serving

FORMS = {
    "token": "the token ghp_{0}{0} was refused",
    "address": "postgres://app:{0}@db.internal/app",
    "variable": "DB_PASSWORD={0}",
    "header": "Authorization: Bearer {0}{0}",
}
IN_COLOUR = FORMS | {
    "coloured token": "the token \x1b[01;31mghp_\x1b[0m{0}{0} was refused",
    "coloured variable": "\x1b[1mDB_PASSWORD\x1b[0m={0}",
}


class Secrets:
    """Each is used once, so that a leak names the door and the form."""

    def __init__(self):
        self.places = {}

    def lines(self, door, forms=IN_COLOUR):
        for form, template in forms.items():
            value = "Zq7" + hashlib.sha256(f"{door} {form}".encode()).hexdigest()[:15]
            self.places[value.lower()] = f"{door}: {form}"
            yield template.format(value)

    def text(self, door):
        return "\n".join(self.lines(door))

    def pastes(self, door):
        """A known error, an unknown one and questions, since each is answered and counted in its own way."""
        yield "\n".join([error_of(0), *self.lines(f"{door}, known")])
        yield " ".join(["FrobnicationError: no mesh with", *self.lines(f"{door}, unknown")])
        yield " ".join(["where do I put this?", *self.lines(f"{door}, question")])
        yield from (f"how to set {line}" for line in self.lines(f"{door}, short question"))

    def thread(self, door, number):
        fields = {name: self.text(f"{door}, {name}") for name in ("title", "body", "errors", "answer")}
        fields |= {"errors": [fields["errors"]], "answers": [{"body": f"Use this:\n\n{fields.pop('answer')}"}]}
        return thread_of(number, **fields, tags=list(self.lines(f"{door}, tags")))

    def found_in(self, text):
        text = text.lower()
        return "; ".join(place for value, place in self.places.items() if value in text)


def by_api(client, secrets):
    for paste in secrets.pastes("api"):
        for form in ("json", "markdown", "text", "github"):
            yield client.post("/v1/search", json={"query": paste, "format": form})
    yield client.post("/v1/records", json=secrets.thread("added", 1))
    yield client.post("/v1/uploads", files={"file": ("in.jsonl", json.dumps(secrets.thread("uploaded", 2)))})
    edit = {name: secrets.text(f"edit, {name}") for name in ("title", "problem", "add_solution")}
    edit |= {name: list(secrets.lines(f"edit, {name}")) for name in ("errors", "tags")}
    yield client.patch("/v1/records/plant:1", json=edit)
    yield client.patch("/v1/records/plant:1", json={"title": "The first edit is now history"})
    solution = client.get("/v1/records/plant:0").json()["solutions"][0]["id"]
    vote = {"record_id": "plant:0", "solution_id": solution, "helped": True, "error": secrets.text("vote")}
    yield client.post("/v1/feedback", json=vote)


def by_portal(client, secrets):
    for paste in secrets.pastes("portal"):
        yield client.post("/", data={"q": paste}, follow_redirects=True)
        yield client.post("/", files={"file": ("build.log", "building\n" * 100 + paste)})
        yield client.post("/widget", content=paste)
        yield client.get("/", params={"q": paste})
        yield client.get("/new", params={"error": paste})
    form = {name: secrets.text(f"form, {name}") for name in ("title", "error", "problem", "fix")}
    yield client.post("/new", data=form, follow_redirects=True)


def by_chat(client, secrets):
    for paste in secrets.pastes("chat"):
        yield from (ask(client, paste) for ask in (slash, to_mattermost, to_teams))


def by_agent(client, secrets):
    def call(tool, **arguments):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return client.post("/mcp", json=request, headers={"Accept": "application/json, text/event-stream"})

    yield from (call("search", query=paste) for paste in secrets.pastes("agent"))
    yield call("add_fix", **{name: secrets.text(f"agent, {name}") for name in ("fix", "error", "problem")})
    yield call("add_fix", fix=secrets.text("agent, second fix"), record_id="plant:0")
    yield from (call("search", text=line) for line in secrets.lines("agent, wrong argument", FORMS))


def refusals(client, secrets):
    for line in secrets.lines("refused", FORMS):
        yield client.post("/v1/search", json={"query": "x", "limit": line})
        yield client.post("/v1/merges", json={"record_id": "plant:0", "into": line})
        yield client.post("/v1/records", json=thread_of(9, format=line))


def by_command(folder, secrets):
    notes = folder.with_name("notes")
    notes.mkdir()
    (notes / "login.md").write_text(
        f"# Login fails\n\n## Error\n\n```\n{secrets.text('note')}\n```\n\n## Fix\n\nRetry."
    )
    file = write_threads(folder.with_name("in.jsonl"), [secrets.thread("ingested", 3)])
    commands = [("parse", file, "--json"), ("ingest", file), ("source", "add", "folder", notes), ("sync",)]
    for paste in secrets.pastes("command"):
        commands += [("search", paste), ("search", paste, "--json"), ("extract", paste)]
    for command in [*commands, ("export",)]:
        done = fixbase(*command, "--kb", folder)
        assert done.status in (0, 1), done.err
        yield done.out + done.err


def stored_in(folder):
    """Every file as it is, and every column of every table, unpacked."""
    values = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    with opened(folder) as kb, kb._database.read() as session:
        rows = [row for table in Table.metadata.sorted_tables for row in session.connection().execute(select(table))]
    for value in (value for row in rows for value in row):
        with suppress(TypeError, zlib.error):
            value = zlib.decompress(value)
        values.append(value)
    return "\n".join(map(str, values))


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder, secrets = tmp_path_factory.mktemp("secrets") / "kb", Secrets()
    with opened(folder) as kb:
        put(kb, 0)
        key = kb.keys.create("ada", "editor")
    secrets.places[key] = "an access key"
    with serving(folder, **SETTINGS) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIXBASE_MODEL", "none")
        client = server.client
        replies = list(by_chat(client, secrets))
        client.headers.update(bearer(key))
        replies += [reply for door in (by_api, by_portal, by_agent) for reply in door(client, secrets)]
        printed = list(by_command(folder, secrets))
        replies += map(client.get, ["/v1/records", "/v1/gaps", "/v1/history", "/v1/facets/tags", "/metrics"])
        refused = list(refusals(client, secrets))
        assert ({reply.status_code for reply in replies}, {reply.status_code for reply in refused}) == (
            {200},
            {404, 422},
        )
        server.process.terminate()
        server.process.wait(60)
        log = server.log()
    answered = [f"{reply.headers} {reply.text}" for each in replies + refused for reply in (*each.history, each)]
    return secrets, {
        "replies": "\n".join(answered),
        "printed": "\n".join(printed),
        "log": log,
        "stored": stored_in(folder),
    }


@pytest.mark.parametrize("place", ["replies", "printed", "log", "stored"])
def test_no_secret_comes_out(outcome, place):
    secrets, texts = outcome
    assert secrets.found_in(texts[place]) == ""
    assert ("/chat/teams" if place == "log" else "db.internal") in texts[place], "the rest does come out"
