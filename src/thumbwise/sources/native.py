"""Our own format, one chat a line.

{"id": "c1", "messages": [
  {"id": "m1", "role": "user", "content": "How many leave days do I get?"},
  {"id": "m2", "role": "assistant", "content": "25 a year.",
   "ratings": [{"rater": "u7", "kind": "like"}]}]}
"""

from collections.abc import Iterable
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal, get_args

from msgspec import UNSET, UnsetType

from thumbwise.core.records import (
    MAX_REASONS,
    Chat,
    Message,
    Missing,
    Passage,
    Rating,
    RatingKind,
    Record,
    Role,
    ToolCall,
)
from thumbwise.core.source_settings import ReadOptions
from thumbwise.sources.reading import (
    SEE_DOCS,
    ChatError,
    Content,
    Id,
    Json,
    Reader,
    Time,
    answer_of,
    as_id,
    as_json_text,
    as_text,
    as_time,
    convert,
    dig,
    parents_first,
)

SOURCE = "thumbwise"

# Ids are indexed, and PostgreSQL refuses a long entry.
_ID_BYTES = 1000
_ROLES: dict[str, Role] = {role: role for role in get_args(Role)} | {"developer": "system"}
_KINDS: dict[str, RatingKind] = {kind: kind for kind in get_args(RatingKind)}
_DEFECTS: dict[str | None, Literal["failed", "cut"]] = {
    "length": "cut",
    "max_tokens": "cut",
    "content_filter": "cut",
    "error": "failed",
}


class _Rating(Record, gc=False):
    rater: Id
    kind: str
    at: Time = None
    reasons: list[str] | str | None = None
    comment: str | None = None


class _Function(Record, gc=False):
    name: str
    arguments: Any = "{}"


class _ToolCall(Record, gc=False):
    function: _Function
    id: Id | None = None


class _Message(Record, gc=False):
    id: Id
    role: str
    content: Content = None
    parent: Id | UnsetType | None = UNSET
    at: Time = None
    model: str | None = None
    ratings: list[_Rating] | None = None
    side_by_side: bool | None = None
    tool_calls: list[_ToolCall] | None = None
    tool_call_id: Id | None = None
    passages: list[str | Passage] | None = None
    defect: Literal["failed", "cut"] | None = None
    finish_reason: str | None = None
    missing: tuple[Missing, ...] | None = None


class _Chat(Record, gc=False):
    id: Id
    messages: list[_Message]
    at: Time = None
    tools: list[Json] | None = None


_KEYS: dict[type, frozenset[str]] = {
    shape: frozenset(shape.__struct_fields__) for shape in (_Chat, _Message, _Rating)
}
# Other systems' names for keys whose loss would change what is learned.
_SYNONYMS: dict[type, dict[str, str]] = {
    _Chat: {
        "ratings": "ratings rating feedback",
        "messages[0]": "system systemprompt",
        "tools": "functions",
    },
    _Message: {
        "ratings": "feedback feedbacks vote votes thumb thumbs like liked dislike disliked",
        "parent": "parentid parentmessageid replyto",
        "content": "text body",
        "tool_calls": "functioncall",
        "passages": "sources documents citations",
        "missing": "images files attachments",
    },
    _Rating: {"at": "time timestamp date createdat updatedat ratedat"},
}


class Native(Reader):
    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._openings: dict[tuple[str, str], int] = {}
        """A hash of each chat's first question, by the ids of both."""

    @staticmethod
    def recognises(record: Json) -> bool:
        messages = record.get("messages")
        return isinstance(messages, list) and any(dig(message, "role") for message in messages)

    def read(self, record: Json) -> Iterable[Chat]:
        chat = parse_chat(record)
        for message in chat.messages:
            if message.role == "user":
                opening = hash(message.content)
                if self._openings.setdefault((chat.id, message.id), opening) != opening:
                    cause = "this id is already used by another chat in the file."
                    raise ChatError(cause, "Give each chat its own id.")
                break
        return (chat,)

    def chat_id(self, record: Json) -> str | None:
        return as_id(record.get("id"))


def parse_chat(record: Any) -> Chat:
    """One chat from its decoded JSON, or a `ChatError`."""
    chat = convert(record, _Chat)
    _refuse_misspelt_keys(record, _Chat)
    for written in record["messages"]:
        _refuse_misspelt_keys(written, _Message)
        for rating in written.get("ratings") or ():
            _refuse_misspelt_keys(rating, _Rating)

    chat_time = as_time(chat.at)
    given = _by_id(chat.messages)
    times = {name: as_time(message.at) for name, message in given.items() if message.at}
    ratings = [
        _rating(rating, name, message.role, chat_time)
        for name, message in given.items()
        if message.ratings
        for rating in message.ratings
    ]
    seen_at = chat_time
    if not seen_at and (times or ratings):
        seen_at = max(filter(None, [*times.values(), *[r.at for r in ratings]]), default=None)
    messages = _messages(given, times, seen_at)
    tools = as_json_text(chat.tools) if chat.tools else None
    return Chat(SOURCE, _required(chat.id, "the chat's id"), messages, tuple(ratings), (), tools)


def parse_rating(record: Any, message: str) -> Rating:
    """One rating of a reply from its decoded JSON, or a `ChatError`."""
    rating = convert(record, _Rating)
    _refuse_misspelt_keys(record, _Rating)
    return _rating(rating, message, "assistant", None)


def _by_id(messages: list[_Message]) -> dict[str, _Message]:
    given = {}
    for message in messages:
        name = _required(message.id, "a message's id")
        if name in given:
            raise ChatError(f'two messages have the id "{name}".', "Give each its own id.")
        given[name] = message
    return given


def _messages(
    given: dict[str, _Message], times: dict[str, Any], seen_at: datetime | None
) -> tuple[Message, ...]:
    """In the order of their writing."""
    messages: dict[str, Message] = {}
    before, in_order = None, len(times) < len(given) or [*times.values()] == sorted(times.values())
    for name, message in given.items():
        parent = before if message.parent is UNSET else as_id(message.parent)
        if parent is not None and parent not in messages:
            in_order = False
        messages[name] = _message(message, name, parent, times.get(name), seen_at)
        before = name
    if in_order:
        return tuple(messages.values())
    parents = {name: message.parent for name, message in messages.items()}
    return tuple(map(messages.__getitem__, _order_of_writing(parents, times)))


def _order_of_writing(parents: dict[str, str | None], times: dict[str, Any]) -> list[str]:
    fix = 'Set "parent" to the id of the message that it follows, or to null at a root.'
    for name, parent in parents.items():
        if parent is not None and parent not in parents:
            raise ChatError(f'the parent "{parent}" of message "{name}" does not exist.', fix)
    if len(times) == len(parents):
        parents = {name: parents[name] for name in sorted(parents, key=times.__getitem__)}
    order, loops = parents_first(parents)
    if loops:
        raise ChatError(f'the parents of message "{loops[0]}" form a loop.', fix)
    return order


def _message(
    message: _Message, name: str, parent: str | None, at: datetime | None, seen_at: datetime | None
) -> Message:
    role = _ROLES.get(message.role) or _ROLES.get(message.role.strip().lower())
    if role is None:
        cause = f'message "{name}" has the unknown role {message.role[:20]!r}.'
        raise ChatError(cause, f"Use one of: {', '.join(get_args(Role))}.")
    text, missing = as_text(message.content)
    text, cut = answer_of(text) if role == "assistant" else (text, False)
    return Message(
        name,
        parent,
        role,
        text,
        at,
        message.model,
        side_by_side=bool(message.side_by_side),
        tool_calls=_tool_calls(message.tool_calls, name) if message.tool_calls else (),
        tool_call_id=None if message.tool_call_id is None else as_id(message.tool_call_id),
        passages=_passages(message.passages) if message.passages else (),
        defect=message.defect or ("cut" if cut else _DEFECTS.get(message.finish_reason)),
        missing=tuple(dict.fromkeys(missing + message.missing)) if message.missing else missing,
        seen_at=seen_at,
    )


def _tool_calls(calls: list[_ToolCall], message: str) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(
            as_id(call.id) or f"{message}-{number}",
            call.function.name,
            as_json_text(call.function.arguments),
        )
        for number, call in enumerate(calls, 1)
    )


def _passages(passages: list[str | Passage]) -> tuple[Passage, ...]:
    return tuple(Passage(passage) if isinstance(passage, str) else passage for passage in passages)


def _rating(rating: _Rating, message: str, role: str, chat_time: datetime | None) -> Rating:
    if _ROLES.get(role.strip().lower()) in ("user", "system"):
        cause = f'message "{message}" has a rating, but is a {role} message and not a reply.'
        raise ChatError(cause, "Move the rating to the assistant's message.")
    kind = _KINDS.get(rating.kind.strip().lower())
    if kind is None:
        cause = f'a rating of message "{message}" has the unknown kind {rating.kind[:20]!r}.'
        raise ChatError(cause, f"Use one of: {', '.join(_KINDS)}.")
    listed = [rating.reasons] if isinstance(rating.reasons, str) else rating.reasons or ()
    reasons = tuple(filter(None, listed))
    if len(reasons) > MAX_REASONS:
        cause = f'a rating of message "{message}" has {len(reasons)} reasons.'
        raise ChatError(cause, f'Give at most {MAX_REASONS}, and put the rest in "comment".')
    rater = _required(rating.rater, "a rating's rater")
    at = as_time(rating.at) or chat_time
    return Rating(message, rater, kind, at, reasons, rating.comment or "")


def _required(value: Id, what: str) -> str:
    name = as_id(value)
    if name is None:
        raise ChatError(f"{what} is empty.", SEE_DOCS)
    if 4 * len(name) > _ID_BYTES and len(name.encode(errors="replace")) > _ID_BYTES:
        raise ChatError(f"{what} is longer than {_ID_BYTES:,} bytes.", "Give it a shorter one.")
    return name


def _refuse_misspelt_keys(record: Json, shape: type) -> None:
    """Unknown keys are the app's own business, unless one of ours was probably meant."""
    if _KEYS[shape].issuperset(record):
        return
    for key, value in record.items():
        meant = _meant(key, shape)
        if meant and value not in (None, "", [], {}) and (meant == key or meant not in record):
            where = shape.__name__.strip("_").lower()
            fix = f'Use "{meant}", or remove the key.' if shape is not _Chat else SEE_DOCS
            raise ChatError(f'a {where} has the key "{key}", whose value would be lost.', fix)


@lru_cache(maxsize=1024)
def _meant(key: str, shape: type) -> str | None:
    if key in _KEYS[shape]:
        return None
    plain = "".join(filter(str.isalnum, key.lower()))
    synonyms = (meant for meant, names in _SYNONYMS[shape].items() if plain in names.split())
    return next(synonyms, None) or next(iter(get_close_matches(plain, _KEYS[shape], 1, 0.8)), None)
