"""What can be known of a training run before PyTorch is imported."""

import os
from collections.abc import Sequence

from thumbwise.core.digests import digest
from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.examples import Example
from thumbwise.core.train_settings import TrainSettings

_ALONE = (
    "DPO without SFT tends to make both replies of a pair less likely, and teaches few facts. "
    "If you want it all the same, pass --dpo-without-sft."
)


def is_launched() -> bool:
    """Whether this is one of several processes of `torchrun` or `accelerate launch`."""
    return os.environ.get("WORLD_SIZE", "1") != "1" and {"RANK", "MASTER_ADDR"} <= set(os.environ)


def require_lessons(
    examples: Sequence[Example], settings: TrainSettings, held_out: int = 0
) -> None:
    pairs = sum(example.rejected is not None for example in examples)
    besides = f" ({held_out:,} examples are held out)" if held_out else ""
    if settings.dpo_without_sft:
        if not pairs or settings.dpo_epochs == 0:
            why = "dpo_epochs is 0" if pairs else f"there are no pairs{besides}"
            raise ThumbwiseError(f"DPO cannot run alone: {why}.", "Leave out --dpo-without-sft.")
    elif pairs == len(examples):
        fix = "Import liked replies or correct disliked ones. `thumbwise status` shows the ledger."
        raise ThumbwiseError(
            f"There is no target to train on{besides}.", f"{fix} {_ALONE}" if pairs else fix
        )
    elif settings.sft_epochs == 0:
        raise ThumbwiseError("With sft_epochs at 0, DPO would run without SFT.", _ALONE)


def data_hash(examples: Sequence[Example], undesirable: Sequence[Example]) -> str:
    """A further like of a reply changes nothing that is trained, so it starts no new run."""
    return digest(
        [digest(e.id, e.context, e.chosen, e.rejected, e.tools) for e in examples],
        [digest(e.id, e.context, e.chosen, e.tools) for e in undesirable],
    )
