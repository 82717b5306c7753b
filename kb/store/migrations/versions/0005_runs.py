"""Reported runs, the tallies of their failures, what was answered through which interface, and when keys expire."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_TEXT, _TIME, _NUMBER = sa.String(), sa.Float(), sa.Integer()


def upgrade() -> None:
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
    op.add_column("keys", sa.Column("expires", _TIME))
    # Earlier searches count towards their weeks, though nobody knows through which interface they came.
    op.execute("INSERT INTO answer_days SELECT day, scope, '', searches, answered FROM search_days")


def _create(name: str, key: dict[str, Any], columns: dict[str, Any], optional: tuple[str, ...] = ()) -> None:
    op.create_table(
        name,
        *(sa.Column(column, kind, nullable=False) for column, kind in (key | columns).items()),
        *(sa.Column(column, _TEXT, nullable=True) for column in optional),
        sa.PrimaryKeyConstraint(*key),
    )
