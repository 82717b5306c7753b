"""Editors' pages: write, edit, merge, delete, upload, review. A refused form comes back filled in."""

from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter, Response
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from fixbase.api.common.addresses import path_of
from fixbase.api.http import adding
from fixbase.api.http.curation import list_review
from fixbase.api.http.problems import refusal_for
from fixbase.api.http.site import Editor, RequestContext
from fixbase.api.portal.excerpt import safe_text
from fixbase.api.portal.outlines import as_title, with_examples
from fixbase.api.portal.pages import EditorForm, Form, page, see_other
from fixbase.api.portal.signing_in import error_page
from fixbase.api.portal.unsaved import changed_fields
from fixbase.ingest import ids, loose_fields
from fixbase.ingest.inputs import ReadOptions, parse_map
from fixbase.ingest.readers.note_outline import fenced
from fixbase.ingest.threads import Answer, Thread, explain
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.activity.review import REVIEW_DAYS
from fixbase.kb.exceptions import ConflictError, FixbaseError, InputError, StoreError
from fixbase.kb.records import Record
from fixbase.kb.text.redaction import redact

router = APIRouter()

_PAGE_SIZE = 30
_MAX_SUGGESTED_TITLE = 100
_MAX_ERROR_LINES = 12


@router.get("/new")
def new_page(context: Editor, error: str = "") -> Response:
    error = safe_text(error).strip()
    typed = {"error": with_examples(error), "title": as_title(error).partition("\n")[0][:_MAX_SUGGESTED_TITLE]}
    has_examples = typed["error"] != error
    if error.startswith("[FIRING] ") and "\n" not in error:  # the gap of an alert, whose runbook is found by its name
        typed = {"error": "", "title": error.partition(" ")[2]}
    askers = context.kb.gaps.askers(error, context.caller.collections) if error else {}
    # The fix goes where most of those who asked will find it, even if that collection holds nothing yet.
    names = [*_writable(context), *(name for seen in askers for name in seen or ())]
    reach = {name: sum(count for seen, count in askers.items() if seen is None or name in seen) for name in names}
    typed["collection"] = max(reach, key=reach.__getitem__) if askers else ""
    return _new_page(context, typed, has_examples=has_examples, askers_see=sorted(filter(None, askers)))


@router.post("/new")
def add_fix(form: EditorForm) -> Response:
    context = form.context
    try:
        record = adding.add_record(context, _thread(form), form["collection"], "portal")
    except FixbaseError as error:
        return _new_page(context, form, **_refused(error))
    if not record.solutions and form["fix"].strip():  # the normaliser took it for small talk, but a person meant it
        edit = RecordEdit(add_solution=form["fix"])
        context.kb.curation.edit(record.id, edit, actor=context.caller.name, collections=[record.collection])
    return see_other(context.request, path_of(record), done="added")


@router.get("/edit/{id:path}")
def edit_page(context: Editor, id: str, collection: str = "") -> Response:
    return _edit_page(context, context.kb.get(id, context.caller.within(collection)))


@router.post("/edit/{id:path}")
def save_edit(form: EditorForm, id: str, collection: str = "") -> Response:
    context = form.context
    record = context.kb.get(id, context.caller.within(collection))
    curation, actor, within = context.kb.curation, context.caller.name, [record.collection]
    try:
        if form["action"] == "delete":
            curation.delete(id, actor=actor, collections=within, revision=form["revision"] or None)
            return see_other(
                context.request, "/history", record_id=record.id, collection=record.collection, done="deleted"
            )
        if form["action"] == "merge":
            record = curation.merge(id, _id_in(form["into"]), actor=actor, collections=within)
            return see_other(context.request, path_of(record), done="merged")
        curation.edit(id, _edit(form), actor=actor, collections=within)
    except FixbaseError as error:
        if context.kb.records.find(id, within, hidden=True)[1].id != record.id:  # merged: there is no form to show
            return error_page(context.request, refusal_for(error))
        return _edit_page(context, context.kb.get(id, within), form, error)
    return see_other(context.request, path_of(record), done="saved")


@router.get("/upload")
def upload_page(context: Editor) -> Response:
    return _upload_page(context)


@router.post("/upload")
async def upload(form: EditorForm) -> Response:
    def ingested() -> Response:
        try:
            file = form.data.get("file")
            if not isinstance(file, UploadFile) or not file.filename:
                raise InputError("Choose a file to upload.")
            field_map = parse_map(form["map"].split("\n")[:50])
            options = ReadOptions(encoding=form["encoding"], field_map=field_map, internal_notes=bool(form["private"]))
            report = adding.ingest_upload(form.context, file, form["collection"], options)
        except InputError as error:
            return _upload_page(form.context, **_refused(error))
        return _upload_page(form.context, report=report)

    return await form.context.site.uploads.run(ingested)


@router.get("/review")
def review(context: Editor, owner: str = "", cursor: str = "", done: str = "") -> Response:
    due = list_review(context, REVIEW_DAYS, owner, cursor, _PAGE_SIZE)
    return page(context.request, "review.html", due=due, days=REVIEW_DAYS, owner=owner, done=done)


@router.post("/review")
def mark_reviewed(form: EditorForm) -> Response:
    context, edit = form.context, RecordEdit(reviewed=date.today().isoformat())
    within = context.caller.within(form["collection"])
    for record_id in form.all("id"):
        context.kb.curation.edit(record_id, edit, actor=context.caller.name, collections=within)
    return see_other(context.request, "/review", owner=form["owner"], done="saved")


def _new_page(context: RequestContext, typed: Form | dict[str, str], **values: Any) -> Response:
    return page(context.request, "new.html", typed=typed, collections=_writable(context), **values)


def _upload_page(context: RequestContext, **values: Any) -> Response:
    return page(context.request, "upload.html", collections=_writable(context), **values)


def _edit_page(
    context: RequestContext, record: Record, form: Form | None = None, error: Exception | None = None
) -> Response:
    """After a refusal it shows the record as it stands, with what was typed in the fields that this person changed."""
    typed: dict[str, Any] = {name: form[name] for name in changed_fields(form.data)} if form else {}
    if form:
        typed |= {"remove": form.all("remove")} | ({"errors": _errors(form)} if "errors" in typed else {})
    shown = {f"solution:{solution.id}" for solution in record.solutions}
    orphans = [text for name, text in typed.items() if name.startswith("solution:") and name not in shown]
    typed["add_solution"] = "\n\n".join(filter(None, [*orphans, typed.get("add_solution")]))
    clashes = error.parts if isinstance(error, ConflictError) else ()
    return page(
        context.request,
        "edit.html",
        record=record,
        related=[] if isinstance(error, StoreError) else context.kb.related(record, [record.collection]),
        source=context.kb.curation.changed_source(record),
        typed=typed,
        is_orphaned=bool(orphans),
        clashes=clashes,
        # Only a clash that was shown may be overwritten.
        revision=form["revision"]
        if form and form["revision"] and not clashes and not form["action"]
        else record.revision,
        **(_refused(error) if error else {}),
    )


def _refused(error: Exception) -> dict[str, Any]:
    refusal = refusal_for(error)
    return {"status": refusal.status_code, "problem": refusal.detail}


def _writable(context: RequestContext) -> list[str]:
    known = context.caller.collections or context.kb.records.collections(context.caller.collections)
    return list(dict.fromkeys([context.caller.collection_for_writing(None), *known]))


def _thread(form: Form) -> Thread:
    title, error, fix = redact(form["title"].strip()), safe_text(form["error"]).strip(), form["fix"].strip()
    if not title:
        raise InputError("A record needs a title.")
    body = "\n\n".join(filter(None, [error and fenced(error), form["problem"].strip()]))
    credit: dict[str, Any] = {"created": datetime.now(UTC).isoformat(timespec="seconds")}
    credit["author"] = None if form.context.caller.via == "local" else form.context.caller.name
    own_id = f"{ids.slug(title)}-{ids.digest(title, body, fix)}".lstrip("-")  # a second fix must not replace the first
    try:
        return Thread(
            id=own_id,
            title=title,
            body=body,
            format="markdown",
            kind="qa",
            tags=loose_fields.tags(form["tags"]),
            errors=[error] if error and error.count("\n") < _MAX_ERROR_LINES else [],  # in a whole log they are found
            answers=[Answer(body=fix, by_asker=False, **credit)] if fix else [],
            **credit,
        )
    except ValidationError as invalid:
        raise InputError(f"The fix was not added: {explain(invalid)}.") from invalid


def _edit(form: Form) -> RecordEdit:
    """Only the fields that this person changed, so that a colleague's edit in the meantime stands."""
    changed = changed_fields(form.data)
    return RecordEdit(
        revision=form["revision"] or None,
        title=form["title"].strip() if "title" in changed else None,
        problem=form["problem"] if "problem" in changed else None,
        errors=_errors(form) if "errors" in changed else None,
        tags=loose_fields.tags(f"{form['tags']},") if "tags" in changed else None,
        owner=form["owner"].strip() if "owner" in changed else None,
        reviewed=form["reviewed"].strip() if "reviewed" in changed else None,
        alerts=[name.strip() for name in form["alerts"].split(",") if name.strip()] if "alerts" in changed else None,
        solution_texts={name.partition(":")[2]: form[name] for name in changed if name.startswith("solution:")},
        keep_edits=form["keep_edits"] == "true",
        remove_solutions=form.all("remove"),
        add_solution=form["add_solution"],
        pinned=form["pinned"] == "true" if "pinned" in form.data else None,
        outdated=form["outdated"] == "true" if "outdated" in form.data else None,
    )


def _errors(form: Form) -> list[str]:
    return [error.strip("\n") for error in form.all("errors") if error.strip()]


def _id_in(typed: str) -> str:
    """People paste a record's address as readily as its id."""
    _, is_address, rest = typed.strip().partition("/records/")
    return unquote(rest.partition("?")[0].partition("#")[0]) if is_address and "://" in typed else typed.strip()
