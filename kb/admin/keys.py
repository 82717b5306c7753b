"""Access keys. Only a digest is stored; a key is random enough that a fast one is safe."""

import hashlib
import secrets
import time
from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel
from sqlmodel import col, select

from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.filters import Collections
from fixbase.kb.store.database import Database
from fixbase.kb.store.tables import EventRow, KeyRow, State
from fixbase.kb.text.strings import checked_name, storable

Role = Literal["reader", "editor", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that those before it may
_PREFIX = "fxb_"


class Key(BaseModel):
    digest: str
    name: str
    role: Role
    collections: list[str] | None
    created: datetime
    revoked: datetime | None


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: Role, collections: Collections = None) -> str:
        """Returns the key itself, which cannot be shown again."""
        checked_name(name, "key")
        if role not in ROLES:
            raise InputError(f"There is no role {role!r}. Choose from {', '.join(ROLES)}.")
        limited = None if collections is None else [checked_name(each, "collection") for each in collections]
        token = _PREFIX + secrets.token_hex(24)
        with self._database.write() as write:
            if write.session.exec(select(KeyRow).filter_by(name=name, revoked=None)).first():
                raise InputError(f"A key named {name} exists. Revoke it, or pick another name.")
            row = KeyRow(digest=_digest(token), name=name, role=role, collections=limited, created=time.time())
            write.session.add(row)
        return token

    def revoke(self, name: str) -> None:
        with self._database.write() as write:
            row = write.session.exec(select(KeyRow).filter_by(name=storable(name), revoked=None)).first()
            if not row:
                raise NotFoundError(f"There is no valid key named {storable(name)!r}. `fixbase key list` shows them.")
            row.revoked = time.time()

    def all(self) -> list[Key]:
        with self._database.read() as session:
            return [Key(**row.model_dump()) for row in session.exec(select(KeyRow).order_by(col(KeyRow.created)))]

    def exist(self) -> bool:
        """Revoked keys count: revoking the last one must not open the door."""
        return bool(self._database.rows("SELECT 1 FROM keys LIMIT 1"))

    def authenticate(self, token: str) -> Key | None:
        return self.by_digest(_digest(token))

    def by_digest(self, digest: str) -> Key | None:
        with self._database.read() as session:
            row = session.get(KeyRow, storable(digest))
            return Key(**row.model_dump()) if row and row.revoked is None else None

    def end_session(self, cookie: str, expiry: float) -> None:
        """Remembered, for every replica, until the cookie would have expired."""
        with self._database.write() as write:
            write.session.merge(EventRow(digest=_digest(cookie), at=expiry))

    def has_ended(self, cookie: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM events WHERE digest = {}", [_digest(cookie)]))

    def signing_secret(self) -> str:
        """The same on every replica, for signing cookies and form tokens."""
        with self._database.read() as session:
            return session.exec(select(State.secret)).one()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
