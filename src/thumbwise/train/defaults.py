"""What follows from the size of the data and of the model, unless a setting says otherwise."""

import math

from thumbwise.train.results import Method, StageName

_RATE_SHARES = {"sft": 1.0, "dpo": 0.05, "kto": 0.05}
_FULL_WEIGHTS_RATE_SHARE = 0.1
_FEWEST_SFT_STEPS = 50


def learning_rate(stage: StageName, width: int, method: Method) -> float:
    """An Adam step moves a layer's output in proportion to the number of its inputs."""
    rate = 0.6 / max(width, 576) * _RATE_SHARES[stage]
    return rate * _FULL_WEIGHTS_RATE_SHARE if method == "full" else rate


def batch_size(examples: int) -> int:
    """It doubles when the data grows fourfold."""
    return min(64, 1 << round(math.log2(max(8, math.sqrt(examples) / 3))))


def sft_epochs(targets: int, batch_size: int) -> int:
    """Two passes over little data are too few steps to learn from."""
    return min(4, max(2, math.ceil(_FEWEST_SFT_STEPS * batch_size / max(targets, 1))))


def warmup_steps(steps: int) -> int:
    return min(100, math.ceil(0.05 * steps))
