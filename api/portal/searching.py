"""The search page, the widget's results, and feedback."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from fixbase.api.common.addresses import path_of
from fixbase.api.common.pastes import Log, read_log
from fixbase.api.http.limits import MAX_SEARCH_BODY_BYTES
from fixbase.api.http.search import (
    SearchOptions,
    add_notice,
    checked_options,
    filters_of,
    options_in,
    search,
    weight_of,
)
from fixbase.api.http.site import Anyone, RequestContext
from fixbase.api.portal.excerpt import in_context, safe_text
from fixbase.api.portal.pages import ReaderForm, fragment, page, see_other, with_query
from fixbase.api.reply.model import Reply
from fixbase.kb.failures import find_failures
from fixbase.kb.filters import Filters
from fixbase.kb.results import FoundError, SearchReply

router = APIRouter()

_MAX_SHARED = 600  # characters of a paste that goes into its address whole
_MAX_SHARED_BYTES = 2000  # escaped, they stay within the 8 KB that proxies allow
_MAX_ECHOED = 200_000  # as much as the script lets into the box
_MAX_PREFILLED = 1000


@router.get("/")
async def search_page(context: Anyone, q: str = "") -> Response:
    options = checked_options(options_in(context.request.query_params))
    if q.strip():
        return await context.site.searches.run(lambda: _results_page(context, q, options))
    records = await run_in_threadpool(context.kb.records.count, Filters(collections=context.caller.collections))
    return page(context.request, "search.html", options=options, filters=_filters(options), records=records)


@router.post("/")
async def search_form(context: Anyone) -> Response:
    """It needs no form token: a search changes no record, and another site cannot read the reply.

    The page's script sends `visit`, and sets the address itself. `again` is Back or a reload, and so no new search.
    """
    async with context.request.form(max_files=1, max_fields=100, max_part_size=MAX_SEARCH_BODY_BYTES) as form:
        options = checked_options(options_in(form))
        file, typed, visit = form.get("file"), form.get("q"), form.get("visit")
        log = await file.read() if isinstance(file, UploadFile) else b""
    typed = typed if isinstance(typed, str) else ""

    def answer() -> Response:
        paste, notice = read_log(log, options.encoding) if log else Log(typed.replace("\r\n", "\n"))
        if not paste.strip() or (len(paste) <= _MAX_SHARED and not visit and not notice):
            return see_other(context.request, "/", q=safe_text(paste).rstrip(), **_filters(options), line=options.line)
        return _results_page(context, paste, options, visit, notice)

    return await context.site.executor_for(weight_of(log) + len(typed)).run(answer)


@router.post("/widget")
async def widget_results(context: Anyone, visit: str = "") -> Response:
    options, log = checked_options(options_in(context.request.query_params)), await context.request.body()

    def answer() -> Response:
        paste, notice = read_log(log, options.encoding)
        results = _results(context, paste, options, visit)
        add_notice(results["reply"], notice)
        return fragment(context.request, "results.html", **results)

    return await context.site.executor_for(weight_of(log)).run(answer)


@router.post("/feedback")
def feedback(form: ReaderForm) -> Response:
    context = form.context
    votes = context.kb.feedback
    act = partial(votes.vote, helped=form["helped"] == "true") if form["helped"] else votes.withdraw
    record = act(
        form["record_id"],
        form["solution_id"],
        voter=context.caller.identity,
        error=form["error"] or None,
        collections=context.caller.within(form["collection"]),
    )
    if context.request.headers.get("accept") == "application/json":
        return Response(record.model_dump_json(include={"solutions"}), media_type="application/json")
    return see_other(context.request, path_of(record), done="voted" if form["helped"] else "withdrawn")


def _results_page(
    context: RequestContext, paste: str, options: SearchOptions, visit: Any = None, notice: str | None = None
) -> Response:
    results = _results(context, paste, options, visit)
    add_notice(results["reply"], notice)
    query, line = _shareable(paste, results["reply"], results["failure"], options)
    is_cut = len(paste) > _MAX_ECHOED
    return page(
        context.request,
        "search.html",
        **results,
        address=query and with_query("/", q=query, **_filters(options), line=line),
        echo=query if is_cut else safe_text(paste),
        is_cut=is_cut,
    )


def _results(context: RequestContext, paste: str, options: SearchOptions, visit: Any) -> dict[str, Any]:
    if visit == "again":
        reply = context.kb.search(paste, options.limit, filters_of(context, options), line=options.line)
    else:
        reply = search(context, paste, options)
    failure = next((error for error in reply.errors if options.line in (None, error.line)), None)
    found = find_failures(paste) if options.line else reply.errors  # a search by line lists only that line's error
    return {
        "reply": reply,
        "shown": Reply.of(reply, None),
        "options": options,
        "filters": _filters(options),
        "failure": failure,
        "others": [error for error in found if failure and error.line != failure.line],
        "lines": in_context(paste, failure) if failure else [],
        "asked": failure.text if failure else _start_of(paste),
    }


def _shareable(
    paste: str, reply: SearchReply, failure: FoundError | None, options: SearchOptions
) -> tuple[str, int | None]:
    """The query and the line for the result's address: a short paste whole, and of a longer one its failure."""
    if len(paste) <= _MAX_SHARED:
        return safe_text(paste).rstrip(), options.line
    text = failure.text if failure else _start_of(paste) if reply.results else ""
    query = text.encode(errors="replace")[:_MAX_SHARED_BYTES].decode(errors="ignore")
    return query, 1 if failure and not reply.alert else None


def _start_of(paste: str) -> str:
    return safe_text(paste[: 20 * _MAX_PREFILLED]).strip()[:_MAX_PREFILLED]


def _filters(options: SearchOptions) -> dict[str, Any]:
    chosen = options.model_dump(include={"source", "language", "solved"})
    return chosen | {"tag": options.tags, "collection": options.collections}
