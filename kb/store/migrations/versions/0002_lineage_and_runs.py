"""From the first release's format to the second's. `kb/store/upgrading.py` does the part that needs today's code."""

import json
import re
import zlib
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TEXT, _TIME, _NUMBER = sa.String(), sa.Float(), sa.Integer()
_OF_A_PATH = re.compile(r"([a-z0-9.-]{1,24}-[0-9a-f]{10}):")
_OF_AN_UPLOAD = re.compile(r"[a-z0-9.-]{1,24}:(?:[a-z2-7]{12}(?:~\d+)?|.*-[0-9a-f]{10})")


def upgrade() -> None:
    _add_versions()
    _add_identity()
    _add_dates()
    _add_runs()
    op.add_column("keys", sa.Column("expires", _TIME))


def _add_versions() -> None:
    """Says which rules made each stored value, and keeps what is needed to carry it over to later rules."""
    op.add_column("threads", sa.Column("normaliser", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("models", sa.Column("text_version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("votes", sa.Column("error", sa.String(), nullable=True))
    op.add_column("records", sa.Column("lineage", sa.LargeBinary(), nullable=True))


def _add_identity() -> None:
    """Remembers each thread's file and former ids, and makes merges and replacements undoable."""
    op.add_column("threads", sa.Column("source_id", sa.String(), nullable=True))
    op.add_column("threads", sa.Column("file", sa.String(), nullable=True))
    op.add_column("threads", sa.Column("apart", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("records", sa.Column("source_changed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("history", sa.Column("edits_after", sa.String(), nullable=True))
    op.add_column("history", sa.Column("thread_id", sa.String(), nullable=True))
    op.add_column("history", sa.Column("thread_before", sa.LargeBinary(), nullable=True))
    op.add_column("sources", sa.Column("skips", sa.JSON(), nullable=True))
    _create("former_ids", {"id": _TEXT, "collection": _TEXT}, {"record_key": sa.BigInteger()})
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


def _add_dates() -> None:
    """Keeps the day on which each record's problem was posted, so that records can be listed by it."""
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


def _add_runs() -> None:
    """Reported runs, the tallies of their failures, and what was answered through which interface."""
    _create(
        "runs",
        {"key": _TEXT},
        dict.fromkeys(("collection", "project", "job", "branch", "stream", "sha", "attempt", "message", "files"), _TEXT)
        | {"at": _TIME, "timed": sa.Boolean(), "place": _TIME, "green": sa.Boolean(), "retry": _NUMBER},
        optional=("url", "fingerprint", "ended_by"),
    )
    _create(
        "failures",
        {"fingerprint": _TEXT, "collection": _TEXT},
        {"state": _TEXT, "occurrences": _NUMBER, "flakes": _NUMBER}
        | {"first_seen": _TIME, "last_seen": _TIME, "tally": _TEXT},
    )
    _create(
        "endings", {"fingerprint": _TEXT, "collection": _TEXT, "run_key": _TEXT}, {"at": _TIME, "failures": _NUMBER}
    )
    _create("baselines", {"job_key": _TEXT}, {"at": _TIME, "shapes": sa.LargeBinary()})
    _create("doubts", {"run_key": _TEXT}, {"job_key": _TEXT, "at": _TIME, "errors": _TEXT})
    _create("answer_days", {"day": _TEXT, "scope": _TEXT, "interface": _TEXT}, {"asked": _NUMBER, "answered": _NUMBER})
    _create("served_days", {"day": _TEXT, "collection": _TEXT, "record_id": _TEXT}, {"served": _NUMBER})
    _create("digests", {"week": _TEXT}, {})
    op.create_index("ix_runs_at", "runs", ["at"])
    op.create_index("ix_runs_commit", "runs", ["sha", "stream", "at", "key"])
    op.create_index("ix_runs_sequence", "runs", ["stream", "green", "place", "at"])
    op.create_index("ix_runs_failure", "runs", ["fingerprint", "collection", "at"])
    op.create_index("ix_failures_state", "failures", ["collection", "state", "occurrences", "last_seen", "fingerprint"])
    op.create_index(
        "ix_failures_new", "failures", ["collection", "first_seen", "occurrences", "last_seen", "fingerprint"]
    )
    op.create_index(
        "ix_failures_flaky", "failures", ["collection", "flakes", "occurrences", "last_seen", "fingerprint"]
    )
    op.create_index("ix_endings_latest", "endings", ["fingerprint", "collection", "at"])
    op.create_index("ix_doubts_job_key", "doubts", ["job_key"])
    # Earlier searches count towards their weeks, though nobody knows through which interface they came.
    op.execute("INSERT INTO answer_days SELECT day, scope, '', searches, answered FROM search_days")


def _create(name: str, key: dict[str, Any], columns: dict[str, Any], optional: tuple[str, ...] = ()) -> None:
    op.create_table(
        name,
        *(sa.Column(column, kind, nullable=False) for column, kind in (key | columns).items()),
        *(sa.Column(column, _TEXT, nullable=True) for column in optional),
        sa.PrimaryKeyConstraint(*key),
    )
