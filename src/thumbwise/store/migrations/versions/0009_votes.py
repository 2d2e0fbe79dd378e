"""Pairs of answers, and reviewers' blind votes on them."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "matchups",
        Column("id", Text, primary_key=True),
        Column("body", Text, nullable=False),
        Column("chats", Text, nullable=False),
        Column("offered", Boolean, nullable=False),
    )
    op.create_table(
        "votes",
        Column("matchup", Text, ForeignKey("matchups.id"), primary_key=True),
        Column("reviewer", Text, primary_key=True),
        Column("choice", Text, nullable=False),
        Column("at", DateTime, nullable=False),
    )
