from types import SimpleNamespace

import gguf
import pytest
import torch
from transformers import AutoConfig

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine.local import room
from thumbwise.engine.local.files import find_model
from thumbwise.train import defaults, memory
from thumbwise.train.results import GB

QWEN_14B = {
    "hidden_size": 5120,
    "intermediate_size": 13824,
    "num_hidden_layers": 48,
    "num_attention_heads": 40,
    "num_key_value_heads": 8,
    "vocab_size": 152064,
}


@pytest.mark.parametrize(("free", "precision"), [(80, "float32"), (40, "bfloat16"), (23, "nf4")])
def test_a_14b_model_generates_in_the_finest_precision_that_fits(monkeypatch, free, precision):
    monkeypatch.setattr(room, "load_config", lambda _: AutoConfig.for_model("qwen2", **QWEN_14B))
    monkeypatch.setattr(room, "choose_precision", lambda: "float32")
    assert room.fitting_precision(SimpleNamespace(name="14B"), free) == precision


def test_a_14b_model_with_long_contexts_is_planned_into_what_is_free():
    shape = room.Shape.of(AutoConfig.for_model("qwen2", **QWEN_14B))
    assert round(shape.parameters / 1e9, 1) == 14.8

    def chosen(free, **settings):
        # A pair with a context of 4,000 tokens and two replies of 500.
        return memory.choose(shape, 5000, TrainSettings(**settings), torch.device("cpu"), free * GB)

    small, large = chosen(23), chosen(78)
    assert (small.method, small.precision, small.checkpointing) == ("qlora", "bfloat16", True)
    assert small.fits and large.fits
    assert large.method == "lora" and large.row_tokens > small.row_tokens
    assert not chosen(23, method="lora").fits and not chosen(8).fits


def test_the_limits_of_a_cgroup_and_its_parents_count(tmp_path):
    files = {
        "proc/self/cgroup": "0::/job/step\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        "sys/fs/cgroup/job/step/memory.stat": "inactive_file 0\n",
        "sys/fs/cgroup/job/memory.max": "1000\n",
        "sys/fs/cgroup/job/memory.current": "700\n",
        "sys/fs/cgroup/job/memory.stat": "anon 500\ninactive_file 200\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(room.cgroup_room(tmp_path)) == [500]


@pytest.mark.parametrize(
    ("targets", "batch", "epochs"), [(100, 8, 6), (430, 8, 4), (10_000, 32, 2), (100_000, 64, 2)]
)
def test_defaults_follow_the_size_of_the_data(targets, batch, epochs):
    assert defaults.batch_size(targets) == batch
    assert defaults.epochs("sft", targets, batch) == epochs


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("llama3.1:8b", "--model meta-llama/Llama-3.1-8B-Instruct"),
        ("qwen2.5:14b-instruct-q4_K_M", "--model Qwen/Qwen2.5-14B-Instruct"),
        ("gemma3", "--model google/gemma-3-4b-it"),
        ("team/helper:latest", "Ollama tag.*\n.*ollama show team/helper:latest"),
        ("hf.co/someone/Model-GGUF:Q4_K_M", "GGUF files.*\n.*Base model"),
        ("missing.gguf", "GGUF file.*\n.*converted from"),
    ],
)
def test_a_served_model_is_answered_with_what_to_train_from(name, answer):
    with pytest.raises(ThumbwiseError, match=answer):
        find_model(name)


def test_a_gguf_file_names_its_base():
    writer = gguf.GGUFWriter("sha256-12ab", "llama")
    writer.add_name("Helper 8B")
    writer.add_base_model_repo_url(0, "https://huggingface.co/team/Helper-8B")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    with pytest.raises(ThumbwiseError, match=r'"Helper 8B".*names team/Helper-8B as its base'):
        find_model("sha256-12ab")
