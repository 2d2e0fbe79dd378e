"""Which run was promoted, tried or rolled back, when and by whom."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, Integer, Text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "releases",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("action", Text, nullable=False),
        Column("version", Text, nullable=False),
        Column("run", Text, nullable=False),
        Column("by", Text, nullable=False),
        Column("at", DateTime, nullable=False),
        Column("verdict", Text),
        Column("gate", Text),
        Column("forced", Boolean, nullable=False),
    )
