"""The one training loop."""

import math
from collections.abc import Sequence

import torch

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.progress import progress
from thumbwise.train.items import Batch
from thumbwise.train.learner import Learner
from thumbwise.train.losses import Objective
from thumbwise.train.results import Step

_WARMUP_SHARE = 0.05
_MAX_GRADIENT_NORM = 1.0


def fit(
    learner: Learner,
    label: str,
    batches: Sequence[Batch],
    objective: Objective,
    learning_rate: float,
) -> tuple[Step, ...]:
    """One step for each batch. The rate rises for a few steps, then falls linearly."""
    weights = [weight for weight in learner.model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=learning_rate, weight_decay=0, fused=True)
    total, warmup = len(batches), math.ceil(_WARMUP_SHARE * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda done: min((done + 1) / warmup, (total - done) / (total - warmup + 1))
    )
    steps = []
    with progress(label, total) as advance:
        for number, batch in enumerate(batches, 1):
            step = learner.accumulate(batch, objective)
            norm = float(torch.nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM))
            if not (math.isfinite(step.loss) and math.isfinite(norm)):
                raise ThumbwiseError(
                    f"{label} stopped at step {number} of {total}: "
                    "the loss or its gradient is not a finite number.",
                    'Under [train], lower the learning rate or set precision = "float32".',
                )
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            steps.append(step)
            advance(note=f"loss {step.loss:.3f}")
    return tuple(steps)
