"""Signing in with a key, signing out, and the page that shows a refusal."""

import re
from http import HTTPStatus
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from fixbase.api.http import logs
from fixbase.api.http.access import SESSION_COOKIE, SESSION_SECONDS
from fixbase.api.http.site import site_of
from fixbase.api.portal.excerpt import safe_text
from fixbase.api.portal.pages import ReaderForm, page, see_other, with_query
from fixbase.api.portal.unsaved import unsaved_text

router = APIRouter()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,8000}")  # so that signing in cannot lead to another site


@router.get("/login")
def login_page(request: Request) -> Response:
    if not site_of(request).access.is_locked():
        return see_other(request, "/")
    return page(request, "login.html", next="/")


@router.post("/login")
async def sign_in(request: Request) -> Response:
    site = site_of(request)
    if site.access.check_origin(request):
        raise HTTPException(403, "Sign in on the portal's own page.")
    form = await request.form(max_files=0, max_fields=10)
    next_path = str(form.get("next", ""))
    next_path = next_path if _OWN_PATH.fullmatch(next_path) else "/"
    try:
        session = await run_in_threadpool(site.access.open_session, str(form.get("key", "")))
    except HTTPException as refusal:
        return page(request, "login.html", 401, refusal.headers, next=next_path, problem=refusal.detail)
    response = see_other(request, next_path)
    is_secure = site.portal_url(request).startswith("https:")
    response.set_cookie(
        SESSION_COOKIE, session, SESSION_SECONDS, path=site.settings.prefix or "/", secure=is_secure, httponly=True
    )
    return response


@router.post("/logout")
def sign_out(form: ReaderForm) -> Response:
    form.context.site.access.close_session(form.context.request)
    response = see_other(form.context.request, "/")
    response.headers["Clear-Site-Data"] = '"cache"'
    response.delete_cookie(SESSION_COOKIE, path=form.context.site.settings.prefix or "/")
    return response


def error_page(request: Request, refusal: HTTPException) -> Response:
    status, headers = refusal.status_code, refusal.headers
    if status == 401:
        return page(request, "login.html", status, headers, next=_way_back(request), unsaved=unsaved_text(request))
    title = "Nothing here" if status == 404 else HTTPStatus(status).phrase
    values = {"title": title, "detail": refusal.detail, "request_id": logs.request_id.get()}
    return page(request, "error.html", status, headers, unsaved=unsaved_text(request), **values)


def _way_back(request: Request) -> str:
    if request.method != "GET" and not unsaved_text(request):
        return "/"
    parameters = request.query_params
    query = {name: [safe_text(value) for value in parameters.getlist(name)] for name in list(parameters)[:20]}
    return with_query(quote(request.scope["path"], safe="/:@", errors="replace"), **query)
