"""Routes that take reports of runs, and those that show what the reports add up to."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from fixbase.api.common.fixes import write_fix
from fixbase.api.common.pastes import log_text, unpacked
from fixbase.api.common.runs import report_run
from fixbase.api.http.limits import MAX_SEARCH_BODY_BYTES
from fixbase.api.http.paging import Cursor, Limit, Page, ranked_page
from fixbase.api.http.printing import json_response
from fixbase.api.http.problems import invalid
from fixbase.api.http.records import InCollection
from fixbase.api.http.search import json_object, weight_of
from fixbase.api.http.site import Editor, Reader, RequestContext
from fixbase.api.reply import render
from fixbase.kb.activity.runs import Listed, Occurrence, Run, View
from fixbase.kb.activity.worth import WEEKS, Figures
from fixbase.kb.exceptions import ConflictError, InputError
from fixbase.kb.knowledge_base import MAX_RESULTS
from fixbase.kb.records import Record
from fixbase.kb.results import SearchReply

router = APIRouter(prefix="/v1", tags=["runs"])

_MAX_LISTED = 5000
_MAX_FORM_FIELDS = 200


class RunReport(Run):
    log: str = Field("", description="Up to 32 MiB. It is not kept.")
    collection: str | None = Field(None, description="Default: `default`, or the first that the key may see.")
    limit: int = Field(5, ge=1, le=MAX_RESULTS)
    format: Literal["json", "markdown", "text", "github"] = Field("json", description="A pass has no ready reply.")
    max_length: int | None = Field(None, ge=1, le=2**31, description="Of a ready reply, in characters.")
    encoding: str | None = Field(None, description="Of a log that is not in JSON. Detected when absent.")


class Confirmation(BaseModel):
    text: str = Field("", description="What fixed it, in Markdown. It goes before the commit.")
    commit: str | None = Field(None, description="One of `ended_by`. Default: the draft's. Empty for none.")
    title: str = ""


class NewFix(BaseModel):
    error: str = Field(max_length=4000, description="As it was printed.")
    text: str = Field(description="What fixed it, in Markdown.")
    title: str = ""
    collection: str | None = None


def _described() -> dict[str, Any]:
    schema = RunReport.model_json_schema()
    named = {name: field for name, field in schema["properties"].items() if name != "log"}
    bodies = {"application/json": schema, "multipart/form-data": schema, "text/plain": {"type": "string"}}
    return {
        "parameters": [{"in": "query", "name": name, "schema": it.get("anyOf", [it])[0]} for name, it in named.items()],
        "requestBody": {"required": True, "content": {kind: {"schema": body} for kind, body in bodies.items()}},
    }


@router.post(
    "/runs",
    response_model=SearchReply,
    responses={200: {"content": {"text/markdown": {}, "text/plain": {}}}},
    openapi_extra=_described(),
)
async def report(context: Reader) -> Response:
    """Report a CI job or a command. A failure gets a search reply with its `history`, and a pass an empty one."""
    request = context.request
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/")
    fields, body = await _form(request) if is_form else (None, await request.body())
    return await context.site.executor_for(weight_of(body)).run(lambda: _answer(context, fields, body))


@router.get("/failures")
def list_failures(
    context: Reader, view: View = "frequent", collection: InCollection = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Listed]:
    """The failures of reported runs, the most frequent first."""
    failures, within = context.kb.failures, context.caller.within(collection)
    return ranked_page(lambda count: failures.listed(view, within, limit=min(count, _MAX_LISTED)), cursor, limit)


@router.get("/failures/{fingerprint}")
def get_failure(context: Reader, fingerprint: str, collection: InCollection = None) -> Listed:
    """One failure's history."""
    return context.kb.failures.get(fingerprint, context.caller.within(collection))


@router.get("/failures/{fingerprint}/runs")
def list_failed_runs(
    context: Reader, fingerprint: str, collection: InCollection = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Occurrence]:
    """Where it happened, the latest first."""
    failures, within = context.kb.failures, context.caller.within(collection)
    known = failures.get(fingerprint, within).fingerprint
    return ranked_page(lambda count: failures.occurrences(known, within, limit=min(count, _MAX_LISTED)), cursor, limit)


@router.post("/failures/{fingerprint}/fix")
def confirm_fix(
    context: Editor, fingerprint: str, confirmation: Confirmation | None = None, collection: InCollection = None
) -> Record:
    """Make a record of the drafted fix, of a sentence, or of both. It goes into the collection of the runs."""
    given = confirmation or Confirmation()
    failures, within = context.kb.failures, context.caller.within(collection)
    failure = failures.get(fingerprint, within)
    if not failure.names_cause:
        raise InputError("This error says only that the job failed, so a fix for it would be served for other causes.")
    # A commit of another collection must not be written into this one.
    endings = failures.get(fingerprint, [failure.collection]).ended_by
    ending = failure.draft if given.commit is None else next((it for it in endings if it.commit == given.commit), None)
    if not ending and (given.commit or not given.text.strip()):
        raise ConflictError("There is no such drafted fix. Load the failure again, or say in `text` what fixed it.")
    into, actor = failure.collection, context.caller.name
    return write_fix(
        context.kb, failure.error, given.text, collection=into, actor=actor, title=given.title, ending=ending
    )


@router.delete("/failures/{fingerprint}/draft", status_code=204)
def discard_draft(context: Editor, fingerprint: str, collection: InCollection = None) -> None:
    """Say that the drafted commit was not the fix. The history keeps it."""
    context.kb.failures.discard_draft(fingerprint, context.caller.within(collection))


@router.post("/fixes")
def add_fix_for_error(context: Editor, fix: NewFix) -> Record:
    """Make a record of an error and what fixed it."""
    into = context.caller.collection_for_writing(fix.collection)
    return write_fix(context.kb, fix.error, fix.text, collection=into, actor=context.caller.name, title=fix.title)


@router.get("/worth")
def get_worth(context: Editor, weeks: Annotated[int, Query(ge=1, le=53)] = WEEKS) -> Figures:
    """The share answered by week and by interface, and the fixes that helped most."""
    return context.kb.worth.figures(context.caller.collections, weeks=weeks)


async def _form(request: Request) -> tuple[dict[str, Any], bytes]:
    limits = {"max_files": 1, "max_fields": _MAX_FORM_FIELDS, "max_part_size": MAX_SEARCH_BODY_BYTES}
    async with request.form(**limits) as form:
        log = form.get("log", "")
        return _given(form), await log.read() if isinstance(log, UploadFile) else log.encode(errors="replace")


def _given(parameters: Any) -> dict[str, Any]:
    """An empty one counts as absent, as that is what a shell makes of a variable that is not set."""
    given = {name: value for name, value in parameters.items() if value and isinstance(value, str) and name != "log"}
    return given | ({"files": "\n".join(map(str, parameters.getlist("files")))} if "files" in given else {})


def _answer(context: RequestContext, form: Mapping[str, Any] | None, body: bytes) -> Response:
    fields = _given(context.request.query_params)
    # `curl -d '{...}'` calls its JSON a form, so a body is taken for the log only if a parameter names the project.
    is_json = context.request.headers.get("content-type", "").partition(";")[0].strip().lower().endswith("json")
    in_json = form is None and (is_json or "project" not in fields)
    try:
        run = RunReport.model_validate({**fields, **(_json_object(unpacked(body)) if in_json else form or {})})
    except ValidationError as error:
        raise invalid(error) from None
    log = run.log if in_json else log_text(body, run.encoding)
    caller, site = context.caller, context.site
    into = caller.collection_for_writing(run.collection)
    reply = report_run(site.service, run, log, into, caller.collections, run.limit)
    if run.format == "json":
        return json_response(context.request, reply)
    portal_url = site.portal_url(context.request)
    text = "" if run.status == "passed" else render(reply, run.format, max_length=run.max_length, portal_url=portal_url)
    return Response(text, media_type="text/markdown" if run.format == "markdown" else "text/plain")


def _json_object(body: bytes) -> dict[str, Any]:
    fields = json_object(body)
    if fields is None:
        raise HTTPException(
            400,
            "The body is not a JSON object. To send the log as the body, give project, job and status as parameters.",
        )
    return {name: value for name, value in fields.items() if value is not None}
