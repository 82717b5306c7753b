"""Keeps the day on which each record's problem was posted, so that records can be listed by it."""

import json
import zlib
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("records", sa.Column("created", sa.BigInteger(), nullable=False, server_default="0"))
    connection, after = op.get_bind(), 0
    following = sa.text("SELECT key, document FROM records WHERE key > :after ORDER BY key LIMIT 500")
    while rows := connection.execute(following, {"after": after}).all():
        after = rows[-1].key
        if dated := [{"key": row.key, "created": seconds} for row in rows if (seconds := _created(row.document))]:
            connection.execute(sa.text("UPDATE records SET created = :created WHERE key = :key"), dated)
    op.create_index("ix_records_created", "records", ["created", "key"])


def _created(document: bytes | None) -> int:
    """A damaged record gets no date, and is left for `fixbase check` to name."""
    try:
        moment = datetime.fromisoformat(json.loads(zlib.decompress(document or b""))["created"])
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (zlib.error, ValueError, TypeError, LookupError, OverflowError):
        return 0
