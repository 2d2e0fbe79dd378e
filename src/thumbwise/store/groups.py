"""Finding the chats that must be derived together: those that share a link."""

from collections.abc import Iterable, Iterator, Mapping

from sqlalchemy import Connection, bindparam, exists, select

from thumbwise.core.records import Chat
from thumbwise.store import facts
from thumbwise.store.bulk import batches, delete_chats_rows, insert_plain, select_in
from thumbwise.store.tables import links

_earlier = links.alias()
_SHARING = select(links.c.chat).where(
    links.c.chat >= bindparam("first"),
    exists().where(_earlier.c.link == links.c.link, _earlier.c.chat < bindparam("first")),
)


def set_links(connection: Connection, by_chat: Mapping[int, set[str]]) -> set[int]:
    """Record each chat's links, and return the chats whose group one of them has left."""
    before = select_in(connection, select(links), links.c.chat, by_chat)
    left = {link for key, link in before if link not in by_chat[key]}
    delete_chats_rows(connection, links, by_chat)
    _insert(connection, by_chat)
    return linked_by(connection, left)


def add_links(connection: Connection, by_chat: Mapping[int, set[str]]) -> set[int]:
    """Record the newest chats' links, and return those of them that share one with an older."""
    if not by_chat:
        return set()
    _insert(connection, by_chat)
    return set(connection.scalars(_SHARING, {"first": min(by_chat)}))


def _insert(connection: Connection, by_chat: Mapping[int, set[str]]) -> None:
    insert_plain(connection, links, [(key, one) for key, many in by_chat.items() for one in many])


def whole_groups(connection: Connection, keys: Iterable[int]) -> Iterator[dict[int, Chat]]:
    """These chats and all that they are linked to, once each, some whole groups at a time."""
    done: set[int] = set()
    for seeds in batches(key for key in keys if key not in done):
        members, reached = set(seeds), set(seeds)
        followed: set[str] = set()
        while reached:
            rows = select_in(connection, select(links.c.link), links.c.chat, reached)
            fresh = {link for (link,) in rows} - followed
            followed |= fresh
            reached = linked_by(connection, fresh) - members
            members |= reached
        done |= members
        yield facts.load(connection, members)


def linked_by(connection: Connection, wanted: set[str]) -> set[int]:
    return {key for (key,) in select_in(connection, select(links.c.chat), links.c.link, wanted)}
