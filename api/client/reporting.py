"""Describes a run from its environment."""

import hashlib
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from fixbase.kb.text.redaction import redact

_GIT_SECONDS = 2
_MAX_FILES = 100

Environment = Mapping[str, str]


def as_typed(command: Sequence[str]) -> str:
    """On one line, and without secrets. Each word is also redacted alone, as quoting can hide a secret in it."""
    return " ".join(redact(shlex.join(map(redact, command))).split())


def describe_run(command: Sequence[str], passed: bool, environment: Environment = os.environ) -> dict[str, Any]:
    """The fields of `POST /v1/runs`, but for the log. FIXBASE_PROJECT and FIXBASE_JOB outrank what is detected."""
    typed = as_typed(command)
    found = _github(environment) or _gitlab(environment) or _jenkins(environment) or _working_copy()
    fields: dict[str, Any] = {name: value for name, value in found.items() if value}
    fields["project"] = environment.get("FIXBASE_PROJECT") or fields.get("project") or _folder_name()
    fields["job"] = environment.get("FIXBASE_JOB") or fields.get("job") or typed
    if "attempt" in fields:  # a job may report several commands, and a matrix runs it on several machines
        where = f"{typed}\0{environment.get('RUNNER_NAME', '')}\0{os.getcwd()}".encode(errors="replace")
        fields["id"] = f"{fields['attempt']}-{hashlib.sha256(where).hexdigest()[:12]}"
    if passed and "commit" in fields:
        fields = {**_commit_details(fields["commit"]), **fields}
    finished = datetime.now(timezone.utc).isoformat()  # noqa: UP017, for older Pythons
    return {**fields, "status": "passed" if passed else "failed", "finished_at": finished}


def _github(environment: Environment) -> dict[str, str] | None:
    if not environment.get("GITHUB_ACTIONS"):
        return None
    names = ("REPOSITORY", "WORKFLOW", "JOB", "HEAD_REF", "REF_NAME", "SHA", "RUN_ID", "RUN_ATTEMPT", "SERVER_URL")
    project, workflow, job, head, ref, commit, run, attempt, host = (
        environment.get(f"GITHUB_{name}", "") for name in names
    )
    return {
        "project": project,
        "job": " / ".join(filter(None, [workflow, job])),
        "branch": head or ref,
        "commit": commit,
        "attempt": run and f"{run}.{attempt or 1}",
        "url": run and f"{host or 'https://github.com'}/{project}/actions/runs/{run}",
    }


def _gitlab(environment: Environment) -> dict[str, str] | None:
    if not environment.get("GITLAB_CI"):
        return None
    names = {"project": "PROJECT_PATH", "job": "JOB_NAME", "branch": "COMMIT_REF_NAME", "commit": "COMMIT_SHA"}
    names |= {"message": "COMMIT_MESSAGE", "attempt": "JOB_ID", "url": "JOB_URL"}
    return {field: environment.get(f"CI_{name}", "") for field, name in names.items()}


def _jenkins(environment: Environment) -> dict[str, str] | None:
    if not (environment.get("JENKINS_URL") or environment.get("JENKINS_HOME")) or "JOB_NAME" not in environment:
        return None
    name, branch = environment["JOB_NAME"], environment.get("BRANCH_NAME", "")
    project = name.rpartition("/")[0] or name if branch else name  # a multibranch job's name ends in its branch
    branch = environment.get("CHANGE_BRANCH") or branch or environment.get("GIT_BRANCH", "").removeprefix("origin/")
    number = environment.get("BUILD_NUMBER", "")
    return {
        "project": project,
        "job": environment.get("STAGE_NAME") or project.rpartition("/")[2],
        "branch": branch,
        "commit": environment.get("GIT_COMMIT") or _git("rev-parse", "HEAD"),
        "attempt": number and f"{name}#{number}",
        "url": environment.get("BUILD_URL", ""),
    }


def _working_copy() -> dict[str, str]:
    """With changes that are not committed there is no commit, or every fix made by editing would look flaky."""
    lines = _git("status", "--porcelain=v2", "--branch", "--untracked-files=no").splitlines()
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    commit, branch = headers.get("branch.oid", ""), headers.get("branch.head", "")
    is_clean = len(headers) == len(lines) and commit != "(initial)"
    return {"branch": "" if branch == "(detached)" else branch, "commit": commit if is_clean else ""}


def _folder_name() -> str:
    return os.path.basename(_git("rev-parse", "--show-toplevel") or os.getcwd()) or "/"


def _commit_details(commit: str) -> dict[str, Any]:
    """A shallow clone has the message, but no parent against which to list the files."""
    if not commit.isalnum():
        return {}
    files = _git("diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit, "--").split("\0")
    return {"message": _git("log", "-1", "--format=%B", commit, "--"), "files": list(filter(None, files))[:_MAX_FILES]}


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
