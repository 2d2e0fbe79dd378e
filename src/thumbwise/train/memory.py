"""How much memory training takes, and the method, precision and rows that fit what is free."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

import psutil
import torch
from transformers import AutoModelForCausalLM, PreTrainedConfig
from transformers.pytorch_utils import Conv1D

from thumbwise.core.train_settings import TrainSettings
from thumbwise.engine.local.head import CHUNK_TOKENS
from thumbwise.engine.local.loading import PRECISIONS, quietly
from thumbwise.train import workers
from thumbwise.train.adapters import training_precision
from thumbwise.train.results import GB, Choices, Method

_ROW_TOKENS = (2048, 1024, 512, 256)
_NF4_BYTES = 0.52
_TRAINED_BYTES = 16  # A weight, its gradient and Adam's two moments.
_KEPT_FOR_EACH_FEATURE = 1.5
_BYTES_A_LOGIT = 24
_LIBRARIES = 0.3 * GB
_FRAGMENTATION = 1.1


class Shape(NamedTuple):
    parameters: int
    linear: int
    """The parameters of the linear layers, the output layer aside. QLoRA shrinks only these."""
    features: int
    """The inputs and outputs of those layers, for one token."""
    layers: int
    width: int
    vocabulary: int
    score_heads: int
    """The heads that hold a score for each two tokens, as fused attention does not."""

    @classmethod
    def of(cls, config: PreTrainedConfig) -> "Shape":
        with torch.device("meta"), quietly():
            model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
        text, output = config.get_text_config(), model.get_output_embeddings()
        layers = (m for m in model.modules() if isinstance(m, torch.nn.Linear | Conv1D))
        weights = [layer.weight for layer in layers if layer is not output]
        capped = getattr(text, "attn_logit_softcapping", None)
        return cls(
            sum(weight.numel() for weight in model.parameters()),
            sum(weight.numel() for weight in weights),
            sum(sum(weight.shape) for weight in weights),
            text.num_hidden_layers,
            text.hidden_size,
            text.vocab_size,
            text.num_attention_heads if capped else 0,
        )


def needed(
    shape: Shape, method: Method, precision: str, row_tokens: int, longest: int, rank: int
) -> int:
    """The peak, in bytes, when a row is full and the longest example has `longest` tokens."""
    size = PRECISIONS[precision].itemsize
    if method == "full":
        # Besides, the best weights so far, and those that autocast has cast.
        weights = shape.parameters * (_TRAINED_BYTES + 4.0 + size % 4)
    else:
        quantised = shape.linear if method == "qlora" else 0
        weights = (shape.parameters - quantised) * size + quantised * _NF4_BYTES
        weights += rank * shape.features * _TRAINED_BYTES

    def one_layer(tokens: int) -> float:
        kept = _KEPT_FOR_EACH_FEATURE * size * shape.features / shape.layers
        return tokens * kept + 12 * shape.score_heads * tokens**2

    # A longer example keeps each layer's input alone, and computes one layer again at a time.
    alone = longest * shape.layers * shape.width * size + 2 * one_layer(longest) + 8 * longest**2
    activations = max((shape.layers + 1) * one_layer(row_tokens), alone)
    logits = _BYTES_A_LOGIT * CHUNK_TOKENS * shape.vocabulary
    return round(weights + _FRAGMENTATION * (activations + logits) + _LIBRARIES)


def choose(
    shape: Shape, longest: int, settings: TrainSettings, device: torch.device, free: int
) -> Choices:
    """The first that fits, or else the smallest. What the settings name is never changed."""
    options = []
    for method, precision, row in _options(settings, device):
        peak = needed(shape, method, precision, row, longest, settings.rank)
        options.append(Choices(method, precision, row, longest > row, peak, free))
    return next((one for one in options if one.fits), min(options, key=lambda one: one.memory))


def _options(settings: TrainSettings, device: torch.device) -> Iterator[tuple[Method, str, int]]:
    """Smaller rows cost only time, so they are tried before anything that rounds the weights."""
    methods: list[Method] = ["lora", "qlora"] if settings.method == "auto" else [settings.method]
    precisions = [training_precision(settings.precision, device)]
    if settings.precision == "auto":
        precisions.append("bfloat16")
    rows = [settings.row_tokens] if settings.row_tokens else _ROW_TOKENS
    return product(methods, precisions, rows)


def free_memory(settings: TrainSettings, device: torch.device) -> int:
    """For each worker, in bytes."""
    if settings.memory_gb:
        return round(settings.memory_gb * GB)
    if device.type == "cuda":
        torch.cuda.empty_cache()
        free = torch.cuda.mem_get_info()[0]
    else:
        free = min([psutil.virtual_memory().available, *cgroup_room()]) // workers.on_this_machine()
    return int(free)


def cgroup_room(root: Path = Path("/")) -> Iterator[int]:
    """What each limit on this process leaves, as in a container or under a job scheduler."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, group = line.split(":", 2)
        limit, used, cache = (
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
            if controller
            else ("memory.max", "memory.current", "inactive_file")
        )
        own = Path(group.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / controller / one for one in (own, *own.parents)):
            # Most folders have no such files, and "max" stands for no limit.
            with suppress(OSError, ValueError):
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                yield room + int(counts.get(cache, 0))
