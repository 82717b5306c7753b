import gzip
import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from fixbase.api.cli import app
from fixbase.kb.exceptions import InputError
from fixbase.kb.failures import fingerprint
from fixbase.kb.knowledge_base import KnowledgeBase
from tests.team import LOCK, LOCK_FIX, PASSWORD, PAYROLL, QUOTA, UNKNOWN, UNSOLVED, fill, standing_in


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    fill(folder)
    return folder


@pytest.fixture
def fixbase(folder):
    def invoke(command, *arguments, stdin=None, **environment):
        arguments = [command, "--kb", str(folder), *map(str, arguments)]
        return CliRunner().invoke(app, arguments, stdin, {"FIXBASE_MODEL": "none", **environment}, False)

    return invoke


def test_a_match_prints_the_fix_with_its_credit(fixbase):
    done = fixbase("search", LOCK, FIXBASE_SERVER="--kb outranks this")
    assert done.exit_code == 0 and done.stdout.startswith("Known fix: The lock trouble")
    for part in (LOCK, LOCK_FIX, "by Ines", "CC BY-SA 4.0", "https://forum.example.com/t/lock", "can destroy data"):
        assert part in done.stdout
    assert "words alone" in done.stderr and "words alone" not in done.stdout


def test_a_miss_exits_with_1_and_is_noted_as_a_gap(fixbase, folder):
    done = fixbase("search", *UNKNOWN.split())
    assert done.exit_code == 1 and done.stdout.startswith("No known fix")
    with KnowledgeBase.open(folder) as kb:
        assert any("giraffe" in gap.signature for gap in kb.gaps.open())


@pytest.mark.parametrize(
    ("query", "option"),
    [
        (LOCK, "--tag=quota"),
        (LOCK, "--source=x"),
        (LOCK, "--language=de"),
        (UNSOLVED, "--solved"),
        (PAYROLL, "--collection=default"),
    ],
)
def test_filters(fixbase, query, option):
    assert (fixbase("search", query).exit_code, fixbase("search", query, option).exit_code) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252", "gzip"])
def test_a_log_gives_one_result_however_it_was_saved(fixbase, tmp_path, encoding):
    log = f"Préparation du dépôt\r\n{QUOTA} (dépôt)\r\n"
    saved = gzip.compress(log.encode()) if encoding == "gzip" else log.encode(encoding)
    (tmp_path / "log").write_bytes(saved)
    clean = fixbase("search", "--json", log).stdout
    assert json.loads(clean)["results"][0]["id"] == "team:quota"
    assert fixbase("search", "--json", "--file", tmp_path / "log").stdout == clean
    assert fixbase("search", "--json", stdin=saved).stdout == clean


@pytest.mark.parametrize("arguments", [[" "], ["-"], ["x", "--file", "y"], ["x", "--json", "--format", "github"]])
def test_unusable_input_is_refused(fixbase, arguments):
    with pytest.raises(InputError):
        fixbase("search", *arguments, stdin=b"")


def test_binary_input_is_refused(fixbase):
    with pytest.raises(InputError, match="binary file"):
        fixbase("search", stdin=bytes(range(256)) * 8)


def test_show_prints_every_part_of_a_record(fixbase):
    shown = fixbase("show", "team:lock").stdout
    assert all(part in shown for part in ("The lock trouble", LOCK, "Solution 1 of 1", LOCK_FIX, "can destroy data"))
    assert "no fix yet" in fixbase("show", "team:table").stdout


def test_extract_prints_only_the_errors(fixbase):
    log = f"starting\n\x1b[31m{QUOTA} password={PASSWORD}\x1b[0m\nexit code 1\n"
    error = f"{QUOTA} password=[REDACTED]"
    assert json.loads(fixbase("extract", "--json", stdin=log).stdout) == {
        "errors": [{"text": error, "line": 2, "fingerprint": fingerprint(error)}]
    }
    assert fixbase("extract", stdin=log).stdout == f"2: {error}\n"
    assert fixbase("extract", "all is well today").exit_code == 1


def test_a_paste_is_redacted_before_it_is_sent(fixbase):
    with standing_in() as server:
        sent = []
        server.replies["/kb/v1/search"] = lambda call: (
            sent.append(call) or {"verdict": "none", "errors": [], "results": []}
        )
        paste = f"\x1b[1mpassword\x1b[0m=\x1b[31m{PASSWORD}\x1b[0m\n{QUOTA}"
        assert fixbase("search", "--server", f"{server.url}/kb/", paste, FIXBASE_KEY="k\n").exit_code == 1
    assert sent[0].fields["query"] == f"password=[REDACTED]\n{QUOTA}"
    assert sent[0].headers["authorization"] == "Bearer k"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["extract", QUOTA], set()),
        (["search", QUOTA], {"numpy"}),
        (["run", "true"], {"numpy", "rich", "httpx", "markdown_it"}),
    ],
)
def test_light_commands_import_nothing_heavy(arguments, unwanted):
    with standing_in() as server:
        server.replies["/v1/search"] = {"verdict": "match", "errors": [], "results": []}
        command = [sys.executable, "-X", "importtime", "-m", "fixbase.api.cli", *arguments]
        done = subprocess.run(command, env=os.environ | {"FIXBASE_SERVER": server.url}, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported
    assert not imported & {"sqlalchemy", "faiss", "onnxruntime", "torch", "tantivy", "fastapi", *unwanted}
