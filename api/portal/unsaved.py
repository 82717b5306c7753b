"""What a person typed into a form, so that no refusal loses it."""

import asyncio
from contextlib import suppress

from fastapi import Request
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fixbase.api.http.site import site_of
from fixbase.api.portal.pages import fingerprint

_MAX_BYTES = 500_000
_MAX_SECONDS = 5
_LABELS = {
    "title": "Title",
    "error": "Error",
    "errors": "Errors",
    "fix": "Fix",
    "solution": "Solution",
    "add_solution": "New solution",
    "problem": "Problem",
    "tags": "Tags",
    "owner": "Owner",
    "reviewed": "Reviewed",
    "alerts": "Alerts",
}


def changed_fields(data: FormData) -> dict[str, str]:
    """The fields whose text differs from what the page showed, of which `was:NAME` holds a fingerprint."""
    texts = {
        name: "\n".join(value.replace("\r\n", "\n") for value in data.getlist(name) if isinstance(value, str) and value)
        for name in data
    }
    return {name: text for name, text in texts.items() if fingerprint(text) != texts.get(f"was:{name}")}


def unsaved_text(request: Request) -> list[tuple[str, str]]:
    """Each changed field's label and text, from a refused form that adds or edits a record."""
    data = getattr(request.state, "form", None) if _is_editors_form(request) else None
    labelled = [
        (_LABELS.get(name.partition(":")[0]), text) for name, text in changed_fields(data or FormData()).items()
    ]
    return [(label, text) for label, text in labelled if label and text.strip()]


async def read_refused_form(request: Request) -> None:
    """A refusal such as that of an ended session comes before the form is read. Another site's form stays unread."""
    length = request.headers.get("content-length", "")
    is_small = length.isdecimal() and int(length[:20]) <= _MAX_BYTES
    if is_small and _is_editors_form(request) and not hasattr(request.state, "form"):
        with suppress(HTTPException, TimeoutError, ClientDisconnect, RuntimeError):
            if not site_of(request).access.check_origin(request):
                async with asyncio.timeout(_MAX_SECONDS):
                    request.state.form = await request.form(max_files=0)


def _is_editors_form(request: Request) -> bool:
    return request.method == "POST" and (request.scope["path"] == "/new" or request.scope["path"].startswith("/edit/"))
