"""The work of the evaluation rows, our side of it, and what it takes for two sides to agree."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.peers.frame import timed
from thumbwise.core.examples import Turn
from thumbwise.engine import EndpointOptions, open_engine
from thumbwise.engine.protocol import GenerationRequest, ModelInfo
from thumbwise.evaluate.results import score_answers
from thumbwise.evaluate.run_folder import read_run_answers
from thumbwise.evaluate.tasks import Task, TaskOptions, prepare_task
from thumbwise.evaluate.tasks.data import file_in
from thumbwise.evaluate.tasks.hellaswag import HELLASWAG
from thumbwise.evaluate.tasks.prompts import pose

MODEL = "HuggingFaceTB/SmolLM2-135M"
_STOPS = {"gsm8k": ("Question:",), "drop": ("\n",)}


class Work(NamedTuple):
    task: Task
    model: str
    precision: str

    @classmethod
    def of(cls, options, name, limit, **chosen):
        folder = data_folder(options)
        if name == "hellaswag" and folder and not file_in(folder, HELLASWAG, HELLASWAG.examples):
            # Without its training set, questions that are not asked serve as shots.
            chosen["shots_from"] = file_in(folder, HELLASWAG, HELLASWAG.questions)
        chosen = {"stop": _STOPS.get(name, ()), "style": "base"} | chosen
        task = prepare_task(name, TaskOptions(data=folder, limit=limit, **chosen))
        return cls(task, options.model or MODEL, options.precision or "float32")

    @property
    def posed(self):
        return pose(self.task, ModelInfo(self.model, "", "base"))

    def warm_up(self):
        """One question without shots, with which each side finishes loading."""
        options = replace(self.task.options, max_tokens=2)
        task = replace(self.task, options=options, questions=self.task.questions[:1], shots=((),))
        return self._replace(task=task)


@dataclass(frozen=True)
class Answered:
    text: str | None = None
    logprobs: tuple[float, ...] = ()
    marks: dict[str, float] = field(default_factory=dict)
    """The official metrics from 0 to 100, where the contender scores."""


class Tolerance(NamedTuple):
    logprob: float
    """The largest gap in one choice's log-likelihood."""
    share: float
    """Of the log-likelihood, by which the gap may be larger."""
    equal_texts: float
    """The least share of generations that are the same to the letter."""


EXACT = Tolerance(1e-3, 0, 1)
# Other kernels round otherwise, and a near tie between two tokens then falls the other way.
OTHER_KERNELS = Tolerance(1e-3, 0, 0.9)
# bfloat16 keeps three digits, and lm-eval also sums the log-probabilities in it.
HALF_PRECISION = Tolerance(0.5, 0.03, 0.5)


def data_folder(options):
    return options.data and options.data / "eval"


def thumbwise(work, base_url=None, concurrency=1):
    """All that `thumbwise eval` does once the model is loaded, the saved files included."""
    from thumbwise.api.evaluation import evaluate_model

    engine = open_engine(
        work.model,
        base_url=base_url,
        precision=None if base_url else work.precision,
        kind="base",
        endpoint=EndpointOptions(concurrency=concurrency),
    )
    with tempfile.TemporaryDirectory() as workspace:
        evaluate_model(work.warm_up().task, engine, workspace=workspace)
        with timed():
            evaluate_model(work.task, engine, workspace=workspace, out=f"{workspace}/run")
        result = score_answers(read_run_answers(Path(workspace, "run")))
    return [
        Answered(item.generation, item.logprobs or (), score.official)
        for item, score in zip(result.answers.items, result.scores, strict=True)
    ]


def thumbwise_chats(work, chats, max_tokens):
    engine = open_engine(work.model, precision=work.precision)
    list(engine.generate([GenerationRequest("Ready?", 2)]))
    requests = [GenerationRequest((Turn("user", chat),), max_tokens) for chat in chats]
    with timed():
        replies = dict(engine.generate(requests))
    return [Answered(replies[at].text) for at in range(len(chats))]


def compare(ours, theirs, tolerance):
    """Whether two sides' answers agree, and how far in words."""
    pairs = list(zip(ours, theirs, strict=True))
    marked_alike = [
        all(abs(mark - other.marks[name]) <= 0.1 for name, mark in one.marks.items())
        for one, other in pairs
        if other.marks
    ]
    marks = f"; {sum(marked_alike)} have the same official marks" if marked_alike else ""
    agree = all(marked_alike) or tolerance is not EXACT
    if ours[0].logprobs:
        both = [pair for x, y in pairs for pair in zip(x.logprobs, y.logprobs, strict=True)]
        near = all(abs(a - b) <= tolerance.logprob + tolerance.share * abs(b) for a, b in both)
        gap = max(abs(a - b) for a, b in both)
        words = f"Of {len(pairs)} items, no log-likelihood differs by more than {gap:.1e}"
        return agree and near, f"{words}{marks}."
    equal = sum(one.text == other.text for one, other in pairs)
    words = f"Of {len(pairs)} answers, {equal} are the same to the letter"
    return agree and equal >= tolerance.equal_texts * len(pairs), f"{words}{marks}."
