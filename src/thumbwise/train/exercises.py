"""A stage's loss on a batch, with the batch divided among the workers."""

from collections.abc import Sequence
from statistics import fmean

import torch
from msgspec.structs import astuple

from thumbwise.core.progress import progress
from thumbwise.core.train_settings import TrainSettings
from thumbwise.train import losses, workers
from thumbwise.train.items import Packed, mismatched
from thumbwise.train.learner import Learner
from thumbwise.train.lessons import Epoch, Lesson
from thumbwise.train.results import Step

Logprobs = dict[str, list[float]]
"""Of each side, by `Packed.key`."""


class Exercise:
    def __init__(
        self, learner: Learner, lesson: Lesson, settings: TrainSettings, max_tokens: int
    ) -> None:
        self.label = lesson.name.upper()
        self.reference: Logprobs = {}
        self._learner, self._lesson, self._settings = learner, lesson, settings
        self._max_tokens = max_tokens
        validated, size = lesson.validated, lesson.batch_size
        self._validation = [validated[at : at + size] for at in range(0, len(validated), size)]
        self._undesirable_weight = losses.undesirable_weight([p.desirable for p in lesson.trained])

    def measure_reference(self, epochs: Sequence[Epoch]) -> Logprobs:
        """All that the stage will need of the model as it is now, so that no copy is kept."""
        if self._lesson.name == "sft":
            return {}
        # In the rows of the first epoch, so that rounding is the same on both sides.
        batches = [*epochs[0], *self._validation]
        every = [batch for epoch in (*epochs, self._validation) for batch in epoch]
        unrelated = every if self._lesson.name == "kto" else []
        found: Logprobs = {}
        with progress(f"{self.label} reference", len(batches) + len(unrelated)) as advance:
            for batch in batches:
                found |= self._logprobs(batch)
                advance()
            for batch in unrelated:
                found |= self._logprobs(mismatched(batch, self._max_tokens))
                advance()
        return found

    def accumulate(self, batch: Sequence[Packed]) -> Step:
        """Add the gradient of this worker's part. The figures are those of the whole batch."""
        objective, whole = self._objective(batch), [one.item() for one in batch]
        if workers.count() == 1:
            return self._learner.accumulate(whole, objective)
        step = None
        if part := [one.item() for one in workers.own_part(batch)]:
            step = self._learner.accumulate(
                part, lambda found, row, _: objective(found, row, whole)
            )
        # JSON writes NaN as null, and the loop must see it.
        parts = workers.gather(step and astuple(step), list[float | None] | None)
        loss, *others = zip(*filter(None, parts), strict=True)
        return Step(
            sum(float("nan") if one is None else one for one in loss),
            *(None if None in values else sum(values) for values in others),
        )

    def validation_loss(self) -> float:
        total = 0.0
        for batch in self._validation:
            found, items = self._logprobs(batch), [one.item() for one in batch]
            logprobs = torch.tensor([found[one.key] for one in batch])
            total += len(batch) * float(self._objective(batch)(logprobs, items, items)["loss"])
        return total / len(self._lesson.validated)

    def _objective(self, batch: Sequence[Packed]) -> losses.Objective:
        if self._lesson.name == "sft":
            return losses.sft
        reference = {one.item().sides: self.reference[one.key] for one in batch}
        if self._lesson.name == "dpo":
            return losses.Dpo(self._settings.dpo_beta, reference)
        unrelated = self._logprobs(mismatched(batch, self._max_tokens))
        kl = fmean(now - self.reference[key][0] for key, (now,) in unrelated.items())
        return losses.Kto(self._settings.kto_beta, reference, kl, self._undesirable_weight)

    def _logprobs(self, batch: Sequence[Packed]) -> Logprobs:
        items = {one.key: one.item() for one in workers.own_part(batch)}
        found = self._learner.logprobs([list(items.values())]) if items else {}
        own = {key: found[item.sides] for key, item in items.items()}
        return {key: sides for part in workers.gather(own, Logprobs) for key, sides in part.items()}
