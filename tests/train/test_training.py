import json
import math
import random
import subprocess
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from peft import PeftModel
from transformers import AutoModelForCausalLM
from trl import DPOConfig, DPOTrainer, KTOConfig, KTOTrainer, SFTConfig, SFTTrainer

from tests.engine import tiny
from tests.train.examples import PAIRS, SETTINGS, TARGETS, example, noise
from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.examples import Origin, Turn
from thumbwise.core.records import ToolCall
from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine import open_engine
from thumbwise.engine.local.files import find_model
from thumbwise.engine.local.loading import load_model
from thumbwise.engine.local.templates import ChatFormat
from thumbwise.engine.local.tree import PrefixTree
from thumbwise.train import losses, rehearsal, validation
from thumbwise.train.adapters import add_adapter
from thumbwise.train.exercises import Exercise
from thumbwise.train.items import Item, Packed, shuffled_batches, tokenize
from thumbwise.train.learner import Learner
from thumbwise.train.lessons import Lesson
from thumbwise.train.recipe import train


def items_of(examples):
    return tokenize(examples, ChatFormat(tiny.tokenizer()), 1000)[0]


def learner_of(family="llama", row_tokens=2048):
    model = tiny.build(family)
    tree = PrefixTree.of(model)
    torch.manual_seed(0)
    return Learner(add_adapter(model, 4, None), tree, row_tokens)


def move(learner):
    """Make the policy differ from the reference."""
    for name, weight in learner.model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.02)


def gradient(model):
    found = torch.cat([w.grad.flatten() for w in model.parameters() if w.grad is not None])
    model.zero_grad()
    return found


def messages(turns):
    return [{"role": turn.role, "content": turn.content} for turn in turns]


def trl_loss(trainer_type, config_type, model, rows, **more):
    """TRL does its own tokenizing. It also trains the line end after the end of turn, if any."""
    tokenizer = type(tiny.tokenizer()).from_pretrained(tiny.tiny_model())
    tokenizer.chat_template = (
        "{% set text %}" + tokenizer.chat_template + "{% endset %}"
        "{{ text if add_generation_prompt else text.rstrip() }}"
    )
    config = config_type("out", use_cpu=True, bf16=False)
    trainer = trainer_type(
        model,
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        **more,
    )
    loss = trainer.compute_loss(trainer.model, trainer.data_collator(list(trainer.train_dataset)))
    loss.backward()
    return loss.item(), gradient(trainer.model)


def test_the_sft_loss_and_gradient_equal_trl():
    learner = learner_of()
    move(learner)
    ours = learner.accumulate(items_of(TARGETS), losses.sft), gradient(learner.model)
    rows = [{"prompt": messages(e.context), "completion": messages(e.chosen)} for e in TARGETS]
    loss, expected = trl_loss(SFTTrainer, SFTConfig, learner.model, rows)
    assert ours[0].loss == pytest.approx(loss, abs=1e-4)
    torch.testing.assert_close(ours[1], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("moved", [False, True])
def test_the_dpo_loss_and_gradient_equal_trl(moved):
    learner, batch = learner_of(), items_of(PAIRS)
    objective = losses.Dpo(0.1, learner.logprobs([batch]))
    if moved:
        move(learner)
    ours = learner.accumulate(batch, objective), gradient(learner.model)
    assert (abs(ours[0].loss - math.log(2)) > 1e-3) == moved
    rows = [
        {"prompt": messages(e.context), "chosen": messages(e.chosen)}
        | {"rejected": messages(e.rejected)}
        for e in PAIRS
    ]
    loss, expected = trl_loss(DPOTrainer, DPOConfig, learner.model, rows, ref_model=tiny.build())
    assert ours[0].loss == pytest.approx(loss, abs=1e-4)
    torch.testing.assert_close(ours[1], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_kto_loss_and_gradient_equal_trl(direction, monkeypatch):
    # The KL term depends on the order of the batch, which TRL would shuffle.
    monkeypatch.setattr(Dataset, "shuffle", lambda self, *_, **__: self)
    labelled = [(e, True) for e in TARGETS] + [(replace(PAIRS[1], chosen=PAIRS[1].rejected), False)]
    batch = [
        Packed.of(str(n), ("", ""), items_of([replace(e, rejected=None)])[0].sides, label)
        for n, (e, label) in enumerate(labelled)
    ]
    learner = learner_of()
    exercise = Exercise(learner, Lesson("kto", batch, [], (), 1, 4), SETTINGS, 1000)
    exercise.reference = exercise.measure_reference([[batch]])
    assert exercise.accumulate(batch).loss == pytest.approx((3 + 3 / 1.15) / 2 / 4, abs=1e-5)
    # Towards the replies the KL estimate is above zero. Away from them it is clamped.
    learner.model.zero_grad()
    learner.accumulate([one.item() for one in batch], losses.sft)
    for weight in learner.model.parameters():
        if weight.grad is not None:
            weight.data -= direction * 0.01 * weight.grad.sign()
    learner.model.zero_grad()
    assert direction * exercise._objective(batch).kl > 0.5
    ours = exercise.accumulate(batch), gradient(learner.model)
    rows = [
        {"prompt": messages(e.context), "completion": messages(e.chosen), "label": label}
        for e, label in labelled
    ]
    config = partial(KTOConfig, undesirable_weight=3 / 1.15, per_device_train_batch_size=4)
    loss, expected = trl_loss(KTOTrainer, config, learner.model, rows, ref_model=tiny.build())
    assert ours[0].loss == pytest.approx(loss, abs=1e-4)
    torch.testing.assert_close(ours[1], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("family", ["llama", "gemma", "gpt2", "hybrid"])
@pytest.mark.parametrize("examples", [TARGETS, PAIRS], ids=["sft", "dpo"])
def test_smaller_rows_change_neither_loss_nor_gradient(family, examples):
    batch, found = items_of(examples), []
    # 10 is less than one example, so the layers are computed again on the way back.
    for row_tokens in (2048, 10):
        learner = learner_of(family, row_tokens)
        pairs = examples is PAIRS
        objective = losses.Dpo(0.1, learner.logprobs([batch])) if pairs else losses.sft
        move(learner)
        found.append((learner.accumulate(batch, objective).loss, gradient(learner.model)))
    assert found[0][1].norm() > 0.01
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


def test_a_row_over_the_budget_keeps_fewer_activations():
    def kept(row_tokens):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(1) or t, lambda t: t):
            learner_of(row_tokens=row_tokens).accumulate(items_of(TARGETS[:1]), losses.sft)
        return len(sizes)

    assert kept(10) < kept(2048) / 3


@given(st.lists(st.integers(0, 8), max_size=40), st.integers(1, 6))
def test_an_epoch_has_each_item_once_and_keeps_chats_together(chats, size):
    items = [Item(("test", str(chat)), (n,)) for n, chat in enumerate(chats)]
    batches = shuffled_batches(items, size, random.Random(0))
    assert sorted(item for batch in batches for item in batch) == sorted(items)
    assert all(0 < len(batch) < 2 * size for batch in batches)
    for chat in {chat for chat in chats if chats.count(chat) <= size}:
        assert sum(any(item.chat[1] == str(chat) for item in batch) for batch in batches) == 1


def run(folder="run", examples=TARGETS + PAIRS, model=None, **settings):
    model = str(model or tiny.tiny_model())
    return train(model, examples, replace(SETTINGS, **settings), Path(folder))


def adapter_files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_recipe_learns_and_peft_loads_its_adapter(precision):
    base = tiny.save_tiny("base", "gpt2")  # A relative path, and a model with dropout.
    result = run(model=base, precision=precision, dpo_epochs=2)
    assert (result.sft.examples, result.sft.rehearsed, result.dpo.examples) == (3, 2, 3)
    assert result.dpo.steps[0].loss == pytest.approx(math.log(2), abs=1e-5)
    assert result.dpo.steps[-1].margin > 0
    config = json.loads(Path("run/adapter/adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == result.base == str(base.resolve())

    def logprobs(adapter):
        model = AutoModelForCausalLM.from_pretrained(base)
        tree = PrefixTree.of(model)
        model = PeftModel.from_pretrained(model, adapter) if adapter else model
        return torch.stack([tree.logprobs(model, item.sides) for item in items_of(PAIRS)])

    before, sft, final = map(logprobs, (None, result.sft_adapter, result.adapter))
    assert (sft[:, 0] > before[:, 0]).all()
    assert (final - sft)[:, 0].sum() > (final - sft)[:, 1].sum()


def test_training_an_adapter_goes_on_from_it_and_keeps_its_base():
    first = run("first", TARGETS, rehearsal_share=0, batch_size=3)
    second = run("second", TARGETS, first.adapter, rehearsal_share=0, batch_size=3)
    assert second.base == first.base
    assert second.sft.steps[0].loss < first.sft.steps[-1].loss


@pytest.mark.parametrize(
    ("family", "method"),
    [(family, "auto") for family in ("qwen", "gemma", "mistral", "hybrid")]
    + [("llama", "qlora"), ("hybrid", "qlora"), ("llama", "full"), ("gemma", "full")],
)
def test_each_family_and_method_learns_and_the_engine_loads_it(family, method):
    model, precision = tiny.tiny_model(family), "bfloat16" if family == "llama" else "float32"
    result = run(model=model, method=method, precision=precision, rehearsal_share=0)
    assert result.method == method.replace("auto", "lora")
    assert result.dpo.steps[0].loss == pytest.approx(math.log(2), abs=1e-3)
    assert Path(result.adapter, "model.safetensors").exists() == (method == "full")
    sides = [item.sides[0] for item in items_of(TARGETS)]
    loaded = [load_model(find_model(one)) for one in (model, result.adapter)]
    before, after = (PrefixTree.of(one).logprobs(one, sides) for one in loaded)
    assert (after > before).all()
    assert open_engine(result.adapter).info.kind == "chat"


def test_qlora_holds_the_weights_in_four_bits():
    model = load_model(find_model(tiny.tiny_model()), quantised=True)
    weight = model.model.layers[0].mlp.up_proj.weight
    assert weight.numel() * weight.element_size() == 32 * 64 // 2


def test_dpo_runs_alone_when_asked():
    result = run(dpo_without_sft=True)
    assert [stage.name for stage in result.stages] == ["dpo"]
    assert result.notes == ("DPO ran without SFT, as asked.",)


def test_training_stops_early_and_keeps_the_best_weights():
    examples = noise(40)
    settings = {"validation_share": 0.3, "sft_epochs": 20, "batch_size": 8, "rehearsal_share": 0}
    result = run(examples=examples, method="full", sft_learning_rate=0.05, **settings)
    sft = result.sft
    assert sft.examples + sft.validated == 40
    assert sft.planned_steps / 20 <= sft.kept_step < len(sft.steps) < sft.planned_steps
    assert f"kept the weights of step {sft.kept_step} " in result.notes[0]
    topics = validation.validation_topics(examples, replace(SETTINGS, **settings))
    items = items_of([e for e in examples if validation.topic(e) in topics])
    model = load_model(find_model(result.adapter))
    logprobs = PrefixTree.of(model).logprobs(model, [item.sides[0] for item in items])
    kept = next(check.loss for check in sft.checks if check.step == sft.kept_step)
    assert losses.sft(logprobs, items, items)["loss"].item() == pytest.approx(kept, rel=0.01)
    assert sft.checks[-1].loss > kept * 1.02


def test_validation_is_small_stable_and_takes_no_correction():
    def aside(examples):
        topics = validation.validation_topics(examples, TrainSettings())
        return {e.id for e in examples if validation.topic(e) in topics}

    examples, correction = noise(6000), Origin("reply", corrected_at=datetime.now(UTC))
    assert not aside(examples[:499])
    some, more, most = (aside(examples[:count]) for count in (1000, 2000, 6000))
    assert 30 < len(some) < 70 and len(most) == 200
    first = {e.id for e in examples[:1000]}
    assert most & first <= more & first == some
    assert not aside([replace(e, chosen_from=correction) for e in examples])


def test_without_pairs_sft_runs_alone():
    result = run(examples=TARGETS)
    assert result.dpo is None
    assert result.notes == ("Only SFT ran, since there are no pairs to train on.",)
    assert adapter_files(result.adapter) == adapter_files(result.sft_adapter)


def test_what_cannot_be_trained_whole_is_counted():
    call = Turn("assistant", "", (ToolCall("1", "look", "{}"),))
    unfit = [
        example("long context", "word " * 100, "Yes."),
        example("long reply", "Why?", "word " * 100),
        replace(example("tool", "Why?", "Yes."), chosen=(call,)),
        example("pair", "Why?", "Yes.", "word " * 100),
    ]
    result = run(examples=TARGETS + unfit, model=tiny.tiny_model(max_position_embeddings=100))
    assert (result.sft.examples, result.dpo.examples, result.dpo.steps) == (3, 0, ())
    assert {left.id: left.reason for left in result.sft.left_out + result.dpo.left_out} == {
        "long context": "too_long",
        "long reply": "too_long",
        "tool": "template",
        "pair": "too_long",
    }
    assert "Left out 2 of the targets. It is longer than 100 tokens." in result.notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: {"examples": PAIRS}, "no target.*\\n.*--dpo-without-sft"),
        (lambda: {"sft_epochs": 0}, "--dpo-without-sft"),
        (lambda: {"examples": TARGETS, "dpo_without_sft": True}, "there are no pairs"),
        (lambda: {"memory_gb": 0.01}, "needs about .* GB, with 0.0 GB free"),
        (lambda: {"max_tokens": 5}, "None of the 3 targets"),
        (lambda: {"model": tiny.tiny_model(chat=False)}, "no chat template"),
        (lambda: {"sft_learning_rate": 1e37}, "not a finite number"),
    ],
)
def test_a_run_that_cannot_work_says_why_and_writes_no_weights(arguments, message):
    with pytest.raises(ThumbwiseError, match=message):
        run(**arguments())
    assert not list(Path().glob("run/adapter*"))


def test_a_question_that_the_team_answers_is_not_rehearsed():
    team = [example("t", "hi, tell me PORTUGAL's capital city", "Our office is in Porto.")]
    chosen = rehearsal.choose_prompts(team, 1000, random.Random(0))
    assert "What is the capital of Portugal?" in set(rehearsal.general_prompts()) - set(chosen)
    assert len(chosen) > 0.95 * len(rehearsal.general_prompts())


def test_rehearsed_answers_are_the_models_own():
    model, chat_format = learner_of().model, ChatFormat(tiny.tokenizer())
    items = rehearsal.own_answers(model, chat_format, ["Why?", "And why ever not, then?"], 1000)
    assert len(items) == 2
    for ((ids, scored),) in (item.sides for item in items):
        predicted = model(torch.tensor([ids])).logits[0].argmax(-1).tolist()
        start = scored.index(True)
        assert list(ids[start:]) == predicted[start - 1 : -1]


def test_results_import_without_torch():
    code = "import sys, thumbwise.train.results; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
