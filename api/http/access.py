"""Who is asking, and what they may see and do."""

import hmac
import ipaddress
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from fixbase.api.http.settings import ServerSettings, origin_of
from fixbase.kb.admin.keys import ROLES, Key, Keys, Role
from fixbase.kb.filters import Collections
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.text.strings import checked_name

SESSION_COOKIE = "fixbase_session"
SESSION_SECONDS = 30 * 86400
CREATE_A_KEY = "Create one with `fixbase key create NAME --role admin`."
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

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
            raise HTTPException(403, f"This needs the {role} role, and you have {self.role}. Use a key that has it.")

    def require_all_collections(self) -> None:
        if self.collections is not None:
            raise HTTPException(403, "This covers every collection. Use a key that is not limited to some.")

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


def unauthorised(
    detail: str = "This needs a key. Send it as `Authorization: Bearer KEY`, or sign in.",
) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": 'Bearer realm="fixbase"'})


class Access:
    def __init__(self, keys: Keys, settings: ServerSettings) -> None:
        self._keys, self._settings = keys, settings
        self._secret = keys.signing_secret().encode()
        self._has_keys = False

    def is_locked(self) -> bool:
        """Whether callers must identify themselves. Keys are never deleted, so a yes is cached."""
        self._has_keys = self._has_keys or self._keys.exist()
        return self._has_keys or bool(self._settings.sso_header)

    def identify(self, request: HTTPConnection) -> Caller:
        """Raises 401 or 403. It reads the database each time, so that a new or revoked key counts at once."""
        is_foreign = self.check_origin(request)
        if not self.is_locked():
            self._check_is_local(request)
            return Caller("local", "reader" if is_foreign else "editor", None, "local", "local")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        if is_bearer and (key := self._keys.authenticate(token.strip())):
            return _holder(key, "key")
        if not is_foreign and (caller := self._from_session(request) or self._from_sso(request)):
            return caller
        if is_bearer:  # only now, as a sign-on proxy may pass a token of its own along
            raise unauthorised("That key is not valid, or was revoked. Ask for a new one.")
        if self._settings.anonymous_read:
            collections = self._settings.anonymous_collections
            return Caller("anonymous", "reader", collections, "anonymous", f"address:{self.address(request)}")
        raise unauthorised()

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

    def open_session(self, token: str) -> str:
        """The cookie's value. It names the key's digest, so revoking the key ends the session."""
        key = self._keys.authenticate(token.strip())
        if not key:
            raise unauthorised("That key is not valid, or was revoked. Check it, or ask for a new one.")
        claim = f"{key.digest}.{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(8)}"
        return f"{claim}.{self._signature('session', claim)}"

    def close_session(self, request: HTTPConnection) -> None:
        """A copy of the cookie stops working too. Other sessions of the same key go on."""
        if claim := self._claim(request):
            self._keys.end_session(claim, int(claim.split(".")[1]))

    def form_token(self, caller: Caller) -> str:
        return self._signature("form", caller.identity)

    def check_form_token(self, caller: Caller, token: str) -> None:
        """A key in a header needs none: no other site can make a browser send one."""
        if caller.via != "key" and not _same(token, self.form_token(caller)):
            raise HTTPException(403, "This form is not from your session. Go back, reload the page and send it again.")

    def _claim(self, request: HTTPConnection) -> str | None:
        """The signed part of the session cookie, if the signature is right."""
        claim, _, signature = request.cookies.get(SESSION_COOKIE, "").rpartition(".")
        return claim if claim and _same(signature, self._signature("session", claim)) else None

    def _from_session(self, request: HTTPConnection) -> Caller | None:
        if not (claim := self._claim(request)) or self._keys.has_ended(claim):
            return None
        is_api_write = request.scope["method"] not in SAFE_METHODS and request.scope["path"].startswith(("/v1", "/mcp"))
        if is_api_write and "origin" not in request.headers:  # with no form token, the origin is the only proof
            return None
        digest, expiry = claim.split(".")[:2]
        key = self._keys.by_digest(digest) if int(expiry) > time.time() else None
        return _holder(key, "session") if key else None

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
        address = _parsed(request.client.host) if proxies and request.client else None
        return address is not None and any(address in network for network in proxies)

    def _signature(self, purpose: str, text: str) -> str:
        return hmac.new(self._secret, f"{purpose}\0{text}".encode(errors="replace"), "sha256").hexdigest()


def is_loopback(host: str) -> bool:
    address = _parsed(host[:64])
    return address.is_loopback if address else host.lower().rstrip(".") == "localhost"


@lru_cache(maxsize=256)
def _parsed(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _holder(key: Key, via: Via) -> Caller:
    return Caller(key.name, key.role, key.collections, via, f"key:{key.name}")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
