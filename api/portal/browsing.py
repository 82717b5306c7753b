"""A record's page, and browsing."""

import math
from functools import lru_cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from fixbase.api.http.records import Repeatable
from fixbase.api.http.site import Anyone, RequestContext
from fixbase.api.portal.pages import fragment, page
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.filters import Collections, Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Record

router = APIRouter()

_PAGE_SIZE = 30
_FACET_SIZE = 40


@router.get("/records/{id:path}")
async def record_page(context: Anyone, id: str, collection: str = "", lang: str = "", done: str = "") -> Response:
    def rendered() -> Response:
        within = context.caller.within(collection)
        try:
            values = _shown(context, context.kb.get(id, within), lang)
        except NotFoundError:
            if not context.caller.has("editor"):
                raise
            values = _deleted(context, context.kb.records.find(id, within, hidden=True)[1], lang)
        return page(context.request, "record.html", **values, done=done)

    return await context.site.searches.run(rendered)


@router.get("/widget/records/{id:path}")
async def widget_record(context: Anyone, id: str, collection: str = "", lang: str = "") -> Response:
    def rendered() -> Response:
        record = context.kb.get(id, context.caller.within(collection))
        return fragment(context.request, "record_body.html", **_shown(context, record, lang))

    return await context.site.searches.run(rendered)


@router.get("/browse")
def browse_page(
    context: Anyone,
    tag: Repeatable = None,
    source: str = "",
    collection: str = "",
    solved: bool = False,
    order: Literal["", "added"] = "",
    number: Annotated[int, Query(alias="page", ge=1)] = 1,
) -> Response:
    kb, visible, within = context.kb, _hashable(context.caller.collections), context.caller.within(collection)
    filters = Filters(tuple(tag or ()), source, None, solved, _hashable(within))
    total = kb.records.count(filters)
    last = max(1, math.ceil(total / _PAGE_SIZE))
    number = min(number, last)
    return page(
        context.request,
        "browse.html",
        chosen={"tag": tag or [], "source": source, "collection": collection, "solved": solved},
        order=order,
        records=kb.records.listed(filters, (number - 1) * _PAGE_SIZE, _PAGE_SIZE, by_date=not order),
        total=total,
        number=number,
        last=last,
        facets=_facets(kb, filters, visible, kb.revision()),
    )


@lru_cache(maxsize=128)
def _facets(kb: KnowledgeBase, filters: Filters, visible: Collections, revision: object) -> dict[str, dict[str, int]]:
    """Counting tags reads every record's, so the counts are kept until the store changes."""
    return kb.records.facets(filters, visible, _FACET_SIZE)


def _hashable(collections: Collections) -> Collections:
    return None if collections is None else tuple(collections)


def _shown(context: RequestContext, record: Record, language: str) -> dict[str, Any]:
    translated = [each for solution in record.solutions for each in solution.translations]
    languages = sorted({each.language for each in record.translations} | {each.language for each in translated})
    return {
        "related": context.kb.related(record, context.caller.collections),
        "record": _in_language(record, language),
        "languages": languages,
        "language": language if language in languages else record.language,
    }


def _deleted(context: RequestContext, record: Record, language: str) -> dict[str, Any]:
    """An editor may look at a deleted record before bringing it back."""
    changes = context.kb.curation.history(record.id, collections=[record.collection])
    deletion = next((change for change in changes if change.action == "deleted" and not change.undone), None)
    return _shown(context, record, language) | {"is_deleted": True, "deletion": deletion, "can_vote": False}


def _in_language(record: Record, language: str) -> Record:
    """What has no translation stays in the original."""
    for translation in record.translations:
        if translation.language == language:
            record.title, record.problem = translation.title or record.title, translation.problem or record.problem
    for solution in record.solutions:
        solution.text = next((each.text for each in solution.translations if each.language == language), solution.text)
    return record
