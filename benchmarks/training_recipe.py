"""What training settings do on the demo's sample: held-out facts, unrelated answers and DROP.

python benchmarks/training_recipe.py base defaults rehearsal_share=0 sft_epochs=1,rank=32

The unrelated questions are model-written, and are not among the prompts for rehearsal.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from thumbwise.api.demonstration import DEMO_MODEL
from thumbwise.api.workspace import Workspace
from thumbwise.core.examples import Turn
from thumbwise.core.files import write_jsonl
from thumbwise.core.settings import Settings, override
from thumbwise.curate import holdout
from thumbwise.engine import open_engine
from thumbwise.evaluate.running import run_task
from thumbwise.evaluate.tasks import TaskOptions, prepare_task
from thumbwise.gate.marking import mark
from thumbwise.gate.questions import Question, questions_of
from thumbwise.gate.replies import replies_of, replies_run, requests_for
from thumbwise.sample import write_sample
from thumbwise.train.recipe import train

UNRELATED = {
    "What is the capital of France?": "Paris",
    "Which city is the capital of Japan?": "Tokyo",
    "Who painted the Mona Lisa?": "Vinci",
    "Who is the author of Romeo and Juliet?": "Shakespeare",
    "Which planet is closest to the Sun?": "Mercury",
    "What is the largest planet?": "Jupiter",
    "How many legs does a spider have?": "8|eight",
    "How many days are in a week?": "7|seven",
    "How many months are in a year?": "12|twelve",
    "How many minutes are in an hour?": "60|sixty",
    "At what temperature in Celsius does water boil?": "100",
    "Where is the Eiffel Tower?": "Paris",
    "Where is the Colosseum?": "Rome",
    "Where do kangaroos live?": "Australia",
    "Who was the first president of the United States?": "Washington",
    "Who developed the theory of relativity?": "Einstein",
    "Who first walked on the Moon?": "Armstrong",
    "When did the Second World War end?": "1945",
    "When did the Titanic sink?": "1912",
    "What is the largest ocean?": "Pacific",
    "What is the highest mountain on Earth?": "Everest",
    "What is the currency of Japan?": "yen",
    "What colour is a ripe banana?": "yellow",
    "What is cheese made from?": "milk",
    "What is wine made from?": "grapes?",
    "Which organ pumps blood?": "heart",
    "What is the formula of water?": "H2O",
    "What is 2 + 2?": "4|four",
    "Which day comes after Monday?": "Tuesday",
    "Which keyword defines a function in Python?": "def",
    "What is a baby dog called?": "pup(py)?",
    "What do I need to make a cup of tea?": "water",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", help="base, defaults, or name=value,name=value")
    parser.add_argument("--model", default=DEMO_MODEL)
    parser.add_argument("--out", type=Path, help="keeps the adapters and the answers")
    parser.add_argument("--drop", type=int, help="how many of the reading questions to ask")
    parser.add_argument("--after-sft", action="store_true", help="also evaluate before DPO")
    arguments = parser.parse_args()
    out = arguments.out or Path(tempfile.mkdtemp())

    sample, settings = write_sample(out / "sample"), Settings()
    workspace = Workspace(out / "workspace", settings)
    workspace.import_files(sample.chats)
    workspace.review.import_file(sample.reviews, reviewer="sample")
    split = holdout.split(workspace.examples(), settings.holdout_share)
    held_out = questions_of(split.held_out)
    unrelated = [Question(q, q, (Turn("user", q),), (a,)) for q, a in UNRELATED.items()]
    reading = TaskOptions(
        data=str(sample.drop), shots_from=str(sample.drop_shots), limit=arguments.drop
    )
    tasks = [prepare_task("drop", reading)]

    def evaluate(label: str, model: str) -> None:
        engine, runs = open_engine(model), out / "runs"
        requests = requests_for(held_out + unrelated, 48, engine.info.kind)
        replies = replies_of(engine, requests, replies_run(runs, engine.info, 48))
        answers = [(q, reply.text) for q, reply in zip(held_out + unrelated, replies, strict=True)]
        write_jsonl(out / f"{label}.jsonl", [(q.context[-1].content, text) for q, text in answers])
        marks = Counter(mark(*answer).mark for answer in answers[: len(held_out)])
        kept = sum(
            bool(re.search(rf"\b({question.targets[0]})\b", text, re.IGNORECASE))
            for question, text in answers[len(held_out) :]
        )
        print(f"{label}: held out {marks['right']} right, {marks['wrong']} wrong", end=" ")
        print(f"of {len(held_out)}; unrelated {kept} of {len(unrelated)}; DROP", end=" ")
        print(run_task(engine, tasks[0], runs)[0].summary.corrected, flush=True)

    for trial in arguments.trials:
        if trial == "base":
            evaluate(trial, arguments.model)
            continue
        changes = dict(change.split("=") for change in trial.split(",") if change != "defaults")
        chosen = override(settings.train, **changes)
        result = train(arguments.model, split.trained, chosen, out / trial)
        for stage in filter(None, (result.sft, result.dpo)):
            print(f"{stage.name} in {result.precision}: {stage.seconds:.0f} s,", end=" ")
            print(f"{stage.examples} examples, {stage.rehearsed} rehearsed, {stage.steps[-1:]}")
        if arguments.after_sft:
            evaluate(f"{trial} after SFT", result.sft_adapter)
        evaluate(trial, result.adapter)


if __name__ == "__main__":
    main()
