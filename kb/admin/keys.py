"""Access keys. Only a digest is stored; a key is random enough that a fast one is safe."""

import hashlib
import re
import secrets
import time
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from pydantic import BaseModel
from sqlmodel import col, select

from fixbase.kb.admin.sources import UNITS
from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.filters import Collections
from fixbase.kb.store.database import Database
from fixbase.kb.store.tables import EventRow, KeyRow, State
from fixbase.kb.text.strings import checked_name, storable

Role = Literal["reader", "editor", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that those before it may
_PREFIX = "fxb_"
_LONGEST_LIFE = timedelta(days=36525)


class ExpiredKeyError(InputError):
    pass


class Key(BaseModel):
    digest: str
    name: str
    role: Role
    collections: list[str] | None
    created: datetime
    revoked: datetime | None
    expires: datetime | None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires.timestamp() <= time.time()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: Role, collections: Collections = None, expires: datetime | None = None) -> str:
        """Returns the key itself, which cannot be shown again. It may take the name of one that has expired."""
        checked_name(name, "key")
        if role not in ROLES:
            raise InputError(f"There is no role {role!r}. Choose from {', '.join(ROLES)}.")
        if expires and expires.timestamp() <= time.time():
            raise InputError(f"{as_utc(expires)} has passed. Let the key expire later.")
        if expires and expires - _LONGEST_LIFE > datetime.now(UTC):
            raise InputError("A key can expire within 100 years at most. Leave the time out, and it never does.")
        limited = None if collections is None else [checked_name(each, "collection") for each in collections]
        token = _PREFIX + secrets.token_hex(24)
        with self._database.write() as write:
            if earlier := write.session.exec(select(KeyRow).filter_by(name=name, revoked=None)).first():
                if not Key(**earlier.model_dump()).has_expired:
                    raise InputError(f"A key named {name} exists. Revoke it, or pick another name.")
                earlier.revoked = time.time()
            row = KeyRow(digest=_digest(token), name=name, role=role, collections=limited, created=time.time())
            row.expires = expires.timestamp() if expires else None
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
        """Revoked and expired keys count: losing the last one must not open the server."""
        return bool(self._database.rows("SELECT 1 FROM keys LIMIT 1"))

    def authenticate(self, token: str) -> Key | None:
        return self.by_digest(_digest(token))

    def by_digest(self, digest: str) -> Key | None:
        """None for a key that is unknown or revoked. One that has expired raises ExpiredKeyError, which says when."""
        with self._database.read() as session:
            row = session.get(KeyRow, storable(digest))
            key = Key(**row.model_dump()) if row else None
        if key and key.expires and key.has_expired:
            raise ExpiredKeyError(f"That key expired on {as_utc(key.expires)}. Ask for a new one.")
        return key if key and not key.revoked else None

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


def parse_expiry(text: str) -> datetime:
    """`90d` is 90 days from now, and `2031-01-31` is the start of that day. A time with no zone is in UTC."""
    if period := re.fullmatch("([0-9]{1,6}) ?([dhms])", text.strip().lower()):
        return datetime.now(UTC) + timedelta(seconds=int(period[1]) * UNITS[period[2]])
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"{storable(text[:40])!r} does not say when the key expires. "
            "Give days or hours, such as 90d or 12h, or a date, such as 2031-01-31."
        ) from None


def as_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
