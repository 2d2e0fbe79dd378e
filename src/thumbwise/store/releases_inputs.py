"""Digests that tell whether there is anything new to train on or to judge by."""

from sqlalchemy import Connection, select

from thumbwise.core.digests import digest
from thumbwise.store.tables import entries
from thumbwise.store.votes import votes


def examples_digest(connection: Connection) -> str:
    """Duplicates count, since one stands in for an example that the settings leave out."""
    query = select(entries.c.id, entries.c.content).where(
        entries.c.state.in_(("kept", "duplicate"))
    )
    return digest(sorted(map(tuple, connection.execute(query))))


def votes_digest(connection: Connection) -> str:
    query = select(votes.c.matchup, votes.c.choice)
    return digest(sorted(map(tuple, connection.execute(query))))
