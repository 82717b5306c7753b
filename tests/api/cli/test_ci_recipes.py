"""Runs the shell steps of docs/ci.md, and `--server`, against the real server."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from fixbase.api.client.server import Server
from fixbase.kb.exceptions import FixbaseError
from tests.serving import bearer, serving
from tests.team import FIXBASE, LOCK, LOCK_FIX, PAYROLL, fill, standing_in

PAGE = (Path(__file__).parents[3] / "docs" / "ci.md").read_text()
CURL, RUN, JENKINS = re.findall(r"(?s)```sh\n(.*?)```", PAGE)
GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", PAGE))


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ci")
    key = fill(folder, ci=("reader", ["default"]))["ci"]
    with serving(folder) as server:
        yield {"FIXBASE_SERVER": server.url, "FIXBASE_KEY": key}


@pytest.fixture
def step(team, tmp_path):
    """Runs a script in a project whose build fails."""
    tools = {
        "make": f"echo compiling; echo {shlex.quote(LOCK)} >&2; exit 2",
        "fixbase": f'exec {shlex.join(FIXBASE)} "$@"',
    }
    for name, script in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    runner = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary.md", "no_proxy": "127.0.0.1"}

    def run(script, *flags, **variables):
        environment = os.environ | team | runner | variables
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
        return subprocess.run(["bash", "-e", *flags, "-c", script], cwd=tmp_path, env=environment, **how)

    return run


def assert_annotated(output, tmp_path):
    (annotation,) = [line for line in output.splitlines() if line.lstrip().startswith("::error")]
    assert annotation.startswith("::error title=Known fix%3A The lock trouble::") and LOCK_FIX in annotation
    assert f"```sh\n{LOCK_FIX}" in (tmp_path / "summary.md").read_text()


def runs_of(team, project):
    def get(path):
        return httpx.get(team["FIXBASE_SERVER"] + path, headers=bearer(team["FIXBASE_KEY"]), trust_env=False).json()

    [failure] = get("/v1/failures")["items"]
    runs = get(f"/v1/failures/{failure['fingerprint']}/runs")["items"]
    ended = [each["commit"] for each in failure["ended_by"] if each["project"] == project]
    return [(each["job"], each["branch"], each["commit"]) for each in runs if each["project"] == project], ended


def on_github(project, commit):
    variables = {"ACTIONS": "true", "REPOSITORY": project, "WORKFLOW": "CI", "JOB": "build", "HEAD_REF": "a&b"}
    return {f"GITHUB_{name}": value for name, value in (variables | {"SHA": commit, "RUN_ID": commit}).items()}


def test_curl(step):
    output = step(f"make >build.log 2>&1 || {CURL}").stdout
    assert output.startswith("Known fix") and LOCK_FIX in output and "::error" not in output


def test_github_actions(step, team, tmp_path):
    build, report = (each["run"] for each in GITHUB["jobs"]["build"]["steps"] if "run" in each)
    assert step(build, "-o", "pipefail").returncode == 2
    assert_annotated(step(report, STATUS="failure", **on_github("acme/shop", "aaa")).stdout, tmp_path)
    assert (
        "::"
        not in step(f"sleep 1; date >build.log; {report}", STATUS="success", **on_github("acme/shop", "bbb")).stdout
    )
    assert runs_of(team, "acme/shop") == ([("CI / build", "a&b", "aaa")], ["bbb"])


def test_github_actions_with_fixbase_installed(step, team, tmp_path):
    done = step(RUN, **on_github("acme/till", "aaa"))
    assert done.returncode == 2 and "Seen " in done.stdout
    assert_annotated(done.stdout, tmp_path)
    passing = "fixbase run --report -- echo done"
    assert step(passing, **on_github("acme/till", "bbb")).stdout == "done\n"
    assert runs_of(team, "acme/till") == ([("CI / build", "a&b", "aaa")], ["bbb"])
    refused = step(passing, FIXBASE_KEY="old")
    assert (refused.returncode, "Could not report the run" in refused.stdout) == (0, True)
    assert "editor role" in step("fixbase add Unlock it.").stdout


def test_jenkins(step, team):
    variables = {"JOB_NAME": "depot/main", "JOB_BASE_NAME": "main", "BRANCH_NAME": "main", "GIT_COMMIT": "aaa"}
    done = step(JENKINS, STAGE_NAME="Build", **variables)
    assert (done.returncode, LOCK_FIX in done.stdout) == (1, True)
    assert runs_of(team, "depot") == ([("Build", "main", "aaa")], [])


def test_gitlab_ci(step):
    job = GITLAB["build"]
    # GitLab sets CI_MERGE_REQUEST_IID only in the pipelines that this rule asks for.
    assert GITLAB["workflow"]["rules"][0] == {"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}
    assert step("\n".join(job["script"])).returncode == 2
    with standing_in() as gitlab:
        variables = {
            "CI_API_V4_URL": gitlab.url,
            "CI_PROJECT_ID": "4",
            "CI_PROJECT_PATH": "acme/lab",
            "CI_JOB_NAME": "build",
            "CI_MERGE_REQUEST_IID": "9",
            "GITLAB_TOKEN": "t",
        }
        assert step("\n".join(job["after_script"]), CI_JOB_STATUS="failed", **variables).returncode == 0
        note = gitlab.next_call()
    assert note.path == "/projects/4/merge_requests/9/notes" and LOCK_FIX in note.fields["body"]
    assert step("fixbase search --file build.log --format markdown 2>/dev/null").stdout == note.fields["body"]


def ask(url, query, **options):
    with Server(url).search({"query": query, **options}, None) as answer:
        return answer.fields


def test_the_client_sends_long_logs_and_filters(team, monkeypatch):
    url, key = team.values()
    monkeypatch.setenv("FIXBASE_KEY", key)
    reply = ask(url, "fetching the next object\n" * 20_000 + LOCK, limit=1)
    assert (reply["results"][0]["id"], reply["errors"][0]["line"]) == ("team:lock", 20_001)
    assert ask(url, LOCK, tags=["quota"])["verdict"] != "match"
    assert ask(url, PAYROLL, collections=["finance"])["results"] == []


def test_the_client_names_the_remedy(team, monkeypatch):
    url, key = team.values()
    cases = [
        (url, "", "needs a key"),
        (url, "old", "refused the key"),
        (f"{url}/x", key, "404"),
        ("host", key, "whole"),
    ]
    for address, given, remedy in cases:
        monkeypatch.setenv("FIXBASE_KEY", given)
        with pytest.raises(FixbaseError, match=remedy):
            ask(address, LOCK)
