"""Pairs of answers that reviewers vote on. Nothing here says which model wrote which answer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Literal

import msgspec
from sqlalchemy import Boolean, Column, Connection, ForeignKey, Table, Text, func, select

from thumbwise.core.examples import Turn
from thumbwise.core.records import Record
from thumbwise.store.bulk import batches, insert, select_in
from thumbwise.store.tables import Moment, metadata

Choice = Literal["first", "second", "tie"]

matchups = Table(
    "matchups",
    metadata,
    Column("id", Text, primary_key=True),
    Column("body", Text, nullable=False),
    # The marks of the chats that it quotes, with spaces between.
    Column("chats", Text, nullable=False),
    Column("offered", Boolean, nullable=False),
)

votes = Table(
    "votes",
    metadata,
    Column("matchup", Text, ForeignKey("matchups.id"), primary_key=True),
    Column("reviewer", Text, primary_key=True),
    Column("choice", Text, nullable=False),
    Column("at", Moment, nullable=False),
)


class Body(Record):
    context: tuple[Turn, ...]
    targets: tuple[str, ...]
    first: str
    """The answer that sorts first."""
    second: str


def offer(connection: Connection, new: Mapping[str, tuple[Body, set[str]]]) -> None:
    """These take the place of those on offer. An earlier one is kept only for its votes."""
    connection.execute(matchups.delete().where(matchups.c.id.not_in(select(votes.c.matchup))))
    connection.execute(matchups.update().values(offered=False))
    kept = dict(select_in(connection, select(matchups.c.id, matchups.c.chats), matchups.c.id, new))
    rows = [
        {
            "id": id,
            "body": msgspec.json.encode(body).decode(),
            "chats": " ".join(sorted(marks.union(kept.get(id, "").split()))),
            "offered": True,
        }
        for id, (body, marks) in new.items()
    ]
    insert(connection, matchups, [row for row in rows if row["id"] not in kept])
    for row in (row for row in rows if row["id"] in kept):
        connection.execute(matchups.update().filter_by(id=row["id"]).values(row))


def body(connection: Connection, id: str) -> Body:
    stored = connection.execute(select(matchups.c.body).filter_by(id=id)).scalar_one()
    return msgspec.json.decode(stored, type=Body)


def standing(connection: Connection, reviewer: str) -> dict[str, Choice | None]:
    """Every matchup on offer, with this reviewer's vote."""
    own = (votes.c.matchup == matchups.c.id) & (votes.c.reviewer == reviewer)
    query = select(matchups.c.id, votes.c.choice).outerjoin(votes, own).where(matchups.c.offered)
    return {row.id: row.choice for row in connection.execute(query)}


def cast(connection: Connection, id: str, reviewer: str, choice: Choice) -> None:
    key = {"matchup": id, "reviewer": reviewer}
    connection.execute(votes.delete().filter_by(**key))
    connection.execute(votes.insert().values(choice=choice, at=datetime.now(UTC), **key))


def choices(connection: Connection, ids: Iterable[str]) -> dict[str, list[Choice]]:
    found = defaultdict(list)
    query = select(votes.c.matchup, votes.c.choice)
    for id, choice in select_in(connection, query, votes.c.matchup, ids):
        found[id].append(choice)
    return found


def has_voted(connection: Connection, reviewer: str) -> bool:
    return bool(connection.scalar(select(func.count()).where(votes.c.reviewer == reviewer)))


def erase(connection: Connection, chat_marks: set[str], reviewer: str | None) -> None:
    """Whatever quotes these chats, with its votes, and all of this reviewer's votes."""
    rows = connection.execute(select(matchups.c.id, matchups.c.chats)).all()
    for batch in batches(row.id for row in rows if not chat_marks.isdisjoint(row.chats.split())):
        connection.execute(votes.delete().where(votes.c.matchup.in_(batch)))
        connection.execute(matchups.delete().where(matchups.c.id.in_(batch)))
    connection.execute(votes.delete().filter_by(reviewer=reviewer))
