"""What training, evaluation and the gate ask of a model, wherever it runs."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from thumbwise.core.examples import Turn
from thumbwise.core.records import Record

Prompt = str | tuple[Turn, ...]
"""Raw text to continue, or a conversation that goes through the model's chat template."""

Finish = Literal["end", "stop", "length", "too_long", "refused"]
"""Why a generation ended: the model ended it, the stop rule did, or the token limit did.
`too_long` means that the prompt does not fit the model, and `refused` that the chat template or
the server's filter does not take it. In both cases nothing was generated."""

Kind = Literal["base", "chat", "reasoning"]


def prompt_text(prompt: Prompt | None) -> str:
    """Near enough to what the model reads to tell how long prompts are, and what they share."""
    return prompt if isinstance(prompt, str) else "\n".join(turn.content for turn in prompt or ())


class StopRule(Protocol):
    def __call__(self, answer: str, /) -> int | None:
        """Where to cut the text so far, or None to go on. It is never shown reasoning."""


class GenerationRequest(Record):
    prompt: Prompt
    max_tokens: int = 256
    stop: StopRule | None = None
    tools: str | None = None
    """The JSON text of an OpenAI `tools` list."""


class Generation(Record):
    text: str
    """With any reasoning in front as a `<think>` block, left open if it is unfinished."""
    finish: Finish
    prompt_tokens: int = 0
    tokens: int = 0


class ScoreRequest(Record):
    prompt: Prompt
    continuation: str


class Likelihood(Record):
    logprob: float | None
    """Summed over the continuation's tokens. None if the text is too long or refused."""
    tokens: int = 0


class ModelInfo(Record):
    name: str
    """As the user gave it."""
    identity: str
    """A digest that changes with the weights, adapter, template and precision, or the endpoint."""
    kind: Kind
    precision: str | None = None
    context_tokens: int | None = None
    endpoint: str | None = None
    """A digest of what its server says of it, which new weights need not change."""


class Engine(Protocol):
    """Greedy and repeatable. Results come as they finish, each with its request's index."""

    @property
    def info(self) -> ModelInfo: ...

    def generate(
        self, requests: Sequence[GenerationRequest]
    ) -> Iterator[tuple[int, Generation]]: ...

    def score(self, requests: Sequence[ScoreRequest]) -> Iterator[tuple[int, Likelihood]]: ...
