"""A few records that the tests of curation, the API and the portal share."""

from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.threads import Thread

LOCK_ERROR = "Error: could not acquire the sprocket lock held by another deployment"
QUOTA_ERROR = "fatal: gizmo quota exceeded for the staging tenant"
UNKNOWN_ERROR = "FrobnicationError: flange 7 refuses to mesh with its pinion"
PRIVATE_ERROR = "panic: zeppelin vault is sealed against payroll exports"

LOCK = {
    "id": "wiki:deploy/lock",
    "site": "wiki",
    "title": "The sprocket lock is held",
    "body": f"Deploying stops with:\n\n```\n{LOCK_ERROR}\n```",
    "format": "markdown",
    "kind": "qa",
    "tags": ["deploy"],
    "author": "ada",
    "licence": "CC BY-SA 4.0",
    "created": "2021-03-04T05:06:07Z",
    "errors": [LOCK_ERROR],
    "answers": [
        {"id": "1", "body": "Release it:\n\n```sh\nsprocket unlock --all\n```", "score": 9, "author": "grace"},
        {"id": "2", "body": "Remove the state folder:\n\n```sh\nrm -rf .sprocket\n```", "score": 2},
    ],
}
QUOTA = {
    "id": "wiki:quota",
    "site": "wiki",
    "title": "Gizmo quota exceeded",
    "tags": ["gizmo"],
    "kind": "qa",
    "errors": [QUOTA_ERROR],
    "answers": [{"body": "Raise it with `gizmo quota set 20`."}],
}
PRIVATE = {
    "id": "zeppelin:vault",
    "site": "zeppelin-notes",
    "title": "The zeppelin vault is sealed",
    "tags": ["zeppelin"],
    "kind": "qa",
    "errors": [PRIVATE_ERROR, LOCK_ERROR],
    "answers": [{"body": "Run `zeppelin unseal` on the payroll host."}],
}


def fill(kb):
    """Two records in `default`, and one in `internal`."""
    add_thread(kb, Thread(**LOCK))
    add_thread(kb, Thread(**QUOTA))
    add_thread(kb, Thread(**PRIVATE), collection="internal")
    return kb


def fake_token():
    return "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"


def runbook(service):
    """One of many pages that a team made from one template."""
    return (
        f"# The {service} service is down\n\n## Symptoms\n\nThe pager fires, requests to the service time out at the "
        "gateway, and the dashboard shows that no replica is ready. This usually follows a rotation of the database's "
        "certificate, which running replicas do not pick up by themselves.\n\n"
        "```\nError: upstream connect error or disconnect before headers\n```\n\n"
        "## Fix\n\nTell the channel what you are about to do, then restart the replicas one by one and watch the "
        f"dashboard until all are ready again.\n\n```sh\nkubectl rollout restart deployment/{service}\n```\n"
    )
