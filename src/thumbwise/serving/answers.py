"""A chat completion's choices, put together from its chunks."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.reasoning import answer_start, without_reasoning
from thumbwise.core.records import Message, Record, ToolCall
from thumbwise.engine.stops import OPEN_REASONING

Json = dict[str, Any]

_CUT = ("length", "max_tokens", "content_filter", "repetition")
_FAILED = (None, "abort", "error")


class UpstreamError(ThumbwiseError):
    """The model gave no whole answer. `body` is its server's own error, where that may be shown."""

    def __init__(
        self,
        cause: str,
        status: int = 502,
        body: Json | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(cause)
        self.status, self.body, self.headers = status, body, headers or {}


class _Function(Record):
    name: str | None = None
    arguments: Any = None


class _Call(Record):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Record):
    content: str | list[Json] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None


class _Choice(Record):
    index: int = 0
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(Record):
    choices: list[_Choice] | None = None
    model: str | None = None


@dataclass
class Choice:
    content: str = ""
    has_reasoned: bool = False
    calls: dict[object, ToolCall] = field(default_factory=dict)
    finish_reason: str | None = None

    @property
    def text(self) -> str:
        return answer_in(self.content)

    @property
    def is_thinking(self) -> bool:
        return answer_start(self.content) is None or (self.has_reasoned and not self.content)

    @property
    def defect(self) -> Literal["failed", "cut"] | None:
        if self.finish_reason in _FAILED:
            return "failed"
        return "cut" if self.finish_reason in _CUT or answer_start(self.content) is None else None

    def message(self, id: str, parent: str | None, model: str | None) -> Message:
        calls, now = tuple(self.calls.values()), datetime.now(UTC)
        return Message(
            id, parent, "assistant", self.text, now, model, tool_calls=calls, defect=self.defect
        )

    def add(self, delta: _Delta) -> None:
        content = delta.content or delta.refusal or ""
        if isinstance(content, list):
            content = "".join(str(part["text"]) for part in content if "text" in part)
        self.content += content
        self.has_reasoned |= bool(delta.reasoning or delta.reasoning_content)
        legacy = [_Call(0, None, delta.function_call)] if delta.function_call else []
        for call in delta.tool_calls or legacy:
            # A whole message numbers no calls, and a stream sends each in pieces.
            key = (len(self.calls),) if call.index is None else call.index
            so_far, piece = self.calls.get(key, ToolCall("", "", "")), call.function or _Function()
            arguments = piece.arguments or ""
            if not isinstance(arguments, str):
                arguments = msgspec.json.encode(arguments).decode()
            name = so_far.name or piece.name or ""
            self.calls[key] = ToolCall(
                so_far.id or call.id or "", name, so_far.arguments + arguments
            )


class Answer:
    """Takes a stream's chunks, or a whole completion as one."""

    def __init__(self) -> None:
        self.choices: defaultdict[int, Choice] = defaultdict(Choice)
        self.model: str | None = None
        self.version: str | None = None
        """Our name for what answered, once any run has been promoted or tried."""

    @property
    def is_whole(self) -> bool:
        return bool(self.choices) and all(c.defect != "failed" for c in self.choices.values())

    @property
    def is_worth_keeping(self) -> bool:
        """A request that broke off before its first word has no reply."""
        return any(c.text or c.calls or not c.defect for c in self.choices.values())

    def add(self, data: Json) -> None:
        try:
            chunk = msgspec.convert(data, _Chunk)
        except msgspec.ValidationError:
            raise UpstreamError("The model's server sent something that is no reply.") from None
        self.model = chunk.model or self.model
        for piece in chunk.choices or ():
            choice = self.choices[piece.index]
            choice.add(piece.delta or piece.message or _Delta())
            # A whole message has ended, also where its server does not say why.
            ended = "stop" if piece.message and not piece.delta else None
            choice.finish_reason = piece.finish_reason or choice.finish_reason or ended

    def interrupt(self, *, by_caller: bool) -> None:
        """After an error no choice can be trusted. After a hang-up the finished ones can."""
        for choice in self.choices.values():
            choice.finish_reason = (choice.finish_reason or "length") if by_caller else "error"


def answer_in(text: str) -> str:
    """A reply without its reasoning, which the server's template may have opened for it."""
    start = answer_start(text, opened_in_prompt=True)
    if answer_start(text) == 0 and start and OPEN_REASONING not in text[:start]:
        return text[start:].lstrip()
    return without_reasoning(text)
