"""Weights in four bits, through bitsandbytes."""

import logging
import sys
from importlib import import_module
from importlib.util import find_spec

import torch
from transformers import BitsAndBytesConfig

from thumbwise.core.errors import require_extra


def is_installed() -> bool:
    return find_spec("bitsandbytes") is not None


def import_offline() -> None:
    """Call it before importing PEFT, which imports bitsandbytes if that is installed.

    On some CPUs that import would fetch a kernel from the Hub, or warn that it cannot.
    """
    if is_installed() and "bitsandbytes" not in sys.modules:
        logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
        kernels = sys.modules.get("kernels")
        sys.modules["kernels"] = None  # type: ignore[assignment]
        try:
            import_module("bitsandbytes")
        finally:
            del sys.modules["kernels"]
            if kernels:
                sys.modules["kernels"] = kernels


def nf4(dtype: torch.dtype) -> BitsAndBytesConfig:
    """The settings of QLoRA (Dettmers et al., 2023)."""
    require_extra("qlora", "bitsandbytes")
    import_offline()
    return BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )


def keep_trainable(model: torch.nn.Module) -> None:
    """On such a CPU, bitsandbytes would repack the weights for a kernel that has no gradient."""
    for layer in model.modules():
        if "support_avx512bf16_for_cpu" in vars(layer):
            vars(layer)["support_avx512bf16_for_cpu"] = False
