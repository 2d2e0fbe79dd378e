"""The ratings of the replies that given models wrote."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, case, cast, or_, select

from thumbwise.core.records import Rating
from thumbwise.store.tables import fates, ratings

_RANGE = 2**32
# Multiplying by this spreads consecutive keys evenly over the range.
_GOLDEN = 2654435761


class RatedReply(NamedTuple):
    chat: int
    model: str
    at: datetime | None
    ratings: list[Rating]
    """All of them, in the order received."""


def rated_replies(
    connection: Connection,
    shares: Mapping[str, float],
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[RatedReply]:
    """Each model's replies with a thumb, from that share of the chats, and always the same ones."""
    if not shares:
        return
    limits = {model: int(share * _RANGE) for model, share in shares.items()}
    limit = case(limits, value=fates.c.model, else_=0)
    # Apart from the join, so that only the chosen replies' ratings are looked up.
    chosen = select(fates.c.chat, fates.c.reply, fates.c.model, fates.c.at).where(
        cast(fates.c.chat, BigInteger) * _GOLDEN % _RANGE < limit,
        or_(fates.c.liked, fates.c.dislikes > 0),
        *([fates.c.at >= since] if since else []),
        *([fates.c.at < until] if until else []),
    )
    replies = chosen.cte().prefix_with("MATERIALIZED")
    fields = ("rater", "kind", "at", "click", "echo", "batch", "after")
    query = (
        select(replies, *(ratings.c[name].label(f"its_{name}") for name in fields))
        .join(ratings, (ratings.c.chat == replies.c.chat) & (ratings.c.message == replies.c.reply))
        .order_by(replies.c.chat, ratings.c.position)
    )
    found = defaultdict(list)
    for chat, reply, model, written, rater, kind, at, *rest in connection.execute(query):
        found[chat, reply, model, written].append(Rating(reply, rater, kind, at, (), "", *rest))
    for (chat, _, model, written), given in found.items():
        yield RatedReply(chat, model, written, given)
