"""The Failures page: what the runs reported and what people searched for in vain, beside what the base was worth."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response

from fixbase.api.common.addresses import path_of
from fixbase.api.http.paging import Page, ranked_page
from fixbase.api.http.runs import Confirmation, confirm_fix
from fixbase.api.http.site import Editor, Reader, RequestContext
from fixbase.api.portal.pages import EditorForm, page, see_other
from fixbase.api.reply import history
from fixbase.kb.activity.gaps import Gap
from fixbase.kb.activity.runs import Listed, View
from fixbase.kb.activity.runs.listing import NEW_DAYS
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.records import Record

router = APIRouter()

_PAGE_SIZE = 30
_MAX_LISTED = 1500
_CHECK_SECONDS = 0.05  # for finding fixes while the page loads; the server checks the rest in the background
_COUNTED: tuple[View, ...] = ("new", "flaky", "drafts")


@dataclass
class Row:
    """One error, as runs reported it, as people searched for it, or both."""

    failure: Listed | None = None
    gap: Gap | None = None
    fix: Record | None = None

    @property
    def count(self) -> int:
        return (self.failure.count if self.failure else 0) + (self.gap.searches if self.gap else 0)


@router.get("/failures")
async def failures_page(context: Reader, view: View = "frequent", cursor: str = "", done: str = "") -> Response:
    def rendered() -> Response:
        kb, collections = context.kb, context.caller.collections
        return page(
            context.request,
            "failures.html",
            rows=_rows(context, view, cursor),
            view=view,
            counts={each: kb.failures.count(each, collections) for each in _COUNTED},
            figures=kb.worth.figures(collections) if context.caller.has("editor") else None,
            settings=kb.settings,
            words=history,
            done=done,
        )

    return await context.site.searches.run(rendered)


@router.get("/gaps")
async def gaps(context: Editor, cursor: str = "") -> Response:
    return await failures_page(context, "unfixed", cursor)


@router.post("/gaps/dismiss")
def dismiss_gap(form: EditorForm) -> Response:
    form.context.kb.gaps.dismiss(form["signature"], form.context.caller.collections)
    return see_other(form.context.request, "/failures" if form["view"] else "/gaps", view=form["view"])


@router.get("/failures/{fingerprint}")
def failure_page(context: Reader, fingerprint: str) -> Response:
    failures, collections = context.kb.failures, context.caller.collections
    failures.look_for_fixes([failures.get(fingerprint, collections).fingerprint], collections, seconds=1)
    row = _with_fix(context, Row(failures.get(fingerprint, collections)))
    runs = failures.occurrences(fingerprint, collections)
    return page(context.request, "failure.html", row=row, runs=runs, words=history)


@router.post("/failures/{fingerprint}")
def settle_draft(form: EditorForm, fingerprint: str) -> Response:
    context = form.context
    if form["action"] == "discard":
        context.kb.failures.discard_draft(fingerprint, context.caller.collections)
        return see_other(context.request, "/failures", view=form["view"])
    record = confirm_fix(context, fingerprint, Confirmation(text=form["text"], commit=form["commit"]))
    if form["view"]:  # more drafts may be waiting there
        return see_other(context.request, "/failures", view=form["view"], done="added")
    return see_other(context.request, path_of(record), done="added")


def _rows(context: RequestContext, view: View, cursor: str) -> Page[Row]:
    failures, collections = context.kb.failures, context.caller.collections

    def listed() -> Page[Row]:
        return ranked_page(lambda count: _first(context, view, min(count, _MAX_LISTED)), cursor, _PAGE_SIZE)

    rows = listed()
    shown = [row.failure.fingerprint for row in rows.items if row.failure]
    if failures.look_for_fixes(shown, collections, seconds=_CHECK_SECONDS):
        rows = listed()
    return Page(items=[_with_fix(context, row) for row in rows.items], next_cursor=rows.next_cursor)


def _first(context: RequestContext, view: View, count: int) -> list[Row]:
    kb, collections = context.kb, context.caller.collections
    rows = {each.fingerprint: Row(each) for each in kb.failures.listed(view, collections, limit=count)}
    takes_gaps = context.caller.has("editor") and view in ("frequent", "unfixed", "new")
    week_ago = datetime.now(UTC) - timedelta(NEW_DAYS)
    for gap in kb.gaps.open(collections, limit=count) if takes_gaps else ():
        if gap.fingerprint in rows:
            rows[gap.fingerprint].gap = gap
            continue
        row = Row(gap=gap)
        with suppress(NotFoundError):
            row.failure = kb.failures.get(gap.fingerprint, collections)
        if view != "new" or all(each.first_seen > week_ago for each in (gap, row.failure) if each):
            rows[gap.fingerprint] = row
    return sorted(rows.values(), key=lambda row: -row.count)[:count]


def _with_fix(context: RequestContext, row: Row) -> Row:
    if row.failure and (fix := row.failure.fix):
        with suppress(NotFoundError):
            row.fix = context.kb.get(fix.id, [fix.collection])
    return row
