"""Tiny random models with SmolLM2's tokenizer, for any test that needs weights.

`tiny_model("llama")` is a folder that `open_engine`, `find_model` and `--model` all take.
"""

import atexit
import functools
import json
import secrets
import shutil
import tempfile
from pathlib import Path

BASE = "HuggingFaceTB/SmolLM2-135M"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"

_SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
}
_WINDOWED = {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]}
_LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "original_max_position_embeddings": 12,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
}

FAMILIES = {
    "llama": ("llama", _SHAPE),
    "qwen": ("qwen3", _SHAPE),
    "gemma": ("gemma3_text", _SHAPE | _WINDOWED | {"query_pre_attn_scalar": 8}),
    "capped": (
        "gemma2",
        _SHAPE
        | _WINDOWED
        | {"query_pre_attn_scalar": 8, "attn_logit_softcapping": 1.0}
        | {"final_logit_softcapping": 5.0},
    ),
    "mistral": ("mistral", _SHAPE | {"sliding_window": 5}),
    "longrope": (
        "phi3",
        _SHAPE | {"rope_parameters": _LONGROPE, "original_max_position_embeddings": 12},
    ),
    "gpt2": ("gpt2", {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 2048}),
    "hybrid": ("lfm2", _SHAPE | {"layer_types": ["conv", "full_attention"]}),
}


@functools.cache
def tokenizer(chat=True):
    from thumbwise.engine.local.files import find_model
    from thumbwise.engine.local.loading import load_tokenizer

    return load_tokenizer(find_model(CHAT if chat else BASE))


def build(family="llama", *, chat=True, seed=0, **config):
    """The model itself. `config` overrides its settings: a small `vocab_size` makes it quicker."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    from thumbwise.engine.local.loading import quietly

    model_type, shape = FAMILIES[family]
    end = 2 if chat else 0
    special = {"bos_token_id": end // 2, "eos_token_id": end, "pad_token_id": end}
    # Weights larger than usual make the output depend on the context, so that a wrong mask shows.
    settings = shape | special | {"vocab_size": 49152, "initializer_range": 0.2} | config
    with torch.random.fork_rng(), quietly():
        torch.manual_seed(seed)
        config = AutoConfig.for_model(model_type, **settings)
        eager = "eager" if family == "capped" else None
        return AutoModelForCausalLM.from_config(config, attn_implementation=eager).eval()


def save_tiny(folder, family="llama", *, chat=True, seed=0, **config):
    """Write a model and its tokenizer to a folder of the test's own."""
    from thumbwise.engine.local.loading import quietly

    with quietly():
        build(family, chat=chat, seed=seed, **config).save_pretrained(folder)
        tokenizer(chat).save_pretrained(folder)
    return Path(folder)


@functools.cache
def tiny_model(family="llama", *, chat=True, seed=0, **config):
    """A folder that is written once in each process. Do not change it."""
    # In hex, since the name reaches model cards, where other letters could spell a rater's id.
    folder = Path(tempfile.gettempdir(), f"tiny-{family}-{secrets.token_hex(4)}")
    folder.mkdir(mode=0o700)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return save_tiny(folder, family, chat=chat, seed=seed, **config)


@functools.cache
def terse_model():
    """A third of its tokens end a reply, so it answers the gate's probes in a moment."""
    folder = tiny_model.__wrapped__()
    file = folder / "generation_config.json"
    ends = {"eos_token_id": list(range(2, 49152, 3))}
    file.write_text(json.dumps(json.loads(file.read_text()) | ends))
    return folder
