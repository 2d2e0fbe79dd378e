"""The chat page's uses: reading a thread, asking, and asking again."""

import secrets
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import UTC, datetime

from thumbwise.api.proxying import uninterrupted
from thumbwise.api.recording import Recording, title_of
from thumbwise.core.errors import ForbiddenError, NotFoundError, ThumbwiseError
from thumbwise.core.examples import Turn
from thumbwise.core.records import Chat, Message, Rating, Record
from thumbwise.curate.standing import standing
from thumbwise.serving.answers import Answer, Choice
from thumbwise.serving.assistant import Assistant
from thumbwise.sources import native


class Shown(Record):
    """A message of a thread."""

    message: Message
    versions: tuple[str, ...]
    """It and its siblings, oldest first."""
    rating: Rating | None


class Thread(Record):
    """One path through a chat."""

    id: str
    title: str
    messages: tuple[Shown, ...]


class Pending(Record):
    """A stored question, and the id that its reply will have."""

    chat: str
    reply: str
    path: tuple[Message, ...]


class Chatting:
    def __init__(self, assistant: Assistant, recording: Recording) -> None:
        self._assistant, self._recording = assistant, recording
        self._user = None if recording.caller.is_app else recording.caller.name

    def model(self) -> str | None:
        """The name of what answers the caller."""
        return self._assistant.name_for(self._user)

    def thread(self, chat: str, through: str | None = None) -> Thread:
        """The path to the newest message, or to the newest that descends from `through`."""
        stored = self._recording.chat(chat)
        below, siblings = [], defaultdict(list)
        inside: set[str] = set()
        for message in stored.messages:
            siblings[message.parent].append(message.id)
            if message.id == through or message.parent in inside:
                inside.add(message.id)
                below.append(message)
        ratings = defaultdict(list)
        for rating in stored.ratings:
            if rating.rater == self._recording.caller.name:
                ratings[rating.message].append(rating)
        newest = (below or stored.messages)[-1:]
        shown = (
            Shown(message, tuple(siblings[message.parent]), standing(ratings[message.id]))
            for last in newest
            for message in _path(stored, last.id)
            if message.role != "system"
        )
        return Thread(chat, title_of(stored), tuple(shown))

    def ask(self, text: str, chat: str | None = None, after: str | None = None) -> Pending:
        """Store a question, in a new chat or after a message of the caller's."""
        if not text.strip():
            raise ThumbwiseError("The message is empty.", "Write something first.")
        path = _path(self._recording.chat(chat), after) if chat and after else []
        if path and path[-1].role == "user":
            path.pop()  # It got no reply, so the new question takes its place.
        known, prompt = len(path), self._assistant.settings.system_prompt
        if prompt and not path:
            path.append(Message(_new_id(), None, "system", prompt, datetime.now(UTC)))
        parent = path[-1].id if path else None
        path.append(Message(_new_id(), parent, "user", text.strip(), datetime.now(UTC)))
        chat = chat or f"chat-{_new_id()}"
        self._save(chat, *path[known:])
        return Pending(chat, _new_id(), tuple(path))

    def ask_again(self, chat: str, message: str) -> Pending:
        """Refresh a reply, or try again with a question that got none."""
        path = _path(self._recording.chat(chat), message)
        if path[-1].role in ("assistant", "tool"):
            self._recording.rate(
                {"source": native.SOURCE, "chat": chat, "reply": message, "kind": "refresh"}
            )
        while path and path[-1].role != "user":
            path.pop()
        if not path:
            raise ThumbwiseError("This reply answers no question.", "Ask one.")
        return Pending(chat, _new_id(), tuple(path))

    async def answer(self, pending: Pending) -> AsyncGenerator[Choice]:
        """The reply as it grows. Closing this stops it, and keeps what there is as cut off."""
        turns = [Turn(m.role, m.content, m.tool_calls, m.tool_call_id) for m in pending.path]
        answer, user = Answer(), self._user
        try:
            request = self._assistant.request(turns)
            async with aclosing(self._assistant.complete(request, answer, user)) as chunks:
                async for _ in chunks:
                    if choice := answer.choices.get(0):
                        yield choice
        finally:
            if answer.is_worth_keeping:
                model = answer.version or self._assistant.settings.model
                reply = answer.choices[0].message(pending.reply, pending.path[-1].id, model)
                await uninterrupted(lambda: self._save(pending.chat, reply))

    def _save(self, chat: str, *messages: Message) -> None:
        with self._recording.database.writing() as connection:
            key, _ = self._recording.save(connection, Chat(native.SOURCE, chat, messages))
        if key is None:
            cause = "This chat, or your name, was forgotten here, so nothing is stored under it."
            raise ForbiddenError(cause, "Begin a new chat, or ask an admin for another name.")


def _path(chat: Chat, last: str) -> list[Message]:
    messages = {message.id: message for message in chat.messages}
    if last not in messages:
        raise NotFoundError("This chat has no such message.")
    path = [messages.pop(last)]
    while parent := messages.pop(path[-1].parent or "", None):
        path.append(parent)
    return path[::-1]


def _new_id() -> str:
    return secrets.token_hex(10)
