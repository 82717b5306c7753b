"""Remembers each thread's file and former ids, and makes merges and replacements undoable."""

import json
import re
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_OF_A_PATH = re.compile(r"([a-z0-9.-]{1,24}-[0-9a-f]{10}):")
_OF_AN_UPLOAD = re.compile(r"[a-z0-9.-]{1,24}:(?:[a-z2-7]{12}(?:~\d+)?|.*-[0-9a-f]{10})")


def upgrade() -> None:
    op.add_column("threads", sa.Column("source_id", sa.String(), nullable=True))
    op.add_column("threads", sa.Column("file", sa.String(), nullable=True))
    op.add_column("threads", sa.Column("apart", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("records", sa.Column("source_changed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("history", sa.Column("edits_after", sa.String(), nullable=True))
    op.add_column("history", sa.Column("thread_id", sa.String(), nullable=True))
    op.add_column("history", sa.Column("thread_before", sa.LargeBinary(), nullable=True))
    op.add_column("sources", sa.Column("skips", sa.JSON(), nullable=True))
    op.create_table(
        "former_ids",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("collection", sa.String(), nullable=False),
        sa.Column("record_key", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", "collection"),
    )
    _fill_files(op.get_bind())
    op.create_index("ix_threads_source_id", "threads", ["source_id"])
    op.create_index("ix_threads_file", "threads", ["file"])
    op.create_index("ix_records_source_changed", "records", ["source_changed"])
    op.create_index("ix_former_ids_record_key", "former_ids", ["record_key"])


def _fill_files(connection: sa.Connection) -> None:
    """A file on disk is known by the start of its threads' ids, and an upload by its name, which is their site."""
    one = "id = :id AND collection = :collection"
    for row in connection.execute(sa.text("SELECT id, collection FROM threads WHERE origin IS NULL")).all():
        if found := _OF_A_PATH.match(row.id):
            file = found[1]
        elif _OF_AN_UPLOAD.fullmatch(row.id):
            blob = connection.execute(sa.text(f"SELECT thread FROM threads WHERE {one}"), row._asdict()).scalar_one()
            thread = json.loads(zlib.decompress(blob))
            file = None if thread.get("url") or "." not in thread.get("site", "") else thread["site"]
        else:
            continue
        connection.execute(sa.text(f"UPDATE threads SET file = :file WHERE {one}"), {"file": file, **row._asdict()})
