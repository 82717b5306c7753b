"""The history: what each change did, and undoing and redoing it."""

from fastapi import APIRouter, Response

from fixbase.api.http.curation import history_page
from fixbase.api.http.site import Editor
from fixbase.api.portal.diffs import marked
from fixbase.api.portal.pages import EditorForm, page, see_other

router = APIRouter()

_PAGE_SIZE = 30


@router.get("/history")
def history(context: Editor, record_id: str = "", collection: str = "", cursor: str = "", done: str = "") -> Response:
    changes = history_page(context, record_id, collection, cursor, _PAGE_SIZE)
    return page(
        context.request,
        "history.html",
        changes=changes,
        differences=context.kb.curation.differences(changes.items),
        marked=marked,
        chosen={"record_id": record_id, "collection": collection},
        is_first_page=not cursor,
        done=done,
    )


@router.post("/history/{change_id}/undo")
def undo(form: EditorForm, change_id: int) -> Response:
    context = form.context
    record = context.kb.curation.undo(change_id, actor=context.caller.name, collections=context.caller.collections)
    return see_other(context.request, "/history", record_id=record.id, collection=record.collection, done="undone")


@router.post("/history/{change_id}/redo")
def redo(form: EditorForm, change_id: int) -> Response:
    context = form.context
    record = context.kb.curation.redo(change_id, actor=context.caller.name, collections=context.caller.collections)
    return see_other(context.request, "/history", record_id=record.id, collection=record.collection, done="redone")
