"""Who is asking, and what they may see and do."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from fixbase.api.http.hosts import is_loopback, parsed_address
from fixbase.api.http.oidc.members import Member, Membership
from fixbase.api.http.sessions import SESSION_COOKIE, Sessions
from fixbase.api.http.settings import ServerSettings, origin_of
from fixbase.kb.admin.keys import ROLES, ExpiredKeyError, Key, Keys, Role
from fixbase.kb.filters import Collections
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.text.strings import checked_name

CREATE_A_KEY = "Create one with `fixbase key create NAME --role admin`."
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
NEEDS_A_KEY = "This needs a key. Send it as `Authorization: Bearer KEY`, or sign in."
_KEY_SESSION_SECONDS = 30 * 86400

Via = Literal["local", "key", "session", "sso", "anonymous"]


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    collections: Collections
    via: Via
    identity: str  # one person, for counting votes and requests

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        """Anonymous callers pass no check: reading is all that they may do."""
        if self.via == "anonymous":
            raise unauthorised()
        if not self.has(role):
            raise HTTPException(
                403, f"This needs the {role} role, and you have {self.role}. Use a key or an account that has it."
            )

    def require_all_collections(self) -> None:
        if self.collections is not None:
            raise HTTPException(
                403, "This covers every collection. Use a key or an account that is not limited to some."
            )

    def within(self, asked: Sequence[str] | str | None) -> Collections:
        """Those of the `asked` collections that the caller may see; with none asked, all that they may."""
        if not asked:
            return self.collections
        names = [asked] if isinstance(asked, str) else asked
        return [name for name in names if self.collections is None or name in self.collections]

    def collection_for_writing(self, asked: str | None) -> str:
        if asked and not self.within(asked):
            raise HTTPException(403, f"You may write only to: {', '.join(self.collections or ())}. Name one of them.")
        if asked:
            return checked_name(asked, "collection")
        return self.collections[0] if self.collections and not self.within(DEFAULT_COLLECTION) else DEFAULT_COLLECTION


def unauthorised(detail: str = NEEDS_A_KEY) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": 'Bearer realm="fixbase"'})


class Access:
    def __init__(self, keys: Keys, settings: ServerSettings) -> None:
        self._keys, self._settings = keys, settings
        self.sessions, self.membership = Sessions(keys), Membership(settings)
        self._has_keys = False

    def is_locked(self) -> bool:
        """Whether callers must identify themselves. Keys are never deleted, so a yes is cached."""
        self._has_keys = self._has_keys or self._keys.exist()
        return self._has_keys or bool(self._settings.sso_header or self._settings.oidc_issuer)

    def identify(self, request: HTTPConnection) -> Caller:
        """Raises 401 or 403. It reads the database each time, so that a new or revoked key counts at once."""
        is_foreign = self.check_origin(request)
        if not self.is_locked():
            self._check_is_local(request)
            return Caller("local", "reader" if is_foreign else "editor", None, "local", "local")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        try:
            if is_bearer and (key := self._keys.authenticate(token.strip())):
                return _holder(key, "key")
        except ExpiredKeyError as error:
            raise unauthorised(str(error)) from None
        refusal = NEEDS_A_KEY
        try:
            if not is_foreign and (caller := self._from_session(request)):
                return caller
        except ExpiredKeyError as error:
            refusal = f"Your session ended with its key. {error}"
        if not is_foreign and (caller := self._from_sso(request)):
            return caller
        if is_bearer:  # only now, as a sign-on proxy may pass a token of its own along
            raise unauthorised("That key is not valid, or was revoked. Ask for a new one.")
        if self._settings.anonymous_read:
            collections = self._settings.anonymous_collections
            return Caller("anonymous", "reader", collections, "anonymous", f"address:{self.address(request)}")
        raise unauthorised(refusal)

    def check_origin(self, request: HTTPConnection) -> bool:
        """Refuses what another site's page sends. True if that site is on the CORS allow-list."""
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
        if origin is None:
            if site in (None, "same-origin", "none") or request.scope["method"] in SAFE_METHODS:
                return False
        elif site == "same-origin" or self._is_own(origin, request):
            return False
        elif origin in self._settings.cors_origins:
            return True
        raise HTTPException(403, "Pages of that origin may not call this server. List it in FIXBASE_CORS_ORIGINS.")

    def address(self, request: HTTPConnection) -> str:
        if self._is_from_proxy(request) and (forwarded := request.headers.getlist("x-forwarded-for")):
            return forwarded[-1].rpartition(",")[2].strip()[:64]
        return request.client.host if request.client else ""

    def open_key_session(self, token: str) -> tuple[str, int]:
        """The cookie's value and its life in seconds. It names the key's digest, so it ends when the key does."""
        try:
            key = self._keys.authenticate(token.strip())
        except ExpiredKeyError as error:
            raise unauthorised(str(error)) from None
        if not key:
            raise unauthorised("That key is not valid, or was revoked. Check it, or ask for a new one.")
        return self.sessions.issue("session", key.digest, _KEY_SESSION_SECONDS), _KEY_SESSION_SECONDS

    def open_member_session(self, member: Member) -> tuple[str, int]:
        seconds = self._settings.oidc_session_hours * 3600
        return self.sessions.issue(self.membership.purpose, self.membership.to_cookie(member), seconds), seconds

    def has_session(self, request: HTTPConnection) -> bool:
        with suppress(ExpiredKeyError):
            return self._from_session(request) is not None
        return False

    def close_session(self, request: HTTPConnection) -> None:
        """The person's other sessions go on."""
        for purpose in ("session", self.membership.purpose):
            if ticket := self.sessions.read(purpose, request.cookies.get(SESSION_COOKIE, "")):
                self.sessions.end(ticket)

    def form_token(self, caller: Caller) -> str:
        return self.sessions.signature("form", caller.identity)

    def check_form_token(self, caller: Caller, token: str) -> None:
        """A key in a header needs none: no other site can make a browser send one."""
        if caller.via != "key" and not self.sessions.is_signed("form", caller.identity, token):
            raise HTTPException(403, "This form is not from your session. Go back, reload the page and send it again.")

    def _from_session(self, request: HTTPConnection) -> Caller | None:
        is_api_write = request.scope["method"] not in SAFE_METHODS and request.scope["path"].startswith(("/v1", "/mcp"))
        if is_api_write and "origin" not in request.headers:  # with no form token, the origin is the only proof
            return None
        cookie = request.cookies.get(SESSION_COOKIE, "")
        if ticket := self.sessions.read("session", cookie):
            key = self._keys.by_digest(ticket.content)
            return _holder(key, "session") if key else None
        if ticket := self.sessions.read(self.membership.purpose, cookie):
            member = self.membership.from_cookie(ticket.content)
            return Caller(member.name, member.role, member.collections, "session", f"oidc:{member.identity}")
        return None

    def _from_sso(self, request: HTTPConnection) -> Caller | None:
        settings = self._settings
        if not settings.sso_header or not self._is_from_proxy(request):
            return None
        names = request.headers.getlist(settings.sso_header)
        if len(names) != 1 or not names[0].strip():  # a second one came from the client
            return None
        name = names[0].encode("latin-1").decode(errors="replace").strip()[:200]
        is_editor = settings.sso_role == "reader" and name.lower() in map(str.lower, settings.sso_editors)
        role = "editor" if is_editor else settings.sso_role
        return Caller(name, role, settings.sso_collections, "sso", f"sso:{name.lower()}")

    def _check_is_local(self, request: HTTPConnection) -> None:
        """The Host check stops DNS rebinding, and the forwarded addresses a proxy that would publish the server."""
        host = request.headers.get("host", "")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        forwarded = ",".join(request.headers.getlist("x-forwarded-for")).replace(",", " ").split()
        if not all(map(is_loopback, [name, request.client.host if request.client else "", *forwarded])):
            raise HTTPException(403, f"With no key, this server answers only at localhost. {CREATE_A_KEY}")

    def _is_own(self, origin: str, request: HTTPConnection) -> bool:
        host, public_url = request.headers.get("host", "").lower(), self._settings.public_url
        return origin in (f"http://{host}", f"https://{host}", public_url and origin_of(public_url))

    def _is_from_proxy(self, request: HTTPConnection) -> bool:
        proxies = self._settings.trusted_proxies
        address = parsed_address(request.client.host) if proxies and request.client else None
        return address is not None and any(address in network for network in proxies)


def _holder(key: Key, via: Via) -> Caller:
    return Caller(key.name, key.role, key.collections, via, f"key:{key.name}")
