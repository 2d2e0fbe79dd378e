"""The model's own answers to general prompts, trained with the targets so that it keeps them.

A few hundred targets on one subject otherwise teach a model to answer everything in their words.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import resources
from typing import Any

import torch
from transformers import GenerationConfig

from thumbwise.core.examples import Example, Turn
from thumbwise.core.progress import progress
from thumbwise.engine.local.loading import quietly
from thumbwise.engine.local.templates import ChatFormat, Tokens
from thumbwise.train.items import Item

ANSWER_TOKENS = 40
PROMPTS_AT_ONCE = 48
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and are can could describe do does explain for from give how i in is it list "
        "many me much my name of on one please s should tell that the this three to two was what "
        "when where which who why with would write you your",
    )
)


def general_prompts() -> list[str]:
    text = resources.files(__package__).joinpath("general_prompts.txt").read_text("utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def choose_prompts(examples: Sequence[Example], count: int, rng: random.Random) -> list[str]:
    """At most `count`, and none that the team's users asked: their answer is the team's to give.

    A prompt counts as asked when one user message has half of its content words.
    """
    words = {prompt: _content_words(prompt) for prompt in general_prompts()}
    prompts_with = defaultdict(list)
    for prompt, its_words in words.items():
        for word in its_words:
            prompts_with[word].append(prompt)
    asked = set()
    for question in {t.content for e in examples for t in e.context if t.role == "user"}:
        shared = Counter(p for w in _content_words(question) for p in prompts_with.get(w, ()))
        asked |= {prompt for prompt, hits in shared.items() if 2 * hits >= len(words[prompt])}
    free = [prompt for prompt in words if prompt not in asked]
    return rng.sample(free, min(count, len(free)))


def own_answers(
    model: Any,
    chat_format: ChatFormat,
    prompts: Sequence[str],
    max_tokens: int,
) -> list[Item]:
    """The start of each greedy answer. One that goes on is trained without an end of turn.

    There is no system prompt, since the team's may forbid such answers.
    """
    asked = (chat_format.prompt([Turn("user", prompt)]) for prompt in prompts)
    fitting = sorted((ids for ids in asked if len(ids) + ANSWER_TOKENS <= max_tokens), key=len)
    items: list[Item] = []
    with progress("Answers to rehearse", len(fitting)) as advance:
        for start in range(0, len(fitting), PROMPTS_AT_ONCE):
            batch = fitting[start : start + PROMPTS_AT_ONCE]
            for ids, answer in zip(batch, _generate(model, batch, chat_format), strict=True):
                tokens = Tokens((*ids, *answer), (False,) * len(ids) + (True,) * len(answer))
                items.append(Item(("rehearsal", str(len(items))), (tokens,)))
            advance(len(batch))
    return items


def _generate(model: Any, prompts: list[list[int]], chat_format: ChatFormat) -> list[list[int]]:
    ends, width = sorted(chat_format.end_ids), max(map(len, prompts))
    padded = [[ends[0]] * (width - len(ids)) + ids for ids in prompts]
    mask = [[0] * (width - len(ids)) + [1] * len(ids) for ids in prompts]
    greedy = GenerationConfig(
        do_sample=False,
        repetition_penalty=1.0,
        max_new_tokens=ANSWER_TOKENS,
        eos_token_id=ends,
        pad_token_id=ends[0],
    )
    with quietly():
        written = model.generate(
            input_ids=torch.tensor(padded, device=model.device),
            attention_mask=torch.tensor(mask, device=model.device),
            generation_config=greedy,
        )[:, width:].tolist()
    return [
        answer[: next((at + 1 for at, token in enumerate(answer) if token in ends), None)]
        for answer in written
    ]


def _content_words(text: str) -> set[str]:
    words = set(re.findall(r"\w+", text.casefold())) - _FUNCTION_WORDS
    return {word.removesuffix("s") for word in words}
