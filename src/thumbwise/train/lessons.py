"""What each stage trains on, and in which order. None of it needs the weights."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from msgspec.structs import replace

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.examples import Example
from thumbwise.core.progress import progress
from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine.local import loading
from thumbwise.engine.local.files import ModelFiles
from thumbwise.engine.local.templates import ChatFormat
from thumbwise.targets.turns import judged_steps
from thumbwise.train import defaults, rehearsal, validation
from thumbwise.train.items import Packed, shuffled_batches, tokenize
from thumbwise.train.results import LeftOut, StageName

Epoch = list[list[Packed]]


@dataclass(frozen=True)
class Lesson:
    name: StageName
    trained: list[Packed]
    validated: list[Packed]
    left_out: tuple[LeftOut, ...]
    epochs: int
    batch_size: int


class Lessons:
    def __init__(
        self,
        files: ModelFiles,
        examples: Sequence[Example],
        undesirable: Sequence[Example],
        settings: TrainSettings,
    ) -> None:
        self._settings = settings
        self.tokenizer = loading.load_tokenizer(files)
        self.format = ChatFormat(self.tokenizer)
        context = loading.context_tokens(loading.load_config(files))
        self.max_tokens = min(settings.max_tokens, context or settings.max_tokens)
        self._set_aside = validation.validation_topics(examples, settings)
        targets = [example for example in examples if example.rejected is None]
        pairs = [example for example in examples if example.rejected is not None]
        skipped = settings.dpo_without_sft
        self.stages = [self._lesson("sft", [] if skipped else targets, settings.sft_epochs)]
        if pairs:
            self.stages.append(self._lesson("dpo", pairs, settings.dpo_epochs))
        if settings.kto_epochs and undesirable and targets:
            self.stages.append(self._lesson("kto", targets, settings.kto_epochs, undesirable))
        sft = self.stages[0]
        _require_examples(self.stages[1] if skipped else sft)
        # Each epoch rehearses other answers, as far as the prompts go.
        self._rehearsed_an_epoch = round(settings.rehearsal_share * len(sft.trained))
        self._rng = random.Random(settings.seed)
        self.prompts = rehearsal.choose_prompts(
            examples, self._rehearsed_an_epoch * sft.epochs, self._rng
        )

    @property
    def longest(self) -> int:
        """The most tokens that one example puts through the model."""
        stages = (stage for stage in self.stages if stage.epochs)
        return max(one.distinct_tokens() for s in stages for one in (*s.trained, *s.validated))

    def epochs(self, lesson: Lesson, rehearsed: Sequence[Packed] = ()) -> list[Epoch]:
        rng = random.Random()
        rng.setstate(self._rng.getstate())
        turns = cycle(rng.sample(rehearsed, len(rehearsed)))
        count = min(self._rehearsed_an_epoch, len(rehearsed))
        return [
            shuffled_batches([*lesson.trained, *islice(turns, count)], lesson.batch_size, rng)
            for _ in range(lesson.epochs if lesson.trained else 0)
        ]

    def _lesson(
        self,
        name: StageName,
        examples: Sequence[Example],
        epochs: int | None,
        undesirable: Sequence[Example] = (),
    ) -> Lesson:
        labelled = [(one, True) for one in examples] + [(_answer(e), False) for e in undesirable]
        trained: list[Packed] = []
        validated: list[Packed] = []
        left_out: list[LeftOut] = []
        with progress(f"Tokens for {name.upper()}", len(labelled)) as advance:
            for number, (example, desirable) in enumerate(labelled):
                items, unfit = tokenize([example], self.format, self.max_tokens)
                left_out += unfit
                side = validated if validation.topic(example) in self._set_aside else trained
                for item in items:
                    # KTO needs unrelated neighbours in a batch, so a chat is not kept together.
                    chat = (name, str(number)) if name == "kto" else item.chat
                    side.append(Packed.of(str(number), chat, item.sides, desirable))
                advance()
        if len(validated) < validation.FEWEST_TO_CHECK or not trained:
            trained, validated = trained + validated, []
        size = self._settings.batch_size or defaults.batch_size(len(trained))
        if not labelled:
            epochs = 0
        elif epochs is None:
            epochs = defaults.epochs(name, len(trained), size)
        return Lesson(name, trained, validated, tuple(left_out), epochs, size)


def _answer(undesirable: Example) -> Example:
    """As in the export, the steps before a wrong answer join its context."""
    ((prompt, answer),) = judged_steps(undesirable, desirable=False)
    return replace(undesirable, context=prompt, chosen=(answer,))


def _require_examples(lesson: Lesson) -> None:
    if not lesson.trained:
        reasons = Counter(left.detail for left in lesson.left_out)
        kind = "targets" if lesson.name == "sft" else "pairs"
        raise ThumbwiseError(
            f"None of the {len(lesson.left_out)} {kind} can be trained. "
            + " ".join(f"{count}: {why}" for why, count in reasons.items()),
            "Raise max_tokens under [train], or use a model that takes these chats.",
        )
