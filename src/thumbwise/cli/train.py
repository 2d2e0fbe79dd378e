"""The command that trains a model."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

from thumbwise.cli.shared import COMMON, EVERY_EXAMPLE, Common, Limits, Model

if TYPE_CHECKING:
    from thumbwise.api.results import Trained


@Parameter(name="*", group="Training")
@dataclass(frozen=True, kw_only=True)
class Recipe:
    sft_epochs: int | None = None
    """Passes over the targets."""
    sft_learning_rate: float | None = None
    """The default follows the model's width."""
    dpo_epochs: int | None = None
    """Passes over the pairs. 0 leaves them out."""
    dpo_learning_rate: float | None = None
    """The default is a small share of the rate for SFT."""
    max_tokens: int | None = None
    """Leave out, and count, any example that is longer."""
    seed: int | None = None
    """Decides the adapter's first weights and the order of the examples."""


USUAL_RECIPE = Recipe()


def train(
    *,
    model: Model,
    recipe: Recipe = USUAL_RECIPE,
    limits: Limits = EVERY_EXAMPLE,
    common: Common = COMMON,
) -> None:
    """Train a LoRA adapter on all but the held-out chats: SFT, then DPO."""
    trained = common.open(train=vars(recipe), examples=vars(limits)).train(model)
    common.show(trained, partial(_describe_training_alone, workspace=common.workspace))


def describe_training(trained: "Trained") -> Iterator[str]:
    ledger, training = trained.ledger, trained.training
    yield (
        f"{ledger.liked:,} liked and {ledger.disliked:,} disliked replies give {ledger.sft:,} "
        f"targets and {ledger.pairs:,} pairs, of which {trained.held_out:,} are held out."
    )
    for stage, unit in ((training.sft, "targets"), (training.dpo, "pairs")):
        if stage and stage.steps:
            yield f"{stage.name.upper()}: {stage.examples:,} {unit} in {stage.seconds:,.0f} s."
    yield from training.notes
    yield f"Adapter: {trained.adapter}"


def _describe_training_alone(trained: "Trained", workspace: Path | None) -> Iterator[str]:
    yield from describe_training(trained)
    yield f"Report: {trained.report}"
    where = ["--workspace", str(workspace)] if workspace else []
    command = shlex.join(["thumbwise", "gate", trained.model, trained.run, *where])
    yield f"To see whether it is better: {command}"
