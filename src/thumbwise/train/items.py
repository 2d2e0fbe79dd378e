"""Examples → tokens → batches."""

import random
from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from thumbwise.core.examples import Example
from thumbwise.engine.local.templates import ChatFormat, TemplateRefusal, Tokens
from thumbwise.engine.local.trie import shared_length
from thumbwise.train.results import LeftOut


class Item(NamedTuple):
    chat: tuple[str, str]
    """Its source and id."""
    sides: tuple[Tokens, ...]
    """A target, or the chosen and the rejected side of a pair."""
    desirable: bool = True
    """For KTO."""


Batch = Sequence[Item]


class Packed(NamedTuple):
    """An item between its steps, in 5 bytes a token where tuples take over 40."""

    key: str
    chat: tuple[str, str]
    sides: tuple[tuple["array[int]", bytes], ...]
    desirable: bool

    @classmethod
    def of(
        cls, key: str, chat: tuple[str, str], sides: Sequence[Tokens], desirable: bool = True
    ) -> "Packed":
        return cls(key, chat, tuple((array("I", s.ids), bytes(s.scored)) for s in sides), desirable)

    def item(self) -> Item:
        sides = (Tokens(tuple(ids), tuple(map(bool, scored))) for ids, scored in self.sides)
        return Item(self.chat, tuple(sides), self.desirable)

    @property
    def tokens(self) -> int:
        return sum(len(ids) for ids, _ in self.sides)

    @property
    def scored_tokens(self) -> int:
        return sum(scored.count(1) for _, scored in self.sides)

    def distinct_tokens(self) -> int:
        if len(self.sides) == 1:
            return self.tokens
        return self.tokens - shared_length(*(tuple(ids) for ids, _ in self.sides))


Batched = TypeVar("Batched", Item, Packed)


def tokenize(
    examples: Sequence[Example], chat_format: ChatFormat, max_tokens: int
) -> tuple[list[Item], tuple[LeftOut, ...]]:
    """Nothing is cut: half a reply teaches trailing off, and half a context teaches inventing."""
    items, left_out = [], []
    for example in examples:
        replies = [side for side in (example.chosen, example.rejected) if side is not None]
        try:
            sides = [chat_format.reply(example.context, side, example.tools) for side in replies]
        except TemplateRefusal as refusal:
            left_out.append(LeftOut(example.id, "template", refusal.cause))
            continue
        if max(len(side.ids) for side in sides) > max_tokens:
            detail = f"It is longer than {max_tokens} tokens."
            left_out.append(LeftOut(example.id, "too_long", detail))
        else:
            items.append(Item((example.source, example.chat), tuple(sides)))
    return items, tuple(left_out)


def shuffled_batches(
    items: Sequence[Batched], size: int, rng: random.Random
) -> list[list[Batched]]:
    """One epoch. A chat's items stay together, up to `size` of them, to share their context."""
    chats = defaultdict(list)
    for item in items:
        chats[item.chat].append(item)
    groups = [chat[at : at + size] for chat in chats.values() for at in range(0, len(chat), size)]
    rng.shuffle(groups)
    batches: list[list[Batched]] = []
    for group in groups:
        if not batches or len(batches[-1]) >= size:
            batches.append([])
        batches[-1] += group
    return batches


def mismatched(batch: Sequence[Packed], max_tokens: int) -> list[Packed]:
    """Each prompt with the reply before it in the batch, from which KTO estimates the KL term."""
    found = []
    for asked, other in zip(batch, [batch[-1], *batch[:-1]], strict=True):
        ((prompt, prompt_scored),), ((reply, reply_scored),) = asked.sides, other.sides
        end, start = prompt_scored.index(1), reply_scored.index(1)
        ids, scored = prompt[:end] + reply[start:], bytes(end) + reply_scored[start:]
        side = ids[:max_tokens], scored[:max_tokens]
        found.append(asked._replace(key=f"{asked.key}+{other.key}", sides=(side,)))
    return found
