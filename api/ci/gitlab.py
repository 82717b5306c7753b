"""GitLab's pipeline webhook."""

import base64
import binascii
import hmac
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from threading import Event
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from fixbase.api.chat.search import is_any_of
from fixbase.api.chat.settings import each_of
from fixbase.api.ci.following import Discussion
from fixbase.api.ci.host import Host
from fixbase.api.ci.settings import CiSettings, revealed
from fixbase.api.http.problems import invalid
from fixbase.ingest.readers.service_json import as_list, as_object
from fixbase.kb.activity.runs import Run

_FINISHED = ("success", "failed", "canceled", "manual")  # the last two may hold jobs that ran
_SIGNED_SECONDS = 300


class _Project(BaseModel):
    id: int
    path_with_namespace: str


class _Attributes(BaseModel):
    id: int
    ref: str = ""
    sha: str = Field(pattern=r"^\w+$")


class _MergeRequest(BaseModel):
    iid: int
    source_branch: str = ""
    source_project_id: int | None = None
    target_project_id: int | None = None


class _Event(BaseModel):
    project: _Project
    object_attributes: _Attributes
    merge_request: _MergeRequest | None = None
    commit: dict[str, Any] | None = None


def is_signed(headers: Mapping[str, str], body: bytes, settings: CiSettings) -> bool:
    """By the secret token as it is, or by a signature as in Standard Webhooks."""
    secrets, stamp = each_of(settings.ci_gitlab_secret), headers.get("webhook-timestamp", "")
    if is_any_of(headers.get("x-gitlab-token", ""), secrets):
        return True
    if not (stamp.isascii() and stamp.isdigit() and abs(time.time() - int(stamp[:20])) < _SIGNED_SECONDS):
        return False
    signed = f"{headers.get('webhook-id', '')}.{stamp}.".encode(errors="replace") + body
    digests = [hmac.digest(key, signed, "sha256") for secret in secrets for key in _keys(secret)]
    expected = [f"v1,{base64.b64encode(each).decode()}" for each in digests]
    return any(is_any_of(given, expected) for given in headers.get("webhook-signature", "").split())


def _keys(secret: str) -> Iterator[bytes]:
    yield secret.encode()
    with suppress(binascii.Error, ValueError):
        if secret.startswith("whsec_") and (key := base64.b64decode(secret.removeprefix("whsec_"), validate=True)):
            yield key


def pipeline_in(event: dict[str, Any], settings: CiSettings, stop: Event) -> "GitLabPipeline | None":
    status = as_object(event.get("object_attributes")).get("status")
    if event.get("object_kind") != "pipeline" or status not in _FINISHED:
        return None
    token, base = revealed(settings.ci_gitlab_token), settings.ci_gitlab_url.rstrip("/").removesuffix("/api/v4")
    host = Host(f"{base}/api/v4", {"PRIVATE-TOKEN": token}, token, "FIXBASE_CI_GITLAB_TOKEN", stop)
    try:
        return GitLabPipeline(host, _Event.model_validate(event))
    except ValidationError as error:
        raise invalid(error) from None


class GitLabPipeline:
    def __init__(self, host: Host, event: _Event) -> None:
        self.host, self.project, self._event = host, event.project.path_with_namespace, event
        self._path, request = f"/projects/{event.project.id}", event.merge_request
        self._branch = (request and request.source_branch) or event.object_attributes.ref
        self._fork = request and request.source_project_id not in (None, event.project.id) and request.source_project_id

    def jobs(self) -> Iterator[tuple[Run, str]]:
        pipeline = self._event.object_attributes
        listed = self.host.items(f"{self._path}/pipelines/{pipeline.id}/jobs", include_retried="true")
        passed = [job for job in listed if job.get("status") == "success"]
        diff = self.host.find(f"{self._path}/repository/commits/{pipeline.sha}/diff", per_page=100) if passed else []
        for job in passed + [job for job in listed if job.get("status") == "failed" and not job.get("allow_failure")]:
            report = {
                "project": self.project,
                "job": job.get("name"),
                "status": job["status"],
                "id": job["id"],
                "branch": f"{self._fork}:{self._branch}" if self._fork else self._branch,
                "commit": pipeline.sha,
                "message": as_object(self._event.commit).get("message"),
                "files": [as_object(each).get("new_path") for each in as_list(diff or [])],
                "url": job.get("web_url"),
                "finished_at": job.get("finished_at"),
            }
            is_wanted = not (self._fork and job["status"] == "success")  # a fork's log is never a baseline
            log = self.host.log(f"{self._path}/jobs/{int(job['id'])}/trace") if is_wanted else None
            yield Run.model_validate(report), log or ""

    def discussions(self) -> Iterator[Discussion]:
        """The event of a branch's pipeline names no merge request, so those of the branch are looked up."""
        pipeline, named = self._event.object_attributes, self._event.merge_request
        path = f"/projects/{(named and named.target_project_id) or self._event.project.id}/merge_requests"
        if named:
            requests = [as_object(self.host.get(f"{path}/{named.iid}"))]
        else:
            requests = self.host.items(path, state="opened", source_branch=self._branch)
        for request in requests:
            # A pipeline for merged results runs on a commit of its own.
            is_latest = pipeline.sha == request.get("sha") or pipeline.id == as_object(
                request.get("head_pipeline")
            ).get("id")
            if is_latest and request.get("state", "opened") == "opened":
                notes = f"{path}/{int(request['iid'])}/notes"
                yield Discussion(notes, notes, "PUT", "author")
