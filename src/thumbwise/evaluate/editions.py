"""Noticing new weights behind an endpoint's old name, before its saved answers are reused.

Each model that has been seen under one address and name is an edition, with an identity of its
own. So the answers of an earlier one stay on disk, and are never taken for the present one's.
"""

from collections.abc import Callable, Sequence
from math import comb
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from thumbwise.core.digests import digest
from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.files import write_text
from thumbwise.core.progress import say
from thumbwise.engine.protocol import ModelInfo

T = TypeVar("T")

_ASKED_AGAIN = 48
_ROUNDS = 3
_CHANCE = 0.02
_TRIES = 5


class Replaced(ThumbwiseError):
    """Another edition has begun, so the work must start again."""


def present(model: ModelInfo, runs: Path) -> ModelInfo:
    """With the identity of its latest edition."""
    number = _number(model, runs)
    return replace(model, identity=digest(model.identity, number)) if number else model


def confirm(
    model: ModelInfo,
    runs: Path,
    saved: Sequence[tuple[T, str]],
    ask: Callable[[list[T]], list[str]],
) -> None:
    """Put some of the saved prompts again, and raise `Replaced` if another model answers."""
    if model.endpoint is None or not saved:
        return
    size = min(len(saved), _ASKED_AGAIN)
    sample = [saved[at * len(saved) // size] for at in range(size)]
    prompts, old = [prompt for prompt, _ in sample], [answer for _, answer in sample]
    if (first := ask(prompts)) == old:
        return
    if stands_out(old, [first, *(ask(prompts) for _ in range(_ROUNDS - 1))]):
        write_text(_folder(model, runs) / str(_number(model, runs) + 1), "")
        raise Replaced(
            f"{model.name} no longer gives the answers that were saved.",
            "Check that one model alone answers under this name, and run the command again.",
        )


def stands_out(old: Sequence[str], rounds: Sequence[Sequence[str]]) -> bool:
    """Whether the old answers differ from the new ones by more than those do from each other.

    If one model gave them all, an old answer strays from the rest no more often than a new one.
    """
    if all(one == rounds[0] for one in rounds):
        return old != rounds[0]
    strays = [at for answers in zip(old, *rounds, strict=True) for at in _strays(answers)]
    n, share = len(strays), 1 / (len(rounds) + 1)
    as_many = (
        comb(n, k) * share**k * (1 - share) ** (n - k) for k in range(strays.count(0), n + 1)
    )
    return sum(as_many) < _CHANCE


def from_the_start(work: Callable[[], T]) -> T:
    """The result of work whose answers all come from the models that are served now."""
    for _ in range(_TRIES - 1):
        try:
            return work()
        except Replaced as replaced:
            say(f"{replaced.cause} It is taken for a new model, and asked everything again.")
    return work()


def _strays(answers: Sequence[str]) -> list[int]:
    """Those that lack a run of three characters which all the others have."""
    runs = [{text[at : at + 3] for at in range(len(text))} for text in answers]
    return [
        at for at, own in enumerate(runs) if set.intersection(*runs[:at], *runs[at + 1 :]) - own
    ]


def _folder(model: ModelInfo, runs: Path) -> Path:
    return runs.parent / "editions" / str(model.endpoint)


def _number(model: ModelInfo, runs: Path) -> int:
    return len(list(_folder(model, runs).glob("[0-9]*"))) if model.endpoint else 0
