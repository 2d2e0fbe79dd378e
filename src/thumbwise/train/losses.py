"""The losses. Each gives a row's share of its batch's loss, so the rows' gradients add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from thumbwise.engine.local.templates import Tokens
from thumbwise.targets.card import kto_weight
from thumbwise.train.items import Batch

Shares = dict[str, torch.Tensor]
"""By the names of the fields of `Step`."""


class Objective(Protocol):
    def __call__(self, logprobs: torch.Tensor, row: Batch, batch: Batch) -> Shares:
        """`logprobs[item, side]` is summed over the scored tokens of that side in the row."""


def sft(logprobs: torch.Tensor, row: Batch, batch: Batch) -> Shares:
    """The mean over all of the batch's scored tokens."""
    return {"loss": -logprobs.sum() / sum(sum(item.sides[0].scored) for item in batch)}


@dataclass(frozen=True)
class Dpo:
    """Rafailov et al., 2023 (arXiv 2305.18290), as the mean over the batch's pairs."""

    beta: float
    reference: Mapping[tuple[Tokens, ...], list[float]]
    """The SFT model's log-probabilities of each pair's sides."""

    def __call__(self, logprobs: torch.Tensor, row: Batch, batch: Batch) -> Shares:
        reference = logprobs.new_tensor([self.reference[item.sides] for item in row])
        chosen, rejected = (self.beta * (logprobs - reference)).unbind(dim=1)
        margins = chosen - rejected
        return {
            "loss": -torch.nn.functional.logsigmoid(margins).sum() / len(batch),
            "margin": margins.sum() / len(batch),
            "accuracy": (margins > 0).sum() / len(batch),
        }


@dataclass(frozen=True)
class Kto:
    """Ethayarajh et al., 2024 (arXiv 2402.01306), as the mean over the batch's replies."""

    beta: float
    reference: Mapping[tuple[Tokens, ...], list[float]]
    kl: float
    """The batch's mean gain in log-probability over the reference, on mismatched replies."""
    undesirable_weight: float

    def __call__(self, logprobs: torch.Tensor, row: Batch, batch: Batch) -> Shares:
        reference = logprobs.new_tensor([self.reference[item.sides] for item in row])
        gains = self.beta * ((logprobs - reference)[:, 0] - max(0, self.kl))
        desirable = torch.tensor([item.desirable for item in row], device=gains.device)
        each = torch.where(desirable, (-gains).sigmoid(), self.undesirable_weight * gains.sigmoid())
        return {"loss": each.sum() / len(batch)}


def undesirable_weight(desirable: Sequence[bool]) -> float:
    good = sum(desirable)
    return kto_weight(good, len(desirable) - good) if 0 < good < len(desirable) else 1
