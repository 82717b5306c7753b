"""Routes that read: records, their facets, and the feed for other portals."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from fixbase.api.common.addresses import path_of
from fixbase.api.http.paging import Cursor, Limit, Page, ranked_page
from fixbase.api.http.printing import json_response
from fixbase.api.http.search import MAX_FILTER_VALUES
from fixbase.api.http.site import Anyone
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import Stats
from fixbase.kb.records import Record

router = APIRouter(prefix="/v1", tags=["records"])

InCollection = Annotated[str | None, Query(description="Which one, where several collections hold this id.")]
Repeatable = Annotated[list[str] | None, Query(max_length=MAX_FILTER_VALUES)]

_MAX_DOCUMENT_TEXT = 30_000


class Count(BaseModel):
    name: str
    records: int


class BackstageDocument(BaseModel):
    title: str
    text: str
    location: str
    id: str
    tags: list[str]
    source: str | None
    collection: str


@router.get("/records")
def list_records(
    context: Anyone,
    tag: Repeatable = None,
    source: str | None = None,
    language: str | None = None,
    solved: bool = False,
    collection: Repeatable = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Record]:
    """Newest first."""
    filters = Filters(tag or (), source, language, solved, context.caller.within(collection))
    page = context.kb.records.page(filters, cursor, limit)
    return Page(items=page.records, next_cursor=page.next_cursor)


@router.get("/records/{id:path}", response_model=Record)
def get_record(context: Anyone, id: str, collection: InCollection = None) -> Response:
    """By id or alias."""
    return json_response(context.request, context.kb.get(id, context.caller.within(collection)))


@router.get("/related/{id:path}")
async def list_related(context: Anyone, id: str, collection: InCollection = None) -> Page[Record]:
    """The few records that are most like this one."""

    def related() -> Page[Record]:
        record = context.kb.get(id, context.caller.within(collection))
        return Page(items=list(context.kb.related(record, context.caller.collections)), next_cursor=None)

    return await context.site.searches.run(related)


@router.get("/facets/{facet}")
def list_facet(
    context: Anyone,
    facet: Literal["tags", "sources", "languages", "collections"],
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[Count]:
    """The values by which records can be filtered, most used first."""

    def first(count: int) -> list[Count]:
        counts = getattr(context.kb.records, facet)(context.caller.collections, count)
        return [Count(name=name, records=records) for name, records in counts.items()]

    return ranked_page(first, cursor, limit)


@router.get("/stats")
def get_stats(context: Anyone) -> Stats:
    """Counts over the caller's collections."""
    return context.kb.stats(context.caller.collections)


@router.get("/feeds/backstage")
def list_backstage_documents(
    context: Anyone, collection: Repeatable = None, cursor: Cursor = None, limit: Limit = 100
) -> Page[BackstageDocument]:
    """Every record in the shape that a Backstage search collator yields."""
    page = context.kb.records.page(Filters(collections=context.caller.within(collection)), cursor, limit)
    portal_url = context.site.portal_url(context.request)
    return Page(items=[_document(record, portal_url) for record in page.records], next_cursor=page.next_cursor)


def _document(record: Record, portal_url: str) -> BackstageDocument:
    parts = [*record.errors, *(solution.text for solution in record.solutions[:3]), record.problem]
    return BackstageDocument(
        text="\n\n".join(filter(None, parts))[:_MAX_DOCUMENT_TEXT] or record.title,
        location=portal_url + path_of(record),
        **record.model_dump(include={"title", "id", "tags", "source", "collection"}),
    )
