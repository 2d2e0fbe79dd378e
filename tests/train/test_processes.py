"""Real processes: killed, run twice at once, and under launchers."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from msgspec.structs import replace
from safetensors.torch import load_file

from tests.chats import asked, reply, write
from tests.engine.tiny import tiny_model
from tests.train.examples import PAIRS, SETTINGS, TARGETS, noise
from thumbwise import Workspace
from thumbwise.core.errors import InputError
from thumbwise.train import recipe, resuming
from thumbwise.train.exercises import Exercise

EVERY_STAGE = replace(SETTINGS, batch_size=4, kto_epochs=1, dpo_epochs=2, rehearsal_share=0.1)
WRONG = [replace(pair, chosen=pair.rejected, rejected=None) for pair in PAIRS]


def run(folder, **settings):
    settings = replace(EVERY_STAGE, validation_share=0.5, **settings)
    return recipe.train(
        str(tiny_model()), noise(16) + TARGETS + PAIRS, settings, Path(folder), WRONG
    )


def started(work):
    tiny_model()
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def ended(process):
    process.join(120)
    process.kill()
    return process.exitcode


def killed_at(stage, step, **settings):
    """A process of its own gets SIGKILL in the middle of that step."""

    def work():
        accumulate, calls = Exercise.accumulate, []

        def dying(self, batch):
            calls.append(self.label)
            if calls.count(stage) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return accumulate(self, batch)

        Exercise.accumulate, resuming.SECONDS_BETWEEN_CHECKPOINTS = dying, 0
        run("run", **settings)

    assert ended(started(work)) == -signal.SIGKILL


def weights(result):
    (file,) = Path(result.adapter).glob("*model.safetensors")
    return file.read_bytes()


@pytest.mark.parametrize("method", ["auto", "full"])
def test_a_killed_run_resumes_to_the_same_weights(method, monkeypatch):
    whole = run("whole", method=method)
    assert whole.sft.checks and whole.sft.rehearsed and len(whole.kto.steps) > 2
    killed_at("SFT", whole.sft.checks[0].step + 2, method=method)
    # From here on no new choice could be made, and the answers could not be written again.
    monkeypatch.setattr("thumbwise.train.memory.free_memory", lambda *_: 1)
    monkeypatch.delattr("thumbwise.train.rehearsal.own_answers")
    killed_at("DPO", 2, method=method)
    killed_at("KTO", 2, method=method)
    assert not Path("run/adapter").exists()
    accumulate, calls = Exercise.accumulate, []
    monkeypatch.setattr(Exercise, "accumulate", lambda *both: calls.append(1) or accumulate(*both))
    resumed = run("run", method=method)
    assert len(calls) == len(whole.kto.steps) - 1
    assert weights(resumed) == weights(whole)
    assert [s.steps for s in resumed.stages] == [s.steps for s in whole.stages]
    assert resumed.sft.checks == whole.sft.checks
    assert not list(Path("run").glob("unfinished*"))
    assert run("run", method=method) == resumed


def test_a_damaged_checkpoint_is_named():
    killed_at("SFT", 2)
    (file,) = Path("run").glob("*/checkpoint.safetensors")
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"damaged.\nDelete"):
        run("run")


def test_two_processes_train_a_run_once(monkeypatch):
    stages = recipe.Stages

    def noted(*arguments):
        Path(f"trained-by-{os.getpid()}").touch()
        return stages(*arguments)

    monkeypatch.setattr(recipe, "Stages", noted)
    both = [started(lambda: run("run")) for _ in range(2)]
    assert list(map(ended, both)) == [0, 0]
    assert len(list(Path().glob("trained-by-*"))) == 1


def workspace_with_chats(name):
    chats = [
        asked(
            f"c{n}",
            reply("x", "No idea.", "dislike"),
            reply("a", f"Form {n}.", "like"),
            question=f"Case {n}?",
        )
        for n in range(21)
    ]
    workspace = Workspace(name)
    workspace.import_files(write("chats.jsonl", chats))
    return workspace


def test_two_workers_give_one_workers_weights():
    # With --multi_gpu, Accelerate starts its workers through torchrun, so this covers both.
    launcher = "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port"
    Path("thumbwise.toml").write_text(
        '[train]\nprecision = "float32"\nsft_epochs = 2\nbatch_size = 3\nvalidation_share = 0.5\n'
        "kto_epochs = 1\nkto_waiting = true\nrehearsal_share = 0.1\n"
    )
    model = str(tiny_model())
    alone = workspace_with_chats("one").train(model).training
    workspace_with_chats("two")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    ours = ["-m", "thumbwise", "train", "--model", model, "--workspace", "two", "--json"]
    command = [sys.executable, "-m", *launcher.split(), port, *ours]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Training ") == 1 and "kernels" not in done.stderr
    both = json.loads(done.stdout)["training"]
    assert both["workers"] == 2 and alone.sft.checks and len(alone.stages) == 3
    for stage in alone.stages:
        losses = [step["loss"] for step in both[stage.name]["steps"]]
        assert losses == pytest.approx([step.loss for step in stage.steps], abs=1e-4)
    found = [
        load_file(f"{one}/adapter_model.safetensors") for one in (alone.adapter, both["adapter"])
    ]
    torch.testing.assert_close(*found, atol=2e-5, rtol=0)


def test_a_plan_starts_no_run_and_counts_what_the_run_does(cli):
    workspace, model = workspace_with_chats(None), str(tiny_model())
    Path("thumbwise.toml").write_text("[train]\nrehearsal_share = 0\n")
    plan = cli("train", "--model", model, "--plan", "--json").json
    assert plan["seconds"] > 0 and not workspace.runs.exists()
    done = Workspace().train(model).training
    assert plan["choices"]["precision"] == done.precision
    planned = [(stage["steps"], stage["tokens"]) for stage in plan["stages"]]
    assert planned == [(len(stage.steps), stage.tokens) for stage in done.stages]
    assert "an estimate" in cli("train", "--model", model, "--plan").out
    assert Workspace(train={"memory_gb": 0.1}).plan(model).seconds is None
