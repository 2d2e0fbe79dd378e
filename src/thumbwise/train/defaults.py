"""What follows from the size of the data and of the model, unless a setting says otherwise."""

import math

from thumbwise.train.results import Method, StageName

_RATE_SHARES = {"sft": 1.0, "dpo": 0.1, "kto": 0.05}
_FULL_WEIGHTS_RATE_SHARE = 0.1
# Fewest epochs, most epochs, and the steps that more than the fewest are run to reach.
_EPOCHS = {"sft": (2, 6, 200), "dpo": (1, 4, 100), "kto": (1, 1, 0)}


def learning_rate(stage: StageName, width: int, method: Method) -> float:
    """An Adam step moves a layer's output in proportion to the number of its inputs."""
    rate = 0.6 / max(width, 576) * _RATE_SHARES[stage]
    return rate * _FULL_WEIGHTS_RATE_SHARE if method == "full" else rate


def batch_size(examples: int) -> int:
    """It doubles when the data grows fourfold."""
    return min(64, 1 << round(math.log2(max(8, math.sqrt(examples) / 3))))


def epochs(stage: StageName, examples: int, batch_size: int) -> int:
    """A fact that stands in ten examples is not learned in two passes over them."""
    fewest, most, steps = _EPOCHS[stage]
    return min(most, max(fewest, round(steps * batch_size / max(examples, 1))))


def warmup_steps(steps: int) -> int:
    return min(100, math.ceil(0.05 * steps))
