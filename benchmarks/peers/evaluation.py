"""Evaluation beside lm-eval, llama.cpp and Transformers.

No side's clock includes loading the model or reading the questions. Each includes tokenizing.
"""

import shutil
from dataclasses import replace
from functools import partial

from benchmarks.peers import serving_peers
from benchmarks.peers.frame import Measured, NotMeasured, Row, apart
from benchmarks.peers.lm_eval_peer import lm_eval_endpoint, lm_eval_local
from benchmarks.peers.tuning import BATCH_SIZES, CONTINUOUS, SERVER
from benchmarks.peers.workloads import (
    EXACT,
    HALF_PRECISION,
    MODEL,
    OTHER_KERNELS,
    Work,
    compare,
    thumbwise,
    thumbwise_chats,
)

CHOICE_TASKS = ("arc_challenge", "hellaswag", "mmlu", "truthfulqa", "winogrande")
_NO_SERVER = "llama-server is not on PATH (conda-forge and Homebrew have it as llama.cpp)"


def drop(options, peers=("continuous", "llama", "lm_eval")):
    work = Work.of(options, "drop", 4 if options.quick else 300)
    ours = apart(thumbwise, work)
    if "continuous" in peers:
        theirs = apart(serving_peers.continuous_batching, work, **CONTINUOUS[0])
        yield _row(work, "Transformers' continuous batching", ours, theirs, 2, CONTINUOUS[0])
    if "llama" in peers:
        yield from _beside_llama_cpp(options, work, ours)
    if "lm_eval" in peers:
        yield _beside_lm_eval(work, 25, ours)


def _beside_llama_cpp(options, work, ours):
    if not shutil.which("llama-server"):
        yield NotMeasured("DROP beside llama.cpp", _NO_SERVER)
        return
    # Its cache holds float16, and at 8 bits it is another model.
    same, lossy = (work.precision, 6, OTHER_KERNELS), ("8 bits", None, HALF_PRECISION)
    for precision, goal, tolerance in (same, lossy):
        gguf = serving_peers.convert(work.model, precision, options.scratch)
        theirs = apart(serving_peers.llama_cpp, work, gguf, **SERVER[0])
        settings = SERVER[0] | {"built with": serving_peers.instruction_sets(gguf)}
        yield _row(work, f"llama.cpp, {precision}", ours, theirs, goal, settings, tolerance)


def choices(options, tasks=CHOICE_TASKS):
    rows = []
    for name in tasks:
        rows.append(_beside_lm_eval(Work.of(options, name, 1 if options.quick else 100), 4))
        yield rows[-1]
    if len(rows) > 1:
        sides = (_together([row.ours for row in rows]), _together([row.theirs for row in rows]))
        yield Row("The five together", "lm-eval", *sides, 15, all(row.agree for row in rows))


def gsm8k(options):
    limit, max_tokens = (2, 16) if options.quick else (32, 256)
    yield _beside_lm_eval(Work.of(options, "gsm8k", limit, max_tokens=max_tokens), 3)


def fresh(options):
    for name, limit in {"drop": 12, "winogrande": 40}.items():
        work = Work.of(options, name, 1 if options.quick else limit, fresh_shots=True)
        yield _beside_lm_eval(work, 1)


def endpoint(options):
    """Each side gets a new server, so that neither finds the other's cache."""
    if not shutil.which("llama-server"):
        yield NotMeasured("DROP through an endpoint", _NO_SERVER)
        return
    work = Work.of(options, "drop", 2 if options.quick else 24, shots=1)
    gguf = serving_peers.convert(work.model, work.precision, options.scratch)
    sides = []
    for contender in (thumbwise, lm_eval_endpoint):
        with serving_peers.served(gguf, **SERVER[0]) as base_url:
            sides.append(apart(contender, work, base_url, SERVER[0]["slots"]))
    row = _row(work, "lm-eval", *sides, 1, SERVER[0], OTHER_KERNELS)
    yield replace(row, work=f"{row.work}, through llama.cpp's server")


def unshared(options):
    """Work that has next to nothing in common."""
    count = 4 if options.quick else 64
    yield _beside_lm_eval(Work.of(options, "winogrande", 2 * count, shots=0), 1, batch_size=32)
    work = Work.of(replace(options, model=options.model or f"{MODEL}-Instruct"), "gsm8k", count)
    chats = [question.item.question for question in work.task.questions]
    ours = apart(thumbwise_chats, work, chats, 32)
    theirs = apart(serving_peers.plain_batches, work, chats, 32, batch_size=32)
    row = _row(work, "Transformers' generate", ours, theirs, 1, {"batch_size": 32})
    yield replace(row, work=f"{count} single-turn chats, 32 tokens each, {work.precision}")


def growth(options):
    """On a model so small that the time is ours: planning, tokenizing, scheduling and saving."""
    from tests.engine.tiny import tiny_model

    shape = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1}
    model = tiny_model(chat=False, max_position_embeddings=8192, **shape)
    options, tenth = replace(options, model=str(model)), 50 if options.quick else 950
    for shots in ({}, {"shots": 0, "per_passage": 1}, {"shots": 1, "fresh_shots": True}):
        whole = Work.of(options, "drop", 10 * tenth, max_tokens=4, **shots)
        part = Work.of(options, "drop", len(whole.task.questions) // 10, max_tokens=4, **shots)
        ours, one = apart(thumbwise, whole), apart(thumbwise, part)
        ten = Measured(10 * one.seconds, 10 * one.cpu_seconds, one.peak_mb)
        yield Row(f"{_title(whole)}, tiny model", "ten times a tenth", ours, ten, 2 / 3, agree=True)


def _beside_lm_eval(work, goal, ours=None, batch_size=None):
    settings = {"batch_size": batch_size or BATCH_SIZES[work.task.name][0]}
    ours, theirs = ours or apart(thumbwise, work), apart(lm_eval_local, work, **settings)
    task = work.task
    facts = {"task": task.name, "items": len(task.questions), "model": work.model}
    facts["fresh_shots"] = task.options.fresh_shots
    return replace(_row(work, "lm-eval", ours, theirs, goal, settings), facts=facts)


def _row(work, peer, ours, theirs, goal, settings, tolerance=EXACT):
    tolerance = tolerance if work.precision == "float32" else HALF_PRECISION
    agree, words = compare(ours.result, theirs.result, tolerance)
    chosen = ", ".join(f"{name} {value}" for name, value in settings.items())
    return Row(_title(work), peer, ours, theirs, goal, agree, f"{words} Peer: {chosen}.")


def _title(work):
    task = work.task
    shots = f"{len(task.shots[0])} {'fresh' if task.options.fresh_shots else 'fixed'} shots"
    return f"{task.name}, {len(task.questions):,} items, {shots}, {work.precision}"


def _together(sides):
    seconds, cpu_seconds = sum(s.seconds for s in sides), sum(s.cpu_seconds for s in sides)
    return Measured(seconds, cpu_seconds, max(side.peak_mb for side in sides))


ROWS = {
    "drop": drop,
    "choices": choices,
    "gsm8k": gsm8k,
    "fresh": fresh,
    "endpoint": endpoint,
    "unshared": unshared,
    "eval_growth": growth,
}
PARTS = {f"drop:{p}": partial(drop, peers=[p]) for p in ("continuous", "llama", "lm_eval")}
PARTS |= {f"choices:{task}": partial(choices, tasks=[task]) for task in CHOICE_TASKS}
