"""The recording proxy: a completion passes through, and lands in the chat that it continues."""

import secrets
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import anyio
from msgspec.structs import replace
from sqlalchemy import Connection

from thumbwise.api.proxy_requests import path_digests, read_messages
from thumbwise.api.recording import Recording, choice_id
from thumbwise.api.threads import in_writers_thread
from thumbwise.core.digests import digest
from thumbwise.core.records import Chat
from thumbwise.serving.answers import Answer, Json, UpstreamError
from thumbwise.serving.assistant import Assistant
from thumbwise.sources import native
from thumbwise.sources.reading import as_id, as_json_text
from thumbwise.store import conversations
from thumbwise.store.conversations import Completion

__all__ = ["UpstreamError", "relay", "uninterrupted"]

_REFRESH_WITHIN = timedelta(hours=1)
"""After this, the same opening begins a new chat and says nothing against the old reply."""


async def relay(assistant: Assistant, recording: Recording, body: Json) -> AsyncGenerator[Json]:
    """The completion or its chunks, under an id of ours. Its end comes once it is stored."""
    exchange = _Exchange(recording, body)
    ends: list[Json] = []
    ended: set[int] = set()
    try:
        async with aclosing(assistant.complete(body, exchange.answer, exchange.asker)) as chunks:
            async for chunk in chunks:
                choices = chunk.get("choices") or ()
                indexes = {choice.get("index", 0) for choice in choices}
                finishes = not body.get("stream") or any(c.get("finish_reason") for c in choices)
                if finishes or indexes & ended or (ends and not indexes):
                    ends.append(chunk | {"id": exchange.id})
                    ended |= indexes
                else:
                    yield chunk | {"id": exchange.id}
    finally:
        await uninterrupted(exchange.record)
    for chunk in ends:
        yield chunk


async def uninterrupted(work: Callable[[], object]) -> None:
    """Blocking work that must be done even though the caller has hung up."""
    with anyio.CancelScope(shield=True):
        await in_writers_thread(work)


class _Exchange:
    """One request and what came of it."""

    def __init__(self, recording: Recording, body: Json) -> None:
        self.id, self.answer = f"chatcmpl-{secrets.token_hex(16)}", Answer()
        self._recording, self._at = recording, datetime.now(UTC)
        self._messages = read_messages(body)
        self._tools = as_json_text(body["tools"]) if body.get("tools") else None
        self._model = as_id(body.get("model"))
        self._user = as_id(body.get("user")) or as_id(body.get("safety_identifier"))
        self.asker = self._user if recording.caller.is_app else recording.caller.name
        self._knows_user = bool(self._user) or not recording.caller.is_app
        self._paths = path_digests(digest(recording.caller.name, self._user), self._messages)

    def record(self) -> None:
        choices = self.answer.choices
        if not self.answer.is_worth_keeping:
            return
        with self._recording.database.writing() as connection:
            chat, parent, start = self._place(connection)
            messages = []
            for message, path in zip(self._messages[start:], self._paths[start:], strict=True):
                # The same message in the same place gets the same id, so a repeat adds no more.
                id = digest(parent, path)[:20]
                messages.append(replace(message, id=id, parent=parent))
                parent = id
            now = datetime.now(UTC)
            model = self.answer.version or self.answer.model or self._model
            replies = [
                replace(
                    choice.message(choice_id(self.id, index), parent, model),
                    side_by_side=len(choices) > 1,
                    column=index if len(choices) > 1 else None,
                )
                for index, choice in sorted(choices.items())
            ]
            copy = Chat(native.SOURCE, chat, (*messages, *replies), tools=self._tools)
            key, _ = self._recording.save(connection, copy, self._user)
            if key is None:
                return
            asked = self._paths[-1]
            for reply in replies:
                (answered,) = path_digests(asked, [reply])
                conversations.add_completion(
                    connection, Completion(reply.id, key, asked, answered, now)
                )

    def _place(self, connection: Connection) -> tuple[str, str | None, int]:
        """The chat, the stored message that the request goes on from, and its first new message."""
        roles = [message.role for message in self._messages]
        start = len(roles) - roles[::-1].index("assistant") if "assistant" in roles else 0
        if 0 < start < len(roles):
            same = self._find(connection, "answered", self._paths[start - 1])
            if same and (self._knows_user or self._only_one_has(connection, same)):
                return conversations.chat_id(connection, same[0].chat), same[0].reply, start
        if self._knows_user:
            same = self._find(connection, "asked", self._paths[-1])
            if same and self._at - same[0].at < _REFRESH_WITHIN:
                return conversations.chat_id(connection, same[0].chat), None, 0
        return f"chat-{secrets.token_hex(12)}", None, 0

    def _find(self, connection: Connection, column: str, path: str) -> list[Completion]:
        found = conversations.find_completions(connection, column, path)
        return [one for one in found if self._recording.owns(connection, one.chat)]

    def _only_one_has(self, connection: Connection, same: list[Completion]) -> bool:
        """A reply that was given once, and that nobody has gone on from, tells who is asking."""
        return len(same) == 1 and not conversations.is_continued(connection, same[0])
