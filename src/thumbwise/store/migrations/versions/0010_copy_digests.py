"""The digest by which an import knows a chat that it has nothing to add to."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("chats", Column("copy_digest", Text))
