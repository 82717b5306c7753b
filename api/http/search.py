"""POST /v1/search. It reads its own body, which may be JSON or a raw log, away from the event loop."""

import json
import re
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException

from fixbase.api.common.pastes import GZIP_START, ZIP_START, Log, read_log, unpacked
from fixbase.api.http.limits import SMALL_BYTES
from fixbase.api.http.printing import json_response
from fixbase.api.http.problems import invalid
from fixbase.api.http.site import RequestContext, context_of
from fixbase.api.reply import render
from fixbase.kb.exceptions import InputError
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import MAX_RESULTS
from fixbase.kb.results import SearchReply
from fixbase.kb.text.strings import storable

router = APIRouter(tags=["search"])

MAX_FILTER_VALUES = 50
_REPEATABLE = {"tag": "tags", "collection": "collections"}
# Millions of tiny values would take gigabytes to parse, and a request has only a few.
_FEW_VALUES = re.compile(rb'(?:[^"]{0,1000}+"[^"\\]*+(?:\\.[^"\\]*+)*+"){0,10000}+[^"]{0,1000}+', re.DOTALL)

Names = Annotated[
    list[str],
    Field(max_length=MAX_FILTER_VALUES),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else [] if value is None else value),
]


class SearchOptions(BaseModel):
    limit: int = Field(5, ge=1, le=MAX_RESULTS)
    tags: Names = Field([], description="A record must have every one.")
    source: str | None = None
    language: str | None = Field(None, description="Of the original or of a translation.")
    solved: bool = Field(False, description="Only records that have a solution.")
    collections: Names = Field([], description="Only these, of those that the caller may see.")
    line: int | None = Field(None, ge=1, le=2**31, description="Search for the failure that starts on this line.")
    format: Literal["json", "markdown", "text", "github"] = Field("json", description="All but json are ready replies.")
    max_length: int | None = Field(None, ge=1, le=2**31, description="Of a ready reply, in characters.")
    encoding: str | None = Field(None, description="Of a body that is a log, such as cp850. Detected when absent.")


class SearchRequest(SearchOptions):
    query: str = Field(description="An error, a question or a whole log, of up to 32 MiB.")
    baseline: str | None = Field(None, description="The log of a passing run of the same job. Its lines are no cause.")


def search(context: RequestContext, query: str, options: SearchOptions, baseline: str | None = None) -> SearchReply:
    """It blocks, so call it in one of the site's executors."""
    filters = filters_of(context, options)
    service = context.site.service.through("api" if context.request.scope["path"].startswith("/v1/") else "portal")
    return service.search(
        query, options.limit, filters, visible=context.caller.collections, line=options.line, baseline=baseline
    )


def filters_of(context: RequestContext, options: SearchOptions) -> Filters:
    collections = context.caller.within(options.collections)
    return Filters(options.tags, options.source, options.language, options.solved, collections)


def add_notice(reply: SearchReply, notice: str | None) -> None:
    reply.notice = " ".join(filter(None, [notice, reply.notice])) or None


def options_in(parameters: ImmutableMultiDict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {name: value for name, value in parameters.items() if value}
    for one, many in _REPEATABLE.items():
        options[many] = [value for value in parameters.getlist(one) + parameters.getlist(many) if value]
    return options


def checked_options(options: dict[str, Any]) -> SearchOptions:
    try:
        return SearchOptions.model_validate(options)
    except ValidationError as error:
        raise invalid(error) from None


def weight_of(body: bytes) -> int:
    """About how long the text in it may be."""
    return len(body) * (1000 if body.startswith((GZIP_START, ZIP_START)) else 1)


def _described() -> dict[str, Any]:
    schema = SearchRequest.model_json_schema()
    singular = {many: one for one, many in _REPEATABLE.items()}
    options = {name: field for name, field in schema["properties"].items() if name in SearchOptions.model_fields}
    return {
        "parameters": [
            {"in": "query", "name": singular.get(name, name), "schema": field.get("anyOf", [field])[0]}
            for name, field in options.items()
        ],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": schema}, "text/plain": {"schema": {"type": "string"}}},
        },
    }


@router.post(
    "/v1/search",
    response_model=SearchReply,
    responses={200: {"content": {"text/markdown": {}, "text/plain": {}}}},
    openapi_extra=_described(),
)
async def search_records(request: Request) -> Response:
    """Find the fix for an error or a log. Any body that is not JSON is taken as the query itself."""
    context, body = context_of(request), await request.body()
    return await context.site.executor_for(weight_of(body)).run(lambda: _answer(context, body))


def _answer(context: RequestContext, body: bytes) -> Response:
    content_type = context.request.headers.get("content-type", "").lower()
    fields = _fields(unpacked(body), content_type, context.request.query_params.get("encoding"))
    query, baseline, notice = fields.pop("query", None), fields.pop("baseline", None), None
    if isinstance(query, Log):
        query, notice = query
    if not isinstance(baseline, str | None):
        raise InputError("The baseline must be a string: the log of a passing run.")
    if not isinstance(query, str):
        raise InputError('The body needs a query that is a string: {"query": "the error"}.')
    for one, many in _REPEATABLE.items():
        if one in fields:
            fields.setdefault(many, fields[one])
    options = checked_options(options_in(context.request.query_params) | fields)
    reply = search(context, query, options, baseline)
    add_notice(reply, notice)
    if options.format == "json":
        return json_response(context.request, reply)
    portal_url = context.site.portal_url(context.request)
    text = render(reply, options.format, max_length=options.max_length, portal_url=portal_url)
    return Response(text, media_type="text/markdown" if options.format == "markdown" else "text/plain")


def _fields(body: bytes, content_type: str, encoding: str | None) -> dict[str, Any]:
    if content_type.startswith("multipart/"):
        raise HTTPException(415, "Send the log as the body itself: curl --data-binary @build.log.")
    if content_type.partition(";")[0].strip().endswith("json"):
        fields = json_object(body)
        if fields is None:
            raise HTTPException(
                400, 'The body is not a JSON object such as {"query": "..."}. Send a log as text/plain.'
            )
        return fields
    # `curl -d '{"query": ...}'` calls its JSON a form.
    if not content_type.startswith("text/") and body[:100].lstrip().startswith(b"{"):
        fields = json_object(body)
        if fields and "query" in fields:
            return fields
    return {"query": read_log(body, encoding)}


def json_object(body: bytes) -> dict[str, Any] | None:
    if len(body) > SMALL_BYTES and not _FEW_VALUES.fullmatch(body):
        return None
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError:
        try:  # scripts that build JSON around a log let control characters, bad bytes and lone surrogates through
            value = json.loads(body.decode("utf-8-sig", "replace"), strict=False)
        except (ValueError, RecursionError):
            return None
        if isinstance(value, dict):
            value = {name: storable(item) if isinstance(item, str) else item for name, item in value.items()}
    return value if isinstance(value, dict) else None
