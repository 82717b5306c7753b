"""Routes for those who run the server: probes, metrics and keys."""

from datetime import datetime

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from fixbase.api.http.paging import Page
from fixbase.api.http.search import MAX_FILTER_VALUES
from fixbase.api.http.site import Admin, Anyone, Reader, site_of
from fixbase.kb.admin.keys import Role, parse_expiry

router = APIRouter(tags=["operations"])

_NO_KEY: dict[str, list[str]] = {"security": []}


class Health(BaseModel):
    status: str = "ok"


class Grant(BaseModel):
    name: str = Field(min_length=1, description="Up to 100 letters, digits and . _ - @ + / : characters.")
    role: Role = "reader"
    collections: list[str] | None = Field(None, min_length=1, max_length=MAX_FILTER_VALUES, description="Null is all.")


class KeyRequest(Grant):
    expires: str | None = Field(
        None, description="A period such as `90d` or `12h`, or an ISO date or time. Null is never."
    )


class ListedKey(Grant):
    created: datetime
    revoked: datetime | None
    expires: datetime | None


class NewKey(Grant):
    key: str = Field(description="It cannot be shown again.")
    expires: datetime | None


@router.get("/healthz", openapi_extra=_NO_KEY)
async def health() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", openapi_extra=_NO_KEY)
async def readiness(request: Request) -> Health:
    """200 once searches are fast. Before that they are answered by words alone."""
    if not site_of(request).kb.ready:
        raise HTTPException(503, "The model and the indexes are still loading.", {"Retry-After": "1"})
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(context: Reader) -> Response:
    """For Prometheus."""
    context.caller.require_all_collections()
    return Response(context.site.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/me")
async def get_caller(context: Anyone) -> Grant:
    """Who the server takes the caller to be."""
    caller = context.caller
    collections = None if caller.collections is None else list(caller.collections)
    return Grant.model_construct(name=caller.name, role=caller.role, collections=collections)


@router.get("/v1/keys")
def list_keys(context: Admin) -> Page[ListedKey]:
    """Every key, revoked and expired ones too."""
    context.caller.require_all_collections()
    keys = [ListedKey.model_construct(**key.model_dump(exclude={"digest"})) for key in context.kb.keys.all()]
    return Page(items=keys, next_cursor=None)


@router.post("/v1/keys")
def create_key(context: Admin, grant: KeyRequest) -> NewKey:
    """Make a key."""
    context.caller.require_all_collections()
    expires = None if grant.expires is None else parse_expiry(grant.expires)
    key = context.kb.keys.create(grant.name, grant.role, grant.collections, expires)
    return NewKey(**grant.model_dump(exclude={"expires"}), key=key, expires=expires)


@router.delete("/v1/keys/{name:path}", status_code=204)
def revoke_key(context: Admin, name: str) -> None:
    """Revoke a key, and end the sessions opened with it."""
    context.caller.require_all_collections()
    context.kb.keys.revoke(name)
