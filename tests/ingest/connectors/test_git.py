"""The real git, against a repository on disk and one behind `git http-backend`."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fixbase.ingest.services.git.connector import _files_url
from fixbase.ingest.sync import add_source
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError, SyncError

NOTE = "# Valve {0} jams\n\n## Error\n\n```\nValveError: E{0} jammed\n```\n\n## Fix\n\nOil valve {0} and turn it {1}.\n"


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=trunk")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *who, *arguments], cwd=self.folder, check=True, capture_output=True)

    def commit(self, files):
        """None deletes a file."""
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message=Change the notes")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    made = Repository(tmp_path / "notes.git")
    notes = {"docs/one.md": 101, "docs/odd [name]*.md": 202, "docs/three.md": 303, "other/four.md": 404}
    made.commit({name: NOTE.format(number, "left") for name, number in notes.items()} | {"docs/pump.py": "fail()"})
    return made


@pytest.fixture
def served(repository, token):
    """The repository's address on loopback, where it wants the token as a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().endswith(f":{token}"):
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path.removeprefix("/garden"), "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_HTTP_EXPORT_ALL": "1"}
            request |= {"GIT_PROTOCOL": self.headers["Git-Protocol"], "GIT_PROJECT_ROOT": repository.folder.parent}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            backend = subprocess.run(["git", "http-backend"], input=body, env=os.environ | request, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + backend.stdout)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/garden/notes.git"
        server.shutdown()


def test_changed_and_deleted_files_follow(synced, repository):
    found = []
    add_source(
        synced.kb, "git", str(repository.folder), name="it", options={"path": ["./docs/"]}, on_found=found.append
    )
    assert found[0].startswith("3 files on trunk")
    report = synced.sync().report
    assert (report.added, report.skipped) == (3, 0)
    (repository.folder / "docs" / "three.md").write_text("Not committed.")
    assert synced.sync().report.read == 0

    (repository.folder / "docs" / "link.md").symlink_to(repository.folder / "other" / "four.md")
    repository.commit({"docs/one.md": NOTE.format(101, "right"), "docs/three.md": None})
    result = synced.sync()
    assert (result.report.read, result.report.updated, result.removed, result.report.skipped) == (1, 1, 1, 0)
    assert "right" in synced.kb.get("it:docs/one").solutions[0].text


def test_a_note_that_is_moved_and_changed_keeps_its_edits_and_votes(synced, repository):
    add_source(synced.kb, "git", str(repository.folder), name="it", options={"path": ["docs"]})
    synced.sync()
    record = synced.kb.curation.edit("it:docs/one", RecordEdit(title="Our own title"), actor="maple")
    synced.kb.feedback.vote(record.id, record.solutions[0].id, helped=True, voter="maple")
    repository.commit({"docs/one.md": None, "docs/valves/first.md": NOTE.format(101, "left, slowly")})
    assert (synced.sync().removed, synced.kb.stats().records) == (0, 3)
    moved = synced.kb.get("it:docs/one")
    assert (moved.title, moved.path, moved.solutions[0].helped) == ("Our own title", "docs/valves/first.md", 1)

    repository.git("mv", "docs", "elsewhere")
    repository.commit({})
    assert "--allow-removals" in synced.sync("failed").message
    assert synced.sync(allow_removals=True).removed == 2


def test_a_branch_that_is_rewritten_and_then_deleted(synced, repository):
    repository.git("checkout", "-b", "ops/notes")
    options = {"branch": "ops/notes", "path": ["**/four.*", "docs/one.md"]}
    add_source(synced.kb, "git", str(repository.folder), name="it", options=options)
    assert synced.sync().report.added == 2
    (repository.folder / "other" / "four.md").write_text(NOTE.format(404, "right"))
    repository.git("commit", "--all", "--amend", "--no-edit")
    assert synced.sync().report.updated == 1
    repository.git("branch", "--move", "elsewhere")
    assert "has no branch ops/notes" in synced.sync("failed").message
    assert synced.kb.stats().records == 2


def test_over_http_with_a_token(synced, served, token, monkeypatch):
    add_source(synced.kb, "git", served, name="it", options={"token_env": "GARDEN_TOKEN", "forge": "gitea"})
    assert synced.sync().report.added == 4
    assert synced.kb.get("it:docs/one").url.startswith(f"{served.removesuffix('.git')}/src/branch/trunk/docs/one.md")
    assert not any(token.encode() in path.read_bytes() for path in synced.kb.folder.rglob("*") if path.is_file())
    monkeypatch.setenv("GARDEN_TOKEN", "another")
    assert "--token-env" in synced.sync("failed").message
    assert synced.kb.stats().records == 4


def test_over_http_with_the_users_own_credentials(synced, served, repository):
    with pytest.raises(SyncError, match="without a prompt"):
        add_source(synced.kb, "git", served, on_found=print)
    repository.git(
        "config", "--global", "credential.helper", "!f() { echo username=me; echo password=$GARDEN_TOKEN; }; f"
    )
    add_source(synced.kb, "git", served, name="it")
    assert synced.sync().report.added == 4


@pytest.mark.parametrize(
    "target",
    ["--version", "ext::true", "nowhere", "https://me:pass@git.example/a", "https://git.example/a/b/tree/main"],
)
def test_what_is_no_repositorys_address_is_refused(kb, target):
    with pytest.raises(InputError):
        add_source(kb, "git", target)


@pytest.mark.parametrize(
    ("address", "files"),
    [
        ("git@github.com:garden/notes.git", "https://github.com/garden/notes/blob/main"),
        ("ssh://git@gitlab.example:2222/garden/ops/notes.git", "https://gitlab.example/garden/ops/notes/-/blob/main"),
        ("https://codeberg.org/garden/notes", "https://codeberg.org/garden/notes/src/branch/main"),
        ("https://me@bitbucket.org/garden/notes.git", "https://bitbucket.org/garden/notes/src/main"),
        (
            "https://bitbucket.example/scm/ops/notes.git",
            "https://bitbucket.example/projects/ops/repos/notes/browse?at=main",
        ),
        ("https://code.example/garden/notes.git", ""),
    ],
)
def test_links_to_the_forge(address, files):
    assert _files_url(address, "main", "") == files
