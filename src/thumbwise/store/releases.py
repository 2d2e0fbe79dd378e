"""The history of promotions. Rows are only ever added."""

from msgspec.structs import asdict
from sqlalchemy import Boolean, Column, Connection, Integer, Table, Text, select

from thumbwise.core.releases import Release
from thumbwise.store.tables import Moment, metadata

releases = Table(
    "releases",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("action", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Column("verdict", Text),
    Column("gate", Text),
    Column("forced", Boolean, nullable=False),
)


def history(connection: Connection) -> list[Release]:
    """Oldest first."""
    rows = connection.execute(select(releases).order_by(releases.c.number))
    return [Release(*row) for row in rows]


def add(connection: Connection, step: Release) -> None:
    connection.execute(releases.insert().values(asdict(step)))
