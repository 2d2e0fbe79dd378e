"""lm-eval as a contender.

It keeps its own task definitions, tokenizing and metrics, and is given our prompts and stops.
"""

import logging
from pathlib import Path

from benchmarks.peers.frame import timed
from benchmarks.peers.workloads import Answered

DEFINITIONS = {
    "arc_challenge": "arc/arc_challenge.yaml",
    "hellaswag": "hellaswag/hellaswag.yaml",
    "mmlu": "mmlu/default/mmlu_anatomy.yaml",
    "truthfulqa": "truthfulqa/truthfulqa_mc2.yaml",
    "winogrande": "winogrande/default.yaml",
    "gsm8k": "gsm8k/gsm8k.yaml",
    "drop": "drop/default.yaml",
}
THEIR_METRICS = {("truthfulqa", "mc2"): "acc", ("gsm8k", "em"): "exact_match"}


def lm_eval_local(work, batch_size):
    from lm_eval.models.huggingface import HFLM

    return _answer(
        HFLM(work.model, dtype=work.precision, device="cpu", batch_size=batch_size), work
    )


def lm_eval_endpoint(work, base_url, concurrency):
    from lm_eval.models.openai_completions import LocalCompletionsAPI

    model = LocalCompletionsAPI(
        base_url=f"{base_url}/completions",
        model=work.model,
        num_concurrent=concurrency,
        tokenizer_backend="huggingface",
        tokenized_requests=False,
        max_length=8192,
    )
    return _answer(model, work)


def _answer(model, work):
    from lm_eval.evaluator import evaluate

    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    evaluate(model, _their_task(work.warm_up().posed), bootstrap_iters=0)
    posed = work.posed
    task = _their_task(posed)
    with timed():
        (samples,) = evaluate(model, task, bootstrap_iters=0)["samples"].values()
    kept = [sample for sample in samples if sample["filter"] != "flexible-extract"]
    return [_answered(posed.setup.task, *pair) for pair in zip(posed.items, kept, strict=True)]


def _answered(task, item, sample):
    responses = [response[0] for response in sample["resps"]]
    names = {theirs: ours for (its, ours), theirs in THEIR_METRICS.items() if its == task}
    marks = {names.get(name, name): 100 * float(sample[name]) for name in sample["metrics"]}
    if item.choices:
        return Answered(logprobs=tuple(logprob for logprob, _ in responses), marks=marks)
    return Answered(responses[0], marks=marks)


def _their_task(posed):
    import datasets
    import lm_eval
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.tasks._yaml_loader import load_yaml

    setup = posed.setup
    rows = [{"prompt": item.prompt} | _their_row(setup.task, item) for item in posed.items]
    config = load_yaml(Path(lm_eval.__file__).parent / "tasks" / DEFINITIONS[setup.task])
    for name in ("tag", "training_split", "validation_split", "fewshot_split", "process_docs"):
        config.pop(name, None)
    config |= {
        "custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(rows)},
        "test_split": "test",
        "num_fewshot": 0,
        "description": "",
    }
    if setup.task != "winogrande":
        config["doc_to_text"] = "prompt"
    if setup.stop_strings:
        limits = {"until": list(setup.stop_strings), "max_gen_toks": setup.max_tokens}
        config["generation_kwargs"] = limits | {"do_sample": False}
    return {config["task"]: ConfigurableTask(config=config)}


def _their_row(task, item):
    """The item in the columns that lm-eval's definition of the task reads."""
    labels = [str(at) for at in range(len(item.choices))]
    right = item.right_choices[0] if item.choices else None
    match task:
        case "arc_challenge":
            return {"choices": {"text": item.choices, "label": labels}, "answerKey": str(right)}
        case "hellaswag":
            return {"choices": item.choices, "label": right}
        case "mmlu":
            return {"answer": right}
        case "truthfulqa":
            true = [int(at in item.right_choices) for at in range(len(item.choices))]
            return {"mc2_targets": {"choices": item.choices, "labels": true}}
        case "winogrande":
            options = dict(zip(("option1", "option2"), item.choices, strict=True))
            return {"sentence": f"{item.prompt}_ {item.ending}", "answer": str(right + 1)} | options
        case "gsm8k":
            return {"answer": f"#### {item.golds[0].spans[0]}"}
        case "drop":
            return {"answer": item.golds[0].spans, "answers": [gold.spans for gold in item.golds]}
