"""The admins' page of sources."""

from fastapi import APIRouter, Response

from fixbase.api.http.site import Admin
from fixbase.api.http.sources import list_sources, start_sync
from fixbase.api.portal.pages import EditorForm, page, see_other
from fixbase.kb.admin.sources import as_flags, as_interval

router = APIRouter()

_REFRESH_SECONDS = 5


@router.get("/sources")
def sources_page(context: Admin) -> Response:
    sources = list_sources(context).items
    headers = {"Refresh": str(_REFRESH_SECONDS)} if any(source.syncing for source in sources) else None
    return page(context.request, "sources.html", 200, headers, sources=sources, flags=as_flags, interval=as_interval)


@router.post("/sources/sync")
def sync_now(form: EditorForm, context: Admin) -> Response:
    start_sync(context, form["name"], full=bool(form["full"]))
    return see_other(context.request, "/sources")
