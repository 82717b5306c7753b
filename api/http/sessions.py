"""Signed cookies and form tokens. The secret is in the database, so every replica accepts what another signed."""

import base64
import hmac
import json
import secrets
import time
import zlib
from typing import Any, NamedTuple

from fixbase.kb.admin.keys import Keys

SESSION_COOKIE = "fixbase_session"


class Ticket(NamedTuple):
    """What a cookie says, once its signature and its time have been checked."""

    content: str
    expiry: int
    claim: str  # all that was signed, which no two cookies share


class Sessions:
    """A signature names its purpose, so that one kind of cookie cannot stand in for another."""

    def __init__(self, keys: Keys) -> None:
        self._keys, self._secret = keys, keys.signing_secret().encode()

    def issue(self, purpose: str, content: str, seconds: int) -> str:
        """A cookie's value. The content must hold no dot."""
        claim = f"{content}.{int(time.time()) + seconds}.{secrets.token_hex(8)}"
        return f"{claim}.{self.signature(purpose, claim)}"

    def read(self, purpose: str, cookie: str) -> Ticket | None:
        claim, _, signature = cookie.rpartition(".")
        if not claim or not self.is_signed(purpose, claim, signature):
            return None
        content, expiry = claim.split(".")[:2]
        is_valid = int(expiry) > time.time() and not self._keys.has_ended(claim)
        return Ticket(content, int(expiry), claim) if is_valid else None

    def end(self, ticket: Ticket) -> None:
        """A copy of the cookie stops working too."""
        self._keys.end_session(ticket.claim, ticket.expiry)

    def signature(self, purpose: str, text: str) -> str:
        return hmac.new(self._secret, f"{purpose}\0{text}".encode(errors="replace"), "sha256").hexdigest()

    def is_signed(self, purpose: str, text: str, signature: str) -> bool:
        return hmac.compare_digest(signature.encode(errors="replace"), self.signature(purpose, text).encode())


def pack(value: Any) -> str:
    """As a cookie's content."""
    return base64.urlsafe_b64encode(zlib.compress(json.dumps(value).encode())).decode().rstrip("=")


def unpack(content: str) -> Any:
    """Only for content whose signature has been checked."""
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(content + "==")))
