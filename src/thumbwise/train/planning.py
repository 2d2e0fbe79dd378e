"""What a run would take, with its time measured on a sample of its own batches."""

import math
import random
import time
from collections.abc import Callable, Sequence

import torch

from thumbwise.core.examples import Example, Turn
from thumbwise.core.progress import say
from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine.local import four_bit
from thumbwise.engine.local.files import ModelFiles, find_model
from thumbwise.engine.local.loading import default_device, load_config
from thumbwise.engine.local.room import Shape
from thumbwise.engine.local.templates import Tokens
from thumbwise.train import losses, memory, rehearsal, workers
from thumbwise.train.items import Batch, Item, Packed
from thumbwise.train.learner import Learner
from thumbwise.train.lessons import Epoch, Lesson, Lessons
from thumbwise.train.results import Choices, Plan, PlannedStage
from thumbwise.train.stages import load_learner, packed_answers
from thumbwise.train.validation import steps_to_check

_SECONDS_TO_SAMPLE = 3.0
_MOST_SAMPLES = 8
_MOST_TOKENS_A_SAMPLE = 4096


def choose(files: ModelFiles, lessons: Lessons, settings: TrainSettings) -> Choices:
    device, shape = default_device(), Shape.of(load_config(files))
    free = memory.free_memory(settings, device)
    return memory.choose(shape, lessons.longest, settings, device, free)


def plan(
    model: str, examples: Sequence[Example], settings: TrainSettings, undesirable: Sequence[Example]
) -> Plan:
    """If the model fits it is loaded and timed. No weight changes, and nothing is written."""
    files = find_model(model)
    examples, undesirable = (sorted(some, key=lambda e: e.id) for some in (examples, undesirable))
    lessons = Lessons(files, examples, undesirable, settings)
    choices = choose(files, lessons, settings)
    learner = None
    if choices.fits and (choices.method != "qlora" or four_bit.is_installed()):
        say("Loading the model, to time a few batches.")
        learner = load_learner(files, settings, choices)
    stages = [_stage(lessons, one, learner) for one in lessons.stages if one.epochs]
    seconds = sum(stage.seconds or 0 for stage in stages) if learner else None
    return Plan(model, default_device().type, choices, lessons.longest, tuple(stages), seconds)


def _stage(lessons: Lessons, lesson: Lesson, learner: Learner | None) -> PlannedStage:
    prompts = lessons.prompts if lesson.name == "sft" else []
    # The answers to rehearse are not written yet, so blanks of their length stand in.
    blank = [0] * rehearsal.ANSWER_TOKENS
    asked = [lessons.format.prompt([Turn("user", prompt)]) for prompt in prompts]
    answers = [
        Tokens((*ids, *blank), (False,) * len(ids) + (True,) * len(blank))
        for ids in asked
        if len(ids) + len(blank) <= lessons.max_tokens
    ]
    epochs = lessons.epochs(lesson, packed_answers(answers))
    tokens = sum(one.tokens for epoch in epochs for batch in epoch for one in batch)
    seconds = None
    if learner:
        seconds = _seconds(learner, lesson, epochs, tokens) if epochs else 0
        seconds += _rehearsal_seconds(learner, answers)
    return PlannedStage(
        name=lesson.name,
        examples=len(lesson.trained),
        validated=len(lesson.validated),
        left_out=len(lesson.left_out),
        epochs=lesson.epochs,
        batch_size=lesson.batch_size,
        steps=sum(map(len, epochs)),
        tokens=tokens,
        seconds=seconds,
    )


def _seconds(learner: Learner, lesson: Lesson, epochs: Sequence[Epoch], tokens: int) -> float:
    def any_loss(logprobs: torch.Tensor, row: Batch, batch: Batch) -> losses.Shares:
        return {"loss": logprobs.mean()}

    sample = random.Random(0).sample(epochs[0], min(_MOST_SAMPLES, len(epochs[0])))
    objective = losses.sft if lesson.name == "sft" else any_loss
    training = _seconds_a_token(lambda batch: learner.accumulate(batch, objective), sample)
    checks = len(steps_to_check(list(map(len, epochs)), lesson.name == "sft"))
    # Without gradients: validation, the reference, and KTO's unrelated replies before and after.
    read = checks * sum(one.tokens for one in lesson.validated)
    read += {"sft": 0, "dpo": 1, "kto": 1 + 2 * len(epochs)}[lesson.name] * tokens // len(epochs)
    reading = _seconds_a_token(lambda batch: learner.logprobs([batch]), sample) if read else 0
    return (tokens * training + read * reading) / workers.count()


def _rehearsal_seconds(learner: Learner, answers: Sequence[Tokens]) -> float:
    """Writing a token for each of many prompts takes about as long as reading that many."""
    if not answers:
        return 0
    rounds = math.ceil(len(answers) / rehearsal.PROMPTS_AT_ONCE) * rehearsal.ANSWER_TOKENS
    length = min(len(answers), rehearsal.PROMPTS_AT_ONCE) + 1
    row = Packed.of("", ("", ""), [Tokens(tuple(range(length)), (True,) * length)])
    a_token = _seconds_a_token(lambda batch: learner.logprobs([batch]), [[row]] * 3)
    return a_token * (rounds * length + sum(one.scored.index(True) for one in answers))


def _seconds_a_token(run: Callable[[Batch], object], sample: Epoch) -> float:
    run([min(sample[0], key=lambda one: one.tokens).item()])  # The first call sets things up.
    started, tokens = time.perf_counter(), 0
    for batch in sample:
        items: list[Item] = []
        before = tokens
        for one in batch:
            if tokens - before < _MOST_TOKENS_A_SAMPLE:
                items.append(one.item())
                tokens += one.tokens
        run(items)
        if time.perf_counter() - started > _SECONDS_TO_SAMPLE:
            break
    return (time.perf_counter() - started) / tokens
