"""Says which rules made each stored value, and keeps what is needed to carry it over to later rules."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("threads", sa.Column("normaliser", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("models", sa.Column("text_version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("votes", sa.Column("error", sa.String(), nullable=True))
    op.add_column("records", sa.Column("lineage", sa.LargeBinary(), nullable=True))
