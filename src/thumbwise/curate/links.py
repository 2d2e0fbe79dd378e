"""What ties one chat's ledger to another's. Chats that share no link can be derived apart.

Only copies cross chats, and only rated ones count. So the many chats that open with "hi" have
nothing to do with each other, unless the same answer to it was rated in them.
"""

from collections.abc import Iterable

from thumbwise.core.digests import digest
from thumbwise.curate.replies import Reply, written_key


def copy_link(reply: Reply, text_key: str) -> str:
    return digest(reply.context_key, text_key)


def links_of(replies: Iterable[Reply]) -> set[str]:
    """Those of the chat that has these replies."""
    links = set()
    contexts: dict[str, str] = {}
    for reply in replies:
        if reply.in_ledger:
            links.add(copy_link(reply, reply.text_key))
            if reply.correction:
                links.add(copy_link(reply, written_key(reply.correction)))
            # A question that was asked in several contexts gives pairs across them. Two such pairs
            # can contradict each other although neither chat holds a copy of the other's replies.
            first = contexts.setdefault(reply.question_key, reply.context_key)
            if first != reply.context_key:
                links |= {first, reply.context_key}
    return links
