"""Renders templates and reads forms."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode, urlsplit

import jinja2
from fastapi import Depends, Request
from starlette.datastructures import FormData
from starlette.responses import HTMLResponse, RedirectResponse, Response

from fixbase.api.common.addresses import path_of, record_path
from fixbase.api.http.limits import MAX_BODY_BYTES
from fixbase.api.http.site import Editor, Reader, RequestContext, site_of
from fixbase.api.portal.excerpt import safe_text
from fixbase.api.portal.prose import Prose, visible
from fixbase.api.reply.claims import OURS_FIRST, STANDINGS, cause_label
from fixbase.api.reply.destructive import destructive_commands
from fixbase.api.reply.model import cause_of
from fixbase.api.reply.record_parts import source_of
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.text.strings import digest

STATIC = Path(__file__).parent / "static"

_MAX_SCANNED = 200_000
_MAX_FIELDS = 5000
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


class Form:
    """A posted form whose token has been checked."""

    def __init__(self, context: RequestContext, data: FormData) -> None:
        self.context, self.data = context, data

    def __getitem__(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def all(self, name: str) -> list[str]:
        return [value.replace("\r\n", "\n") for value in self.data.getlist(name) if isinstance(value, str)]


async def _checked_form(context: RequestContext) -> Form:
    form = Form(context, await context.request.form(max_files=1, max_fields=_MAX_FIELDS, max_part_size=MAX_BODY_BYTES))
    context.request.state.form = form.data
    context.site.access.check_form_token(context.caller, form["token"])
    return form


async def _readers_form(context: Reader) -> Form:
    return await _checked_form(context)


async def _editors_form(context: Editor) -> Form:
    return await _checked_form(context)


ReaderForm = Annotated[Form, Depends(_readers_form)]
EditorForm = Annotated[Form, Depends(_editors_form)]


def page(
    request: Request, template: str, status: int = 200, headers: Mapping[str, str] | None = None, **values: Any
) -> Response:
    site, caller = site_of(request), getattr(request.state, "caller", None)
    shared = {
        "base": site.settings.prefix,
        "path": request.scope["path"],
        "caller": caller,
        "is_editor": bool(caller and caller.has("editor")),
        "can_vote": bool(caller and caller.via != "anonymous"),
        "token": site.access.form_token(caller) if caller else "",
        "own_votes": cache(partial(_own_votes, request)),
        "prose": Prose(cache(partial(_address_of_page, request, site.settings.prefix))) if caller else Prose(),
        "embedded": False,
        "way_back": lambda: way_back(request) if request.method == "GET" else None,
    }
    return HTMLResponse(_environment().get_template(template).render(shared | values), status, headers)


def fragment(request: Request, template: str, **values: Any) -> Response:
    """Part of a page, for the widget. It stands on another site, so its links are whole addresses."""
    base = site_of(request).portal_url(request)
    prose = Prose(cache(partial(_address_of_page, request, base)))
    return page(request, template, **values, base=base, prose=prose, embedded=True)


def _address_of_page(request: Request, base: str, path: str) -> str | None:
    record = site_of(request).kb.records.first_of_page(path, request.state.caller.collections)
    return base + path_of(record) if record else None


def _own_votes(request: Request, record_id: str, collection: str, error: str | None) -> dict[str, bool]:
    try:
        voter = request.state.caller.identity
        return site_of(request).kb.feedback.votes_of(record_id, voter=voter, error=error, collections=[collection])
    except NotFoundError:  # deleted since the search
        return {}


def see_other(request: Request, path: str, **parameters: Any) -> Response:
    return RedirectResponse(site_of(request).settings.prefix + with_query(path, **parameters), 303)


def way_back(request: Request) -> str:
    """The address asked for, redacted, to return to after signing in."""
    parameters = request.query_params
    query = {name: [safe_text(value) for value in parameters.getlist(name)] for name in list(parameters)[:20]}
    return with_query(quote(request.scope["path"], safe="/:@", errors="replace"), **query)


def with_query(path: str, /, **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True, errors="replace")
    return f"{path}{'&' if '?' in path else '?'}{query}" if query else path


def fingerprint(text: str) -> str:
    """A digest of a form field, which stays the same if the browser sends the field back unedited."""
    return digest(visible(text).strip())


def age(moment: str | datetime | None) -> str:
    try:
        when = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    except ValueError:
        return str(moment)[:40]
    if when is None:
        return ""
    seconds = (datetime.now(UTC) - when.replace(tzinfo=when.tzinfo or UTC)).total_seconds()
    return next((f"{counted(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size), "just now")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def web_link(url: str | None) -> str | None:
    """An address from a record, if it is safe to link to."""
    try:
        return url if url and urlsplit(url).scheme in ("http", "https") else None
    except ValueError:
        return None


def _shown(value: Any) -> Any:
    if value is None:
        return ""
    return visible(value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(STATIC.iterdir()))).hexdigest()[:10]
    environment.filters.update(age=age, counted=counted, web_link=web_link, fingerprint=fingerprint)
    environment.globals.update(
        path_of=path_of,
        record_path=record_path,
        with_query=with_query,
        assets_version=version,
        ours_first=OURS_FIRST,
        standings=STANDINGS,
        cause_of=cause_of,
        cause_label=cause_label,
        source_of=source_of,
        destructive=lambda text: destructive_commands(text[:_MAX_SCANNED]),
    )
    return environment
