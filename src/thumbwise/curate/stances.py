"""Telling which of the chats that share a link can stand for each other.

Thousands of chats may hold the same liked reply to the same question. A new rating in one of them
need not be derived with all the rest: one of each stance shows whether anything changes for them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from thumbwise.core.digests import digest
from thumbwise.core.records import Chat
from thumbwise.curate.derive import Derivation
from thumbwise.curate.links import links_of
from thumbwise.curate.replies import Reply


def stances_of(replies: Sequence[Reply], derivation: Derivation) -> dict[str, str]:
    """For a chat's links, a digest of all that it says there and of all that came of that.

    There is none where the chat has to speak for itself: where it has the example that is kept, or
    where the question comes up in several contexts.
    """
    by_context, contexts = defaultdict(list), defaultdict(set)
    for reply in replies:
        if reply.in_ledger:
            by_context[reply.context_key].append(reply)
            contexts[reply.question_key].add(reply.context_key)
    stances: dict[str, str] = {}
    for rivals in by_context.values():
        is_apart = all(len(contexts[reply.question_key]) == 1 for reply in rivals)
        if is_apart and all(c.state != "kept" for r in rivals for c in derivation.chosen_in(r)):
            stance = digest([_said(reply, rivals[0], derivation) for reply in rivals])[:16]
            stances |= dict.fromkeys(links_of(rivals), stance)
    return stances


def keepers(derivation: Derivation, of: Iterable[Chat]) -> set[tuple[str, str]]:
    """By source and id, the chats that have the kept example that one of these duplicates."""
    named = {(chat.source, chat.id) for chat in of}
    lessons = {
        one.lesson
        for one in derivation.candidates
        if one.state == "duplicate" and (one.reply.chat.source, one.reply.chat.id) in named
    }
    kept = (one for one in derivation.candidates if one.state == "kept" and one.lesson in lessons)
    return {(one.reply.chat.source, one.reply.chat.id) for one in kept}


def _said(reply: Reply, first: Reply, derivation: Derivation) -> object:
    return (
        reply.position - first.position,
        (reply.text_key, reply.defect, reply.liked, reply.disliked, reply.refreshed),
        (reply.decision and reply.decision.kind, reply.correction, bool(reply.outdated)),
        (derivation.bucket(reply), derivation.opinions.review_state(reply)),
        [(one.lesson, one.state) for one in derivation.chosen_in(reply)],
    )
