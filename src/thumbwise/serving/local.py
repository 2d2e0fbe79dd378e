"""Local weights, answering as an OpenAI-compatible server would."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Annotated, Literal, Protocol, cast

import msgspec
from msgspec import Meta

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.examples import Turn
from thumbwise.core.records import Record, Role
from thumbwise.engine import open_engine
from thumbwise.engine.protocol import Generation, GenerationRequest
from thumbwise.engine.stops import StopStrings
from thumbwise.serving.answers import Answer, Json, UpstreamError

_TEMPERATURE = 0.7
_MOST_TOKENS = 2048
_REFUSALS = {
    "too_long": "The conversation is longer than the model's context.",
    "refused": "The model's chat template does not take this conversation.",
}


class _Sampler(Protocol):
    def sample(
        self, request: GenerationRequest, temperature: float, on_text: Callable[[str], bool]
    ) -> Generation: ...


class _Text(Record):
    text: str


class _Message(Record):
    role: Role | Literal["developer"]
    content: str | list[_Text] | None = None

    def turn(self) -> Turn:
        content = self.content or ""
        text = content if isinstance(content, str) else "\n".join(part.text for part in content)
        return Turn("system" if self.role == "developer" else self.role, text)


class _Options(Record):
    messages: list[_Message]
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Meta(ge=1)] | None = None
    n: Annotated[int, Meta(ge=1, le=8)] | None = None
    stop: str | list[str] | None = None


class LocalModel:
    """Loads on first use, and writes one reply at a time."""

    def __init__(self, name: str, weights: Callable[[], str]) -> None:
        self.name, self._weights = name, weights
        self._thread = ThreadPoolExecutor(1)

    async def complete(self, body: Json) -> AsyncGenerator[Json]:
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        choices: asyncio.Queue[Json | None] = asyncio.Queue()

        def emit(choice: Json) -> bool:
            return not abandoned.is_set() and bool(
                loop.call_soon_threadsafe(choices.put_nowait, choice)
            )

        work = loop.run_in_executor(self._thread, self._write, body, emit)
        work.add_done_callback(lambda _: choices.put_nowait(None))
        head, answer = {"created": int(time.time()), "model": self.name}, Answer()
        try:
            while choice := await choices.get():
                chunk = head | {"object": "chat.completion.chunk", "choices": [choice]}
                if body.get("stream"):
                    yield chunk
                else:
                    answer.add(chunk)
            usage = await work
        finally:
            abandoned.set()
            work.cancel()
        if not body.get("stream"):
            whole = [
                {
                    "index": index,
                    "message": {"role": "assistant", "content": one.content},
                    "finish_reason": one.finish_reason,
                }
                for index, one in answer.choices.items()
            ]
            yield head | {"object": "chat.completion", "choices": whole, "usage": usage}
        elif body.get("stream_options"):
            yield head | {"object": "chat.completion.chunk", "choices": [], "usage": usage}

    @cached_property
    def _engine(self) -> _Sampler:
        return cast(_Sampler, open_engine(self._weights(), precision="auto"))

    def _write(self, body: Json, emit: Callable[[Json], bool]) -> Json:
        if body.get("tools"):
            raise UpstreamError("Local weights make no tool calls. Serve them at a base_url.", 400)
        try:
            options = msgspec.convert(body, _Options)
        except msgspec.ValidationError as error:
            raise UpstreamError(f"Local weights do not take this request: {error}.", 400) from None
        try:
            written = [self._choice(options, n, emit) for n in range(options.n or 1)]
        except UpstreamError:
            raise
        except ThumbwiseError as error:
            raise UpstreamError(str(error), 503) from None
        read, wrote = written[0].prompt_tokens, sum(one.tokens for one in written)
        return {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}

    def _choice(self, options: _Options, index: int, emit: Callable[[Json], bool]) -> Generation:
        stop = StopStrings(options.stop or ())
        # The end of the text may be the start of a stop string, or half a character.
        held = max(map(len, stop.strings), default=1) - 1
        sent: int | None = None

        def send(text: str, finish: str | None = None) -> bool:
            nonlocal sent
            delta = {"content": text[sent:]} | ({"role": "assistant"} if sent is None else {})
            sent = max(sent or 0, len(text))
            return emit({"index": index, "delta": delta, "finish_reason": finish})

        def on_text(text: str) -> bool:
            safe = 0 if stop(text) is not None else max(0, len(text) - held)
            return send(text[:safe].rstrip("\ufffd"))

        turns = tuple(message.turn() for message in options.messages)
        limit = options.max_completion_tokens or options.max_tokens or _MOST_TOKENS
        generation = self._engine.sample(
            GenerationRequest(turns, limit, stop if stop.strings else None),
            _TEMPERATURE if options.temperature is None else options.temperature,
            on_text,
        )
        if generation.finish in _REFUSALS:
            raise UpstreamError(_REFUSALS[generation.finish], 400)
        send(generation.text, "length" if generation.finish == "length" else "stop")
        return generation
