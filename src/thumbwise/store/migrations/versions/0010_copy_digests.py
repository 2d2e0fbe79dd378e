"""The digests by which an import knows an unchanged chat, and a rating chats that are alike."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("chats", Column("copy_digest", Text))
    op.add_column("links", Column("stance", Text))
