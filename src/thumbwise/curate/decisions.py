"""What a reviewer may decide about a reply."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from thumbwise.core.errors import StaleError, ThumbwiseError
from thumbwise.core.records import Decision, DecisionKind, Record
from thumbwise.core.sameness import plain
from thumbwise.curate.replies import Reply

_DID = {"correct": "corrected", "discard": "discarded", "retire": "retired", "undo": "reopened"}


class Ruling(Record):
    """A decision that a reviewer asks for."""

    kind: DecisionKind
    correction: str = ""
    passage: str = ""
    confirmed: bool = False
    version: str = ""
    """The version of the item that the reviewer saw, if it may not be the present one."""
    model_drafted: bool | None = None
    """None takes it from the correction that this one replaces."""


def version_of(reply: Reply) -> str:
    """Names the reply's text, its context and the last decision on it."""
    return f"{reply.basis}-{len(reply.history)}"


def unseen_decision(ruling: Ruling, reply: Reply) -> Decision | None:
    """The last decision on the reply, unless the ruling's version shows that it was seen."""
    history = reply.history
    seen = ruling.version.partition("-")[2] == str(len(history))
    return history[-1] if history and not seen else None


def check_current(ruling: Ruling, reply: Reply) -> None:
    fix = "Nothing was saved. Look at the item as it is now, and decide again."
    if _basis(ruling, reply) != reply.basis:
        raise StaleError("The reply or its conversation has changed since you opened it.", fix)
    if ruling.version and (unseen := unseen_decision(ruling, reply)):
        raise StaleError(f"Since you opened this item, {told(unseen)}.", fix)


def reversal(reply: Reply) -> Ruling:
    """What takes back the last decision: the one that it replaced, or else a plain undo."""
    version = version_of(reply)
    match reply.history:
        case (*_, old, _) if old.kind in ("correct", "discard") and old.basis == reply.basis:
            vouched = old.passage, old.confirmed
            return Ruling(old.kind, old.correction, *vouched, version, old.model_drafted)
    return Ruling("undo", version=version)


def told(decision: Decision) -> str:
    """Such as "ana corrected it on 2026-11-02 at 09:00 UTC"."""
    when = f"{decision.at:%Y-%m-%d at %H:%M} UTC"
    return f"{decision.reviewer} {_DID[decision.kind]} it on {when}"


def decide(
    ruling: Ruling, reply: Reply, others: Sequence[Reply], reviewer: str, at: datetime
) -> Decision | None:
    """The decision to record, or None if it already stands. One that the rules forbid raises.

    `others` holds at least those replies of the chat that have the correction's text.
    """
    standing = reply.decision or reply.outdated
    decision = Decision(reply.id, ruling.kind, reviewer, at, _basis(ruling, reply))
    if ruling.kind == "undo":
        return _undo(reply, decision) if standing else None
    if ruling.kind == "correct":
        _check_correction(plain(ruling.correction), reply, others)
        drafted = ruling.model_drafted
        if drafted is None:
            drafted = bool(standing and standing.model_drafted)
        decision = replace(
            decision,
            model_drafted=drafted,
            correction=_stored(ruling.correction),
            passage=_stored(ruling.passage),
            confirmed=ruling.confirmed,
        )
    elif ruling.kind == "retire":
        if not reply.offers_target:
            raise ThumbwiseError(
                "This reply is no target and has no correction, so there is nothing to retire.",
                "Correct or discard it instead.",
            )
        drafted = bool(reply.decision and reply.decision.model_drafted)
        decision = replace(decision, correction=reply.correction, model_drafted=drafted)
    if standing and replace(standing, reviewer=reviewer, at=at) == decision:
        return None
    return decision


def _basis(ruling: Ruling, reply: Reply) -> str:
    return ruling.version.partition("-")[0] or reply.basis


def _undo(reply: Reply, undo: Decision) -> Decision:
    """Undoing a correction's retirement brings the correction back; any other undo reopens."""
    if reply.correction and reply.decision and reply.decision.kind == "retire":
        made = [decision for decision in reply.history if decision.kind == "correct"]
        return replace(made[-1], reviewer=undo.reviewer, at=undo.at)
    return undo


def _check_correction(text: str, reply: Reply, others: Sequence[Reply]) -> None:
    if all(unicodedata.category(char) == "Cf" or char.isspace() for char in text):
        raise ThumbwiseError("The correction is empty.", "Write the right reply, or discard it.")
    if text == plain(reply.text):
        raise ThumbwiseError(
            "The correction is the same as the reply.", "If the reply is fine, discard the item."
        )
    for other in others:
        if other.answers_same_question(reply) and other.disliked and text == plain(other.text):
            raise ThumbwiseError(
                f"The correction is the same as {other.id}, a disliked reply to that question.",
                "Write a reply that differs from it.",
            )


def _stored(text: str) -> str:
    """Without what an editor or a terminal added, and what a database cannot hold."""
    return plain(text).replace("\0", "\ufffd").encode(errors="replace").decode()
