"""Webhooks of GitHub Actions and GitLab CI. Each route checks a secret of its own, and is off while that is unset."""

import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from fixbase.api.chat.search import json_object, switched_off
from fixbase.api.ci import github, gitlab
from fixbase.api.ci.following import Pipeline, follow
from fixbase.api.ci.settings import CiSettings
from fixbase.api.http.limits import BoundedExecutor
from fixbase.api.http.site import Site
from fixbase.kb.exceptions import FixbaseError

__all__ = ["ci_router"]

_QUEUE = 1000
_log = logging.getLogger(__name__)


def ci_router(site: Site) -> APIRouter:
    """Both hosts give a webhook ten seconds, so the logs are fetched after it is answered."""
    settings, router = CiSettings.load(), APIRouter(prefix="/ci", include_in_schema=False)
    workers, stop = BoundedExecutor(2, _QUEUE), site.syncs.stop

    def accept(request: Request, pipeline: Pipeline | None) -> Response:
        if pipeline is None:  # GitLab switches off a hook that refuses events
            return Response(status_code=204)
        portal_url = site.portal_url(request)
        workers.submit(_logged(lambda: follow(site.service, pipeline, settings, portal_url), pipeline))
        return Response(status_code=202)

    @router.post("/github")
    async def github_event(request: Request) -> Response:
        if not settings.ci_github_secret:
            raise switched_off("FIXBASE_CI_GITHUB_SECRET")
        body = await request.body()
        if not github.is_signed(request.headers, body, settings):
            raise HTTPException(401, "The signature is wrong. Give the webhook the secret in FIXBASE_CI_GITHUB_SECRET.")
        return accept(request, github.run_in(request.headers, _event(body), settings, stop))

    @router.post("/gitlab")
    async def gitlab_event(request: Request) -> Response:
        if not settings.ci_gitlab_secret:
            raise switched_off("FIXBASE_CI_GITLAB_SECRET")
        body = await request.body()
        if not gitlab.is_signed(request.headers, body, settings):
            raise HTTPException(401, "The token is wrong. Give the webhook the secret in FIXBASE_CI_GITLAB_SECRET.")
        return accept(request, gitlab.pipeline_in(_event(body), settings, stop))

    return router


def _event(body: bytes) -> dict[str, Any]:
    """GitHub's default content type is a form, with the JSON in `payload`."""
    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace"), keep_blank_values=True)["payload"][0].encode()
    return json_object(body)


def _logged(work: Callable[[], None], pipeline: Pipeline) -> Callable[[], None]:
    def run() -> None:
        try:
            work()
        except Exception as error:
            remedy, is_a_bug = "Redeliver the webhook once that is put right.", not isinstance(error, FixbaseError)
            _log.warning("A run of %s was not followed up. %s %s", pipeline.project, error, remedy, exc_info=is_a_bug)

    return run
