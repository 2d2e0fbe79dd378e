"""Finding the chats that must be derived together: those that share a link."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

from sqlalchemy import Connection, bindparam, case, exists, func, select

from thumbwise.core.records import Chat
from thumbwise.store import facts
from thumbwise.store.bulk import batches, delete_chats_rows, insert_plain, select_in
from thumbwise.store.tables import links

Stances = dict[tuple[int, str], str]
"""By chat and link."""

_BY_STANCE = select(func.min(links.c.chat), links.c.link, links.c.stance, func.count()).group_by(
    links.c.link, links.c.stance, case((links.c.stance.is_(None), links.c.chat))
)
_earlier = links.alias()
_SHARING = select(links.c.chat).where(
    links.c.chat >= bindparam("first"),
    exists().where(_earlier.c.link == links.c.link, _earlier.c.chat < bindparam("first")),
)


def set_links(connection: Connection, by_chat: Mapping[int, set[str]]) -> set[int]:
    """Record each chat's links, and return chats that stand for the groups that they have left."""
    before = select_in(connection, select(links.c.chat, links.c.link), links.c.chat, by_chat)
    left = {link for key, link in before if link not in by_chat[key]}
    delete_chats_rows(connection, links, by_chat)
    _insert(connection, by_chat)
    return _one_of_each_stance(connection, left, {})


def add_links(connection: Connection, by_chat: Mapping[int, set[str]]) -> set[int]:
    """Record the newest chats' links, and return those of them that share one with an older."""
    if not by_chat:
        return set()
    _insert(connection, by_chat)
    return set(connection.scalars(_SHARING, {"first": min(by_chat)}))


def _insert(connection: Connection, by_chat: Mapping[int, set[str]]) -> None:
    insert_plain(
        connection, links, [(key, one, None) for key, many in by_chat.items() for one in many]
    )


def whole_groups(connection: Connection, keys: Iterable[int]) -> Iterator[dict[int, Chat]]:
    """These chats and all that they are linked to, once each, some whole groups at a time."""
    done: set[int] = set()
    for seeds in batches(key for key in keys if key not in done):
        members = _reach(connection, seeds, partial(linked_by, connection))
        done |= members
        yield facts.load(connection, members)


def sample_of_groups(
    connection: Connection, keys: Collection[int]
) -> tuple[dict[int, Chat], Stances]:
    """These chats with one of each stance in their groups, and the stances that stand for more."""
    standing: Stances = {}
    members = _reach(
        connection, keys, lambda fresh: _one_of_each_stance(connection, fresh, standing)
    )
    return facts.load(connection, members), standing


def set_stances(connection: Connection, keys: Collection[int], stances: Stances) -> None:
    rows = [
        {"key": key, "name": link, "stance": stances.get((key, link))}
        for key, link, stance in select_in(connection, select(links), links.c.chat, keys)
        if stance != stances.get((key, link))
    ]
    if rows:
        row = links.c.chat == bindparam("key"), links.c.link == bindparam("name")
        connection.execute(links.update().where(*row), rows)


def _reach(
    connection: Connection, seeds: Collection[int], holders: Callable[[set[str]], set[int]]
) -> set[int]:
    members, reached = set(seeds), set(seeds)
    followed: set[str] = set()
    while reached:
        rows = select_in(connection, select(links.c.link), links.c.chat, reached)
        fresh = {link for (link,) in rows} - followed
        followed |= fresh
        reached = holders(fresh) - members
        members |= reached
    return members


def _one_of_each_stance(connection: Connection, wanted: set[str], standing: Stances) -> set[int]:
    """With all chats that have no stance. `standing` takes those that stand for others too."""
    found = set()
    for key, link, stance, count in select_in(connection, _BY_STANCE, links.c.link, wanted):
        found.add(key)
        if count > 1:
            standing[key, link] = stance
    return found


def linked_by(connection: Connection, wanted: set[str]) -> set[int]:
    return {key for (key,) in select_in(connection, select(links.c.chat), links.c.link, wanted)}
