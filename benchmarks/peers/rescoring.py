"""Both DROP scores beside lm-eval's official one, and our scorer on hostile megabytes."""

# ruff: noqa: SIM905

import random
import runpy
from importlib.util import find_spec
from pathlib import Path

from benchmarks.peers.frame import Row, apart, timed
from benchmarks.peers.workloads import data_folder
from thumbwise.evaluate.records import Gold
from thumbwise.evaluate.scoring import judge_drop
from thumbwise.evaluate.tasks import TaskOptions, prepare_task

HOSTILE = [
    *"9 1, 1. . ( [ { * _ $ - # << ~~ a a. é \u0301 東 Answer: <answer> <think>".split(),
    *["\\", '"', "\\boxed{", "\\frac{", " ", "\n", "\r", "1 ", "one ", "not ", "- a\n", "1. "],
    *["A. ", "So 1 = 2. ", "May 5 ", '"answer": [', "The answer is ", "<think></think>"],
    *["Let's ", "Here is ", "How x", "1. a\n", "a:\n", "a, "],
]


def rescoring(options):
    count = 2000 if options.quick else 100_000
    for shape, generations in _generations(options, count).items():
        ours, theirs = apart(_ours, generations), apart(_theirs, generations)
        work = f"Rescoring {count:,} {shape}, both scores"
        agree = ours.result == theirs.result
        yield Row(work, "lm-eval's official score alone", ours, theirs, 1 / 3, agree)


def hostile(options):
    """Linear time shows as a ratio near 1, and quadratic time as one near 0.1."""
    size = 20_000 if options.quick else 1_000_000
    whole, cut = apart(_hostile, size, 1), apart(_hostile, size // 10, 10)
    work = f"Scoring {2 * len(HOSTILE)} hostile texts of {size:,} characters"
    yield Row(work, "Thumbwise on ten tenths of each", whole, cut, 1 / 2, agree=True)


def _generations(options, count):
    """Made-up answers of a base model, half of them right, to the real questions."""
    rng = random.Random(0)
    questions = prepare_task("drop", TaskOptions(data=data_folder(options), shots=0)).questions
    short, run_on = [], []
    for question in rng.choices(questions, k=count):
        source = question if rng.random() < 0.5 else rng.choice(questions)
        answer = " " + ", ".join(source.item.golds[0].spans)
        following = rng.choice(questions).text.partition(".")[0]
        short.append((answer, question.item.golds, question.item.question))
        run_on.append((f"{answer}\n\n{following}", question.item.golds, question.item.question))
    return {"short answers": short, "answers that run on": run_on}


def _ours(generations):
    judge_drop("a, b", [Gold(("b", "c"))])  # Each side imports SciPy on first use.
    with timed():
        scores = [judge_drop(*generation).official for generation in generations]
    return [(score.em / 100, score.f1 / 100) for score in scores]


def _theirs(generations):
    package = Path(find_spec("lm_eval").origin).parent
    score = runpy.run_path(str(package / "tasks/drop/utils.py"))["process_results"]
    score({"answers": [("1",)]}, ["1"])
    asked = [({"answers": [g.spans for g in golds]}, [text]) for text, golds, _ in generations]
    with timed():
        scores = [score(*one) for one in asked]
    return [(one["em"], one["f1"]) for one in scores]


def _hostile(size, times):
    golds = [Gold(("3",)), Gold(("Moss", "Brady")), Gold(("5 May 1900",))]
    for piece in HOSTILE:
        for lead in ("", "Answer: 1 "):
            # The endings differ, since repeats would only time our caches.
            texts = [f"{lead}{piece * (size // len(piece))}x{'y' * n}" for n in range(times)]
            with timed():
                for text in texts:
                    judge_drop(text, golds, "How many?")


ROWS = {"rescoring": rescoring, "hostile": hostile}
