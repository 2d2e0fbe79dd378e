"""Blind votes on the pairs of answers that the latest gate could not decide by their facts."""

from typing import Literal, get_args

from sqlalchemy import Connection

from thumbwise.core.digests import digest
from thumbwise.core.errors import NotFoundError, ThumbwiseError
from thumbwise.core.examples import Turn
from thumbwise.core.records import Record
from thumbwise.store import votes
from thumbwise.store.database import Database
from thumbwise.store.forgetting import Marks

Vote = Literal["a", "b", "tie"]


class Ballot(Record):
    id: str
    context: tuple[Turn, ...]
    targets: tuple[str, ...]
    a: str
    b: str
    vote: Vote | None
    """This reviewer's standing vote."""
    previous: str | None
    following: str | None


class Turnout(Record):
    voted: int
    total: int
    last: str | None
    """The id of the reviewer's last ballot."""


class Voting:
    """Each reviewer has their own order of ballots and of answers, drawn with a secret."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def turnout(self, reviewer: str) -> Turnout:
        with self._database.reading() as connection:
            standing = _standing(connection, reviewer)
        voted = sum(choice is not None for choice in standing.values())
        return Turnout(voted, len(standing), next(reversed(standing), None))

    def next(self, reviewer: str, *, after: str | None = None) -> Ballot | None:
        """A ballot that this reviewer has not voted on. Those they skipped come last."""
        with self._database.reading() as connection:
            standing = _standing(connection, reviewer)
            ids = list(standing)
            start = ids.index(after) + 1 if after in standing else 0
            waiting = [id for id in ids[start:] + ids[:start] if standing[id] is None]
            return _ballot(connection, waiting[0], reviewer, standing) if waiting else None

    def ballot(self, id: str, reviewer: str) -> Ballot:
        with self._database.reading() as connection:
            return _ballot(connection, id, reviewer, _standing(connection, reviewer))

    def vote(self, id: str, reviewer: str, vote: str) -> None:
        """`vote` is "a", "b" or "tie", as this reviewer's ballot shows them. It can be changed."""
        if vote not in get_args(Vote):
            raise ThumbwiseError("That is no vote.", 'Vote "a", "b" or "tie".')
        if not reviewer.strip():
            raise ThumbwiseError("A vote needs its reviewer.", "Give the reviewer's name.")
        with self._database.writing() as connection:
            _require(id, votes.standing(connection, reviewer))
            shown = _shown_as(connection, id, reviewer)
            votes.cast(connection, id, reviewer, next(one for one in shown if shown[one] == vote))


_Standing = dict[str, votes.Choice | None]


def _standing(connection: Connection, reviewer: str) -> _Standing:
    found = votes.standing(connection, reviewer)
    return {id: found[id] for id in sorted(found, key=lambda id: digest(id, reviewer))}


def _shown_as(connection: Connection, id: str, reviewer: str) -> dict[votes.Choice, Vote]:
    swapped = int(Marks(connection).of(digest("side", id, reviewer)), 16) % 2
    return {"first": "b" if swapped else "a", "second": "a" if swapped else "b", "tie": "tie"}


def _ballot(connection: Connection, id: str, reviewer: str, standing: _Standing) -> Ballot:
    _require(id, standing)
    body, shown = votes.body(connection, id), _shown_as(connection, id, reviewer)
    a, b = (body.first, body.second) if shown["first"] == "a" else (body.second, body.first)
    ids, choice = [None, *standing, None], standing[id]
    at = ids.index(id)
    vote = shown[choice] if choice else None
    return Ballot(id, body.context, body.targets, a, b, vote, ids[at - 1], ids[at + 1])


def _require(id: str, standing: _Standing) -> None:
    if id not in standing:
        raise NotFoundError(
            "These answers are not up for a vote.",
            "A later gate may have replaced them. Open Votes for the current ones.",
        )
