"""What `run --report` finds out by itself, and `add`. The CI recipes' tests send it to a real server."""

import socket
import subprocess

import pytest

from fixbase.api.client.last_failure import remember_failure
from fixbase.api.client.reporting import describe_run
from fixbase.api.client.server import Server
from fixbase.kb.exceptions import FixbaseError
from tests.durability.material import fixbase, opened
from tests.team import PASSWORD, UNKNOWN, standing_in

GITHUB = {"ACTIONS": "true", "REPOSITORY": "acme/shop", "WORKFLOW": "CI", "JOB": "test", "SHA": "abc", "RUN_ID": "7"}
GITLAB = {"PROJECT_PATH": "acme/shop", "JOB_NAME": "test", "COMMIT_REF_NAME": "work", "COMMIT_SHA": "abc"}
JENKINS = {"JENKINS_URL": "https://ci.example.com/", "GIT_COMMIT": "abc", "BUILD_NUMBER": "7"}


@pytest.mark.parametrize(
    ("environment", "job"),
    [
        ({f"GITHUB_{name}": value for name, value in GITHUB.items()} | {"GITHUB_HEAD_REF": "work"}, "CI / test"),
        ({f"CI_{name}": value for name, value in GITLAB.items()} | {"GITLAB_CI": "true", "CI_JOB_ID": "7"}, "test"),
        (JENKINS | {"JOB_NAME": "acme/shop/work", "BRANCH_NAME": "work", "STAGE_NAME": "test"}, "test"),
        (JENKINS | {"JOB_NAME": "acme/shop", "GIT_BRANCH": "origin/work", "FIXBASE_JOB": "arm"}, "arm"),
    ],
)
def test_a_ci_system_names_the_run(environment, job):
    run = describe_run(["make"], False, environment)
    assert [run[name] for name in ("project", "job", "branch", "commit")] == ["acme/shop", job, "work", "abc"]
    assert (
        describe_run(["make"], False, environment)["id"] == run["id"] != describe_run(["ls"], False, environment)["id"]
    )


def test_a_working_copy_has_a_commit_only_while_it_is_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git = "git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false"
    script = (
        f"git init -qb work; {git} commit -qm First --allow-empty; echo 1 >ü.py; git add .; {git} commit -qm Second"
    )
    subprocess.run(script, shell=True, check=True)
    run = describe_run(["make", "a b"], True, {})
    assert (run["project"], run["job"], run["branch"]) == (tmp_path.name, "make 'a b'", "work")
    assert (len(run["commit"]), run["message"], run["files"]) == (40, "Second", ["ü.py"])
    (tmp_path / "ü.py").write_text("2")
    assert "commit" not in describe_run(["make"], True, {})


def test_a_report_is_redacted_follows_no_redirect_and_waits_only_so_long(monkeypatch):
    def report(url, **fields):
        with Server(url).report(fields, [], None):
            pass

    monkeypatch.setenv("FIXBASE_REPORT_SECONDS", "60")
    with standing_in() as server, socket.create_server(("127.0.0.1", 0)) as silent:
        with pytest.raises(FixbaseError, match="as a fixbase server does"):
            report(server.url, log=f"DB_PASSWORD={PASSWORD}", files=[f"token={PASSWORD}"])
        assert server.next_call().fields == {"log": "DB_PASSWORD=[REDACTED]", "files": ["token=[REDACTED]"]}
        server.replies["/v1/runs"] = f"{server.url}/elsewhere"
        with pytest.raises(FixbaseError, match="redirects to"):
            report(server.url)
        assert server.calls.empty()
        monkeypatch.setenv("FIXBASE_REPORT_SECONDS", "0.1")
        with pytest.raises(FixbaseError, match=r"did not answer in|timed out"):
            report(f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_add_writes_the_fix_for_the_last_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBASE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FIXBASE_MODEL", "none")
    remember_failure("make", UNKNOWN)
    assert fixbase("add", "--kb", tmp_path, " ").status == 2
    assert fixbase("add", "--kb", tmp_path, "Run", "`zebra comb`.").out.startswith("Added runs:")
    with opened(tmp_path) as kb:
        reply = kb.search(UNKNOWN)
    assert (reply.verdict, reply.results[0].solutions[0].text) == ("match", "Run `zebra comb`.")
    remember_failure("false", None)
    assert "fixbase run" in fixbase("add", "--kb", tmp_path, "Anything.").err
