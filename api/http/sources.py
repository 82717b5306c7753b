"""Routes by which admins watch and start syncs. Sources are added on the command line, where their tokens are."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from fixbase.api.http.paging import Page
from fixbase.api.http.site import Admin, RequestContext
from fixbase.kb.admin.sources import SkippedItem, Source

router = APIRouter(tags=["operations"])


class SourceStatus(BaseModel):
    name: str
    kind: str
    target: str
    collection: str
    options: dict[str, Any]
    every_seconds: int | None
    threads: int = Field(description="How many are stored.")
    syncing: bool
    last_attempt: datetime | None
    last_success: datetime | None
    last_error: str | None = Field(description="Why the last sync failed or paused. Null if it finished.")
    counts: dict[str, int] = Field(description="Of the last sync.")
    skips: list[SkippedItem] = Field(description="Up to 100 items that syncs left out, bad input first.")


@router.get("/v1/sources")
def list_sources(context: Admin) -> Page[SourceStatus]:
    """Every source, with the state of its syncs."""
    context.caller.require_all_collections()
    return Page(items=[_status(context, source) for source in context.kb.sources.all()], next_cursor=None)


@router.post("/v1/sources/{name:path}/sync", status_code=202)
def start_sync(
    context: Admin, name: str, full: Annotated[bool, Query(description="Read everything again.")] = False
) -> SourceStatus:
    """Start a sync, unless one is running. It has ended when `syncing` is false."""
    context.caller.require_all_collections()
    source = context.kb.sources.get(name)
    context.site.syncs.start(name, full=full)
    return _status(context, source)


def _status(context: RequestContext, source: Source) -> SourceStatus:
    syncing = context.site.syncs.is_running(source.name)
    # Read again, so that a sync which has just ended shows with its results.
    fields = (source if syncing else context.kb.sources.get(source.name)).model_dump(exclude={"cursor"})
    return SourceStatus(**fields, threads=len(context.kb.threads.ids_from(source.name)), syncing=syncing)
