"""The verifier accepts only an entry whose error and fix are real."""

import json
import os
import socket
import time
from pathlib import Path

import pytest
import yaml

from bench.starter.__main__ import main
from bench.starter.entry import PACK, Entry
from fixbase.ingest.packs.verifier import isolation
from fixbase.ingest.packs.verifier.toolkit import Toolkit

GOOD = {"needs": ["bash"], "run": "cat $PWD/orders.txt", "expect": "No such file", "fix": "touch orders.txt"}


@pytest.fixture
def entry(tmp_path):
    def write(**changes):
        path = tmp_path / "shell" / "missing.md"
        path.parent.mkdir(exist_ok=True)
        header = yaml.safe_dump({"title": "Missing", "tags": ["bash"], "reproduce": GOOD | changes}, sort_keys=False)
        path.write_text(f"---\n{header}---\n\n## Cause\n\nIt is absent.\n\n## Fix\n\nMake it.\n")
        return str(path)

    return write


@pytest.fixture(params=["namespaces", "plain"])
def each_isolation(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(isolation, "available", lambda: False)
    elif not isolation.available():
        pytest.skip("namespaces cannot be made here")


@pytest.mark.usefixtures("each_isolation")
def test_writes_the_real_output_with_neutral_paths(entry):
    path = Path(entry())
    assert main(["verify", "--write", str(path)]) == 0
    written = path.read_text()
    assert "$ cat $PWD/orders.txt\ncat: /home/alice/billing/orders.txt: No such file or directory\n" in written
    assert Entry.read(path).meta.verified == Toolkit(PACK).version("bash")
    assert main(["verify", "--write", str(path)]) == 0
    assert path.read_text() == written


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"expect": "Permission denied"}, "`expect` is not in the output"),
        ({"fix": "touch widget.txt"}, "`then` failed"),
        ({"fix": "false; touch orders.txt"}, "`fix` failed"),
        ({"fix": "exit 0"}, "`fix` failed"),
        ({"setup": "false; true"}, "`setup` failed"),
        ({"setup": "touch orders.txt"}, "`run` succeeded before the fix"),
        ({"run": "echo No such file", "warning": True}, "still printed after the fix"),
        ({"run": "sleep 30", "timeout": 1}, "still running after 1 s"),
        ({"files": {"../../../orders.txt": ""}}, "outside the home folder"),
        ({"service": "absent"}, "no service absent"),
        ({"expects": "typo"}, "bad front matter"),
    ],
)
def test_rejects_an_entry_that_does_not_hold(entry, capsys, changes, complaint):
    path = Path(entry(**changes))
    before = path.read_text()
    assert main(["verify", "--write", str(path)]) == 1
    assert complaint in capsys.readouterr().out
    assert path.read_text() == before


def test_lists_an_entry_whose_tool_is_missing(entry, capsys):
    assert main(["verify", entry(needs=["no-such-tool"])]) == 0
    assert "SKIPPED shell/missing: needs no-such-tool" in capsys.readouterr().out


def test_quick_leaves_out_other_tools(entry, capsys):
    assert main(["verify", "--quick", entry(needs=["cat"], fix="false")]) == 0
    assert "1 not quick" in capsys.readouterr().out


def test_the_callers_environment_stays_out(entry, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://localhost:1")
    assert main(["verify", entry(then=f'test -z "$https_proxy" && test "$HOME" != {Path.home()}')]) == 0


@pytest.mark.usefixtures("each_isolation")
def test_background_processes_end_with_the_entry(entry, tmp_path):
    pulse = tmp_path / "pulse"
    setup = f"for _ in $(seq 200); do echo >> {pulse}; sleep 0.05; done & wait_until test -s {pulse}"
    assert main(["verify", entry(setup=setup)]) == 0
    size = pulse.stat().st_size
    time.sleep(0.5)
    assert pulse.stat().st_size == size


@pytest.mark.skipif(not isolation.available(), reason="namespaces cannot be made here")
def test_an_entry_has_its_own_network_and_the_caller_keeps_theirs(entry):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert main(["verify", entry(then=f"! port_open {server.getsockname()[1]}")]) == 0
        socket.create_connection(server.getsockname()).close()


def test_a_system_entry_is_unprivileged_and_changes_nothing_real(entry):
    marker = f"/etc/starter-test-{os.getpid()}"
    path = entry(
        system=True, run=f"touch {marker}", expect="Permission denied", fix=f"sudo install -m 666 /dev/null {marker}"
    )
    if absent := Toolkit(PACK).missing(Entry.read(Path(path)).meta.reproduce):
        pytest.skip(f"needs {absent}")
    assert main(["verify", path]) == 0
    assert not Path(marker).exists()


def test_the_second_run_uses_other_names_and_another_folder(entry, tmp_path):
    saved = tmp_path / "second.jsonl"
    assert main(["recall", "--save", str(saved), entry()]) == 0
    query = json.loads(saved.read_text())
    assert (query["relevant"], query["lang"]) == (["starter:shell/missing"], "en")
    prompt, output = query["text"].split("\n")
    assert "$ cat " in prompt
    assert "No such file" in output
    assert not any(name in query["text"] for name in ("alice", "billing", "orders"))


def test_bad_arguments_get_a_sentence(tmp_path, capsys):
    (tmp_path / "bad.jsonl").write_text("{}")
    assert main(["verify", str(tmp_path / "absent")]) == 2
    assert main(["recall", "--load", str(tmp_path / "bad.jsonl")]) == 2
    errors = capsys.readouterr().err
    assert "does not exist" in errors
    assert "recall --save" in errors
