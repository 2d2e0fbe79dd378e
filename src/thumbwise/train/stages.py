"""The two stages of the recipe, on one model in memory."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.examples import Example
from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine.local import loading
from thumbwise.engine.local.files import ModelFiles
from thumbwise.engine.local.templates import ChatFormat
from thumbwise.engine.local.tree import PrefixTree
from thumbwise.train import losses, rehearsal
from thumbwise.train.adapters import add_adapter, save_adapter
from thumbwise.train.items import Batch, shuffled_batches, tokenize
from thumbwise.train.learner import Learner
from thumbwise.train.loop import fit
from thumbwise.train.results import Stage, Step

_DPO_RATE_SHARE = 0.05


def default_learning_rate(width: int) -> float:
    """An Adam step moves a layer's output in proportion to the number of its inputs."""
    return 0.6 / max(width, 576)


class Stages:
    def __init__(
        self,
        files: ModelFiles,
        examples: Sequence[Example],
        settings: TrainSettings,
        precision: str,
        start: Path | None,
    ) -> None:
        """`start` is an adapter to go on from. Without one, a new adapter is made."""
        self._files, self._examples, self._settings = files, examples, settings
        self._tokenizer = loading.load_tokenizer(files)
        self._format = ChatFormat(self._tokenizer)
        context = loading.context_tokens(loading.load_config(files))
        self._max_tokens = min(settings.max_tokens, context or settings.max_tokens)
        targets = [example for example in examples if example.rejected is None]
        self._targets, self._left_out = tokenize(targets, self._format, self._max_tokens)
        if not self._targets:
            reasons = Counter(left.detail for left in self._left_out)
            raise ThumbwiseError(
                f"None of the {len(targets)} targets can be trained. "
                + " ".join(f"{count}: {why}" for why, count in reasons.items()),
                "Raise max_tokens under [train], or use a model that takes these chats.",
            )
        model = loading.load_model(files, precision=precision, merge_adapter=False)
        tree = PrefixTree.of(model)
        self._rate = default_learning_rate(tree.width)
        self._learner = Learner(add_adapter(model, settings.rank, start), tree, settings.row_tokens)

    def sft(self) -> Stage:
        settings, started = self._settings, time.perf_counter()
        rng = random.Random(settings.seed)
        # Each epoch rehearses other answers, as far as the prompts go.
        each_epoch = round(settings.rehearsal_share * len(self._targets))
        prompts = rehearsal.choose_prompts(self._examples, each_epoch * settings.sft_epochs, rng)
        answers = rehearsal.own_answers(
            self._learner.model, self._format, prompts, self._max_tokens
        )
        rng.shuffle(answers)
        turns, batches = cycle(answers), []
        for _ in range(settings.sft_epochs):
            items = [*self._targets, *islice(turns, min(each_epoch, len(answers)))]
            batches += shuffled_batches(items, settings.batch_size, rng)
        rate = settings.sft_learning_rate or self._rate
        steps = fit(self._learner, "SFT", batches, losses.sft, rate)
        return Stage(
            name="sft",
            examples=len(self._targets),
            left_out=self._left_out,
            rehearsed=len(answers),
            epochs=settings.sft_epochs,
            learning_rate=rate,
            **_token_counts(batches),
            seconds=time.perf_counter() - started,
            steps=steps,
        )

    def dpo(self) -> Stage | None:
        settings, started = self._settings, time.perf_counter()
        pairs = [example for example in self._examples if example.rejected is not None]
        if not pairs:
            return None
        items, left_out = tokenize(pairs, self._format, self._max_tokens)
        rng = random.Random(settings.seed)
        epochs = [
            shuffled_batches(items, settings.batch_size, rng) for _ in range(settings.dpo_epochs)
        ]
        batches = [batch for epoch in epochs for batch in epoch]
        rate = settings.dpo_learning_rate or self._rate * _DPO_RATE_SHARE
        steps: tuple[Step, ...] = ()
        if batches:
            # In the rows of the first epoch, so that rounding is the same on both sides.
            objective = losses.Dpo(settings.dpo_beta, self._learner.logprobs(epochs[0]))
            steps = fit(self._learner, "DPO", batches, objective, rate)
        return Stage(
            name="dpo",
            examples=len(items) if steps else 0,
            left_out=left_out,
            rehearsed=0,
            epochs=settings.dpo_epochs,
            learning_rate=rate,
            **_token_counts(batches),
            seconds=time.perf_counter() - started,
            steps=steps,
        )

    def save(self, folder: Path) -> None:
        own_tokenizer = self._files.tokenizer != self._files.base
        save_adapter(self._learner.model, self._tokenizer if own_tokenizer else None, folder)


def _token_counts(batches: Sequence[Batch]) -> dict[str, int]:
    sides = [side for batch in batches for item in batch for side in item.sides]
    return {
        "tokens": sum(len(side.ids) for side in sides),
        "trained_tokens": sum(sum(side.scored) for side in sides),
    }
