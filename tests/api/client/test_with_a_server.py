"""The small client and the full command, against the real server."""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, suppress

import httpx
import pytest
import typer
from typer.testing import CliRunner

from fixbase.api.cli import app
from fixbase.api.client.pyz.command_line import COMMANDS, parser_for
from fixbase.api.client.tail import Tail
from fixbase.api.client.wrapping import Ended
from fixbase.kb.exceptions import FixbaseError
from tests.serving import serving
from tests.team import LOCK, LOCK_FIX, PASSWORD, PAYROLL, QUOTA, UNKNOWN, fill, standing_in
from tests.test_docs import COMMANDS as ALL_COMMANDS
from tests.test_docs import options_of
from tests.windows import MODULES, NAMES

NOTE = "# Gizmo will not start\n\n```\nGizmoError: flux valve stuck\n```\n\n## Fix\n\nRun `gizmo unstick`.\n"
# subprocess is imported first, as its POSIX half stands in for the Windows one.
LIKE_WINDOWS = f"""
import os, runpy, signal, subprocess, sys
subprocess.os = type(os)("os"); vars(subprocess.os).update(vars(os))
sys.modules.update(dict.fromkeys({sorted(MODULES - {"posix"})}))
for module, names in {NAMES}.items():
    for name in names: vars(__import__(module)).pop(name, None)
sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module", autouse=True)
def url(folder):
    key = fill(folder, lena=("admin", None))["lena"]
    with serving(folder, search_processes=0) as server, pytest.MonkeyPatch.context() as patch:
        settings = {"SERVER": server.url, "KEY": key, "MODEL": "none"}
        for name, value in settings.items():
            patch.setenv(f"FIXBASE_{name}", value)
        patch.setenv("no_proxy", "127.0.0.1")
        yield server.url


def full(*arguments, stdin=None, **variables):
    done = CliRunner().invoke(app, list(map(str, arguments)), stdin, variables, False)
    return done.exit_code, done.stdout, done.stderr


def test_the_server_gives_it_to_anyone_and_each_build_is_the_same(url, archive):
    served = httpx.get(f"{url}/fixbase.pyz", trust_env=False)
    assert served.content == archive.read_bytes() and len(served.content) < 1_000_000


@pytest.mark.parametrize("name", COMMANDS)
def test_it_has_the_options_of_the_full_command(name):
    flags = {flag for option in parser_for(name).option_list for flag in str(option).split("/")}
    assert flags - {"-h", "--help"} == {flag for option in options_of(ALL_COMMANDS[name]) for flag in option.opts}


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (0, ["search", LOCK]),
        (0, ["search", *QUOTA.split(), "--json", "--limit=1"]),
        (0, ["search", "--format", "markdown", PAYROLL, "--collection", "a", "--collection", "finance"]),
        (1, ["search", "--tag", "quota", "--format", "github", LOCK]),
        (0, ["show", "team:lock"]),
        (0, ["show", "team:payroll", "--json", "--collection", "default", "--collection", "finance"]),
    ],
)
def test_both_print_what_the_knowledge_base_itself_gives(small, folder, url, status, arguments):
    printed = small(*arguments)
    assert printed == full(*arguments) and printed[0] == status
    assert printed[:2] == full(*arguments, "--kb", folder, FIXBASE_PUBLIC_URL=url)[:2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "gzip"])
def test_a_log_gives_one_result_however_it_was_saved(small, encoding):
    log = f"Préparation du dépôt\r\n\x1b[31m{QUOTA} (dépôt)\x1b[0m\r\n"
    saved = gzip.compress(log.encode()) if encoding == "gzip" else log.encode(encoding)
    assert small("search", stdin=saved) == full("search", log)


def test_other_bytes_are_named(small):
    status, _, said = small("search", stdin=f"{QUOTA} (dépôt)".encode("cp1252"))
    assert (status, "--encoding" in said) == (0, True)
    status, _, said = small("search", stdin=bytes(range(256)) * 8)
    assert (status, "binary file" in said) == (2, True)


def test_a_terminal_gets_colour_and_a_closed_pipe_the_verdict(small):
    ours, theirs = os.openpty()
    assert small("search", QUOTA, stdout=theirs, TERM="xterm", NO_COLOR="")[0] == 0
    assert os.read(ours, 100).startswith(b"\x1b[1;32mKnown fix")
    reader, writer = os.pipe()
    os.close(reader)
    status, _, said = small("search", QUOTA, stdout=writer)
    assert (status, "Error" in said) == (0, False)
    for descriptor in (ours, theirs, writer):
        os.close(descriptor)


@pytest.mark.parametrize("system", ["posix", "windows", "python3.9", "python3.10"])
def test_a_failure_is_reported_then_fixed_then_known(small, system):
    python = [shutil.which(system) if system.startswith("python") else sys.executable]
    if not python[0] or subprocess.run([python[0], "-V"], capture_output=True).returncode:
        pytest.skip(f"{system} is not installed")
    python += ["-c", LIKE_WINDOWS] if system == "windows" else []
    error = f"{UNKNOWN.replace('Zebra', system.title().replace('.', ''))} password={PASSWORD}"
    failing = ["sh", "-c", f"cat; echo '{error}' >&2; exit 7"]
    status, out, said = small("run", "--report", "--", *failing, python=python, stdin=b"\xc3\xa9\r\n")
    assert (status, out) == (7, "é\r\n") and "Your error, on line " in said and "Seen once" in said
    assert small("add", "Comb", f"the `{system}`.", python=python)[1].startswith("Added runs:")
    status, _, said = small("run", *failing, python=python)
    assert (status, f"Comb the `{system}`." in said) == (7, True)
    assert LOCK_FIX in small("show", "team:lock", python=python)[1]
    assert small("run", "no-such-tool", python=python)[0] == 127


def test_a_refusal_is_read_though_the_log_was_not_all_sent(small):
    status, _, said = small("search", stdin=os.urandom(3_000_000).hex("\n", 40).encode(), FIXBASE_KEY="old")
    assert (status, "refused the key" in said) == (2, True)


def test_ingest_history_undo_and_remove_use_the_server(tmp_path, url):
    (tmp_path / "notes" / "deep").mkdir(parents=True)
    note = tmp_path / "notes" / "deep" / "gizmo.md"
    note.write_text(NOTE)
    ingest = ["ingest", tmp_path / "notes", "--base-url", "https://wiki.example.com/", "--collection", "shed"]
    assert full(*ingest, FIXBASE_HOME=str(tmp_path / "home"))[1].endswith(f"0 skipped; sent to {url}.\n")
    assert not (tmp_path / "home").exists() and json.loads(full("stats", "--json")[1])["collections"]["shed"] == 1
    note.write_text(NOTE.replace("unstick", "loosen"))
    assert json.loads(full(*ingest, "--json")[1])["updated"] == 1
    [change] = json.loads(full("history", "--json", "--collection", "shed", "--collection", "finance")[1])
    for command, fix in [("undo", "unstick"), ("redo", "loosen")]:
        full(command, change["id"])
        assert all(part in full("show", change["record_id"])[1] for part in (fix, "wiki.example.com/deep/gizmo"))
    with pytest.raises(FixbaseError, match="no record"):
        full("remove", "--server", url, change["record_id"], "mistyped")
    assert full("remove", "--server", url, change["record_id"])[1] == f"Removed {change['record_id']}\n"
    assert "shed" not in full("stats")[1]


def test_ingest_sends_only_the_files_that_it_can_use(tmp_path):
    (tmp_path / "gizmo.md").write_text(NOTE)
    (tmp_path / "photo.bin").write_bytes(bytes(range(256)) * 8)
    with standing_in() as server:
        sent = []
        server.replies["/v1/uploads"] = lambda call: sent.append(call.body) or {"added": 1}
        _, out, said = full("ingest", "--server", server.url, tmp_path, tmp_path / "photo.bin")
    assert out.startswith("1 added, 0 updated, 0 unchanged, 2 skipped") and "photo.bin: a binary file" in said
    assert len(sent) == 1 and b"gizmo.md" in sent[0] and b"photo" not in sent[0]


@pytest.mark.parametrize("name", ALL_COMMANDS)
def test_every_command_uses_the_server_or_says_that_it_does_not(name, tmp_path, monkeypatch):
    class Stopped(BaseException):
        """The command is not let do more than start."""

    def stop(*arguments, **named):
        raise Stopped

    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").write_text(NOTE)
    (tmp_path / "last-failure.json").write_text(json.dumps(["make", LOCK]))
    monkeypatch.setenv("FIXBASE_HOME", str(tmp_path))
    root = command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    if "server" not in {each.name for each in command.params}:
        command.invoke = stop
    monkeypatch.setattr("fixbase.api.opening.open_knowledge_base", stop)
    ended = Ended(["make"], 1, Tail())
    ended.tail.add(1, LOCK.encode())
    monkeypatch.setattr("fixbase.api.client.wrapping.run_through", lambda command, failed, passed: failed(ended))
    with standing_in() as server, redirect_stderr(io.StringIO()) as said:
        monkeypatch.setenv("FIXBASE_SERVER", server.url)
        with suppress(Stopped, Exception):  # the stand-in's answer is of no use
            root.main(
                [*name.split(), *["1" for each in command.params if each.param_type_name == "argument"]],
                standalone_mode=False,
            )
        assert server.calls.empty() == ("Not using the server in FIXBASE_SERVER" in said.getvalue())
