"""Signing in with a key, signing out, and the page that shows a refusal."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from fixbase.api.http import logs
from fixbase.api.http.access import NEEDS_A_KEY
from fixbase.api.http.sessions import SESSION_COOKIE
from fixbase.api.http.site import site_of
from fixbase.api.portal.pages import ReaderForm, page, see_other, way_back
from fixbase.api.portal.unsaved import unsaved_text

router = APIRouter()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,8000}")  # so that signing in cannot lead to another site


@router.get("/login")
def login_page(request: Request, next: str = "/") -> Response:
    if not site_of(request).access.is_locked():
        return see_other(request, "/")
    return sign_in_page(request, next=own_path(next))


@router.post("/login")
async def sign_in(request: Request) -> Response:
    site = site_of(request)
    if site.access.check_origin(request):
        raise HTTPException(403, "Sign in on the portal's own page.")
    form = await request.form(max_files=0, max_fields=10)
    next_path = own_path(str(form.get("next", "")))
    try:
        session, seconds = await run_in_threadpool(site.access.open_key_session, str(form.get("key", "")))
    except HTTPException as refusal:
        return sign_in_page(request, 401, refusal.headers, next=next_path, problem=refusal.detail, wants_key=True)
    return signed_in(request, session, seconds, next_path)


@router.post("/logout")
def sign_out(form: ReaderForm) -> Response:
    request = form.context.request
    form.context.site.access.close_session(request)
    response = see_other(request, "/login/ended" if form.context.caller.identity.startswith("oidc:") else "/")
    response.headers["Clear-Site-Data"] = '"cache"'
    set_cookie(request, response, SESSION_COOKIE, "", 0)
    return response


def sign_in_page(
    request: Request, status: int = 200, headers: Mapping[str, str] | None = None, **values: Any
) -> Response:
    """The provider's link starts with the public address, as its cookie must be set where the browser comes back."""
    site = site_of(request)
    shared = {"next": "/", "provider": site.provider and site.provider.host, "public_url": site.settings.public_url}
    return page(request, "login.html", status, headers, **shared | values)


def signed_in(request: Request, session: str, seconds: int, next_path: str) -> Response:
    response = see_other(request, next_path)
    set_cookie(request, response, SESSION_COOKIE, session, seconds)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int, path: str = "") -> None:
    """For 0 seconds, it deletes the cookie. SameSite is Lax, as Strict would hold it back after the provider's page."""
    site = site_of(request)
    is_secure = site.portal_url(request).startswith("https:")
    response.set_cookie(name, value, seconds, path=site.settings.prefix + path or "/", secure=is_secure, httponly=True)


def own_path(asked: str) -> str:
    return asked if _OWN_PATH.fullmatch(asked) else "/"


def error_page(request: Request, refusal: HTTPException) -> Response:
    status, headers = refusal.status_code, refusal.headers
    if status == 401:
        problem, unsaved = None if refusal.detail == NEEDS_A_KEY else refusal.detail, unsaved_text(request)
        next_path = way_back(request) if request.method == "GET" or unsaved else "/"
        return sign_in_page(request, status, headers, next=next_path, problem=problem, unsaved=unsaved)
    title = "Nothing here" if status == 404 else HTTPStatus(status).phrase
    values = {"title": title, "detail": refusal.detail, "request_id": logs.request_id.get()}
    return page(request, "error.html", status, headers, unsaved=unsaved_text(request), **values)
