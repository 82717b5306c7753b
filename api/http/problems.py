"""Every failure leaves the server as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from fixbase.kb.exceptions import ConflictError, FixbaseError, InputError, LimitError, NotFoundError
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable

MEDIA_TYPE = "application/problem+json"
EXPECTED = (HTTPException, RequestValidationError, FixbaseError, ClientDisconnect)

_log = logging.getLogger(__name__)
_PLAINER = {
    "Not Found": "There is nothing at this address. /openapi.json lists the API's routes.",
    "Method Not Allowed": "This route does not take that method. /openapi.json lists those that it takes.",
    "There was an error parsing the body": "The body cannot be read. Check that it is what Content-Type says.",
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")
    request_id: str = Field(description="Finds the request in the server's log.")


def overloaded() -> HTTPException:
    return HTTPException(503, "The server is too busy. Try again in a moment.", {"Retry-After": "2"})


def invalid(error: ValidationError | RequestValidationError) -> HTTPException:
    """Names the first fault without the input, which may hold secrets."""
    faults: Sequence[Mapping[str, Any]] = error.errors()
    place = ".".join(str(part)[:40] for part in faults[0]["loc"] if part not in ("body", "path")) or "The body"
    if faults[0]["type"] == "json_invalid":
        return HTTPException(400, "The body is not valid JSON. Correct it and try again.")
    return HTTPException(422, f"{place}: {faults[0]['msg'].removeprefix('Value error, ')}.")


def refusal_for(error: Exception) -> HTTPException:
    """With a detail that is safe to show."""
    refusal = _classified(error)
    detail = redact(storable(_PLAINER.get(refusal.detail, refusal.detail)))
    return HTTPException(refusal.status_code, detail, refusal.headers)


def problem_response(refusal: HTTPException, request_id: str) -> Response:
    status = refusal.status_code
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=refusal.detail, request_id=request_id)
    return Response(problem.model_dump_json(), status, refusal.headers, MEDIA_TYPE)


def _classified(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        return invalid(error)
    if isinstance(error, ClientDisconnect):
        return HTTPException(400, "The request ended before its body did. Send it again.")
    for kind, status in ((ConflictError, 409), (LimitError, 413), (InputError, 422), (NotFoundError, 404)):
        if isinstance(error, kind):
            return HTTPException(status, str(error))
    if isinstance(error, FixbaseError):  # its message names paths and hosts, which are the operator's business
        _log.error("%s", error)
        detail = "The knowledge base cannot be used just now. The server's log says why."
        return HTTPException(503, detail, {"Retry-After": "10"})
    _log.error("A request failed unexpectedly", exc_info=error)
    return HTTPException(500, "Something went wrong in fixbase. The server's log has this request's id.")
