"""The one training loop."""

import math
import time
from collections.abc import Sequence

import torch

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.progress import progress
from thumbwise.train import defaults, validation, workers
from thumbwise.train.exercises import Exercise
from thumbwise.train.items import Packed
from thumbwise.train.results import Check
from thumbwise.train.resuming import Position, Tensors, Unfinished

_MAX_GRADIENT_NORM = 1.0
_ADAM = ("step", "exp_avg", "exp_avg_sq")


class Loop:
    """It starts from the run's last checkpoint, if there is one."""

    def __init__(self, model: torch.nn.Module, unfinished: Unfinished) -> None:
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._unfinished = unfinished
        self.position, self._saved = unfinished.load()
        if weights := self._take("weights"):
            self._set_weights(weights)

    def fit(
        self,
        exercise: Exercise,
        batches: Sequence[Sequence[Packed]],
        checked: set[int],
        rate: float,
    ) -> None:
        """One step for each batch, and a validation after each of the steps in `checked`.

        The rate rises for a few steps, then falls linearly. The best weights are left in the model.
        """
        steps, checks, total = self.position.steps, self.position.checks, len(batches)
        optimizer, best = self._optimizer(), self._take("best")
        warmup, started = defaults.warmup_steps(total), time.monotonic() - self.position.seconds
        with progress(exercise.label, total) as advance:
            if steps:
                advance(len(steps), note="resumed")
            while (done := len(steps)) < total and not validation.should_stop(checks):
                step = exercise.accumulate(batches[done])
                workers.add_up(weight.grad for weight in self._weights)
                norm = float(torch.nn.utils.clip_grad_norm_(self._weights, _MAX_GRADIENT_NORM))
                _require_finite(step.loss + norm, exercise.label, done + 1, total)
                share = min((done + 1) / warmup, (total - done) / (total - warmup + 1))
                optimizer.param_groups[0]["lr"] = rate * share
                optimizer.step()
                optimizer.zero_grad(set_to_none=False)
                steps.append(step)
                if len(steps) in checked:
                    checks.append(Check(len(steps), exercise.validation_loss()))
                    _require_finite(checks[-1].loss, exercise.label, done + 1, total)
                    if validation.best(checks) is checks[-1]:
                        best.clear()
                        best += [weight.detach().to("cpu", copy=True) for weight in self._weights]
                self.position.seconds = time.monotonic() - started
                if self._unfinished.is_due():
                    states = [optimizer.state[weight] for weight in self._weights]
                    self._save(best=best, **{key: [s[key] for s in states] for key in _ADAM})
                advance(note=f"loss {step.loss:.3f}")
        if best:
            self._set_weights(best)
        optimizer.zero_grad()

    def go_to(self, position: Position) -> None:
        """Between two stages."""
        self.position = position
        self._save()

    def _optimizer(self) -> torch.optim.Optimizer:
        optimizer = torch.optim.AdamW(self._weights, weight_decay=0, fused=True)
        saved = zip(*map(self._take, _ADAM), strict=True)
        state = {at: dict(zip(_ADAM, values, strict=True)) for at, values in enumerate(saved)}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        # A worker with no rows, or an expert that no token reached, still takes part in a step.
        for weight in self._weights:
            weight.grad = torch.zeros_like(weight)
        return optimizer

    def _save(self, **lists: Sequence[torch.Tensor]) -> None:
        lists["weights"] = [weight.detach() for weight in self._weights]
        named: Tensors = {f"{k}.{at}": one for k, v in lists.items() for at, one in enumerate(v)}
        self._unfinished.save(self.position, named)

    def _take(self, kind: str) -> list[torch.Tensor]:
        names = (f"{kind}.{at}" for at in range(len(self._weights)))
        return [self._saved.pop(name) for name in names if name in self._saved]

    @torch.no_grad()
    def _set_weights(self, values: Sequence[torch.Tensor]) -> None:
        for weight, value in zip(self._weights, values, strict=True):
            weight.copy_(value)


def _require_finite(value: float, label: str, step: int, total: int) -> None:
    if not math.isfinite(value):
        raise ThumbwiseError(
            f"{label} stopped at step {step} of {total}: "
            "the loss or its gradient is not a finite number.",
            'Under [train], lower the learning rate or set precision = "float32".',
        )
