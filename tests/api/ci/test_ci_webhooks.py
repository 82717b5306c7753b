"""The webhooks and the digest, against loopback stand-ins for GitHub, GitLab and a chat."""

import base64
import hmac
import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from fixbase.api.ci import digest, following
from fixbase.api.ci.settings import CiSettings
from tests.durability.material import eventually
from tests.examples import LOCK_ERROR, fill
from tests.serving import client_for
from tests.team import UNKNOWN, standing_in

SECRET, SIGNING_KEY = "a secret", b"sixteen bytes!!!"
START = datetime.now(UTC) - timedelta(hours=1)


class Host:
    """What both hosts keep: logs, and the comments of one request. The token's user has the id 5."""

    def __init__(self, server, storage, client, followed):
        self.server, self.storage, self.client, self.followed = server, storage, client, followed
        self.comments, self.writes, self.jobs = [], 0, 0

    def serve_comments(self, path, one, author):
        def comments(call):
            if "body" not in call.fields:
                return self.comments
            self.comments.append({"id": 9, author: {"id": 5}})
            return edit(call)

        def edit(call):
            self.comments[-1]["body"], self.writes = call.fields["body"], self.writes + 1
            return {}

        self.server.replies |= {path: comments, f"{one}/9": edit}

    def deliver(self, path, body, headers):
        done = len(self.followed)
        assert self.client.post(path, content=body, headers=headers).status_code == 202
        eventually(lambda: len(self.followed) > done)

    def finished(self):
        self.jobs += 1
        return (START + timedelta(minutes=self.jobs)).isoformat()


@pytest.fixture
def host(kb, monkeypatch):
    followed = []

    def follow(*arguments):
        try:
            following.follow(*arguments)
        finally:
            followed.append(1)

    monkeypatch.setattr("fixbase.api.ci.follow", follow)
    with standing_in() as server, standing_in() as storage:
        settings = {"GITHUB_SECRET": SECRET, "GITHUB_API_URL": server.url, "GITLAB_URL": server.url}
        settings |= {"GITHUB_TOKEN": "hub", "GITLAB_TOKEN": "lab"}
        settings["GITLAB_SECRET"] = f"plain,whsec_{base64.b64encode(SIGNING_KEY).decode()}"
        for name, value in settings.items():
            monkeypatch.setenv(f"FIXBASE_CI_{name}", value)
        server.replies |= {"/user": {"id": 5}, "/api/v4/user": {"id": 5}}
        kb.keys.create("ada", "admin")
        yield Host(server, storage, client_for(fill(kb)), followed)


def signed(body, event="workflow_run"):
    return {
        "X-GitHub-Event": event,
        "X-Hub-Signature-256": f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}",
    }


def github_run(host, commit, error=None, *, head=None, fork=False, workflow="CI", as_form=False):
    """Returns a function that delivers it again."""
    finished, repository, number = host.finished(), "/repos/acme/shop", host.jobs
    job = {"id": number, "name": "test", "conclusion": "failure" if error else "success", "completed_at": finished}
    pull = {"number": 3, "state": "open", "head": {"sha": head or commit}}

    def log(call):
        assert "authorization" not in call.headers
        return f"2026-01-02T03:04:05.0000000Z {error or 'done'}\n".encode()

    host.storage.replies[f"/{number}"] = log
    host.serve_comments(f"{repository}/issues/3/comments", f"{repository}/issues/comments", "user")
    host.server.replies |= {
        f"{repository}/actions/runs/{number}/attempts/1/jobs": {"jobs": [job, {"id": 0, "conclusion": "skipped"}]},
        f"{repository}/actions/jobs/{number}/logs": lambda call: (
            call.headers["authorization"] and f"{host.storage.url}/{number}"
        ),
        f"{repository}/commits/{commit}": {"files": [{"filename": "zebra.py"}]},
        f"{repository}/pulls/3": pull,
        f"{repository}/pulls": lambda call: [pull] * (call.fields["head"] == "ines:work"),
    }
    run = {
        "id": number,
        "name": workflow,
        "head_branch": "work",
        "head_sha": commit,
        "head_commit": {"message": "Align"},
    }
    run |= {"head_repository": {"full_name": "ines/shop"}} if fork else {"pull_requests": [{"number": 3}]}
    event = json.dumps({"action": "completed", "repository": {"full_name": "acme/shop"}, "workflow_run": run})
    body = (urlencode({"payload": event}) if as_form else event).encode()
    host.deliver("/ci/github", body, signed(body))
    return lambda: host.deliver("/ci/github", body, signed(body))


def test_github_gets_one_comment_and_only_when_there_is_something_to_say(host, kb):
    host.comments.append({"id": 1, "user": {"id": 6}, "body": f"{following.MARKER} by someone else"})
    github_run(host, "aaa", UNKNOWN)
    github_run(host, "bbb", as_form=True)
    assert (host.writes, kb.failures.listed()[0].ended_by[0].files) == (0, ["zebra.py"])
    again = github_run(host, "ccc", UNKNOWN)
    again()
    assert host.writes == 1 and "Seen 2 times in acme/shop" in host.comments[1]["body"]
    github_run(host, "ccc", LOCK_ERROR, workflow="Deploy")
    assert [word in host.comments[1]["body"] for word in ("CI / test", "Deploy / test", "Known fix")] == [True] * 3
    github_run(host, "ddd")
    github_run(host, "ccc", LOCK_ERROR, head="ddd")  # an old commit, run again
    assert (len(host.comments), host.writes, host.comments[1]["body"].endswith("`ddd` passed.\n")) == (2, 3, True)


def test_a_forks_pull_request_is_looked_up_and_its_pass_ends_nothing_of_ours(host, kb):
    github_run(host, "aaa", UNKNOWN)
    github_run(host, "bbb", fork=True)
    github_run(host, "ccc", LOCK_ERROR, fork=True)
    assert "Known fix" in host.comments[0]["body"] and not any(each.ended_by for each in kb.failures.listed())


def gitlab_event(host, commit, *errors):
    """A job that ran once for each error, of which None is a pass."""
    project, jobs = "/api/v4/projects/4", []
    for error in errors:
        finished = host.finished()
        jobs.insert(
            0, {"id": host.jobs, "name": "test", "status": "failed" if error else "success", "finished_at": finished}
        )
        host.server.replies[f"{project}/jobs/{host.jobs}/trace"] = f"\x1b[31m{error or 'done'}\x1b[0m\n".encode()
    host.serve_comments(f"{project}/merge_requests/2/notes", f"{project}/merge_requests/2/notes", "author")
    host.server.replies |= {
        f"{project}/pipelines/8/jobs": lambda call: jobs * (call.headers["private-token"] == "lab"),
        f"{project}/repository/commits/{commit}/diff": [{"new_path": "lock.py"}],
        f"{project}/merge_requests": [{"iid": 2, "sha": commit, "state": "opened"}],
    }
    pipeline = {"id": 8, "ref": "work", "sha": commit, "status": "failed" if errors[-1] else "success"}
    event = {"object_kind": "pipeline", "object_attributes": pipeline}
    return json.dumps(event | {"project": {"id": 4, "path_with_namespace": "acme/till"}}).encode()


def standard_headers(body, age=0):
    stamp = str(int(time.time() - age))
    signature = base64.b64encode(hmac.digest(SIGNING_KEY, f"m1.{stamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": "m1", "webhook-timestamp": stamp, "webhook-signature": f"v1,{signature}"}


def test_gitlab_counts_retried_jobs_and_keeps_its_note_up_to_date(host):
    host.deliver("/ci/gitlab", gitlab_event(host, "aaa", UNKNOWN, None), {"X-Gitlab-Token": "plain"})
    assert host.comments == []
    body = gitlab_event(host, "bbb", UNKNOWN)
    host.deliver("/ci/gitlab", body, standard_headers(body))
    assert "Passed on a retry 1 time of 1." in host.comments[0]["body"]
    host.deliver("/ci/gitlab", gitlab_event(host, "ccc", None), {"X-Gitlab-Token": "plain"})
    assert [each["body"].endswith("`ccc` passed.\n") for each in host.comments] == [True]


def test_only_signed_events_are_taken_and_other_kinds_are_let_pass(host, kb, monkeypatch):
    body = b'{"zen": "Keep it simple.", "object_kind": "push"}'
    for path, headers, status in [
        ("/ci/github", {}, 401),
        ("/ci/github", signed(b"another body"), 401),
        ("/ci/github", signed(body, "ping"), 204),
        ("/ci/gitlab", {"X-Gitlab-Token": ""}, 401),
        ("/ci/gitlab", standard_headers(body, age=3600), 401),
        ("/ci/gitlab", {"X-Gitlab-Token": "plain"}, 204),
    ]:
        assert host.client.post(path, content=body, headers=headers).status_code == status, headers
    monkeypatch.delenv("FIXBASE_CI_GITHUB_SECRET")
    assert client_for(kb).post("/ci/github", content=body, headers=signed(body)).status_code == 404


@pytest.mark.parametrize("form", ["slack", "mattermost", "teams"])
def test_the_digest_is_sent_once_a_week(kb, form, monkeypatch):
    monkeypatch.setattr(digest, "_HOUR", 0)
    client = client_for(kb)
    for collection, error in (("default", f"{UNKNOWN} for <!channel>"), ("finance", "PayrollError: no salaries")):
        run = {"project": "shop", "job": "test", "status": "failed", "log": error, "collection": collection}
        client.post("/v1/runs", json=run).raise_for_status()
    with standing_in() as chat:
        settings = CiSettings.load(digest_webhook=f"{chat.url}/hook", digest_format=form)
        for _ in range(2):
            digest.Digest(kb, settings, "https://fixes.example.com").send_if_due()
        text = json.dumps(chat.next_call().fields)
        assert chat.calls.empty()
    assert UNKNOWN in text and "fixes.example.com/failures/v1-" in text
    assert "Payroll" not in text and "<!channel>" not in text
