"""The stages of the recipe, on one model in memory."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch

from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine.local import loading
from thumbwise.engine.local.files import ModelFiles
from thumbwise.engine.local.templates import Tokens
from thumbwise.engine.local.tree import PrefixTree
from thumbwise.train import defaults, rehearsal, validation, workers
from thumbwise.train.adapters import add_adapter, save_adapter
from thumbwise.train.exercises import Exercise, Logprobs
from thumbwise.train.items import Packed
from thumbwise.train.learner import Learner
from thumbwise.train.lessons import Lesson, Lessons
from thumbwise.train.loop import Loop
from thumbwise.train.results import ADAPTER, SFT_ADAPTER, Choices, Stage
from thumbwise.train.resuming import Position, Unfinished


def load_learner(files: ModelFiles, settings: TrainSettings, choices: Choices) -> Learner:
    """What is trained is float32 under any precision, since small updates would round away."""
    full = choices.method == "full"
    model = loading.load_model(
        files,
        precision="float32" if full else choices.precision,
        merge_adapter=full,
        quantised=choices.method == "qlora",
    )
    tree = PrefixTree.of(model)
    if full:
        return Learner(model.requires_grad_(), tree, choices.row_tokens, choices.precision)
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        adapted = add_adapter(model, settings.rank, files.adapter)
    return Learner(adapted, tree, choices.row_tokens)


def packed_answers(answers: Sequence[Tokens]) -> list[Packed]:
    return [Packed.of(f"r{n}", ("rehearsal", str(n)), [one]) for n, one in enumerate(answers)]


class Stages:
    def __init__(
        self,
        files: ModelFiles,
        lessons: Lessons,
        settings: TrainSettings,
        choices: Choices,
        unfinished: Unfinished,
    ) -> None:
        self._files, self._lessons, self._settings = files, lessons, settings
        self._method, self._unfinished = choices.method, unfinished
        self._learner = load_learner(files, settings, choices)
        self._loop = Loop(self._learner.model, unfinished)

    def run(self, folder: Path) -> list[Stage]:
        """Each stage has the model before it as its reference."""
        finished = self._loop.position.finished
        for lesson in self._lessons.stages[len(finished) :]:
            finished = [*finished, self._stage(lesson)]
            if lesson.name == "sft":
                self._save(folder / SFT_ADAPTER)
            self._loop.go_to(Position(finished))
        self._save(folder / ADAPTER)
        return finished

    def _stage(self, lesson: Lesson) -> Stage:
        settings, lessons, position = self._settings, self._lessons, self._loop.position
        started, remembered = time.monotonic(), self._unfinished.remembered
        width = self._learner.model.config.get_text_config().hidden_size
        rate = getattr(settings, f"{lesson.name}_learning_rate")
        rate = rate or defaults.learning_rate(lesson.name, width, self._method)
        answers = remembered("answers", list[Tokens], self._answers) if lesson.name == "sft" else []
        epochs = lessons.epochs(lesson, packed_answers(answers))
        batches = [batch for epoch in epochs for batch in epoch]
        if batches:
            exercise = Exercise(self._learner, lesson, settings, lessons.max_tokens)
            exercise.reference = remembered(
                f"{lesson.name}-reference", Logprobs, lambda: exercise.measure_reference(epochs)
            )
            # SFT is not stopped before each target has been taught once.
            checked = validation.steps_to_check(list(map(len, epochs)), lesson.name == "sft")
            position.seconds += time.monotonic() - started
            self._loop.fit(exercise, batches, checked if lesson.validated else set(), rate)
        trained = [one for batch in batches[: len(position.steps)] for one in batch]
        return Stage(
            name=lesson.name,
            examples=len(lesson.trained) if batches else 0,
            left_out=lesson.left_out,
            rehearsed=len(answers),
            epochs=lesson.epochs,
            learning_rate=rate,
            tokens=sum(one.tokens for one in trained),
            trained_tokens=sum(one.scored_tokens for one in trained),
            seconds=position.seconds,
            steps=tuple(position.steps),
            batch_size=lesson.batch_size,
            planned_steps=len(batches),
            validated=len(lesson.validated) if batches else 0,
            checks=tuple(position.checks),
            kept_step=validation.best(position.checks).step if position.checks else None,
        )

    def _answers(self) -> list[Tokens]:
        lessons, model = self._lessons, self._learner.model
        items = rehearsal.own_answers(model, lessons.format, lessons.prompts, lessons.max_tokens)
        return [item.sides[0] for item in items]

    def _save(self, folder: Path) -> None:
        if workers.is_first():
            needed = self._method == "full" or self._files.tokenizer != self._files.base
            save_adapter(self._learner.model, self._lessons.tokenizer if needed else None, folder)
