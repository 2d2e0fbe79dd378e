"""The `[train]` settings as Together's jobs take them."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from thumbwise.core.errors import ThumbwiseError
from thumbwise.core.train_settings import TrainSettings
from thumbwise.train.hosted.records import Method, Recipe

if TYPE_CHECKING:
    from together.lib.types.fine_tuning import FinetuneTrainingLimits

# The local defaults follow the model's width, which Together does not tell.
_SFT_RATE, _DPO_RATE = 1e-4, 1e-5
_SFT_EPOCHS, _BATCH = 2, 8


def wanted(settings: TrainSettings) -> dict[Method, Recipe]:
    skips_sft = settings.dpo_without_sft or settings.sft_epochs == 0
    if skips_sft or settings.kto_epochs or settings.method == "full":
        raise ThumbwiseError(
            "Hosted training is LoRA SFT, then DPO: it has no KTO, full weights or DPO alone.",
            "Take that out of the [train] settings, or use `thumbwise train`.",
        )
    sft = Recipe(
        method="sft",
        epochs=settings.sft_epochs or _SFT_EPOCHS,
        learning_rate=settings.sft_learning_rate or _SFT_RATE,
        batch_size=settings.batch_size or _BATCH,
        rank=settings.rank,
        seed=settings.seed,
        beta=settings.dpo_beta,
    )
    rate = settings.dpo_learning_rate or _DPO_RATE
    epochs = 1 if settings.dpo_epochs is None else settings.dpo_epochs
    dpo = replace(sft, method="dpo", epochs=epochs, learning_rate=rate)
    return {recipe.method: recipe for recipe in (sft, dpo) if recipe.epochs}


def fitted(recipe: Recipe, model: str, limits: "FinetuneTrainingLimits") -> Recipe:
    """The batch and the rank give way to the model's limits. Epochs and rates must be within."""
    lora, method = limits.lora_training, recipe.method
    if lora is None:
        raise ThumbwiseError(f"Together trains no LoRA adapter on {model}.", "Choose another.")
    least, most = limits.min_learning_rate, limits.max_learning_rate
    if recipe.epochs > limits.max_num_epochs or not least <= recipe.learning_rate <= most:
        raise ThumbwiseError(
            f"Together trains {model} for at most {limits.max_num_epochs} epochs, "
            f"at a learning rate from {least:g} to {most:g}.",
            f"Change --{method}-epochs or --{method}-learning-rate.",
        )
    largest = lora.max_batch_size_dpo if method == "dpo" else lora.max_batch_size
    batch = min(recipe.batch_size, largest if largest > 0 else recipe.batch_size)
    return replace(
        recipe, batch_size=max(batch, lora.min_batch_size), rank=min(recipe.rank, lora.max_rank)
    )
