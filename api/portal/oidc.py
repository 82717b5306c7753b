"""The way to the OpenID Connect provider and back. All that is kept in between lies in a signed cookie."""

import logging
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse

from fixbase.api.http.oidc.members import NotAdmittedError
from fixbase.api.http.sessions import pack, unpack
from fixbase.api.http.site import site_of
from fixbase.api.portal.pages import see_other
from fixbase.api.portal.signing_in import own_path, set_cookie, sign_in_page, signed_in

if TYPE_CHECKING:
    from fixbase.api.http.oidc.provider import Provider

router = APIRouter()

_COOKIE = "fixbase_attempt_"  # and the start of its state, so that several tabs can sign in at once
_ATTEMPT_SECONDS = 30 * 60
_MAX_COOKIE_BYTES = 2800  # nginx allows 4 KB for all of a reply's headers
_log = logging.getLogger(__name__)


@router.get("/login/start")
async def start(request: Request, next: str = "/", again: str = "") -> Response:
    provider, next_path = _provider(request), own_path(next)
    from fixbase.api.http.oidc.provider import ProviderError

    try:
        url, attempt = await provider.begin(ask_again=bool(again))
    except ProviderError as error:
        return _failed(request, error, next_path)
    if len(content := pack([next_path, *attempt])) > _MAX_COOKIE_BYTES:
        content = pack([next_path.partition("?")[0][:1000], *attempt])
    cookie = site_of(request).access.sessions.issue("attempt", content, _ATTEMPT_SECONDS)
    response = RedirectResponse(url, 303)
    _drop_old_attempts(request, response)
    set_cookie(request, response, _COOKIE + attempt.state[:8], cookie, _ATTEMPT_SECONDS, "/login")
    return response


@router.get("/login/callback")
async def callback(
    request: Request, state: str = "", code: str = "", error: str = "", error_description: str = ""
) -> Response:
    provider, access, name = _provider(request), site_of(request).access, _COOKIE + state[:8]
    from fixbase.api.http.oidc.provider import Attempt, ProviderError

    ticket = await run_in_threadpool(access.sessions.read, "attempt", request.cookies.get(name, ""))
    next_path, *kept = unpack(ticket.content) if ticket else ["/"]
    if not kept or (attempt := Attempt(*kept)).state != state:
        if await run_in_threadpool(access.has_session, request):  # as after the Back button
            return see_other(request, "/")
        problem = "This sign-in has timed out, or began in another browser, or cookies are blocked. Start it again."
        return sign_in_page(request, 400, problem=problem)
    try:
        if error or not code:
            raise provider.refusal(error or "without a code", error_description)
        account = await provider.finish(code, attempt)
        member = access.membership.admit(account)
    except ProviderError as failure:
        response = _failed(request, failure, next_path)
    except NotAdmittedError as refusal:
        _log.warning("%s may not sign in. %s", account.name, refusal)
        response = sign_in_page(request, 403, next=next_path, refused=account.name, reason=str(refusal), again=True)
    else:
        note = " The provider left out their groups, as there are too many." if account.groups_withheld else ""
        _log.info("%s signed in as %s.%s", member.name, member.role, note)
        response = signed_in(request, *access.open_member_session(member), next_path)
    set_cookie(request, response, name, "", 0, "/login")
    return response


@router.get("/login/ended")
async def signed_out(request: Request) -> Response:
    """The provider's session goes on, so the page offers to end it, and the next sign-in asks who it is."""
    provider = _provider(request)
    from fixbase.api.http.oidc.provider import ProviderError

    try:
        url = await provider.sign_out_url()
    except ProviderError:
        url = None
    return sign_in_page(request, has_signed_out=True, sign_out_url=url, again=True)


def _provider(request: Request) -> "Provider":
    """These routes are open to all and each call reaches the provider, so they have a rate limit of their own."""
    site = site_of(request)
    if not site.provider:
        raise HTTPException(404, "This server has no sign-in provider. Sign in with a key.")
    site.sign_in_rates.charge(site.access.address(request))
    return site.provider


def _failed(request: Request, error: Exception, next_path: str) -> Response:
    _log.warning("A sign-in failed. %s", error)
    status = {"access_denied": 403, "invalid_grant": 400}.get(getattr(error, "code", ""), 502)
    return sign_in_page(request, status, next=next_path, problem=f"Signing in failed. {error}")


def _drop_old_attempts(request: Request, response: Response) -> None:
    """Abandoned attempts would pile up until a proxy refused the request. Browsers send the oldest cookie first."""
    room = _MAX_COOKIE_BYTES
    for name, value in reversed(request.cookies.items()):
        if name.startswith(_COOKIE) and name.isascii() and name.isidentifier() and (room := room - len(value)) < 0:
            set_cookie(request, response, name, "", 0, "/login")
